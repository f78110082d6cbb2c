//! Leases, backoff and paging.

use paylatch_domain::rules::{operations::dismissing, reconciliation::run};

use crate::prelude::*;

const LEASE: Duration = Duration::from_secs(60);

fn renew(world: &mut World, job: &Job) -> bool {
    world.run(|draft| outbox::renew_lease(draft, job)).unwrap() == outbox::Lease::Held
}

fn with_case() -> World {
    let mut world = World::paid();
    world.hear(succeeded("B", 9));
    world
}

#[test]
fn a_task_is_claimed_only_when_due_and_by_one_worker() {
    let mut world = World::paid();
    assert_eq!(world.claim_key(&world.task(PollSession).work.key()), Claimed::NotDue(START + 30 * SECOND));
    assert_eq!(world.claim_key(&id("deliver:nothing")), Claimed::Nothing);
    let job = world.job(Deliver);
    assert_eq!(world.task(Deliver).state, TaskState::Leased { token: job.token, until: START + LEASE });
    assert_eq!(world.claim_key(&job.task), Claimed::NotDue(START + LEASE));
    world.finish(&job, Reply::Accepted);
    assert_eq!(world.claim_key(&job.task), Claimed::Nothing);
}

#[test]
fn a_claim_whose_reply_was_lost_is_found_again_and_costs_one_try() {
    let mut world = World::paid();
    let job = world.job(Deliver);
    world.pass(SECOND);
    assert_eq!(world.run(|draft| outbox::claim(draft, &job.task, job.token)), Ok(Claimed::Job(Box::new(job.clone()))));
    assert_eq!((world.task(Deliver).tries, world.commit.writes.len()), (1, 0));
}

#[test]
fn a_renewed_lease_keeps_others_out() {
    let mut world = World::paid();
    let job = world.job(Deliver);
    world.pass(LEASE / 3);
    assert!(renew(&mut world, &job));
    world.now = START + LEASE;
    assert_eq!(world.claim_key(&job.task), Claimed::NotDue(START + LEASE + LEASE / 3));
}

#[test]
fn a_worker_that_lost_its_lease_changes_nothing() {
    let mut world = World::paid();
    let (stalled, second) = (world.job(Deliver), world.job(Deliver));
    assert_ne!(stalled.token, second.token);
    assert_eq!(
        (world.task(Deliver).tries, world.task(Deliver).last_error),
        (2, Some(FailureName::LeaseExpired.into()))
    );
    for _ in 0..2 {
        let before = world.table.clone();
        assert_eq!(
            [world.finish(&stalled, Reply::Accepted), world.finish(&stalled, error()), renew(&mut world, &stalled)],
            [false; 3]
        );
        assert_eq!(world.table, before);
        world.finish(&second, Reply::Accepted);
    }
    assert_eq!(world.order().fulfillment(), Fulfillment::Fulfilled);
}

#[test]
fn the_delay_doubles_with_each_try_give_or_take_a_quarter_up_to_the_cap() {
    let mut world = World::paid();
    for expected in [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 3600, 3600] {
        world.answer(Deliver, error());
        assert_eq!(world.due_in(Deliver), expected * SECOND);
    }
    assert_eq!(
        (world.task(Deliver).last_error.unwrap().to_string(), world.tasks(Page)),
        ("http_status:500".into(), vec![])
    );
    for (random, expected_ms) in [(0, 750), (50, 1250), (51, 750)] {
        let mut world = World { random, ..World::paid() };
        world.answer(Deliver, error());
        assert_eq!(world.due_in(Deliver).as_millis(), expected_ms);
    }
}

#[test]
fn a_good_answer_gives_the_tries_back() {
    let mut world = World::with_order();
    for reply in [still_open(), session_is(Some(EndingKind::Expired), Progress::Unpaid, None)] {
        (0..11).for_each(|_| drop(world.answer(PollSession, error())));
        world.answer(PollSession, reply);
        assert_eq!(world.task(PollSession).tries, 0);
    }
}

#[test]
fn the_last_try_fails_the_task_and_queues_one_page_in_the_same_commit() {
    let mut world = World::with_order();
    assert_eq!(world.answer_always(PollSession, &error()), 12);
    let written: Vec<_> = world.commit.records::<Task>().map(|task| (task.work.kind(), task.state)).collect();
    assert_eq!(written, [(Page, TaskState::Due(world.now)), (PollSession, TaskState::Failed)]);
    assert_eq!(world.task(PollSession).last_error, Some(FailureName::HttpStatus.with_code(500)));

    let OutboundCall::TellPager(alert) = world.answer(Page, Reply::Accepted) else { panic!() };
    let expected = serde_json::json!({
        "key": "page:poll_session:pl_1:1:0",
        "title": "A task has run out of tries: poll_session",
        "context": {
            "task_key": "poll_session:pl_1:1",
            "task_kind": "poll_session",
            "tries": "12",
            "error": "http_status:500",
            "order_no": "pl_1",
        },
    });
    assert_eq!((serde_json::to_value(alert).unwrap(), world.next(Page)), (expected, None));
}

#[test]
fn a_task_that_kills_its_workers_runs_out_of_tries() {
    let mut world = World::paid();
    (0..20).for_each(|_| drop(world.job(Deliver)));
    world.turn(Deliver);
    assert_eq!(
        (world.task(Deliver).state, world.order().fulfillment(), world.tasks(Page).len()),
        (TaskState::Failed, Fulfillment::Failed, 1)
    );
}

