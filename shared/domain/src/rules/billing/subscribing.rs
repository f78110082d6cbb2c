//! Starting a subscription. A customer has one at a time in a group, and one trial there ever.

use super::orders;
use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
    rules::{
        checkout::{
            self, Started,
            pricing::Basket,
            promotions,
            routing::{self, Choice},
        },
        effects::{
            idempotency, scheduling,
            subscriptions::{self, News},
        },
    },
};

#[derive(Debug, Clone)]
pub struct Signup {
    /// These two are used unless the customer has the same signup under way.
    pub subscription_no: SubscriptionNo,
    pub order_no: OrderNo,
    /// Its `sku` is the plan's. It must have a system and a customer's id.
    pub purchase: Purchase,
    pub wants_trial: bool,
    pub allowed_methods: Vec<Method>,
    pub allowed_currencies: Vec<Currency>,
    pub promotion_code: Option<PromotionCode>,
}

/// Creates the subscription and its first order, and begins that order's session. With `page_of`, which gives an order's
/// pay page, the buyer chooses the method there, and only the choice's currency counts.
pub fn subscribe(
    draft: &mut Draft<'_>,
    caller: &Caller,
    signup: &Signup,
    choice: &Choice,
    page_of: Option<&dyn Fn(&OrderNo) -> String>,
) -> Result<Started, Halt> {
    if let Some(receipt) = idempotency::admit(draft, caller)? {
        return Ok(Started::Repeat(receipt));
    }
    let order_no = first_order(draft, signup, choice, page_of.is_some())?;
    if draft.order(&order_no)?.payment.is_some() {
        return Ok(Started::Repeat(RequestResult::Paid(order_no)));
    }
    let Some(page_of) = page_of else { return checkout::retry(draft, caller, &order_no, choice, false) };
    let receipt = checkout::retry_on_page(draft, &order_no, &page_of(&order_no))?;
    let deadline = draft.order(&order_no)?.expires_at;
    scheduling::queue_at(draft, Work::ExpireOrder { order_no }, deadline);
    idempotency::remember(draft, caller, receipt.clone(), None);
    Ok(Started::Repeat(receipt))
}

fn first_order(draft: &mut Draft<'_>, signup: &Signup, choice: &Choice, is_for_page: bool) -> Result<OrderNo, Halt> {
    let product = orders::active_product(draft, &signup.purchase.sku)?;
    let (plan, recurrence) = orders::plan_of(&product, signup.purchase.quantity, &signup.allowed_currencies)?;
    let subscriber = subscriptions::subscriber(draft, &signup.purchase)?;
    // The number is random. So if the customer has it, this request has been committed and the reply was lost.
    if subscriber.latest.values().chain(&subscriber.earlier).any(|no| *no == signup.subscription_no) {
        return Ok(signup.order_no.clone());
    }
    let trial = recurrence.trial.filter(|_| signup.wants_trial && !subscriber.trials.contains(&recurrence.group));
    let trial = trial.filter(|_| !leaves_trial_to_source(draft.policy, &choice.method, signup));
    let role = if trial.is_some() { OrderRole::Trial } else { OrderRole::First };
    if let Some(incomplete) = incomplete_in(draft, &subscriber, &recurrence.group)? {
        let order = orders::open(draft, &incomplete)?.filter(|order| order.is_on_sale(draft.now));
        if let Some(order) = order.filter(|order| is_same(order, signup, role)) {
            draft.note(Ruling::SignupRepeated);
            return Ok(order.no);
        }
        replace(draft, incomplete)?;
    }

    let mut subscription = new(draft, &signup.subscription_no, signup.purchase.clone(), plan, recurrence.group)?;
    let basket = Basket {
        allowed_methods: signup.allowed_methods.clone(),
        allowed_currencies: signup.allowed_currencies.clone(),
        ..Basket::default()
    };
    subscription.terms = checkout::terms_of(draft.policy, &basket)?;
    subscription.allowed_currencies = basket.allowed_currencies;
    if subscription.terms.fixes_region {
        subscription.purchase.region.get_or_insert_with(|| draft.policy.region.clone());
    }
    let mut order = orders::for_plan(draft, &subscription, signup.order_no.clone(), role, &subscription.plan);
    if let Some(code) = &signup.promotion_code {
        subscription.benefit = take_promotion(draft, &mut order, code)?;
    }
    let price = if is_for_page {
        routing::list_price(draft.policy, choice.currency, &order)?
    } else {
        routing::candidates(draft.policy, choice, &order)?[0].1
    };
    order.prices.sort_by_key(|other| *other != price);
    // Otherwise the buyer could move to a currency in which the discount covers the price.
    order.prices.retain(|other| other.minor() > 0 || price.minor() == 0);
    if let Some(benefit) = &mut subscription.benefit {
        benefit.amounts.retain(|amount| Money::find(&order.prices, amount.currency()).is_some());
    }
    trial.into_iter().for_each(|length| orders::make_free(&mut order, length));
    (subscription.method, subscription.currency) = (choice.method.clone(), price.currency());
    subscription.open_order = Some((order.no.clone(), role));
    orders::store(draft, &order);
    store_new(draft, subscription)?;
    Ok(order.no)
}

