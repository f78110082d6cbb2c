//! Changing a subscription's plan or quantity. The old plan stays until the new one has been paid for.

use super::{charging, ending::When, orders};
use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
    rules::{
        checkout::routing,
        effects::{
            scheduling,
            subscriptions::{self, News},
        },
    },
};

#[derive(Debug, Clone)]
pub struct PlanChange {
    pub subscription_no: SubscriptionNo,
    pub system: Option<SystemName>,
    pub plan: Sku,
    /// By default, as it is.
    pub quantity: Option<u32>,
    pub when: When,
    /// For the order of a change that is made now. A repeat with the same number gets that order.
    pub order_no: OrderNo,
}

/// What is due for a change.
#[derive(Debug, Clone, PartialEq)]
pub struct Quote {
    pub amount: Money,
    pub order_no: Option<OrderNo>,
}

/// What [`change`] would cost, or why it would be refused. It writes nothing.
pub fn preview(draft: &Draft<'_>, request: &PlanChange) -> Result<Quote, Halt> {
    change(&mut draft.clone(), request).map(|quote| Quote { order_no: None, ..quote })
}

pub fn change(draft: &mut Draft<'_>, request: &PlanChange) -> Result<Quote, Halt> {
    let mut subscription = orders::live(draft, &request.subscription_no, request.system.as_ref())?;
    if let Some(order) = draft.read::<Order>(&request.order_no)? {
        let is_same = order.purchase.sku == request.plan
            && request.quantity.is_none_or(|quantity| quantity == order.purchase.quantity);
        let quote = Quote { amount: order.prices[0], order_no: Some(order.no) };
        return if is_same { Ok(quote) } else { Err(Refusal::IdempotencyConflict.into()) };
    }
    let plan = new_plan(draft, &subscription, request)?;
    if let Some(quote) = earlier_quote(draft, &subscription, request, &plan)? {
        return Ok(quote);
    }
    orders::withdraw_if_idle(draft, &mut subscription)?;
    let quote = match request.when {
        When::PeriodEnd => {
            draft.note(Ruling::ChangeScheduled);
            // Such a mandate states the price and the period that the buyer agreed to.
            let total = |plan: &Plan| Money::find(&plan.totals, subscription.currency).map(Money::minor);
            if subscription.has_window()
                && (plan.every != subscription.plan.every || total(&plan) > total(&subscription.plan))
            {
                subscriptions::release_mandate(draft, &mut subscription);
            }
            subscription.plan = plan;
            Quote { amount: Money::zero(subscription.currency), order_no: None }
        }
        When::Now => order_change(draft, &mut subscription, &plan, &request.order_no)?,
    };
    subscriptions::save(draft, subscription, News::default())?;
    Ok(quote)
}

fn new_plan(draft: &Draft<'_>, subscription: &Subscription, request: &PlanChange) -> Result<Plan, Halt> {
    let product = orders::active_product(draft, &request.plan)?;
    let quantity = request.quantity.unwrap_or(subscription.plan.quantity);
    let (plan, recurrence) = orders::plan_of(&product, quantity, &subscription.allowed_currencies)?;
    let why = if subscription.paid_through().is_none() {
        "the subscription has not been paid yet: create it again with the other plan"
    } else if subscription.cancel_at_period_end && request.when == When::Now {
        "the subscription is canceled: resume it first"
    } else if recurrence.group != subscription.group {
        "plan: it is of another group"
    } else if Money::find(&plan.totals, subscription.currency).is_none() {
        "plan: it has no price in the subscription's currency"
    } else {
        return Ok(plan);
    };
    Err(Refusal::ChangeNotPossible(why).into())
}

