//! `paylatch doctor`.

use std::io::{Write, stdout};

use anyhow::ensure;
use paylatch_gateway::api::operator::{AccountSetup, ProbeView, SetupView};
use serde::Serialize;
use serde_json::json;

use super::{client::Client, output::print_json};

#[derive(Serialize)]
struct Check {
    /// `ok`, `warning` or `failed`.
    result: &'static str,
    subject: String,
    detail: String,
}

fn advice(target: &str, error: &str) -> &'static str {
    match (target, error.split(':').next().unwrap_or_default()) {
        (_, "timeout" | "unreachable") => "check its URL, and that the gateway can reach it",
        ("account", _) if error.ends_with("bad_signature") => "check the channel's public key",
        ("account", _) if error.contains("unknown_key.") => "the channel signs with this key or certificate: add it",
        ("account", _) => "check its keys and base_url",
        ("system", "not_acknowledged") => "it must answer SUCCESS, also to an event type that it doesn't know",
        ("system", _) => "check its callback_url and secret, and that it accepts an event type that it doesn't know",
        _ => "check its URL and format",
    }
}

pub async fn run(client: &Client, alerts: bool) -> anyhow::Result<()> {
    let setup: SetupView = serde_json::from_value(client.get(&["admin", "setup"]).await?)?;
    let mut checks = vec![Check {
        result: "ok",
        subject: "gateway".to_owned(),
        detail: "has its config, and reads its table".to_owned(),
    }];
    let elsewhere = setup
        .public_url
        .as_deref()
        .filter(|url| url.trim_end_matches('/') != client.url.url().as_str().trim_end_matches('/'));
    let elsewhere = elsewhere.map(|url| format!("public_url is {url}, which is not the URL that you called"));
    let warnings = setup.warnings.iter().cloned().chain(elsewhere);
    checks.extend(warnings.map(|detail| Check { result: "warning", subject: "config".to_owned(), detail }));
    let failures = setup.failures.iter().cloned();
    checks.extend(failures.map(|detail| Check { result: "failed", subject: "config".to_owned(), detail }));

    let accounts = setup.accounts.iter().map(|account| ("account", account.id.as_str(), "takes our credentials"));
    let systems = setup.systems.iter().map(|name| ("system", name.as_str(), "accepted a signed ping"));
    let receivers =
        [("desk", setup.has_desk), ("pager", setup.has_pager)].into_iter().filter(|(_, is_set)| *is_set && alerts);
    for (target, name, good) in
        accounts.chain(systems).chain(receivers.map(|(name, _)| ("alerts", name, "accepted a test alert")))
    {
        let ProbeView { error, failures, warnings } =
            serde_json::from_value(client.post(&["admin", "probe"], json!({ target: name })).await?)?;
        let (result, detail) =
            error.map_or(("ok", good.to_owned()), |error| ("failed", format!("{error}: {}", advice(target, &error))));
        let check = |result, detail| Check { result, subject: format!("{target} {name}"), detail };
        checks.push(check(result, detail));
        checks.extend(failures.into_iter().map(|detail| check("failed", detail)));
        checks.extend(warnings.into_iter().map(|detail| check("warning", detail)));
    }
    if alerts && !setup.has_desk && !setup.has_pager {
        let detail = "no test alert was sent: give desk_url and pager_url in [alerts]".to_owned();
        checks.push(Check { result: "failed", subject: "alerts".to_owned(), detail });
    }

    if client.json {
        print_json(&json!({ "checks": checks, "accounts": setup.accounts }))?;
    } else {
        let mut table = tabwriter::TabWriter::new(stdout());
        checks
            .iter()
            .try_for_each(|Check { result, subject, detail }| writeln!(table, "{result}\t{subject}\t{detail}"))?;
        table.flush()?;
        setup.accounts.iter().try_for_each(print_callback)?;
    }
    let failed = checks.iter().filter(|check| check.result == "failed").count();
    ensure!(failed == 0, "{failed} of the checks failed");
    Ok(())
}

fn print_callback(AccountSetup { id, channel, callback_url, events, .. }: &AccountSetup) -> std::io::Result<()> {
    match (callback_url, events.is_empty()) {
        (None, _) => writeln!(stdout(), "\n{id}: nothing to enter. {channel} is watched, and sends no callbacks."),
        (Some(url), true) => writeln!(stdout(), "\n{id}: nothing to subscribe to. Its callbacks come to\n  {url}"),
        (Some(url), false) => writeln!(
            stdout(),
            "\n{id}: at {channel}, add the endpoint\n  {url}\n  with the events {}",
            events.join(", ")
        ),
    }
}
