//! Outages. Each is one incident, with one alert and one all-clear, and the work that it held up resumes by itself.
//!
//! A failed call opens an outage and its `watch_outage` task. That task tells an outage from one bad call:
//!
//! | Target | Its tasks stop using tries | It is over |
//! |---|---|---|
//! | An account | When its probe fails too | When its probe is answered |
//! | A system | When a webhook has waited for `alert_after` | When it accepts a webhook |
//!
//! A first try that succeeds reads and writes nothing here.

use std::time::Duration;

use super::{
    alerts, deliveries,
    scheduling::{self, Step, Verdict},
};
use crate::{Draft, Halt, model::*};

/// After a shorter outage, the tasks' own next tries come soon enough.
const WORTH_RESUMING: Duration = Duration::from_mins(1);
/// The gap between probes is this part of the outage's length so far.
const PROBE_SHARE: u32 = 10;
/// A system that hangs gets one call in this many time-outs.
const TIMEOUTS_BETWEEN_CALLS: u32 = 3;
const MAX_EXCUSED: usize = 20;

/// Many tasks read the outage at once, and none of them is wrong if it has just changed.
fn open_outage(draft: &Draft<'_>, target: &Target) -> Result<Option<Outage>, Halt> {
    Ok(draft.read_unchecked::<Outage>(&target.key())?.filter(Outage::is_open))
}

fn watch_key(target: &Target) -> TaskKey {
    Work::WatchOutage { target: target.clone() }.key()
}

/// Records that a call to the target has failed. `task` is `None` for a call that a request made.
pub(crate) fn note_failure(
    draft: &mut Draft<'_>,
    target: &Target,
    task: Option<&Task>,
    failure: &Failure,
) -> Result<(), Halt> {
    let last = draft.read_unchecked::<Outage>(&target.key())?;
    let key = task.map(|task| task.work.key());
    let topic = task.and_then(|task| task.work.topic());
    let mut outage = match last {
        Some(last) if topic.is_some_and(|topic| last.refused_topics.contains(&topic)) => return Ok(()),
        Some(mut last) if key.as_ref().is_some_and(|key| last.excused.contains(key)) => {
            last.refused_topics.extend(topic.filter(|topic| *topic != Topic::PaymentSucceeded));
            draft.put(last);
            return Ok(());
        }
        Some(last) if last.is_open() => last,
        last => suspect(draft, target, task, failure, last),
    };
    if let Some(key) = key {
        if failure.name == FailureName::Timeout
            && outage.timed_out.len() < TIMEOUTS_TO_HANG
            && !outage.timed_out.contains(&key)
        {
            outage.timed_out.push(key.clone());
        }
        if matches!(target, Target::System(_)) {
            outage.witness.get_or_insert(key);
        }
    }
    draft.put(outage);
    Ok(())
}

fn suspect(
    draft: &mut Draft<'_>,
    target: &Target,
    task: Option<&Task>,
    failure: &Failure,
    last: Option<Outage>,
) -> Outage {
    draft.note(Ruling::OutageSuspected);
    draft.scoped(None, |draft| scheduling::queue_afresh(draft, Work::WatchOutage { target: target.clone() }));
    let recovered_at = last.as_ref().and_then(|last| last.recovered_at);
    let since = match (target, task) {
        // The system was up when its last outage ended, however long this webhook had waited by then.
        (Target::System(_), Some(task)) => last.as_ref().map_or(task.since, |last| last.changed_at.max(task.since)),
        _ => draft.now,
    };
    Outage {
        target: target.clone(),
        state: OutageState::Suspected,
        since,
        changed_at: draft.now,
        cause: failure.clone(),
        timed_out: Vec::new(),
        next_call_at: draft.now,
        witness: None,
        excused: last.as_ref().map(|last| last.excused.clone()).unwrap_or_default(),
        refused_topics: last.map(|last| last.refused_topics).unwrap_or_default(),
        recovered_at,
    }
}

