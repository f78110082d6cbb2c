//! Receiving an event. It ends up applied, waiting or in a case, and the channel is acknowledged only once that is
//! committed.

use super::malformed;
use crate::{
    Draft, Halt,
    model::*,
    rules::{
        billing::mandates,
        effects::{
            mirrors, outages,
            scheduling::{self, Verdict},
            waiting,
        },
        payments::{attempts, endings, transfers},
        refunds::{disputes, notices, reported},
    },
};

/// Applies a verified callback. It is a duplicate only if the stored event is closed. A waiting event is tried again.
pub fn receive(draft: &mut Draft<'_>, callback: &Event) -> Result<Outcome, Halt> {
    let outcome = apply_once(draft, callback)?;
    // A repeat was a repeat when its order was read, so storing it needs no transaction.
    if outcome == Outcome::Duplicate && draft.changed().all(|key| key.kind == Kind::Event) {
        draft.drop_read_checks();
    }
    Ok(outcome)
}

fn apply_once(draft: &mut Draft<'_>, callback: &Event) -> Result<Outcome, Halt> {
    let key = callback.key();
    let stored = draft.assume_absent::<Event>(&key);
    if stored.as_ref().is_some_and(Event::is_closed) {
        draft.note(Ruling::EventRepeated);
        return Ok(Outcome::Duplicate);
    }
    let redelivered = stored.is_some();
    let outcome = apply_and_store(draft, stored.unwrap_or_else(|| callback.clone()))?;
    match (&outcome, redelivered) {
        (Outcome::Waiting(_), false) => {
            scheduling::queue_at(
                draft,
                Work::ReprocessEvent { event: key },
                draft.now + draft.policy.timing.retry_base,
            );
        }
        (Outcome::Waiting(_), true) | (_, false) => {}
        (_, true) => scheduling::end(draft, &TaskKey::reprocess(&key), TaskState::Succeeded(draft.now))?,
    }
    Ok(outcome)
}

/// Applies a fact that came from a query, a scan or a statement, as an event with no body. The event's order becomes
/// the subject.
pub(crate) fn receive_found(
    draft: &mut Draft<'_>,
    source: &Source,
    id: EventId,
    type_name: &str,
    fact: Fact,
) -> Result<Outcome, Halt> {
    let event = Event {
        source: source.clone(),
        id,
        type_name: type_name.parse().ok(),
        fact,
        received_at: draft.now,
        order_no: None,
        state: EventState::Received,
        body: [].into(),
    };
    draft.set_subject(None);
    apply_once(draft, &event)
}

pub(crate) fn receive_transfer(draft: &mut Draft<'_>, source: &Source, transfer: &Transfer) -> Result<Outcome, Halt> {
    receive_found(draft, source, EventId(transfer.attempt().0), "transfer", Fact::Transfer(transfer.clone()))
}

/// Stores a callback for a task to apply later. This is for when its order is too busy to commit to.
pub fn set_aside(draft: &mut Draft<'_>, callback: &Event) -> Result<Outcome, Halt> {
    match draft.assume_absent::<Event>(&callback.key()) {
        Some(stored) if stored.is_closed() => return Ok(Outcome::Duplicate),
        Some(_) => waiting::wake(draft, &callback.key())?,
        None => {
            draft.note(Ruling::EventSetAside);
            draft.put(callback.clone());
            scheduling::queue(draft, Work::ReprocessEvent { event: callback.key() });
        }
    }
    Ok(Outcome::Doubted)
}

/// The `reprocess_event` task.
pub(crate) fn reprocess(draft: &mut Draft<'_>, task: &Task, key: &EventKey) -> Result<Verdict, Halt> {
    let Some(event) = draft.read::<Event>(key)?.filter(|event| !event.is_closed()) else { return Ok(Verdict::Done) };
    Ok(match apply_and_store(draft, event)? {
        // These two waits always end, and are part of normal traffic, so they use no tries.
        Outcome::Waiting(Awaited::Opening | Awaited::CurrentAttempt(_)) => scheduling::later(draft, task),
        Outcome::Waiting(Awaited::Account(owner)) => {
            let failure = FailureName::NotConfigured.with_code(&owner.account);
            outages::note_failure(draft, &Target::Account(owner), Some(task), &failure)?;
            Verdict::Retry(failure)
        }
        Outcome::Waiting(_) => Verdict::Retry(FailureName::StillWaiting.into()),
        _ => Verdict::Done,
    })
}

