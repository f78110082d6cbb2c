//! A watched account. Its chain sends no callbacks, lists transfers a little late, and gives a few at a time.

use std::{collections::BTreeMap, time::Duration};

use paylatch_auditor::Charge;
use paylatch_domain::{model::*, rules::checkout::Opened};

use crate::{
    payouts::Payment,
    tally::Mark,
    weather::INDEX_LAG,
    world::{MINUTE, World, id, money},
};

const FINAL_AFTER: Duration = MINUTE;
const FEE_MINOR: u64 = 1_000_000;
const TRANSACTIONS_PER_SCAN: usize = 3;

#[derive(Default)]
pub struct Chain {
    /// What each session has asked its buyer to send.
    requests: BTreeMap<SessionRef, (Session, OrderNo, Slot)>,
    /// Oldest first, each with the address that it pays and the time from which it is listed.
    transactions: Vec<(Transaction, Address, Timestamp)>,
    /// The order that each transfer was meant for, which its buyer tells the operator.
    pub meant_for: BTreeMap<AttemptRef, OrderNo>,
}

impl Chain {
    pub fn has_session(&self, session: &SessionRef) -> bool {
        self.requests.contains_key(session)
    }

    pub fn last_block_time(&self) -> Option<Timestamp> {
        self.transactions.last().map(|(transaction, ..)| transaction.at)
    }

    pub fn scan(&self, request: &ScanRequest, now: Timestamp) -> Scan {
        let head = now - FINAL_AFTER;
        let is_asked = |address: &Address| request.addresses.as_ref().is_none_or(|only| only.contains(address));
        let listed = self
            .transactions
            .iter()
            .filter(|(_, to, listed_at)| *listed_at <= now && is_asked(to))
            .map(|(one, ..)| one);
        let mut wanted =
            listed.filter(|one| (request.from..=head).contains(&one.at) && !request.known.contains(&one.reference));
        let transactions = wanted.by_ref().take(TRANSACTIONS_PER_SCAN).cloned().collect();
        Scan { transactions, head, more_from: wanted.next().map(|one| one.at) }
    }
}

impl World {
    /// This needs no call, so it works during an outage too.
    pub fn open_on_chain(&mut self, order: &Order, session: &Session, slot: &Slot) -> Opened {
        let reference: SessionRef = id(&format!("S{}", self.serial()));
        self.chain.requests.insert(reference.clone(), (session.clone(), order.no.clone(), slot.clone()));
        let render = Render::CryptoAddress {
            address: slot.address.to_string(),
            amount: slot.amount,
            provider_ref: reference.clone(),
        };
        Opened { reference, render, expires_at: Some(order.expires_at) }
    }

    /// Mostly the exact amount, once. An exchange may take its fee out of it, or send two withdrawals together, and a
    /// buyer may send the fee afterwards.
    pub fn send_transfers(&mut self, session: &SessionRef) {
        let (session, order_no, mut to) = self.chain.requests[session].clone();
        let is_short = self.chance(30) && to.amount.minor() > FEE_MINOR;
        if is_short {
            let minor = if self.chance(60) { to.amount.minor() - FEE_MINOR } else { FEE_MINOR };
            to.amount = money(minor, to.amount.currency());
        }
        let reference: TransactionRef = id(&format!("tx{}", self.serial()));
        let at = self.now;
        let count = if self.chance(10) { 2 } else { 1 };
        let transfer = |index| Transfer { transaction: reference.clone(), index, to: to.clone(), at };
        let transfers: Vec<_> = (0..count).map(transfer).collect();
        let is_readable = !(self.weather.rough && self.chance(10));
        for transfer in transfers.iter().filter(|_| is_readable) {
            self.collect_transfer(&session, &order_no, transfer, is_short);
        }
        let listed_at = at + FINAL_AFTER + INDEX_LAG * self.rng.u32(..100) / 100;
        self.chain.transactions.push((
            Transaction { reference, at, transfers: is_readable.then_some(transfers) },
            to.address,
            listed_at,
        ));
        self.rouse();
    }

    fn collect_transfer(&mut self, session: &Session, order_no: &OrderNo, transfer: &Transfer, is_short: bool) {
        let source = &session.source;
        let attempt = transfer.attempt();
        let collected = transfer.to.amount;
        let charge = Charge {
            attempt: attempt.to_string(),
            minor: collected.minor(),
            currency: collected.currency().to_string(),
            refunded_minor: 0,
        };
        if is_short && session.smallest_part.is_none() {
            self.auditor.channel_took_unmatched(charge);
        } else {
            self.auditor.channel_took(order_no.as_str(), charge, is_short);
        }
        self.tally.count(Mark::Total("transfers"));
        self.chain.meant_for.insert(attempt.clone(), order_no.clone());
        self.state(source, MovementKind::Transfer(transfer.clone()), collected);
        self.follow_payment(&attempt, Payment { source: source.clone(), order_no: Some(order_no.clone()), collected });
    }
}
