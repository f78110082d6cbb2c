//! Finding money whose callbacks were lost, and expiring orders.

use EndingKind::{Completed, Expired};
use paylatch_domain::rules::checkout::Opened;

use paylatch_domain::rules::operations::retrying;

use crate::prelude::*;

fn paid_session() -> Reply {
    session_is(Some(Completed), Progress::Paid, None)
}

fn list(world: &mut World, rows: Vec<AttemptAnswer>) {
    assert!(matches!(world.answer(PollSession, Reply::Attempts(rows)), OutboundCall::ListAttempts(..)));
}

#[test]
fn polling_finds_a_payment_whose_callbacks_were_all_lost() {
    let mut world = World::with_order();
    world.answer(PollSession, session_is(Some(Completed), Progress::Paid, Some("B")));
    assert_eq!((world.order().status(), world.order().payment_in_progress()), (OrderStatus::Pending, true));
    list(&mut world, vec![row("A", declined()), row("B", paid_in_full())]);
    assert_eq!((world.order().attempts().count(), world.next(PollSession), world.next(ExpireOrder)), (1, None, None));

    world.hears([created("B", 3), succeeded("B", 4)]);
    world.drain(QueryAttempt);
    assert_eq!((world.topics(), world.reasons()), (vec!["payment.succeeded"], vec![]));
}

#[test]
fn polls_come_at_doubling_gaps_and_one_falls_on_the_deadline() {
    let mut world = World::with_order();
    let mut times = Vec::new();
    for _ in 0..9 {
        assert_eq!(world.order().status() == OrderStatus::Expired, times.len() == 8);
        world.answer(PollSession, still_open());
        times.push(world.now.since(START).as_secs());
    }
    assert_eq!(times, [30, 90, 210, 450, 930, 1890, 3810, 7200, 10_800]);
    assert_eq!(world.topics(), ["order.expired"]);
}

#[test]
fn a_poll_asked_before_the_deadline_does_not_expire_the_order() {
    let mut world = World::with_order();
    world.now = Timestamp(world.order().expires_at.0 - 1);
    let job = world.job(PollSession);
    world.pass(SECOND);
    world.finish(&job, still_open());
    assert_eq!((world.order().status(), world.due_in(PollSession)), (OrderStatus::Pending, Duration::ZERO));
}

#[test]
fn a_closed_order_owes_no_poll_at_its_deadline() {
    let mut world = World::with_order();
    world.cancel();
    world.now = Timestamp(world.order().expires_at.0 - 1);
    world.answer(PollSession, still_open());
    assert_eq!(world.due_in(PollSession), 60 * SECOND);
    world.answer(PollSession, still_open());
    assert_eq!(world.order().status(), OrderStatus::Canceled);
}

#[test]
fn an_order_does_not_expire_while_any_session_is_processing_and_nobody_is_paged() {
    let mut world = World::with_order();
    world.retry("plain", "S2");
    while world.now < START + 5 * DAY {
        if let Claimed::Job(job) = world.claim(PollSession) {
            world.finish(&job, session_is(Some(Completed), Progress::Processing, None));
        }
    }
    world.turn(ExpireOrder);
    assert_eq!(world.order().status(), OrderStatus::Pending);
    world.answer(PollSession, paid_session());
    list(&mut world, vec![row("A", paid_in_full())]);
    assert!(matches!(world.deliver()[..], [WebhookPayload::PaymentSucceeded { late: false, .. }]));
    assert_eq!((world.tasks(Page), world.reasons()), (vec![], vec![]));
}

#[test]
fn a_payment_still_processing_two_weeks_past_the_deadline_is_a_case() {
    let mut world = World::with_order();
    let processing = session_is(None, Progress::Processing, None);
    world.now = Timestamp((world.order().expires_at + 14 * DAY).0 - 60_000);
    world.answer(PollSession, processing.clone());
    assert_eq!(world.reasons(), []);
    world.answer(PollSession, processing);
    list(&mut world, vec![]);
    assert_eq!((world.reasons(), world.order().status()), (vec![Reason::PaymentStuck], OrderStatus::Expired));
}

