//! Canceling an unpaid order.

use crate::{
    Draft, Halt,
    model::*,
    rules::effects::{deliveries, saving},
};

/// What a request to cancel came to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cancellation {
    /// This request canceled the order.
    Canceled,
    /// The order was already paid, expired, or canceled by another request.
    NotPending,
}

/// Stops offering the order. Its sessions are still polled, because a buyer may pay one regardless.
pub fn cancel_order(draft: &mut Draft<'_>, order_no: &OrderNo, token: FencingToken) -> Result<Cancellation, Halt> {
    let order = draft.order_as_subject(order_no)?;
    if !order.is_pending() {
        // Our own token means that the commit went through, and only the reply was lost.
        let is_own = order.closure == Some(Closure::Canceled(token));
        return Ok(if is_own { Cancellation::Canceled } else { Cancellation::NotPending });
    }
    if order.billing.is_some() {
        return Err(Refusal::ActionNotAllowed("this order belongs to a subscription: cancel that").into());
    }
    cancel_pending(draft, order, token).map(|()| Cancellation::Canceled)
}

pub(crate) fn cancel_pending(draft: &mut Draft<'_>, mut order: Order, token: FencingToken) -> Result<(), Halt> {
    draft.note(Ruling::OrderCanceled);
    order.closure = Some(Closure::Canceled(token));
    deliveries::queue_webhook(draft, &mut order, WebhookPayload::OrderCanceled);
    saving::save(draft, order)
}
