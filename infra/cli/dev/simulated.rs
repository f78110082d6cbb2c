//! The config of a run in which every account is simulated: the sandbox's own, or the user's with its accounts replaced.

use std::path::Path;

use paylatch_gateway::config::{Config, Document, is_loopback};
use paylatch_sandbox::tron;
use serde_json::{Map, Value, json};

/// The pool of a simulated account that matches by address.
const OWN_ADDRESSES: u8 = 100;

/// `sandbox` is the sandbox's config, as TOML.
pub(super) fn demo(sandbox: &str) -> anyhow::Result<Config> {
    let edit = |table: &mut Map<String, Value>| accounts_in(table).for_each(skip_daily_check);
    Ok(Config::new(&Document::from_edited_toml(sandbox, Path::new(""), edit)?)?)
}

/// The file's accounts are dropped unread, so the keys that they name need not be set.
pub(super) fn with_own(path: &Path, sandbox: &str) -> anyhow::Result<Config> {
    let sandbox = Document::from_toml(sandbox, Path::new(""))?.value();
    let (_, config) = Document::load_edited(path, |table| simulate(table, &sandbox))?;
    for system in config.systems.iter().filter(|system| !is_loopback(system.callback_url.url())) {
        eprintln!(
            "Warning: {} is not on this machine, and will be told of simulated payments as if they were real.",
            system.name
        );
    }
    Ok(config)
}

fn simulate(table: &mut Map<String, Value>, sandbox: &Value) {
    let own: Vec<_> = accounts_in(table).map(Value::take).collect();
    // A store sells nothing but what its account names, so it is simulated only for a config that has it.
    let is_wanted =
        |account: &&Value| account["products"].is_null() || own.iter().any(|one| one["channel"] == account["channel"]);
    table.insert(
        "accounts".to_owned(),
        sandbox["accounts"].as_array().into_iter().flatten().filter(is_wanted).cloned().collect(),
    );
    for account in accounts_in(table) {
        skip_daily_check(account);
        imitate(account, &own);
    }
    table.insert("public_url".to_owned(), sandbox["public_url"].clone());
    if !table.contains_key("operators") {
        table.entry("admin_token").or_insert(sandbox["admin_token"].clone());
    }
    for (section, key) in [("pay_page", "simulator_url"), ("timing", "poll_after"), ("timing", "sweep_every")] {
        if let Some(keys) = table.entry(section).or_insert(json!({})).as_object_mut() {
            keys.entry(key).or_insert(sandbox[section][key].clone());
        }
    }
    let is_here = |url: &Value| url.as_str().and_then(|url| url.parse().ok()).is_some_and(|url| is_loopback(&url));
    let alerts = table.get("alerts").unwrap_or(&Value::Null);
    if !["desk_url", "pager_url"].into_iter().filter_map(|key| alerts.get(key)).all(is_here) {
        eprintln!("Alerts are off, so that nobody is paged about simulated money.");
        table.remove("alerts");
    }
}

fn accounts_in(table: &mut Map<String, Value>) -> impl Iterator<Item = &mut Value> {
    table.get_mut("accounts").and_then(Value::as_array_mut).into_iter().flatten()
}

/// Moving the clock by a year would check 365 days of each account. A day can still be checked by hand.
fn skip_daily_check(account: &mut Value) {
    // A store's record is one call however long it has been, and is how its lost notifications are found.
    if account["products"].is_null() {
        account["reconcile_daily"] = false.into();
    }
}

/// Gives a simulated account the currencies, the products and the way of matching of the user's accounts at its channel.
fn imitate(account: &mut Value, own: &[Value]) {
    let own: Vec<_> = own.iter().filter(|one| one["channel"] == account["channel"]).collect();
    let mut currencies = Vec::new();
    for currency in own.iter().copied().chain([&*account]).filter_map(|one| one["currencies"].as_array()).flatten() {
        if !currencies.contains(currency) {
            currencies.push(currency.clone());
        }
    }
    if !currencies.is_empty() {
        account["currencies"] = currencies.into();
    }
    if !own.is_empty() && !account["products"].is_null() {
        account["allow_test_purchases"] = false.into();
    }
    for key in ["products", "consumables", "allow_test_purchases", "prices", "agreements"] {
        if let Some(value) = own.iter().find_map(|one| one.get(key)) {
            account[key] = value.clone();
        }
    }
    if own.iter().any(|one| one["channel"] == "usdt" && one["matching"] == "address") {
        account["matching"] = "address".into();
        account["addresses"] = (1..=OWN_ADDRESSES).map(tron::address).collect();
    }
}