/// Applies the event's fact, and stores the event as closed or waiting.
fn apply_and_store(draft: &mut Draft<'_>, mut event: Event) -> Result<Outcome, Halt> {
    let outcome = match (&event.state, &event.order_no) {
        // The fact has been applied already. Applying it again could undo an answer that has come since.
        (EventState::Waiting(awaited @ Awaited::CurrentAttempt(_)), Some(order_no)) => {
            let blocked = waiting::blocks(&draft.order_as_subject(order_no)?, awaited, draft.now);
            if blocked { Outcome::Waiting(awaited.clone()) } else { Outcome::Applied }
        }
        (EventState::Waiting(Awaited::Account(owner)), _) if draft.policy.account(owner).is_some() => {
            draft.set_subject(event.subject());
            hand_over(draft, &event, owner)?
        }
        _ => apply(draft, &event)?,
    };
    event.order_no = draft.subject_order_no();
    // A channel goes on naming a customer whom we have erased.
    let order = event.order_no.as_ref().map(|order_no| draft.read_unchecked::<Order>(order_no)).transpose()?;
    if order.flatten().is_some_and(|order| order.erased_at.is_some()) {
        event.blank();
    }
    event.state = match &outcome {
        Outcome::Waiting(awaited) => {
            waiting::register_waiter(draft, &event, awaited)?;
            EventState::Waiting(awaited.clone())
        }
        _ => EventState::Closed(draft.now),
    };
    draft.put(event);
    Ok(outcome)
}

/// Deals with an event that another account verified while its own, `owner`, was missing from the configuration.
///
/// The other account's key is no proof for this one, so the owner is asked wherever it can be. Otherwise the event is
/// believed only if the other account has now gone, as it has when a renaming is undone.
fn hand_over(draft: &mut Draft<'_>, event: &Event, owner: &Source) -> Result<Outcome, Halt> {
    let source = owner.clone();
    let can_be_asked = draft.policy.traits(owner).answers_queries;
    let question = match &event.fact {
        Fact::Attempt(fact) if can_be_asked => {
            Work::QueryAttempt { source, attempt: fact.attempt.clone(), cause: Cause::Awaited(event.id.clone()) }
        }
        Fact::Refund(fact) if can_be_asked => Work::QueryRefund { source, lead: fact.notice(), stated: true },
        Fact::Dispute(dispute) if draft.policy.traits(owner).shows_disputes => {
            Work::QueryDispute { source, dispute: dispute.reference.clone(), reported: None }
        }
        // The session's poll learns how it ended.
        Fact::Ending(_) if can_be_asked => return Ok(Outcome::Ignored),
        fact if draft.policy.account(&event.source).is_none() => {
            let type_name = event.type_name.as_ref().map_or("", ShortName::as_str);
            return receive_found(draft, owner, event.id.clone(), type_name, fact.clone()).map(|_| Outcome::Applied);
        }
        _ => return apply(draft, event),
    };
    scheduling::queue_afresh(draft, question);
    Ok(Outcome::Doubted)
}

fn apply(draft: &mut Draft<'_>, event: &Event) -> Result<Outcome, Halt> {
    match &event.fact {
        Fact::Attempt(fact) => attempts::apply_event(draft, &event.source, fact),
        Fact::Ending(fact) => endings::apply_event(draft, &event.source, fact),
        Fact::Refund(fact) => reported::apply_event(draft, event, fact),
        Fact::RefundLead(notice) => notices::apply_event(draft, &event.source, notice),
        Fact::Transfer(transfer) => transfers::apply_event(draft, &event.source, transfer),
        Fact::Dispute(dispute) => disputes::apply_event(draft, event, dispute),
        Fact::Hint(hint) => mirrors::follow_hint(draft, &event.source, hint),
        Fact::MandateRevoked(mandate) => mandates::revoke(draft, &event.source, mandate),
        Fact::Malformed(fact) => malformed::apply_event(draft, event, fact),
        Fact::Unhandled => Ok(Outcome::Ignored),
    }
}