/// A store has its own offers. A channel that runs the plan gives a trial only by a price that has one.
fn leaves_trial_to_source(policy: &Policy, method: &Method, signup: &Signup) -> bool {
    let sku = &signup.purchase.sku;
    let is_at_its_price = signup.purchase.quantity == 1 && signup.promotion_code.is_none();
    let first = routing::accounts_of(policy, method).into_iter().find(|account| account.enabled);
    first.and_then(|account| account.mirroring.as_ref()).is_some_and(|source| {
        source.is_store()
            || (is_at_its_price && source.product(sku, false).is_some() && source.product(sku, true).is_none())
    })
}

fn is_same(order: &Order, signup: &Signup, role: OrderRole) -> bool {
    let code = order.discount.as_ref().map(|discount| discount.code.folded());
    (&order.purchase.sku, order.purchase.quantity) == (&signup.purchase.sku, signup.purchase.quantity)
        && code == signup.promotion_code.as_ref().map(PromotionCode::folded)
        && order.billing.as_ref().is_some_and(|link| link.role == role)
}

/// The customer's subscription in the group that was never paid. One that is live refuses another.
fn incomplete_in(draft: &mut Draft<'_>, subscriber: &Subscriber, group: &Group) -> Result<Option<Subscription>, Halt> {
    match live_in(draft, subscriber, group)? {
        Some(live) if live.paid_through().is_some() => Err(Refusal::AlreadySubscribed.into()),
        incomplete => Ok(incomplete),
    }
}

/// Of several, it is one that has been paid.
pub(super) fn live_in(
    draft: &mut Draft<'_>,
    subscriber: &Subscriber,
    group: &Group,
) -> Result<Option<Subscription>, Halt> {
    Ok(subscriptions::live_in(draft, subscriber, group)?.into_iter().max_by_key(Subscription::paid_through))
}

/// Ends an incomplete subscription, so that another can take its place.
pub(super) fn replace(draft: &mut Draft<'_>, mut incomplete: Subscription) -> Result<(), Halt> {
    orders::withdraw_if_idle(draft, &mut incomplete)?;
    subscriptions::end(draft, &mut incomplete, EndReason::Replaced);
    subscriptions::save(draft, incomplete, News::default())
}

/// Applies the promotion to the first order, which holds its use, and gives what it does for the paid periods.
fn take_promotion(draft: &mut Draft<'_>, order: &mut Order, code: &PromotionCode) -> Result<Option<Benefit>, Halt> {
    promotions::apply(draft, order, code)?;
    let periods = draft.read_unchecked::<Promotion>(&code.folded())?.and_then(|promotion| promotion.periods);
    let covers = (order.purchase.sku.clone(), order.purchase.quantity);
    let periods_left = periods.map_or(1, u32::from);
    Ok(order.discount.clone().map(|Discount { code, amounts, .. }| Benefit { code, amounts, covers, periods_left }))
}

/// An incomplete subscription with no order, which has become the customer's latest in its group.
pub(super) fn new(
    draft: &mut Draft<'_>,
    no: &SubscriptionNo,
    purchase: Purchase,
    plan: Plan,
    group: Group,
) -> Result<Subscription, Halt> {
    let mut subscriber = subscriptions::subscriber(draft, &purchase)?;
    subscriber.make_latest(&group, no);
    if subscriber.latest.len() > MAX_GROUPS {
        return Err(Refusal::ActionNotAllowed("this customer has subscribed in 100 groups, which is the most").into());
    }
    draft.put(subscriber);
    Ok(blank(draft.now, no, purchase, plan, group))
}

/// An incomplete subscription that no list has yet.
pub(crate) fn blank(now: Timestamp, no: &SubscriptionNo, purchase: Purchase, plan: Plan, group: Group) -> Subscription {
    Subscription {
        no: no.clone(),
        purchase,
        terms: Terms::default(),
        allowed_currencies: Vec::new(),
        group,
        created_at: now,
        currency: plan.totals[0].currency(),
        plan,
        benefit: None,
        method: Method("code".into()),
        mandate: MandateState::None,
        periods: Vec::new(),
        grace_ms: 0,
        open_order: None,
        renewal: Renewal::default(),
        charge: None,
        charges: 0,
        cancel_at_period_end: false,
        ended: None,
        access_ended_at: None,
        sequence: 0,
        announced: (SubscriptionStatus::Incomplete, Digest::of([""])),
        mirror: None,
    }
}

/// Stores a new subscription with no event, because the reply to the request tells of it.
pub(crate) fn store_new(draft: &mut Draft<'_>, mut subscription: Subscription) -> Result<(), Halt> {
    draft.note(Ruling::Subscribed);
    subscription.announced.1 = Standing::of(&subscription, draft.now).digest();
    let work = Work::RunSubscription { subscription_no: subscription.no.clone() };
    draft.put(Task::new(work, draft.now, draft.now + DAY));
    subscriptions::save(draft, subscription, News::default())
}
