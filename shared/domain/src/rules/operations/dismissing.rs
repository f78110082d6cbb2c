//! Dismissing a task that will never succeed. Whatever was waiting for the task is settled in the same commit, so that
//! nothing is left stuck behind it.

#![deny(clippy::wildcard_enum_match_arm)]

use crate::{
    Draft, Halt,
    model::*,
    rules::{
        billing::{charging, mandates},
        effects::{deliveries, outages, saving, targets},
        mirroring::requests,
        payments::polling,
        reconciliation::run,
        refunds::{confirmation, requested},
    },
};

/// Withdraws a task that has failed or is failing, and keeps the operator's note on it.
pub fn dismiss(draft: &mut Draft<'_>, key: &TaskKey, note: &str) -> Result<Task, Halt> {
    let task = draft.read::<Task>(key)?.ok_or(Refusal::TaskNotFound)?;
    // The same note means that this is a repeat of the request.
    if task.is_finished() && task.note.as_deref() == Some(note) {
        return Ok(task);
    }
    draft.set_subject(task.subject());
    check_dismissible(draft, &task)?;
    draft.note(Ruling::TaskDismissed);
    settle(draft, &task.work)?;
    let dismissed = Task { state: TaskState::Withdrawn(draft.now), note: Some(note.to_owned()), ..task };
    draft.put(dismissed.clone());
    Ok(dismissed)
}

fn check_dismissible(draft: &Draft<'_>, task: &Task) -> Result<(), Halt> {
    let source = match (&task.work, targets::of(draft, &task.work)?) {
        (Work::CloseDay { source, .. }, _) => Some(source.clone()),
        (_, Some(Target::Account(source))) => Some(source),
        (_, Some(Target::System(_)) | None) => None,
    };
    let account_has_gone = source.is_some_and(|source| draft.policy.account(&source).is_none());
    let why = match task.state {
        TaskState::Succeeded(_) | TaskState::Withdrawn(_) => "the task is finished",
        TaskState::Leased { .. } => "the task is running: try again in a moment",
        _ if account_has_gone => return Ok(()),
        _ if task.work.kind() == TaskKind::RunSubscription => {
            "the subscription needs this task until it ends: cancel that"
        }
        _ if task.work.kind().never_finishes() => {
            "the account needs this task for as long as it is configured: retry it"
        }
        TaskState::Due(_) if task.work.kind() == TaskKind::SendRefund => {
            "the channel may still make this refund: it can be dismissed once its task has failed"
        }
        TaskState::Due(_) | TaskState::Parked if task.last_error.is_none() => "the task has met no error",
        TaskState::Due(_) | TaskState::Parked | TaskState::Failed => return Ok(()),
    };
    Err(Refusal::ActionNotAllowed(why).into())
}

fn settle(draft: &mut Draft<'_>, work: &Work) -> Result<(), Halt> {
    match work {
        // A payment that is no longer owed lets the order's later webhooks go.
        Work::Deliver { order_no, announcement: webhook } => {
            deliveries::conclude(draft, order_no, webhook, Fulfillment::None)
        }
        Work::ReprocessEvent { event } => {
            if let Some(event) = draft.read::<Event>(event)? {
                draft.put(Event { state: EventState::Closed(draft.now), ..event });
            }
            Ok(())
        }
        Work::PollSession { order_no, session, .. } => {
            let order = draft.order(order_no)?;
            polling::stop(draft, order, *session).map(drop)
        }
        Work::QueryAttempt { attempt, .. } => change_order(draft, |_, order| {
            for stored in order.sessions.iter_mut().filter_map(|session| session.attempt_mut(attempt)) {
                stored.doubted = false;
            }
            Ok(())
        }),
        Work::SendRefund { refund_no, .. } => {
            change_order(draft, |draft, order| match requested::reserved(order, refund_no) {
                Some(refund) => requested::release(draft, order, refund),
                None => Ok(()),
            })
        }
        Work::ConfirmRefund { refund_no, .. } => change_order(draft, |draft, order| {
            if confirmation::unconfirmed(order, refund_no).is_some() {
                confirmation::confirm(draft, order, Refunded::Fully);
            }
            Ok(())
        }),
        Work::ChargeMandate(charge) => charging::dismiss(draft, charge),
        Work::FetchMandate { order_no, session } => mandates::keep(draft, order_no, *session, None),
        Work::CancelPurchase { mirror, .. } => requests::stop_canceling(draft, mirror),
        Work::Reconcile { day } => run::abandon(draft, day),
        Work::WatchOutage { target } => outages::abandon(draft, target),
        Work::QuerySession { .. }
        | Work::CloseSession { .. }
        | Work::ExpireOrder { .. }
        | Work::QueryRefund { .. }
        | Work::VerifyRefund { .. }
        | Work::QueryDispute { .. }
        | Work::AccountForRefund { .. }
        | Work::WatchAccount { .. }
        | Work::CloseDay { .. }
        | Work::WakeEvents { .. }
        | Work::RunSubscription { .. }
        | Work::DeliverSubscription { .. }
        | Work::ReleaseMandate { .. }
        | Work::ReadPurchase { .. }
        | Work::FindPurchase { .. }
        | Work::AcknowledgePurchase { .. }
        | Work::ReadStoreRecord { .. }
        | Work::ResumeTasks(_)
        | Work::ReportDispute { .. }
        | Work::OpenCase { .. }
        | Work::Page { .. }
        | Work::Notify { .. } => Ok(()),
    }
}

/// Changes the task's order, if it has one.
fn change_order(
    draft: &mut Draft<'_>,
    change: impl FnOnce(&mut Draft<'_>, &mut Order) -> Result<(), Halt>,
) -> Result<(), Halt> {
    let Some(order_no) = draft.subject_order_no() else { return Ok(()) };
    let mut order = draft.order(&order_no)?;
    change(draft, &mut order)?;
    saving::save(draft, order)
}
