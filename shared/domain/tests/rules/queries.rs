//! Asking the channel when events disagree.

use crate::prelude::*;

/// Attempt `A` was reported both failed and awaiting action at time 2.
fn tied() -> World {
    let mut world = World::with_order();
    world.hears([created("A", 1), failed("A", 2)]);
    assert_eq!(world.hear(next_action("A", 2)), Outcome::Doubted);
    world
}

/// Attempt `A` failed at time 3, and its success bears an earlier or the same time.
fn doubted_success(at: i64) -> World {
    let mut world = World::with_order();
    world.hears([created("A", 1), failed("A", 3)]);
    assert_eq!((world.hear(succeeded("A", at)), world.order().status()), (Outcome::Doubted, OrderStatus::Pending));
    world
}

#[test]
fn the_answer_decides_a_tie_and_replaces_the_failure_details() {
    let mut world = tied();
    assert_eq!(
        world.answer(QueryAttempt, attempt_is("A", Status::ActionRequired)),
        OutboundCall::QueryAttempt(source("main"), id("A"))
    );
    assert_eq!(
        (world.attempt("A").status, world.order().payment_status()),
        (Some(Status::ActionRequired), PaymentStatus::ActionRequired)
    );
    world.answer(QueryAttempt, attempt_is("A", Status::Failed(None)));
    assert_eq!(
        (world.attempt("A").status, world.next(QueryAttempt), world.reasons()),
        (Some(Status::Failed(None)), None, vec![])
    );
}

#[test]
fn a_finished_query_does_not_swallow_a_later_doubt() {
    let mut world = tied();
    world.answer(QueryAttempt, attempt_is("A", declined()));
    world.hear(next_action("A", 2));
    assert_eq!(world.next(QueryAttempt), None);
    world.hears([failed("A", 5), pending("A", 5)]);
    world.answer(QueryAttempt, attempt_is("A", Status::Pending));
    assert_eq!(world.attempt("A").status, Some(Status::Pending));
}

#[test]
fn a_success_that_is_not_later_is_asked_about_and_pays_if_confirmed() {
    for at in [2, 3] {
        let mut world = doubted_success(at);
        world.answer(QueryAttempt, attempt_is("A", paid_in_full()));
        assert_eq!((world.topics(), world.next(QueryAttempt)), (vec!["payment.succeeded"], None));
    }
}

#[test]
fn a_reported_success_that_the_channel_denies_is_a_case() {
    let mut world = doubted_success(2);
    assert_eq!((world.order().payment_status(), world.order().payment_in_progress()), (PaymentStatus::Pending, true));
    assert_eq!(world.answer_always(QueryAttempt, &attempt_is("A", declined())), 1);
    world.hear(succeeded("A", 2));
    assert_eq!((world.reasons(), world.deliver()), (vec![Reason::SuccessDenied], vec![]));
    assert_eq!(
        (world.order().payment_status(), world.order().payment_in_progress()),
        (PaymentStatus::PaymentFailed, false)
    );

    for (status, reasons) in [(declined(), vec![Reason::SuccessDenied]), (Status::Pending, vec![])] {
        let mut world = World::paid();
        world.answer(PollSession, Reply::Attempts(vec![row("A", status)]));
        assert_eq!((world.reasons(), world.attempt("A").status), (reasons, Some(paid_in_full())));
    }
}

#[test]
fn a_reported_success_that_stays_unconfirmed_uses_its_tries_and_pages() {
    for reply in [attempt_is("A", Status::Pending), Reply::Attempt(None)] {
        let mut world = doubted_success(2);
        assert_eq!(world.answer_always(QueryAttempt, &reply), 12);
        assert_eq!(
            (world.task(QueryAttempt).last_error, world.tasks(Page).len()),
            (Some(FailureName::SuccessUnconfirmed.into()), 1)
        );
    }
}

#[test]
fn a_query_is_dropped_once_the_attempt_has_succeeded() {
    let mut world = tied();
    world.hear(succeeded("A", 9));
    world.turn(QueryAttempt);
    assert!(world.task(QueryAttempt).is_finished());
}

