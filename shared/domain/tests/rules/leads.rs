//! Refunds that are only hinted at, or that stall at the channel.

use crate::prelude::*;

fn lead(order_no: &str) -> Said {
    Said::new(Fact::RefundLead(RefundNotice {
        order_no: order_no.parse().ok(),
        attempt: id("A"),
        refund: id("R"),
        request: None,
    }))
}

fn fact(refund_no: Option<RefundNo>, result: RefundResult) -> RefundFact {
    RefundFact { attempt: id("A"), refund: id("R"), refund_no, amount: money("5 USD"), result }
}

fn found() -> Reply {
    Reply::Refund(RefundAnswer::Made(fact(None, RefundResult::Succeeded)))
}

#[test]
fn a_lead_books_nothing_until_the_channel_gives_the_amount_and_then_books_it_once() {
    let mut world = World::paid();
    world.hears([lead("pl_1"), lead("pl_1")]);
    assert_eq!(world.order().refunded_minor(), 0);
    assert_eq!(world.answer_always(QueryRefund, &found()), 1);
    assert_eq!((world.order().refunded_minor(), world.hear(lead("pl_1"))), (500, Outcome::Duplicate));
}

#[test]
fn a_lead_that_beats_its_payment_is_booked_after_it() {
    let mut world = World::with_order();
    world.hears([lead("pl_1")]);
    world.answer(QueryRefund, found());
    assert_eq!((world.waiting_events(), world.order().payment), (1, None));
    world.hears([succeeded("A", 3)]);
    world.drain(ReprocessEvent);
    assert_eq!((world.waiting_events(), world.order().refunded_minor()), (0, 500));
}

#[test]
fn a_lead_that_the_channel_never_bears_out_pages_unless_it_is_another_applications() {
    let mut world = World::paid();
    world.hears([lead("pl_1")]);
    assert_eq!((world.answer_always(QueryRefund, &error()), world.tasks(Page).len()), (12, 1));

    let mut world = World::paid();
    assert_eq!(world.clone().hear(lead("theirs")), Outcome::Doubted);
    world.traits().shared = true;
    assert_eq!((world.hear(lead("theirs")), world.tasks(QueryRefund)), (Outcome::Ignored, vec![]));
}

#[test]
fn a_stalled_refund_stays_reserved_with_one_case_until_it_has_a_result() {
    let mut world = World::paid();
    let no = Some(world.refund("r1", 500).unwrap().no);
    let stalled = fact(no.clone(), RefundResult::Stalled);
    world.answer(SendRefund, Reply::Refund(RefundAnswer::Made(stalled.clone())));
    world.hears([Said::new(Fact::Refund(stalled))]);
    assert_eq!((world.reasons(), world.order().reserved_minor()), (vec![Reason::RefundStalled], 500));
    world.answer(SendRefund, Reply::Refund(RefundAnswer::Made(fact(no, RefundResult::Succeeded))));
    assert_eq!((world.order().reserved_minor(), world.order().refunded_minor()), (0, 500));

    World::paid().hear_case(Said::new(Fact::Refund(fact(None, RefundResult::Stalled))), Reason::RefundStalled);
}

#[test]
fn the_channel_is_told_whenever_a_refund_may_have_been_sent_before() {
    let mut world = World::paid();
    world.refund("r1", 500).unwrap();
    let tried_for = |errand| if let OutboundCall::SendRefund(_, payout) = errand { payout.tried_for } else { panic!() };
    assert_eq!(tried_for(world.job(SendRefund).errand), None);
    assert_eq!(tried_for(world.job(SendRefund).errand), Some(2 * SECOND));
    let times = [(); 6].map(|()| tried_for(world.answer(SendRefund, error())).unwrap().as_secs());
    assert_eq!(times, [4, 8, 16, 32, 64, 128]);
}

#[test]
fn a_lead_is_followed_although_the_order_has_another_refund() {
    let mut world = World::paid();
    world.hear(refunded("earlier", "A", "1 USD"));
    assert_eq!(world.hear(lead("pl_1")), Outcome::Doubted);
    world.answer(QueryRefund, found());
    assert_eq!(world.order().refunded_minor(), 600);
}

/// Paid, with a query for refund `R`, which a statement has listed or else a callback has hinted at.
fn asking(stated: bool) -> World {
    let mut world = World::paid();
    let Fact::RefundLead(lead) = lead("pl_1").fact else { panic!() };
    let task = Task::new(Work::QueryRefund { source: source("main"), lead, stated }, START, START);
    world.table.insert(Task::key_of(&task.work.key()), paylatch_domain::Versioned { version: 1, item: task.into() });
    world
}

#[test]
fn a_refund_that_the_channel_does_not_know_pages_only_if_a_callback_told_of_it() {
    for (stated, expected) in [(true, (1, 0)), (false, (12, 1))] {
        let mut world = asking(stated);
        let asked = world.answer_always(QueryRefund, &Reply::Failed(FailureName::RefundUnconfirmed.into()));
        assert_eq!((asked, world.tasks(Page).len()), expected);
    }
}

#[test]
fn a_pending_refund_is_followed_to_its_result_only_if_no_callback_can_be_counted_on() {
    let pending = Reply::Refund(RefundAnswer::Made(fact(None, RefundResult::Pending)));
    assert_eq!(asking(false).answer_always(QueryRefund, &pending), 1);

    let mut world = asking(true);
    world.answer(QueryRefund, pending);
    assert_eq!((world.answer_always(QueryRefund, &found()), world.order().refunded_minor()), (1, 500));
}
