//! `paylatch events replay`, which sends every failed webhook again after a receiver's outage.

use std::ops::ControlFlow;

use anyhow::{Context, ensure};
use clap::Args;
use paylatch_domain::model::Timestamp;
use paylatch_gateway::{api::Time, runtime::clock};
use serde_json::{Value, json};

use super::client::{Client, Refused};

#[derive(Args)]
pub struct Options {
    /// Only webhooks queued or last retried since this time: a date (UTC), an RFC 3339 time, or a span such as 36h or
    /// 7d
    #[arg(long, value_parser = since, value_name = "TIME")]
    since: Time,
    /// List them, and send nothing
    #[arg(long)]
    dry_run: bool,
}

fn since(text: &str) -> anyhow::Result<Time> {
    let back = || text.parse::<jiff::Span>().ok()?.abs().to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok();
    let from_span = || Some(Time(Timestamp(clock::now().0 - i64::try_from(back()?.as_millis()).ok()?)));
    Time::try_from(text.to_owned())
        .ok()
        .or_else(from_span)
        .context("must be like 2026-01-31, 2026-01-31T09:00:00+08:00 or 36h")
}

pub async fn run(client: &Client, options: &Options) -> anyhow::Result<()> {
    let mut failed = Vec::new();
    // The list is newest first, so it ends at the first that is too old.
    let take = |tasks: Vec<Value>| {
        let is_recent = |task: &Value| {
            serde_json::from_value(task["since"].clone()).is_ok_and(|since: Time| since >= options.since)
        };
        let flow = if tasks.iter().all(is_recent) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        failed.extend(tasks.into_iter().filter(|task| task["kind"] == "deliver" && is_recent(task)));
        Ok(flow)
    };
    client.pages("tasks", &[("status", "failed"), ("limit", "200")], take).await?;
    failed.reverse();
    let mut errors = 0;
    for task in &mut failed {
        let retry = client.act(&["admin", "tasks", "retry"], json!({ "key": task["key"] }));
        task["result"] = match if options.dry_run { None } else { Some(retry.await) } {
            None => "would be sent".to_owned(),
            Some(Ok(_)) => "queued".to_owned(),
            // The webhook says that an order expired, and the order has been paid since.
            Some(Err(error))
                if error.downcast_ref().is_some_and(|refused: &Refused| refused.code == "action_not_allowed") =>
            {
                format!("skipped: {error}")
            }
            Some(Err(error)) => {
                errors += 1;
                format!("error: {error}")
            }
        }
        .into();
    }
    client.show_rows(&["event_id", "event_type", "last_error", "result"], &failed)?;
    ensure!(errors == 0, "{errors} could not be queued: run the command again");
    Ok(())
}
