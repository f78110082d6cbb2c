//! Which success pays the order, and what becomes of the others.

use paylatch_domain::rules::operations::resolving::{self, Resolve};

use crate::{
    prelude::*,
    watching::{MINUTE, order, scan, scan_until, sent, short, waiting, watched},
};

#[test]
fn a_success_pays_the_order_and_is_announced_once() {
    let mut world = World::with_order();
    world.hear(created("A", 1));
    assert_eq!(world.hear(succeeded("A", 2).under_id("e")), Outcome::Applied);
    assert_eq!((world.hear(succeeded("A", 2).under_id("e")), world.commit.writes.len()), (Outcome::Duplicate, 0));
    assert_eq!(world.hear(succeeded("A", 5)), Outcome::Duplicate);

    let (order, price) = (world.order(), money("19.99 USD"));
    assert_eq!((order.status(), order.payment_status()), (OrderStatus::Paid, PaymentStatus::Paid));
    assert_eq!(
        (order.fulfillment(), order.offer(world.now), order.payment_in_progress()),
        (Fulfillment::Pending, None, false)
    );
    assert!(order.is_paid_by(SessionNo(1), &id("A")) && !order.is_paid_by(SessionNo(2), &id("A")));
    let news =
        WebhookPayload::PaymentSucceeded { price, collected: price, channel: id("clink"), paid_at: START, late: false };
    assert_eq!(world.deliver(), [news]);
    assert_eq!(world.order().fulfillment(), Fulfillment::Fulfilled);
}

#[test]
fn a_pending_report_or_an_unhandled_event_is_stored_and_delivers_nothing() {
    let mut world = World::with_order();
    world.hear(created("A", 1));
    assert_eq!(
        [world.hear(pending("A", 2)), world.hear(Said::new(Fact::Unhandled))],
        [Outcome::Ignored, Outcome::Ignored]
    );
    assert_eq!((world.all::<Event>().len(), world.waiting_events()), (3, 0));
    assert_eq!((world.order().payment_status(), world.deliver()), (PaymentStatus::Pending, vec![]));
}

#[test]
fn too_little_or_another_currency_is_surplus_with_a_case() {
    let wrong =
        [(None, "19.98 USD"), (None, "19.99 EUR"), (Some("19.98 USD"), "25 USD"), (Some("2900 JPY"), "19.99 USD")];
    for (priced, collected) in wrong {
        let mut world = World::with_order();
        let case = world.hear_case(reported("A", success(priced, collected), 1), Reason::AmountMismatch);
        assert_eq!((case.order_no, case.evidence.get("price")), (Some(id("pl_1")), Some("19.99 USD")));
        assert_eq!(case.evidence.get("collected"), Some(&*money(collected).to_string()));
        assert_eq!(world.attempt("A").success().unwrap().collected, money(collected));
        assert_eq!((world.order().payment_status(), world.deliver()), (PaymentStatus::Pending, vec![]));
    }
}

#[test]
fn the_check_is_on_the_price_and_the_payment_is_what_was_collected() {
    let enough = [
        (None, "20 USD"),
        (Some("19.99 USD"), "1661.17 INR"),
        (Some("19.99 USD"), "21.99 USD"),
        (Some("19.99 USD"), "9 USD"),
    ];
    for (priced, collected) in enough {
        let mut world = World::with_order();
        assert_eq!(world.hear(reported("A", success(priced, collected), 1)), Outcome::Applied);
        assert_eq!(
            (world.order().payment.unwrap().collected, world.order().price()),
            (money(collected), money("19.99 USD"))
        );
    }
}

#[test]
fn paid_at_is_the_channels_time_when_it_gives_one() {
    let mut world = World::with_order();
    let success = Success { priced: None, collected: money("19.99 USD"), paid_at: Some(Timestamp(777)) };
    world.hear(reported("A", Status::Succeeded(success), 900));
    assert_eq!(world.order().payment.unwrap().paid_at, Timestamp(777));
}

