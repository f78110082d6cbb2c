//! The actions `record` and `release`, which bring the books to what an operator has seen at the channel.

use crate::{
    Draft, Halt,
    model::*,
    rules::{
        effects::{
            ownership::{self, Taken},
            saving, scheduling,
        },
        payments::success,
        refunds::{confirmation, disputes, reported, requested, reversals},
    },
};

/// An operator may record a few refunds past the order's limit, so that the rest can be booked as one sum.
const MAX_REFUNDS_WITH_RECORDED: usize = MAX_REFUNDS + 10;

/// The money that a case is about.
pub(super) struct CaseMoney {
    pub order: Order,
    pub session: SessionNo,
    pub attempt: AttemptRef,
    /// The refund that the case names, if it is reserved or has succeeded.
    pub refund: Option<Refund>,
}

/// Finds the money from the case's evidence, which is all that a case of an earlier release has.
pub(super) fn money_of(draft: &mut Draft<'_>, case: &Case) -> Result<Option<CaseMoney>, Halt> {
    let evidence = &case.evidence;
    let owner = evidence.get("first_order_no").and_then(|text| text.parse().ok());
    let Some(order_no) = owner.or(case.order_no.clone()) else { return Ok(None) };
    let order = draft.order_as_subject(&order_no)?;
    let stated_id = evidence.get("movement").and_then(|key| key.splitn(3, ':').nth(2));
    let is_named = |refund: &&Refund| match &refund.reference {
        _ if evidence.get("refund_no") == Some(refund.no.as_str()) => true,
        Some(reference) => evidence.get("refund_ref").or(stated_id) == Some(reference.as_str()),
        // The channel's answer to this refund could not be booked, so the refund never took its id.
        None => {
            matches!(case.reason, Reason::RefundExceedsPayment | Reason::RefundOnMixedFunding)
                && evidence.get("attempt_ref") == Some(refund.attempt.as_str())
                && evidence.get("amount") == Some(&refund.amount.to_string())
        }
    };
    let refund = order.refunds.iter().filter(|refund| !refund.has_failed()).find(is_named).cloned();
    let attempt = match &refund {
        Some(refund) => Some(refund.attempt.clone()),
        None => evidence.get("attempt_ref").or(stated_id).and_then(|text| text.parse().ok()),
    };
    let Some(attempt) = attempt else { return Ok(None) };
    let session =
        order.sessions.iter().find(|session| session.success_of(&attempt).is_some()).map(|session| session.no);
    Ok(session.map(|session| CaseMoney { order, session, attempt, refund }))
}

/// Whether the case is all that is left to end a reserved refund, because its task has finished.
pub(super) fn holds_up_refund(draft: &mut Draft<'_>, case: &Case) -> Result<bool, Halt> {
    use Reason::*;
    if !matches!(case.reason, RefundExceedsPayment | RefundOnMixedFunding | RefundConflict | RefundInvalid) {
        return Ok(false);
    }
    let refund = money_of(draft, case)?.and_then(|money| money.refund);
    let Some(refund) = refund.filter(|refund| refund.state == RefundState::Reserved) else { return Ok(false) };
    Ok(draft.read::<Task>(&TaskKey::send_refund(&refund.no))?.is_some_and(|task| task.is_finished()))
}

fn required_money(draft: &mut Draft<'_>, case: &Case) -> Result<CaseMoney, Halt> {
    Ok(money_of(draft, case)?.ok_or(Refusal::ActionNotAllowed("this case is about no money that an order has"))?)
}

/// The channel's id for the refund that the case is about, if the channel has given one that is not in doubt.
pub(super) fn named_refund(case: &Case) -> Option<&str> {
    let stated = case.evidence.get("movement").and_then(|key| key.split_once(":refund:")).map(|(_, id)| id);
    case.evidence.get("refund_ref").or(stated).filter(|_| case.reason != Reason::RefundConflict)
}

