//! Applying what a channel reports about a refund, whoever started it. A report never changes a result: `reversals.rs`
//! asks the channel first.

use super::confirmation;
use crate::{
    Draft, Halt,
    model::*,
    rules::effects::{
        cases, deliveries,
        ownership::{self, Taken},
        saving, scheduling,
    },
};

/// Applies a channel's report of a refund. One that we did not start is added to the order.
pub(crate) fn apply_event(draft: &mut Draft<'_>, event: &Event, fact: &RefundFact) -> Result<Outcome, Halt> {
    let source = &event.source;
    let evidence = evidence(&event.source, fact);
    let claim = ClaimKey::refund(&source.channel, &fact.refund);
    if let Some(Holder::Ours(order_no, no)) = ownership::holder(draft, &claim)? {
        let order = draft.order_as_subject(&order_no)?;
        if order[no].source != *source {
            return Ok(ownership::wrong_account(draft, source, (&order, &order[no]), evidence));
        }
        let same_id = |refund: &&Refund| refund.session == no && refund.reference.as_ref() == Some(&fact.refund);
        let Some(known) = order.refunds.iter().find(same_id).cloned() else { return Ok(Outcome::Ignored) };
        return apply_update(draft, order, known, fact);
    }
    let (mut order, no) = match ownership::find_success(draft, event, &fact.attempt, &evidence)? {
        Ok(found) => found,
        Err(outcome) => return Ok(outcome),
    };
    // The callback can arrive before the answer to our own request. Then only our reference identifies the refund.
    if let Some(ours) = fact.refund_no.as_ref().and_then(|refund_no| order.refund(refund_no)).cloned() {
        draft.note(Ruling::RefundMatched);
        return apply_update(draft, order, ours, fact);
    }
    match fact.result {
        RefundResult::Pending => return Ok(Outcome::Ignored),
        RefundResult::Stalled => return Ok(open_refund_case(draft, Reason::RefundStalled, &order, no, fact)),
        RefundResult::Succeeded | RefundResult::Failed(_) => {}
    }
    let no_room = (order.refunds.len() >= MAX_REFUNDS).then_some(Reason::LimitReached);
    if let Some(reason) = objection(draft, &order, no, fact).or(no_room) {
        return Ok(open_refund_case(draft, reason, &order, no, fact));
    }
    let refund = Refund {
        no: RefundNo::derive(&order.no, "channel", claim.as_str()),
        session: no,
        attempt: fact.attempt.clone(),
        reference: Some(fact.refund.clone()),
        amount: fact.amount,
        state: RefundState::Reserved,
        started_by: Starter::Channel,
        started_at: draft.now,
        reason: None,
        operator: None,
    };
    ownership::take(draft, &claim, Holder::Ours(order.no.clone(), no))?;
    ownership::take(draft, &ClaimKey::refund_no(&refund.no), Holder::Ours(order.no.clone(), no))?;
    record(draft, &mut order, refund, &fact.result)?;
    saving::save(draft, order).map(|()| Outcome::Applied)
}

fn evidence(source: &Source, fact: &RefundFact) -> Evidence {
    Evidence::from_source(source)
        .with("refund_ref", &fact.refund)
        .with("attempt_ref", &fact.attempt)
        .with("amount", &fact.amount)
        .with("reported_result", &<&str>::from(&fact.result))
}

