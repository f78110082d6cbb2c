//! Keeping a subscription as its source has it.

use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
    rules::{
        billing::{orders, subscribing},
        effects::{
            cases, mirrors,
            subscriptions::{self, News},
        },
    },
};

/// The mirror's subscription, unless another purchase has taken it over.
fn following(draft: &mut Draft<'_>, mirror: &Mirror) -> Result<Option<Subscription>, Halt> {
    let subscription = mirror.subscription_no.as_ref().map(|no| subscriptions::read(draft, no)).transpose()?;
    Ok(subscription.filter(|one| one.mirror.as_ref().is_none_or(|mirrored| mirrored.key == mirror.key())))
}

pub(super) fn end_if_following(draft: &mut Draft<'_>, mirror: &Mirror) -> Result<(), Halt> {
    let Some(mut subscription) = following(draft, mirror)?.filter(|one| one.ended.is_none()) else { return Ok(()) };
    subscriptions::end(draft, &mut subscription, EndReason::Replaced);
    subscriptions::save(draft, subscription, News::default())
}

/// Ends the mirror's subscription, because its next charge is for another.
pub(super) fn detach(draft: &mut Draft<'_>, mirror: &mut Mirror) -> Result<(), Halt> {
    end_if_following(draft, mirror)?;
    mirror.subscription_no = None;
    Ok(())
}

pub(super) fn hand_over(draft: &mut Draft<'_>, from: &Mirror, to: &mut Mirror) -> Result<(), Halt> {
    if let Some(mut subscription) = following(draft, from)? {
        subscription.mirror.iter_mut().for_each(|mirrored| mirrored.key = to.key());
        to.subscription_no = Some(subscription.no.clone());
        draft.put(subscription);
    }
    Ok(())
}

/// A number that nobody can guess. `about` tells it from the others of this commit.
pub(super) fn random(draft: &Draft<'_>, mirror: &Mirror, about: &str) -> u128 {
    let half = |name: &str| Digest::of([name, mirror.purchase.as_str(), about, &draft.random.to_string()]).number();
    u128::from(half("high")) << 64 | u128::from(half("low"))
}

/// The subscription that a charge for this plan belongs to. It is a new one if the mirror has none in the plan's group.
pub(super) fn for_plan(
    draft: &mut Draft<'_>,
    mirror: &mut Mirror,
    owner: &Owner,
    (plan, group): (&Plan, &Group),
) -> Result<Subscription, Halt> {
    let present = mirror.subscription_no.as_ref().map(|no| subscriptions::read(draft, no)).transpose()?;
    if let Some(present) = present.filter(|present| present.group == *group) {
        return Ok(present);
    }
    let before = mirror.subscription_no.as_ref().map_or("", SubscriptionNo::as_str);
    let about = format!("{before} {group} {:?}", owner.customer_id);
    let no = SubscriptionNo::random(random(draft, mirror, &about));
    detach(draft, mirror)?;
    let new = subscribing::blank(draft.now, &no, owner.buying(plan.sku.clone()), plan.clone(), group.clone());
    subscribing::store_new(draft, new)?;
    mirror.subscription_no = Some(no.clone());
    subscriptions::read(draft, &no)
}

/// Gives a new owner's subscription all that the source last said of the old owner's.
pub(super) fn carry_over(
    draft: &mut Draft<'_>,
    before: Subscription,
    blank: Subscription,
    order_no: &OrderNo,
) -> Result<(), Halt> {
    let Subscription { no, purchase, created_at, sequence, announced, .. } = blank;
    let after = Subscription { no, purchase, created_at, sequence, announced, ..before };
    take_place(draft, &after, &Reading { is_test: after.is_test(), ..Reading::default() })?;
    subscriptions::save(draft, after, News::of(Topic::SubscriptionStarted, Some(order_no)))
}

/// A charge that is booked, as a period.
#[derive(Clone)]
pub(super) struct Paid {
    pub period: Period,
    pub amount: Money,
}

