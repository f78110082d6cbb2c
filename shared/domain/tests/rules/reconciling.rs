//! What only a clock and a chosen order of steps can show. Whole days are checked in the end-to-end tests.

use paylatch_domain::rules::{
    operations::dismissing,
    reconciliation::{checking, matching, run},
};

use crate::prelude::*;

fn keep_books(world: &mut World, daily_after: Option<Duration>) {
    world.policy.accounts[0].books = Some(Books { daily_after, states_refunds: true });
    let account = world.policy.accounts[0].clone();
    world.run(|draft| run::keep_daily(draft, &account)).unwrap();
}

fn payment(attempt: &str, order_no: &str) -> Movement {
    let what =
        MovementKind::Payment { attempt: id(attempt), order_no: Some(id(order_no)), refunded: None, settled: true };
    Movement { what, amount: money("19.99 USD"), fee: None }
}

fn start(world: &mut World, day: Day, rows: usize) {
    let (run, uploaded) = (world.token(), run::Uploaded { batches: 1, rows });
    world.run(|draft| run::start(draft, &id("main"), day, run, Some(uploaded))).unwrap();
}

/// One commit, as the worker makes it.
fn step(world: &mut World, day: Day, rows: &[Movement]) -> Reconciliation {
    let key = Reconciliation::id(&id("main"), day);
    let (seen, mut entries) = (world.get::<Reconciliation>(&key), world.all::<Entry>());
    if let Phase::Checking(times, _) = &seen.phase {
        entries.retain(|entry| times.contains(&entry.at));
        world.run(|draft| checking::check_entries(draft, &seen, &entries, None)).unwrap();
    } else {
        world.run(|draft| matching::match_batch(draft, &seen, rows)).unwrap();
    }
    world.get(&key)
}

#[test]
fn money_at_midnight_that_neither_day_lists_is_one_case_however_their_checks_overlap() {
    for turns in [[0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 1, 0], [1, 1, 0, 0]] {
        let mut world = World::paid();
        keep_books(&mut world, None);
        world.policy.accounts[0].traits.shared = true;
        let after = Day::of(world.all::<Entry>()[0].at, 0);
        let (days, rows) = ([after.plus(-1), after], [payment("X", "other_1")]);
        world.pass(72 * HOUR);
        days.iter().for_each(|day| start(&mut world, *day, rows.len()));
        turns.iter().for_each(|turn| drop(step(&mut world, days[*turn], &rows)));
        assert_eq!(world.reasons(), [Reason::MissingFromStatement], "{turns:?}");
    }
}

#[test]
fn a_whole_batch_of_differences_fits_its_commits_and_waits_an_hour_for_the_channel() {
    let (mut world, day) = (World::new(), Day::of(START, 0));
    keep_books(&mut world, None);
    let rows: Vec<_> = (0..BATCH_ROWS).map(|index| payment(&format!("A{index}"), "pl_9")).collect();
    start(&mut world, day, rows.len());
    let settle = |world: &mut World| (0..10).map(|_| step(world, day, &rows)).last().unwrap();
    assert_eq!((settle(&mut world).phase, world.reasons()), (Phase::Judging(0, 0), vec![]));
    assert_eq!(world.tasks(QueryAttempt).len(), BATCH_ROWS);
    world.pass(HOUR);
    assert_eq!(settle(&mut world).phase, Phase::Done);
    assert_eq!(world.reasons(), [Reason::MissingFromBooks; BATCH_ROWS]);
}

#[test]
fn the_daily_task_ends_when_turned_off_and_comes_back_for_the_days_end() {
    let mut world = World::new();
    keep_books(&mut world, Some(2 * HOUR));
    keep_books(&mut world, None);
    world.drain(CloseDay);
    assert_eq!((world.next(CloseDay), world.all::<Reconciliation>()), (None, vec![]));
    keep_books(&mut world, Some(2 * HOUR));
    assert_eq!(world.now + world.due_in(CloseDay), Day::of(world.now, 0).times(0).end + 2 * HOUR);
}

#[test]
fn the_daily_task_can_be_dismissed_only_once_its_account_has_gone() {
    let mut world = World::new();
    keep_books(&mut world, Some(2 * HOUR));
    let key = world.task(CloseDay).work.key();
    assert!(world.run(|draft| dismissing::dismiss(draft, &key, "gone")).is_err());
    world.policy.accounts.remove(0);
    assert!(world.run(|draft| dismissing::dismiss(draft, &key, "gone")).unwrap().is_finished());
}

#[test]
fn the_first_days_fee_stands_in_whichever_order_and_however_often_the_days_are_checked() {
    let (first, fee) =
        (Day::of(Timestamp(0), 0), |amount| Fee { amount: id(amount), currency: money("1 USD").currency() });
    for later_fee in [None, Some(fee("0"))] {
        // Each bit says which day the next check is of.
        for checks in 0..31 {
            let mut stated = StatementMatch {
                key: ClaimKey::refund_no(&id("rf_1")),
                day: first,
                run: FencingToken(0),
                asked: false,
                fee: None,
                fee_known_at: None,
                fee_day: None,
            };
            let mut known_at = None;
            for step in 0..5 {
                let is_later = checks >> step & 1 == 1;
                let (day, fee) = if is_later { (first.plus(1), later_fee.clone()) } else { (first, Some(fee("15"))) };
                stated = stated.listed(day, fee.as_ref(), Timestamp(step));
                known_at = known_at.or((!is_later).then_some(Timestamp(step)));
            }
            assert_eq!((stated.fee, stated.fee_known_at), (Some(fee("15")), known_at), "{checks:05b}");
        }
    }
}
