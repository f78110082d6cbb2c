//! A period's report.

use paylatch_gateway::{
    Gateway,
    api::{Time, team::*},
    config::Zone,
    http::{
        extractors::Filter,
        requests::check_paging,
        web::{self, ApiError, Reply},
    },
    usecases::closing::{AccountDays, ReportPeriod},
};

use super::lists::given;
use crate::auth::{KeepBooks, May};

const MAX_DAYS: i64 = 366;

pub async fn view(May(gateway, _): May<KeepBooks>, Filter(filter): Filter<ReportFilter>) -> Reply<ReportView> {
    web::data(of(&gateway, &filter).await?)
}

pub fn period(gateway: &Gateway, filter: &ReportFilter) -> Result<(ReportPeriod, Zone), ApiError> {
    let ReportFilter { from: first, to: last, .. } = *filter;
    if !(first..first.plus(MAX_DAYS)).contains(&last) {
        return Err(ApiError::bad_request(format!(
            "to: must not be before from, and the period at most {MAX_DAYS} days"
        )));
    }
    let zone = given(&filter.time_zone).map(str::parse::<Zone>).transpose();
    let zone = zone.map_err(|problem| ApiError::bad_request(format!("time_zone: {problem}")))?;
    let zone = zone.unwrap_or_else(|| gateway.config.time_zone.clone());
    // A later time would not give the same totals twice.
    let as_of = filter.as_of.map_or(gateway.now(), |time| time.0.min(gateway.now()));
    Ok((ReportPeriod { first, last, times: zone.times(first, last), as_of }, zone))
}

pub async fn of(gateway: &Gateway, filter: &ReportFilter) -> Result<ReportView, ApiError> {
    let (period, zone) = period(gateway, filter)?;
    let cursor = given(&filter.cursor);
    check_paging(cursor, 1, 1)?;
    let accounts = gateway.days_of_accounts(&period).await?;
    let (totals, next_cursor) = gateway.add_up(&period, cursor).await?;
    let mut view = ReportView {
        from: period.first,
        to: period.last,
        time_zone: zone.to_string(),
        as_of: Time(period.as_of),
        totals,
        balances: Vec::new(),
        unreconciled: Vec::new(),
        never_reconciled: Vec::new(),
        next_cursor,
    };
    for AccountDays { account, is_checked, unreconciled, balance } in accounts {
        view.balances.extend(balance.map(|balance| AccountBalance { account: account.clone(), balance }));
        view.unreconciled.extend(unreconciled.into_iter().map(|(date, why)| UnreconciledDay {
            account: account.clone(),
            date,
            why,
        }));
        view.never_reconciled.extend((!is_checked).then_some(account));
    }
    Ok(view)
}
