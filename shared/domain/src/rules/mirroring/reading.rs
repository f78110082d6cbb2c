//! The `read_purchase` task. It books what is new, a little in each commit, and reads again until nothing is left.

use std::time::Duration;

use super::{
    booking, owners, refunding, requests,
    subscribed::{self, Paid},
};
use crate::{
    Draft, Halt,
    model::*,
    rules::effects::{
        cases, mirrors,
        scheduling::{self, Step, Verdict},
    },
};

/// How long a source may take to show a purchase or a charge that it has made.
pub(super) const SOURCE_LAG: Duration = Duration::from_mins(10);
/// A commit takes no further charge or refund once it holds this many items.
const ENOUGH_ITEMS: usize = 40;
const MAX_REFUNDED_CHARGES: usize = 100;

pub(crate) fn next_step(draft: &mut Draft<'_>, key: &MirrorKey) -> Result<Step, Halt> {
    Ok(match draft.read::<Mirror>(key)? {
        Some(mirror) => Step::Call(OutboundCall::ReadPurchase(mirror.source.clone(), requests::query_of(&mirror))),
        None => Step::Conclude(Verdict::Done),
    })
}

pub(crate) fn finish(
    draft: &mut Draft<'_>,
    task: &Task,
    job: &Job,
    key: &MirrorKey,
    reply: &Reply,
) -> Result<Verdict, Halt> {
    let (Reply::Purchase(answer), OutboundCall::ReadPurchase(_, query)) = (reply, &job.errand) else {
        return Ok(scheduling::failed(reply));
    };
    let Some(mut mirror) = draft.read::<Mirror>(key)? else { return Ok(Verdict::Done) };
    if mirror.hints != query.hints {
        draft.note(Ruling::AnswerStale);
        return Ok(Verdict::Next(task.work.clone()));
    }
    let policy = draft.policy;
    let source = policy.account(&mirror.source).and_then(|account| account.mirroring.as_ref());
    let verdict = match (answer, source) {
        (_, None) => return Ok(Verdict::Retry(FailureName::NotConfigured.with_code(&mirror.source.account))),
        (PurchaseAnswer::Found(reading), Some(source)) => apply(draft, task, &mut mirror, (source, reading))?,
        // The store has forgotten one that nobody ever claimed.
        (PurchaseAnswer::Invalid, _) if mirror.last_charge.is_none() => conclude(&mut mirror, MirrorState::Invalid),
        _ if mirror.state.is_confirmed() => return Ok(Verdict::Retry(FailureName::SuccessUnconfirmed.into())),
        _ => wait_for_source(draft, task, &mut mirror),
    };
    if !matches!(verdict, Verdict::Next(_)) {
        mirror.answered = mirror.hints;
    }
    draft.set_subject(mirrors::subject(&mirror));
    draft.put(mirror);
    Ok(verdict)
}

/// Nothing is left to wait for, so nobody's receipt is kept.
fn conclude(mirror: &mut Mirror, state: MirrorState) -> Verdict {
    mirror.state = state;
    mirror.claimants.clear();
    Verdict::Done
}

fn wait_for_source(draft: &Draft<'_>, task: &Task, mirror: &mut Mirror) -> Verdict {
    mirror.state = MirrorState::Unknown;
    let deadline = *mirror.unknown_since.get_or_insert(draft.now) + SOURCE_LAG;
    match again_until(draft, task, deadline) {
        Verdict::Done if mirror.is_notified => Verdict::Retry(FailureName::SuccessUnconfirmed.into()),
        Verdict::Done => conclude(mirror, MirrorState::Unknown),
        again => again,
    }
}

fn again_until(draft: &Draft<'_>, task: &Task, deadline: Timestamp) -> Verdict {
    match scheduling::later(draft, task) {
        Verdict::Again(at) if draft.now < deadline => Verdict::Again(at.min(deadline)),
        _ => Verdict::Done,
    }
}

