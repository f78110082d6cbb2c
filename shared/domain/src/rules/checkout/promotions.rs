//! Applying a promotion to an order. The discount is frozen on the order, and its use is held from the same commit.

use super::{pricing, routing};
use crate::{
    Draft, Halt,
    model::*,
    rules::{
        effects::{counters, saving},
        payments::success,
    },
};

/// Adds or replaces promotions by code. Their counts of uses are other items, and stay.
pub fn put(draft: &mut Draft<'_>, promotions: &[Promotion]) -> Result<(), Halt> {
    promotions.iter().for_each(|promotion| draft.put(promotion.clone()));
    Ok(())
}

/// Lowers the order's prices, and drops any currency that the promotion has no amount in.
pub(crate) fn apply(draft: &mut Draft<'_>, order: &mut Order, code: &PromotionCode) -> Result<(), Halt> {
    let not_valid = |why| Halt::from(Refusal::PromotionNotValid(why));
    let promotion =
        draft.read_unchecked::<Promotion>(&code.folded())?.filter(|promotion| promotion.is_running(draft.now));
    let promotion = promotion.ok_or_else(|| not_valid("no promotion with this code is running"))?;
    let lines = order.lines();
    let covered: Vec<_> = lines.iter().filter(|line| promotion.covers(&line.sku)).collect();
    if covered.is_empty() {
        return Err(not_valid("it covers none of the order's products"));
    }
    let mut amounts = Vec::new();
    let mut prices = Vec::new();
    for price in &order.prices {
        let Some(discount) = promotion.discount_on(pricing::total_of(covered.iter().copied(), price.currency())?)
        else {
            continue;
        };
        // The total must stay one that each channel can charge exactly, such as whole rupiah.
        let odd_minor =
            if discount == *price { 0 } else { discount.minor() % step_minor(draft.policy, price.currency()) };
        amounts.push(discount.less(odd_minor));
        prices.push(price.less(discount.minor() - odd_minor));
    }
    if prices.is_empty() {
        return Err(not_valid(NO_AMOUNT));
    }
    let counters = take_use(draft, &promotion, order)?;
    draft.note(Ruling::PromotionApplied);
    order.stored_lines = lines;
    order.prices = prices;
    order.terms.is_custom_total = true;
    order.discount = Some(Discount { code: promotion.code, amounts, counters, is_held: true });
    Ok(())
}

pub(crate) const NO_AMOUNT: &str = "it has no amount in the currency that the order would be paid in";

fn step_minor(policy: &Policy, currency: Currency) -> u64 {
    policy.accounts.iter().map(|account| account.chargeable_in(currency).step_minor).max().unwrap_or(1)
}

/// Counts the use, and gives the counts that it went to.
fn take_use(draft: &mut Draft<'_>, promotion: &Promotion, order: &Order) -> Result<Vec<CounterKey>, Halt> {
    let own = order.purchase.customer().map(|customer| Counter::of_customer(&promotion.code, &customer));
    if let Some(limit) = promotion.max_uses_per_customer {
        let own = own
            .as_ref()
            .ok_or(Refusal::PromotionNotValid("it is limited for each customer, so the order needs customer.id"))?;
        if draft.read_unchecked::<Counter>(own)?.is_some_and(|counter| counter.uses >= limit.get()) {
            return Err(Refusal::PromotionUsedUp(
                "all this customer's uses are taken, by orders that are paid or can still be",
            )
            .into());
        }
    }
    let shards = Counter::of_promotion(&promotion.code);
    let shard = match promotion.max_uses {
        Some(limit) => counters::shard_with_room(draft, &shards, limit.get())?,
        None => Some(counters::any_shard(&shards, &order.no)),
    };
    let keys: Vec<_> =
        [shard.ok_or(Refusal::PromotionUsedUp("all its uses are taken, by orders that are paid or can still be"))?]
            .into_iter()
            .chain(own)
            .collect();
    keys.iter().try_for_each(|key| counters::add_one(draft, key))?;
    Ok(keys)
}

/// Puts the price that the order is offered at first. If that is zero the order is paid, and otherwise no buyer may move
/// it to a currency in which the discount happens to leave nothing.
pub(super) fn offer_at(draft: &mut Draft<'_>, order: &mut Order, price: Money) -> Result<(), Halt> {
    order.prices.sort_by_key(|other| *other != price);
    if price.minor() > 0 {
        order.prices.retain(|other| other.minor() > 0);
        return Ok(());
    }
    draft.note(Ruling::PaidFree);
    success::pay_with_nothing(draft, order, "free")
}

/// What came of a code that a buyer typed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entered {
    Applied,
    NotValid,
    UsedUp,
    /// The total would be too little for any method.
    UnderMinimum,
    /// The order takes no code now.
    Closed,
}

/// Applies a code from the pay page. Unlike a refusal, a wrong code is stored, because it uses up a try.
pub fn enter(draft: &mut Draft<'_>, order_no: &OrderNo, typed: &str) -> Result<Entered, Halt> {
    let mut order = draft.order_as_subject(order_no)?;
    let code = PromotionCode::typed(typed).map(|code| code.folded());
    if order.discount.as_ref().is_some_and(|discount| Some(discount.code.folded()) == code) {
        return Ok(Entered::Applied);
    }
    if !order.takes_code(draft.now) {
        return Ok(Entered::Closed);
    }
    let mut tried = draft.clone();
    let entered = match code.map(|code| apply_on_page(&mut tried, order.clone(), &code)) {
        Some(Ok(())) => {
            *draft = tried;
            return Ok(Entered::Applied);
        }
        Some(Err(unread @ Halt::Unread(_))) => return Err(unread),
        Some(Err(Halt::Refused(Refusal::PromotionUsedUp(_)))) => Entered::UsedUp,
        Some(Err(Halt::Refused(Refusal::UnderMinimum { .. }))) => Entered::UnderMinimum,
        Some(Err(Halt::Refused(_))) | None => Entered::NotValid,
    };
    draft.note(Ruling::WrongCodeTyped);
    order.terms.code_tries_left = order.terms.code_tries_left.map(|left| left - 1);
    draft.put(order);
    Ok(entered)
}

fn apply_on_page(draft: &mut Draft<'_>, mut order: Order, code: &PromotionCode) -> Result<(), Halt> {
    apply(draft, &mut order, code)?;
    let shown = routing::list_price(draft.policy, Some(order.prices[0].currency()), &order);
    let price = shown.or_else(|_| routing::list_price(draft.policy, None, &order))?;
    offer_at(draft, &mut order, price)?;
    saving::save(draft, order)
}
