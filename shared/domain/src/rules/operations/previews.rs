//! What an action would do, for the page that asks the operator to confirm it. Each preview runs the action's own rule on
//! a copy of the draft, so it cannot promise what the rule would not do.

use super::{correcting, resolving};
use crate::{
    Draft, Halt,
    model::*,
    rules::refunds::requested::{self, RefundRequest},
};

#[derive(Debug, Clone, PartialEq)]
pub struct RefundPreview {
    pub left: Money,
    /// The channel sends no refunds, so a person must.
    pub is_by_hand: bool,
    /// The channel refunds all of it or nothing.
    pub is_whole_only: bool,
}

/// The largest refund of the order's payment that this operator can make, or the reason why they can make none.
pub fn refund(draft: &mut Draft<'_>, order_no: &OrderNo, operator: Option<&Operator>) -> Result<RefundPreview, Halt> {
    let request = RefundRequest {
        order_no: order_no.clone(),
        system: None,
        biz_ref: draft.random.to_string(),
        amount_minor: None,
        currency: None,
        reason: None,
    };
    let refund = requested::request(&mut draft.clone(), &Caller::plain(FencingToken(draft.random)), &request)?;
    let order = draft.order(order_no)?;
    let source = &order[refund.session].source;
    let is_whole_only = draft.policy.is_store(source);
    let mut left = refund.amount;
    if let Some(operator) = operator
        && let Some((limit, room)) = requested::room_within_limit(operator, &order, left.currency())?
        && room.minor() < left.minor()
    {
        if is_whole_only || room.minor() == 0 {
            return Err(Refusal::OverRefundLimit(limit).into());
        }
        left = room;
    }
    Ok(RefundPreview { left, is_by_hand: !draft.policy.traits(source).sends_refunds, is_whole_only })
}

/// What resolving a case would do with money.
#[derive(Debug, Clone, PartialEq)]
pub enum CaseEffect {
    /// The money counts toward the order.
    Counts {
        order_no: OrderNo,
        /// All that has then come for it.
        total: Money,
        price: Money,
        /// By how much that is under the price. `None` also if the currencies differ.
        shortfall: Option<Money>,
        is_paid: bool,
    },
    Refunds {
        order_no: OrderNo,
        amount: Money,
        is_by_hand: bool,
    },
    /// A transfer that a person has made is booked as this refund.
    BooksTransfer(Money),
    FailsRefund(Money),
    ReversesRefund(Money),
    /// The buyer's money stays with the merchant, and pays for nothing.
    Keeps(Money),
    /// It depends on what the operator enters.
    Records,
    Nothing,
}

/// `order_no` is for an unmatched transfer. The operator's limits apply.
pub fn resolution(
    draft: &mut Draft<'_>,
    operator: &Operator,
    key: &CaseKey,
    action: Action,
    order_no: Option<&OrderNo>,
) -> Result<CaseEffect, Halt> {
    let case = draft.read::<Case>(key)?.ok_or(Refusal::CaseNotFound)?;
    let request = resolving::Resolve { order_no: order_no.cloned(), ..resolving::trial_request(draft, &case, action) };
    let mut trial = draft.clone();
    trial.operator = Some(operator.clone());
    let resolved = resolving::resolve(&mut trial, &request)?;
    let order_no = match (&resolved.matter, action) {
        (_, Action::Record) => return Ok(CaseEffect::Records),
        (Some(CaseTarget::Transfer(_, transfer)), _) => return Ok(CaseEffect::Keeps(transfer.to.amount)),
        (_, Action::Release) => correcting::money_of(draft, &case)?.map(|money| money.order.no),
        _ => resolved.order_no.clone(),
    };
    let Some(order_no) = order_no else { return Ok(CaseEffect::Nothing) };
    let (before, after) = (draft.order(&order_no)?, trial.order(&order_no)?);
    if let Some(refund) = after.refunds.iter().find(|refund| !before.refunds.contains(refund)) {
        let is_by_hand = !draft.policy.traits(&after[refund.session].source).sends_refunds;
        return Ok(match refund.state {
            RefundState::Reserved => CaseEffect::Refunds { order_no, amount: refund.amount, is_by_hand },
            RefundState::Booked | RefundState::Confirmed => CaseEffect::BooksTransfer(refund.amount),
            RefundState::Failed(_) => CaseEffect::FailsRefund(refund.amount),
            RefundState::Reversed(_) => CaseEffect::ReversesRefund(refund.amount),
        });
    }
    let (no, attempt) = match (&resolved.matter, &after.payment) {
        (Some(CaseTarget::Surplus(no, attempt)), _) => (*no, attempt),
        (_, Some(payment)) if action == Action::Release => (payment.session, &payment.attempt),
        _ => return Ok(CaseEffect::Nothing),
    };
    if action == Action::Dismiss {
        let held = after.held_surplus().find(|(held, _)| *held == attempt);
        return Ok(held.map_or(CaseEffect::Nothing, |(_, left)| CaseEffect::Keeps(left)));
    }
    let price = after[no].price;
    let total = after[no].collected_by(after[no].first_part(attempt)).ok_or(Refusal::OrderNotPaid)?;
    let shortfall = (price.covers(total) && price != total).then(|| price.less(total.minor()));
    Ok(CaseEffect::Counts { order_no, total, price, shortfall, is_paid: after.is_paid_by(no, attempt) })
}
