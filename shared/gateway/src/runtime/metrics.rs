//! CloudWatch metrics. They are written to the log in the embedded format, so publishing one needs no call.

use std::{io::Write, sync::LazyLock};

use paylatch_domain::model::Timestamp;
use serde_json::{Value, json};

use crate::runtime::clock;

/// The `Stack` dimension. Without it, as in a local run, nothing is published.
static STACK: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("PAYLATCH_METRICS").ok());

#[derive(Debug, Clone, Copy, strum::Display, strum::VariantArray)]
pub enum Metric {
    OverdueSeconds,
    OpenCases,
    FailedTasks,
    UnsentAlertSeconds,
    /// Accounts and systems that have been failing for longer than `alert_after`.
    Outages,
    Payments,
    /// Callbacks that could not be verified.
    RejectedCallbacks,
    /// Failed calls to a channel or a receiver.
    FailedCalls,
    /// Tokens that no operator has, at the console or the operator API.
    WrongSignIns,
}

pub fn line(stack: &str, now: Timestamp, values: &[(Metric, u64)]) -> Value {
    let describe = |(metric, _): &(Metric, u64)| {
        let is_time = matches!(metric, Metric::OverdueSeconds | Metric::UnsentAlertSeconds);
        json!({ "Name": metric.to_string(), "Unit": if is_time { "Seconds" } else { "Count" } })
    };
    let metrics: Vec<_> = values.iter().map(describe).collect();
    let directive = json!({ "Namespace": "paylatch", "Dimensions": [["Stack"]], "Metrics": metrics });
    let mut line = json!({ "_aws": { "Timestamp": now.0, "CloudWatchMetrics": [directive] }, "Stack": stack });
    for (metric, value) in values {
        line[metric.to_string()] = json!(value);
    }
    line
}

pub(crate) fn publish(values: &[(Metric, u64)]) {
    if let Some(stack) = &*STACK {
        // This bypasses the logger, so that no log level can silence an alarm. If it fails, there is nowhere to report
        // that.
        let _ = std::io::stderr().write_all(format!("{}\n", line(stack, clock::now(), values)).as_bytes());
    }
}

impl Metric {
    pub(crate) fn count(self) {
        publish(&[(self, 1)]);
    }
}
