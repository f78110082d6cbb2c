//! Making one order of one charge, at the amount that the source took.

use super::{owners, subscribed};
use crate::{
    Draft, Halt,
    model::*,
    rules::{
        checkout,
        effects::{mirrors, ownership, saving},
        payments::success,
    },
};

/// What a charge bought, in our catalogue.
pub(super) struct Goods {
    lines: Vec<OrderLine>,
    /// For a period of a subscription.
    plan: Option<(Plan, Group)>,
}

/// `None` if a product has no sku, or is a plan on one side only. A product that is no longer on sale is still honoured.
pub(super) fn goods_of(draft: &Draft<'_>, source: &Mirroring, charge: &SourceCharge) -> Result<Option<Goods>, Halt> {
    let mut goods = Goods { lines: Vec::new(), plan: None };
    for line in &charge.lines {
        let product =
            source.sku_of(&line.product).map(|sku| draft.read_unchecked::<Product>(sku)).transpose()?.flatten();
        let Some(product) = product.filter(|product| product.recurrence.is_some() == charge.period.is_some()) else {
            return Ok(None);
        };
        let Product { sku, name, names, recurrence, .. } = product;
        let totals = vec![Money::zero(charge.amount.currency()).plus(line.total_minor).unwrap_or(charge.amount)];
        let line = OrderLine { sku, name, names, quantity: line.quantity, totals };
        if let Some(Recurrence { every, group, .. }) = recurrence {
            let OrderLine { sku, name, names, quantity, totals } = line.clone();
            goods.plan.get_or_insert((Plan { sku, name, names, quantity, every, totals }, group));
        }
        goods.lines.push(line);
    }
    Ok(Some(goods).filter(|goods| !goods.lines.is_empty()))
}

/// Books the charge. Gives its order, unless it is surplus.
pub(super) fn book(
    draft: &mut Draft<'_>,
    mirror: &mut Mirror,
    (source, reading): (&Mirroring, &Reading),
    charge: &SourceCharge,
    goods: Goods,
) -> Result<Option<OrderNo>, Halt> {
    let paid_before = match ownership::holder(draft, &ClaimKey::session(&mirror.source.channel, &charge.id))? {
        Some(Holder::Ours(order_no, no)) => Some((order_no, no)),
        _ => None,
    };
    if let Some((order_no, no)) = paid_before.or(mirror.surplus_in.clone()) {
        let order = draft.order_as_subject(&order_no)?;
        return hold_surplus(draft, order, no, charge).map(|()| None);
    }
    owners::follow_token(draft, mirror, reading, charge)?;
    let owner = mirror.owner.clone().ok_or(Refusal::PurchaseNotFound)?;
    let named = named_order(draft, mirror, &owner, reading, charge)?;
    let (mut order, no) = match named {
        Some((order, no)) if is_open_to_payment(&order) && is_for(&order, &goods) => {
            let subscription_no = order.billing.as_ref().map(|link| link.subscription_no.clone());
            if subscription_no != mirror.subscription_no {
                subscribed::detach(draft, mirror)?;
                mirror.subscription_no = subscription_no;
            }
            (order, no)
        }
        // A store's purchase is the buyer's whatever we say. A second checkout at a channel can be undone.
        Some((order, no)) if !is_open_to_payment(&order) && !source.is_store() && mirror.last_charge.is_none() => {
            draft.set_subject(Some(Subject::Order(order.no.clone())));
            mirror.surplus_in = Some((order.no.clone(), no));
            mirror.last_charge = Some((charge.attempt.clone(), charge.paid_at, order.no.clone()));
            mirrors::queue_cancel(draft, mirror, true);
            return hold_surplus(draft, order, no, charge).map(|()| None);
        }
        _ => (own_order(draft, mirror, &owner, charge, &goods)?, SessionNo(1)),
    };
    draft.set_subject(Some(Subject::Order(order.no.clone())));
    let refund_revokes = goods.plan.is_none();
    order.mirror = Some(MirrorLink { key: mirror.key(), is_test: reading.is_test, refund_revokes });
    mirror.order_no.get_or_insert(order.no.clone());
    if mirror.last_charge.as_ref().is_none_or(|(_, paid_at, _)| *paid_at <= charge.paid_at) {
        mirror.last_charge = Some((charge.attempt.clone(), charge.paid_at, order.no.clone()));
    }
    let order_no = order.no.clone();
    pay(draft, order, no, charge, goods).map(|()| Some(order_no))
}

/// The owner's order that the charge may have been meant for: the one that its token names, or for the latest charge, the
/// one that its receipt was sent to.
fn named_order(
    draft: &mut Draft<'_>,
    mirror: &Mirror,
    owner: &Owner,
    reading: &Reading,
    charge: &SourceCharge,
) -> Result<Option<(Order, SessionNo)>, Halt> {
    if let Some((order, no)) = owners::named_by(draft, &mirror.source, charge)? {
        return Ok(Owner::of(&order).is(owner).then_some((order, no)));
    }
    let Some(order_no) = owner.order_no.as_ref().filter(|_| reading.charges.last() == Some(charge)) else {
        return Ok(None);
    };
    let order = draft.order(order_no)?;
    let session =
        order.sessions.iter().rfind(|session| session.source == mirror.source && session.reference().is_some());
    let no = session.filter(|session| session.purpose == Purpose::Mirrored).map(|session| session.no);
    Ok(no.map(|no| (order, no)))
}

