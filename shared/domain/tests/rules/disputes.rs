//! Disputes.

use DisputeOutcome::{Lost, Withdrawn, Won};

use crate::{prelude::*, resolving::resolve};

#[test]
fn a_dispute_is_announced_opened_and_then_closed_whatever_order_its_events_come_in() {
    let said =
        [succeeded("A", 3), disputed("D", "A", None), disputed("D", "A", Some(Lost)), disputed("D", "A", Some(Lost))];
    for said in permutations(&said) {
        let mut world = World::with_order();
        world.hears(said);
        world.drain(ReprocessEvent);
        let news = world.deliver();
        assert_eq!(news[1..], [None, Some(Lost)].map(|outcome| WebhookPayload::Dispute(dispute("D", "A", outcome))));
        assert_eq!(
            news.iter().map(WebhookPayload::topic).collect::<Vec<_>>(),
            [Topic::PaymentSucceeded, Topic::DisputeOpened, Topic::DisputeClosed]
        );
        assert_eq!((world.order().status(), world.waiting_events(), world.reasons()), (OrderStatus::Paid, 0, vec![]));
        assert_eq!(world.tasks(ReportDispute).len(), 1);
    }
}

#[test]
fn the_desk_alone_is_told_with_the_deadline_for_evidence() {
    let mut world = World::paid();
    let later = Said::new(Fact::Dispute(Dispute { evidence_due_at: Some(Timestamp(99)), ..dispute("D", "A", None) }));
    let said = [disputed("D", "A", None), later, disputed("D", "A", Some(Won))];
    assert_eq!(said.map(|said| world.hear(said)), [Outcome::Applied, Outcome::Applied, Outcome::Applied]);
    assert_eq!(world.order().disputes[0].evidence_due_at, Some(Timestamp(99)));

    let mut without_a_desk = world.clone();
    without_a_desk.policy.has_desk = false;
    without_a_desk.turn(ReportDispute);
    let OutboundCall::TellDesk(alert) = world.answer(ReportDispute, Reply::Accepted) else { panic!() };
    assert_eq!(
        (alert.context.get("evidence_due_at_ms"), alert.context.get("order_no"), world.next(ReportDispute)),
        (Some("77"), Some("pl_1"), None)
    );
    assert!(alert.context.fields().any(|field| field == ("dispute_ref", "D")));
}

#[test]
fn no_refund_starts_under_an_open_or_lost_dispute() {
    for (outcome, allowed) in [(None, false), (Some(Lost), false), (Some(Won), true), (Some(Withdrawn), true)] {
        let mut world = World::paid();
        world.hear(disputed("D", "A", outcome));
        assert_eq!(!matches!(world.refund("r", 1), Err(Refusal::RefundNotAllowed(_))), allowed);
    }
}

#[test]
fn a_dispute_of_surplus_goes_to_the_desk_and_not_to_the_business_system() {
    let mut world = World::paid();
    world.hears([succeeded("B", 4), disputed("D", "B", Some(Lost))]);
    assert_eq!((world.topics(), world.tasks(ReportDispute).len()), (vec!["payment.succeeded"], 1));
    assert!(world.refund("r", 1).is_ok());
}

#[test]
fn a_dispute_that_contradicts_itself_is_a_case_and_the_first_word_stands() {
    let mut world = World::paid();
    world.open("pl_2", "S2");
    world.hears([
        succeeded("B", 4),
        succeeded("C", 4).on("pl_2", "S2"),
        disputed("D", "A", Some(Won)),
        disputed("E", "A", None),
    ]);
    let before = world.all::<Order>();
    world.hear_case(disputed("D", "A", Some(Lost)), Reason::DisputeConflict);
    world.hear_case(disputed("E", "B", None), Reason::DisputeConflict);
    world.hear_case(disputed("D", "C", None), Reason::OwnedElsewhere);
    assert_eq!(world.all::<Order>(), before);
}

#[test]
fn disputes_are_bounded_with_a_case_beyond() {
    let mut world = World::paid();
    world.hears((0..MAX_DISPUTES).map(|index| disputed(&format!("D{index}"), "A", None)));
    world.hear_case(disputed("E", "A", None), Reason::LimitReached);
    assert_eq!(
        (world.order().disputes.len(), world.hear(disputed("D0", "A", Some(Won)))),
        (MAX_DISPUTES, Outcome::Applied)
    );
}

/// Paid, at a channel that can be asked about disputes, with `D` open.
fn followed() -> World {
    let mut world = World::paid();
    world.traits().shows_disputes = true;
    world.hear(disputed("D", "A", None));
    world
}

#[test]
fn only_an_open_dispute_is_asked_about_and_only_where_the_channel_shows_disputes() {
    for (shows_disputes, outcome, queries) in [(true, None, 1), (true, Some(Won), 0), (false, None, 0)] {
        let mut world = World::paid();
        world.traits().shows_disputes = shows_disputes;
        world.hear(disputed("D", "A", outcome));
        assert_eq!(world.tasks(QueryDispute).len(), queries);
    }
}

#[test]
fn an_open_dispute_is_asked_about_daily_for_180_days() {
    let mut world = followed();
    world.now = START + 179 * DAY;
    assert_eq!(world.answer_always(QueryDispute, &Reply::Dispute(dispute("D", "A", None))), 2);
    assert_eq!(world.now, START + 180 * DAY);
}

#[test]
fn an_answer_that_puts_a_dispute_on_an_attempt_with_no_success_books_nothing_and_is_asked_again() {
    let mut world = followed();
    world.hear(failed("B", 4));
    let before = world.order();
    world.answer(QueryDispute, Reply::Dispute(dispute("E", "B", Some(Lost))));
    assert_eq!((world.order(), world.task(QueryDispute).last_error), (before, Some(FailureName::StillWaiting.into())));
}

#[test]
fn a_late_report_neither_turns_a_chargeback_into_an_inquiry_nor_reopens_what_is_closed() {
    use DisputeStage::{Chargeback, Inquiry};
    let at = |stage, outcome| Said::new(Fact::Dispute(Dispute { stage: Some(stage), ..dispute("D", "A", outcome) }));
    for (first, late) in [
        (at(Chargeback, None), at(Inquiry, Some(Withdrawn))),
        (at(Inquiry, Some(Withdrawn)), at(Inquiry, None)),
        (at(Chargeback, Some(Withdrawn)), at(Chargeback, None)),
    ] {
        let mut world = World::paid();
        world.hear(first);
        let before = world.order();
        assert_eq!((world.hear(late), world.order()), (Outcome::Duplicate, before));
    }
}

#[test]
fn an_operator_records_an_outcome_only_on_the_dispute_of_the_case_and_only_if_it_is_new() {
    let mut world = World::paid();
    world.hears([succeeded("B", 4), disputed("D", "A", None), disputed("E", "A", Some(Lost))]);
    let mut same = world.clone();
    world.hear(disputed("E", "A", Some(Won)));
    resolve(&mut world, Reason::DisputeConflict, Action::Record, None).unwrap();
    assert_eq!(world.order().disputes.iter().map(|dispute| dispute.outcome).collect::<Vec<_>>(), [None, Some(Won)]);

    same.hear(disputed("E", "B", Some(Lost)));
    let refused = resolve(&mut same, Reason::DisputeConflict, Action::Record, None);
    assert!(matches!(refused, Err(Refusal::ActionNotAllowed(_))), "{refused:?}");
}
