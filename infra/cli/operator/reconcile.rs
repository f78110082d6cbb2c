//! `paylatch reconcile`. The gateway does the matching; this starts it, perhaps from a file, and follows it.

use std::{
    fs::File,
    io::{Write, stdout},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use paylatch_channels::{
    registry,
    statements::{
        bill::{Bill, Expected},
        sheet::SheetError,
    },
};
use paylatch_domain::model::*;
use paylatch_gateway::api::{
    books::{Reconcile, ReconciliationView, StatementRow, Upload, UploadRows},
    operator::{AccountSetup, SetupView},
};
use serde_json::json;

use super::{client::Client, output};

/// This many of the longest possible rows still fit in a request's 64 KiB.
const ROWS_PER_REQUEST: usize = 2 * BATCH_ROWS;

#[derive(Args)]
pub struct Options {
    /// The account. With --file, it is needed only if the file could belong to several
    #[arg(long, required_unless_present = "file")]
    account: Option<AccountId>,
    /// The day, in the channel's own time zone. With --file, it is read from the rows
    #[arg(long, required_unless_present = "file")]
    date: Option<Day>,
    /// An Alipay or WeChat Pay trade bill, as downloaded or saved again as CSV
    #[arg(long)]
    file: Option<PathBuf>,
    /// How long to wait for the result. The gateway continues regardless
    #[arg(long, default_value_t = 3600, value_name = "SECONDS")]
    timeout: u32,
}

pub async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    let request = match (&options.file, options.account.clone().zip(options.date)) {
        (Some(path), _) => upload(client, path, options).await?,
        (None, Some((account, date))) => Reconcile { account, date, upload: None },
        (None, None) => bail!("give --account and --date, or --file"),
    };
    let started = serde_json::from_value(client.act(&["admin", "reconciliations"], json!(request)).await?)?;
    let check = follow(client, started, Duration::from_secs(options.timeout.into())).await?;
    if client.json {
        output::print_json(&check)?;
    }
    if let Some(cause) = &check.cause {
        bail!("the statement was refused, and no case was opened: {cause}");
    }
    let Tally { rows, matched, repaired, pending, skipped, differing } = check.tally;
    if !client.json {
        let counts = format!(
            "{matched} matched, {repaired} repaired, {differing} differing, {pending} pending, {skipped} skipped"
        );
        writeln!(stdout(), "{} on {}: {rows} rows. {counts}.", check.account, check.date)?;
        if check.no_statement {
            writeln!(stdout(), "The channel has no statement for that day, so nothing was compared.")?;
        } else if check.partial {
            writeln!(stdout(), "The day has not ended, so this covers only part of it.")?;
        }
        if check.resolved > 0 {
            writeln!(stdout(), "Differences whose cases are resolved: {}.", check.resolved)?;
        }
        if !check.findings.is_empty() {
            client.show_rows(
                &["result", "movement", "order_no", "in_statement", "in_books"],
                output::rows(&json!(check.findings)),
            )?;
        }
    }
    let unresolved = check.unresolved();
    ensure!(unresolved == 0, "differences: {unresolved}. Each has a case: see `paylatch cases list --status open`");
    Ok(())
}

async fn follow(
    client: &Client,
    mut check: ReconciliationView,
    timeout: Duration,
) -> anyhow::Result<ReconciliationView> {
    let started = Instant::now();
    let started_at = check.started_at;
    let mut shown = String::new();
    while !["done", "refused"].contains(&check.status.as_str()) {
        let Tally { rows, matched, repaired, pending, skipped, differing } = check.tally;
        let progress = match (&check.held_up, check.status.as_str()) {
            (Some(cause), _) => format!("Waiting for the statement: {cause}"),
            (None, "fetching") => format!("Fetching the statement: {rows} rows so far"),
            (None, "checking") => "Looking for what only our books have".to_owned(),
            (None, "judging") => "Asking the channel about what our books lack".to_owned(),
            (None, _) => format!("Matching: {} of {rows} rows", matched + repaired + pending + skipped + differing),
        };
        if progress != shown {
            eprintln!("{progress}");
            shown = progress;
        }
        ensure!(!check.has_failed, "its task has run out of tries: see `paylatch tasks list --status failed`");
        ensure!(
            started.elapsed() < timeout,
            "it has not finished, and goes on in the gateway: see Books in the console"
        );
        tokio::time::sleep((started.elapsed() / 5).clamp(Duration::from_millis(50), Duration::from_secs(2))).await;
        check = serde_json::from_value(
            client.get(&["admin", "reconciliations", check.account.as_str(), &check.date.to_string()]).await?,
        )?;
        ensure!(check.started_at == started_at, "another check of this day has taken its place");
    }
    Ok(check)
}

fn open(path: &Path, account: &AccountSetup, day: Option<Day>) -> Result<Bill, SheetError> {
    let read = registry::find(account.channel.as_str()).and_then(|entry| entry.read_bill);
    let read =
        read.ok_or_else(|| SheetError(format!("{} has no statement file: give --date instead", account.channel)))?;
    let merchant_id = account
        .merchant_id
        .as_deref()
        .ok_or_else(|| SheetError("the account needs its seller_id, to know its own statements".to_owned()))?;
    read(File::open(path)?, &Expected { merchant_id: Some(merchant_id), day })
}

/// Reads the whole file once to find its account and check it, and then again to upload it.
async fn upload(client: &Client, path: &Path, options: &Options) -> anyhow::Result<Reconcile> {
    File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let SetupView { mut accounts, .. } = serde_json::from_value(client.get(&["admin", "setup"]).await?)?;
    let has_files = |account: &AccountSetup| {
        registry::find(account.channel.as_str()).is_some_and(|entry| entry.read_bill.is_some())
    };
    accounts.retain(|account| options.account.as_ref().map_or(has_files(account), |named| *named == account.id));
    ensure!(!accounts.is_empty(), "the gateway has no such account, or none whose statement is a file");
    let mut fits = Vec::new();
    let mut causes = String::new();
    for account in &accounts {
        let read = open(path, account, options.date)
            .and_then(|mut bill| bill.try_for_each(|row| row.map(drop)).map(|()| bill.day()));
        match read {
            Ok(day) => fits.push((account, day)),
            Err(cause) => causes += &format!("\n  for {}: {cause}", account.id),
        }
    }
    let (account, date) = match fits[..] {
        [] => bail!("{} was refused, and no case was opened:{causes}", path.display()),
        [(account, day)] => (account, day.context("its rows do not say for sure which day it is of: give --date")?),
        _ => bail!("it could be of several accounts: give --account"),
    };

    let id = rand::random::<u64>() >> 11;
    let mut bill = open(path, account, Some(date))?;
    let mut offset = 0;
    loop {
        let some = bill
            .by_ref()
            .take(ROWS_PER_REQUEST)
            .map(|row| StatementRow::of(row?).ok_or(anyhow!("a row cannot be uploaded")));
        let rows = some.collect::<anyhow::Result<Vec<_>>>()?;
        let count = rows.len();
        if count == 0 {
            return Ok(Reconcile { account: account.id.clone(), date, upload: Some(Upload { id, rows: offset }) });
        }
        client.post(&["admin", "statements"], json!(UploadRows { id, offset, rows })).await?;
        offset += count;
        if offset.is_multiple_of(5000) {
            eprintln!("Sending the statement: {offset} rows so far");
        }
    }
}
