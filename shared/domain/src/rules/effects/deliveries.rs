//! Webhooks to the business system, and the order in which they are sent.

use super::scheduling::{self, Step, Verdict};
use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
};

/// Queues a webhook, unless the order has no business system or the system does not want this type. Gives `Pending` if
/// one was queued.
pub(crate) fn queue_webhook(draft: &mut Draft<'_>, order: &mut Order, payload: WebhookPayload) -> Fulfillment {
    let tag = tag_of(&payload);
    queue_tagged(draft, order, payload, Some(tag))
}

/// Queues `payment.succeeded`, and withdraws an `order.expired` or `order.canceled` that has not been accepted, because
/// the payment has made it untrue.
///
/// Its id ends in `_1`, whatever its sequence, so it is the same if a restored table finds the payment again. But the
/// first release gave that id to whichever event came first, and then the payment needs another.
pub(crate) fn queue_payment(
    draft: &mut Draft<'_>,
    order: &mut Order,
    payload: WebhookPayload,
) -> Result<Fulfillment, Halt> {
    if order.sequence == 0 {
        return Ok(queue_tagged(draft, order, payload, None));
    }
    let key = TaskKey::deliver(&order.no, 1);
    let Some(Work::Deliver { announcement: first, .. }) = draft.read::<Task>(&key)?.map(|task| task.work) else {
        return Ok(queue_webhook(draft, order, payload));
    };
    // An unpaid order has had no other event, so its closure is its first.
    if first.news.topic().is_closure() {
        order.unsent.retain(|(_, topic)| !topic.is_closure());
        if draft.read::<Task>(&key)?.is_some_and(|task| !task.is_finished()) {
            draft.note(Ruling::DeliveryWithdrawn);
            scheduling::end(draft, &key, TaskState::Withdrawn(draft.now))?;
        }
    }
    let tag = if first.tag.is_some() { ErrorCode("1".into()) } else { tag_of(&payload) };
    Ok(queue_tagged(draft, order, payload, Some(tag)))
}

/// An event's id comes from what it reports, and not from its sequence. A restored table may put an order's events in
/// another order, and an id must never stand for two.
fn tag_of(payload: &WebhookPayload) -> ShortName {
    let about = match payload {
        WebhookPayload::RefundSucceeded { refund_no, amount, .. }
        | WebhookPayload::RefundReversed { refund_no, amount, .. } => format!("{refund_no} {amount}"),
        WebhookPayload::RefundFailed { refund_no, .. } => refund_no.to_string(),
        WebhookPayload::Dispute(dispute) | WebhookPayload::DisputeReversed(dispute) => {
            // An inquiry that has closed can close again as a chargeback.
            let ending = dispute.outcome.map(|outcome| format!("{} {outcome}", dispute.stage()));
            format!("{} {}", dispute.reference, ending.as_deref().unwrap_or("open"))
        }
        WebhookPayload::PaymentSucceeded { .. } | WebhookPayload::OrderExpired | WebhookPayload::OrderCanceled => {
            String::new()
        }
    };
    // The letter keeps it from ever reading as a sequence.
    ErrorCode(format!("x{}", &Digest::of([payload.topic().into(), about.as_str()]).as_str()[..15]).into())
}

fn queue_tagged(
    draft: &mut Draft<'_>,
    order: &mut Order,
    payload: WebhookPayload,
    tag: Option<ShortName>,
) -> Fulfillment {
    let Some(system) = &order.purchase.system else { return Fulfillment::None };
    // A system that is missing from the configuration is still owed its webhook. The delivery fails, which is an
    // outage.
    if draft.policy.systems.get(system).is_some_and(|wanted| !wanted.topics.contains(&payload.topic())) {
        return Fulfillment::None;
    }
    order.sequence += 1;
    order.unsent.push((order.sequence, payload.topic()));
    let webhook = WebhookEvent { sequence: order.sequence, created_at: draft.now, news: payload, tag };
    scheduling::queue(draft, Work::Deliver { order_no: order.no.clone(), announcement: webhook });
    Fulfillment::Pending
}

