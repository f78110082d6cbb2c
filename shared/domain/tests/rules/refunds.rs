//! Refunds that the channel reports.

use crate::prelude::*;

/// Each `refund.succeeded` delivered: its amount, the running total, and whether the order is then refunded.
fn announced(world: &mut World) -> Vec<(u64, u64, bool)> {
    let refund = |news| match news {
        WebhookPayload::RefundSucceeded { amount, total_minor, fully, .. } => {
            Some((amount.minor(), total_minor, fully))
        }
        _ => None,
    };
    world.deliver().into_iter().filter_map(refund).collect()
}

fn rejected(name: &str, attempt: &str, amount: &str) -> Said {
    refund(name, attempt, amount, RefundResult::Failed(Some(id("no_balance"))))
}

#[test]
fn a_refund_is_booked_at_once_and_moves_the_status_when_the_channel_has_caught_up() {
    let mut world = World::paid();
    assert_eq!(world.hear(refunded("R", "A", "5 USD")), Outcome::Applied);
    world.answer(ConfirmRefund, attempt_refunded("A", Refunded::Nothing));
    assert_eq!(
        (world.order().refunded_minor(), world.order().status(), announced(&mut world)),
        (500, OrderStatus::Paid, vec![])
    );
    world.answer(ConfirmRefund, attempt_refunded("A", Refunded::Partly));
    let order = world.order();
    assert_eq!(
        (order.status(), order.payment_status()),
        (OrderStatus::PartiallyRefunded, PaymentStatus::PartialRefunded)
    );
    assert_eq!((announced(&mut world), world.next(ConfirmRefund)), (vec![(500, 500, false)], None));
}

#[test]
fn a_refund_before_the_payment_waits_and_is_booked_whichever_way_the_payment_comes() {
    for (attempt_known, by_query) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut world = World::with_order();
        world.hears(attempt_known.then(|| created("A", 1)));
        assert_eq!(world.hear(refunded("R", "A", "5 USD")), Outcome::Waiting(Awaited::Success(id("A"))));
        if by_query {
            world.answer(QueryAttempt, attempt_refunded("A", Refunded::Partly));
        } else {
            world.hear(succeeded("A", 2));
        }
        world.turn(ReprocessEvent);
        assert_eq!((world.now, world.order().refunded_minor(), world.waiting_events()), (START, 500, 0));
        assert_eq!(world.hear(refunded("Q", "A", "1 USD")), Outcome::Applied);
    }
}

#[test]
fn a_refund_whose_payment_turns_up_a_day_later_pages_and_is_then_booked() {
    let mut world = World::with_order();
    world.hear(refunded("R", "A", "5 USD"));
    world.drain(ReprocessEvent);
    assert_eq!(
        (world.task(ReprocessEvent).state, world.tasks(Page).len(), world.waiting_events()),
        (TaskState::Failed, 1, 1)
    );

    world.pass(DAY);
    world.hear(created("A", 1));
    world.drain(ReprocessEvent);
    let task = world.task(ReprocessEvent);
    assert_eq!((task.round, task.tries, world.tasks(Page).len()), (1, 12, 2));
    world.hear(succeeded("A", 2));
    world.turn(ReprocessEvent);
    assert_eq!((world.order().refunded_minor(), world.waiting_events()), (500, 0));
}

#[test]
fn an_unknown_attempt_keeps_a_bounded_list_of_those_waiting_for_it() {
    let mut world = World::with_order();
    let said = |index| refunded(&format!("R{}", index % 10), "A", "1 USD").under_id(&format!("e{index}"));
    world.hears([0].into_iter().chain(0..MAX_LISTED_WAITERS + 2).map(said));
    let expected = (0..MAX_LISTED_WAITERS).map(|index| id(&format!("main:e{index}"))).collect();
    assert_eq!(world.get::<Claim>(&ClaimKey::attempt(&id("clink"), &id("A"))).holder, Holder::Awaited(expected));
    world.hear(succeeded("A", 2));
    world.drain(ReprocessEvent);
    assert_eq!(world.order().refunded_minor(), 1000);
}

