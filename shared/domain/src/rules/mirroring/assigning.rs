//! An operator gives a purchase to a customer: one that has no owner, or one that another customer has claimed.

use super::subscribed;
use crate::{
    Draft, Halt,
    model::*,
    rules::{
        checkout,
        effects::{mirrors, subscriptions},
        payments::success,
    },
};

/// Orders that are booked stay with their customer, because the money was theirs. The new owner gets an order of zero, so
/// that their system hears of it, and the subscription ends and starts again under their name.
pub fn assign(draft: &mut Draft<'_>, key: &MirrorKey, owner: &Owner) -> Result<Mirror, Halt> {
    let mut mirror = mirrors::read(draft, key)?;
    if owner.system.as_ref().is_none_or(|system| !draft.policy.systems.contains_key(system)) {
        return Err(Refusal::BadOrder("system: the config has none by this name".to_owned()).into());
    }
    if mirror.owner.as_ref().is_some_and(|present| present.is(owner)) {
        return Ok(mirror);
    }
    let is_movable = matches!(mirror.state, MirrorState::Unowned | MirrorState::Booked);
    if !is_movable || mirror.is_replaced || mirror.surplus_in.is_some() {
        return Err(Refusal::ActionNotAllowed(
            "only a purchase that is unowned, or booked and not replaced, can be assigned",
        )
        .into());
    }
    mirror.owner = Some(owner.clone());
    if let Some(order_no) = mirror.latest_order_no().cloned() {
        draft.note(Ruling::PurchaseMoved);
        let latest = draft.order(&order_no)?;
        mirror.order_no = Some(order_of_zero(draft, &mut mirror, owner, &latest)?);
    }
    mirrors::ask(draft, mirror);
    mirrors::read(draft, key)
}

fn order_of_zero(draft: &mut Draft<'_>, mirror: &mut Mirror, owner: &Owner, latest: &Order) -> Result<OrderNo, Halt> {
    let no = draft.policy.order_prefix.order_no(subscribed::random(draft, mirror, "moved"));
    let purchase = Purchase { quantity: latest.purchase.quantity, ..owner.buying(latest.purchase.sku.clone()) };
    let nothing = Money::zero(latest.price().currency());
    let mut order = Order::new(no.clone(), latest.subject.clone(), vec![nothing], purchase, draft.now..draft.now);
    order.stored_lines =
        latest.stored_lines.iter().map(|line| OrderLine { totals: vec![nothing], ..line.clone() }).collect();
    order.mirror = latest.mirror.clone();
    if let Some(link) = &latest.billing {
        let before = subscriptions::read(draft, &link.subscription_no)?;
        subscribed::detach(draft, mirror)?;
        let after = subscribed::for_plan(draft, mirror, owner, (&link.plan, &before.group))?;
        order.billing =
            Some(Box::new(BillingLink { subscription_no: after.no.clone(), role: OrderRole::First, ..*link.clone() }));
        subscribed::carry_over(draft, before, after, &no)?;
    }
    checkout::label(draft, &order);
    success::pay_with_nothing(draft, &mut order, "moved")?;
    draft.put(order);
    Ok(no)
}
