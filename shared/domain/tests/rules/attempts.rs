//! Which status and which attempt count, whatever order the events come in.

use crate::prelude::*;

fn after(said: impl IntoIterator<Item = Said>) -> World {
    let mut world = World::with_order();
    world.hears(said);
    world
}

#[test]
fn a_success_before_its_creation_pays_at_once() {
    let mut world = World::paid();
    assert_eq!((world.hear(created("A", 1)), world.hear(created("A", 2))), (Outcome::Applied, Outcome::Applied));
    assert_eq!((world.attempt("A").created_at, world.attempt("A").status), (Some(Timestamp(1)), Some(paid_in_full())));
    assert_eq!((world.topics(), world.tasks(QuerySession)), (vec!["payment.succeeded"], vec![]));
}

#[test]
fn failed_outranks_an_unfinished_status_in_any_order() {
    for (failed_at, action_at) in [(3, 2), (2, 3)] {
        for said in permutations(&[created("A", 1), failed("A", failed_at), next_action("A", action_at)]) {
            let world = after(said);
            assert_eq!(
                (world.attempt("A").status, world.order().payment_status()),
                (Some(declined()), PaymentStatus::PaymentFailed)
            );
            assert_eq!((world.order().status(), world.tasks(QueryAttempt)), (OrderStatus::Pending, vec![]));
        }
    }
}

#[test]
fn otherwise_the_later_status_wins() {
    let other_code = Status::Failed(Some(id("expired_card")));
    let table = [
        (false, Status::Pending, Status::ActionRequired),
        (false, Status::ActionRequired, Status::Pending),
        (false, declined(), other_code),
        (true, declined(), Status::ActionRequired),
        (true, Status::Pending, declined()),
    ];
    for (attempts_resume, earlier, later) in table {
        for said in permutations(&[reported("A", earlier, 2), reported("A", later.clone(), 3)]) {
            let mut world = after([created("A", 1)]);
            world.traits().attempts_resume = attempts_resume;
            world.hears(said);
            assert_eq!(world.attempt("A").status, Some(later.clone()));
        }
    }
}

#[test]
fn the_same_status_again_asks_nothing() {
    let mut world = after([created("A", 1)]);
    assert_eq!(
        [world.hear(next_action("A", 2)), world.hear(next_action("A", 2))],
        [Outcome::Applied, Outcome::Ignored]
    );
    assert_eq!((world.order().payment_status(), world.tasks(QueryAttempt)), (PaymentStatus::ActionRequired, vec![]));
}

#[test]
fn nothing_undoes_a_success() {
    for late in [failed("A", 2), failed("A", 3), failed("A", 4), next_action("A", 2), next_action("A", 4)] {
        let mut world = World::paid();
        let before = world.order();
        assert_eq!((world.hear(late), world.order(), world.tasks(QueryAttempt)), (Outcome::Ignored, before, vec![]));
    }
}

#[test]
fn a_decline_and_then_a_good_card_pay_once_in_any_order() {
    for said in permutations(&[created("A", 1), failed("A", 2), created("B", 3), succeeded("B", 4)]) {
        let mut world = after(said);
        world.drain(ReprocessEvent);
        world.drain(QuerySession);
        assert_eq!((world.order().payment.unwrap().attempt, world.topics()), (id("B"), vec!["payment.succeeded"]));
        assert_eq!((world.waiting_events(), world.reasons()), (0, vec![]));
    }
}

#[test]
fn a_later_success_beats_a_failure_of_the_same_attempt() {
    assert_eq!(after([created("A", 1), failed("A", 2), succeeded("A", 3)]).order().status(), OrderStatus::Paid);
}

#[test]
fn a_late_event_for_an_older_attempt_leaves_the_current_one_alone() {
    let mut world = after([created("A", 1), created("B", 3), next_action("B", 4)]);
    assert_eq!(world.hear(failed("A", 9)), Outcome::Applied);
    assert_eq!(
        (world.order().payment_status(), world.attempt("B").status),
        (PaymentStatus::ActionRequired, Some(Status::ActionRequired))
    );
}

#[test]
fn a_status_before_its_creation_is_kept_and_waits() {
    let mut world = World::with_order();
    for _ in 0..2 {
        assert_eq!(world.hear(failed("A", 2).under_id("e")), Outcome::Waiting(Awaited::CurrentAttempt(SessionNo(1))));
    }
    assert_eq!((world.attempt("A").status, world.order().payment_status()), (Some(declined()), PaymentStatus::Pending));
    assert_eq!(
        (world.tasks(QuerySession).len(), world.due_in(ReprocessEvent), world.order().waiters.len()),
        (1, SECOND, 1)
    );

    world.hear(created("A", 1));
    assert_eq!(
        (world.order().payment_status(), world.due_in(ReprocessEvent)),
        (PaymentStatus::PaymentFailed, Duration::ZERO)
    );
    world.turn(ReprocessEvent);
    world.turn(QuerySession);
    assert_eq!((world.waiting_events(), world.order().waiters), (0, vec![]));
}

#[test]
fn more_events_about_the_same_doubt_queue_no_second_query_and_cost_no_extra_read() {
    let mut world = after([next_action("A", 2)]);
    world.hear(failed("A", 3));
    assert_eq!((world.reads, world.tasks(QuerySession).len(), world.waiting_events()), (1, 1, 2));
}

