//! Creating an order.

use super::{
    opening::{self, Started},
    pricing::{self, Basket},
    promotions,
    routing::{self, Choice},
};
use crate::{
    Draft, Halt,
    model::*,
    rules::effects::{idempotency, scheduling},
};

#[derive(Debug, Clone)]
pub struct NewOrder {
    pub order_no: OrderNo,
    pub purchase: Purchase,
    pub expected_minor: Option<u64>,
}

/// Creates an order for one product, and begins its first session.
pub fn create(draft: &mut Draft<'_>, caller: &Caller, new: &NewOrder, choice: &Choice) -> Result<Started, Halt> {
    create_basket(draft, caller, new, &Basket::default(), choice)
}

/// The same as [`create`], for any order. One whose total is zero is paid at once, and has no session.
pub fn create_basket(
    draft: &mut Draft<'_>,
    caller: &Caller,
    new: &NewOrder,
    basket: &Basket,
    choice: &Choice,
) -> Result<Started, Halt> {
    if let Some(receipt) = idempotency::admit(draft, caller)? {
        return Ok(Started::Repeat(receipt));
    }
    // The number is random. So if an order has it, this request committed that order and the reply was lost.
    match draft.assume_absent::<Order>(&new.order_no) {
        Some(order) if order.sessions.is_empty() => return Ok(Started::Repeat(RequestResult::Paid(order.no))),
        Some(order) => return Ok(Started::Opening(Box::new(order), SessionNo(1))),
        None => {}
    }
    let policy = draft.policy;
    let mut order = unsaved_order(draft, new, basket, |order| Ok(routing::candidates(policy, choice, order)?[0].1))?;
    if order.payment.is_some() {
        return store_paid(draft, caller, new, order).map(Started::Repeat);
    }
    let route = routing::route(draft, choice, &order, &[])?;
    finalize_new_order(draft, &mut order, new, route.price)?;
    Ok(opening::begin_opening(draft, caller, order, route))
}

/// Creates an order for one product, with no session. The buyer chooses how to pay at `page_url`.
pub fn create_for_page(
    draft: &mut Draft<'_>,
    caller: &Caller,
    new: &NewOrder,
    currency: Option<Currency>,
    page_url: &str,
) -> Result<RequestResult, Halt> {
    create_basket_for_page(draft, caller, (new, &Basket::default()), currency, page_url)
}

/// The same as [`create_for_page`], for any order.
pub fn create_basket_for_page(
    draft: &mut Draft<'_>,
    caller: &Caller,
    (new, basket): (&NewOrder, &Basket),
    currency: Option<Currency>,
    page_url: &str,
) -> Result<RequestResult, Halt> {
    if let Some(receipt) = idempotency::admit(draft, caller)? {
        return Ok(receipt);
    }
    match draft.assume_absent::<Order>(&new.order_no) {
        Some(order) if order.payment.is_some() => return Ok(RequestResult::Paid(order.no)),
        Some(order) => return Ok(page_offer(&order, page_url)),
        None => {}
    }
    let policy = draft.policy;
    let mut order = unsaved_order(draft, new, basket, |order| routing::list_price(policy, currency, order))?;
    if order.payment.is_some() {
        return store_paid(draft, caller, new, order);
    }
    let price = order.prices[0];
    finalize_new_order(draft, &mut order, new, price)?;
    scheduling::queue_at(draft, Work::ExpireOrder { order_no: order.no.clone() }, order.expires_at);
    let receipt = page_offer(&order, page_url);
    idempotency::remember(draft, caller, receipt.clone(), None);
    draft.put(order);
    Ok(receipt)
}

/// Sends the buyer of an existing order to the page. Its sessions stay as they are.
pub fn retry_on_page(draft: &mut Draft<'_>, order_no: &OrderNo, page_url: &str) -> Result<RequestResult, Halt> {
    let order = draft.order_as_subject(order_no)?;
    if !order.is_on_sale(draft.now) {
        return Err(Refusal::OrderNotPending.into());
    }
    Ok(page_offer(&order, page_url))
}