/// Brings the mirror's subscription to the source's state. `just_booked` is the order of a charge that is new.
pub(super) fn follow(
    draft: &mut Draft<'_>,
    mirror: &Mirror,
    (source, reading): (&Mirroring, &Reading),
    paid: &[Paid],
    just_booked: Option<&OrderNo>,
) -> Result<(), Halt> {
    let Some((mut subscription, renewal)) = following(draft, mirror)?.zip(reading.renewal.as_ref()) else {
        return Ok(());
    };
    let is_first = subscription.mirror.is_none();
    let had_access = subscription.gives_access(draft.now);
    let paid_through = subscription.paid_through();
    // A subscription that was ended here, such as by a chargeback, gets no period back but by a new payment.
    if subscription.ended.is_none() || just_booked.is_some() || source.is_store() {
        subscription.periods = merged(&subscription.periods, paid, draft.now);
    }
    let Some(last) = subscription.periods.last().cloned() else { return Ok(()) };
    if paid_through != Some(last.dates.end) {
        subscription.renewal = Renewal::default();
    }
    let without_entitlement =
        subscription.access_until().filter(|_| !is_first).unwrap_or(last.dates.end).min(draft.now);
    let entitled_until = renewal.entitled_until.filter(|_| !mirror.is_replaced);
    subscription.mirror = Some(Mirrored {
        key: mirror.key(),
        source: mirror.source.clone(),
        cancels: source.cancels,
        is_test: reading.is_test,
        store_access_until: source.is_store().then(|| entitled_until.unwrap_or(without_entitlement)),
    });
    subscription.method = mirror.source.channel.clone();
    subscription.open_order = None;
    subscription.grace_ms = subscription.capped(draft.policy.billing.grace, last.dates.end).as_millis() as u64;
    set_next_renewal(draft, &mut subscription, (source, renewal), &last, paid)?;

    let ending = renewal.ended.or(mirror.is_replaced.then_some((draft.now, EndReason::Replaced)));
    let is_entitled = entitled_until.is_some_and(|until| draft.now < until);
    match ending {
        Some((at, reason)) if subscription.ended.is_none() || is_first => {
            draft.note(Ruling::SubscriptionEnded);
            subscription.ended = Some((at.min(draft.now), reason));
        }
        Some(_) => {}
        None => {
            if (just_booked.is_some() || is_entitled) && subscription.ended.take().is_some() {
                draft.note(Ruling::SubscriptionRevived);
            }
            subscription.cancel_at_period_end = !renewal.will_renew || mirror.is_canceling;
        }
    }
    let ended_at = subscription.ended.map(|(at, _)| at);
    subscription.access_ended_at = ended_at.zip(subscription.access_unless_ended()).map(|(at, until)| at.min(until));
    if is_first || just_booked.is_some() || (!had_access && subscription.gives_access(draft.now)) {
        take_place(draft, &subscription, reading)?;
    }
    let topic = if is_first { Topic::SubscriptionStarted } else { Topic::SubscriptionRenewed };
    let has_new_period = is_first || paid_through != Some(last.dates.end);
    let news = just_booked.filter(|_| has_new_period).map(|order_no| News::of(topic, Some(order_no)));
    subscriptions::save(draft, subscription, news.unwrap_or_default())
}

/// The period that starts latest, with any earlier one that is still running. The order of the charges does not matter.
fn merged(held: &[Period], paid: &[Paid], now: Timestamp) -> Vec<Period> {
    let is_unlisted = |period: &&Period| paid.iter().all(|one| one.period.order_no != period.order_no);
    let unlisted = held.iter().filter(is_unlisted).map(|period| (period, false));
    let mut all: Vec<_> = unlisted.chain(paid.iter().map(|one| (&one.period, one.amount.minor() == 0))).collect();
    all.sort_by_key(|(period, is_free)| (period.dates.start, *is_free));
    let mut periods: Vec<Period> = Vec::new();
    for (period, is_free) in all {
        // A source may follow a signup with an invoice of zero for the same time, which is no further period.
        let repeats =
            |last: &Period| last.sku == period.sku && period.dates.start < last.dates.start + last.dates.share(1, 2);
        if !(is_free && periods.last().is_some_and(repeats)) {
            periods.retain(|earlier| now < earlier.dates.end && earlier.dates.end <= period.dates.start);
            periods.push(period.clone());
        }
    }
    periods
}