#[test]
fn a_superseded_session_still_pays_at_its_own_price_and_the_newer_one_is_closed() {
    let mut world = World::with_order();
    world.retry("plain", "S2");
    world.hear(succeeded("A", 1));
    assert!(world.rulings.contains(&Ruling::PaidOnSupersededSession));
    assert_eq!((world.order().price(), world.tasks(CloseSession).len()), (money("19.99 USD"), 1));
    assert_eq!(world.topics(), ["payment.succeeded"]);
}

#[test]
fn money_for_a_canceled_order_is_recorded_with_a_case() {
    let mut world = World::with_order();
    world.cancel();
    world.hear_case(succeeded("A", 1), Reason::PaidAfterCancel);
    assert_eq!((world.order().status(), world.attempt("A").status), (OrderStatus::Canceled, Some(paid_in_full())));
    assert_eq!(world.topics(), ["order.canceled"]);
}

#[test]
fn an_expired_order_is_paid_late() {
    let mut world = World::with_order();
    world.expire();
    assert_eq!(world.topics(), ["order.expired"]);
    world.hear(succeeded("A", 1));
    assert_eq!(world.order().status(), OrderStatus::Paid);
    assert!(matches!(world.deliver()[..], [WebhookPayload::PaymentSucceeded { late: true, .. }]));
}

#[test]
fn an_unsigned_order_is_paid_and_nobody_is_told() {
    let (mut world, mut order) = (World::new(), new_order("pl_1"));
    order.purchase.system = None;
    let started = world.create(&order, &choice("clink")).unwrap();
    world.record(&started, Some(opened("S1")));
    world.hear(succeeded("A", 1));
    assert_eq!(
        (world.order().status(), world.order().fulfillment(), world.deliver()),
        (OrderStatus::Paid, Fulfillment::None, vec![])
    );
}

#[test]
fn a_second_success_is_surplus_and_the_payment_stays_the_firsts() {
    let mut world = World::paid();
    let case = world.hear_case(succeeded("B", 4), Reason::DuplicatePayment);
    assert_eq!((case.evidence.get("attempt_ref"), case.evidence.get("payment_attempt_ref")), (Some("B"), Some("A")));
    assert_eq!((world.order().payment.unwrap().attempt, world.attempt("B").status), (id("A"), Some(paid_in_full())));
    assert_eq!(world.topics(), ["payment.succeeded"]);
}

#[test]
fn a_success_repeated_with_other_money_is_a_case_and_changes_nothing() {
    for (priced, collected) in
        [(Some("19.99 USD"), "25 USD"), (Some("19.99 USD"), "19.99 EUR"), (Some("1 USD"), "19.99 USD")]
    {
        let mut world = World::paid();
        let before = world.order();
        let case = world.hear_case(reported("A", success(priced, collected), 9), Reason::SuccessChanged);
        assert_eq!((world.order(), case.evidence.get("first_collected")), (before, Some("19.99 USD")));
    }
    assert_eq!(World::paid().hear(reported("A", success(None, "19.99 USD"), 9)), Outcome::Duplicate);
}

#[test]
fn surplus_is_bounded_with_a_case_beyond_but_a_payment_always_fits() {
    let mut world = World::with_order();
    let too_little = |name: &str| reported(name, success(None, "1 USD"), 1);
    world.hears((0..MAX_SUCCESSES).map(|index| too_little(&format!("X{index}"))));
    assert_eq!(world.reasons(), [Reason::AmountMismatch; MAX_SUCCESSES]);
    let case = world.hear_case(too_little("Y"), Reason::LimitReached);
    assert_eq!((case.evidence.get("collected"), world.attempt("Y").status), (Some("1.00 USD"), None));
    assert_eq!(world.hear(succeeded("A", 2)), Outcome::Applied);
}

fn resolve(world: &mut World, action: Action, order_no: Option<&str>) -> Result<Case, Refusal> {
    let case = world.all::<Case>().into_iter().find(|case| case.resolution.is_none()).unwrap().key;
    let request = Resolve {
        case,
        action,
        note: "why".into(),
        reference: None,
        amount_minor: None,
        order_no: order_no.map(id),
        token: world.token(),
    };
    world.run(|draft| resolving::resolve(draft, &request))
}

