//! An app's receipt. The caller commits [`submit`], runs the task that it gives, and then asks for the [`outcome`]. If the
//! caller dies or the store is down, a worker finishes that task.

use std::time::Duration;

use super::reading::SOURCE_LAG;
use crate::{
    Draft, Halt,
    model::*,
    rules::effects::{idempotency, mirrors},
};

/// After the first few, receipts have one purchase read once in this time.
const PACE: Duration = Duration::from_secs(30);
const BURST: u32 = 5;
const MAX_CLAIMANTS: usize = 4;
/// Of one order's or customer's unsigned receipts, how many may be waiting for the store, and how many may be unconfirmed.
const MAX_WAITING: usize = 3;
const MAX_UNCONFIRMED: usize = 10;

#[derive(Debug, Clone)]
pub struct Submission {
    pub source: Source,
    pub receipt: StoreReceipt,
    pub claimant: Owner,
}

/// The reading that a submission waits for.
#[derive(Debug, Clone)]
pub struct Ticket {
    pub task: TaskKey,
    hints: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ReceiptOutcome {
    Granted { order_no: OrderNo, subscription_no: Option<SubscriptionNo> },
    Pending,
}

/// The store that the order's receipts are for, and who claims them.
pub fn store_of(policy: &Policy, order: &Order) -> Result<(Source, Owner), Refusal> {
    let session = order.sessions.iter().rfind(|session| policy.is_store(&session.source));
    let session = session.ok_or(Refusal::ReceiptInvalid("this order has no session at a store"))?;
    Ok((session.source.clone(), Owner::of(order)))
}

pub fn submit(draft: &mut Draft<'_>, caller: &Caller, submission: &Submission) -> Result<Ticket, Halt> {
    let Submission { source, receipt, claimant } = submission;
    idempotency::admit(draft, caller)?;
    let mut mirror = mirrors::read_or_new(draft, source, &receipt.names.purchase)?;
    if !receipt.is_signed && !mirror.state.is_confirmed() {
        count_unconfirmed(draft, claimant, mirror.key())?;
    }
    let task = mirrors::reader(&mirror).key();
    let paced_until = mirror.paced_until.max(draft.now) + PACE;
    let has_turn = paced_until.since(draft.now) <= PACE * BURST;
    let is_new_claimant = mirror.owner.is_none()
        && mirror.claimants.len() < MAX_CLAIMANTS
        && !mirror.claimants.iter().any(|other| other.is(claimant));
    // Once those have been dealt with, their list is empty again, so only a turn may add to it.
    let may_join = is_new_claimant && mirror.answered < mirror.hints;
    if !has_turn && !may_join {
        return Ok(Ticket { task, hints: mirror.hints });
    }
    mirror.paced_until = paced_until;
    mirror.claimants.extend(is_new_claimant.then(|| claimant.clone()));
    mirror.awaited_charge = receipt.names.charge.clone().map(|charge| (charge, draft.now)).or(mirror.awaited_charge);
    let hints = mirror.hints + 1;
    mirrors::ask(draft, mirror);
    Ok(Ticket { task, hints })
}

/// Anyone can make up a token, and each costs a call to the store.
fn count_unconfirmed(draft: &mut Draft<'_>, claimant: &Owner, key: MirrorKey) -> Result<(), Halt> {
    let id = match (&claimant.order_no, &claimant.system, &claimant.customer_id) {
        (Some(order_no), ..) => Digest::of([order_no.as_str()]),
        (None, system, customer_id) => {
            Digest::of([system.as_ref().map_or("", SystemName::as_str), customer_id.as_deref().unwrap_or_default()])
        }
    };
    let mut sent = draft.read::<ReceiptQuota>(&id)?.map(|quota| quota.sent).unwrap_or_default();
    sent.retain(|(_, at)| draft.now < *at + SOURCE_LAG);
    if sent.iter().any(|(other, _)| *other == key) {
        return Ok(());
    }
    let keys: Vec<_> = sent.iter().map(|(other, _)| other.clone()).collect();
    let mirrors: Vec<_> = draft.read_all_unchecked::<Mirror>(&keys)?.into_iter().flatten().collect();
    sent.retain(|(other, _)| !mirrors.iter().any(|mirror| mirror.key() == *other && mirror.state.is_confirmed()));
    let waiting = mirrors.iter().filter(|mirror| matches!(mirror.state, MirrorState::Unread | MirrorState::Unknown));
    if waiting.count() >= MAX_WAITING || sent.len() >= MAX_UNCONFIRMED {
        return Err(Refusal::TooManyReceipts.into());
    }
    sent.push((key, draft.now));
    draft.put(ReceiptQuota { key: id, sent });
    Ok(())
}

/// Whether it is worth waiting any longer for the ticket's reading.
pub fn is_being_read(draft: &mut Draft<'_>, submission: &Submission, ticket: &Ticket) -> Result<bool, Halt> {
    let mirror = mirrors::read_or_new(draft, &submission.source, &submission.receipt.names.purchase)?;
    let is_healthy = |task: Task| task.due_at().is_some() && task.last_error.is_none();
    Ok(mirror.answered < ticket.hints && draft.read::<Task>(&ticket.task)?.is_some_and(is_healthy))
}

/// What has come of the receipt so far. It writes nothing.
pub fn outcome(
    draft: &mut Draft<'_>,
    Submission { source, receipt, claimant }: &Submission,
) -> Result<ReceiptOutcome, Halt> {
    let mirror = mirrors::read_or_new(draft, source, &receipt.names.purchase)?;
    let is_given_up = mirror.unknown_since.is_some_and(|since| draft.now >= since + SOURCE_LAG);
    match mirror.state {
        MirrorState::Invalid => {
            return Err(Refusal::ReceiptInvalid("the store has no such purchase that this account takes").into());
        }
        MirrorState::Unknown if is_given_up => {
            return Err(Refusal::ReceiptInvalid("the store does not know this purchase").into());
        }
        MirrorState::Revoked => return Err(Refusal::ReceiptRevoked.into()),
        MirrorState::UnknownProduct if receipt.names.charge.is_none() => return Ok(ReceiptOutcome::Pending),
        _ => {}
    }
    let claim = receipt.names.charge.as_ref().map(|charge| ClaimKey::session(&source.channel, charge));
    let own_order = match claim.map(|claim| draft.read_unchecked::<Claim>(&claim)).transpose()? {
        Some(Some(Claim { holder: Holder::Ours(order_no, _), .. })) => Some(draft.order(&order_no)?),
        // The charge is not booked yet, and may bring a token that names this claimant.
        Some(_) => return Ok(ReceiptOutcome::Pending),
        None => None,
    };
    let Some(owner) = &mirror.owner else { return Ok(ReceiptOutcome::Pending) };
    if !owner.is(claimant) {
        return Err(Refusal::ReceiptOwnedElsewhere.into());
    }
    if own_order.as_ref().is_some_and(|order| order.status() == OrderStatus::Refunded) {
        return Err(Refusal::ReceiptRevoked.into());
    }
    let own_order = own_order.filter(|order| Owner::of(order).is(owner)).map(|order| order.no);
    Ok(match own_order.or(mirror.order_no) {
        Some(order_no) => ReceiptOutcome::Granted { order_no, subscription_no: mirror.subscription_no },
        None => ReceiptOutcome::Pending,
    })
}