/// Records that a target which may have been down has answered the job's call.
pub(crate) fn note_answer(draft: &mut Draft<'_>, target: &Target, task: &Task, job: &Job) -> Result<(), Halt> {
    if let Some(mut outage) = draft.read_unchecked::<Outage>(&target.key())? {
        outage.refused_topics.retain(|topic| Some(*topic) != task.work.topic());
        draft.put(outage);
    }
    let Some(mut outage) = open_outage(draft, target)?.filter(|outage| job.claimed_at >= outage.changed_at) else {
        return Ok(());
    };
    match target {
        // One kind of call can work while the rest fail, so the probe decides.
        Target::Account(_) if outage.holds_tasks() => scheduling::wake(draft, &watch_key(target)),
        Target::Account(_) => Ok(()),
        Target::System(_) => {
            if outage.state == OutageState::Alerted {
                outage.excused.extend(outage.witness.take().filter(|witness| *witness != job.task));
                outage.excused.drain(..outage.excused.len().saturating_sub(MAX_EXCUSED));
            }
            end(draft, outage);
            draft.scoped(None, |draft| scheduling::end(draft, &watch_key(target), TaskState::Succeeded(draft.now)))
        }
    }
}

/// The verdict for a try that has failed, if the target's outage means that it must not count.
pub(crate) fn hold(draft: &mut Draft<'_>, target: &Target, failure: &Failure) -> Result<Option<Verdict>, Halt> {
    let Some(outage) = open_outage(draft, target)?.filter(Outage::holds_tasks) else { return Ok(None) };
    draft.note(Ruling::TaskHeld);
    Ok(Some(Verdict::AwaitRecovery(next_try(draft, &outage), failure.clone())))
}

/// The verdict for a task that must not make its call, because the target hangs. An account is left to its probe. For a
/// system, one delivery at a time serves as the probe.
pub(crate) fn defer(draft: &mut Draft<'_>, target: &Target) -> Result<Option<Verdict>, Halt> {
    let Some(outage) = open_outage(draft, target)?.filter(Outage::hangs) else { return Ok(None) };
    if matches!(target, Target::System(_)) && draft.now >= outage.next_call_at {
        let next_call_at = draft.now + draft.policy.timing.http_timeout * TIMEOUTS_BETWEEN_CALLS;
        draft.put(Outage { next_call_at, ..outage });
        return Ok(None);
    }
    draft.note(Ruling::CallDeferred);
    let at = next_try(draft, &outage).max(outage.next_call_at);
    Ok(Some(Verdict::AwaitRecovery(at, FailureName::Timeout.into())))
}

/// A task waits for as long as the outage has lasted, so its gaps double up to the cap.
fn next_try(draft: &Draft<'_>, outage: &Outage) -> Timestamp {
    draft.now + scheduling::jittered(draft, draft.now.since(outage.since).max(draft.policy.timing.retry_base))
}

/// Whether the account is down, or has come back so lately that its tasks may not have run yet. Then it is too early to
/// conclude anything from an answer that is missing.
pub(crate) fn is_catching_up(draft: &Draft<'_>, source: &Source) -> Result<bool, Halt> {
    let outage = draft.read_unchecked::<Outage>(&Target::Account(source.clone()).key())?;
    let is_recent = |at: Timestamp| draft.now < at + draft.policy.timing.retry_cap * 2;
    Ok(outage.is_some_and(|outage| outage.holds_tasks() || outage.recovered_at.is_some_and(is_recent)))
}

/// The `watch_outage` task.
pub(crate) fn next_step(draft: &mut Draft<'_>, target: &Target) -> Result<Step, Halt> {
    let Some(outage) = draft.read::<Outage>(&target.key())?.filter(Outage::is_open) else {
        return Ok(Step::Conclude(Verdict::Done));
    };
    match target {
        Target::Account(source) => Ok(Step::Call(OutboundCall::Probe(source.clone()))),
        Target::System(_) => watch_system(draft, outage).map(Step::Conclude),
    }
}

/// Applies the answer to an account's probe.
pub(crate) fn finish_probe(draft: &mut Draft<'_>, target: &Target, reply: &Reply) -> Result<Verdict, Halt> {
    let Some(mut outage) = open_outage(draft, target)? else { return Ok(Verdict::Done) };
    let Reply::Failed(failure) = reply else {
        end(draft, outage);
        return Ok(Verdict::Done);
    };
    outage.cause = failure.clone();
    if outage.state == OutageState::Suspected {
        draft.note(Ruling::OutageConfirmed);
        outage.state = OutageState::Confirmed;
        outage.changed_at = draft.now;
    }
    let alert_at = alert_if_due(draft, &mut outage);
    let gap = (draft.now.since(outage.since) / PROBE_SHARE).max(draft.policy.timing.retry_base);
    let next = draft.now + scheduling::jittered(draft, gap);
    draft.put(outage);
    Ok(Verdict::Held(alert_at.map_or(next, |at| at.min(next)), failure.clone()))
}

