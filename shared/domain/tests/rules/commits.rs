//! What a decision reads, checks and wakes.

use paylatch_domain::{
    Commit, Halt, MAX_HOPS, Moment, Snapshot, WakeUp, decide, decide_reading_ahead,
    rules::{
        checkout::catalogue,
        operations::{auditing, erasing, identity::Identity},
        refunds::requested::{self, RefundRequest},
    },
};

use crate::prelude::*;

/// Decides on the table as it is now, and writes nothing.
fn prepare(world: &mut World, said: Said) -> Commit {
    let event = world.event(said);
    let snapshot: Snapshot = world.table.iter().map(|(key, held)| (key.clone(), Some(held.clone()))).collect();
    decide(&world.policy, &snapshot, Moment { now: world.now, random: 0 }, |draft| intake::receive(draft, &event))
        .unwrap()
        .commit
}

#[test]
fn a_callback_that_names_its_order_reads_only_the_order() {
    let mut world = World::with_order();
    for said in [created("A", 1), failed("A", 2), created("B", 3), succeeded("B", 4), ended(EndingKind::Completed, 5)] {
        world.hear(said);
        assert_eq!(world.reads, 1);
    }
}

#[test]
fn the_payment_its_delivery_its_claim_and_its_event_are_one_commit() {
    let world = World::paid();
    let kinds: Vec<_> = world.commit.writes.iter().map(|write| write.key.kind).collect();
    assert_eq!(kinds, [Kind::Order, Kind::Event, Kind::Claim, Kind::Task, Kind::Entry]);
    assert_eq!(world.rulings, [Ruling::Paid]);
}

#[test]
fn a_decision_that_leaves_the_order_alone_still_fails_if_the_order_has_moved() {
    let mut world = World::with_order();
    let commit = prepare(&mut world, created("A", 1).on("pl_1", "foreign"));
    assert!(commit.writes.iter().any(|write| write.key.kind == Kind::Order && write.item.is_none()));
    world.cancel();
    assert_eq!(world.apply(&commit), [Order::key_of(&id("pl_1"))]);
    assert_eq!(world.reasons(), []);
}

#[test]
fn taking_a_lease_writes_the_task_and_checks_nothing_else() {
    let mut world = World::paid();
    world.job(Deliver);
    assert_eq!(world.commit.writes.len(), 1);
    assert_eq!(world.commit.wake_ups(world.now, 0), []);
}

#[test]
fn a_commit_rings_only_for_what_sqs_can_delay_and_lambda_will_not_cut() {
    let world = World::paid();
    let wake_up = |delay, hops| vec![WakeUp { task: world.task(Deliver).work.key(), delay, hops }];
    assert_eq!(world.commit.wake_ups(world.now, 0), wake_up(Duration::ZERO, 1));
    assert_eq!(world.commit.wake_ups(world.now + SECOND, MAX_HOPS - 1), wake_up(Duration::ZERO, MAX_HOPS));
    assert_eq!(world.commit.wake_ups(world.now, MAX_HOPS), []);
    assert_eq!(world.commit.wake_ups(Timestamp(START.0 - 900_000), 3), wake_up(900 * SECOND, 4));
    assert_eq!(world.commit.wake_ups(Timestamp(START.0 - 900_001), 3), []);
}

#[test]
fn an_event_set_aside_touches_no_order_and_is_settled_by_its_task() {
    let mut world = World::with_order();
    let event = world.event(succeeded("A", 1));
    for _ in 0..2 {
        assert_eq!(world.run(|draft| intake::set_aside(draft, &event)), Ok(Outcome::Doubted));
        assert!(world.commit.writes.iter().all(|write| write.key.kind != Kind::Order));
    }
    world.turn(ReprocessEvent);
    assert_eq!((world.order().status(), world.waiting_events()), (OrderStatus::Paid, 0));
    assert_eq!(world.run(|draft| intake::set_aside(draft, &event)), Ok(Outcome::Duplicate));
}

#[test]
fn every_stored_item_survives_being_written_and_read() {
    let mut world = World::with_order();
    world.hears([
        failed("A", 2),
        succeeded("B", 3),
        succeeded("C", 4),
        refunded("R", "B", "1 USD"),
        refunded("Q", "Z", "1 USD"),
    ]);
    for (key, held) in &world.table {
        let json = serde_json::to_value(&held.item).unwrap();
        assert_eq!(Item::deserialize(key.kind, json).unwrap(), held.item);
    }
}

#[test]
fn a_rule_that_needs_several_items_asks_at_once_for_those_that_have_not_been_read() {
    let skus: [Sku; 3] = ["a", "b", "c"].map(id);
    let products = skus.clone().map(|sku| Product::new(sku, "Pro".into(), vec![money("1 USD")], true).unwrap());
    let [first, second, third] = skus.map(|sku| Product::key_of(&sku));
    let snapshot = Snapshot::from([(second, None)]);
    let moment = Moment { now: START, random: 0 };
    let mut wanted = Vec::new();
    let halt = decide_reading_ahead(&World::new().policy, &snapshot, moment, &mut wanted, |draft| {
        catalogue::stock_from_file(draft, &products)
    });
    assert_eq!(halt.unwrap_err(), Halt::Unread(first.clone()));
    assert_eq!(wanted, [first, third]);
}

#[test]
fn an_operators_refund_and_its_audit_entry_are_one_commit() {
    let mut world = World::paid();
    let act = auditing::Act {
        operator: Operator { name: id("ann"), role: Role::Support, max_refund: None },
        action: AuditAction::Refund,
        about: "pl_1".into(),
        note: None,
        subject: None,
        token: world.token(),
    };
    let caller = world.caller();
    let request = RefundRequest { system: None, ..refund_request("r1", 500) };
    let refund = world
        .run(|draft| auditing::carry_out(draft, &act, |draft| requested::request(draft, &caller, &request)))
        .unwrap();
    assert_eq!(refund.operator, Some(id("ann")));
    let entry = world.commit.records::<AuditEntry>().next().unwrap();
    assert_eq!(entry.subject(), Some(Subject::Order(id("pl_1"))));
    assert_eq!(entry.detail, Some(format!("{} 5.00 USD", refund.no)));
}

#[test]
fn erasing_a_callback_writes_the_stored_event_with_zeros_over_its_body() {
    let mut world = World::with_order();
    let callback = Event { body: (*b"ann@example.com").into(), ..world.event(succeeded("A", 1)) };
    world.run(|draft| intake::receive(draft, &callback)).unwrap();
    let stored: Event = world.get(&callback.key());
    world.run(|draft| erasing::erase_filed(draft, &callback.clone().into(), &Identity::default())).unwrap();
    assert_eq!(world.get::<Event>(&callback.key()), Event { body: [0; 15].into(), ..stored });
}
