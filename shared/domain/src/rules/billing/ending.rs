//! Canceling a subscription, and resuming it.

use super::orders;
use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
    rules::{
        effects::{
            mirrors,
            subscriptions::{self, News},
        },
        refunds::requested::{self, RefundRequest},
    },
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum When {
    #[default]
    PeriodEnd,
    Now,
}

/// Cancels the subscription and its open order, so that no charge can start after this commit. One that has no paid time
/// left ends at once. One that a source runs is canceled there by a task. `system` is `None` for an operator or the buyer.
pub fn cancel(
    draft: &mut Draft<'_>,
    no: &SubscriptionNo,
    system: Option<&SystemName>,
    when: When,
) -> Result<Subscription, Halt> {
    let mut subscription = orders::own(draft, no, system)?;
    match subscription.ending(draft.now) {
        // It is a repeat, or its reply was lost.
        Some((_, EndReason::Canceled)) => return Ok(subscription),
        Some(_) => return Err(Refusal::SubscriptionEnded.into()),
        None => orders::withdraw(draft, &mut subscription)?,
    }
    let is_at_period_end = when == When::PeriodEnd && subscription.paid_through().is_some_and(|end| draft.now < end);
    if let Some(Mirrored { cancels, .. }) = subscription.mirror {
        if cancels == Cancels::Never || (cancels == Cancels::AtPeriodEnd && when == When::Now) {
            return Err(Refusal::ManagedElsewhere { manage_url: None }.into());
        }
        mirrors::stop_renewals(draft, &mut subscription, !is_at_period_end)?;
    } else if is_at_period_end {
        draft.note(Ruling::CancelScheduled);
        subscription.cancel_at_period_end = true;
        // The buyer sees such a mandate in their own app, where it would go on saying that they are to be charged.
        if subscription.has_window() {
            subscriptions::release_mandate(draft, &mut subscription);
        }
    } else {
        subscriptions::end(draft, &mut subscription, EndReason::Canceled);
    }
    subscriptions::save(draft, subscription, News::default())?;
    subscriptions::read(draft, no)
}

pub fn resume(draft: &mut Draft<'_>, no: &SubscriptionNo, system: Option<&SystemName>) -> Result<Subscription, Halt> {
    let mut subscription = orders::live(draft, no, system)?;
    if std::mem::take(&mut subscription.cancel_at_period_end) {
        draft.note(Ruling::SubscriptionResumed);
        subscriptions::save(draft, subscription, News::default())?;
    }
    subscriptions::read(draft, no)
}

/// Starts the refund, and in the same commit ends the order's subscription, whatever becomes of the refund.
pub fn refund_and_end(draft: &mut Draft<'_>, caller: &Caller, request: &RefundRequest) -> Result<Refund, Halt> {
    let refund = requested::request(draft, caller, request)?;
    let mut order = draft.order(&request.order_no)?;
    let link = order
        .billing
        .clone()
        .ok_or_else(|| Refusal::BadOrder("end_subscription: this order belongs to no subscription".to_owned()))?;
    let mut subscription = subscriptions::read(draft, &link.subscription_no)?;
    if subscription.ending(draft.now).is_none() {
        orders::withdraw(draft, &mut subscription)?;
        mirrors::stop_renewals(draft, &mut subscription, true)?;
        // A store's subscription ends when the store says so, which it does once the refund has revoked it.
        if subscription.recurring_kind() == RecurringKind::StoreManaged {
            order.mirror.iter_mut().for_each(|link| link.refund_revokes = true);
            draft.put(order);
        } else {
            subscriptions::end(draft, &mut subscription, EndReason::Refunded);
        }
        subscriptions::save(draft, subscription, News::default())?;
    }
    Ok(refund)
}
