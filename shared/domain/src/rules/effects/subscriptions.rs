//! Saving a subscription. Every rule that changes one saves it here, so that no change of its view goes unannounced and
//! its task is always due in time.

use std::time::Duration;

use super::scheduling;
use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
};

/// What a save has to tell, beyond the view.
#[derive(Default)]
pub(crate) struct News {
    /// With `None`, an event is sent only if the view has changed.
    pub topic: Option<Topic>,
    pub order_no: Option<OrderNo>,
    pub decline_code: Option<ErrorCode>,
}

impl News {
    pub(crate) fn of(topic: Topic, order_no: Option<&OrderNo>) -> Self {
        Self { topic: Some(topic), order_no: order_no.cloned(), decline_code: None }
    }
}

pub(crate) fn read(draft: &mut Draft<'_>, no: &SubscriptionNo) -> Result<Subscription, Halt> {
    Ok(draft.read(no)?.ok_or(Refusal::SubscriptionNotFound)?)
}

pub(crate) fn subscriber(draft: &mut Draft<'_>, purchase: &Purchase) -> Result<Subscriber, Halt> {
    // A source can still report money for a customer who has been erased. It belongs with no other subscription.
    let Some(key) = purchase.customer() else { return Ok(Subscriber::new(Digest::of([draft.random.to_be_bytes()]))) };
    Ok(draft.read(&key)?.unwrap_or(Subscriber::new(key)))
}

/// The customer's subscriptions in the group that have not ended. Only a source can make them more than one.
pub(crate) fn live_in(
    draft: &mut Draft<'_>,
    subscriber: &Subscriber,
    group: &Group,
) -> Result<Vec<Subscription>, Halt> {
    let in_group = subscriber.current().filter(|(other, _)| *other == group);
    let all: Vec<_> = in_group.map(|(_, no)| read(draft, no)).collect::<Result<_, _>>()?;
    Ok(all.into_iter().filter(|one| one.ending(draft.now).is_none()).collect())
}

/// Stores the subscription, with its event and the next run of its task.
pub(crate) fn save(draft: &mut Draft<'_>, mut subscription: Subscription, news: News) -> Result<(), Halt> {
    draft.scoped(Some(Subject::Subscription(subscription.no.clone())), |draft| {
        announce(draft, &mut subscription, news);
        let state = next_run(draft, &subscription).map_or(TaskState::Succeeded(draft.now), TaskState::Due);
        set_task(draft, &subscription.no, state)?;
        draft.put(subscription);
        Ok(())
    })
}

/// Has the subscription's task look at it now.
pub(crate) fn wake(draft: &mut Draft<'_>, no: &SubscriptionNo) -> Result<(), Halt> {
    scheduling::wake(draft, &Work::RunSubscription { subscription_no: no.clone() }.key())
}

/// The task makes no call, so it is never leased, and can be set to any state.
fn set_task(draft: &mut Draft<'_>, no: &SubscriptionNo, state: TaskState) -> Result<(), Halt> {
    let work = Work::RunSubscription { subscription_no: no.clone() };
    let task = draft.read::<Task>(&work.key())?.unwrap_or_else(|| Task::new(work, draft.now, draft.now));
    // A run that is already owed stays owed, because whatever woke it may not have been looked at.
    let is_owed = matches!(state, TaskState::Due(_)) && task.due_at().is_some_and(|at| at <= draft.now);
    draft.put(if is_owed { task } else { Task { state, ..task } });
    Ok(())
}