#[test]
fn the_same_refund_counts_once() {
    let mut world = World::paid();
    world.hear(refunded("R", "A", "5.0 USD").under_id("e"));
    for again in [refunded("R", "A", "5.0 USD").under_id("e"), refunded("R", "A", "5.00 usd")] {
        assert_eq!(world.hear(again), Outcome::Duplicate);
    }
    world.hear(refunded("Q", "A", "1 USD"));
    assert_eq!(world.hear(refunded("Q", "A", "1 USD")), Outcome::Duplicate);
    assert_eq!((world.order().refunded_minor(), world.tasks(ConfirmRefund).len(), world.reasons()), (600, 2, vec![]));
}

#[test]
fn a_known_refund_with_any_difference_is_a_case_and_the_first_stays() {
    let mut world = World::paid();
    world.open("pl_2", "S2");
    world.hears([succeeded("B", 1).on("pl_2", "S2"), refunded("R", "A", "5 USD")]);
    let before = world.all::<Order>();
    let table = [
        (refunded("R", "A", "6 USD"), "pl_1"),
        (refunded("R", "A", "5 EUR"), "pl_1"),
        (refunded("R", "B", "5 USD"), "pl_2"),
        (refunded("R", "unknown", "5 USD"), "pl_1"),
        (rejected("R", "A", "4 USD"), "pl_1"),
    ];
    for (said, filed_under) in table {
        let case = world.hear_case(said, Reason::RefundConflict);
        assert_eq!((case.order_no, case.evidence.get("first_amount")), (Some(id(filed_under)), Some("5.00 USD")));
    }
    assert_eq!(world.all::<Order>(), before);
}

#[test]
fn a_refund_reported_failed_and_then_succeeded_is_a_case_where_the_channel_cannot_be_asked() {
    let mut world = World::paid();
    world.traits().answers_queries = false;
    assert_eq!(
        [world.hear(rejected("R", "A", "25 USD")), world.hear(rejected("R", "A", "25 USD"))],
        [Outcome::Applied, Outcome::Duplicate]
    );
    assert_eq!(
        world.hear_case(refunded("R", "A", "25 USD"), Reason::RefundConflict).evidence.get("first_result"),
        Some("failed")
    );
    assert_eq!((world.order().refunded_minor(), world.topics()), (0, vec!["payment.succeeded"]));
    assert_eq!(world.hear(refunded("Q", "A", "19.99 USD")), Outcome::Applied);
}

#[test]
fn a_refund_of_nothing_in_another_currency_or_of_too_much_books_nothing() {
    let mut world = World::paid();
    world.hear(refunded("R", "A", "10 USD"));
    let before = world.order();
    world.hear_case(refunded("Q1", "A", "0 USD"), Reason::RefundInvalid);
    world.hear_case(refunded("Q2", "A", "5 EUR"), Reason::RefundInvalid);
    world.hear_case(refunded("Q3", "A", "10 USD"), Reason::RefundExceedsPayment);
    world.hear_case(refunded("Q4", "A", "1 USD").via("other"), Reason::WrongAccount);
    world.hear_case(refunded("R", "A", "10 USD").via("other"), Reason::WrongAccount);
    assert_eq!((world.order(), world.tasks(ConfirmRefund).len()), (before, 1));
}

#[test]
fn refunds_are_counted_in_what_was_collected_and_add_up_exactly() {
    let mut world = World::with_order();
    world.traits().keeps_refund_status = false;
    world.hears([
        reported("A", success(Some("19.99 USD"), "0.30 EUR"), 1),
        refunded("R", "A", "0.10 EUR"),
        refunded("Q", "A", "0.20 EUR"),
    ]);
    assert_eq!((world.order().status(), world.tasks(ConfirmRefund)), (OrderStatus::Refunded, vec![]));
    assert_eq!(announced(&mut world), [(10, 10, false), (20, 30, true)]);
}