/// A repeat of a change that is made now gets the first one's order, so that it is never charged twice.
fn earlier_quote(
    draft: &mut Draft<'_>,
    subscription: &Subscription,
    request: &PlanChange,
    plan: &Plan,
) -> Result<Option<Quote>, Halt> {
    if request.when == When::PeriodEnd {
        return Ok(None);
    }
    let is_same =
        |order: &Order| order.billing.as_ref().is_some_and(|link| link.role == OrderRole::Change && link.plan == *plan);
    if let Some(order) =
        orders::open(draft, subscription)?.filter(|order| is_same(order) && order.is_on_sale(draft.now))
    {
        return Ok(Some(Quote { amount: order.prices[0], order_no: Some(order.no) }));
    }
    let held = subscription.period_at(draft.now).filter(|held| !held.is_trial && draft.now < held.dates.end);
    if held.is_some_and(|held| (&held.sku, held.quantity) == (&plan.sku, plan.quantity)) {
        return Err(Refusal::ChangeNotPossible("plan: the subscription has it already").into());
    }
    Ok(None)
}

fn order_change(
    draft: &mut Draft<'_>,
    subscription: &mut Subscription,
    plan: &Plan,
    order_no: &OrderNo,
) -> Result<Quote, Halt> {
    let full = Money::find(&plan.totals, subscription.currency).ok_or(Refusal::UnsupportedCurrency)?;
    let credit_minor = unused_value(draft, subscription)?;
    let amount = full.less(credit_minor);
    let mut order = orders::for_plan(draft, subscription, order_no.clone(), OrderRole::Change, plan);
    order.prices = vec![amount];
    order.terms.is_custom_total = true;
    if let Some(link) = &mut order.billing {
        link.credit_minor = credit_minor;
        link.replaces = subscription.periods.iter().map(|period| period.order_no.clone()).collect();
    }
    if amount.minor() == 0 || routing::list_price(draft.policy, None, &order).is_err() {
        let why = "the unused value leaves nothing that can be charged: change at period_end";
        return Err(Refusal::ChangeNotPossible(why).into());
    }
    draft.note(Ruling::ChangeOrdered);
    orders::store(draft, &order);
    draft.scoped(Some(Subject::Order(order_no.clone())), |draft| {
        scheduling::queue_at(draft, Work::ExpireOrder { order_no: order_no.clone() }, order.expires_at);
    });
    subscription.open_order = Some((order_no.clone(), OrderRole::Change));
    if !subscription.has_window() {
        charging::start(draft, subscription, order_no)?;
    }
    Ok(Quote { amount, order_no: Some(order.no) })
}

/// The value of the time that has been paid for and is still to come, in the subscription's currency.
fn unused_value(draft: &mut Draft<'_>, subscription: &Subscription) -> Result<u64, Halt> {
    let order_nos: Vec<_> = subscription.periods.iter().map(|period| period.order_no.clone()).collect();
    let orders = draft.read_all_unchecked::<Order>(&order_nos)?;
    let mut total = 0;
    for (period, order) in subscription.periods.iter().zip(orders.into_iter().flatten()) {
        if draft.now < period.dates.start && order.price().minor() == 0 {
            return Err(Refusal::ChangeNotPossible(
                "free time that is still to come would be lost: change at period_end",
            )
            .into());
        }
        let unused = period.dates.unused(worth(&order), draft.now);
        if unused > 0 && order.price().currency() != subscription.currency {
            let why = "the time that is left was paid for in another currency: change at period_end";
            return Err(Refusal::ChangeNotPossible(why).into());
        }
        total += unused;
    }
    Ok(total)
}

/// What was paid for the order in money and in credit, less the share of the money that has gone back or is in dispute.
fn worth(order: &Order) -> u64 {
    let credit_minor = order.billing.as_ref().map_or(0, |link| link.credit_minor);
    let Some(payment) = order.payment.as_ref().filter(|payment| payment.collected.minor() > 0) else {
        return credit_minor;
    };
    let disputes =
        order.disputes.iter().filter(|dispute| dispute.attempt == payment.attempt && dispute.blocks_refunds());
    let disputed: u64 = disputes.map(|dispute| dispute.amount.minor()).sum();
    let kept = payment.collected.less(order.refunded_minor() + order.reserved_minor() + disputed).minor();
    credit_minor + (u128::from(order.price().minor()) * u128::from(kept) / u128::from(payment.collected.minor())) as u64
}