fn watch_system(draft: &mut Draft<'_>, mut outage: Outage) -> Result<Verdict, Halt> {
    let witness = outage.witness.as_ref().map(|key| draft.read::<Task>(key)).transpose()?.flatten();
    let retry_cap = draft.policy.timing.retry_cap;
    let is_telling = |task: &Task| {
        !task.is_finished() && task.work.topic().is_none_or(|topic| !outage.refused_topics.contains(&topic))
    };
    let next = match witness.filter(is_telling) {
        Some(task) => {
            outage.cause = task.last_error.clone().unwrap_or(outage.cause);
            let alert_at = alert_if_due(draft, &mut outage);
            if alert_at.is_none() && task.state == TaskState::Failed {
                revive(draft, task)?;
            }
            alert_at.unwrap_or(draft.now + retry_cap)
        }
        // The witness has been withdrawn, or shows nothing. Any other delivery that is failing takes its place at its next try.
        None if outage.holds_tasks() && outage.witness.take().is_some() => draft.now + retry_cap * 2,
        None => {
            end(draft, outage);
            return Ok(Verdict::Done);
        }
    };
    let cause = outage.cause.clone();
    draft.put(outage);
    Ok(Verdict::Held(next, cause))
}

/// With a small `max_tries`, every delivery may have failed before the alert. One must go on, to find the recovery.
fn revive(draft: &mut Draft<'_>, task: Task) -> Result<(), Halt> {
    if let Work::Deliver { order_no, announcement: webhook } = &task.work {
        draft.scoped(task.subject(), |draft| deliveries::reopen(draft, order_no, webhook))?;
    }
    scheduling::run_again(draft, task);
    Ok(())
}

/// Queues the outage's alert if it is time to. Gives that time if it is still to come.
fn alert_if_due(draft: &mut Draft<'_>, outage: &mut Outage) -> Option<Timestamp> {
    let due_at = outage.since + draft.policy.timing.alert_after;
    if outage.state == OutageState::Alerted {
        return None;
    }
    if draft.now < due_at {
        return Some(due_at);
    }
    draft.note(Ruling::OutageAlerted);
    outage.state = OutageState::Alerted;
    outage.changed_at = draft.now;
    alerts::report_outage(draft, outage);
    None
}

/// Ends the outage, sends the all-clear if there was an alert, and resumes the target's tasks.
fn end(draft: &mut Draft<'_>, outage: Outage) {
    draft.note(Ruling::OutageEnded);
    let was_down = outage.holds_tasks() || matches!(outage.target, Target::System(_));
    if outage.state == OutageState::Alerted {
        alerts::report_recovery(draft, &outage);
        resume(draft, &outage.target, ResumeScope::Interrupted);
    } else if outage.hangs() || (was_down && draft.now.since(outage.changed_at) >= WORTH_RESUMING) {
        resume(draft, &outage.target, ResumeScope::BackingOff);
    }
    let recovered_at = if outage.holds_tasks() { Some(draft.now) } else { outage.recovered_at };
    draft.put(Outage { state: OutageState::Over, changed_at: draft.now, recovered_at, ..outage });
}

/// Ends an outage that an operator has dismissed, such as that of an account which has been closed for good.
pub(crate) fn abandon(draft: &mut Draft<'_>, target: &Target) -> Result<(), Halt> {
    if let Some(outage) = open_outage(draft, target)? {
        draft.put(Outage { state: OutageState::Over, changed_at: draft.now, ..outage });
    }
    Ok(())
}

/// Queues a pass that resumes the target's tasks, and gives the key of its task.
pub(crate) fn resume(draft: &mut Draft<'_>, target: &Target, scope: ResumeScope) -> TaskKey {
    let until = draft.now + Duration::from_millis(1);
    let work = Work::ResumeTasks(Resumption { target: target.clone(), scope, until, cursor: None });
    let key = work.key();
    draft.scoped(None, |draft| scheduling::queue(draft, work));
    key
}
