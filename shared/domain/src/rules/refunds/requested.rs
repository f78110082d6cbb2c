//! Refunds that we start. The amount is reserved in the order's commit, and stays reserved until the result is known.

use std::num::NonZeroU64;

use super::reported;
use crate::{
    Draft, Halt,
    model::*,
    rules::effects::{
        cases, idempotency, mirrors, ownership, saving,
        scheduling::{self, Step, Verdict},
    },
};

#[derive(Debug, Clone)]
pub struct RefundRequest {
    pub order_no: OrderNo,
    /// The system that asks. `None` means an operator, who may refund any order.
    pub system: Option<SystemName>,
    pub biz_ref: String,
    /// `None` means all that is left.
    pub amount_minor: Option<NonZeroU64>,
    pub currency: Option<Currency>,
    pub reason: Option<String>,
}

/// Starts a refund of the order's payment. A repeat of the same `biz_ref` gives the first refund.
pub fn request(draft: &mut Draft<'_>, caller: &Caller, request: &RefundRequest) -> Result<Refund, Halt> {
    if let Some(RequestResult::Refund(first)) = idempotency::admit(draft, caller)? {
        return Ok(first);
    }
    let mut order = draft.order_as_subject(&request.order_no)?;
    if request.system.is_some() && request.system != order.purchase.system {
        return Err(Refusal::AnotherSystems.into());
    }
    let Payment { session, attempt, collected, .. } = order.payment.clone().ok_or(Refusal::OrderNotPaid)?;
    if order.price().minor() == 0 {
        return Err(Refusal::RefundNotAllowed("the order took no money").into());
    }
    if request.currency.is_some_and(|currency| currency != collected.currency()) {
        return Err(Refusal::RefundCurrency(collected.currency()).into());
    }
    let (scope, by) = match request.system {
        Some(_) => ("system", Starter::System(request.biz_ref.clone())),
        None => ("desk", Starter::Desk),
    };
    let no = RefundNo::derive(&order.no, scope, &request.biz_ref);
    let minor = request.amount_minor.map(u64::from);
    let refund = match order.refund(&no) {
        Some(first) if minor.is_some_and(|minor| minor != first.amount.minor()) => {
            return Err(Refusal::RefundRefConflict.into());
        }
        Some(first) => {
            draft.note(Ruling::RefundRepeated);
            first.clone()
        }
        None => {
            let start = Start { no, session, attempt, minor, by, reason: request.reason.clone() };
            if request.system.is_some() {
                draft.put(Label::new(&request.biz_ref, &order.no, order.created_at));
            }
            reserve(draft, &mut order, start)?
        }
    };
    // The reason may name the customer, and erasing them would not find this copy.
    idempotency::remember(draft, caller, RequestResult::Refund(Refund { reason: None, ..refund.clone() }), None);
    saving::save(draft, order).map(|()| refund)
}

pub(crate) struct Start {
    pub no: RefundNo,
    pub session: SessionNo,
    pub attempt: AttemptRef,
    /// `None` means all that is left.
    pub minor: Option<u64>,
    pub by: Starter,
    pub reason: Option<String>,
}