#[test]
fn a_superseded_canceled_or_expired_session_is_still_polled() {
    let table: [(fn(&mut World), _, _); 3] = [
        (|world| drop(world.retry("plain", "S2")), OrderStatus::Paid, vec![]),
        (|world| assert!(world.cancel()), OrderStatus::Canceled, vec![Reason::PaidAfterCancel]),
        (World::expire, OrderStatus::Paid, vec![]),
    ];
    for (prepare, status, reasons) in table {
        let mut world = World::with_order();
        prepare(&mut world);
        world.answer(PollSession, paid_session());
        world.answer_always(PollSession, &Reply::Attempts(vec![row("A", paid_in_full())]));
        assert_eq!(
            (world.attempt("A").status, world.order().status(), world.reasons()),
            (Some(paid_in_full()), status, reasons)
        );
    }
}

#[test]
fn a_session_that_ends_unpaid_is_listed_once_and_its_order_expires_on_time() {
    let mut world = World::with_order();
    world.hears([created("A", 1), next_action("A", 2)]);
    world.answer(PollSession, session_is(Some(Expired), Progress::Unpaid, None));
    assert_eq!(world.order().session_status(), Some(SessionStatus::Expired));
    list(&mut world, vec![row("A", declined())]);
    assert_eq!(
        (world.order().payment_status(), world.order().status()),
        (PaymentStatus::PaymentFailed, OrderStatus::Pending)
    );
    assert_eq!((world.next(ExpireOrder), world.next(QueryAttempt)), (None, None));
    world.turn(PollSession);
    assert_eq!((world.now, world.topics(), world.tasks(Page)), (START + 2 * HOUR, vec!["order.expired"], vec![]));
}

#[test]
fn a_poll_that_only_awaits_the_deadline_makes_no_call_whatever_happens_meanwhile() {
    type Change = fn(&mut World);
    let changes: [(Change, OrderStatus); 4] = [
        (|world| world.policy.accounts.clear(), OrderStatus::Expired),
        (|world| assert!(world.cancel()), OrderStatus::Canceled),
        (|world| world.hears([succeeded("A", 3)]), OrderStatus::Paid),
        (
            |world| {
                let key = world.task(PollSession).work.key();
                world.run(|draft| retrying::retry(draft, &key)).unwrap();
            },
            OrderStatus::Expired,
        ),
    ];
    for (change, status) in changes {
        let mut world = World::with_order();
        world.answer(PollSession, session_is(Some(Expired), Progress::Unpaid, None));
        list(&mut world, vec![]);
        change(&mut world);
        world.drain(PollSession);
        assert_eq!((world.order().status(), world.now, world.tasks(Page)), (status, START + 2 * HOUR, vec![]));
    }
}

#[test]
fn an_order_does_not_expire_before_its_ended_session_has_been_listed() {
    let mut world = World::with_order();
    world.retry("plain", "S2");
    world.pass(2 * HOUR);
    world.answer(PollSession, session_is(Some(Expired), Progress::Unpaid, None));
    world.turn(PollSession);
    assert_eq!(world.order().status(), OrderStatus::Pending);
    list(&mut world, vec![]);
    assert_eq!(world.order().status(), OrderStatus::Expired);
}

#[test]
fn a_session_that_the_channel_never_ends_is_given_up_a_day_after_it_should_have() {
    for (session_ends, given_up) in
        [(Some(HOUR), HOUR + DAY), (Some(99 * DAY), 2 * HOUR + 14 * DAY), (None, 2 * HOUR + 14 * DAY)]
    {
        let mut world = World::new();
        let started = world.create(&new_order("pl_1"), &choice("clink")).unwrap();
        world.record(&started, Some(Opened { expires_at: session_ends.map(|life| START + life), ..opened("S1") }));
        world.now = Timestamp((START + given_up).0 - 60_000);
        world.answer(PollSession, still_open());
        assert!(matches!(world.answer(PollSession, still_open()), OutboundCall::QuerySession(..)));
        list(&mut world, vec![]);
    }
}

