//! The routes that list products and methods, describe the API, and report health.

use std::collections::BTreeSet;

use axum::Json;
use paylatch_domain::{model::*, rules::checkout::routing};
use paylatch_gateway::{
    Gateway,
    api::views::{MethodView, ProductView},
    http::{
        openapi,
        web::{self, Reply},
    },
};
use serde_json::{Map, Value};

pub async fn openapi(gateway: Gateway) -> Json<Map<String, Value>> {
    let url = gateway.config.public_url.as_ref().map_or("", |url| url.url().as_str());
    Json(openapi::document(url.trim_end_matches('/')).as_object().cloned().unwrap_or_default())
}

/// Taking a [`Gateway`] is the check: without a configuration there is none.
pub async fn health(_: Gateway) -> Reply<&'static str> {
    web::data("ok")
}

pub async fn products(gateway: Gateway) -> Reply<Vec<ProductView>> {
    web::data(gateway.listed_products().await?.iter().map(ProductView::from).collect())
}

pub async fn methods(gateway: Gateway) -> Reply<Vec<MethodView>> {
    let policy = &gateway.config.policy;
    let channels = policy.accounts.iter().map(|account| &account.source.channel);
    let names: BTreeSet<_> = channels.chain(policy.methods.keys()).collect();
    web::data(names.into_iter().filter_map(|name| method(policy, name)).collect::<Vec<_>>())
}

/// `None` if it has no enabled account.
fn method(policy: &Policy, name: &Method) -> Option<MethodView> {
    let accounts: Vec<_> = routing::accounts_of(policy, name).into_iter().filter(|account| account.enabled).collect();
    let each = || accounts.iter();
    let first_kind = accounts.first()?.recurring_kind();
    let recurring_kind =
        if each().all(|account| account.recurring_kind() == first_kind) { first_kind } else { RecurringKind::None };
    Some(MethodView {
        method: name.clone(),
        render_types: each().flat_map(|account| account.render_types.clone()).collect(),
        currencies: each().flat_map(|account| &account.currencies).map(|currency| currency.code()).collect(),
        regions: each().map(|account| account.region.as_ref().map_or("*", Region::as_str).to_owned()).collect(),
        supports_refund: each().all(|account| account.traits.sends_refunds && !account.traits.mixed_funding),
        supports_recurring: recurring_kind != RecurringKind::None,
        recurring_kind,
    })
}
