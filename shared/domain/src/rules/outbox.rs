//! The one dispatcher of tasks.
//!
//! A task is work that is owed to the outside world. It is written in the same commit as its cause, so it cannot be
//! lost. A worker runs it in these steps, each of which but the second is a commit:
//!
//! 1. [`claim`] takes a lease under a fresh [`FencingToken`], and gives a [`Job`] with the call to make. A task that
//!    needs no call is run and concluded in this same commit.
//! 2. The worker makes the call. Meanwhile it calls [`renew_lease`] every third of the lease.
//! 3. [`finish_job`] applies the reply and sets the task's next state. It writes nothing unless the task still bears
//!    the worker's token, so a worker that has stalled cannot undo its successor's work.
//!
//! A poll only asks a question, so its first try takes no lease, and step 1 writes nothing. Step 3 then writes only if the
//! task is exactly as it was read. So of two workers that ask at once, one goes on and the other stops.
//!
//! | State | Next |
//! |---|---|
//! | `Due` | `Leased` once it is claimed, or any state below if it needs no call |
//! | `Leased` | `Succeeded`; `Due` for another run or another try; or `Failed` after the last try, which pages a person |
//! | `Parked` | `Due`, when the commit that it waits for wakes it |
//! | `Failed` | `Due`, when an operator, a new event or the end of an outage brings it back |
//!
//! Another commit may also end a task as `Succeeded` or `Withdrawn`, when its work has been done or is no longer wanted.
//! While a task's account or system is down, its failures use no tries: see `effects/outages.rs`.
//!
//! ```
//! use paylatch_domain::{Draft, Halt, Moment, Snapshot, Versioned, decide, model::*, rules::outbox};
//!
//! # let policy = Policy { has_pager: true, ..Policy::new("pl".parse()?, "global".parse()?) };
//! # let work = Work::Page { task: "deliver:pl_1:1".parse()?, round: 0, context: Evidence::default() };
//! # let key = work.key();
//! # let task = Task::new(work, Timestamp(0), Timestamp(0));
//! // A table that holds one task, which is due and must call the pager.
//! let holding = |task: Task| Snapshot::from([(Task::key_of(&key), Some(Versioned { version: 1, item: task.into() }))]);
//! let moment = Moment { now: Timestamp(0), random: 7 };
//!
//! let claim = decide(&policy, &holding(task), moment, |draft| outbox::claim(draft, &key, FencingToken(1))).unwrap();
//! let outbox::Claimed::Job(job) = claim.result else { panic!("the task is due") };
//! assert!(matches!(job.errand, OutboundCall::TellPager(_)));
//! let leased = claim.commit.records::<Task>().next().unwrap().clone();
//!
//! // The worker has called the pager, which accepted.
//! let finish = decide(&policy, &holding(leased), moment, |draft| outbox::finish_job(draft, &job, &Reply::Accepted)).unwrap();
//! assert_eq!(finish.result, outbox::Lease::Held);
//! assert!(finish.commit.records::<Task>().all(Task::is_finished));
//! # Ok::<(), InvalidId>(())
//! ```
//!
//! To add a kind of task, add a variant to [`Work`]. The compiler then names each `match` that needs an arm for it: its
//! key, its format, its target, what dismissing it does, and `next_step`, `apply_reply` and `is_out_of_tries` in this file.

#![deny(clippy::wildcard_enum_match_arm)]

use std::time::Duration;

use super::{
    billing::{charging, mandates, renewing},
    effects::{
        alerts, deliveries, outages,
        scheduling::{self, Step, Verdict},
        targets, waiting,
    },
    intake::{callbacks, chain_scans, refund_queries, store_records},
    mirroring::{reading, requests},
    operations::resuming,
    payments::{expiry, polling, queries},
    reconciliation::run,
    refunds::{confirmation, disputes, requested, reversals},
};
pub use crate::compat::outbox::*;
use crate::{Draft, Halt, model::*};

/// How often a task is tried. A webhook has its system's limit instead, and a page or a notice is tried for ever.
pub const MAX_TRIES: u32 = 12;
/// How late a poll may be, and still take no lease. The sweeper may take a minute to wake it.
const UNLEASED_WITHIN: Duration = Duration::from_mins(2);

/// What came of trying to claim a task.
#[derive(Debug, Clone, PartialEq)]
pub enum Claimed {
    /// The worker holds the lease. It must make the call, and then run [`finish_job`].
    Job(Box<Job>),
    /// The task needed no call, and has run in this commit.
    Ran,
    NotDue(Timestamp),
    /// The task is finished, failed, parked or unknown.
    Nothing,
}

