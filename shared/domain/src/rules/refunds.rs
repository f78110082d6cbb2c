//! Refunds that the channel reports. Once booked, a refund never changes.

use std::time::Duration;

use super::{
    cases, deliveries, follow_up, ownership, queries,
    schedule::{self, Plan, Verdict},
};
use crate::{Draft, Halt, model::*};

/// How long the channel's own refund status may lag before a person is paged.
const CONFIRMATION_PATIENCE: Duration = Duration::from_hours(3 * 24);

pub(super) fn hear(draft: &mut Draft<'_>, event: &Event, fact: &RefundFact) -> Result<Outcome, Halt> {
    let source = &event.source;
    let claim = ClaimKey::refund(&source.channel, &fact.refund);
    let evidence = Evidence::from_source(source)
        .with("refund_ref", &fact.refund)
        .with("attempt_ref", &fact.attempt)
        .with("amount", &fact.amount)
        .with("reported_result", &<&str>::from(&fact.result));
    if let Some(Holder::Ours(order_no, no)) = ownership::holder(draft, &claim)? {
        return compare(draft, source, (&order_no, no), fact, evidence);
    }
    let (mut order, no, collected) = match find_payment(draft, event, &fact.attempt, &evidence)? {
        Ok(found) => found,
        Err(outcome) => return Ok(outcome),
    };
    if let Some(reason) = objection(draft, &order, no, collected, fact) {
        let evidence =
            evidence.with("collected", &collected).with("refunded_minor", &booked(&order, no, &fact.attempt));
        return Ok(cases::open(draft, reason, &[claim.as_str()], evidence));
    }
    ownership::take(draft, &claim, Holder::Ours(order.no.clone(), no))?;
    let refund = Refund {
        no: RefundNo::derive(&order.no, "channel", claim.as_str()),
        session: no,
        attempt: fact.attempt.clone(),
        reference: Some(fact.refund.clone()),
        amount: fact.amount,
        state: RefundState::Booked,
    };
    match &fact.result {
        RefundResult::Succeeded => book(draft, &mut order, refund),
        RefundResult::Failed(code) => {
            draft.note(Ruling::RefundFailed);
            order.refunds.push(Refund { state: RefundState::Failed(code.clone()), ..refund });
        }
    }
    follow_up::save(draft, order).map(|()| Outcome::Applied)
}

/// The order and session of a succeeded attempt, with what it collected; or else what becomes of the event.
fn find_payment(
    draft: &mut Draft<'_>,
    event: &Event,
    attempt: &AttemptRef,
    evidence: &Evidence,
) -> Result<Result<(Order, SessionNo, Money), Outcome>, Halt> {
    let source = &event.source;
    match ownership::holder(draft, &ClaimKey::attempt(&source.channel, attempt))? {
        Some(Holder::Ours(order_no, no)) => {
            let order = draft.order(&order_no)?;
            if order[no].source != *source {
                return Ok(Err(ownership::wrong_account(draft, source, (&order, &order[no]), evidence.clone())));
            }
            if let Some(collected) = order[no].success_of(attempt).map(|success| success.collected) {
                return Ok(Ok((order, no, collected)));
            }
        }
        Some(_) => return Ok(Err(Outcome::Ignored)),
        None => {}
    }
    let cause = Cause::Awaited(event.id.clone());
    schedule::queue(draft, Work::QueryAttempt { source: source.clone(), attempt: attempt.clone(), cause });
    Ok(Err(Outcome::Waiting(Awaited::Success(attempt.clone()))))
}

fn objection(draft: &Draft<'_>, order: &Order, no: SessionNo, collected: Money, fact: &RefundFact) -> Option<Reason> {
    let pays_out = fact.result == RefundResult::Succeeded;
    if fact.amount.minor() == 0 || fact.amount.currency() != collected.currency() {
        Some(Reason::RefundInvalid)
    } else if pays_out && draft.policy.traits(&order[no].source).mixed_funding {
        Some(Reason::RefundOnMixedFunding)
    } else if pays_out && booked(order, no, &fact.attempt) + fact.amount.minor() > collected.minor() {
        Some(Reason::RefundExceedsPayment)
    } else if order.refunds.len() >= MAX_REFUNDS {
        Some(Reason::LimitReached)
    } else {
        None
    }
}

fn booked(order: &Order, no: SessionNo, attempt: &AttemptRef) -> u64 {
    order.refunds_of(no, attempt).filter(|refund| refund.has_succeeded()).map(|refund| refund.amount.minor()).sum()
}

