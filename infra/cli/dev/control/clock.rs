//! Moving the clock of the gateway and the simulators forward, and doing the work that falls due on the way.

use std::time::{Duration, Instant};

use axum::http::StatusCode;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::{Span, tz::TimeZone};
use paylatch_domain::model::*;
use paylatch_gateway::{
    Error, Message,
    api::Time,
    http::{
        extractors::JsonBody,
        web::{self, ApiError, Reply},
    },
    runtime::clock::Clock,
};
use paylatch_sandbox::clock;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Control, Shared};

/// One request stops after this long, wherever it has got to.
const MOVE_WITHIN: Duration = Duration::from_mins(2);
const MAX_ADVANCE: Duration = Duration::from_hours(24 * 366 * 10);
const TASKS_AT_ONCE: usize = 8;

/// The simulators' clock, for the gateway.
pub struct SandboxClock;

fn now() -> Timestamp {
    Timestamp(clock::now_ms())
}

impl Clock for SandboxClock {
    fn now(&self) -> Timestamp {
        now()
    }

    fn of_channels(&self) -> fn() -> Timestamp {
        now
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Move {
    to: Option<Time>,
    /// Seconds, or a text such as `90m`, `31d` or `1mo`.
    advance: Option<Value>,
}

impl Move {
    fn target(self, from: Timestamp) -> Result<Timestamp, ApiError> {
        let (field, target) = match (self.to, self.advance) {
            (Some(Time(to)), None) => ("to", to),
            (None, Some(advance)) => (
                "advance",
                after(from, &advance).ok_or_else(|| {
                    ApiError::bad_request(
                        r#"advance: must be a number of seconds, or a time such as "90m", "31d" or "1mo""#,
                    )
                })?,
            ),
            _ => return Err(ApiError::bad_request("give exactly one of to and advance")),
        };
        if !(from..=from + MAX_ADVANCE).contains(&target) {
            let now = Time(from);
            return Err(ApiError::bad_request(format!(
                "{field}: the clock is at {now}, and moves forward by at most ten years"
            )));
        }
        Ok(target)
    }
}

fn after(from: Timestamp, advance: &Value) -> Option<Timestamp> {
    let span = match advance {
        Value::String(text) => text.parse().ok()?,
        seconds => Span::new().try_seconds(seconds.as_i64()?).ok()?,
    };
    let from = jiff::Timestamp::from_millisecond(from.0).ok()?.to_zoned_datetime(TimeZone::UTC);
    Some(Timestamp(from.checked_add::<Span>(span).ok()?.timestamp().as_millisecond()))
}

pub(super) async fn show() -> Reply<Value> {
    web::data(json!({ "now": Time(now()) }))
}

/// The worker is held back meanwhile, and this runs the tasks in its place. So no lease is running when the clock moves.
pub(super) async fn move_on(control: Shared, JsonBody(request): JsonBody<Move>) -> Reply<Value> {
    // In a task of its own, so that a caller who hangs up does not cut a task short.
    let moved = tokio::spawn(async move {
        let _closed = control.gate.write().await;
        run_until(&control, request.target(now())?).await
    });
    moved.await.map_err(stopped)??;
    show().await
}

fn stopped(cause: impl std::fmt::Display) -> ApiError {
    let message = format!("the clock stopped at {}: {cause}", Time(now()));
    ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message)
}

async fn run_until(control: &Control, target: Timestamp) -> Result<(), ApiError> {
    let started = Instant::now();
    while started.elapsed() < MOVE_WITHIN {
        control.sources.values().for_each(|source| source.do_what_is_due());
        control.wait_for_callbacks().await;
        let present = now();
        let ahead = control.table.overdue(target.max(present)).next_round().await.map_err(Error::from)?;
        let due: Vec<_> = ahead.iter().filter(|(at, _)| *at <= present).map(|(_, task)| task.clone()).collect();
        if !due.is_empty() {
            let run = async |task| control.gateway.run_task(&Message { task, hops: 1 }).await;
            stream::iter(due).map(run).buffer_unordered(TASKS_AT_ONCE).try_collect::<()>().await?;
        } else if present < target {
            let renewals = control.sources.values().filter_map(|source| source.next_due_ms()).map(Timestamp);
            let stop = renewals.chain(next_stop(control, &ahead).await?).fold(target, Timestamp::min);
            clock::set_ms(stop.max(now()).0);
        } else {
            return Ok(());
        }
    }
    Err(stopped("there was more work than two minutes can do. Ask again to go on"))
}

/// When an order or a subscription next has work. An account's own tasks, and those that are failing, would make a stop
/// every hour for ever, so they run only at the other stops and at the end.
async fn next_stop(control: &Control, ahead: &[(Timestamp, TaskKey)]) -> Result<Option<Timestamp>, Error> {
    for (at, key) in ahead {
        let task = control.gateway.task(key).await?;
        if task.subject().is_some() && task.last_error.is_none() {
            return Ok(Some(*at));
        }
    }
    Ok(None)
}
