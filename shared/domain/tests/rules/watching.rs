//! A watched account: reserved amounts, the cursor, and whose a transfer is.

use std::collections::BTreeSet;

use paylatch_domain::rules::{
    operations::retrying,
    payments::buyer::{self, Prompt},
};

use crate::prelude::*;

pub const MINUTE: Duration = Duration::from_mins(1);

/// With two addresses, and so many amounts on each.
pub fn watched(steps: u32) -> World {
    let mut world = World::new();
    let account = &mut world.policy.accounts[2];
    (account.traits.closes_sessions, account.traits.sends_refunds) = (false, false);
    let (addresses, step_minor, steps) = (vec![id("T1"), id("T2")], 100.try_into().unwrap(), steps.try_into().unwrap());
    account.pool = Some(Pool {
        matching: Matching::Amount,
        addresses,
        retired: Vec::new(),
        step_minor,
        steps,
        hold: DAY,
        index_lag: MINUTE,
    });
    world
}

pub fn order(world: &mut World, order_no: &str) -> Result<Slot, Refusal> {
    let started = world.create(&new_order(order_no), &choice("plain"))?;
    world.record(&started, Some(opened(order_no)));
    Ok(world.get::<Order>(&id(order_no)).sessions[0].slot.clone().unwrap())
}

/// With `pl_1` open, and the account being watched.
pub fn waiting() -> (World, Slot) {
    let mut world = watched(50);
    let slot = order(&mut world, "pl_1").unwrap();
    world.turn(PollSession);
    (world, slot)
}

pub fn sent(name: &str, at: Timestamp, slots: &[Slot]) -> Transaction {
    let transfer = |(to, index): (&Slot, u32)| Transfer { transaction: id(name), index, to: to.clone(), at };
    Transaction { reference: id(name), at, transfers: Some(slots.iter().zip(0..).map(transfer).collect()) }
}

/// Runs the watcher once against this chain, which it reads two transactions at a time.
pub fn scan(world: &mut World, chain: &[Transaction]) -> ScanRequest {
    let job = world.job(WatchAccount);
    let OutboundCall::Scan(_, request) = job.errand.clone() else { panic!() };
    world.finish(&job, Reply::Scan(read(chain, &request, world.now)));
    request
}

fn read(chain: &[Transaction], request: &ScanRequest, head: Timestamp) -> Scan {
    let wanted =
        |one: &&Transaction| (request.from..=head).contains(&one.at) && !request.known.contains(&one.reference);
    let mut transactions: Vec<_> = chain.iter().filter(wanted).cloned().collect();
    transactions.sort_by_key(|one| one.at);
    let more_from = transactions.get(2).map(|one| one.at);
    transactions.truncate(2);
    Scan { transactions, head, more_from }
}

pub fn scan_until(world: &mut World, chain: &[Transaction], time: Timestamp) {
    while world.now < time {
        scan(world, chain);
    }
}

fn clear_to(world: &World) -> Timestamp {
    world.get::<Cursor>(&id("plain")).clear_to
}

pub fn short(slot: &Slot) -> Slot {
    Slot { amount: money("20 USDT"), ..slot.clone() }
}

#[test]
fn every_session_gets_an_amount_of_its_own_until_the_pool_is_full() {
    let mut world = watched(3);
    let slot =
        |no| order(&mut world, &format!("pl_{no}")).map(|slot| format!("{} {}", slot.address, slot.amount.minor()));
    let slots: BTreeSet<_> = (1..=6).map(slot).map(Result::unwrap).collect();
    assert_eq!(
        Vec::from_iter(slots),
        ["T1 20000100", "T1 20000200", "T1 20000300", "T2 20000100", "T2 20000200", "T2 20000300"]
    );
    assert_eq!(order(&mut world, "pl_7"), Err(Refusal::PoolFull));
}

#[test]
fn no_whole_cent_is_given_out_unless_the_step_is_one() {
    for (step_minor, free) in [(5000, 4), (10_000, 8)] {
        let mut world = watched(4);
        world.policy.accounts[2].pool.as_mut().unwrap().step_minor = step_minor.try_into().unwrap();
        let slots: Vec<_> = (1..20).filter_map(|no| order(&mut world, &format!("pl_{no}")).ok()).collect();
        assert!(slots.len() == free && slots.iter().all(|slot| (slot.amount.minor() % 10_000 == 0) == (free == 8)));
    }
}