#[test]
fn an_answer_that_settles_nothing_is_asked_again_until_its_deadline_and_pages_nobody() {
    let unknown_word = Reply::Attempt(Some(AttemptAnswer { status: None, ..row("A", declined()) }));
    let table = [
        (attempt_is("A", Status::Pending), Status::Pending, 14 * DAY),
        (attempt_is("A", Status::ActionRequired), Status::ActionRequired, DAY),
        (unknown_word, declined(), 14 * DAY),
        (Reply::Attempt(None), declined(), 14 * DAY),
    ];
    for (reply, status, patience) in table {
        let mut world = tied();
        for gap in [1, 2, 4] {
            world.answer(QueryAttempt, reply.clone());
            assert_eq!(world.due_in(QueryAttempt), gap * SECOND);
        }
        world.now = Timestamp((START + patience).0 - 8000);
        world.answer(QueryAttempt, reply.clone());
        world.answer(QueryAttempt, reply.clone());
        assert_eq!((world.now, world.task(QueryAttempt).is_finished()), (START + patience, true));
        assert_eq!((world.attempt("A").status, world.tasks(Page), world.deliver()), (Some(status), vec![], vec![]));
    }
}

#[test]
fn a_session_that_names_no_attempt_is_asked_again_and_an_error_uses_a_try() {
    let mut world = World::with_order();
    world.hear(failed("A", 2));
    for _ in 0..13 {
        world.answer(QuerySession, still_open());
    }
    assert_eq!((world.order().payment_status(), world.task(QuerySession).tries), (PaymentStatus::Pending, 0));
    world.answer(QuerySession, error());
    assert_eq!(world.task(QuerySession).tries, 1);
}

#[test]
fn an_attempt_that_only_the_sessions_answer_names_is_queried_and_recorded() {
    let mut world = World::with_order();
    world.hear(failed("A", 2));
    world.answer(QuerySession, session_names("B"));
    assert_eq!(world.order().sessions[0].confirmed, Some(id("B")));
    let dated = AttemptAnswer { created_at: Some(Timestamp(5)), ..row("B", paid_in_full()) };
    assert_eq!(
        world.answer(QueryAttempt, Reply::Attempt(Some(dated))),
        OutboundCall::QueryAttempt(source("main"), id("B"))
    );
    assert_eq!((world.order().payment.unwrap().attempt, world.attempt("B").created_at), (id("B"), Some(Timestamp(5))));
}

#[test]
fn an_answer_is_discarded_if_the_attempts_moved_while_it_was_out() {
    let mut world = World::with_order();
    world.hear(failed("A", 2));
    let job = world.job(QuerySession);
    world.hear(next_action("C", 3));
    world.finish(&job, session_names("A"));
    assert_eq!(
        (world.order().sessions[0].confirmed.clone(), world.get::<Task>(&job.task).due_at()),
        (None, Some(START + SECOND))
    );

    let mut world = tied();
    let job = world.job(QueryAttempt);
    world.hear(failed("A", 7));
    world.finish(&job, attempt_is("A", Status::Pending));
    assert_eq!(
        (world.attempt("A").status, world.due_in(QueryAttempt), world.task(QueryAttempt).tries),
        (Some(declined()), SECOND, 0)
    );

    for reply in [session_names("A"), Reply::Attempts(vec![])] {
        let mut world = World::with_order();
        let job = world.job(PollSession);
        world.hear(created("C", 3));
        world.finish(&job, reply);
        assert_eq!((world.order().attempts().count(), world.due_in(PollSession)), (1, SECOND));
    }
}

#[test]
fn an_answer_about_something_else_is_a_case_and_spends_no_retries() {
    let elsewhere = |order, session| AttemptAnswer { origin: origin(order, session), ..row("A", paid_in_full()) };
    for answer in [elsewhere("pl_2", "S1"), elsewhere("pl_1", "S2"), row("Z", paid_in_full())] {
        let mut world = tied();
        let before = world.order();
        assert_eq!(world.answer_always(QueryAttempt, &Reply::Attempt(Some(answer))), 1);
        assert_eq!((world.reasons(), world.order(), world.tasks(Page)), (vec![Reason::AnswerMismatch], before, vec![]));
    }
    let foreign =
        SessionAnswer { origin: origin("pl_2", "S1"), ending: None, progress: Progress::Paid, current_attempt: None };
    for (reply, reason) in
        [(Reply::Session(foreign), Reason::AnswerMismatch), (session_names("Z"), Reason::OwnedElsewhere)]
    {
        for kind in [QuerySession, PollSession] {
            let mut world = World::with_order();
            world.open("pl_2", "S2");
            world.hears([failed("A", 2), created("Z", 1).on("pl_2", "S2")]);
            let job = world.job(kind);
            world.finish(&job, reply.clone());
            assert_eq!((world.reasons(), world.get::<Task>(&job.task).is_finished()), (vec![reason], true));
            assert_eq!(world.order().attempts().count(), 1);
        }
    }
}