fn page_offer(order: &Order, page_url: &str) -> RequestResult {
    let offer = Offer { render: Render::Redirect { url: page_url.to_owned() }, expires_at: order.expires_at };
    RequestResult::Offered(order.no.clone(), offer)
}

/// `offered` gives the price that the order would be offered at, which is put first.
fn unsaved_order(
    draft: &mut Draft<'_>,
    new: &NewOrder,
    basket: &Basket,
    offered: impl Fn(&Order) -> Result<Money, Refusal>,
) -> Result<Order, Halt> {
    draft.set_subject(Some(Subject::Order(new.order_no.clone())));
    let (lines, totals) = pricing::price(draft, &new.purchase, basket)?;
    let subject = basket.subject.clone().unwrap_or_else(|| pricing::subject_of(&lines));
    let deadline = draft.now + basket.ttl.unwrap_or(draft.policy.timing.order_ttl);
    let mut order = Order::new(new.order_no.clone(), subject, totals, new.purchase.clone(), draft.now..deadline);
    order.terms = terms_of(draft.policy, basket)?;
    if order.terms.fixes_region {
        order.purchase.region.get_or_insert_with(|| draft.policy.region.clone());
    }
    if order.lines() != lines {
        order.stored_lines = lines;
    }
    let mut price = offered(&order)?;
    if let Some(code) = &basket.promotion_code {
        promotions::apply(draft, &mut order, code)?;
        price = offered(&order).map_err(|refusal| match refusal {
            Refusal::UnsupportedCurrency => Refusal::PromotionNotValid(promotions::NO_AMOUNT),
            other => other,
        })?;
    }
    promotions::offer_at(draft, &mut order, price)?;
    Ok(order)
}

pub(crate) fn terms_of(policy: &Policy, basket: &Basket) -> Result<Terms, Refusal> {
    if let Some(unknown) = basket.allowed_methods.iter().find(|method| routing::accounts_of(policy, method).is_empty())
    {
        return Err(Refusal::UnknownAllowedMethod(unknown.clone()));
    }
    Ok(Terms {
        methods: basket.allowed_methods.clone(),
        fixes_region: !basket.allowed_methods.is_empty() || !basket.allowed_currencies.is_empty(),
        has_own_subject: basket.subject.is_some(),
        is_custom_total: basket.items.len() > 1 || basket.items.iter().any(|item| item.unit_price.is_some()),
        code_tries_left: basket.takes_code.then_some(MAX_WRONG_CODES),
    })
}

fn store_paid(draft: &mut Draft<'_>, caller: &Caller, new: &NewOrder, mut order: Order) -> Result<RequestResult, Halt> {
    let nothing = order.prices[0];
    finalize_new_order(draft, &mut order, new, nothing)?;
    let receipt = RequestResult::Paid(order.no.clone());
    idempotency::remember(draft, caller, receipt.clone(), None);
    draft.put(order);
    Ok(receipt)
}

/// Checks the price that a new order is offered at, puts it first among its prices, and labels the order.
fn finalize_new_order(draft: &mut Draft<'_>, order: &mut Order, new: &NewOrder, price: Money) -> Result<(), Halt> {
    if new.expected_minor.is_some_and(|expected| expected != price.minor()) {
        return Err(Refusal::PriceChanged(price).into());
    }
    order.prices.sort_by_key(|other| *other != price);
    label(draft, order);
    Ok(())
}

/// Makes a new order the subject, and lets it be found by its reference and its customer.
pub(crate) fn label(draft: &mut Draft<'_>, order: &Order) {
    draft.set_subject(Some(Subject::Order(order.no.clone())));
    let Purchase { biz_ref, customer_id, customer_email, .. } = &order.purchase;
    for text in [biz_ref, customer_id, customer_email].into_iter().flatten() {
        draft.put(Label::new(text, &order.no, draft.now));
    }
}
