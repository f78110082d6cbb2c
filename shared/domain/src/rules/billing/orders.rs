//! Making and canceling a subscription's orders.

use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
    rules::{checkout, effects::subscriptions},
};

/// The subscription, if it is this system's. `None` means an operator or the buyer's portal.
pub(super) fn own(
    draft: &mut Draft<'_>,
    no: &SubscriptionNo,
    system: Option<&SystemName>,
) -> Result<Subscription, Halt> {
    let subscription = subscriptions::read(draft, no)?;
    if system.is_some() && system != subscription.purchase.system.as_ref() {
        return Err(Refusal::SubscriptionNotFound.into());
    }
    Ok(subscription)
}

/// The same as [`own`], for one that we run and that has not ended.
pub(super) fn live(
    draft: &mut Draft<'_>,
    no: &SubscriptionNo,
    system: Option<&SystemName>,
) -> Result<Subscription, Halt> {
    let subscription = own(draft, no, system)?;
    if subscription.ending(draft.now).is_some() {
        return Err(Refusal::SubscriptionEnded.into());
    }
    Ok(run_by_us(subscription)?)
}

pub(super) fn run_by_us(subscription: Subscription) -> Result<Subscription, Refusal> {
    if subscription.mirror.is_some() { Err(Refusal::ManagedElsewhere { manage_url: None }) } else { Ok(subscription) }
}

/// So many of the product, at the catalogue's prices in those currencies that are allowed.
pub(super) fn plan_of(product: &Product, quantity: u32, allowed: &[Currency]) -> Result<(Plan, Recurrence), Refusal> {
    let recurrence =
        product.recurrence.clone().ok_or_else(|| Refusal::BadOrder("plan: this product is not a plan".to_owned()))?;
    let prices = product.prices.iter().filter(|price| allowed.is_empty() || allowed.contains(&price.currency()));
    let totals: Vec<_> =
        prices.map(|price| price.times(quantity)).collect::<Result<_, _>>().map_err(|_| Refusal::TotalTooLarge)?;
    if totals.is_empty() {
        return Err(Refusal::NoCommonCurrency("allowed_currencies: the plan has no price in any of them"));
    }
    let Product { sku, name, names, .. } = product.clone();
    Ok((Plan { sku, name, names, quantity, every: recurrence.every, totals }, recurrence))
}

pub(super) fn active_product(draft: &Draft<'_>, sku: &Sku) -> Result<Product, Halt> {
    Ok(draft.read_unchecked::<Product>(sku)?.filter(|product| product.active).ok_or(Refusal::ProductNotFound)?)
}

/// A number for an order that no request makes. It is as hard to guess as the subscription's own.
pub(super) fn new_no(draft: &Draft<'_>, subscription: &Subscription) -> OrderNo {
    let half = |name: &str| Digest::of([name, subscription.no.as_str(), &draft.random.to_string()]).number();
    draft.policy.order_prefix.order_no(u128::from(half("high")) << 64 | u128::from(half("low")))
}

/// An order for one period of the plan at its full price. It lasts for `order_ttl`.
pub(super) fn for_plan(
    draft: &Draft<'_>,
    subscription: &Subscription,
    no: OrderNo,
    role: OrderRole,
    plan: &Plan,
) -> Order {
    let mut purchase = Purchase { sku: plan.sku.clone(), quantity: plan.quantity, ..subscription.purchase.clone() };
    for url in [&mut purchase.return_url, &mut purchase.cancel_url].into_iter().flatten() {
        name_order(url, &no);
    }
    let times = draft.now..draft.now + draft.policy.timing.order_ttl;
    let mut order = Order::new(no, plan.name.clone(), plan.totals.clone(), purchase, times);
    order.prices.sort_by_key(|price| price.currency() != subscription.currency);
    order.terms = subscription.terms.clone();
    let follows = subscription.paid_through().filter(|_| role != OrderRole::Change);
    order.billing =
        Some(Box::new(BillingLink { follows, ..BillingLink::new(subscription.no.clone(), role, plan.clone()) }));
    order
}

/// The query of a way back ends with the first order's number. Each later order puts its own there.
fn name_order(url: &mut String, no: &OrderNo) {
    const PARAMETER: &str = "order_no=";
    let end = url.find('#').unwrap_or(url.len());
    if let Some(start) = url[..end].rfind(PARAMETER) {
        url.replace_range(start + PARAMETER.len()..end, no.as_str());
    }
}

/// Makes the order one for no money, that gives this length of time.
pub(super) fn make_free(order: &mut Order, length: Interval) {
    let clear =
        |amounts: &mut Vec<Money>| amounts.iter_mut().for_each(|amount| *amount = Money::zero(amount.currency()));
    clear(&mut order.prices);
    order.stored_lines.clear();
    order.discount.iter_mut().for_each(|discount| clear(&mut discount.amounts));
    order.billing.iter_mut().for_each(|link| link.length = length);
}

/// Stores a new order, and lets it be found by its reference and its customer.
pub(super) fn store(draft: &mut Draft<'_>, order: &Order) {
    draft.scoped(None, |draft| checkout::label(draft, order));
    draft.put(order.clone());
}

/// The subscription's open order, if that is still pending.
pub(super) fn open(draft: &mut Draft<'_>, subscription: &Subscription) -> Result<Option<Order>, Halt> {
    let order = subscription.open_order.as_ref().map(|(order_no, _)| draft.order(order_no)).transpose()?;
    Ok(order.filter(Order::is_pending))
}

/// Cancels the open order, which frees its period to be ordered again. A charge that is not yet prepared is never made.
pub(crate) fn withdraw(draft: &mut Draft<'_>, subscription: &mut Subscription) -> Result<(), Halt> {
    if let Some(order) = open(draft, subscription)? {
        let token = FencingToken(draft.random);
        draft.scoped(Some(Subject::Order(order.no.clone())), |draft| checkout::cancel_pending(draft, order, token))?;
        // A buyer who renews by hand needs the next order's link.
        subscription.renewal.is_reminded &= subscription.will_charge();
    }
    subscription.open_order = None;
    subscription.charge = None;
    Ok(())
}

/// The same as [`withdraw`], but it is refused while the order has money on its way.
pub(super) fn withdraw_if_idle(draft: &mut Draft<'_>, subscription: &mut Subscription) -> Result<(), Halt> {
    if open(draft, subscription)?.is_some_and(|order| order.payment_in_progress()) {
        return Err(Refusal::PaymentInProgress.into());
    }
    withdraw(draft, subscription)
}
