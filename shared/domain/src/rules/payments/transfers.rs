//! Matching a transfer to an order. It must fit a reservation, of its address and exact amount or of its whole address,
//! and fall within its times. Any other goes to a person, because the nearest amount may be another buyer's.

use super::{
    attempts::{self, Folded},
    parts, success,
};
use crate::{
    Draft, Halt,
    model::*,
    rules::effects::{cases, ledger, saving},
};

/// Credits the transfer to the session that reserved it, or opens an `unmatched_transfer` case.
pub(crate) fn apply_event(draft: &mut Draft<'_>, source: &Source, transfer: &Transfer) -> Result<Outcome, Halt> {
    let attempt = transfer.attempt();
    let conflict = [source.channel.as_str(), attempt.as_str()];
    if let Some((held, matching)) = reservation_of(draft, source, transfer)? {
        let mut order = draft.order_as_subject(&held.order_no)?;
        // An order that is full has its case about the limit from the usual rule.
        let adds_up = matching == Matching::Address && parts::can_be_paid(&order) && !is_full(&order);
        let earlier =
            order.sessions.iter().find(|session| session.attempt(&attempt).is_some()).map(|session| session.no);
        let gathering = parts::gathering(&order, source).filter(|_| adds_up).map(|(no, _)| no);
        let no = earlier.or(gathering).unwrap_or(held.session);
        if let Some(outcome) = register(draft, &mut order, no, transfer)? {
            return Ok(outcome);
        }
        let outcome = if adds_up && earlier.is_none() {
            mark_succeeded(&mut order, no, transfer);
            parts::add(draft, &mut order, no, &attempt)?
        } else {
            order[no].end(Some(EndingKind::Completed));
            success::apply_success(draft, &mut order, no, &attempt, &success(transfer), Refunded::Nothing)?
        };
        // Another account may have read the same address while this one was out of the configuration.
        if draft.assume_absent::<Entry>(&ClaimKey::attempt(&source.channel, &attempt)).is_some() {
            let unmatched = cases::key(Reason::UnmatchedTransfer, &conflict);
            cases::close(draft, &unmatched, "the transfer has been matched to its order")?;
        }
        return saving::save(draft, order).map(|()| outcome);
    }
    ledger::enter_unmatched(draft, source, transfer);
    let target = CaseTarget::Transfer(source.clone(), transfer.clone());
    Ok(cases::open_about(draft, Reason::UnmatchedTransfer, &conflict, evidence(source, transfer), Some(target)))
}

/// Both kinds are looked for, because an account's way of matching may have changed since the order was made.
fn reservation_of(
    draft: &mut Draft<'_>,
    source: &Source,
    transfer: &Transfer,
) -> Result<Option<(Reservation, Matching)>, Halt> {
    for matching in [Matching::Amount, Matching::Address] {
        let reservation = draft.read::<Reservation>(&transfer.to.key(&source.account, matching))?;
        if let Some(held) = reservation.filter(|held| (held.from..=held.until).contains(&transfer.at)) {
            return Ok(Some((held, matching)));
        }
    }
    Ok(None)
}

/// Records an unmatched transfer on the order that an operator names, to be accepted or refunded. Gives its session and
/// the id of the money that it belongs to. For `accept`, that includes the order's earlier short transfers.
pub(crate) fn attach(
    draft: &mut Draft<'_>,
    order_no: &OrderNo,
    (source, transfer): (&Source, &Transfer),
    action: Action,
) -> Result<(SessionNo, AttemptRef), Halt> {
    let unfit = |why| Halt::from(Refusal::ActionNotAllowed(why));
    let mut order = draft.order_as_subject(order_no)?;
    let paid_short = short_payment(&order, source).filter(|_| action != Action::Refund);
    let earlier = paid_short.clone().or(parts::gathering(&order, source)).map(|(no, _)| no);
    let newest = order.sessions.iter().rfind(|session| session.source == *source).map(|session| session.no);
    let no = earlier.or(newest).ok_or_else(|| unfit("that order never had a session on this account"))?;
    if is_full(&order) || register(draft, &mut order, no, transfer)?.is_some() {
        return Err(unfit("another order has this transfer, or that one has 20 already"));
    }
    mark_succeeded(&mut order, no, transfer);
    draft.note(Ruling::TransferAttached);
    let mut whole = transfer.attempt();
    match (paid_short, action) {
        (Some((_, first)), _) => whole = add_to_payment(&mut order, no, &whole, first),
        (None, Action::Attach) if parts::can_be_paid(&order) => drop(parts::add(draft, &mut order, no, &whole)?),
        (None, Action::Attach) => return Err(unfit("that order is paid in full or canceled")),
        (None, Action::Accept) => whole = parts::join(&mut order, no, &whole),
        (None, _) => {}
    }
    if order[no].smallest_part.is_none() {
        order[no].end(Some(EndingKind::Completed));
    }
    saving::save(draft, order).map(|()| (no, whole))
}

/// The order's payment, if it is a transfer to this account that an operator accepted although it was too little.
fn short_payment(order: &Order, source: &Source) -> Option<(SessionNo, AttemptRef)> {
    let (payment, session) = order.payment.as_ref().zip(order.paying_session())?;
    let is_short = session.source == *source && !payment.collected.covers(session.price) && order.refunds.is_empty();
    is_short.then(|| (session.no, payment.attempt.clone()))
}

fn add_to_payment(order: &mut Order, no: SessionNo, attempt: &AttemptRef, first: AttemptRef) -> AttemptRef {
    if let Some(stored) = order[no].attempt_mut(attempt) {
        stored.part_of = Some(first.clone());
    }
    if let Some((total, payment)) = order[no].collected_by(&first).zip(order.payment.as_mut()) {
        payment.collected = total;
    }
    first
}

fn is_full(order: &Order) -> bool {
    order.attempts().filter(|attempt| attempt.success().is_some()).count() >= MAX_SUCCESSES
}

fn register(
    draft: &mut Draft<'_>,
    order: &mut Order,
    no: SessionNo,
    transfer: &Transfer,
) -> Result<Option<Outcome>, Halt> {
    let attempt = transfer.attempt();
    let evidence = evidence(&order[no].source, transfer);
    let obstacle = attempts::register(draft, order, no, &attempt, Folded::Restore, &evidence)?;
    // A chain cannot be asked which attempt is current, so the latest transfer is.
    order[no].confirmed = Some(attempt);
    draft.put(Label::new(transfer.transaction.as_str(), &order.no, transfer.at));
    Ok(obstacle)
}

fn mark_succeeded(order: &mut Order, no: SessionNo, transfer: &Transfer) {
    if let Some(attempt) = order[no].attempt_mut(&transfer.attempt()) {
        attempt.status = Some(Status::Succeeded(success(transfer)));
    }
}

fn success(transfer: &Transfer) -> Success {
    Success { priced: None, collected: transfer.to.amount, paid_at: Some(transfer.at) }
}

/// The sender is left out. It may be an exchange's wallet or a look-alike, and must not be taken for a refund address.
fn evidence(source: &Source, transfer: &Transfer) -> Evidence {
    Evidence::from_source(source)
        .with("transaction", &transfer.transaction)
        .with("attempt_ref", &transfer.attempt())
        .with("address", &transfer.to.address)
        .with("collected", &transfer.to.amount)
        .with("block_time_ms", &transfer.at.0)
}
