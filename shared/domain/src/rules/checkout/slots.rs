//! Reserving an address and an amount that no other order has, or a whole address.
//!
//! A few slots are tried at random. If they are all reserved, the pool is read a run at a time until one is free.

use std::time::Duration;

use crate::{
    Draft, Halt,
    model::*,
    rules::{effects::alerts, payments::cursor},
};

/// How many neighbouring slots are looked at together.
const RUN: u64 = 100;
/// How many slots are tried at random first, in a pool of more than one run.
const RANDOM_TRIES: u64 = 3;
/// The most slots that one request reads. A larger pool is refused only if this many in a row are reserved.
const MAX_SEARCHED: u64 = 10_000;
/// A person is told once this much of a run is reserved.
const NEARLY_FULL_PERCENT: usize = 80;
/// A block's time is that of its start, and comes from another clock than ours.
const CLOCK_SKEW: Duration = Duration::from_secs(5);

/// The slots of one price in one pool, numbered from zero.
struct Slots<'a> {
    source: &'a Source,
    pool: &'a Pool,
    price: Money,
}

impl Slots<'_> {
    fn len(&self) -> u64 {
        let amounts = if self.pool.matching == Matching::Amount { self.pool.steps.get() } else { 1 };
        self.pool.addresses.len() as u64 * u64::from(amounts)
    }

    fn key(&self, slot: &Slot) -> SlotKey {
        slot.key(&self.source.account, self.pool.matching)
    }

    /// The slot with this number, which wraps around. The bare price is never a slot, and with small steps neither is
    /// any whole number of cents, because those are the amounts that careless payers of other orders send.
    fn get(&self, number: u64) -> Result<Option<Slot>, Refusal> {
        let number = number % self.len();
        let addresses = self.pool.addresses.len() as u64;
        let address = self.pool.addresses[(number % addresses) as usize].clone();
        if self.pool.matching == Matching::Address {
            return Ok(Some(Slot { address, amount: self.price }));
        }
        let step = u64::from(self.pool.step_minor.get());
        let minor = self.price.minor() + (number / addresses + 1) * step;
        let amount = Money::new(minor, self.price.currency()).map_err(|_| Refusal::TotalTooLarge)?;
        let cent = 10_u64.pow(amount.currency().places().saturating_sub(2));
        Ok((step >= cent || !minor.is_multiple_of(cent)).then_some(Slot { address, amount }))
    }

    /// The free slots among so many from `first` on, and how many slots those are.
    fn free_among(
        &self,
        draft: &mut Draft<'_>,
        cursor: &Cursor,
        first: u64,
        count: u64,
    ) -> Result<(Vec<Slot>, usize), Halt> {
        let slots = (first..first + count).filter_map(|number| self.get(number).transpose());
        let slots: Vec<_> = slots.collect::<Result<_, _>>()?;
        let keys: Vec<_> = slots.iter().map(|slot| self.key(slot)).collect();
        let reservations = draft.read_all_unchecked::<Reservation>(&keys)?;
        // A slot is free once the cursor has passed its reservation. The clock is not enough, because a transfer for
        // its last holder may not have been read yet.
        let is_free = |held: &Option<Reservation>| held.as_ref().is_none_or(|held| held.until < cursor.clear_to);
        let free = slots.into_iter().zip(&reservations).filter(|(_, held)| is_free(held));
        Ok((free.map(|(slot, _)| slot).collect(), keys.len()))
    }
}

/// Reserves a slot for the order's next session. An order that has one at this account and price keeps it.
pub(crate) fn reserve(
    draft: &mut Draft<'_>,
    source: &Source,
    pool: &Pool,
    order: &Order,
    price: Money,
) -> Result<Option<Slot>, Halt> {
    let slots = Slots { source, pool, price };
    let session = order.next_session();
    let mut cursor = cursor::read(draft, source)?;
    let (slot, from) = match own_slot(draft, &slots, order)? {
        Some((slot, held)) => {
            draft.note(Ruling::SlotKept);
            (slot, held.from)
        }
        None => match search(draft, &slots, &cursor, order)? {
            Some(slot) => (slot, draft.now - CLOCK_SKEW),
            None => return Ok(None),
        },
    };
    let deadline = order.own_deadline(draft.now, draft.policy.timing.order_ttl).unwrap_or(order.expires_at);
    let until = deadline + pool.hold;
    draft.put(Reservation { key: slots.key(&slot), order_no: order.no.clone(), session, from, until });
    if pool.matching == Matching::Address {
        let read_until = cursor.in_use.entry(slot.address.clone()).or_insert(draft.now);
        *read_until = (deadline + cursor::READ_PAST_DEADLINE).max(*read_until);
    }
    draft.put(cursor);
    Ok(Some(slot))
}

fn own_slot(draft: &Draft<'_>, slots: &Slots<'_>, order: &Order) -> Result<Option<(Slot, Reservation)>, Halt> {
    let is_alike = |session: &&Session| session.source == *slots.source && session.price == slots.price;
    let slot = order.sessions.iter().rfind(is_alike).and_then(|session| session.slot.clone());
    let Some(slot) = slot.filter(|slot| slots.pool.addresses.contains(&slot.address)) else { return Ok(None) };
    let held = draft.read_unchecked::<Reservation>(&slots.key(&slot))?;
    Ok(held.filter(|held| held.order_no == order.no).map(|held| (slot, held)))
}

fn search(draft: &mut Draft<'_>, slots: &Slots<'_>, cursor: &Cursor, order: &Order) -> Result<Option<Slot>, Halt> {
    if slots.len() == 0 {
        return Ok(None);
    }
    // The draws come from the order's number, so running the rule again reads the same slots.
    let draw =
        |turn: u64| Digest::of([order.no.to_string(), order.sessions.len().to_string(), turn.to_string()]).number();
    let tries = if slots.len() > RUN { RANDOM_TRIES } else { 1 };
    for turn in 0..tries {
        if let Some(slot) = slots.free_among(draft, cursor, draw(turn) % slots.len(), 1)?.0.pop() {
            return Ok(Some(slot));
        }
    }
    let first = draw(tries) % slots.len();
    for searched in (0..slots.len().min(MAX_SEARCHED)).step_by(RUN as usize) {
        let (mut free, among) = slots.free_among(draft, cursor, first + searched, RUN.min(slots.len() - searched))?;
        if free.is_empty() {
            continue;
        }
        let reserved = among - free.len() + 1;
        if searched > 0 || reserved * 100 >= among * NEARLY_FULL_PERCENT {
            report_nearly_full(draft, slots);
        }
        return Ok(Some(free.swap_remove((draw(tries + 1) % free.len() as u64) as usize)));
    }
    Ok(None)
}

/// A person is told at most once a day for each price, or for the whole pool if orders have whole addresses.
fn report_nearly_full(draft: &mut Draft<'_>, slots: &Slots<'_>) {
    let price = slots.price;
    let minor = if slots.pool.matching == Matching::Amount { price.minor() } else { 0 };
    let about = format!("{}:{}:{minor}:{}", slots.source.account, price.currency(), Day::of(draft.now, 0));
    let context = Evidence::from_source(slots.source).with("price", &price).with("amounts", &slots.len());
    draft.scoped(None, |draft| alerts::notify(draft, Notice::PoolNearlyFull, about, context));
}