/// Reserves the amount on the order. It then queues the task that sends the refund, or opens a case for a person to
/// send it.
pub(crate) fn reserve(draft: &mut Draft<'_>, order: &mut Order, start: Start) -> Result<Refund, Halt> {
    let Start { no, session, attempt, minor, by, reason } = start;
    let traits = draft.policy.traits(&order[session].source);
    let is_at_store = draft.policy.is_store(&order[session].source);
    let obstacles = [
        (is_at_store && !traits.sends_refunds, "only the store can refund this purchase: the buyer must ask there"),
        (traits.mixed_funding, "the account takes mixed funding, so the cash part of the payment is unknown"),
        (is_charged_back(order, &attempt), "the payment is under an open or lost dispute"),
        (order.refunds.len() >= MAX_REFUNDS, "the order has had its 50 refunds"),
    ];
    if let Some((_, obstacle)) = obstacles.into_iter().find(|(stands, _)| *stands) {
        return Err(Refusal::RefundNotAllowed(obstacle).into());
    }
    let left = order.left_to_refund_of(session, &attempt).ok_or(Refusal::OrderNotPaid)?;
    let amount = Money::new(minor.unwrap_or(left.minor()), left.currency()).ok();
    let amount = amount
        .filter(|amount| amount.minor() > 0 && left.covers(*amount))
        .ok_or(Refusal::RefundExceedsPayment(left))?;

    if is_at_store && amount != left {
        return Err(Refusal::RefundNotAllowed("the store refunds only a whole order: leave out the amount").into());
    }
    draft.operator.iter().try_for_each(|operator| check_limit(operator, order, amount))?;

    draft.note(Ruling::RefundReserved);
    let refund = Refund {
        no,
        session,
        attempt,
        reference: None,
        amount,
        state: RefundState::Reserved,
        started_by: by,
        started_at: draft.now,
        reason: reason.clone(),
        operator: draft.operator_name(),
    };
    ownership::take(draft, &ClaimKey::refund_no(&refund.no), Holder::Ours(order.no.clone(), session))?;
    if traits.sends_refunds {
        scheduling::queue(draft, Work::SendRefund { order_no: order.no.clone(), refund_no: refund.no.clone(), reason });
    } else {
        let evidence = cases::about_refund(order, &refund);
        let target = CaseTarget::RefundByHand(refund.no.clone());
        cases::open_about(draft, Reason::RefundByHand, &[refund.no.as_str()], evidence, Some(target));
    }
    order.refunds.push(refund.clone());
    Ok(refund)
}

fn check_limit(operator: &Operator, order: &Order, amount: Money) -> Result<(), Refusal> {
    match room_within_limit(operator, order, amount.currency())? {
        Some((limit, room)) if amount.minor() > room.minor() => Err(Refusal::OverRefundLimit(limit)),
        _ => Ok(()),
    }
}

/// The operator's limit, if they have one, and what is left of it. It is on the whole order, so that several small refunds
/// cannot pass it.
pub(crate) fn room_within_limit(
    operator: &Operator,
    order: &Order,
    currency: Currency,
) -> Result<Option<(Money, Money)>, Refusal> {
    let Some(limits) = &operator.max_refund else { return Ok(None) };
    let limit = Money::find(limits, currency).ok_or(Refusal::NoRefundsIn(currency))?;
    let counts = |refund: &&Refund| !refund.has_failed() && refund.amount.currency() == currency;
    let earlier: u64 = order.refunds.iter().filter(counts).map(|refund| refund.amount.minor()).sum();
    Ok(Some((limit, Money::new(limit.minor().saturating_sub(earlier), currency).unwrap_or(limit))))
}

/// The refund with this number, if it has no result yet.
pub(crate) fn reserved(order: &Order, refund_no: &RefundNo) -> Option<Refund> {
    order.refund(refund_no).filter(|refund| refund.state == RefundState::Reserved).cloned()
}

/// Fails a reserved refund because an operator has seen that the channel never made it. If the channel makes it after
/// all, its report is verified and booked like any other.
pub(crate) fn release(draft: &mut Draft<'_>, order: &mut Order, refund: Refund) -> Result<(), Halt> {
    draft.note(Ruling::RefundReleased);
    scheduling::end(draft, &TaskKey::send_refund(&refund.no), TaskState::Withdrawn(draft.now))?;
    reported::record(draft, order, refund, &RefundResult::Failed("released".parse().ok()))
}

