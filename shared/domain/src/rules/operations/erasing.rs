//! Erasing a customer. Their id, their email address and their metadata go, and all that concerns money stays.
//!
//! Each item is erased in a commit of its own, and doing that again changes nothing. An order and its labels go last,
//! because they lead to the rest, so an erasure that stops half way is finished by asking again.

use std::sync::Arc;

use super::identity::{Customer, Identity};
use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
    rules::effects::{ledger, subscriptions},
};

/// Refuses if any subscription that one of these orders or its customer has is live.
pub fn check(draft: &mut Draft<'_>, order: &Order) -> Result<(), Halt> {
    if let Some(link) = &order.billing {
        refuse_if_live(draft, &link.subscription_no)?;
    }
    let subscriber = order.purchase.customer().map(|key| draft.read::<Subscriber>(&key)).transpose()?.flatten();
    subscriber.iter().flat_map(Subscriber::current).try_for_each(|(_, no)| refuse_if_live(draft, no))
}

fn refuse_if_live(draft: &mut Draft<'_>, no: &SubscriptionNo) -> Result<(), Halt> {
    let subscription = draft.read_unchecked::<Subscription>(no)?;
    if subscription.is_some_and(|subscription| subscription.ending(draft.now).is_none()) {
        return Err(Refusal::ActionNotAllowed("the customer has a live subscription: end it first").into());
    }
    Ok(())
}

/// Erases the customer from one item that is filed under their order or subscription, or from a callback that names them.
pub fn erase_filed(draft: &mut Draft<'_>, item: &Item, identity: &Identity) -> Result<(), Halt> {
    if let Some(stored) = draft.read_item(&item.key())? {
        draft.put_item(erased(&stored, identity));
    }
    Ok(())
}

/// What [`erase_filed`] makes of the item.
pub fn erased(item: &Item, identity: &Identity) -> Item {
    let redact = |text: &mut String| *text = identity.redacted(text);
    let mut item = item.clone();
    match &mut item {
        Item::Event(event) => Arc::make_mut(event).blank(),
        Item::Audit(entry) => Arc::make_mut(entry).note.iter_mut().for_each(redact),
        Item::Case(case) => {
            let Case { resolution, earlier_resolutions, .. } = Arc::make_mut(case);
            resolution.iter_mut().chain(earlier_resolutions).for_each(|resolution| redact(&mut resolution.note));
        }
        Item::Task(task) => {
            let Task { note, work, .. } = Arc::make_mut(task);
            note.iter_mut().for_each(redact);
            match work {
                Work::SendRefund { reason, .. } => reason.iter_mut().for_each(redact),
                Work::ChargeMandate(charge) => charge.mandate.label = None,
                Work::ReleaseMandate { mandate, .. } => mandate.label = None,
                _ => {}
            }
        }
        _ => {}
    }
    item
}

/// Erases the customer from the order's subscription and from its purchase at a source, and forgets which subscriptions
/// they have had.
pub fn erase_linked(draft: &mut Draft<'_>, order: &Order, identity: &Identity) -> Result<(), Halt> {
    check(draft, order)?;
    if let Some(key) = order.purchase.customer()
        && draft.read::<Subscriber>(&key)?.is_some_and(|subscriber| !subscriber.is_empty())
    {
        draft.put(Subscriber { erased_at: Some(draft.now), ..Subscriber::new(key) });
    }
    if let Some(link) = &order.billing {
        let mut subscription = subscriptions::read(draft, &link.subscription_no)?;
        erase_purchase(&mut subscription.purchase, identity);
        draft.put(subscription);
    }
    let Some(link) = &order.mirror else { return Ok(()) };
    change(draft, &link.key, |mirror: &mut Mirror| {
        let theirs = Owner::of(order);
        mirror.claimants.retain(|claimant| !claimant.is(&theirs));
        if let Some(owner) = mirror.owner.as_mut().filter(|owner| owner.is(&theirs)) {
            *owner = Owner { customer_id: None, customer_email: None, ..theirs };
        }
    })
}