fn apply(
    draft: &mut Draft<'_>,
    task: &Task,
    mirror: &mut Mirror,
    found: (&Mirroring, &Reading),
) -> Result<Verdict, Halt> {
    let (_, reading) = found;
    if reading.charges.is_empty() && mirror.last_charge.is_none() {
        if !reading.is_pending {
            return Ok(conclude(mirror, MirrorState::Revoked));
        }
        mirror.state = MirrorState::Pending;
        return Ok(scheduling::later_within(draft, task, MAX_PROCESSING_TIME, Verdict::Done));
    }
    let mut orders = orders_of(draft, &mirror.source, &reading.charges)?;
    // Another account for the same app has booked it.
    if mirror.owner.is_none() && reading.replaces.is_none() && orders.iter().any(Option::is_some) {
        return Ok(conclude(mirror, MirrorState::Invalid));
    }
    if mirror.owner.is_none() {
        owners::find(draft, mirror, reading)?;
    }
    if mirror.owner.is_none() && !reading.is_revoked {
        return Ok(wait_for_owner(draft, mirror, reading));
    }
    if mirror.state == MirrorState::Unowned {
        let why =
            if mirror.owner.is_some() { "the purchase has an owner" } else { "the store has refunded the purchase" };
        cases::close(draft, &cases::key(Reason::UnclaimedPurchase, &[mirror.key().as_str()]), why)?;
    }
    if mirror.owner.is_none() {
        return Ok(conclude(mirror, MirrorState::Revoked));
    }
    reading.replaces.iter().try_for_each(|earlier| owners::replace(draft, mirror, earlier))?;

    let stored = orders.clone();
    let progress = book_new(draft, mirror, found, &mut orders)?;
    // A new order has another number each time that this rule runs, so nothing that is named after it can be read. Its
    // refunds wait for the next commit.
    let has_followed = progress != Progress::OutOfRoom && follow_refunds(draft, mirror, reading, &stored)?;
    let new = reading.charges.iter().zip(&orders).zip(&stored).filter(|((_, now), before)| now != before);
    let refunded: Vec<_> = new.map(|((charge, _), _)| charge).filter(|charge| has_refund(charge)).collect();
    refunded.iter().for_each(|charge| note_refunded(mirror, charge));
    let has_booked_all = has_followed && refunded.is_empty();
    mirror.order_no = mirror.order_no.take().or(orders.iter().flatten().next().cloned());
    draft.set_subject(mirrors::subject(mirror));
    subscribed::follow(draft, mirror, found, &periods_of(found, &orders), None)?;
    if reading.needs_acknowledging && !reading.is_revoked && mirror.order_no.is_some() {
        scheduling::queue(draft, Work::AcknowledgePurchase { source: mirror.source.clone(), mirror: mirror.key() });
    }
    if !has_booked_all {
        return Ok(Verdict::Next(task.work.clone()));
    }
    if let Progress::UnknownProduct(charge) = progress {
        report_product(draft, mirror, charge);
        conclude(mirror, MirrorState::UnknownProduct);
        let again = Verdict::Again(draft.now + draft.policy.timing.retry_cap);
        return Ok(if draft.now < task.since + MAX_PROCESSING_TIME { again } else { Verdict::Done });
    }
    if mirror.state == MirrorState::UnknownProduct {
        cases::close(
            draft,
            &cases::key(Reason::UnknownProduct, &[mirror.key().as_str()]),
            "the purchase has been booked",
        )?;
    }
    conclude(mirror, if reading.is_revoked { MirrorState::Revoked } else { MirrorState::Booked });
    wait_for_charge(draft, task, mirror)
}

/// The order of each charge that has been booked.
fn orders_of(draft: &mut Draft<'_>, source: &Source, charges: &[SourceCharge]) -> Result<Vec<Option<OrderNo>>, Halt> {
    let keys: Vec<_> = charges.iter().map(|charge| ClaimKey::attempt(&source.channel, &charge.attempt)).collect();
    let order_of = |claim: Option<Claim>| claim?.subject()?.order_no().cloned();
    Ok(draft.read_all_unchecked::<Claim>(&keys)?.into_iter().map(order_of).collect())
}

/// How far booking a reading's charges has got.
#[derive(PartialEq)]
enum Progress<'a> {
    Done,
    OutOfRoom,
    UnknownProduct(&'a SourceCharge),
}

fn book_new<'a>(
    draft: &mut Draft<'_>,
    mirror: &mut Mirror,
    found @ (source, reading): (&Mirroring, &'a Reading),
    orders: &mut [Option<OrderNo>],
) -> Result<Progress<'a>, Halt> {
    let mut progress = Progress::Done;
    let mut has_booked = false;
    for (index, charge) in reading.charges.iter().enumerate() {
        if orders[index].is_some() {
            continue;
        }
        if has_booked && draft.size() >= ENOUGH_ITEMS {
            return Ok(Progress::OutOfRoom);
        }
        let Some(goods) = booking::goods_of(draft, source, charge)? else {
            progress = Progress::UnknownProduct(charge);
            continue;
        };
        has_booked = true;
        orders[index] = booking::book(draft, mirror, found, charge, goods)?;
        if let Some(order_no) = &orders[index] {
            subscribed::follow(draft, mirror, found, &periods_of(found, orders), Some(order_no))?;
        }
    }
    Ok(progress)
}

