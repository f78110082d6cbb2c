//! Running a task again, or sooner, because an operator asks. Each of these is safe to repeat.

use crate::{
    Draft, Halt,
    model::*,
    rules::{
        effects::{deliveries, mirrors, scheduling},
        payments::cursor,
        reconciliation::run,
    },
};

/// Gives a failed task all its tries again, or makes a pending one due now.
pub fn retry(draft: &mut Draft<'_>, key: &TaskKey) -> Result<Task, Halt> {
    let task = draft.read::<Task>(key)?.ok_or(Refusal::TaskNotFound)?;
    if task.is_finished() {
        return Err(Refusal::ActionNotAllowed("the task is finished").into());
    }
    run_again(draft, task)
}

/// Sends a webhook again under its old id, whether or not it was accepted.
pub fn redeliver(draft: &mut Draft<'_>, event_id: &str) -> Result<Task, Halt> {
    let task = delivery_of(draft, event_id)?;
    draft.note(Ruling::DeliveryRepeated);
    run_again(draft, task)
}

/// The task that delivers the webhook with this id. An id of the form `evt_<order>_<sequence>` finds the event with that
/// sequence too, if no event has it as its own.
pub fn delivery_of(draft: &mut Draft<'_>, event_id: &str) -> Result<Task, Halt> {
    if let Some((no, sequence)) = SubscriptionEvent::place_of(event_id)
        && let Some(task) = draft.read::<Task>(&TaskKey::deliver_subscription(&no, sequence))?
    {
        return Ok(Some(task)
            .filter(|task| task.work.event_id().as_deref() == Some(event_id))
            .ok_or(Refusal::TaskNotFound)?);
    }
    let order_no = Delivery::order_of(event_id).ok_or(Refusal::TaskNotFound)?;
    let events = draft.read_unchecked::<Order>(&order_no)?.map_or(0, |order| order.sequence);
    let mut key = Delivery::task_of(event_id);
    for candidate in (1..=events).map(|sequence| TaskKey::deliver(&order_no, sequence)) {
        if draft.read_unchecked::<Task>(&candidate)?.and_then(|task| task.work.event_id()).as_deref() == Some(event_id)
        {
            key = Some(candidate);
            break;
        }
    }
    Ok(draft.read::<Task>(&key.ok_or(Refusal::TaskNotFound)?)?.ok_or(Refusal::TaskNotFound)?)
}

pub(super) fn run_again(draft: &mut Draft<'_>, task: Task) -> Result<Task, Halt> {
    draft.set_subject(task.subject());
    if let Work::Deliver { order_no, announcement: webhook } = &task.work {
        deliveries::reopen(draft, order_no, webhook)?;
    }
    if let Work::Reconcile { day } = &task.work {
        run::fetch_again_if_refused(draft, day)?;
    }
    let key = task.work.key();
    scheduling::run_again(draft, task);
    Ok(draft.read(&key)?.ok_or(Refusal::TaskNotFound)?)
}

/// Polls each of the order's sessions now, even those that we had finished with, and follows up its open refunds and
/// its open or lost disputes. Gives the number of sessions that the channel can be asked about.
pub fn ask_channel(draft: &mut Draft<'_>, order_no: &OrderNo) -> Result<usize, Halt> {
    let order = draft.order_as_subject(order_no)?;
    draft.note(Ruling::ChannelAsked);
    let answers =
        |session: &&Session| session.reference().is_some() && draft.policy.traits(&session.source).answers_queries;
    let sessions: Vec<_> = order.sessions.iter().filter(answers).collect();
    for session in &sessions {
        let work = Work::PollSession { order_no: order_no.clone(), session: session.no, listing: None };
        match draft.read::<Task>(&work.key())? {
            Some(task) => scheduling::run_again(draft, Task { work, ..task }),
            None => scheduling::queue(draft, work),
        }
    }
    let watched: Vec<_> = order.sessions.iter().filter(|session| session.slot.is_some()).collect();
    watched.iter().try_for_each(|session| cursor::scan_now(draft, &session.source))?;
    for refund in &order.refunds {
        let confirm = Work::ConfirmRefund { order_no: order_no.clone(), refund_no: refund.no.clone() };
        match refund.state {
            RefundState::Reserved => scheduling::wake(draft, &TaskKey::send_refund(&refund.no))?,
            RefundState::Booked => scheduling::wake(draft, &confirm.key())?,
            RefundState::Confirmed | RefundState::Failed(_) | RefundState::Reversed(_) => {}
        }
    }
    for dispute in order.disputes.iter().filter(|dispute| dispute.outcome.is_none() || dispute.is_lost()) {
        let session = order.sessions.iter().find(|session| session.success_of(&dispute.attempt).is_some());
        if let Some(session) = session.filter(|session| draft.policy.traits(&session.source).shows_disputes) {
            let source = session.source.clone();
            scheduling::queue_afresh(
                draft,
                Work::QueryDispute { source, dispute: dispute.reference.clone(), reported: None },
            );
        }
    }
    order.mirror.iter().try_for_each(|link| mirrors::ask_about(draft, &link.key))?;
    Ok((sessions.len() + watched.len()).max(order.mirror.iter().count()))
}