#[test]
fn a_pass_that_is_interrupted_clears_only_what_was_final_when_it_began() {
    let (mut world, slot) = waiting();
    let at = world.now;
    let mut chain: Vec<_> = ["a", "b", "c"].iter().map(|name| sent(name, at, &[])).collect();
    scan(&mut world, &chain);
    chain.push(sent("listed_late", at - SECOND, &[slot]));
    world.pass(HOUR);
    scan_until(&mut world, &chain, at + HOUR + MINUTE);
    assert_eq!(world.order().status(), OrderStatus::Paid);
}

#[test]
fn after_an_outage_an_old_transaction_still_gets_an_hour_to_show_its_receipt() {
    let (mut world, slot) = waiting();
    let paid = sent("tx", world.now, &[slot]);
    world.pass(3 * HOUR);
    let until = world.now + 50 * MINUTE;
    scan_until(&mut world, &[Transaction { transfers: None, ..paid.clone() }], until);
    scan(&mut world, &[paid]);
    assert_eq!(
        (world.order().status(), world.reasons(), world.get::<Cursor>(&id("plain")).held_since),
        (OrderStatus::Paid, vec![], None)
    );
}

#[test]
fn an_amount_is_given_out_again_only_once_its_hold_has_been_read_to_the_end() {
    let mut world = watched(1);
    let slots = ["pl_1", "pl_2"].map(|no| order(&mut world, no).unwrap());
    world.turn(PollSession);
    let held_until = world.order().expires_at + DAY;
    world.now = held_until + HOUR;
    assert_eq!(order(&mut world, "pl_3"), Err(Refusal::PoolFull));
    scan(&mut world, &[sent("tx", held_until, &slots[..1]), sent("after", held_until + SECOND, &slots[1..])]);
    assert_eq!((world.order().status(), world.reasons()), (OrderStatus::Paid, vec![Reason::UnmatchedTransfer]));
    assert!(slots.contains(&order(&mut world, "pl_3").unwrap()));
}

#[test]
fn the_exact_amount_pays_once_however_often_it_is_read_and_a_second_is_surplus() {
    let (mut world, slot) = waiting();
    let chain = [sent("tx", world.now, &[slot.clone(), slot.clone()])];
    scan(&mut world, &chain);
    let job = world.job(WatchAccount);
    world.finish(&job, Reply::Scan(Scan { transactions: chain.to_vec(), head: world.now, more_from: None }));
    let payment = world.order().payment.unwrap();
    assert_eq!((payment.attempt, payment.collected, payment.paid_at), (id("tx:0"), slot.amount, chain[0].at));
    assert_eq!((world.reasons(), world.topics()), (vec![Reason::DuplicatePayment], vec!["payment.succeeded"]));
    assert_eq!(
        (world.order().session_status(), world.task(WatchAccount).order_no),
        (Some(SessionStatus::Completed), None)
    );
}

#[test]
fn another_amount_or_address_or_an_earlier_block_pays_nobody() {
    let (mut world, slot) = waiting();
    let elsewhere = Slot { address: id(if slot.address == id("T1") { "T2" } else { "T1" }), ..slot.clone() };
    let chain = [
        sent("old", START - 6 * SECOND, std::slice::from_ref(&slot)),
        sent("tx", world.now, &[short(&slot), elsewhere]),
    ];
    scan(&mut world, &chain);
    assert_eq!((world.order().payment, world.reasons()), (None, vec![Reason::UnmatchedTransfer; 3]));
}

#[test]
fn an_order_expires_only_once_the_cursor_has_passed_its_deadline_and_lateness_is_by_the_block() {
    for (offset, late) in [(0, false), (1, true)] {
        let (mut world, slot) = waiting();
        let deadline = world.order().expires_at;
        world.turn(PollSession);
        assert_eq!((world.now, world.order().status()), (deadline, OrderStatus::Pending));
        world.pass(MINUTE - SECOND);
        scan(&mut world, &[]);
        world.turn(PollSession);
        assert_eq!(world.order().status(), OrderStatus::Pending);

        let mut unpaid = world.clone();
        scan(&mut unpaid, &[]);
        unpaid.turn(PollSession);
        assert_eq!(unpaid.order().status(), OrderStatus::Expired);

        scan(&mut world, &[sent("tx", Timestamp(deadline.0 + offset), &[slot])]);
        assert!(matches!(world.deliver()[..], [WebhookPayload::PaymentSucceeded { late: said, .. }] if said == late));
    }
}

#[test]
fn the_account_is_read_often_while_a_buyer_waits_and_seldom_otherwise() {
    let (mut world, _) = waiting();
    scan(&mut world, &[]);
    assert_eq!(world.due_in(WatchAccount), 30 * SECOND);
    world.pass(3 * HOUR);
    scan(&mut world, &[]);
    assert_eq!(
        (world.due_in(WatchAccount), scan(&mut world.clone(), &[]).from),
        (10 * MINUTE, world.now - 11 * MINUTE)
    );
    assert_eq!(world.clone().run(|draft| retrying::ask_channel(draft, &id("pl_1"))), Ok(1));
    world.turn(PollSession);
    assert_eq!(world.due_in(WatchAccount), Duration::ZERO);
}

