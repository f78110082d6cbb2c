//! Finding, viewing and canceling any system's subscriptions, and giving free days.

use axum::Json;
use paylatch_domain::{
    model::{billing::Subscription, *},
    rules::billing::ending::When,
};
use paylatch_gateway::{
    Gateway,
    api::{
        Paged,
        operator::{SubscriptionFileView, SubscriptionRow},
        requests::ListFilter,
        subscriptions::GiveFreeDays,
    },
    http::{
        extractors::{Filter, InPath, SubscriptionPath},
        web::{self, ApiError, Reply},
    },
};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{lists, noted::Noted};
use crate::auth::{Administer, May, Read, Support};

pub fn row(gateway: &Gateway, subscription: &Subscription) -> SubscriptionRow {
    SubscriptionRow::of(subscription, gateway.now(), &|order_no| gateway.config.pay_url(order_no))
}

/// The rows of those items that are subscriptions.
pub fn rows(gateway: &Gateway, items: &[Item]) -> Vec<SubscriptionRow> {
    items.iter().filter_map(Subscription::within).map(|subscription| row(gateway, subscription)).collect()
}

pub fn days(count: u16) -> Result<Interval, ApiError> {
    Interval::new(count, CalendarUnit::Day).map_err(|_| ApiError::bad_request("days: must be from 1 to 1825"))
}

pub async fn list(
    May(gateway, _): May<Read>,
    Filter(filter): Filter<ListFilter>,
) -> Result<Json<Paged<SubscriptionRow>>, ApiError> {
    let page = lists::page(&gateway, Kind::Subscription, &filter).await?;
    Ok(Json(Paged { data: rows(&gateway, &page.items), next_cursor: page.next_cursor }))
}

pub async fn view(May(gateway, _): May<Read>, InPath(path): InPath<SubscriptionPath>) -> Reply<SubscriptionFileView> {
    let subscription = gateway.subscription(&path.subscription_no, None).await?;
    let file = gateway.subscription_file(&subscription.no).await?;
    web::data(SubscriptionFileView::of(row(&gateway, &subscription), &file, gateway.now()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CancelAsOperator {
    /// By default, `period_end`.
    when: Option<When>,
}

pub async fn cancel(
    May(gateway, _): May<Support>,
    InPath(path): InPath<SubscriptionPath>,
    Noted(request, note): Noted<CancelAsOperator>,
) -> Reply<SubscriptionRow> {
    let gateway = gateway.because(note);
    web::data(row(
        &gateway,
        &gateway.cancel_subscription(&path.subscription_no, None, request.when.unwrap_or_default()).await?,
    ))
}

pub async fn give_free_days(
    May(gateway, _): May<Administer>,
    InPath(path): InPath<SubscriptionPath>,
    Noted(request, note): Noted<GiveFreeDays>,
) -> Reply<SubscriptionRow> {
    let gateway = gateway.because(note);
    web::data(row(
        &gateway,
        &gateway.give_free_time(&path.subscription_no, days(request.days)?, &request.reference.0).await?,
    ))
}