/// Whether the item is an audit entry whose note names the customer, or a purchase that waits to be booked to them.
pub fn is_stray(item: &Item, customers: &[Customer], identity: &Identity) -> bool {
    match item {
        Item::Mirror(mirror) => mirror.owner.iter().chain(&mirror.claimants).any(|one| is_among(one, customers)),
        _ => erased(item, identity) != *item,
    }
}

/// A purchase is left without an owner, so that booking it does not bring the customer back.
pub fn erase_stray(
    draft: &mut Draft<'_>,
    item: &Item,
    customers: &[Customer],
    identity: &Identity,
) -> Result<(), Halt> {
    let Item::Mirror(mirror) = item else { return erase_filed(draft, item, identity) };
    change(draft, &mirror.key(), |mirror: &mut Mirror| {
        mirror.claimants.retain(|claimant| !is_among(claimant, customers));
        mirror.owner.take_if(|owner| is_among(owner, customers));
    })
}

fn is_among(owner: &Owner, customers: &[Customer]) -> bool {
    customers.iter().any(|customer| customer.is(owner))
}

/// The keys of the order's ledger entries, if its `biz_ref` names the customer.
pub fn entries_to_erase(order: &Order, identity: &Identity) -> Vec<ClaimKey> {
    let names_them = order.purchase.biz_ref.as_ref().is_some_and(|text| identity.redacted(text) != *text);
    ledger::movements(order, order.created_at).into_iter().filter(|_| names_them).map(|entry| entry.key).collect()
}

pub fn erase_entry(draft: &mut Draft<'_>, key: &ClaimKey, identity: &Identity) -> Result<(), Halt> {
    change(draft, key, |entry: &mut Entry| entry.biz_ref = entry.biz_ref.as_ref().map(|text| identity.redacted(text)))
}

pub fn erase_order(draft: &mut Draft<'_>, order_no: &OrderNo, identity: &Identity) -> Result<(), Halt> {
    let mut order = draft.order(order_no)?;
    let Purchase { customer_id, customer_email, biz_ref, .. } = order.purchase.clone();
    let references = biz_ref.into_iter().chain(order.refunds.iter().filter_map(Refund::biz_ref).cloned());
    let telling: Vec<_> = references.filter(|text| identity.redacted(text) != *text).collect();
    for text in customer_id.into_iter().chain(customer_email).chain(telling) {
        let id = Label::new(&text, order_no, order.created_at).id();
        if let Some(label) = draft.read::<Label>(&id)?.filter(|label| label.erased_at.is_none()) {
            draft.put(Label { text: id, erased_at: Some(draft.now), ..label });
        }
    }
    erase_purchase(&mut order.purchase, identity);
    order.subject = identity.redacted(&order.subject);
    for refund in &mut order.refunds {
        refund.reason = refund.reason.as_ref().map(|text| identity.redacted(text));
        if let Starter::System(biz_ref) = &mut refund.started_by {
            *biz_ref = identity.redacted(biz_ref);
        }
    }
    order.erased_at.get_or_insert(draft.now);
    draft.put(order);
    Ok(())
}

/// The ways back go too, since their queries often name the customer.
fn erase_purchase(purchase: &mut Purchase, identity: &Identity) {
    let Purchase { sku, quantity, system, biz_ref, region, .. } = purchase.clone();
    let biz_ref = biz_ref.map(|text| identity.redacted(&text));
    *purchase = Purchase { quantity, system, biz_ref, region, ..Purchase::of(sku) };
}

fn change<R: Record>(draft: &mut Draft<'_>, id: &R::Id, change: impl FnOnce(&mut R)) -> Result<(), Halt> {
    if let Some(mut record) = draft.read::<R>(id)? {
        change(&mut record);
        draft.put(record);
    }
    Ok(())
}
