//! Closing a month: a period's report, and its ledger as a file.

use std::time::{Duration, Instant};

use askama::Template;
use axum::{http::StatusCode, response::Response};
use paylatch_domain::{model::*, rules::reconciliation::closing::Unreconciled};
use paylatch_gateway::{
    api::{
        Time,
        ledger_csv::LedgerCsv,
        operator::LedgerRow,
        rfc3339,
        team::{ReportFilter, ReportView, UnreconciledDay},
    },
    http::{pages, web::ApiError},
};
use serde::Deserialize;

use super::{
    Console, SignedIn,
    act::Act,
    escaped,
    forms::{self, Sent, optional},
    language::say,
    tone,
};
use crate::{api::report, auth::KeepBooks};

/// Lambda's reply holds 6 MB, and JSON's escapes count toward that.
const MAX_FILE_BYTES: usize = 5 << 20;
const READ_FOR: Duration = Duration::from_secs(22);
const PAGE: usize = 1000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Query {
    month: String,
    from: String,
    to: String,
    time_zone: String,
    as_of: String,
}

#[derive(Template)]
#[template(path = "month.html")]
struct MonthPage<'a> {
    console: &'a Console,
    query: &'a Query,
    report: ReportView,
    has_ended: bool,
}

impl Query {
    /// With no period, the last whole month.
    fn filter(&self, console: &Console) -> Result<ReportFilter, ApiError> {
        let today = console.gateway.config.time_zone.day_of(console.gateway.now());
        let (first, last) = match self.month.trim() {
            "" => today.whole_month().0.plus(-1).whole_month(),
            month => Day::month(month).map_err(|problem| ApiError::bad_request(format!("month: {problem}")))?,
        };
        let as_of = optional::<String>("as of", &self.as_of)?.map(Time::try_from).transpose();
        Ok(ReportFilter {
            from: optional("from", &self.from)?.unwrap_or(first),
            to: optional("to", &self.to)?.unwrap_or(last),
            time_zone: Some(self.time_zone.clone()),
            as_of: as_of.map_err(|problem| ApiError::bad_request(format!("as of: {problem}")))?,
            cursor: None,
        })
    }
}

impl MonthPage<'_> {
    fn as_of(&self) -> String {
        rfc3339(self.report.as_of.0)
    }

    /// The query that gives these very figures again.
    fn pinned(&self) -> String {
        let ReportView { from, to, time_zone, .. } = &self.report;
        format!("?from={from}&to={to}&time_zone={}&as_of={}", escaped(time_zone), escaped(&self.as_of()))
    }

    /// The query for the month that holds the day after the period, or with a negative `days` one before it.
    fn other_month(&self, days: i64) -> String {
        let day = if days < 0 { self.report.from } else { self.report.to };
        format!("?month={}&time_zone={}", &day.plus(days).to_string()[..7], escaped(&self.report.time_zone))
    }

    /// Where to see the day's check, or to start one.
    fn path_of(&self, day: &UnreconciledDay) -> String {
        let target = format!("{}/{}", day.account, day.date);
        let start = self.console.offer(Act::Reconcile, &target).filter(|_| day.why == Unreconciled::NotChecked);
        start.unwrap_or_else(|| format!("{}/books/{target}", self.console.base))
    }
}

pub async fn show(SignedIn(console, _): SignedIn<KeepBooks>, query: Sent<Query>) -> Response {
    let page = async {
        let query = forms::read(query)?;
        let filter = query.filter(&console)?;
        let has_ended = report::period(&console.gateway, &filter)?.0.times.end <= console.gateway.now();
        let report = report::of(&console.gateway, &filter).await?;
        Ok(pages::page(MonthPage { console: &console, query: &query, report, has_ended }))
    };
    console.answer(page.await)
}

/// The whole period, or else a page that says why not. A file that is cut short could be taken for a whole one.
pub async fn ledger(SignedIn(console, _): SignedIn<KeepBooks>, query: Sent<Query>) -> Response {
    let page = async {
        let (period, zone) = report::period(&console.gateway, &forms::read(query)?.filter(&console)?)?;
        let (first, last) = (period.first, period.last);
        let started = Instant::now();
        let mut csv = LedgerCsv::begin(Vec::new(), zone.rules()).map_err(ApiError::bad_request)?;
        let mut cursor = Some(String::new());
        while let Some(after) = cursor {
            let page = console.gateway.ledger(&period.times, Some(&after), PAGE).await?;
            for row in console.gateway.ledger_rows(&page.items, Some(period.as_of)).await? {
                csv.write(&LedgerRow::with_fee(row)).map_err(ApiError::bad_request)?;
            }
            cursor = page.next_cursor;
            if csv.written().len() > MAX_FILE_BYTES || (cursor.is_some() && started.elapsed() > READ_FOR) {
                let as_of = rfc3339(period.as_of);
                let command = format!(
                    "paylatch ledger --from {first} --to {last} --time-zone {zone} --as-of {as_of} -o ledger.csv"
                );
                let message = say!(
                    console,
                    "This period has too many rows for one download, so nothing was downloaded. Choose a shorter period, or run: {command}",
                    "该期间的记录过多，无法一次下载，因此没有下载任何内容。请缩短期间，或运行：{command}",
                );
                return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "payload_too_large", message));
            }
        }
        Ok(forms::csv_file(&format!("ledger-{first}-to-{last}"), csv.written().to_vec()))
    };
    console.answer(page.await)
}
