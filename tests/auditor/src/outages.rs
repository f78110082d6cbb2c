//! An outage is one incident: one alert and one all-clear.

use std::collections::BTreeMap;

use crate::{Auditor, Finding, require};

/// Calls that fail for this long must reach a person, however many messages are lost and workers die.
const MUST_ALERT_AFTER_MS: i64 = 3 * 3_600_000;
/// A task that is failing is tried at least this often. After a longer gap, no work was waiting.
const LONGEST_GAP_MS: i64 = 2 * 3_600_000;

/// What is known of the calls to one account or business system.
#[derive(Default)]
pub(crate) struct Health {
    /// The times of the first and the last call that met its outage.
    down: Option<(i64, i64)>,
    /// When its present run of failed calls began, and how long the longest run has lasted.
    failing_since: i64,
    longest_failing_ms: i64,
    /// A call has also failed outside the outage, which can earn an alert of its own.
    is_flaky: bool,
    /// By key: since when the alert says that calls have failed, and until when its all-clear says.
    alerts: BTreeMap<String, (i64, Option<i64>)>,
}

impl Auditor {
    fn health(&mut self, target: &str) -> &mut Health {
        self.targets.entry(target.to_owned()).or_default()
    }

    /// A target has at most one outage in a run.
    pub fn call_met_outage(&mut self, target: &str, now_ms: i64) {
        let health = self.health(target);
        if health.down.is_none_or(|(_, last)| now_ms - last > LONGEST_GAP_MS) {
            health.failing_since = now_ms;
        }
        health.longest_failing_ms = health.longest_failing_ms.max(now_ms - health.failing_since);
        health.down.get_or_insert((now_ms, now_ms)).1 = now_ms;
    }

    pub fn call_failed_alone(&mut self, target: &str) {
        self.health(target).is_flaky = true;
    }

    /// The pager may get an alert more than once, and shows one incident for each key.
    pub fn outage_alerted(&mut self, target: &str, key: &str, since_ms: i64) -> Finding {
        let health = self.health(target);
        health.alerts.entry(key.to_owned()).or_insert((since_ms, None));
        require!(health.is_flaky || health.down.is_some(), "{key} reports an outage that {target} never had");
        require!(health.is_flaky || health.alerts.len() == 1, "the outage of {target} was alerted twice");
        Ok(())
    }

    pub fn outage_cleared(&mut self, target: &str, alert_key: &str, ended_at_ms: i64) -> Finding {
        let alert = self.health(target).alerts.get_mut(alert_key);
        let (_, ended) = alert.ok_or(format!("{alert_key} was cleared before it was sent"))?;
        *ended = Some(ended_at_ms);
        Ok(())
    }
}

impl Health {
    pub(crate) fn at_rest(&self, target: &str) -> Finding {
        let open = self.alerts.iter().find(|(_, (_, ended))| ended.is_none());
        require!(open.is_none(), "{open:?} never got its all-clear");
        let Some((first, last)) = self.down else { return Ok(()) };
        let during = self.alerts.values().filter(|(since, ended)| *since <= last && *ended > Some(first)).count();
        require!(during <= 1, "the outage of {target} was alerted twice");
        require!(
            during == 1 || self.longest_failing_ms < MUST_ALERT_AFTER_MS,
            "nobody was told of the outage of {target}"
        );
        Ok(())
    }
}
