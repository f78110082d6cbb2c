//! `paylatch report`: what closing a month needs.

use std::io::{Write, stdout};

use anyhow::{Context, ensure};
use clap::{ArgGroup, Args};
use paylatch_domain::model::Day;
use paylatch_gateway::{
    api::{Time, rfc3339, team::ReportView},
    config::Zone,
};
use serde_json::{Value, json};

use super::{
    client::Client,
    output::{Columns, print_json, rows, write_table},
};

/// Each request adds up at least a thousand rows.
const MAX_REQUESTS: usize = 10_000;
const TOTALS: Columns = &["currency", "account", "gross", "refunds", "disputes", "fees", "net", "surplus"];
const SALES: Columns = &["currency", "name", "payments", "amount"];
const SETTLED: Columns = &["currency", "gross", "refunds", "disputes", "fees", "other", "net", "paid_out"];
const PAYOUTS: Columns = &["date", "id", "amount", "currency"];

#[derive(Args)]
#[command(group(ArgGroup::new("period").required(true)))]
pub struct Options {
    /// Such as 2026-01
    #[arg(long, group = "period", value_parser = Day::month)]
    month: Option<(Day, Day)>,
    /// The first day of another period
    #[arg(long, group = "period", requires = "to", value_name = "DATE")]
    from: Option<Day>,
    /// Its last day, which is included
    #[arg(long, conflicts_with = "month", value_name = "DATE")]
    to: Option<Day>,
    /// A name such as Asia/Shanghai, or an offset such as +08:00. By default, the config's
    #[arg(long, visible_alias = "tz", allow_hyphen_values = true, value_name = "ZONE")]
    time_zone: Option<Zone>,
    /// Add up the ledger as it was at this RFC 3339 time, to reproduce an earlier report
    #[arg(long, value_parser = |text: &str| Time::try_from(text.to_owned()), value_name = "TIME")]
    as_of: Option<Time>,
}

pub async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    let report = fetch(client, options).await?;
    if client.json { print_json(&report) } else { print(&report) }
}

async fn fetch(client: &Client, options: &Options) -> anyhow::Result<ReportView> {
    let (from, to) = options.month.or(options.from.zip(options.to)).context("give --month, or --from and --to")?;
    let (from, to) = (from.to_string(), to.to_string());
    let zone = options.time_zone.as_ref().map(Zone::to_string).unwrap_or_default();
    let part = async |as_of: Option<Time>, cursor: &str| {
        let as_of = as_of.map(String::from);
        let mut query = vec![("from", from.as_str()), ("to", &to), ("time_zone", &zone), ("cursor", cursor)];
        query.extend(as_of.as_deref().map(|time| ("as_of", time)));
        let mut reply = client.call(reqwest::Method::GET, &["admin", "report"], &query, None).await?;
        anyhow::Ok(serde_json::from_value::<ReportView>(reply["data"].take())?)
    };
    let mut report = part(options.as_of, "").await?;
    for _ in 0..MAX_REQUESTS {
        let Some(cursor) = &report.next_cursor else { break };
        let more = part(Some(report.as_of), cursor).await?;
        report.totals.merge(&more.totals);
        report.next_cursor = more.next_cursor;
    }
    ensure!(report.next_cursor.is_none(), "the period has too many rows: choose a shorter one");
    Ok(report)
}

fn print(report: &ReportView) -> anyhow::Result<()> {
    let ReportView { from, to, time_zone, as_of, totals, .. } = report;
    writeln!(stdout(), "From {from} to {to} in {time_zone}, as of {}", rfc3339(as_of.0))?;
    if totals.currencies.is_empty() {
        writeln!(stdout(), "\nNo money moved.")?;
    }
    section(
        "By currency",
        &["currency", "gross", "refunds", "disputes", "fees", "net", "surplus"],
        json!(totals.currencies),
    )?;
    section("By account", TOTALS, json!(totals.accounts))?;
    section("Of that, booked after the period had ended", TOTALS, json!(totals.booked_late))?;
    section("Sales by product", SALES, json!(totals.products))?;
    section("Sales by system", SALES, json!(totals.systems))?;
    for one in &report.balances {
        section(&format!("Settled at {}, by its own days", one.account), SETTLED, json!(one.balance.settled))?;
        section(&format!("Payouts from {}", one.account), PAYOUTS, json!(one.balance.payouts))?;
    }
    let title = "Days that are not reconciled. Their fees and settled amounts may be missing above";
    let runs = report
        .unreconciled_runs()
        .into_iter()
        .map(|(first, last)| json!({ "account": first.account, "from": first.date, "to": last, "why": first.why }));
    section(title, &["account", "from", "to", "why"], runs.collect())?;
    if report.unreconciled.is_empty() {
        writeln!(stdout(), "\nEvery day that has begun is reconciled.")?;
    }
    if !report.never_reconciled.is_empty() {
        let accounts: Vec<_> = report.never_reconciled.iter().map(|account| account.as_str()).collect();
        writeln!(stdout(), "\nThese give no statement to check against, and no fees: {}.", accounts.join(", "))?;
    }
    Ok(())
}

/// It is left out if it has no rows.
fn section(title: &str, columns: Columns, list: Value) -> std::io::Result<()> {
    if rows(&list).is_empty() {
        return Ok(());
    }
    writeln!(stdout(), "\n{title}:")?;
    write_table(stdout(), columns, rows(&list))
}