/// An expired order is still paid, late.
fn is_open_to_payment(order: &Order) -> bool {
    order.payment.is_none() && order.status() != OrderStatus::Canceled
}

/// The source sets the price, so this is the only check that the buyer has paid for what the order gives.
fn is_for(order: &Order, goods: &Goods) -> bool {
    let contents = |lines: &[OrderLine]| lines.iter().map(|line| (line.sku.clone(), line.quantity)).collect::<Vec<_>>();
    contents(&order.lines()) == contents(&goods.lines) && order.billing.is_some() == goods.plan.is_some()
}

/// Stores an unpaid order for the charge, with a session that no buyer has seen.
fn own_order(
    draft: &mut Draft<'_>,
    mirror: &mut Mirror,
    owner: &Owner,
    charge: &SourceCharge,
    goods: &Goods,
) -> Result<Order, Halt> {
    let first = &goods.lines[0];
    let mut purchase = owner.buying(first.sku.clone());
    let mut billing = None;
    if let Some((plan, group)) = &goods.plan {
        let subscription = subscribed::for_plan(draft, mirror, owner, (plan, group))?;
        let role = if subscription.periods.is_empty() { OrderRole::First } else { OrderRole::Renewal };
        billing = Some(Box::new(BillingLink::new(subscription.no, role, plan.clone())));
        purchase = Purchase { sku: first.sku.clone(), return_url: None, cancel_url: None, ..subscription.purchase };
    }
    let no = draft.policy.order_prefix.order_no(subscribed::random(draft, mirror, charge.attempt.as_str()));
    let purchase = Purchase { quantity: first.quantity, ..purchase };
    let mut order = Order::new(no, first.name.clone(), vec![charge.amount], purchase, draft.now..draft.now);
    order.billing = billing;
    let stage = Stage::Opened { reference: charge.id.clone(), expires_at: draft.now, render: None };
    let session = Session::new(SessionNo(1), mirror.source.clone(), charge.amount, draft.now, stage);
    order.sessions.push(Session { purpose: Purpose::Mirrored, ..session });
    checkout::label(draft, &order);
    draft.put(order.clone());
    Ok(order)
}

fn pay(
    draft: &mut Draft<'_>,
    mut order: Order,
    no: SessionNo,
    charge: &SourceCharge,
    goods: Goods,
) -> Result<(), Halt> {
    draft.note(Ruling::ChargeMirrored);
    order.prices = vec![charge.amount];
    order.discount = None;
    order.stored_lines.clear();
    if order.lines() != goods.lines {
        order.stored_lines = goods.lines;
    }
    order[no].price = charge.amount;
    if let Some(link) = &mut order.billing {
        // With its period set here, paying the order grants none of our own.
        link.period = charge.period;
        link.role = match link.role {
            _ if charge.is_trial => OrderRole::Trial,
            OrderRole::Trial => OrderRole::First,
            role => role,
        };
    }
    ownership::take(
        draft,
        &ClaimKey::session(&order[no].source.channel, &charge.id),
        Holder::Ours(order.no.clone(), no),
    )?;
    let success = add_attempt(draft, &mut order, no, charge)?;
    order[no].attempts.iter_mut().for_each(|attempt| attempt.status = Some(Status::Succeeded(success)));
    let refunded = Refunded::of(charge.refunded_minor.unwrap_or_default(), charge.amount);
    success::accept(draft, &mut order, no, &charge.attempt, &success, refunded)?;
    saving::save(draft, order)
}

/// Records a charge that its order cannot take, and opens the usual case if it is money.
fn hold_surplus(draft: &mut Draft<'_>, mut order: Order, no: SessionNo, charge: &SourceCharge) -> Result<(), Halt> {
    let success = add_attempt(draft, &mut order, no, charge)?;
    if charge.amount.minor() > 0 {
        success::apply_success(draft, &mut order, no, &charge.attempt, &success, Refunded::Nothing)?;
    } else {
        order[no].attempts.retain(|attempt| attempt.reference != charge.attempt);
    }
    saving::save(draft, order)
}

/// Claims the charge's attempt, adds it with no status, and ends the session.
fn add_attempt(
    draft: &mut Draft<'_>,
    order: &mut Order,
    no: SessionNo,
    charge: &SourceCharge,
) -> Result<Success, Halt> {
    let claim = ClaimKey::attempt(&order[no].source.channel, &charge.attempt);
    ownership::take(draft, &claim, Holder::Ours(order.no.clone(), no))?;
    let session = &mut order[no];
    session.attempts.push(Attempt::new(charge.attempt.clone()));
    session.seen += 1;
    session.watch = PollState::Done;
    session.end(Some(EndingKind::Completed));
    Ok(Success { priced: None, collected: charge.amount, paid_at: Some(charge.paid_at) })
}