#[test]
fn the_last_refund_waits_for_the_channel_to_say_refunded_and_no_answer_undoes_that() {
    let mut world = World::paid();
    world.hears([refunded("R", "A", "10 USD"), refunded("Q", "A", "9.99 USD")]);
    let slow = world.job(ConfirmRefund);
    for lagging in [Refunded::Nothing, Refunded::Partly] {
        let job = world.job(ConfirmRefund);
        world.finish(&job, attempt_refunded("A", lagging));
    }
    assert_eq!(
        (world.order().status(), announced(&mut world)),
        (OrderStatus::PartiallyRefunded, vec![(1000, 1000, false)])
    );
    world.finish(&slow, attempt_refunded("A", Refunded::Partly));
    assert_eq!(world.answer_always(ConfirmRefund, &attempt_refunded("A", Refunded::Fully)), 1);
    assert_eq!((world.order().status(), announced(&mut world)), (OrderStatus::Refunded, vec![(999, 1999, true)]));

    let mut world = World::paid();
    world.hears([refunded("R", "A", "10 USD"), refunded("Q", "A", "9.99 USD")]);
    let slow = world.job(ConfirmRefund);
    world.answer(ConfirmRefund, attempt_refunded("A", Refunded::Fully));
    world.finish(&slow, attempt_refunded("A", Refunded::Partly));
    assert_eq!(
        (world.order().status(), announced(&mut world)),
        (OrderStatus::Refunded, vec![(1000, 1000, false), (999, 1999, true)])
    );
}

#[test]
fn a_confirmation_is_sought_for_three_days_through_errors_and_then_pages() {
    let mut world = World::paid();
    world.hear(refunded("R", "A", "5 USD"));
    (0..70).for_each(|_| drop(world.answer(ConfirmRefund, error())));
    world.answer_always(ConfirmRefund, &attempt_refunded("A", Refunded::Nothing));
    assert_eq!(world.task(ConfirmRefund).last_error, Some(FailureName::RefundUnconfirmed.into()));
    assert!((START + 3 * DAY..=START + 3 * DAY + HOUR).contains(&world.now));
    assert_eq!(
        (world.task(ConfirmRefund).state, world.tasks(Page).len(), world.order().refunded_minor()),
        (TaskState::Failed, 1, 500)
    );
}

#[test]
fn a_confirmation_about_something_else_is_a_case() {
    let fully = |answer| Reply::Attempt(Some(AttemptAnswer { refunded: Refunded::Fully, ..answer }));
    for answer in [row("Z", paid_in_full()), AttemptAnswer { origin: origin("pl_2", "S1"), ..row("A", paid_in_full()) }]
    {
        let mut world = World::paid();
        world.hear(refunded("R", "A", "5 USD"));
        assert_eq!(world.answer_always(ConfirmRefund, &fully(answer)), 1);
        assert_eq!((world.reasons(), world.order().status()), (vec![Reason::AnswerMismatch], OrderStatus::Paid));
    }
}

#[test]
fn a_refund_of_surplus_is_booked_on_its_attempt_and_leaves_the_order_alone() {
    let mut canceled = World::with_order();
    canceled.cancel();
    for (mut world, amount) in [(World::paid(), "19.99 USD"), (canceled, "19.99 USD"), (World::with_order(), "1 USD")] {
        world.hear(reported("B", success(None, amount), 5));
        let status = world.order().status();
        assert_eq!(world.hear(refunded("R", "B", amount)), Outcome::Applied);
        world.hear_case(refunded("Q", "B", "0.01 USD"), Reason::RefundExceedsPayment);
        let order = world.order();
        assert_eq!(
            (order.refunds_of(SessionNo(1), &id("B")).count(), order.refunded_minor(), order.status()),
            (1, 0, status)
        );
        assert_eq!((world.tasks(ConfirmRefund), announced(&mut world)), (vec![], vec![]));
    }
}

#[test]
fn a_refund_on_a_mixed_funding_account_is_a_case() {
    let mut world = World::paid();
    world.traits().mixed_funding = true;
    world.hear_case(refunded("R", "A", "5 USD"), Reason::RefundOnMixedFunding);
    assert_eq!((world.hear(rejected("Q", "A", "5 USD")), world.order().refunded_minor()), (Outcome::Applied, 0));
}

#[test]
fn refunds_are_bounded_with_a_case_beyond() {
    let mut world = World::paid();
    world.hears((0..MAX_REFUNDS).map(|index| refunded(&format!("R{index}"), "A", "0.01 USD")));
    world.hear_case(refunded("Q", "A", "0.01 USD"), Reason::LimitReached);
    assert_eq!(world.order().refunded_minor(), 50);
}