#[test]
fn the_last_listing_of_a_paid_session_finds_further_money_and_follows_what_is_under_way() {
    let mut world = World::paid();
    let surplus = (0..9).map(|index| row(&format!("X{index}"), paid_in_full()));
    let foreign = AttemptAnswer { origin: origin("pl_2", "S1"), ..row("F", paid_in_full()) };
    let rows =
        surplus.rev().chain([row("A", paid_in_full()), row("P", Status::Pending), foreign, row("Y", paid_in_full())]);
    assert_eq!(world.answer_always(PollSession, &Reply::Attempts(rows.collect())), 3);
    assert_eq!(world.reasons(), [vec![Reason::AnswerMismatch], vec![Reason::DuplicatePayment; 10]].concat());
    assert_eq!(
        (world.tasks(QueryAttempt).len(), world.answer(QueryAttempt, error())),
        (1, OutboundCall::QueryAttempt(source("main"), id("P")))
    );
}

#[test]
fn a_listing_moves_past_attempts_that_it_can_only_follow() {
    let mut world = World::paid();
    world.open("pl_2", "S2");
    world.hear(created("P0", 1).on("pl_2", "S2"));
    let rows = Reply::Attempts((0..8).map(|index| row(&format!("P{index}"), Status::Pending)).collect());
    for _ in 0..2 {
        world.pass(30 * SECOND);
        let Claimed::Job(job) = world.claim_key(&id("poll_session:pl_1:1")) else { panic!() };
        world.finish(&job, rows.clone());
    }
    assert!(world.get::<Task>(&id("poll_session:pl_1:1")).is_finished());
    assert_eq!((world.tasks(QueryAttempt).len(), world.reasons()), (7, vec![Reason::OwnedElsewhere]));
}

#[test]
fn a_listing_in_several_parts_goes_to_its_end_for_a_session_that_we_had_finished_with() {
    let mut world = World::with_order();
    world.answer(PollSession, session_is(Some(Expired), Progress::Unpaid, None));
    list(&mut world, vec![]);
    world.hears([succeeded("A", 3)]);
    world.run(|draft| retrying::ask_channel(draft, &id("pl_1"))).unwrap();
    let under_way = ["B", "C", "D", "E"].map(|name| row(name, Status::Pending));
    let rows = [&[row("A", paid_in_full())], &under_way[..], &[row("F", paid_in_full())]].concat();
    assert_eq!(world.answer_always(PollSession, &Reply::Attempts(rows)), 2);
    assert_eq!(world.reasons(), [Reason::DuplicatePayment]);
}

#[test]
fn a_session_with_one_attempt_needs_no_listing_once_paid() {
    let mut world = World::with_order();
    world.traits().several_attempts = false;
    world.answer(PollSession, still_open());
    world.hear(succeeded("A", 1));
    world.turn(PollSession);
    assert!(world.task(PollSession).is_finished());
}

#[test]
fn a_session_said_to_be_paid_pages_if_no_success_ever_shows() {
    let mut world = World::with_order();
    world.answer(PollSession, paid_session());
    let mut told_by_callback = world.clone();
    assert_eq!(world.answer_always(PollSession, &Reply::Attempts(vec![row("A", declined())])), 12);
    assert_eq!((world.tasks(Page).len(), world.order().status()), (1, OrderStatus::Pending));

    told_by_callback.hear(succeeded("A", 1));
    assert_eq!(told_by_callback.answer_always(PollSession, &Reply::Attempts(vec![])), 1);
}

#[test]
fn an_account_removed_from_the_config_is_still_asked_so_that_it_pages() {
    let mut world = World::with_order();
    world.policy.accounts.remove(0);
    assert_eq!((world.answer_always(PollSession, &error()), world.tasks(Page).len()), (12, 1));
}

#[test]
fn an_attempt_that_we_know_to_be_under_way_is_followed_after_the_listing_too() {
    let mut world = World::paid();
    world.hear(pending("P", 4));
    list(&mut world, vec![row("P", Status::Pending)]);
    world.answer(QueryAttempt, attempt_is("P", paid_in_full()));
    assert_eq!(world.reasons(), [Reason::DuplicatePayment]);
}

