//! What would come of retrying a task now. It is found by retrying and claiming the task on a copy of the draft.

use super::{
    operations::retrying,
    outbox::{self, Claimed},
};
use crate::{Draft, Halt, model::*};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Forecast {
    Runs,
    /// A worker has it, so nothing changes.
    IsRunning,
    /// It waits for another of its order's webhooks or events.
    IsBehindAnother,
    /// Its account or system is down, and another task is trying it.
    AwaitsRecovery,
    /// It has nothing to do before this time.
    NotBefore(Timestamp),
}

/// For a webhook that is finished, this is of sending it again.
pub fn of_retry(draft: &mut Draft<'_>, key: &TaskKey) -> Result<Forecast, Halt> {
    let task = draft.read::<Task>(key)?.ok_or(Refusal::TaskNotFound)?;
    let mut trial = draft.clone();
    match task.work.event_id() {
        Some(id) => retrying::redeliver(&mut trial, &id)?,
        None => retrying::retry(&mut trial, key)?,
    };
    let changes = trial.changed().count();
    Ok(match outbox::claim(&mut trial, key, FencingToken(draft.random))? {
        Claimed::NotDue(_) => Forecast::IsRunning,
        Claimed::Ran if trial.changed().count() <= changes => match trial.read::<Task>(key)? {
            Some(Task { state: TaskState::Parked, .. }) => Forecast::IsBehindAnother,
            Some(Task { state: TaskState::Due(_), last_error: Some(error), .. }) if error.may_be_outage() => {
                Forecast::AwaitsRecovery
            }
            Some(Task { state: TaskState::Due(at), .. }) if at > draft.now => Forecast::NotBefore(at),
            _ => Forecast::Runs,
        },
        _ => Forecast::Runs,
    })
}