/// Whether a worker still had its task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lease {
    Held,
    /// Another worker or another commit has taken the task. Nothing was written, and the worker must stop.
    Lost,
}

/// Takes the lease on a task that is due, or whose last worker's lease has run out.
pub fn claim(draft: &mut Draft<'_>, key: &TaskKey, token: FencingToken) -> Result<Claimed, Halt> {
    claim_with_suspects(draft, key, token, &[])
}

/// The same as [`claim`], for a worker that has seen calls to these targets fail. A first try at any other target does
/// not look for an outage, which saves every healthy task a read.
pub fn claim_with_suspects(
    draft: &mut Draft<'_>,
    key: &TaskKey,
    token: FencingToken,
    suspects: &[Target],
) -> Result<Claimed, Halt> {
    let Some(mut task) = draft.read::<Task>(key)? else { return Ok(Claimed::Nothing) };
    draft.set_subject(task.subject());
    let unleased = needs_no_lease(draft, &task).then(|| Box::new(task.clone()));
    let claimed_at = match (task.state, task.due_at()) {
        // Our own token means that the claim was committed, and only the reply was lost.
        (TaskState::Leased { until, .. }, _) if task.is_leased_to(token) => until - draft.policy.timing.lease,
        (TaskState::Failed, _) if task.failed_at.is_none() => {
            return resuming::resume_left_behind(draft, task).map(|()| Claimed::Nothing);
        }
        (_, None) => return Ok(Claimed::Nothing),
        (_, Some(at)) if draft.now < at => return Ok(Claimed::NotDue(at)),
        (state, Some(_)) => {
            if matches!(state, TaskState::Leased { .. }) {
                draft.note(Ruling::LeaseTakenOver);
                task.last_error = Some(FailureName::LeaseExpired.into());
                if is_out_of_tries(draft, &task)? {
                    conclude(draft, task, Verdict::GiveUp(FailureName::LeaseExpired.into()))?;
                    return Ok(Claimed::Ran);
                }
            }
            task.tries += 1;
            task.was_due_at = task.due_at();
            draft.now
        }
    };
    let (call, attempts_when_asked) = match next_step(draft, &task)? {
        Step::Conclude(verdict) => return conclude(draft, task, verdict).map(|()| Claimed::Ran),
        Step::Call(call) => (call, None),
        Step::Ask(call, attempts) => (call, Some(attempts)),
    };
    let target = targets::of(draft, &task.work)?;
    let is_suspect = task.last_error.is_some() || target.as_ref().is_some_and(|target| suspects.contains(target));
    let may_defer = is_suspect && !task.is_leased_to(token) && !matches!(call, OutboundCall::Probe(_));
    if let Some(target) = target.as_ref().filter(|_| may_defer)
        && let Some(verdict) = outages::defer(draft, target)?
    {
        return conclude(draft, task, verdict).map(|()| Claimed::Ran);
    }
    if unleased.is_none() {
        lease(draft, task, token, claimed_at);
    }
    let job =
        Job { task: key.clone(), token, claimed_at, errand: call, target, is_suspect, attempts_when_asked, unleased };
    Ok(Claimed::Job(Box::new(job)))
}

/// Whether it is a poll that has just fallen due, and has had no trouble. One that is overdue takes a lease, because its
/// worker may have died, and only a lease counts that as a try.
fn needs_no_lease(draft: &Draft<'_>, task: &Task) -> bool {
    let is_fresh = matches!(task.state, TaskState::Due(at) if draft.now < at + UNLEASED_WITHIN);
    is_fresh && task.last_error.is_none() && task.work.kind() == TaskKind::PollSession
}

/// Extends the lease while the call is under way. A job that had none takes one.
pub fn renew_lease(draft: &mut Draft<'_>, job: &Job) -> Result<Lease, Halt> {
    let Some(task) = held_task(draft, job)? else { return Ok(Lease::Lost) };
    lease(draft, Task { was_due_at: None, ..task }, job.token, draft.now);
    Ok(Lease::Held)
}