#[test]
fn a_buyer_whose_slow_payment_has_failed_can_retry_before_the_next_poll() {
    let mut world = World::with_order();
    world.hears([created("A", 1), created("B", 2)]);
    world.answer(PollSession, session_is(None, Progress::Processing, None));
    for (said, in_progress) in [(failed("B", 3), true), (failed("A", 4), false)] {
        world.hear(said);
        assert_eq!(world.order().payment_in_progress(), in_progress);
    }
}

#[test]
fn a_poll_that_finds_nothing_writes_only_its_task_and_only_once() {
    let mut world = World::with_order();
    let job = world.job(PollSession);
    assert_eq!(world.commit.writes, []);
    assert!(world.finish(&job, still_open()));
    assert_eq!(Vec::from_iter(world.commit.writes.iter().map(|write| write.key.kind)), [Kind::Task]);
}

#[test]
fn of_two_workers_that_poll_at_once_only_one_goes_on() {
    for reply in [still_open(), error()] {
        let mut world = World::with_order();
        let (first, second) = (world.job(PollSession), world.job(PollSession));
        assert!(world.finish(&second, reply.clone()));
        let after = world.task(PollSession);
        assert!(!world.finish(&first, reply) && !world.finish(&second, still_open()));
        assert_eq!((world.commit.writes.len(), world.task(PollSession)), (0, after));
    }
}

#[test]
fn a_poll_takes_a_lease_once_it_is_overdue_slow_or_failing() {
    let is_leased = |world: &World| matches!(world.task(PollSession).state, TaskState::Leased { .. });
    for (late, takes_one) in [(119, false), (120, true)] {
        let mut world = World::with_order();
        world.pass(world.due_in(PollSession) + late * SECOND);
        world.job(PollSession);
        assert_eq!(is_leased(&world), takes_one);
    }

    let mut slow = World::with_order();
    let (job, rival) = (slow.job(PollSession), slow.job(PollSession));
    slow.run(|draft| paylatch_domain::rules::outbox::renew_lease(draft, &job)).unwrap();
    assert!(is_leased(&slow) && !slow.finish(&rival, still_open()) && slow.finish(&job, still_open()));
    assert_eq!(slow.commit.writes.len(), 2, "a leased poll relies on the order that it read");

    let mut failing = World::with_order();
    failing.answer(PollSession, error());
    assert_eq!(failing.task(PollSession).tries, 1);
    failing.job(PollSession);
    assert!(is_leased(&failing));
}

#[test]
fn a_poll_whose_worker_always_dies_runs_out_of_tries() {
    let mut world = World::with_order();
    for _ in 0..20 {
        let key = world.task(PollSession).work.key();
        world.pass(61 * SECOND);
        world.claim_key(&key);
    }
    assert_eq!((world.task(PollSession).state, world.tasks(Page).len()), (TaskState::Failed, 1));
}

#[test]
fn a_last_listing_that_finds_nothing_leaves_a_paid_order_unwritten() {
    let mut world = World::paid();
    world.answer(PollSession, Reply::Attempts(Vec::new()));
    assert!(world.task(PollSession).is_finished());
    assert_eq!(Vec::from_iter(world.commit.writes.iter().map(|write| write.key.kind)), [Kind::Task]);
}

#[test]
fn the_listing_that_follows_a_poll_is_due_at_once_and_moves_in_the_index_only_after_a_lease() {
    for (late, moves) in [(SECOND, false), (HOUR, true)] {
        let mut world = World::with_order();
        let due_at = world.task(PollSession).due_at().unwrap();
        world.now = due_at + late;
        let job = world.job(PollSession);
        let Reply::Session(open) = still_open() else { panic!() };
        world.finish(&job, Reply::Session(SessionAnswer { ending: Some(EndingKind::Expired), ..open }));
        assert_eq!(world.task(PollSession).state, TaskState::Due(if moves { world.now } else { due_at }));
        assert_eq!(world.commit.wake_ups(world.now, 1)[0].delay, Duration::ZERO);
    }
}