/// The amount is the source's own word, or else what it last charged, or else our price.
fn set_next_renewal(
    draft: &Draft<'_>,
    subscription: &mut Subscription,
    (source, renewal): (&Mirroring, &SourceRenewal),
    last: &Period,
    paid: &[Paid],
) -> Result<(), Halt> {
    let sku = renewal.next_product.as_ref().and_then(|id| source.sku_of(id)).unwrap_or(&last.sku);
    let Some(product) = draft.read_unchecked::<Product>(sku)? else { return Ok(()) };
    let Some(every) = product.recurrence.as_ref().map(|recurrence| recurrence.every) else { return Ok(()) };
    let currency = paid.last().map_or(subscription.currency, |one| one.amount.currency());
    let last_charged = paid.iter().rfind(|one| one.period.sku == *sku && one.amount.minor() > 0).map(|one| one.amount);
    let amount = renewal.next_amount.or(last_charged).or(Money::find(&product.prices, currency));
    let amount = amount.unwrap_or(Money::zero(currency));
    let Product { sku, name, names, .. } = product;
    subscription.plan = Plan { sku, name, names, quantity: last.quantity, every, totals: vec![amount] };
    subscription.currency = amount.currency();
    Ok(())
}

/// Lists the subscription among its customer's. The source has taken the money, so another in the group cannot refuse it.
fn take_place(draft: &mut Draft<'_>, subscription: &Subscription, reading: &Reading) -> Result<(), Halt> {
    let Subscription { no, group, purchase, periods, .. } = subscription;
    let mut subscriber = subscriptions::subscriber(draft, purchase)?;
    subscriber.trials.extend(periods.iter().any(|period| period.is_trial && !reading.is_test).then(|| group.clone()));
    let mut others = subscriptions::live_in(draft, &subscriber, group)?;
    others.retain(|other| other.no != *no);
    let is_gone =
        |(of, beside): &&(Group, SubscriptionNo)| of == group && others.iter().all(|other| other.no != *beside);
    for (_, gone) in subscriber.beside.clone().iter().filter(is_gone) {
        subscriber.make_earlier(gone);
    }
    let mut is_alone = true;
    for other in others {
        if !subscription.gives_access(draft.now) || reading.is_test {
            is_alone = false;
        } else if other.gives_access(draft.now) {
            is_alone = false;
            report_both(draft, subscription, &other, reading);
        } else {
            end_other(draft, other)?;
        }
    }
    match subscription.ended {
        Some(_) => subscriber.make_earlier(no),
        None if is_alone => subscriber.make_latest(group, no),
        None => subscriber.put_beside(group, no),
    }
    draft.put(subscriber);
    Ok(())
}

/// Ends a subscription that was never paid, or has lapsed.
fn end_other(draft: &mut Draft<'_>, mut other: Subscription) -> Result<(), Halt> {
    orders::withdraw(draft, &mut other)?;
    mirrors::stop_renewals(draft, &mut other, true)?;
    subscriptions::end(draft, &mut other, EndReason::Replaced);
    subscriptions::save(draft, other, News::default())
}

/// The customer is paying twice, unless one of the two costs them nothing.
fn report_both(draft: &mut Draft<'_>, subscription: &Subscription, other: &Subscription, reading: &Reading) {
    let is_other_free = other.is_test() || (other.mirror.is_some() && other.next_amount().minor() == 0);
    if reading.is_shared || is_other_free {
        return;
    }
    let mut pair = [subscription.no.as_str(), other.no.as_str()];
    pair.sort_unstable();
    let evidence = Evidence::default()
        .with("subscription_no", &subscription.no)
        .with("method", &subscription.method)
        .with("other_subscription_no", &other.no)
        .with("other_method", &other.method);
    cases::open(draft, Reason::DuplicateSubscription, &pair, evidence);
}
