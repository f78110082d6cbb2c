//! The `run_subscription` task: it reminds, opens the renewal order, starts each charge, and ends what stays unpaid.

use std::time::Duration;

use super::{charging, following, orders};
use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
    rules::{
        effects::{
            periods, saving,
            scheduling::Verdict,
            subscriptions::{self, News, Schedule},
        },
        payments::{expiry, success},
    },
};

/// If a renewal is first looked at this much too late, the gateway was down.
const LATE: Duration = Duration::from_hours(1);

pub(crate) fn run(draft: &mut Draft<'_>, no: &SubscriptionNo) -> Result<Verdict, Halt> {
    let mut subscription = subscriptions::read(draft, no)?;
    subscription.renewal.look_again_at = None;
    let news = advance(draft, &mut subscription)?;
    let free = orders::open(draft, &subscription)?.filter(|order| is_free_renewal(order, &subscription, draft.now));
    subscriptions::save(draft, subscription, news)?;
    if let Some(mut order) = free {
        draft.scoped(Some(Subject::Order(order.no.clone())), |draft| {
            success::pay_with_nothing(draft, &mut order, "free")?;
            saving::save(draft, order)
        })?;
    }
    let subscription = subscriptions::read(draft, no)?;
    Ok(subscriptions::next_run(draft, &subscription).map_or(Verdict::Done, Verdict::Again))
}

fn is_free_renewal(order: &Order, subscription: &Subscription, now: Timestamp) -> bool {
    subscription.status(now) == SubscriptionStatus::PastDue && order.prices[0].minor() == 0
}

fn advance(draft: &mut Draft<'_>, subscription: &mut Subscription) -> Result<News, Halt> {
    if subscription.ending(draft.now).is_some() {
        orders::withdraw(draft, subscription)?;
        if subscription.ended.is_none() {
            subscriptions::end(draft, subscription, EndReason::Canceled);
        }
        return Ok(News::default());
    }
    if let Some(Mirrored { key, .. }) = subscription.mirror.clone() {
        return following::advance(draft, subscription, &key);
    }
    charging::follow(draft, subscription)?;
    drop_stale_order(draft, subscription)?;
    excuse_late_run(draft, subscription);
    let Some(schedule) = Schedule::of(subscription, &draft.policy.billing) else {
        if subscription.open_order.is_none() {
            subscriptions::end(draft, subscription, EndReason::NeverPaid);
        }
        return Ok(News::default());
    };
    let is_changing = matches!(subscription.open_order, Some((_, OrderRole::Change)));
    if subscription.cancel_at_period_end || is_changing || draft.now < schedule.remind_at {
        return Ok(News::default());
    }
    if draft.now >= schedule.ends_at && subscription.charge.is_none() {
        return end_unpaid(draft, subscription).map(|()| News::default());
    }
    let is_due = draft.now >= schedule.paid_through || schedule.charge_at.is_some_and(|at| at <= draft.now);
    let is_by_hand = !subscription.will_charge() && subscription.next_amount().minor() > 0;
    if is_due || is_by_hand {
        let order = renewal_order(draft, subscription, schedule.ends_at)?;
        if schedule.charge_at.is_some_and(|at| at <= draft.now) && order.prices[0].minor() > 0 {
            charging::start_when_idle(draft, subscription, order)?;
        }
    }
    // It is too late to remind of a charge that is being made.
    let is_reminder_owed = !std::mem::replace(&mut subscription.renewal.is_reminded, true) && !is_due;
    let order_no = subscription.open_order.as_ref().map(|(order_no, _)| order_no.clone());
    let needs_buyer = is_by_hand || !subscription.renewal.declines.is_empty();
    let is_link_owed = needs_buyer && subscription.renewal.link_sent != order_no;
    if !is_reminder_owed && !is_link_owed {
        return Ok(News::default());
    }
    subscription.renewal.link_sent = order_no.clone();
    Ok(News::of(Topic::SubscriptionRenewalDue, order_no.as_ref()))
}