/// Sends the webhook, or parks it until the order's earlier ones are done. A `payment.succeeded` never waits.
pub(crate) fn next_step(draft: &mut Draft<'_>, order_no: &OrderNo, webhook: &WebhookEvent) -> Result<Step, Halt> {
    let order = draft.order(order_no)?;
    let payment_is_owed = matches!(order.fulfillment(), Fulfillment::Pending | Fulfillment::Failed);
    let behind_another = order.unsent.iter().any(|(sequence, _)| *sequence < webhook.sequence);
    if webhook.news.topic() != Topic::PaymentSucceeded && (payment_is_owed || behind_another) {
        draft.note(Ruling::DeliveryParked);
        return Ok(Step::Conclude(Verdict::Park));
    }
    let itemized = if let WebhookPayload::PaymentSucceeded { price, .. } = webhook.news {
        Some(order.itemized(price.currency()))
    } else {
        None
    };
    let delivery = Delivery {
        itemized,
        is_test: order.is_test(),
        billing: order.billing,
        order_no: order.no,
        purchase: order.purchase,
        announcement: webhook.clone(),
    };
    Ok(Step::Call(OutboundCall::Deliver(Box::new(delivery))))
}

pub(crate) fn finish(
    draft: &mut Draft<'_>,
    order_no: &OrderNo,
    webhook: &WebhookEvent,
    reply: &Reply,
) -> Result<Verdict, Halt> {
    if *reply != Reply::Accepted {
        return Ok(scheduling::failed(reply));
    }
    conclude(draft, order_no, webhook, Fulfillment::Fulfilled).map(|()| Verdict::Done)
}

/// Records that the webhook was accepted, has failed for good or has been dismissed, and wakes the order's next one.
pub(crate) fn conclude(
    draft: &mut Draft<'_>,
    order_no: &OrderNo,
    webhook: &WebhookEvent,
    result: Fulfillment,
) -> Result<(), Halt> {
    let mut order = draft.order(order_no)?;
    order.unsent.retain(|(sequence, _)| *sequence != webhook.sequence);
    set_fulfillment(&mut order, webhook, result);
    if let Some((next, _)) = order.unsent.first() {
        scheduling::wake(draft, &TaskKey::deliver(order_no, *next))?;
    }
    draft.put(order);
    Ok(())
}

/// Puts a webhook that has ended back among the order's unsent ones, in its original place.
pub(crate) fn reopen(draft: &mut Draft<'_>, order_no: &OrderNo, webhook: &WebhookEvent) -> Result<(), Halt> {
    let mut order = draft.order(order_no)?;
    let topic = webhook.news.topic();
    if topic.is_closure() && order.payment.is_some() {
        return Err(Refusal::ActionNotAllowed("the order has been paid since, so this event is no longer true").into());
    }
    let Err(place) = order.unsent.binary_search_by_key(&webhook.sequence, |(sequence, _)| *sequence) else {
        return Ok(());
    };
    order.unsent.insert(place, (webhook.sequence, topic));
    set_fulfillment(&mut order, webhook, Fulfillment::Pending);
    draft.put(order);
    Ok(())
}

/// A fulfilled order stays fulfilled, whatever happens when its webhook is sent again.
fn set_fulfillment(order: &mut Order, webhook: &WebhookEvent, fulfillment: Fulfillment) {
    if let (Some(payment), Topic::PaymentSucceeded) = (&mut order.payment, webhook.news.topic())
        && payment.fulfillment != Fulfillment::Fulfilled
    {
        payment.fulfillment = fulfillment;
    }
}

/// How often a webhook to this target is tried.
pub(crate) fn max_tries(draft: &Draft<'_>, target: Option<Target>) -> u32 {
    let policy = if let Some(Target::System(name)) = target { draft.policy.systems.get(&name) } else { None };
    policy.map_or(DEFAULT_DELIVERY_TRIES, |policy| policy.max_tries)
}

/// The `deliver_subscription` task. Its events need no order, because each carries the whole view and its sequence.
pub(crate) fn subscription_step(draft: &Draft<'_>, event: &SubscriptionEvent) -> Result<Step, Halt> {
    let subscription = draft.read_unchecked::<Subscription>(&event.subscription_no)?;
    let Subscription { purchase, group, .. } = subscription.ok_or(Refusal::SubscriptionNotFound)?;
    Ok(Step::Call(OutboundCall::DeliverSubscription(Box::new(SubscriptionDelivery {
        event: event.clone(),
        purchase,
        group,
    }))))
}