fn periods_of((source, reading): (&Mirroring, &Reading), orders: &[Option<OrderNo>]) -> Vec<Paid> {
    let paid = |(charge, order_no): (&SourceCharge, &Option<OrderNo>)| {
        let ((start, end), line) = charge.period.zip(charge.lines.first())?;
        let period = Period {
            order_no: order_no.clone()?,
            sku: source.sku_of(&line.product)?.clone(),
            quantity: line.quantity,
            is_trial: charge.is_trial,
            credited: Vec::new(),
            dates: Dates { start, end, anchor: start, cycle: 1 },
        };
        Some(Paid { period, amount: charge.amount })
    };
    reading.charges.iter().zip(orders).filter_map(paid).collect()
}

fn has_refund(charge: &SourceCharge) -> bool {
    charge.refunded_minor.is_some_and(|minor| minor > 0)
}

fn note_refunded(mirror: &mut Mirror, charge: &SourceCharge) {
    mirror.refunded.insert(0, charge.attempt.clone());
    mirror.refunded.truncate(MAX_REFUNDED_CHARGES);
}

/// Books and reverses refunds. Gives false if the commit has had no room for them all.
fn follow_refunds(
    draft: &mut Draft<'_>,
    mirror: &mut Mirror,
    reading: &Reading,
    orders: &[Option<OrderNo>],
) -> Result<bool, Halt> {
    for (charge, order_no) in reading.charges.iter().zip(orders) {
        let was_refunded = mirror.refunded.contains(&charge.attempt);
        let Some(order_no) = order_no.as_ref().filter(|_| has_refund(charge) || was_refunded) else { continue };
        // Only an order that differs joins the commit.
        let booked = draft.read_unchecked::<Order>(order_no)?.map(|order| order.refunded_minor());
        if booked != charge.refunded_minor || !has_refund(charge) {
            while refunding::follow(draft, order_no, charge)? {
                if draft.size() >= ENOUGH_ITEMS {
                    return Ok(false);
                }
            }
        }
        if !has_refund(charge) {
            mirror.refunded.retain(|attempt| *attempt != charge.attempt);
        } else if !was_refunded {
            note_refunded(mirror, charge);
        }
    }
    Ok(true)
}

/// A purchase with no owner waits for a receipt. A person is told only if the store is about to refund it.
fn wait_for_owner(draft: &mut Draft<'_>, mirror: &mut Mirror, reading: &Reading) -> Verdict {
    conclude(mirror, MirrorState::Unowned);
    let deadline = reading.acknowledge_by.filter(|_| !reading.is_test).zip(reading.charges.first());
    let Some((deadline, charge)) = deadline else { return Verdict::Done };
    let tell_at = deadline - deadline.since(charge.paid_at) / 3;
    if draft.now < tell_at {
        return Verdict::Again(tell_at);
    }
    let evidence = evidence(mirror, charge).with("will_be_refunded_at_ms", &deadline.0);
    cases::open(draft, Reason::UnclaimedPurchase, &[mirror.key().as_str()], evidence);
    Verdict::Done
}

fn report_product(draft: &mut Draft<'_>, mirror: &Mirror, charge: &SourceCharge) {
    cases::open(draft, Reason::UnknownProduct, &[mirror.key().as_str()], evidence(mirror, charge));
}

fn evidence(mirror: &Mirror, charge: &SourceCharge) -> Evidence {
    Evidence::from_source(&mirror.source)
        .with("purchase_key", &mirror.key())
        .with("attempt_ref", &charge.attempt)
        .with_any("product_id", charge.lines.first().map(|line| &line.product))
        .with("collected", &charge.amount)
}

/// Reads again for a while, if a charge that we have been told of does not show yet.
fn wait_for_charge(draft: &Draft<'_>, task: &Task, mirror: &mut Mirror) -> Result<Verdict, Halt> {
    let Some((id, since)) = mirror.awaited_charge.take().filter(|_| mirror.surplus_in.is_none()) else {
        return Ok(Verdict::Done);
    };
    let claim = draft.read_unchecked::<Claim>(&ClaimKey::session(&mirror.source.channel, &id))?;
    let is_booked = claim.and_then(|claim| claim.subject()).is_some();
    let verdict = if is_booked { Verdict::Done } else { again_until(draft, task, since + SOURCE_LAG) };
    mirror.awaited_charge = (verdict != Verdict::Done).then_some((id, since));
    Ok(verdict)
}