#[test]
fn an_undated_attempt_puts_the_order_back_to_pending_until_the_channel_names_it() {
    let mut world = after([created("A", 1), failed("A", 2), next_action("B", 4)]);
    assert_eq!((world.order().payment_status(), world.waiting_events()), (PaymentStatus::Pending, 1));
    assert!(
        matches!(world.answer(QuerySession, session_names("B")), OutboundCall::QuerySession(_, handle) if handle.reference == id("S1"))
    );
    assert_eq!(world.order().payment_status(), PaymentStatus::ActionRequired);

    // The waiting event closes without being applied again over this answer.
    world.answer(QueryAttempt, attempt_is("B", declined()));
    world.turn(ReprocessEvent);
    assert_eq!((world.waiting_events(), world.next(QueryAttempt), world.next(QuerySession)), (0, None, None));

    world.hear(next_action("C", 6));
    assert_eq!(
        (world.order().sessions[0].confirmed.clone(), world.order().payment_status()),
        (None, PaymentStatus::Pending)
    );
    world.answer(QuerySession, session_names("C"));
    assert_eq!((world.order().payment_status(), world.tasks(QuerySession).len()), (PaymentStatus::ActionRequired, 2));
}

#[test]
fn the_channel_decides_between_attempts_created_at_the_same_time() {
    for said in permutations(&[created("A", 1), created("B", 1), failed("A", 2), next_action("B", 2)]) {
        for (named, expected) in [("A", PaymentStatus::PaymentFailed), ("B", PaymentStatus::ActionRequired)] {
            let mut world = after(said.clone());
            assert_eq!(world.order().payment_status(), PaymentStatus::Pending);
            world.answer_always(QuerySession, &session_names(named));
            assert_eq!(world.order().payment_status(), expected);
        }
    }
}

#[test]
fn the_wait_for_the_current_attempt_costs_no_tries_and_ends_when_it_no_longer_matters() {
    let endings: [fn(&mut World); 5] = [
        |world| assert!(world.cancel()),
        |world| drop(world.retry("clink", "S2")),
        |world| world.hears([ended(EndingKind::Expired, 9)]),
        |world| world.hears([succeeded("B", 9)]),
        |world| world.now = world.order().expires_at + 14 * DAY,
    ];
    for end in endings {
        let mut world = after([failed("A", 2)]);
        for _ in 0..13 {
            world.turn(ReprocessEvent);
        }
        assert!(world.now > START + HOUR && world.waiting_events() == 1);
        world.now = START;
        end(&mut world);
        world.turn(ReprocessEvent);
        world.turn(QuerySession);
        assert_eq!((world.waiting_events(), world.tasks(Page)), (0, vec![]));
    }
}

#[test]
fn an_event_of_a_superseded_session_does_not_wait() {
    let mut world = World::with_order();
    world.retry("clink", "S2");
    world.hear(failed("B", 2).on("pl_1", "S2"));
    assert_eq!(world.hear(failed("A", 2)), Outcome::Applied);
}

#[test]
fn a_thousand_declines_leave_the_order_small_and_a_success_still_pays() {
    let mut world = World::with_order();
    for index in 0..1000 {
        let name = format!("D{index}");
        world.hears([created(&name, 2 * index), failed(&name, 2 * index + 1)]);
    }
    let order = world.order();
    assert_eq!((order.attempts().count(), order.sessions[0].seen), (MAX_UNSUCCESSFUL_ATTEMPTS, 1000));
    assert_eq!(
        (order.payment_status(), order.sessions[0].attempts[0].reference.clone()),
        (PaymentStatus::PaymentFailed, id("D968"))
    );
    assert!(serde_json::to_string(&order).unwrap().len() < 4096);

    // Nothing about a folded attempt is news, but for its success.
    assert_eq!((world.hear(next_action("D0", 5000)), world.order()), (Outcome::Ignored, order));
    assert_eq!((world.hear(succeeded("D0", 5000)), world.order().sessions[0].seen), (Outcome::Applied, 1000));
    assert_eq!(world.topics(), ["payment.succeeded"]);
}

#[test]
fn folding_spares_successes_the_current_attempt_and_those_under_way() {
    let mut world = after([reported("short", success(None, "1 USD"), 1), created("short", 0), created("open", 1)]);
    world.hears([created("newest", 9999), failed("newest", 9999)]);
    world.hears(
        (0..40).flat_map(|index| [created(&format!("D{index}"), 10 + index), failed(&format!("D{index}"), 100)]),
    );
    let kept = |name| world.order().sessions[0].attempt(&id(name)).is_some();
    assert_eq!([kept("short"), kept("open"), kept("newest"), kept("D9"), kept("D10")], [true, true, true, false, true]);

    let mut world = after([reported("short", success(None, "1 USD"), 1), created("short", 0)]);
    world.hears([created("newest", 9999), failed("newest", 9999)]);
    world.hears((0..40).map(|index| created(&format!("D{index}"), 10 + index)));
    assert!(world.attempt("newest").has_failed() && world.attempt("short").success().is_some());
}

#[test]
fn only_so_many_events_are_listed_on_the_order_and_the_rest_close_by_the_clock() {
    let mut world = after((0..12).map(|index| failed(&format!("D{index}"), 2)));
    world.hear(refunded("R", "D0", "1 USD"));
    assert_eq!((world.order().waiters.len(), world.waiting_events()), (MAX_WAITERS + 1, 13));
    world.hear(succeeded("D0", 3));
    world.drain(ReprocessEvent);
    assert_eq!(world.waiting_events(), 0);
}

#[test]
fn a_repeat_is_stored_with_no_transaction_but_a_status_that_is_outranked_relies_on_the_order() {
    let mut world = World::paid();
    assert_eq!((world.hear(succeeded("A", 3)), world.commit.writes.len()), (Outcome::Duplicate, 1));
    assert_eq!(world.hear(pending("A", 2)), Outcome::Ignored);
    assert!(world.commit.writes.iter().any(|write| write.key == Order::key_of(&id("pl_1"))));
}
