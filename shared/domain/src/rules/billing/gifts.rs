//! Periods that cost nothing: a redeemed code for a plan, and an operator's free days. Each is an order of zero.

use super::{orders, subscribing};
use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
    rules::{
        checkout::redemption::{self, Redemption},
        effects::subscriptions,
        payments::success,
    },
};

/// Spends the code, and gives its paid order. A code for a plan starts a subscription, or extends the customer's own.
pub fn redeem(draft: &mut Draft<'_>, caller: &Caller, request: &Redemption) -> Result<Order, Halt> {
    redemption::redeem(draft, caller, request, redeem_plan)
}

fn redeem_plan(
    draft: &mut Draft<'_>,
    order_no: &OrderNo,
    purchase: Purchase,
    product: &Product,
) -> Result<Order, Halt> {
    let (plan, recurrence) = orders::plan_of(product, 1, &[])?;
    let subscriber = subscriptions::subscriber(draft, &purchase)?;
    let subscription = match subscribing::live_in(draft, &subscriber, &recurrence.group)? {
        Some(live) if live.paid_through().is_some() => {
            let live = orders::run_by_us(live)?;
            // Otherwise a code for the cheapest plan would pay for the dearest, or one seat's for fifty.
            if (&live.plan.sku, live.plan.quantity) != (&plan.sku, 1) {
                return Err(Refusal::ChangeNotPossible(
                    "the code is for another plan or quantity than the customer has",
                )
                .into());
            }
            live
        }
        incomplete => {
            incomplete.map(|incomplete| subscribing::replace(draft, incomplete)).transpose()?;
            let half =
                |name: &str| u128::from(Digest::of([name, order_no.as_str(), &draft.random.to_string()]).number());
            let no = SubscriptionNo::random(half("high") << 64 | half("low"));
            let mut new = subscribing::new(draft, &no, purchase.clone(), plan.clone(), recurrence.group)?;
            new.currency = redemption::usual_currency(draft.policy, product)?;
            subscribing::store_new(draft, new)?;
            subscriptions::read(draft, &no)?
        }
    };
    let order = orders::for_plan(draft, &subscription, order_no.clone(), OrderRole::Code, &subscription.plan);
    give(draft, subscription, Order { purchase, ..order }, plan.every, "code")
}

/// Adds free time after the last period, which moves the next charge. A repeat with the same `order_no` adds no more.
pub fn give_free_time(
    draft: &mut Draft<'_>,
    no: &SubscriptionNo,
    length: Interval,
    order_no: &OrderNo,
) -> Result<Subscription, Halt> {
    if let Some(order) = draft.read::<Order>(order_no)? {
        if order.billing.is_none_or(|link| link.length != length) {
            return Err(Refusal::IdempotencyConflict.into());
        }
    } else {
        let subscription = orders::live(draft, no, None)?;
        let last =
            subscription.periods.last().ok_or(Refusal::ChangeNotPossible("the subscription has not been paid yet"))?;
        let plan = Plan { sku: last.sku.clone(), quantity: last.quantity, ..subscription.plan.clone() };
        let order = orders::for_plan(draft, &subscription, order_no.clone(), OrderRole::FreeDays, &plan);
        give(draft, subscription, order, length, "free")?;
    }
    subscriptions::read(draft, no)
}

fn give(
    draft: &mut Draft<'_>,
    mut subscription: Subscription,
    mut order: Order,
    length: Interval,
    how: &str,
) -> Result<Order, Halt> {
    if subscription.periods.iter().filter(|period| draft.now < period.dates.end).count() >= MAX_PERIODS_HELD {
        return Err(
            Refusal::ChangeNotPossible("the subscription is paid for 60 periods ahead, which is the most").into()
        );
    }
    orders::withdraw_if_idle(draft, &mut subscription)?;
    draft.put(subscription);
    orders::make_free(&mut order, length);
    draft.set_subject(Some(Subject::Order(order.no.clone())));
    success::pay_with_nothing(draft, &mut order, how)?;
    orders::store(draft, &order);
    Ok(order)
}
