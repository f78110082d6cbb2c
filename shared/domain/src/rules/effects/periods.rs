//! What an order does to its subscription. Access comes only from a paid order, in the commit that pays it.

use super::{
    mirrors, scheduling,
    subscriptions::{self, News},
};
use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
};

/// The customer's other subscription, if the order's own has ended and that one has taken its place.
pub(crate) fn rival(draft: &mut Draft<'_>, order: &Order) -> Result<Option<SubscriptionNo>, Halt> {
    let Some(link) = order.billing.as_ref().filter(|link| link.role != OrderRole::NewMandate) else { return Ok(None) };
    let own = subscriptions::read(draft, &link.subscription_no)?;
    if own.ending(draft.now).is_none() {
        return Ok(None);
    }
    let subscriber = subscriptions::subscriber(draft, &own.purchase)?;
    Ok(subscriptions::live_in(draft, &subscriber, &own.group)?.pop().map(|other| other.no))
}

/// Whether it is a change of plan whose price leaves out a period that has been paid for since.
pub(crate) fn lacks_credit(subscription: &Subscription, order: &Order, now: Timestamp) -> bool {
    let mut held = subscription.periods.iter().filter(|period| now < period.dates.end);
    let change = order.billing.as_ref().filter(|link| link.role == OrderRole::Change);
    change.is_some_and(|link| held.any(|period| !link.replaces.contains(&period.order_no)))
}

/// Whether it is a change of plan whose price no longer holds, since that was worked out from the unused value at one
/// moment. An erased customer's orders have lapsed too, so that no payment revives their subscription.
pub(crate) fn has_lapsed(draft: &mut Draft<'_>, order: &Order) -> Result<bool, Halt> {
    if order.billing.is_some() && order.erased_at.is_some() {
        return Ok(true);
    }
    let Some(link) = order.billing.as_ref().filter(|link| link.role == OrderRole::Change) else { return Ok(false) };
    Ok(order.closure.is_some() || lacks_credit(&subscriptions::read(draft, &link.subscription_no)?, order, draft.now))
}

/// Gives the subscription the period that the order pays for. `paid_by` is `None` for an order that was free.
pub(crate) fn grant(
    draft: &mut Draft<'_>,
    order: &mut Order,
    paid_by: Option<SessionNo>,
    paid_at: Timestamp,
) -> Result<(), Halt> {
    let Some(link) = order.billing.clone().filter(|link| link.period.is_none()) else { return Ok(()) };
    if rival(draft, order)?.is_some() {
        return Err(Refusal::AlreadySubscribed.into());
    }
    let mut subscription = subscriptions::read(draft, &link.subscription_no)?;
    if lacks_credit(&subscription, order, draft.now) {
        return Err(Refusal::ActionNotAllowed(
            "another period has been paid for since this change was priced: refund it",
        )
        .into());
    }
    if link.role == OrderRole::NewMandate {
        follow_method(draft, &mut subscription, order, paid_by);
        subscription.renewal =
            Renewal { declines: Vec::new(), is_left_to_buyer: false, not_before: None, ..subscription.renewal };
        return subscriptions::save(draft, subscription, News::default());
    }
    // If a channel's clock were behind ours, the period could be over as it is granted, and be charged for again.
    let paid_at = paid_by.map_or(paid_at, |no| paid_at.max(order[no].started_at));
    if subscription.mirror.is_some() {
        return Err(Refusal::ManagedElsewhere { manage_url: None }.into());
    }
    let is_first = subscription.periods.is_empty();
    let period = period_for(draft, &subscription, order, &link, paid_at);
    if is_first || subscription.ending(draft.now).is_some() {
        bring_to_life(draft, &mut subscription, period.is_trial)?;
    }
    draft.note(Ruling::PeriodGranted);
    order.billing =
        Some(Box::new(BillingLink { period: Some((period.dates.start, period.dates.end)), ..*link.clone() }));
    follow_method(draft, &mut subscription, order, paid_by);
    if link.role == OrderRole::Change {
        subscription.periods.clear();
        subscription.plan = link.plan.clone();
        subscription.benefit = None;
    } else if let Some(benefit) = subscription.benefit.as_mut().filter(|_| order.discount.is_some() && !period.is_trial)
    {
        benefit.periods_left -= 1;
    }
    subscription
        .benefit
        .take_if(|benefit| benefit.periods_left == 0 || benefit.covers != (period.sku.clone(), period.quantity));
    subscription.periods.retain(|held| draft.now < held.dates.end && held.dates.end <= period.dates.start);
    subscription.grace_ms = subscription.capped(draft.policy.billing.grace, period.dates.end).as_millis() as u64;
    subscription.periods.push(period);
    subscription.renewal = Renewal::default();
    subscription.charge = None;
    let other_is_open =
        subscription.open_order.take_if(|(open, _)| *open == order.no).is_none() && subscription.open_order.is_some();
    let topic = match link.role {
        _ if is_first => Topic::SubscriptionStarted,
        OrderRole::Change | OrderRole::FreeDays => Topic::SubscriptionUpdated,
        _ => Topic::SubscriptionRenewed,
    };
    subscriptions::save(draft, subscription, News::of(topic, Some(&order.no)))?;
    // An operator has accepted an earlier order's payment, so the open one is for a period that is now paid.
    if other_is_open { subscriptions::wake(draft, &link.subscription_no) } else { Ok(()) }
}