/// Applies the call's reply, and sets the task's next state in the same commit.
pub fn finish_job(draft: &mut Draft<'_>, job: &Job, reply: &Reply) -> Result<Lease, Halt> {
    let Some(mut task) = held_task(draft, job)? else { return Ok(Lease::Lost) };
    // No call was made, so nothing has been learned of the account.
    if let (Reply::NoTurn, Some((source, _))) = (reply, job.errand.gate()) {
        let turn_at = charging::take_turn(draft, source)?;
        draft.put(Task { state: TaskState::Due(turn_at), tries: task.tries.saturating_sub(1), ..task });
        return Ok(Lease::Held);
    }
    note_health(draft, &task, job, reply)?;
    let verdict = apply_reply(draft, &task, job, reply)?;
    // A task that goes on after an answer is no longer in trouble. One that has ended keeps its error, for the record.
    if !matches!(reply, Reply::Failed(_)) && verdict != Verdict::Done {
        task.last_error = None;
    }
    let was_leased = task.is_leased_to(job.token);
    conclude(draft, task, verdict)?;
    // If only the task changes, it is written alone, with no check of the order. Missing a change to the order is safe:
    // a commit that wants the channel asked again also changes an unleased task, and this write then fails.
    if !was_leased && draft.changed().eq([&Task::key_of(&job.task)]) {
        draft.drop_read_checks();
    }
    Ok(Lease::Held)
}

/// Records what the reply shows of the target's health. A probe's reply is left to its own task.
fn note_health(draft: &mut Draft<'_>, task: &Task, job: &Job, reply: &Reply) -> Result<(), Halt> {
    let Some(target) = job.target.as_ref().filter(|_| !matches!(job.errand, OutboundCall::Probe(_))) else {
        return Ok(());
    };
    let Reply::Failed(failure) = reply else {
        return if job.is_suspect { outages::note_answer(draft, target, task, job) } else { Ok(()) };
    };
    if failure.may_be_outage() { outages::note_failure(draft, target, Some(task), failure) } else { Ok(()) }
}

/// What a task must do, now that it is due.
fn next_step(draft: &mut Draft<'_>, task: &Task) -> Result<Step, Halt> {
    match &task.work {
        Work::Deliver { order_no, announcement: webhook } => deliveries::next_step(draft, order_no, webhook),
        Work::ReprocessEvent { event } => callbacks::reprocess(draft, task, event).map(Step::Conclude),
        Work::QueryAttempt { source, attempt, .. } => queries::attempt_step(draft, source, attempt),
        Work::QuerySession { order_no, session, .. } => queries::session_step(draft, order_no, *session),
        Work::PollSession { order_no, session, listing } => {
            polling::next_step(draft, task, order_no, *session, listing.as_ref())
        }
        Work::CloseSession { order_no, session } => expiry::close_step(draft, order_no, *session),
        Work::ExpireOrder { order_no } => expiry::run(draft, order_no).map(Step::Conclude),
        Work::ConfirmRefund { order_no, refund_no } => confirmation::next_step(draft, order_no, refund_no),
        Work::SendRefund { order_no, refund_no, reason } => {
            requested::next_step(draft, task, order_no, refund_no, reason)
        }
        Work::CloseDay { source, day } => run::close_day(draft, source, *day).map(Step::Conclude),
        Work::Reconcile { day } => Ok(Step::Call(OutboundCall::Reconcile(day.clone()))),
        Work::QueryRefund { source, lead: notice, .. } => {
            Ok(Step::Call(OutboundCall::QueryRefund(source.clone(), notice.clone())))
        }
        Work::WatchAccount { source } => chain_scans::next_step(draft, source),
        Work::ReportDispute { context, .. } => Ok(alerts::dispute_step(draft, &task.work.key(), context)),
        Work::AccountForRefund { order_no } => confirmation::account_for(draft, order_no).map(Step::Conclude),
        Work::OpenCase { case, desk_told } => alerts::case_step(draft, case, *desk_told),
        Work::Page { context, .. } => Ok(alerts::page_step(draft, &task.work.key(), context)),
        Work::Notify { notice, about, context } => alerts::notice_step(draft, task, *notice, about, context),
        Work::VerifyRefund { order_no, refund_no, reported } => {
            reversals::next_step(draft, order_no, refund_no, reported)
        }
        Work::QueryDispute { source, dispute, .. } => {
            Ok(Step::Call(OutboundCall::QueryDispute(source.clone(), dispute.clone())))
        }
        Work::WakeEvents { id, events } => waiting::wake_next(draft, id, events).map(Step::Conclude),
        Work::RunSubscription { subscription_no } => renewing::run(draft, subscription_no).map(Step::Conclude),
        Work::DeliverSubscription { event } => deliveries::subscription_step(draft, event),
        Work::ChargeMandate(charge) => charging::next_step(draft, task, charge),
        Work::FetchMandate { order_no, session } => mandates::next_step(draft, order_no, *session),
        Work::ReleaseMandate { mandate, .. } => Ok(Step::Call(OutboundCall::ReleaseMandate(mandate.clone()))),
        Work::ReadPurchase { mirror, .. } => reading::next_step(draft, mirror),
        Work::FindPurchase { order_no, session } => requests::find_step(draft, order_no, *session),
        Work::AcknowledgePurchase { mirror, .. } => requests::acknowledge_step(draft, mirror),
        Work::CancelPurchase { mirror, at_once, .. } => requests::cancel_step(draft, mirror, *at_once),
        Work::ReadStoreRecord { source, page, skip } => Ok(store_records::next_step(draft, source, page, *skip)),
        Work::WatchOutage { target } => outages::next_step(draft, target),
        Work::ResumeTasks(resumption) => Ok(Step::Call(OutboundCall::Resume(resumption.clone()))),
    }
}