/// A refund that we have is reported again. An exact repeat is nothing; any difference is a case.
fn compare(
    draft: &mut Draft<'_>,
    source: &Source,
    (order_no, no): (&OrderNo, SessionNo),
    fact: &RefundFact,
    mut evidence: Evidence,
) -> Result<Outcome, Halt> {
    let order = draft.order(order_no)?;
    if order[no].source != *source {
        return Ok(ownership::wrong_account(draft, source, (&order, &order[no]), evidence));
    }
    let same_id = |refund: &&Refund| refund.session == no && refund.reference.as_ref() == Some(&fact.refund);
    if let Some(first) = order.refunds.iter().find(same_id) {
        let succeeded = fact.result == RefundResult::Succeeded;
        if (&first.attempt, first.amount, first.has_succeeded()) == (&fact.attempt, fact.amount, succeeded) {
            return Ok(Outcome::Duplicate);
        }
        evidence = evidence
            .with("first_order_no", order_no)
            .with("first_attempt_ref", &first.attempt)
            .with("first_amount", &first.amount)
            .with("first_result", &if first.has_succeeded() { "succeeded" } else { "failed" });
    }
    // The case goes on the order that the report names, where we have it.
    if let Some(Holder::Ours(named, _)) = ownership::holder(draft, &ClaimKey::attempt(&source.channel, &fact.attempt))?
    {
        draft.order(&named)?;
    }
    let (amount, result) = (fact.amount.to_string(), <&str>::from(&fact.result));
    let conflict = [source.channel.as_str(), fact.refund.as_str(), fact.attempt.as_str(), &amount, result];
    Ok(cases::open(draft, Reason::RefundConflict, &conflict, evidence))
}

fn book(draft: &mut Draft<'_>, order: &mut Order, refund: Refund) {
    if !order.is_paid_by(refund.session, &refund.attempt) {
        draft.note(Ruling::RefundOfSurplus);
        return order.refunds.push(Refund { state: RefundState::Confirmed, ..refund });
    }
    draft.note(Ruling::RefundBooked);
    let lags = draft.policy.traits(&order[refund.session].source).keeps_refund_status;
    let work = Work::ConfirmRefund { order_no: order.no.clone(), refund_no: refund.no.clone() };
    order.refunds.push(Refund { state: RefundState::Booked, ..refund });
    if lags { schedule::queue(draft, work) } else { confirm(draft, order, Refunded::Fully) }
}

/// Confirms and announces, in booking order, each refund that the channel's status has caught up with.
fn confirm(draft: &mut Draft<'_>, order: &mut Order, at_channel: Refunded) {
    let Some(Payment { collected, found_refunded, .. }) = order.payment else { return };
    while let Some(index) = order.refunds.iter().position(|refund| refund.state == RefundState::Booked) {
        let Refund { no: refund_no, amount, .. } = order.refunds[index].clone();
        let total_minor = order.confirmed_minor() + amount.minor();
        let ours = Refunded::of(total_minor, collected);
        if ours > at_channel {
            return;
        }
        draft.note(Ruling::RefundConfirmed);
        order.refunds[index].state = RefundState::Confirmed;
        let fully = found_refunded || ours == Refunded::Fully;
        deliveries::announce(draft, order, News::RefundSucceeded { refund_no, amount, total_minor, collected, fully });
    }
}

fn unconfirmed<'a>(order: &'a Order, refund_no: &RefundNo) -> Option<&'a Refund> {
    order.refunds.iter().find(|refund| refund.no == *refund_no && refund.state == RefundState::Booked)
}

pub(super) fn plan_confirm(draft: &mut Draft<'_>, order_no: &OrderNo, refund_no: &RefundNo) -> Result<Plan, Halt> {
    let order = draft.order(order_no)?;
    Ok(match unconfirmed(&order, refund_no) {
        Some(refund) => Plan::Call(Errand::QueryAttempt(order[refund.session].source.clone(), refund.attempt.clone())),
        None => Plan::Settled(Verdict::Done),
    })
}

pub(super) fn finish_confirm(
    draft: &mut Draft<'_>,
    task: &Task,
    order_no: &OrderNo,
    refund_no: &RefundNo,
    reply: &Reply,
) -> Result<Verdict, Halt> {
    let mut order = draft.order(order_no)?;
    let Some(refund) = unconfirmed(&order, refund_no).cloned() else { return Ok(Verdict::Done) };
    if let Reply::Attempt(Some(answer)) = reply {
        let session = &order[refund.session];
        if answer.attempt != refund.attempt || !answer.origin.fits(order_no, session) {
            let evidence =
                cases::about(session, &refund.attempt).with_origin(&answer.origin).with("refund_no", refund_no);
            queries::answer_mismatch(draft, &order, refund.session, evidence);
            return Ok(Verdict::Done);
        }
        confirm(draft, &mut order, answer.refunded);
    }
    // The refund is booked whatever the channel says now, so even an error costs no try.
    let verdict = match unconfirmed(&order, refund_no) {
        Some(_) => {
            let give_up = Verdict::GiveUp(FailureName::RefundUnconfirmed.into());
            schedule::later_within(draft, task, CONFIRMATION_PATIENCE, give_up)
        }
        None => Verdict::Done,
    };
    follow_up::save(draft, order).map(|()| verdict)
}

/// The `account_for_refund` task, a day after a payment was found already refunded.
pub(super) fn account_for(draft: &mut Draft<'_>, order_no: &OrderNo) -> Result<Verdict, Halt> {
    let order = draft.order(order_no)?;
    if let Some(payment) = order.payment.as_ref().filter(|payment| order.refunded_minor() < payment.collected.minor()) {
        let evidence = cases::about(&order[payment.session], &payment.attempt)
            .with("collected", &payment.collected)
            .with("refunded_minor", &order.refunded_minor());
        cases::open(draft, Reason::RefundUnaccounted, &[order_no.as_str()], evidence);
    }
    Ok(Verdict::Done)
}