/// Applies a channel's update to a known refund. A reserved refund takes its result from it. After that, an exact
/// repeat changes nothing, the opposite result has the channel asked, and any other difference opens a case.
pub(crate) fn apply_update(
    draft: &mut Draft<'_>,
    mut order: Order,
    known: Refund,
    fact: &RefundFact,
) -> Result<Outcome, Halt> {
    let same_result = match fact.result {
        RefundResult::Pending | RefundResult::Stalled => true,
        RefundResult::Succeeded => !known.has_failed(),
        RefundResult::Failed(_) => !known.has_succeeded(),
    };
    let can_be_asked = draft.policy.traits(&order[known.session].source).answers_queries;
    if !is_about(fact, &known) || !(same_result || can_be_asked) {
        return conflict(draft, &order, &known, fact);
    }
    if !same_result {
        draft.note(Ruling::RefundDoubted);
        let work = Work::VerifyRefund { order_no: order.no, refund_no: known.no, reported: fact.clone() };
        scheduling::queue_afresh(draft, work);
        return Ok(Outcome::Doubted);
    }
    if known.state != RefundState::Reserved {
        return Ok(Outcome::Duplicate);
    }
    if let Some(reason) = objection(draft, &order, known.session, fact) {
        return Ok(open_refund_case(draft, reason, &order, known.session, fact));
    }
    if known.reference.is_none() && claim_id(draft, &order, known.session, &fact.refund)? != Taken::New {
        return conflict(draft, &order, &known, fact);
    }
    if fact.result == RefundResult::Stalled {
        open_refund_case(draft, Reason::RefundStalled, &order, known.session, fact);
    }
    if fact.result.is_final() {
        scheduling::end(draft, &TaskKey::send_refund(&known.no), TaskState::Succeeded(draft.now))?;
    }
    record(draft, &mut order, Refund { reference: Some(fact.refund.clone()), ..known }, &fact.result)?;
    saving::save(draft, order).map(|()| Outcome::Applied)
}

/// Whether the report has the refund's id, attempt and amount.
pub(super) fn is_about(fact: &RefundFact, refund: &Refund) -> bool {
    let same_id = refund.reference.as_ref().is_none_or(|reference| *reference == fact.refund);
    same_id && refund.attempt == fact.attempt && refund.amount == fact.amount
}

/// Claims the channel's id for a refund. Unless the claim is new, some refund has this id and has been counted.
pub(crate) fn claim_id(draft: &mut Draft<'_>, order: &Order, no: SessionNo, id: &RefundRef) -> Result<Taken, Halt> {
    let key = ClaimKey::refund(&order[no].source.channel, id);
    ownership::take(draft, &key, Holder::Ours(order.no.clone(), no))
}

/// Why the reported refund cannot be booked, if it cannot.
pub(super) fn objection(draft: &Draft<'_>, order: &Order, no: SessionNo, fact: &RefundFact) -> Option<Reason> {
    let collected = order[no].success_of(&fact.attempt)?.collected;
    let pays_out = fact.result == RefundResult::Succeeded;
    if fact.amount.minor() == 0 || fact.amount.currency() != collected.currency() {
        Some(Reason::RefundInvalid)
    } else if pays_out && draft.policy.traits(&order[no].source).mixed_funding {
        Some(Reason::RefundOnMixedFunding)
    } else if pays_out && would_exceed(order, no, &fact.attempt, fact.amount) {
        Some(Reason::RefundExceedsPayment)
    } else {
        None
    }
}

/// Whether booking this much more would take the total past what was collected.
pub(crate) fn would_exceed(order: &Order, no: SessionNo, attempt: &AttemptRef, amount: Money) -> bool {
    let total = order.total_refunds(no, attempt, Refund::has_succeeded) + amount.minor();
    order[no].collected_by(attempt).is_none_or(|collected| total > collected.minor())
}

pub(super) fn open_refund_case(
    draft: &mut Draft<'_>,
    reason: Reason,
    order: &Order,
    no: SessionNo,
    fact: &RefundFact,
) -> Outcome {
    let source = &order[no].source;
    let evidence = evidence(source, fact)
        .with_any("collected", order[no].success_of(&fact.attempt).map(|success| &success.collected))
        .with("refunded_minor", &order.total_refunds(no, &fact.attempt, Refund::has_succeeded));
    cases::open(draft, reason, &[source.channel.as_str(), fact.refund.as_str()], evidence)
}