/// What the reply to a task's call comes to.
fn apply_reply(draft: &mut Draft<'_>, task: &Task, job: &Job, reply: &Reply) -> Result<Verdict, Halt> {
    let once_accepted = |verdict| Ok(if *reply == Reply::Accepted { verdict } else { scheduling::failed(reply) });
    match &task.work {
        Work::Deliver { order_no, announcement: webhook } => deliveries::finish(draft, order_no, webhook, reply),
        Work::QueryAttempt { source, attempt, cause } => {
            queries::finish_attempt(draft, task, job, (source, attempt, cause), reply)
        }
        Work::QuerySession { order_no, session, .. } => {
            queries::finish_session(draft, task, job, (order_no, *session), reply)
        }
        Work::PollSession { order_no, session, listing } => {
            polling::finish(draft, task, job, (order_no, *session), listing.as_ref(), reply)
        }
        Work::ConfirmRefund { order_no, refund_no } => confirmation::finish(draft, task, order_no, refund_no, reply),
        Work::SendRefund { order_no, refund_no, .. } => requested::finish(draft, task, order_no, refund_no, reply),
        Work::QueryRefund { source, stated, .. } => refund_queries::finish(draft, task, source, *stated, reply),
        Work::Reconcile { day } => run::finish(draft, task, day, reply),
        Work::WatchAccount { source } => chain_scans::finish(draft, source, job, reply),
        Work::OpenCase { case, .. } if matches!(job.errand, OutboundCall::TellDesk(_)) => {
            once_accepted(Verdict::Next(Work::OpenCase { case: case.clone(), desk_told: true }))
        }
        Work::VerifyRefund { order_no, refund_no, reported } => {
            reversals::finish(draft, task, (order_no, refund_no), reported, reply)
        }
        Work::QueryDispute { source, reported, .. } => disputes::finish_query(draft, task, source, *reported, reply),
        Work::ChargeMandate(charge) => charging::finish(draft, task, charge, reply),
        Work::FetchMandate { order_no, session } => mandates::finish(draft, task, order_no, *session, reply),
        Work::ReadPurchase { mirror, .. } => reading::finish(draft, task, job, mirror, reply),
        Work::FindPurchase { order_no, session } => requests::finish_find(draft, order_no, *session, reply),
        Work::CancelPurchase { mirror, .. } => requests::finish_cancel(draft, mirror, reply),
        Work::ReadStoreRecord { page, skip, .. } => store_records::finish(draft, job, (page, *skip), reply),
        Work::WatchOutage { target } => outages::finish_probe(draft, target, reply),
        Work::ResumeTasks(resumption) => Ok(resuming::finish(resumption, reply)),
        Work::OpenCase { .. }
        | Work::Page { .. }
        | Work::Notify { .. }
        | Work::ReportDispute { .. }
        | Work::DeliverSubscription { .. }
        | Work::ReleaseMandate { .. }
        | Work::AcknowledgePurchase { .. }
        | Work::CloseSession { .. } => once_accepted(Verdict::Done),
        // These make no call, so no reply can be theirs.
        Work::ReprocessEvent { .. }
        | Work::ExpireOrder { .. }
        | Work::CloseDay { .. }
        | Work::WakeEvents { .. }
        | Work::RunSubscription { .. }
        | Work::AccountForRefund { .. } => Ok(scheduling::failed(reply)),
    }
}