#[test]
fn an_operator_attaches_an_unmatched_transfer_to_pay_an_order_or_to_refund_it() {
    let (mut world, slot) = waiting();
    let chain = [sent("tx", world.now, &[short(&slot), short(&slot)])];
    scan(&mut world, &chain);
    world.open("pl_2", "S2");
    for (action, order_no) in [(Action::Accept, None), (Action::Accept, Some("pl_2")), (Action::Dismiss, Some("pl_1"))]
    {
        assert!(matches!(resolve(&mut world, action, order_no), Err(Refusal::ActionNotAllowed(_))));
    }
    assert_eq!(resolve(&mut world, Action::Accept, Some("pl_1")).unwrap().order_no, Some(id("pl_1")));
    assert_eq!(
        (world.order().payment.unwrap().collected, world.topics()),
        (money("20 USDT"), vec!["payment.succeeded"])
    );

    assert!(matches!(resolve(&mut world, Action::Accept, Some("pl_1")), Err(Refusal::ActionNotAllowed(_))));
    resolve(&mut world, Action::Refund, Some("pl_1")).unwrap();
    assert!(world.reasons().contains(&Reason::RefundByHand));
    assert_eq!((world.order().refunds[0].amount, world.order().reserved_minor()), (money("20 USDT"), 0));
}

#[test]
fn a_transfer_after_a_short_payment_has_been_sent_back_gets_a_case_of_its_own_whatever_became_of_the_refund() {
    for outcome in [None, Some(Action::Dismiss)] {
        let mut world = watched(1);
        world.policy.accounts[2].pool.as_mut().unwrap().matching = Matching::Address;
        let part = Slot { amount: money("5 USDT"), ..order(&mut world, "pl_1").unwrap() };
        world.turn(PollSession);
        let (deadline, mut chain) =
            (world.order().expires_at, vec![sent("first", world.now, std::slice::from_ref(&part))]);
        scan_until(&mut world, &chain, deadline + 2 * MINUTE);
        world.drain(PollSession);
        resolve(&mut world, Action::Refund, None).unwrap();
        if let Some(action) = outcome {
            resolve(&mut world, action, None).unwrap();
            assert!(world.order().refunds[0].has_failed());
        }
        chain.push(sent("second", world.now, &[part]));
        let later = world.now + HOUR;
        scan_until(&mut world, &chain, later);
        let is_open = |case: &&Case| case.reason == Reason::AmountMismatch && case.resolution.is_none();
        assert_eq!(world.all::<Case>().iter().filter(is_open).count(), 1, "{outcome:?}");
    }
}

/// With `pl_1` open for 20 USDT, at the address `T1`, which is its own.
fn by_address() -> World {
    let mut world = watched(1);
    let pool = world.policy.accounts[2].pool.as_mut().unwrap();
    pool.matching = Matching::Address;
    pool.addresses.truncate(1);
    order(&mut world, "pl_1").unwrap();
    world.turn(PollSession);
    world
}

fn transfer(world: &mut World, address: &str, amount: &str) -> Outcome {
    let to = Slot { address: id(address), amount: money(amount) };
    let transfer = Transfer { transaction: id(&format!("tx{}", world.token().0)), index: 0, to, at: world.now };
    world.hear(Said::new(Fact::Transfer(transfer)).via("plain"))
}

/// The same as [`by_address`], once it has expired with 5 USDT received.
fn expired_short() -> World {
    let mut world = by_address();
    transfer(&mut world, "T1", "5 USDT");
    world.now = world.order().expires_at + MINUTE;
    scan(&mut world, &[]);
    world.drain(PollSession);
    assert_eq!(open_cases(&world), [Reason::AmountMismatch]);
    world
}

fn open_cases(world: &World) -> Vec<Reason> {
    world.all::<Case>().iter().filter(|case| case.resolution.is_none()).map(|case| case.reason).collect()
}

fn collected(world: &World) -> Option<Money> {
    world.order().payment.map(|payment| payment.collected)
}

