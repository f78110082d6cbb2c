//! What can be bought, and how it can be paid for.

use std::collections::BTreeSet;

use paylatch_domain::{model::*, rules::routing};
use paylatch_gateway::{
    Gateway, views,
    web::{self, Reply},
};
use serde_json::{Value, json};

pub async fn products(gateway: Gateway) -> Reply {
    web::data(gateway.active_products().await?.iter().map(views::product).collect::<Vec<_>>())
}

pub async fn methods(gateway: Gateway) -> Reply {
    let policy = &gateway.config.policy;
    let channels = policy.accounts.iter().map(|account| &account.source.channel);
    let names: BTreeSet<_> = channels.chain(policy.methods.keys()).collect();
    web::data(names.into_iter().filter_map(|name| method(policy, name)).collect::<Vec<_>>())
}

/// `None` if it has no enabled account.
fn method(policy: &Policy, name: &Method) -> Option<Value> {
    let accounts: Vec<_> = routing::accounts_of(policy, name).into_iter().filter(|account| account.enabled).collect();
    let each = || accounts.iter();
    let view = json!({
        "method": name,
        "render_types": each().flat_map(|account| &account.render_types).collect::<BTreeSet<_>>(),
        "currencies": each().flat_map(|account| &account.currencies).map(|currency| currency.code()).collect::<BTreeSet<_>>(),
        "regions": each().map(|account| account.region.as_ref().map_or("*", Region::as_str)).collect::<BTreeSet<_>>(),
        "supports_refund": each().all(|account| account.traits.sends_refunds && !account.traits.mixed_funding),
        "supports_recurring": false,
    });
    (!accounts.is_empty()).then_some(view)
}