/// Paid while access lasts, a period follows on from the last. Otherwise it starts at the payment, so that no missed
/// period is ever billed.
fn period_for(
    draft: &mut Draft<'_>,
    subscription: &Subscription,
    order: &Order,
    link: &BillingLink,
    paid_at: Timestamp,
) -> Period {
    let last = subscription.periods.last();
    let has_access = subscription.access_until().is_some_and(|until| paid_at <= until);
    let following = last.map(|last| last.dates.next(link.length)).filter(|dates| paid_at < dates.end);
    let dates = following.filter(|_| has_access && link.role != OrderRole::Change).unwrap_or_else(|| {
        last.into_iter().for_each(|_| draft.note(Ruling::AnchorMoved));
        Dates::starting(paid_at, link.length)
    });
    let extends_trial = link.role == OrderRole::FreeDays && last.is_some_and(|last| last.is_trial);
    let replaced = subscription.periods.iter().rev().filter(|held| link.replaces.contains(&held.order_no));
    let credited = replaced.flat_map(|held| [&held.order_no].into_iter().chain(&held.credited));
    Period {
        credited: credited.take(MAX_PERIODS_HELD).cloned().collect(),
        order_no: order.no.clone(),
        sku: link.plan.sku.clone(),
        quantity: link.plan.quantity,
        is_trial: link.role == OrderRole::Trial || extends_trial,
        dates,
    }
}

fn bring_to_life(draft: &mut Draft<'_>, subscription: &mut Subscription, is_trial: bool) -> Result<(), Halt> {
    if subscription.ended.take().is_some() {
        draft.note(Ruling::SubscriptionRevived);
    }
    subscription.access_ended_at = None;
    subscription.cancel_at_period_end = false;
    let mut subscriber = subscriptions::subscriber(draft, &subscription.purchase)?;
    subscriber.make_latest(&subscription.group, &subscription.no);
    subscriber.trials.extend(is_trial.then(|| subscription.group.clone()));
    draft.put(subscriber);
    Ok(())
}

/// The method that pays becomes the subscription's method, and any earlier mandate is released.
fn follow_method(draft: &mut Draft<'_>, subscription: &mut Subscription, order: &Order, paid_by: Option<SessionNo>) {
    let session = paid_by.map(|no| &order[no]);
    let chosen = order.billing.as_ref().and_then(|link| link.chosen.clone());
    if let Some(method) = session.map(|session| session.source.channel.clone()).or(chosen) {
        subscription.method = method;
        // The plan may have been changed since the order was made, to one with no price in its currency.
        let currency = session.map_or(order.prices[0], |session| session.price).currency();
        if Money::find(&subscription.plan.totals, currency).is_some() {
            subscription.currency = currency;
        }
    }
    let Some(session) = session else { return };
    if session.purpose != Purpose::Charge {
        subscriptions::release_mandate(draft, subscription);
    }
    if session.purpose == Purpose::SavesMandate {
        if subscription.ended.is_none() {
            subscription.mandate = MandateState::Awaited(order.no.clone(), session.no);
        }
        // It has been fetched before, and released, if the session was first heard of when nobody wanted it.
        scheduling::queue_afresh(draft, Work::FetchMandate { order_no: order.no.clone(), session: session.no });
    }
}