/// The `send_refund` task. It sends the refund, or asks about it, for as long as it is reserved.
pub(crate) fn next_step(
    draft: &mut Draft<'_>,
    task: &Task,
    order_no: &OrderNo,
    refund_no: &RefundNo,
    reason: &Option<String>,
) -> Result<Step, Halt> {
    let order = draft.order(order_no)?;
    let Some(refund) = reserved(&order, refund_no) else { return Ok(Step::Conclude(Verdict::Done)) };
    if let Some(doubt) = doubt_about(draft, &order, &refund).filter(|doubt| task.last_error.as_ref() != Some(doubt)) {
        return Ok(Step::Conclude(Verdict::GiveUp(doubt)));
    }
    let session = &order[refund.session];
    let collected = session.success_of(&refund.attempt).map_or(refund.amount, |success| success.collected);
    // A task may have waited a long time for its first try. So its age counts only as far as its number of tries
    // confirms it.
    let backed_off = draft.policy.timing.retry_base.saturating_mul(2_u32.saturating_pow(task.tries - 1));
    let is_first = (task.round, task.waits, task.tries) == (0, 0, 1);
    let tried_for = (!is_first).then(|| draft.now.since(task.since).min(backed_off));
    let revokes = order.mirror.as_ref().is_some_and(|link| link.refund_revokes);
    let instruction = RefundInstruction { refund, reason: reason.clone(), collected, tried_for, revokes };
    Ok(Step::Call(OutboundCall::SendRefund(session.source.clone(), instruction)))
}

/// While a refund was held up, somebody may have made it in the channel's dashboard, or the bank may have taken the
/// money. Only a person can say whether it is still wanted, which they do by retrying its task.
fn doubt_about(draft: &Draft<'_>, order: &Order, ours: &Refund) -> Option<Failure> {
    if ours.reference.is_some() || draft.now < ours.started_at + draft.policy.timing.alert_after {
        return None;
    }
    let is_later = |other: &Refund| {
        other.started_by == Starter::Channel && other.has_succeeded() && other.started_at >= ours.started_at
    };
    let code = if order.refunds_of(ours.session, &ours.attempt).any(is_later) {
        "refunded_elsewhere"
    } else if is_charged_back(order, &ours.attempt) {
        "charged_back"
    } else {
        return None;
    };
    Some(FailureName::RefundUnconfirmed.with_code(code))
}

fn is_charged_back(order: &Order, attempt: &AttemptRef) -> bool {
    order.disputes.iter().any(|dispute| dispute.attempt == *attempt && dispute.blocks_refunds())
}

/// Applies the channel's answer to a `send_refund` task.
pub(crate) fn finish(
    draft: &mut Draft<'_>,
    task: &Task,
    order_no: &OrderNo,
    refund_no: &RefundNo,
    reply: &Reply,
) -> Result<Verdict, Halt> {
    let mut order = draft.order(order_no)?;
    let Some(refund) = reserved(&order, refund_no) else { return Ok(Verdict::Done) };
    let has_succeeded =
        matches!(reply, Reply::Refund(RefundAnswer::Made(fact)) if fact.result == RefundResult::Succeeded);
    if let Some(link) = order.mirror.as_ref().filter(|link| link.refund_revokes && has_succeeded) {
        mirrors::ask_about(draft, &link.key)?;
    }
    match reply {
        Reply::Refund(RefundAnswer::Made(fact)) => match reported::apply_update(draft, order, refund, fact)? {
            Outcome::Applied if !fact.result.is_final() => {
                let give_up = Verdict::GiveUp(FailureName::RefundUnconfirmed.into());
                Ok(scheduling::later_within(draft, task, MAX_PROCESSING_TIME, give_up))
            }
            _ => Ok(Verdict::Done),
        },
        // Once the channel has given it an id, the refund exists, whatever a repeat of the request is told.
        Reply::Refund(RefundAnswer::Refused(code)) if refund.reference.is_none() => {
            draft.note(Ruling::RefundRefused);
            reported::record(draft, &mut order, refund, &RefundResult::Failed(code.clone()))?;
            saving::save(draft, order).map(|()| Verdict::Done)
        }
        _ => Ok(scheduling::failed(reply)),
    }
}
