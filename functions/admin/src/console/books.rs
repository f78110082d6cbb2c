//! Each account's days, and what the check of one day found.

use askama::Template;
use axum::response::Response;
use paylatch_domain::model::*;
use paylatch_gateway::{
    api::books::ReconciliationView,
    case_status,
    http::{extractors::InPath, pages, web::ApiError},
};

use super::{Console, SignedIn, act::Act, language::say, tone};
use crate::{
    api::books::{DayPath, view_of},
    auth::KeepBooks,
};

const DAYS_SHOWN: i64 = 14;

type Days = Vec<(Day, Option<ReconciliationView>)>;

#[derive(Template)]
#[template(path = "books.html")]
struct Accounts<'a> {
    console: &'a Console,
    accounts: Vec<(&'a Account, Days)>,
}

#[derive(Template)]
#[template(path = "books_day.html")]
struct OneDay<'a> {
    console: &'a Console,
    check: ReconciliationView,
    /// What holds the check up.
    delay: Option<String>,
    /// For each finding, what differs, and the status of its case.
    explained: Vec<(String, &'static str)>,
}

fn result(check: &ReconciliationView) -> &str {
    match check.status.as_str() {
        _ if check.has_failed => "failed",
        "done" if check.unresolved() > 0 => "differs",
        "done" if check.no_statement => "no_statement",
        "done" if check.partial => "partial",
        "done" if check.resolved > 0 => "resolved",
        "done" if check.findings.iter().any(|finding| finding.case_key.is_none()) => "repaired",
        "done" => "clean",
        status => status,
    }
}

pub async fn accounts(SignedIn(console, _): SignedIn<KeepBooks>) -> Response {
    let page = async {
        let mut accounts = Vec::new();
        for account in console.gateway.config.policy.accounts.iter().filter(|account| account.books.is_some()) {
            let today = Day::of(console.gateway.now(), account.utc_offset_hours);
            let days: Vec<_> = (0..DAYS_SHOWN).map(|back| today.plus(-back)).collect();
            let checks = console.gateway.reconciliations_of(&account.source.account, &days).await?;
            let mut shown: Days = days.into_iter().map(|day| (day, None)).collect();
            for (day, view) in &mut shown {
                if let Some((check, task)) = checks.iter().find(|(check, _)| check.day == *day) {
                    *view = Some(view_of(&console.gateway, check, task.as_ref()).await?);
                }
            }
            accounts.push((account, shown));
        }
        Ok(pages::page(Accounts { console: &console, accounts }))
    };
    console.answer(page.await)
}

pub async fn day(SignedIn(console, _): SignedIn<KeepBooks>, path: Result<InPath<DayPath>, ApiError>) -> Response {
    let page = async {
        let DayPath { account, date: day } = path?.0;
        let (check, task) = console.gateway.reconciliation(&account, day).await?;
        let cases = console.gateway.cases_of(&check).await?;
        let case_of = |finding: &Finding| {
            cases.iter().find(|case| finding.case.as_ref().is_some_and(|(_, key)| *key == case.key))
        };
        let explain = |finding| {
            (explanation(&console, finding, case_of(finding)), case_of(finding).map_or("repaired", case_status))
        };
        let explained = check.findings.iter().map(explain).collect();
        let error = task.as_ref().filter(|_| !check.has_ended()).and_then(|task| task.last_error.as_ref());
        let delay = error.map(|error| console.cause(error));
        let check = view_of(&console.gateway, &check, task.as_ref()).await?;
        Ok(pages::page(OneDay { console: &console, check, delay, explained }))
    };
    console.answer(page.await)
}

fn explanation(console: &Console, finding: &Finding, case: Option<&Case>) -> String {
    let evidence = |field| case.and_then(|case| case.evidence.get(field));
    match finding.case.as_ref().map(|(reason, _)| reason) {
        None => say!(
            console,
            "Our books lacked it. The channel confirmed it, and it is now booked.",
            "我方账上原本没有。经渠道确认，现已补记。"
        ),
        Some(Reason::MissingFromBooks) => {
            say!(console, "The statement has it, and our books do not.", "对账单上有，我方账上没有。")
        }
        Some(Reason::MissingFromStatement) => {
            say!(console, "Our books have it, and the statement does not.", "我方账上有，对账单上没有。")
        }
        _ if evidence("refunded_in_books").is_some() => {
            say!(
                console,
                "The channel shows it as refunded in full, and our books only in part.",
                "渠道显示已全额退款，我方只记了部分退款。"
            )
        }
        _ if evidence("refunded_at_channel").is_some() => {
            say!(
                console,
                "The payment agrees, but the channel shows a refund of it that our books lack.",
                "付款金额一致，但渠道显示有退款，我方账上没有。"
            )
        }
        _ => say!(console, "The amounts differ.", "金额不一致。"),
    }
}