fn is_out_of_tries(draft: &mut Draft<'_>, task: &Task) -> Result<bool, Halt> {
    Ok(match &task.work {
        Work::Page { .. } | Work::Notify { .. } | Work::WatchOutage { .. } => false,
        Work::Deliver { .. } | Work::DeliverSubscription { .. } => {
            task.tries >= deliveries::max_tries(draft, targets::of(draft, &task.work)?)
        }
        Work::ReprocessEvent { .. }
        | Work::QueryAttempt { .. }
        | Work::QuerySession { .. }
        | Work::PollSession { .. }
        | Work::CloseSession { .. }
        | Work::ExpireOrder { .. }
        | Work::ConfirmRefund { .. }
        | Work::SendRefund { .. }
        | Work::QueryRefund { .. }
        | Work::WatchAccount { .. }
        | Work::CloseDay { .. }
        | Work::Reconcile { .. }
        | Work::ReportDispute { .. }
        | Work::AccountForRefund { .. }
        | Work::ResumeTasks(_)
        | Work::VerifyRefund { .. }
        | Work::QueryDispute { .. }
        | Work::WakeEvents { .. }
        | Work::RunSubscription { .. }
        | Work::ChargeMandate(_)
        | Work::FetchMandate { .. }
        | Work::ReleaseMandate { .. }
        | Work::ReadPurchase { .. }
        | Work::FindPurchase { .. }
        | Work::AcknowledgePurchase { .. }
        | Work::CancelPurchase { .. }
        | Work::ReadStoreRecord { .. }
        | Work::OpenCase { .. } => task.tries >= MAX_TRIES,
    })
}

/// The job's task, if it still bears the job's token, or took no lease and has not changed.
fn held_task(draft: &mut Draft<'_>, job: &Job) -> Result<Option<Task>, Halt> {
    let task = match draft.read::<Task>(&job.task)? {
        Some(task) if job.unleased.as_deref() == Some(&task) => Some(Task { tries: task.tries + 1, ..task }),
        task => task.filter(|task| task.is_leased_to(job.token)),
    };
    match &task {
        Some(task) => draft.set_subject(task.subject()),
        None => draft.note(Ruling::LeaseLost),
    }
    Ok(task)
}

fn lease(draft: &mut Draft<'_>, task: Task, token: FencingToken, from: Timestamp) {
    draft.drop_read_checks();
    draft.put(Task { state: TaskState::Leased { token, until: from + draft.policy.timing.lease }, ..task });
}

/// Stores the task in the state that the verdict leads to.
fn conclude(draft: &mut Draft<'_>, mut task: Task, verdict: Verdict) -> Result<(), Halt> {
    task.order_no = draft.subject_order_no();
    task.was_due_at = None;
    let mut held = None;
    if let Verdict::Retry(failure) = &verdict
        && let Some(target) = targets::of(draft, &task.work)?
    {
        held = outages::hold(draft, &target, failure)?;
    }
    match held.unwrap_or(verdict) {
        Verdict::Done => task.state = TaskState::Succeeded(draft.now),
        Verdict::Again(at) => task = Task { state: TaskState::Due(at), tries: 0, waits: task.waits + 1, ..task },
        Verdict::Held(at, cause) => {
            return conclude(draft, Task { last_error: Some(cause), ..task }, Verdict::Again(at));
        }
        // A task with no waits and one try takes that try for its first, and this one may have reached the channel.
        Verdict::AwaitRecovery(at, cause) => {
            task =
                Task { state: TaskState::Due(at), tries: 0, waits: task.waits.max(1), last_error: Some(cause), ..task };
        }
        // A poll that took no lease is still due, and leaving its time alone saves two index writes.
        Verdict::Next(work @ Work::PollSession { .. }) if matches!(task.state, TaskState::Due(_)) => {
            task = Task { work, tries: 0, ..task };
        }
        Verdict::Next(work) => task = Task { work, state: TaskState::Due(draft.now), tries: 0, ..task },
        Verdict::Then(work, at) => task = Task { work, state: TaskState::Due(at), tries: 0, ..task },
        Verdict::Park => task = Task { state: TaskState::Parked, tries: 0, ..task },
        Verdict::Retry(failure) if !is_out_of_tries(draft, &task)? => {
            draft.note(Ruling::TaskBackedOff);
            let delay = scheduling::gap(draft, draft.policy.timing.retry_base, task.tries - 1);
            task = Task { state: TaskState::Due(draft.now + delay), last_error: Some(failure), ..task };
        }
        Verdict::Retry(failure) | Verdict::GiveUp(failure) => {
            draft.note(Ruling::TaskFailed);
            if let Work::Deliver { order_no, announcement: webhook } = &task.work {
                deliveries::conclude(draft, order_no, webhook, Fulfillment::Failed)?;
            }
            alerts::page_about_task(draft, &task, &failure);
            task = Task { state: TaskState::Failed, last_error: Some(failure), failed_at: Some(draft.now), ..task };
        }
    }
    draft.put(task);
    Ok(())
}
