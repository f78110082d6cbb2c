//! What any decision may leave behind: tasks, cases, webhooks, alerts, ledger entries, claims and outages.

pub(crate) mod alerts;
pub(crate) mod caps;
pub(crate) mod cases;
pub(crate) mod counters;
pub(crate) mod deliveries;
pub(crate) mod idempotency;
pub(crate) mod ledger;
pub(crate) mod mirrors;
pub(crate) mod outages;
pub(crate) mod ownership;
pub(crate) mod periods;
pub(crate) mod saving;
pub(crate) mod scheduling;
pub(crate) mod subscriptions;
pub(crate) mod targets;
pub(crate) mod waiting;