/// Books a refund that was made at the channel. If the case names a reserved refund, that is the one.
pub(super) fn record_refund(
    draft: &mut Draft<'_>,
    case: &Case,
    reference: &RefundRef,
    minor: Option<u64>,
) -> Result<(), Halt> {
    let unfit = |why| Halt::from(Refusal::ActionNotAllowed(why));
    let CaseMoney { mut order, session, attempt, refund } = required_money(draft, case)?;
    let reserved = refund.filter(|refund| refund.state == RefundState::Reserved);
    // Under any other id, the channel's own report of it would be booked as a second refund.
    let known_id = reserved.as_ref().and_then(|refund| refund.reference.as_ref()).map(RefundRef::as_str);
    if known_id.or(named_refund(case)).is_some_and(|id| id != reference.as_str()) {
        return Err(unfit("the reference must be the id that the channel gave this refund, which is in the evidence"));
    }
    let minor = minor.or(reserved.as_ref().map(|refund| refund.amount.minor()));
    let minor = minor.ok_or_else(|| unfit("give the amount_minor that the channel refunded"))?;
    let collected = order[session].collected_by(&attempt).ok_or(Refusal::OrderNotPaid)?;
    let left = collected.less(order.total_refunds(session, &attempt, Refund::has_succeeded));
    let amount = Money::new(minor, left.currency()).ok().filter(|amount| minor > 0 && left.covers(*amount));
    let amount = amount.ok_or(Refusal::RefundExceedsPayment(left))?;

    let has_this_id = reserved.as_ref().is_some_and(|refund| refund.reference.as_ref() == Some(reference));
    if !has_this_id && reported::claim_id(draft, &order, session, reference)? != Taken::New {
        return Err(unfit("a refund with this reference is already on record"));
    }
    let refund = match reserved {
        Some(refund) => {
            scheduling::end(draft, &TaskKey::send_refund(&refund.no), TaskState::Succeeded(draft.now))?;
            Refund { reference: Some(reference.clone()), amount, ..refund }
        }
        None if order.refunds.len() >= MAX_REFUNDS_WITH_RECORDED => {
            return Err(unfit("the order can hold no more refunds"));
        }
        None => {
            let claim = ClaimKey::refund(&order[session].source.channel, reference);
            let no = RefundNo::derive(&order.no, "channel", claim.as_str());
            ownership::take(draft, &ClaimKey::refund_no(&no), Holder::Ours(order.no.clone(), session))?;
            Refund {
                no,
                session,
                attempt,
                reference: Some(reference.clone()),
                amount,
                state: RefundState::Reserved,
                started_by: Starter::Channel,
                started_at: draft.now,
                reason: None,
                operator: None,
            }
        }
    };
    draft.note(Ruling::RefundRecorded);
    reported::record(draft, &mut order, refund, &RefundResult::Succeeded)?;
    // The operator has seen the channel's status, so it need not be asked for.
    confirmation::confirm(draft, &mut order, Refunded::Fully);
    saving::save(draft, order)
}

/// Gives the dispute of a `dispute_conflict` case the outcome that was reported.
pub(super) fn record_outcome(draft: &mut Draft<'_>, case: &Case) -> Result<(), Halt> {
    let outcome = case.evidence.get("outcome").and_then(|text| text.parse().ok());
    let Some((dispute, outcome)) = case.evidence.get("dispute_ref").zip(outcome) else {
        return Err(Refusal::ActionNotAllowed("this case holds no outcome to record").into());
    };
    let mut order = required_money(draft, case)?.order;
    disputes::correct(draft, &mut order, dispute, outcome)?;
    saving::save(draft, order)
}

/// Takes back a refund that the channel never made. A reserved one fails, and a booked one is reversed.
pub(super) fn release(draft: &mut Draft<'_>, case: &Case) -> Result<(), Halt> {
    let CaseMoney { mut order, session, attempt, refund } = required_money(draft, case)?;
    match (refund, order[session].success_of(&attempt).copied()) {
        (Some(refund), _) if refund.has_succeeded() => {
            reversals::reverse(draft, &mut order, refund, "released".parse().ok())?;
        }
        (Some(refund), _) => requested::release(draft, &mut order, refund)?,
        // The payment was not refunded after all, so the business system is owed it like any other.
        (None, Some(success)) if case.reason == Reason::RefundUnaccounted && order.has_unaccounted_refund() => {
            draft.note(Ruling::RefundReleased);
            success::accept(draft, &mut order, session, &attempt, &success, Refunded::Nothing)?;
        }
        (None, _) => {
            return Err(Refusal::ActionNotAllowed("this case names no refund that is pending or booked").into());
        }
    }
    saving::save(draft, order)
}
