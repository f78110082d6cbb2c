//! A session's ending.

use EndingKind::{Completed, Expired};

use crate::prelude::*;

#[test]
fn an_ending_changes_only_the_sessions_state() {
    for (kind, shown) in [(Completed, SessionStatus::Completed), (Expired, SessionStatus::Expired)] {
        let mut world = World::with_order();
        assert_eq!(world.hear(ended(kind, 5)), Outcome::Applied);
        let order = world.order();
        assert_eq!(
            (order.session_status(), order.payment_status(), order.status()),
            (Some(shown), PaymentStatus::Pending, OrderStatus::Pending)
        );

        let mut world = World::paid();
        world.hear(refunded("R", "A", "19.99 USD"));
        let mut expected = world.order();
        expected.sessions[0].ending = Some(Ending { kind, at: Some(Timestamp(5)) });
        world.hear(ended(kind, 5));
        assert_eq!(world.order(), expected);
    }
}

#[test]
fn an_ending_that_names_no_order_of_ours_waits() {
    for order in ["", "pl_9"] {
        let mut world = World::with_order();
        assert_eq!(world.hear(ended(Expired, 5).on(order, "S1")), Outcome::Waiting(Awaited::Order));
        assert_eq!((world.waiting_events(), world.tasks(ReprocessEvent).len()), (1, 1));
    }
}

#[test]
fn an_ending_of_a_foreign_session_is_a_case() {
    let mut world = World::with_order();
    let before = world.order();
    world.hear_case(ended(Expired, 5).on("pl_1", "theirs"), Reason::ForeignSession);
    assert_eq!(world.order(), before);
}

#[test]
fn the_latest_ending_stands() {
    let mut world = World::with_order();
    world.hear(ended(Expired, 4));
    assert_eq!(world.hear(ended(Completed, 5)), Outcome::Applied);
    let before = world.order();
    assert_eq!(
        [world.hear(ended(Expired, 4)), world.hear(ended(Completed, 5))],
        [Outcome::Ignored, Outcome::Duplicate]
    );
    world.hear_case(ended(Expired, 5), Reason::EndingConflict);
    world.answer(PollSession, session_is(Some(Expired), Progress::Unpaid, None));
    assert_eq!(world.order(), before);
}