#[test]
fn a_page_is_retried_for_ever_and_never_pages_about_itself() {
    let mut world = World::with_order();
    world.answer_always(PollSession, &error());
    (0..200).for_each(|_| drop(world.answer(Page, error())));
    assert_eq!((world.tasks(Page).len(), world.due_in(Page)), (1, HOUR));
}

#[test]
fn a_case_goes_to_the_desk_and_then_the_pager_under_one_key() {
    let mut world = with_case();
    let OutboundCall::TellDesk(alert) = world.answer(OpenCase, error()) else { panic!() };
    assert_eq!(alert.key, world.all::<Case>()[0].key.as_str());
    assert_eq!((alert.context.get("reason"), alert.context.get("order_no")), (Some("duplicate_payment"), Some("pl_1")));
    let calls = [Reply::Accepted, error(), Reply::Accepted].map(|reply| world.answer(OpenCase, reply));
    assert_eq!(
        calls,
        [OutboundCall::TellDesk(alert.clone()), OutboundCall::TellPager(alert.clone()), OutboundCall::TellPager(alert)]
    );
    assert!(world.task(OpenCase).is_finished());
}

#[test]
fn a_worker_that_loses_its_lease_at_the_desk_never_reaches_the_pager() {
    let mut world = with_case();
    let (stalled, _) = (world.job(OpenCase), world.job(OpenCase));
    assert!(!world.finish(&stalled, Reply::Accepted));
    assert!(matches!(world.job(OpenCase).errand, OutboundCall::TellDesk(_)));
}

#[test]
fn only_those_who_are_configured_are_told() {
    for (has_desk, has_pager) in [(true, false), (false, true), (false, false)] {
        let mut world = with_case();
        (world.policy.has_desk, world.policy.has_pager) = (has_desk, has_pager);
        assert_eq!(world.answer_always(OpenCase, &Reply::Accepted), usize::from(has_desk || has_pager));
        assert_eq!(world.reasons(), [Reason::DuplicatePayment]);
    }
}

#[test]
fn the_sweeper_looks_at_a_leased_task_until_its_lease_is_first_renewed() {
    let mut world = World::paid();
    let job = world.job(Deliver);
    assert_eq!(world.task(Deliver).swept_from(), Some(START));
    world.pass(LEASE / 3);
    renew(&mut world, &job);
    assert_eq!(world.task(Deliver).swept_from(), Some(world.now + LEASE));
}

#[test]
fn an_answer_clears_the_error_of_a_task_that_goes_on_and_one_that_has_ended_keeps_it() {
    let mut world = World::with_order();
    world.answer(PollSession, error());
    world.answer(PollSession, still_open());
    assert_eq!(world.task(PollSession).last_error, None);

    let mut world = World::paid();
    world.answer(Deliver, error());
    world.answer(Deliver, Reply::Accepted);
    assert_eq!(world.task(Deliver).last_error, Some(FailureName::HttpStatus.with_code(500)));
}

#[test]
fn a_task_that_runs_out_of_tries_records_when() {
    let mut world = World::with_order();
    world.answer_always(PollSession, &error());
    assert_eq!(world.task(PollSession).failed_at, Some(world.now));
}

#[test]
fn a_task_that_waits_out_an_outage_has_all_its_tries_and_its_next_is_not_taken_for_a_first() {
    let mut world = World::paid();
    world.refund("r1", 500).unwrap();
    world.answer(SendRefund, error());
    world.answer(WatchOutage, error());
    world.answer(SendRefund, Reply::Failed(FailureName::Unreachable.into()));
    let task = world.task(SendRefund);
    assert_eq!((task.tries, task.last_error), (0, Some(FailureName::Unreachable.into())));
    let OutboundCall::SendRefund(_, instruction) = world.job(SendRefund).errand else { panic!() };
    assert!(instruction.tried_for.is_some());
}

#[test]
fn a_daily_task_moves_on_to_the_next_day_with_all_its_tries() {
    let mut world = World::new();
    world.policy.accounts[0].books = Some(Books { daily_after: Some(HOUR), states_refunds: true });
    let account = world.policy.accounts[0].clone();
    world.run(|draft| run::keep_daily(draft, &account)).unwrap();
    for _ in 0..2 {
        world.turn(CloseDay);
        assert_eq!((world.due_in(CloseDay), world.task(CloseDay).tries), (DAY, 0));
    }
    assert_eq!(world.tasks(Reconcile).len(), 2);
}

#[test]
fn a_dismissed_task_that_is_needed_again_has_the_new_work_and_neither_the_old_error_nor_the_note() {
    let bounced = |code| refund("R", "A", "5 USD", RefundResult::Failed(Some(id(code))));
    let mut world = World::paid();
    world.hears([refunded("R", "A", "5 USD"), bounced("first")]);
    world.answer(VerifyRefund, error());
    let key = world.task(VerifyRefund).work.key();
    world.run(|draft| dismissing::dismiss(draft, &key, "why")).unwrap();
    world.hear(bounced("second"));
    let task = world.task(VerifyRefund);
    assert_eq!((task.state, task.last_error, task.note), (TaskState::Due(world.now), None, None));
    let Work::VerifyRefund { reported, .. } = task.work else { panic!() };
    assert_eq!(Fact::Refund(reported), bounced("second").fact);
}