#[test]
fn errors_move_no_cursor_and_page_once_and_a_waiting_order_brings_the_watcher_back() {
    let (mut world, _) = waiting();
    assert_eq!(
        (world.answer_always(WatchAccount, &error()), world.tasks(Page).len(), clear_to(&world)),
        (12, 1, START)
    );
    world.turn(PollSession);
    assert_eq!((world.due_in(WatchAccount), world.order().status()), (Duration::ZERO, OrderStatus::Pending));
}

#[test]
fn a_missing_receipt_holds_the_cursor_for_an_hour_and_stops_no_other_payment() {
    let (mut world, slot) = waiting();
    let at = world.now;
    let chain = [Transaction { reference: id("odd"), at, transfers: None }, sent("tx", at + SECOND, &[slot])];
    scan_until(&mut world, &chain, at + 59 * MINUTE);
    assert_eq!((world.order().status(), clear_to(&world).0, world.reasons()), (OrderStatus::Paid, at.0 - 1, vec![]));
    scan_until(&mut world, &chain, at + 62 * MINUTE);
    assert_eq!((clear_to(&world), world.reasons()), (world.now - MINUTE, vec![Reason::UnreadableTransaction]));
}

/// Transactions of up to 15 transfers share blocks, are listed up to nine minutes late, and lack receipts for a while.
/// Scans fail, and workers die.
#[test]
fn whatever_the_index_and_the_workers_do_every_transfer_is_recorded_once() {
    for seed in 0..60 {
        let (mut rng, mut world) = (fastrand::Rng::with_seed(seed), watched(50));
        let mut slots: Vec<_> = (1..=6).map(|no| order(&mut world, &format!("pl_{no}")).unwrap()).collect();
        slots.push(short(&slots[0]));
        world.turn(PollSession);
        let mut chain = Vec::new();
        for no in 0..rng.u8(1..10) {
            let (at, count) = (START + rng.u32(..4) * 5 * MINUTE, if rng.u8(..5) == 0 { 15 } else { 1 });
            let paid: Vec<_> = (0..count).map(|_| rng.choice(&slots).unwrap().clone()).collect();
            chain.push((
                sent(&format!("tx{no}"), at, &paid),
                at + rng.u32(..540) * SECOND,
                at + rng.u32(..30) * MINUTE,
            ));
        }
        for _ in 0..2000 {
            if world.now > START + HOUR {
                break;
            }
            let job = world.job(WatchAccount);
            let (OutboundCall::Scan(_, request), now) = (&job.errand, world.now) else { panic!() };
            let listed = chain.iter().filter(|(_, listed_at, _)| *listed_at <= now);
            let listed: Vec<_> = listed
                .map(|(one, _, receipt_at)| Transaction {
                    transfers: one.transfers.clone().filter(|_| *receipt_at <= now),
                    ..one.clone()
                })
                .collect();
            match rng.u8(..10) {
                0 => {}
                1 => assert!(world.finish(&job, error())),
                _ => assert!(world.finish(&job, Reply::Scan(read(&listed, request, now)))),
            }
            // A real channel takes time to answer.
            world.pass(SECOND);
        }
        let transfers: Vec<_> = chain.iter().flat_map(|(one, ..)| one.transfers.clone().unwrap()).collect();
        let (orders, cases) = (world.all::<Order>(), world.all::<Case>());
        let payments = orders.iter().filter_map(|order| Some(order.payment.as_ref()?.attempt.to_string()));
        let mut recorded: Vec<_> =
            payments.chain(cases.iter().map(|case| case.evidence.get("attempt_ref").unwrap().to_owned())).collect();
        let mut made: Vec<_> = transfers.iter().map(|transfer| transfer.attempt().to_string()).collect();
        recorded.sort();
        made.sort();
        assert_eq!(recorded, made, "seed {seed}");
        for order in orders {
            let was_paid = transfers.iter().any(|transfer| Some(&transfer.to) == order.sessions[0].slot.as_ref());
            assert_eq!((order.payment.is_some(), order.sequence), (was_paid, u32::from(was_paid)), "seed {seed}");
        }
    }
}

