//! Asking for a purchase to be read from its source, or canceled there. Any rule may ask, and `rules/mirroring` does the rest.

use super::scheduling;
use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
};

pub(crate) fn read(draft: &mut Draft<'_>, key: &MirrorKey) -> Result<Mirror, Halt> {
    Ok(draft.read(key)?.ok_or(Refusal::PurchaseNotFound)?)
}

pub(crate) fn read_or_new(draft: &mut Draft<'_>, source: &Source, purchase: &PurchaseRef) -> Result<Mirror, Halt> {
    let stored = draft.read(&Mirror::key_at(source, purchase))?;
    Ok(stored.unwrap_or_else(|| Mirror::new(source.clone(), purchase.clone(), draft.now)))
}

pub(crate) fn subject(mirror: &Mirror) -> Option<Subject> {
    mirror.latest_order_no().cloned().map(Subject::Order)
}

pub(crate) fn reader(mirror: &Mirror) -> Work {
    Work::ReadPurchase { source: mirror.source.clone(), mirror: mirror.key() }
}

/// Stores the mirror, and has it read. A reading that is under way began too early, and is made again.
pub(crate) fn ask(draft: &mut Draft<'_>, mut mirror: Mirror) {
    mirror.hints += 1;
    draft.scoped(subject(&mirror), |draft| scheduling::queue_afresh(draft, reader(&mirror)));
    draft.put(mirror);
}

pub(crate) fn ask_about(draft: &mut Draft<'_>, key: &MirrorKey) -> Result<(), Halt> {
    read(draft, key).map(|mirror| ask(draft, mirror))
}

/// Applies the source's own notification. Its order, if it has one, becomes the subject.
pub(crate) fn follow_hint(draft: &mut Draft<'_>, source: &Source, hint: &Hint) -> Result<Outcome, Halt> {
    if draft.policy.account(source).is_some_and(|account| account.mirroring.is_none()) {
        return Ok(Outcome::Ignored);
    }
    let mut mirror = read_or_new(draft, source, &hint.purchase)?;
    mirror.is_notified = true;
    mirror.awaited_charge = hint.charge.clone().map(|charge| (charge, draft.now)).or(mirror.awaited_charge);
    draft.set_subject(subject(&mirror));
    ask(draft, mirror);
    Ok(Outcome::Applied)
}

/// Has the source asked which subscription the session has started, because its checkout is said to be paid.
pub(crate) fn find_purchase(draft: &mut Draft<'_>, order: &Order, no: SessionNo) {
    if !order[no].took_money() {
        scheduling::queue_afresh(draft, Work::FindPurchase { order_no: order.no.clone(), session: no });
    }
}

/// The caller stores the mirror.
pub(crate) fn queue_cancel(draft: &mut Draft<'_>, mirror: &mut Mirror, at_once: bool) {
    draft.note(Ruling::SourceCancelAsked);
    mirror.is_canceling = true;
    let work = Work::CancelPurchase { source: mirror.source.clone(), mirror: mirror.key(), at_once };
    draft.scoped(subject(mirror), |draft| scheduling::queue_afresh(draft, work));
}

/// Has the subscription's source stop renewing it, if it has one that can. `at_once` counts only where that can be done.
pub(crate) fn stop_renewals(draft: &mut Draft<'_>, subscription: &mut Subscription, at_once: bool) -> Result<(), Halt> {
    let Some(mirrored) = subscription.mirror.as_ref().filter(|mirrored| mirrored.cancels != Cancels::Never) else {
        return Ok(());
    };
    let mut mirror = read(draft, &mirrored.key)?;
    queue_cancel(draft, &mut mirror, at_once && mirrored.cancels == Cancels::AnyTime);
    draft.put(mirror);
    subscription.cancel_at_period_end = true;
    Ok(())
}
