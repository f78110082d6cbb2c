//! When tasks run: queueing them, waking them, and the gaps between runs.

use std::time::Duration;

use crate::{Draft, Halt, model::*};

/// What happens to a task after one run.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Verdict {
    Done,
    /// Run it again at this time. Nothing went wrong, so this uses no try.
    Again(Timestamp),
    /// The same as `Again`, with a cause to show to the operator.
    Held(Timestamp, Failure),
    /// Its target is down. Run it again at this time, or when the outage ends, with all its tries.
    AwaitRecovery(Timestamp, Failure),
    /// Run this next stage at once.
    Next(Work),
    /// Run this next stage at the given time.
    Then(Work, Timestamp),
    /// Do not run it again until another commit wakes it.
    Park,
    Retry(Failure),
    GiveUp(Failure),
}

/// What a task must do when it is due.
pub(crate) enum Step {
    /// It needs no call, and this is its verdict.
    Conclude(Verdict),
    Call(OutboundCall),
    /// It must make a call, whose answer is valid only while the session's attempts stay as they are.
    Ask(OutboundCall, AttemptsWhenAsked),
}

pub(crate) fn queue(draft: &mut Draft<'_>, work: Work) {
    queue_at(draft, work, draft.now);
}

/// Queues the work for this time, unless a task with the same key exists in any state.
pub(crate) fn queue_at(draft: &mut Draft<'_>, work: Work, at: Timestamp) {
    if draft.assume_absent::<Task>(&work.key()).is_none() {
        draft.put(Task { order_no: draft.subject_order_no(), ..Task::new(work, draft.now, at) });
    }
}

/// Makes a task due now, even one that ran out of tries. A running or finished one is left as it is.
pub(crate) fn wake(draft: &mut Draft<'_>, key: &TaskKey) -> Result<(), Halt> {
    if let Some(task) = draft.read::<Task>(key)?.filter(|task| !task.is_finished()) {
        run_again(draft, task);
    }
    Ok(())
}

/// Queues the work, or runs it again if it has been queued before.
pub(crate) fn queue_afresh(draft: &mut Draft<'_>, work: Work) {
    match draft.assume_absent::<Task>(&work.key()) {
        Some(task) => run_again(draft, Task { work, last_error: None, ..task }),
        None => queue(draft, work),
    }
}

/// Makes the task due now, unless it is running. A task that had ended starts a new round with all its tries.
pub(crate) fn run_again(draft: &mut Draft<'_>, task: Task) {
    let state = TaskState::Due(draft.now);
    match task.state {
        // If it has finished since it was read, it has to be started again after all.
        TaskState::Leased { .. } => draft.rely_on(task),
        TaskState::Due(_) | TaskState::Parked => draft.put(Task { state, ..task }),
        TaskState::Failed | TaskState::Succeeded(_) | TaskState::Withdrawn(_) => {
            draft.note(Ruling::TaskRevived);
            draft.put(Task { state, tries: 0, waits: 0, round: task.round + 1, since: draft.now, note: None, ..task });
        }
    }
}

/// Ends a task whose work has been done elsewhere or is no longer wanted. A worker that holds it loses its lease.
pub(crate) fn end(draft: &mut Draft<'_>, key: &TaskKey, state: TaskState) -> Result<(), Halt> {
    if let Some(task) = draft.read::<Task>(key)?.filter(|task| !task.is_finished()) {
        draft.put(Task { state, order_no: draft.subject_order_no().or(task.order_no), ..task });
    }
    Ok(())
}

/// The delay `first`, doubled so many times, with up to a quarter of jitter, and no longer than `retry_cap`.
pub(crate) fn gap(draft: &Draft<'_>, first: Duration, doublings: u32) -> Duration {
    jittered(draft, first.saturating_mul(2_u32.saturating_pow(doublings)))
}

/// The delay, with up to a quarter of jitter, and no longer than `retry_cap`.
pub(crate) fn jittered(draft: &Draft<'_>, delay: Duration) -> Duration {
    let percent = 75 + (draft.random % 51) as u32;
    (delay / 100).saturating_mul(percent).min(draft.policy.timing.retry_cap)
}

/// Runs the task again after a gap that grows with each answer that leaves its work unfinished.
pub(crate) fn later(draft: &Draft<'_>, task: &Task) -> Verdict {
    Verdict::Again(draft.now + gap(draft, draft.policy.timing.retry_base, task.waits))
}

/// The same as [`later`], until the task has run for `patience`. After that the verdict is `then`.
pub(crate) fn later_within(draft: &Draft<'_>, task: &Task, patience: Duration, then: Verdict) -> Verdict {
    if draft.now < task.since + patience { later(draft, task) } else { then }
}

/// The same as [`failed`], but a channel that asks us to wait uses up no try.
pub(crate) fn waiting_or_failed(draft: &Draft<'_>, task: &Task, reply: &Reply) -> Verdict {
    match reply {
        Reply::Failed(failure) if failure.name == FailureName::StillWaiting => {
            later_within(draft, task, DAY, failed(reply))
        }
        _ => failed(reply),
    }
}

/// Discards an answer that a newer commit has made out of date, and asks again soon.
pub(crate) fn stale(draft: &mut Draft<'_>) -> Verdict {
    draft.note(Ruling::AnswerStale);
    Verdict::Again(draft.now + draft.policy.timing.retry_base)
}

/// The verdict for a reply that is a failure, or is not of the expected kind.
pub(crate) fn failed(reply: &Reply) -> Verdict {
    match reply {
        Reply::Failed(failure) => Verdict::Retry(failure.clone()),
        _ => Verdict::Retry(FailureName::UnreadableReply.into()),
    }
}
