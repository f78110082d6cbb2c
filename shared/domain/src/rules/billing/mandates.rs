//! Collecting a new mandate, and fetching the one that a session has saved.

use super::orders;
use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
    rules::{
        checkout::routing,
        effects::{
            ownership,
            scheduling::{self, Step, Verdict},
            subscriptions::{self, News},
        },
    },
};

/// Makes an order for no money, whose session saves a mandate in place of the present one. It sends no webhooks.
pub fn collect(draft: &mut Draft<'_>, no: &SubscriptionNo, order_no: &OrderNo) -> Result<(), Halt> {
    let subscription = orders::live(draft, no, None)?;
    if draft.assume_absent::<Order>(order_no).is_none() {
        let order = order_to_collect(draft, &subscription, order_no.clone())?;
        draft.set_subject(Some(Subject::Order(order_no.clone())));
        scheduling::queue_at(draft, Work::ExpireOrder { order_no: order_no.clone() }, order.expires_at);
        draft.put(order);
    }
    Ok(())
}

/// Whether [`collect`] would be accepted.
pub fn can_collect(draft: &mut Draft<'_>, no: &SubscriptionNo) -> Result<bool, Halt> {
    let subscription = subscriptions::read(draft, no)?;
    let order_no = orders::new_no(draft, &subscription);
    let is_ours = subscription.ending(draft.now).is_none() && subscription.mirror.is_none();
    Ok(is_ours && order_to_collect(draft, &subscription, order_no).is_ok())
}

fn order_to_collect(draft: &Draft<'_>, subscription: &Subscription, order_no: OrderNo) -> Result<Order, Refusal> {
    subscription.paid_through().ok_or(Refusal::ChangeNotPossible("the subscription has not been paid yet"))?;
    let mut order = orders::for_plan(draft, subscription, order_no, OrderRole::NewMandate, &subscription.plan);
    let benefit = subscription.next_benefit();
    order
        .prices
        .retain(|price| benefit.is_none_or(|benefit| Money::find(&benefit.amounts, price.currency()).is_some()));
    orders::make_free(&mut order, subscription.plan.every);
    order.purchase.system = None;
    let price = routing::list_price(draft.policy, Some(subscription.currency), &order)
        .or_else(|_| routing::list_price(draft.policy, None, &order))
        .map_err(|_| Refusal::ChangeNotPossible("no method of this subscription can be saved"))?;
    order.prices.sort_by_key(|other| *other != price);
    Ok(order)
}

/// The `fetch_mandate` task.
pub(crate) fn next_step(draft: &mut Draft<'_>, order_no: &OrderNo, no: SessionNo) -> Result<Step, Halt> {
    let order = draft.order(order_no)?;
    let session = order.handle(no).ok_or(Refusal::OrderNotFound)?;
    Ok(Step::Call(OutboundCall::FetchMandate(order[no].source.clone(), session)))
}

pub(crate) fn finish(
    draft: &mut Draft<'_>,
    task: &Task,
    order_no: &OrderNo,
    no: SessionNo,
    reply: &Reply,
) -> Result<Verdict, Halt> {
    let Reply::Mandate(mandate) = reply else { return Ok(scheduling::waiting_or_failed(draft, task, reply)) };
    keep(draft, order_no, no, mandate.clone()).map(|()| Verdict::Done)
}

/// Keeps the mandate if the subscription is still waiting for it, and otherwise releases it. With none, the buyer renews
/// by hand.
pub(crate) fn keep(
    draft: &mut Draft<'_>,
    order_no: &OrderNo,
    no: SessionNo,
    mandate: Option<Mandate>,
) -> Result<(), Halt> {
    let order = draft.order(order_no)?;
    let link = order.billing.as_ref().ok_or(Refusal::SubscriptionNotFound)?;
    let mut subscription = subscriptions::read(draft, &link.subscription_no)?;
    if subscription.mandate != MandateState::Awaited(order_no.clone(), no) {
        mandate.into_iter().for_each(|mandate| subscriptions::release(draft, &subscription.no, mandate));
        return Ok(());
    }
    draft.note(Ruling::MandateSaved);
    // The buyer can end a mandate of this kind in their own app, and the channel then names nothing else.
    if let Some(mandate) = mandate.as_ref().filter(|mandate| mandate.window_ms.is_some()) {
        ownership::take(draft, &claim_of(&mandate.source, &mandate.reference), Holder::Ours(order_no.clone(), no))?;
    }
    subscription.mandate = mandate.map_or(MandateState::None, MandateState::Usable);
    let charge_at = subscription.next_charge_at(&draft.policy.billing.retry_after, draft.policy.billing.end_after);
    let is_due =
        subscription.status(draft.now) == SubscriptionStatus::PastDue || charge_at.is_some_and(|at| at <= draft.now);
    subscriptions::save(draft, subscription, News::default())?;
    if is_due { subscriptions::wake(draft, &link.subscription_no) } else { Ok(()) }
}

fn claim_of(source: &Source, mandate: &MandateRef) -> ClaimKey {
    ClaimKey::session(&source.channel, &SessionRef(format!("mandate:{}", Digest::of([mandate.as_str()])).into()))
}

/// The buyer has ended the mandate at its channel, so from now on they renew by hand.
pub(crate) fn revoke(draft: &mut Draft<'_>, source: &Source, reference: &MandateRef) -> Result<Outcome, Halt> {
    let Some(Holder::Ours(order_no, _)) = ownership::holder(draft, &claim_of(source, reference))? else {
        return Ok(Outcome::Ignored);
    };
    let link = draft.order_as_subject(&order_no)?.billing.ok_or(Refusal::SubscriptionNotFound)?;
    let mut subscription = subscriptions::read(draft, &link.subscription_no)?;
    if subscription.mandate.held().is_none_or(|mandate| mandate.reference != *reference) {
        return Ok(Outcome::Duplicate);
    }
    subscription.mandate = MandateState::None;
    subscriptions::save(draft, subscription, News::default())?;
    subscriptions::wake(draft, &link.subscription_no).map(|()| Outcome::Applied)
}