#[test]
fn transfers_to_an_orders_own_address_add_up_to_one_payment_with_no_case() {
    let mut world = by_address();
    for (amount, owed) in [("5 USDT", Some("15 USDT")), ("7 USDT", Some("8 USDT")), ("9 USDT", None)] {
        assert_eq!(transfer(&mut world, "T1", amount), Outcome::Applied);
        assert_eq!((world.order().part_paid().map(|part| part.owed), world.reasons()), (owed.map(money), vec![]));
    }
    assert_eq!((collected(&world), world.topics()), (Some(money("21 USDT")), vec!["payment.succeeded"]));
}

#[test]
fn no_transfer_pays_an_order_that_is_canceled_or_has_had_twenty() {
    let (mut canceled, mut full) = (by_address(), by_address());
    canceled.cancel();
    assert_eq!(transfer(&mut canceled, "T1", "20 USDT"), Outcome::Case(Reason::PaidAfterCancel));
    for _ in 0..MAX_SUCCESSES {
        transfer(&mut full, "T1", "0.5 USDT");
    }
    assert_eq!(transfer(&mut full, "T1", "10 USDT"), Outcome::Case(Reason::LimitReached));
    assert_eq!([collected(&canceled), collected(&full)], [None; 2]);
}

#[test]
fn a_dismissed_short_payment_is_reopened_by_more_money_and_closed_once_the_price_is_reached() {
    let mut world = expired_short();
    resolve(&mut world, Action::Dismiss, None).unwrap();
    transfer(&mut world, "T1", "7 USDT");
    assert_eq!(open_cases(&world), [Reason::AmountMismatch]);
    assert_eq!(world.all::<Case>()[0].evidence.get("transfers"), Some("2"));
    transfer(&mut world, "T1", "8 USDT");
    assert_eq!((collected(&world), open_cases(&world)), (Some(money("20 USDT")), vec![]));
}

#[test]
fn transfers_add_up_afresh_after_a_short_payment_has_been_sent_back() {
    let mut world = expired_short();
    resolve(&mut world, Action::Refund, None).unwrap();
    for (amount, expected) in [("15 USDT", None), ("5 USDT", Some("20 USDT"))] {
        transfer(&mut world, "T1", amount);
        assert_eq!(collected(&world), expected.map(money));
    }
}

/// An operator gives `pl_1` a transfer that went to an address of no order.
fn assign(world: &mut World, amount: &str, action: Action) -> Result<Case, Refusal> {
    assert_eq!(transfer(world, "T9", amount), Outcome::Case(Reason::UnmatchedTransfer));
    let request = crate::resolving::request(world, Reason::UnmatchedTransfer, action, None);
    let request = Resolve { order_no: Some(id("pl_1")), ..request };
    world.run(|draft| resolving::resolve(draft, &request))
}

#[test]
fn an_attached_transfer_counts_toward_the_price_until_the_order_is_paid_in_full() {
    let mut world = by_address();
    let case = assign(&mut world, "5 USDT", Action::Attach).unwrap();
    assert_eq!((case.evidence.get("address"), collected(&world)), (Some("T9"), None));
    assign(&mut world, "15 USDT", Action::Attach).unwrap();
    assert_eq!(collected(&world), Some(money("20 USDT")));
    assert!(matches!(assign(&mut world, "20 USDT", Action::Attach), Err(Refusal::ActionNotAllowed(_))));
}

#[test]
fn an_accepted_transfer_takes_the_short_payment_with_it_and_a_later_one_is_added_unless_it_is_refunded() {
    let mut world = expired_short();
    assign(&mut world, "7 USDT", Action::Accept).unwrap();
    assert_eq!((collected(&world), open_cases(&world)), (Some(money("12 USDT")), vec![]));
    assign(&mut world, "3 USDT", Action::Attach).unwrap();
    assign(&mut world, "2 USDT", Action::Refund).unwrap();
    assert_eq!((collected(&world), world.order().refunds[0].amount), (Some(money("15 USDT")), money("2 USDT")));
}