#[test]
fn a_scan_with_a_gap_is_recorded_without_passing_the_gap_and_one_that_never_closes_pages() {
    let (mut world, slot) = waiting();
    let from = scan(&mut world, &[]).from;
    let with_gap =
        |world: &World, transactions| Reply::Scan(Scan { transactions, head: world.now, more_from: Some(from) });
    let mut many = vec![sent("paid", world.now, std::slice::from_ref(&slot))];
    many.extend((0..7).map(|no| sent(&format!("other{no}"), world.now, &[short(&slot)])));
    world.answer(WatchAccount, with_gap(&world, many));
    assert_eq!(world.order().status(), OrderStatus::Paid);
    assert_eq!(world.get::<Cursor>(&id("plain")).position, Some(from));

    for no in 0..12 {
        world.answer(WatchAccount, with_gap(&world, vec![sent(&format!("more{no}"), world.now, &[short(&slot)])]));
    }
    assert_eq!((world.task(WatchAccount).state, world.tasks(Page).len()), (TaskState::Failed, 1));
}

#[test]
fn i_have_paid_brings_a_pass_forward_unless_the_task_is_backing_off_or_the_session_is_over() {
    let is_due_after_saying_paid = |world: &mut World| {
        world.run(|draft| buyer::begin(draft, &id("pl_1"), Prompt::SaysPaid)).unwrap();
        world.tasks(WatchAccount)[0].due_at() == Some(world.now)
    };
    let (mut idle, _) = waiting();
    scan(&mut idle, &[]);
    let (mut failing, mut canceled) = (idle.clone(), idle.clone());
    assert!(is_due_after_saying_paid(&mut idle));

    failing.answer(WatchAccount, Reply::Failed(FailureName::Timeout.into()));
    assert!(!is_due_after_saying_paid(&mut failing));

    canceled.cancel();
    canceled.turn(PollSession);
    scan(&mut canceled, &[]);
    assert!(!is_due_after_saying_paid(&mut canceled));
}

#[test]
fn an_order_from_before_a_change_to_matching_by_address_is_still_watched() {
    let mut world = watched(5);
    let slot = order(&mut world, "pl_1").unwrap();
    let pool = world.policy.accounts[2].pool.as_mut().unwrap();
    pool.matching = Matching::Address;
    pool.retired = std::mem::replace(&mut pool.addresses, vec![id("T3")]);
    world.turn(PollSession);
    for _ in 0..3 {
        let empty = Reply::Scan(Scan { transactions: Vec::new(), head: world.now, more_from: None });
        let OutboundCall::Scan(_, request) = world.answer(WatchAccount, empty) else { panic!("no scan") };
        assert!(request.addresses.unwrap().contains(&slot.address));
    }
}

#[test]
fn by_address_a_pass_reads_only_the_addresses_in_use_and_twenty_at_a_time() {
    let mut world = watched(1);
    let pool = world.policy.accounts[2].pool.as_mut().unwrap();
    pool.matching = Matching::Address;
    pool.addresses = (0..200).map(|no| id(&format!("T{no}"))).collect();
    let in_use: BTreeSet<_> = (1..=21).map(|no| order(&mut world, &format!("pl_{no}")).unwrap().address).collect();
    world.turn(PollSession);
    world.pass(HOUR);
    for (group, cleared) in Vec::from_iter(in_use).chunks(20).zip([START, world.now - MINUTE]) {
        assert_eq!((scan(&mut world, &[]).addresses.unwrap(), clear_to(&world)), (group.to_vec(), cleared));
    }
}

#[test]
fn one_commit_takes_six_transfers_or_unreadable_transactions_and_the_next_takes_the_rest() {
    let (mut world, slot) = waiting();
    let at = world.now;
    let unreadable: Vec<_> =
        (0..8).map(|no| Transaction { reference: id(&format!("odd{no}")), at, transfers: None }).collect();
    scan(&mut world, &unreadable[..1]);
    world.pass(HOUR);
    for chain in [vec![sent("large", at, &vec![short(&slot); 8])], unreadable] {
        let mut world = world.clone();
        for cases in [6, 8] {
            let job = world.job(WatchAccount);
            let OutboundCall::Scan(_, request) = &job.errand else { panic!() };
            let transactions = chain.iter().filter(|one| !request.known.contains(&one.reference)).cloned().collect();
            world.finish(&job, Reply::Scan(Scan { transactions, head: world.now, more_from: None }));
            assert_eq!(world.reasons().len(), cases);
        }
    }
}

#[test]
fn past_its_deadline_an_order_waits_for_the_cursor_and_the_account_rests_once_that_is_there() {
    let (mut world, _) = waiting();
    world.turn(PollSession);
    assert_eq!(world.due_in(PollSession), 30 * SECOND);
    world.pass(MINUTE);
    scan(&mut world, &[]);
    assert_eq!((clear_to(&world), world.due_in(WatchAccount)), (world.order().expires_at, 10 * MINUTE));
}
