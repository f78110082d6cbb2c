//! `paylatch ledger`: the CSV, written as its pages come, and the totals.

use std::{
    collections::BTreeMap,
    io::{Write, stderr, stdout},
    ops::ControlFlow,
    path::PathBuf,
};

use anyhow::{Context, ensure};
use clap::Args;
use jiff::{civil::Date, tz::TimeZone};
use paylatch_domain::model::{Currency, EntryKind, Fee, Major};
use paylatch_gateway::{
    api::{Time, ledger_csv::LedgerCsv, operator::LedgerRow},
    config::Zone,
};
use serde_json::{Value, json};

use super::{client::Client, output::write_table};
use crate::terminal;

#[derive(Args)]
pub struct Options {
    /// The first day, or an RFC 3339 time
    #[arg(long, value_name = "DATE")]
    from: String,
    /// The last day, which is included; or an RFC 3339 time, which is not
    #[arg(long, value_name = "DATE")]
    to: String,
    /// The time zone of those days and of the times in the file: a name such as Asia/Shanghai, or an offset such as
    /// +08:00
    #[arg(long, visible_alias = "tz", default_value = "UTC", allow_hyphen_values = true, value_name = "ZONE")]
    time_zone: Zone,
    /// Give the rows as they were at this RFC 3339 time, to reproduce an earlier export
    #[arg(long, value_parser = |text: &str| Time::try_from(text.to_owned()), value_name = "TIME")]
    as_of: Option<Time>,
    /// Write the CSV here, and the totals to standard output. By default the CSV goes there, and the totals to standard error
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// Which end of a day a bare date stands for.
enum DayEdge {
    Start,
    End,
}

fn instant(flag: &str, text: &str, edge: DayEdge, zone: &TimeZone) -> anyhow::Result<jiff::Timestamp> {
    let midnight = || {
        let date = Date::strptime("%Y-%m-%d", text).ok()?;
        let date = match edge {
            DayEdge::Start => date,
            DayEdge::End => date.tomorrow().ok()?,
        };
        Some(date.to_zoned_datetime(zone.clone()).ok()?.timestamp())
    };
    text.parse()
        .ok()
        .or_else(midnight)
        .with_context(|| format!("{flag} must be like 2026-01-31 or 2026-01-31T09:00:00+08:00"))
}

/// By currency and account.
type Totals = BTreeMap<(&'static str, String), Sums>;

struct Sums {
    currency: Currency,
    kinds: BTreeMap<EntryKind, i128>,
    fees: Major,
    net: Major,
}

/// Adds to the account's sums and to the currency's. `~` sorts after every account's id.
fn add(totals: &mut Totals, currency: Currency, row: &LedgerRow, add: impl Fn(&mut Sums)) {
    for account in [row.account.as_str(), "~"] {
        let zero = Sums { currency, kinds: BTreeMap::new(), fees: Major::zero(currency), net: Major::zero(currency) };
        add(totals.entry((currency.code(), account.to_owned())).or_insert(zero));
    }
}

fn count(totals: &mut Totals, row: &LedgerRow) {
    add(totals, row.currency, row, |sums| {
        *sums.kinds.entry(row.kind).or_default() += i128::from(row.amount_minor);
        sums.net += Major::new(row.amount_minor, row.currency.places());
    });
    if let Some((fee, currency)) = row.fee.as_ref().and_then(Fee::as_outgoing) {
        add(totals, currency, row, |sums| {
            sums.fees += fee;
            sums.net += fee;
        });
    }
}

pub async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    let Some(path) = &options.output else {
        let totals = export(client, options, stdout()).await?;
        return print_totals(stderr(), &totals);
    };
    // An export that stops early must not be mistaken for a complete one.
    let cannot_write = || format!("cannot write {}", path.display());
    let partial = path.with_added_extension("partial");
    let exported = export(client, options, std::fs::File::create(&partial).with_context(cannot_write)?).await;
    let totals = exported.inspect_err(|_| drop(std::fs::remove_file(&partial)))?;
    std::fs::rename(partial, path).with_context(cannot_write)?;
    print_totals(stdout(), &totals)
}

/// With `--json`, one object to a line in place of the CSV.
async fn export(client: &Client, options: &Options, mut out: impl Write) -> anyhow::Result<Totals> {
    let zone = &options.time_zone.rules();
    let from = instant("--from", &options.from, DayEdge::Start, zone)?;
    let to = instant("--to", &options.to, DayEdge::End, zone)?;
    ensure!(from < to, "--to must be after --from");
    let from = from.to_string();
    let to = to.to_string();
    let as_of = options.as_of.map(String::from);
    let mut totals = Totals::new();
    let mut read = async |write: &mut dyn FnMut(&mut LedgerRow) -> anyhow::Result<()>| {
        let take = |mut rows: Vec<LedgerRow>| {
            for row in &mut rows {
                write(row)?;
                count(&mut totals, row);
            }
            Ok(ControlFlow::Continue(()))
        };
        let mut query = vec![("from", from.as_str()), ("to", &to), ("limit", "1000")];
        query.extend(as_of.as_deref().map(|time| ("as_of", time)));
        client.pages("ledger", &query, take).await
    };
    if client.json {
        read(&mut |row| Ok(writeln!(out, "{}", terminal::json(&json!(row).to_string()))?)).await?;
    } else {
        let mut csv = LedgerCsv::begin(out, zone.clone())?;
        let mut write = |row: &mut LedgerRow| {
            // A file keeps the reference exactly as it is.
            row.biz_ref =
                row.biz_ref.take().map(|text| if options.output.is_some() { text } else { terminal::line(&text) });
            Ok(csv.write(row)?)
        };
        read(&mut write).await?;
        csv.end()?;
    }
    Ok(totals)
}

fn print_totals(out: impl Write, totals: &Totals) -> anyhow::Result<()> {
    let row = |((_, account), Sums { currency, kinds, fees, net }): (&(&str, String), &Sums)| {
        let mut row: Value = kinds.iter().map(|(kind, minor)| (format!("{kind}_minor"), json!(minor))).collect();
        row["currency"] = json!(currency);
        row["account"] = json!(account.replace('~', "(all)"));
        row["fees"] = json!((!fees.is_zero()).then(|| format!("{fees} {currency}")));
        row["net"] = json!(format!("{net} {currency}"));
        row
    };
    let columns = &[
        "currency",
        "account",
        "payment_minor",
        "surplus_minor",
        "refund_minor",
        "dispute_lost_minor",
        "refund_reversed_minor",
        "dispute_reversed_minor",
        "fees",
        "net",
    ];
    Ok(write_table(out, columns, &totals.iter().map(row).collect::<Vec<_>>())?)
}