#[test]
fn a_payment_found_partly_refunded_is_fulfilled() {
    let mut world = tied();
    world.answer(QueryAttempt, attempt_refunded("A", Refunded::Partly));
    assert_eq!((world.order().status(), world.topics()), (OrderStatus::Paid, vec!["payment.succeeded"]));
}

#[test]
fn a_payment_found_fully_refunded_is_recorded_but_not_fulfilled() {
    for (refund, reasons) in [("19.99 USD", vec![]), ("5 USD", vec![Reason::RefundUnaccounted])] {
        let mut world = tied();
        world.answer(QueryAttempt, attempt_refunded("A", Refunded::Fully));
        let order = world.order();
        assert_eq!((order.status(), order.payment_status()), (OrderStatus::Refunded, PaymentStatus::Refunded));
        assert_eq!((order.fulfillment(), order.payment.unwrap().collected), (Fulfillment::None, money("19.99 USD")));

        world.hears([succeeded("A", 9), refunded("R", "A", refund)]);
        world.answer(ConfirmRefund, attempt_refunded("A", Refunded::Fully));
        assert!(matches!(world.deliver()[..], [WebhookPayload::RefundSucceeded { fully: true, .. }]));
        world.turn(AccountForRefund);
        assert_eq!((world.now, world.reasons()), (START + DAY, reasons));
    }
}

#[test]
fn an_attempt_that_only_a_statement_lists_is_asked_about_once() {
    for reply in [Reply::Attempt(None), attempt_is("A", Status::Pending)] {
        let mut world = World::with_order();
        let work = Work::QueryAttempt { source: source("main"), attempt: id("A"), cause: Cause::Stated };
        let (key, item) = (Task::key_of(&work.key()), Task::new(work, START, START).into());
        world.table.insert(key, paylatch_domain::Versioned { version: 1, item });
        assert_eq!((world.answer_always(QueryAttempt, &reply), world.tasks(Page)), (1, vec![]));
    }
}

#[test]
fn an_attempt_that_names_no_order_is_another_applications_unless_the_channel_may_have_renewed_with_it() {
    let table =
        [(false, Origin::default(), true), (true, Origin::default(), false), (true, origin("shop_7", ""), true)];
    for (runs_plans, origin, is_foreign) in table {
        let mut world = World::new();
        world.traits().shared = true;
        let plans =
            Mirroring { kind: RecurringKind::GatewayScheduled, products: Vec::new(), cancels: Cancels::AnyTime };
        world.policy.accounts[0].mirroring = runs_plans.then_some(plans);
        world.hear(refunded("R", "Z", "5 USD"));
        world.answer(QueryAttempt, Reply::Attempt(Some(AttemptAnswer { origin, ..row("Z", paid_in_full()) })));
        world.turn(ReprocessEvent);
        assert_eq!(world.waiting_events(), usize::from(!is_foreign), "{runs_plans}");
    }
}

#[test]
fn surplus_that_the_channel_shows_as_refunded_is_marked_so_and_a_payment_is_not() {
    let short = success(Some("5 USD"), "5 USD");
    for (status, refunded, is_marked) in [
        (short.clone(), Refunded::Partly, true),
        (short, Refunded::Nothing, false),
        (paid_in_full(), Refunded::Partly, false),
    ] {
        let mut world = World::with_order();
        world.answer(PollSession, session_names("A"));
        world.answer(QueryAttempt, Reply::Attempt(Some(AttemptAnswer { refunded, ..row("A", status) })));
        assert_eq!(world.attempt("A").refunded_at_channel, is_marked);
    }
}