/// Lets go of an open order that has closed, has no session left, or has been overtaken.
fn drop_stale_order(draft: &mut Draft<'_>, subscription: &mut Subscription) -> Result<(), Halt> {
    let Some(role) = subscription.open_order.as_ref().map(|(_, role)| *role) else { return Ok(()) };
    let Some(order) = orders::open(draft, subscription)? else { return orders::withdraw(draft, subscription) };
    let is_overtaken = match (role, subscription.paid_through()) {
        (OrderRole::Change, _) if periods::lacks_credit(subscription, &order, draft.now) => true,
        (OrderRole::Change, Some(end)) => order.created_at < end && end <= draft.now && !order.payment_in_progress(),
        // A period that was granted after the order was made has started the renewal afresh.
        (OrderRole::Renewal, _) => !subscription.renewal.is_reminded || periods::is_exhausted(&order, draft.now),
        (_, end) => end.is_some(),
    };
    if is_overtaken { orders::withdraw(draft, subscription) } else { Ok(()) }
}

/// A buyer who was neither charged nor reminded, because the gateway was down, loses no time by it.
fn excuse_late_run(draft: &mut Draft<'_>, subscription: &mut Subscription) {
    let Some(paid_through) = subscription.paid_through().filter(|end| *end <= draft.now) else { return };
    let is_first_look = !std::mem::replace(&mut subscription.renewal.has_fallen_due, true);
    let was_up_to_us = subscription.will_charge() || !subscription.renewal.is_reminded;
    if is_first_look && was_up_to_us && draft.now > paid_through + LATE {
        subscription.renewal.excused_ms += draft.now.since(paid_through).as_millis() as u64;
    }
}

/// The order expires only once its channels have been asked, so a payment whose callback was lost still counts.
fn end_unpaid(draft: &mut Draft<'_>, subscription: &mut Subscription) -> Result<(), Halt> {
    if let Some(mut order) = orders::open(draft, subscription)? {
        let is_held = draft.scoped(Some(Subject::Order(order.no.clone())), |draft| {
            order.expires_at = order.expires_at.min(draft.now);
            expiry::expire_if_clear(draft, &mut order);
            let is_held = order.is_pending();
            saving::save(draft, order).map(|()| is_held)
        })?;
        if is_held {
            return Ok(());
        }
    }
    subscription.open_order = None;
    subscriptions::end(draft, subscription, EndReason::Unpaid);
    Ok(())
}

/// The open renewal order, or else a new one. It lasts until the subscription would end.
fn renewal_order(draft: &mut Draft<'_>, subscription: &mut Subscription, ends_at: Timestamp) -> Result<Order, Halt> {
    if let Some(order) = orders::open(draft, subscription)? {
        let order = Order { expires_at: ends_at, ..order };
        draft.put(order.clone());
        return Ok(order);
    }
    draft.note(Ruling::RenewalOpened);
    let no = orders::new_no(draft, subscription);
    let mut order = orders::for_plan(draft, subscription, no, OrderRole::Renewal, &subscription.plan);
    order.expires_at = ends_at;
    if let Some(Benefit { code, amounts, .. }) = subscription.next_benefit().cloned() {
        order.stored_lines = order.lines();
        let discounted = |price: &Money| Some(price.less(Money::find(&amounts, price.currency())?.minor()));
        let is_offered = |price: &Money| price.minor() > 0 || price.currency() == subscription.currency;
        order.prices = order.prices.iter().filter_map(discounted).filter(is_offered).collect();
        order.terms.is_custom_total = true;
        order.discount = Some(Discount { code, amounts, counters: Vec::new(), is_held: true });
    }
    subscription.open_order = Some((order.no.clone(), OrderRole::Renewal));
    orders::store(draft, &order);
    Ok(order)
}