/// Whether no further session can be opened on the order, and none is on offer.
pub(crate) fn is_exhausted(order: &Order, now: Timestamp) -> bool {
    order.sessions.len() >= MAX_SESSIONS && order.offer(now).is_none() && !order.payment_in_progress()
}

/// Wakes the subscription if its unpaid order has changed in a way that it may be waiting for, and applies a chargeback.
pub(crate) fn follow_order(draft: &mut Draft<'_>, before: &Order, after: &Order) -> Result<(), Halt> {
    let Some(link) = after.billing.as_ref().filter(|link| link.role != OrderRole::NewMandate) else { return Ok(()) };
    let Some(payment) = &after.payment else {
        let has_settled = before.payment_in_progress() && !after.payment_in_progress();
        let has_news = !after.is_pending() || has_settled || is_exhausted(after, draft.now);
        return if before.is_pending() && has_news {
            subscriptions::wake(draft, &link.subscription_no)
        } else {
            Ok(())
        };
    };
    let has = |order: &Order, test: fn(&Dispute) -> bool| {
        order.disputes.iter().any(|dispute| dispute.attempt == payment.attempt && test(dispute))
    };
    let is_new = |test| has(after, test) && !has(before, test);
    if !is_new(Dispute::blocks_refunds) && !is_new(Dispute::is_lost) {
        return Ok(());
    }
    let mut subscription = subscriptions::read(draft, &link.subscription_no)?;
    subscriptions::release_mandate(draft, &mut subscription);
    if subscription.ended.is_none() {
        if is_new(Dispute::is_lost) {
            take_back(draft, &mut subscription, &after.no)?;
        }
        let has_ended = subscription.ended.is_some();
        mirrors::stop_renewals(draft, &mut subscription, has_ended)?;
    }
    subscriptions::save(draft, subscription, News::of(Topic::SubscriptionUpdated, Some(&after.no)))?;
    subscriptions::wake(draft, &link.subscription_no)
}

/// Takes away the time still to come that the order paid for, and moves any later periods up. Where its value was credited
/// to a change of plan, that is the credit's share of the new period.
fn take_back(draft: &mut Draft<'_>, subscription: &mut Subscription, order_no: &OrderNo) -> Result<(), Halt> {
    let is_funded = |period: &Period| period.order_no == *order_no || period.credited.contains(order_no);
    let Some(index) = subscription.periods.iter().position(is_funded) else { return Ok(()) };
    let period = &mut subscription.periods[index];
    let left = period.dates.end.since(draft.now.max(period.dates.start));
    let mut lost = left;
    if period.order_no != *order_no {
        let change = draft.order(&period.order_no)?;
        let credit_minor = change.billing.as_ref().map_or(0, |link| link.credit_minor);
        lost = left.min(period.dates.share(credit_minor, credit_minor + change.price().minor()));
        period.credited.clear();
    }
    let has_begun = period.dates.start <= draft.now;
    let is_last = index + 1 == subscription.periods.len();
    if lost == left && is_last && (has_begun || index == 0) {
        subscriptions::end(draft, subscription, EndReason::ChargedBack);
        return Ok(());
    }
    if lost.is_zero() {
        return Ok(());
    }
    subscription.periods[index].dates.end = subscription.periods[index].dates.end - lost;
    for later in &mut subscription.periods[index + 1..] {
        later.dates.start = later.dates.start - lost;
        later.dates.end = later.dates.end - lost;
    }
    if lost == left {
        subscription.periods.remove(index);
    }
    subscription.renewal = Renewal::default();
    Ok(())
}