fn announce(draft: &mut Draft<'_>, subscription: &mut Subscription, News { topic, order_no, decline_code }: News) {
    let standing = Standing::of(subscription, draft.now);
    let (announced, digest) = ((standing.status, standing.digest()), standing.digest());
    let topic = match topic {
        _ if standing.status == SubscriptionStatus::Ended && subscription.announced.0 != standing.status => {
            Topic::SubscriptionEnded
        }
        Some(topic) => topic,
        None if announced == subscription.announced => return,
        None => Topic::SubscriptionUpdated,
    };
    subscription.announced = announced;
    subscription.sequence += 1;
    let system = subscription.purchase.system.as_ref().and_then(|system| draft.policy.systems.get(system));
    if system.is_some_and(|wanted| !wanted.topics.contains(&topic)) {
        return;
    }
    let Subscription { no, sequence, .. } = subscription;
    // A restored table may give the sequence to another event, which must not get the same id.
    let content = Digest::of([topic.into(), digest.as_str()]);
    let id = format!("evt_{no}_{sequence}x{}", &content.as_str()[..8]);
    let event = SubscriptionEvent {
        id,
        subscription_no: no.clone(),
        sequence: *sequence,
        created_at: draft.now,
        topic,
        order_no,
        decline_code,
        standing,
    };
    scheduling::queue(draft, Work::DeliverSubscription { event: Box::new(event) });
}

/// Ends the subscription and its access now, and releases its mandate. Its open order is left to the caller.
pub(crate) fn end(draft: &mut Draft<'_>, subscription: &mut Subscription, reason: EndReason) {
    draft.note(Ruling::SubscriptionEnded);
    let (at, reason) = subscription.ending(draft.now).unwrap_or((draft.now, reason));
    subscription.access_ended_at = subscription.access_until().map(|until| until.min(at));
    subscription.ended = Some((at, reason));
    release_mandate(draft, subscription);
}

pub(crate) fn release_mandate(draft: &mut Draft<'_>, subscription: &mut Subscription) {
    if let Some(mandate) = std::mem::replace(&mut subscription.mandate, MandateState::None).held() {
        release(draft, &subscription.no, mandate.clone());
    }
}

pub(crate) fn release(draft: &mut Draft<'_>, no: &SubscriptionNo, mandate: Mandate) {
    draft.note(Ruling::MandateReleased);
    draft.scoped(None, |draft| scheduling::queue(draft, Work::ReleaseMandate { subscription_no: no.clone(), mandate }));
}

/// The moments of a renewal.
pub(crate) struct Schedule {
    pub remind_at: Timestamp,
    pub paid_through: Timestamp,
    /// `None` if no further charge is to be tried.
    pub charge_at: Option<Timestamp>,
    pub ends_at: Timestamp,
}

impl Schedule {
    /// `None` until a period has been paid for.
    pub(crate) fn of(subscription: &Subscription, billing: &Billing) -> Option<Self> {
        let paid_through = subscription.paid_through()?;
        Some(Self {
            remind_at: subscription.remind_at(billing.remind_before)?,
            paid_through,
            charge_at: subscription.next_charge_at(&billing.retry_after, billing.end_after),
            ends_at: subscription.unpaid_limit(billing.end_after)?,
        })
    }
}

/// When time alone next gives the subscription something to do. `None` once it has ended, and has no order to cancel.
pub(crate) fn next_run(draft: &Draft<'_>, subscription: &Subscription) -> Option<Timestamp> {
    if subscription.ended.is_some() {
        return subscription.open_order.as_ref().map(|_| draft.now);
    }
    let mut moments: Vec<_> = subscription.periods.iter().map(|period| period.dates.end).collect();
    moments.extend(subscription.renewal.look_again_at);
    if let Some(schedule) = Schedule::of(subscription, &draft.policy.billing) {
        moments.extend(schedule.charge_at.into_iter().chain([schedule.ends_at]));
        if !subscription.renewal.is_reminded && !subscription.cancel_at_period_end && subscription.open_order.is_none()
        {
            moments.push(schedule.remind_at.max(draft.now + Duration::from_millis(1)));
        }
    }
    // With none to come it is waiting for its order, whose change wakes it. A look each day is only a safeguard.
    Some(moments.into_iter().filter(|moment| *moment > draft.now).min().unwrap_or(draft.now + DAY))
}