pub(super) fn conflict(
    draft: &mut Draft<'_>,
    order: &Order,
    first: &Refund,
    fact: &RefundFact,
) -> Result<Outcome, Halt> {
    let source = &order[first.session].source;
    let evidence = evidence(source, fact)
        .with("refund_no", &first.no)
        .with("first_order_no", &order.no)
        .with_any("first_refund_ref", first.reference.as_ref())
        .with("first_attempt_ref", &first.attempt)
        .with("first_amount", &first.amount)
        .with("first_result", &first.status());
    // The case goes on the order that the report names, where we have it.
    if let Some(Holder::Ours(named, _)) = ownership::holder(draft, &ClaimKey::attempt(&source.channel, &fact.attempt))?
    {
        draft.order_as_subject(&named)?;
    }
    let amount = fact.amount.to_string();
    let result = <&str>::from(&fact.result);
    let conflict = [source.channel.as_str(), fact.refund.as_str(), fact.attempt.as_str(), &amount, result];
    Ok(cases::open(draft, Reason::RefundConflict, &conflict, evidence))
}

/// Stores the refund with this result, and queues whatever follows from it.
pub(crate) fn record(
    draft: &mut Draft<'_>,
    order: &mut Order,
    refund: Refund,
    result: &RefundResult,
) -> Result<(), Halt> {
    if let Some(reference) = refund.reference.as_ref().filter(|_| result.is_final()) {
        let stalled =
            cases::key(Reason::RefundStalled, &[order[refund.session].source.channel.as_str(), reference.as_str()]);
        cases::close(draft, &stalled, "the refund has its result")?;
    }
    // The refund moves to the end of the list, so that those that succeed are in booking order.
    order.refunds.retain(|other| other.no != refund.no);
    match result {
        RefundResult::Pending | RefundResult::Stalled => order.refunds.push(refund),
        RefundResult::Succeeded => {
            book(draft, order, refund);
            close_if_accounted_for(draft, order)?;
        }
        RefundResult::Failed(code) => {
            draft.note(Ruling::RefundFailed);
            let failed = Refund { state: RefundState::Failed(code.clone()), ..refund };
            report_failure(draft, order, &failed);
            order.refunds.push(failed);
        }
    }
    Ok(())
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
    if lags { scheduling::queue(draft, work) } else { confirmation::confirm(draft, order, Refunded::Fully) }
}

fn close_if_accounted_for(draft: &mut Draft<'_>, order: &Order) -> Result<(), Halt> {
    match &order.payment {
        Some(payment) if payment.found_refunded && order.refunded_minor() == payment.collected.minor() => {
            let unaccounted = cases::key(Reason::RefundUnaccounted, &[order.no.as_str()]);
            cases::close(draft, &unaccounted, "the payment's refunds have all been booked")
        }
        _ => Ok(()),
    }
}

/// Tells whoever started the refund that it has failed.
pub(super) fn report_failure(draft: &mut Draft<'_>, order: &mut Order, refund: &Refund) {
    match refund.started_by {
        Starter::Channel => {}
        Starter::System(_) | Starter::Desk => {
            let payload = WebhookPayload::RefundFailed {
                refund_no: refund.no.clone(),
                biz_ref: refund.biz_ref().cloned(),
                code: refund.failure_code().cloned(),
            };
            deliveries::queue_webhook(draft, order, payload);
        }
        Starter::Operator => hold_surplus_again(draft, order, refund),
    }
}

/// The surplus's first case has been closed, so it needs a new one.
pub(super) fn hold_surplus_again(draft: &mut Draft<'_>, order: &Order, refund: &Refund) {
    let evidence = cases::about_refund(order, refund).with_any("failure_code", refund.failure_code());
    let target = CaseTarget::Surplus(refund.session, refund.attempt.clone());
    cases::open_about(draft, Reason::SurplusRefundFailed, &[refund.no.as_str()], evidence, Some(target));
}
