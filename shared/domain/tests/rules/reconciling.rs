//! Reconciliations that overlap, wait or are repeated, and the daily task that starts them.

use paylatch_domain::rules::operations::dismissing;

use crate::{prelude::*, statements::worker::*};

#[test]
fn money_at_midnight_that_neither_day_lists_is_one_case_however_their_checks_overlap() {
    for turns in [[0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 1, 0], [1, 1, 0, 0]] {
        let mut world = World::paid();
        keep_books(&mut world, None);
        world.policy.accounts[0].traits.shared = true;
        let after = Day::of(world.all::<Entry>()[0].at, 0);
        let (days, rows) = ([after.plus(-1), after], [payment("X", "other_1")]);
        world.pass(72 * HOUR);
        days.iter().for_each(|day| start(&mut world, *day, &rows));
        for turn in turns {
            step(&mut world, days[turn]);
        }
        assert_eq!(world.reasons(), [Reason::MissingFromStatement], "{turns:?}");
    }
}

#[test]
fn a_whole_batch_of_differences_fits_its_commits_and_waits_an_hour_for_the_channel() {
    let (mut world, day) = (World::new(), Day::of(START, 0));
    keep_books(&mut world, None);
    let rows: Vec<_> = (0..BATCH_ROWS).map(|index| payment(&format!("A{index}"), "pl_9")).collect();
    start(&mut world, day, &rows);
    assert_eq!((proceed(&mut world, day).phase, world.reasons()), (Phase::Judging(0, 0), vec![]));
    assert_eq!(world.tasks(QueryAttempt).len(), BATCH_ROWS);
    world.pass(HOUR);
    assert_eq!(proceed(&mut world, day).phase, Phase::Done);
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
    let first = day(0);
    for later_fee in [None, Some(fee("0 USD"))] {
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
                let (day, fee) =
                    if is_later { (first.plus(1), later_fee.clone()) } else { (first, Some(fee("15 USD"))) };
                stated = stated.listed(day, fee.as_ref(), Timestamp(step));
                known_at = known_at.or((!is_later).then_some(Timestamp(step)));
            }
            assert_eq!((stated.fee, stated.fee_known_at), (Some(fee("15 USD")), known_at), "{checks:05b}");
        }
    }
}