#[test]
fn on_a_shared_account_the_query_tells_another_applications_refund_from_ours() {
    let mut world = World::with_order();
    world.traits().shared = true;
    world.hear(refunded("R", "Z", "5 USD"));
    let theirs = AttemptAnswer { origin: origin("shop_77", "S9"), ..row("Z", paid_in_full()) };
    world.answer(QueryAttempt, Reply::Attempt(Some(theirs)));
    world.turn(ReprocessEvent);
    assert_eq!((world.hear(refunded("Q", "Z", "1 USD")), world.waiting_events()), (Outcome::Ignored, 0));

    assert_eq!(world.hear(malformed("x", Some("Z")).on("", "")), Outcome::Ignored);

    world.hear(refunded("P", "A", "5 USD"));
    world.answer(QueryAttempt, attempt_refunded("A", Refunded::Partly));
    world.turn(ReprocessEvent);
    assert_eq!((world.order().refunded_minor(), world.tasks(Page), world.reasons()), (500, vec![], vec![]));
}

#[test]
fn the_answer_about_an_unknown_attempt_is_checked_like_an_event() {
    let from = |order, session| {
        Reply::Attempt(Some(AttemptAnswer { origin: origin(order, session), ..row("A", paid_in_full()) }))
    };
    for (reply, reasons) in [(from("pl_1", "S9"), vec![Reason::ForeignSession]), (from("pl_9", "S9"), vec![])] {
        let mut world = World::with_order();
        world.hear(refunded("R", "A", "5 USD"));
        assert_eq!(world.answer_always(QueryAttempt, &reply), 1);
        assert_eq!(
            (world.reasons(), world.order().status(), world.waiting_events()),
            (reasons, OrderStatus::Pending, 1)
        );
    }
    let mut world = World::with_order();
    world.hear(refunded("R", "A", "5 USD"));
    let started = world.begin_retry("clink", false).unwrap();
    world.answer(QueryAttempt, from("pl_1", "S2"));
    world.record(&started, Some(opened("S2")));
    world.answer(QueryAttempt, from("pl_1", "S2"));
    assert_eq!(world.order().status(), OrderStatus::Paid);
}

#[test]
fn a_channel_that_answers_no_queries_is_not_asked() {
    let mut world = World::with_order();
    world.hear(refunded("R", "A", "5 USD").via("plain"));
    world.turn(QueryAttempt);
    assert_eq!(world.waiting_events(), 1);
}

#[test]
fn a_redelivery_that_finds_its_order_files_the_finished_task_under_it() {
    let (mut world, early) = (World::with_order(), refunded("R", "A", "5 USD").under_id("e"));
    world.hears([early.clone(), succeeded("A", 2), early]);
    let task = world.task(ReprocessEvent);
    assert_eq!((task.is_finished(), task.order_no), (true, Some(id("pl_1"))));
}

/// A call of this kind fails, and so does the account's probe. Then the probe is answered.
fn suffer_outage(world: &mut World, kind: TaskKind) {
    world.answer(kind, error());
    world.answer(WatchOutage, error());
    world.answer(WatchOutage, Reply::Accepted);
}

#[test]
fn a_confirmation_that_is_overdue_pages_neither_for_one_error_nor_just_after_an_outage() {
    let mut world = World::paid();
    world.hear(refunded("R", "A", "5 USD"));
    world.pass(3 * DAY);
    suffer_outage(&mut world, ConfirmRefund);
    for (wait, pages) in [(Duration::ZERO, 0), (2 * HOUR, 1)] {
        world.pass(wait);
        world.answer(ConfirmRefund, attempt_refunded("A", Refunded::Nothing));
        assert_eq!(world.tasks(Page).len(), pages);
    }
}

#[test]
fn a_payment_found_refunded_gets_no_case_until_its_account_has_caught_up_after_an_outage() {
    let mut world = World::with_order();
    world.answer(PollSession, session_names("A"));
    world.answer(QueryAttempt, attempt_refunded("A", Refunded::Fully));
    world.pass(DAY);
    suffer_outage(&mut world, PollSession);
    world.turn(AccountForRefund);
    assert_eq!((world.due_in(AccountForRefund), world.reasons()), (HOUR, vec![]));
    world.drain(AccountForRefund);
    assert_eq!(world.reasons(), [Reason::RefundUnaccounted]);
}
