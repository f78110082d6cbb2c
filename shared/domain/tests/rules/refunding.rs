//! Refunds that the business system starts.

use RefundResult::{Failed, Pending, Succeeded};
use paylatch_domain::rules::{
    operations::auditing::{self, Act},
    refunds::requested::{self, RefundRequest},
};

use crate::prelude::*;

/// Paid, with that delivered, at a channel whose status does not lag.
fn fulfilled() -> World {
    let mut world = World::paid();
    world.traits().keeps_refund_status = false;
    world.deliver();
    world
}

fn totals(world: &World) -> (u64, u64) {
    (world.order().reserved_minor(), world.order().refunded_minor())
}

fn callback(fact: RefundFact) -> Said {
    Said::new(Fact::Refund(fact))
}

#[test]
fn a_refund_is_reserved_sent_and_announced_under_the_merchants_reference() {
    let mut world = fulfilled();
    let refund =
        world.request_refund(&RefundRequest { reason: Some("why".into()), ..refund_request("r1", 500) }).unwrap();
    assert_eq!((refund.status(), totals(&world), world.order().status()), ("pending", (500, 0), OrderStatus::Paid));
    assert_eq!(world.get::<Claim>(&ClaimKey::refund_no(&refund.no)).holder, Holder::Ours(id("pl_1"), SessionNo(1)));

    let sent = world.answer(SendRefund, made(&refund, "R", Succeeded));
    let payout = RefundInstruction {
        revokes: false,
        refund: refund.clone(),
        reason: Some("why".into()),
        collected: money("19.99 USD"),
        tried_for: None,
    };
    assert_eq!(sent, OutboundCall::SendRefund(source("main"), payout));
    assert_eq!(
        (totals(&world), world.order().status(), world.next(SendRefund)),
        ((0, 500), OrderStatus::PartiallyRefunded, None)
    );
    assert_eq!(world.hear(callback(ours(&refund, "R", Succeeded))), Outcome::Duplicate);
    assert!(
        matches!(&world.deliver()[..], [WebhookPayload::RefundSucceeded { biz_ref: Some(biz_ref), total_minor: 500, .. }] if biz_ref == "r1")
    );
    assert_eq!(world.refund("rest", 0).unwrap().amount, money("14.99 USD"));
}

#[test]
fn reserved_money_cannot_be_refunded_again() {
    let mut world = fulfilled();
    world.refund("r1", 1500).unwrap();
    assert_eq!(world.refund("r2", 500), Err(Refusal::RefundExceedsPayment(money("4.99 USD"))));
    world.refund("r3", 499).unwrap();
    assert_eq!(world.refund("r4", 0), Err(Refusal::RefundExceedsPayment(money("0 USD"))));
    assert_eq!(world.tasks(SendRefund).len(), 2);
}

#[test]
fn a_refund_that_is_refused_stores_nothing() {
    let not_allowed = |world: &mut World| matches!(world.refund("r", 1), Err(Refusal::RefundNotAllowed(_)));
    let mut world = fulfilled();
    let before = world.table.clone();
    let table = [
        (refund_request("r", 2000), Refusal::RefundExceedsPayment(money("19.99 USD"))),
        (refund_request("r", u64::MAX), Refusal::RefundExceedsPayment(money("19.99 USD"))),
        (RefundRequest { currency: Some(id("EUR")), ..refund_request("r", 1) }, Refusal::RefundCurrency(id("USD"))),
        (RefundRequest { system: Some(id("other")), ..refund_request("r", 1) }, Refusal::AnotherSystems),
        (RefundRequest { order_no: id("pl_9"), ..refund_request("r", 1) }, Refusal::OrderNotFound),
    ];
    for (request, refusal) in table {
        assert_eq!(world.request_refund(&request), Err(refusal));
    }
    world.traits().mixed_funding = true;
    assert!(not_allowed(&mut world) && world.table == before);
    assert_eq!(World::with_order().refund("r", 1), Err(Refusal::OrderNotPaid));

    let mut world = fulfilled();
    (0..MAX_REFUNDS).for_each(|index| drop(world.refund(&index.to_string(), 1).unwrap()));
    assert!(not_allowed(&mut world));
}

#[test]
fn a_payment_found_already_refunded_has_nothing_left_but_its_surplus_has() {
    let mut world = World::with_order();
    world.hear(failed("A", 1));
    world.answer(QuerySession, session_names("A"));
    world.answer(QueryAttempt, attempt_refunded("A", Refunded::Fully));
    assert_eq!(world.refund("r", 1), Err(Refusal::RefundExceedsPayment(money("0 USD"))));
    world.hear(succeeded("B", 5));
    crate::resolving::resolve(&mut world, Reason::DuplicatePayment, Action::Refund, None).unwrap();
}

#[test]
fn a_repeated_reference_returns_the_same_refund_and_a_repeated_key_the_first_result() {
    let mut world = fulfilled();
    let idempotency = Some(Idempotency { key: Digest::of(["k"]), body: Digest::of(["b"]) });
    let keyed = |world: &mut World| {
        let caller = Caller { idempotency: idempotency.clone(), ..world.caller() };
        world.run(|draft| requested::request(draft, &caller, &refund_request("r1", 500))).unwrap()
    };
    let refund = keyed(&mut world);
    assert_eq!([world.refund("r1", 500), world.refund("r1", 0)], [Ok(refund.clone()), Ok(refund.clone())]);
    assert_eq!(world.refund("r1", 501), Err(Refusal::RefundRefConflict));
    world.answer(SendRefund, made(&refund, "R", Succeeded));
    assert_eq!(
        (world.refund("r1", 500).unwrap().status(), keyed(&mut world).status(), totals(&world)),
        ("succeeded", "pending", (0, 500))
    );
}

#[test]
fn an_unknown_outcome_stays_reserved_is_sent_again_the_same_and_in_the_end_pages() {
    let mut world = fulfilled();
    let refund = world.refund("r1", 500).unwrap();
    for _ in 0..2 {
        assert!(
            matches!(world.answer(SendRefund, error()), OutboundCall::SendRefund(_, payout) if payout.refund == refund)
        );
    }
    world.answer_always(SendRefund, &error());
    assert_eq!((totals(&world), world.tasks(Page).len()), ((500, 0), 1));
    world.hear(callback(ours(&refund, "R", Succeeded)));
    assert_eq!((totals(&world), world.task(SendRefund).is_finished()), ((0, 500), true));
}

#[test]
fn a_callback_that_beats_the_channels_answer_makes_one_refund() {
    let mut world = fulfilled();
    let refund = world.refund("r1", 500).unwrap();
    let job = world.job(SendRefund);
    assert_eq!(world.hear(callback(ours(&refund, "R", Succeeded))), Outcome::Applied);
    world.finish(&job, made(&refund, "R", Pending));
    assert_eq!((world.order().refunds.len(), totals(&world), world.topics()), (1, (0, 500), vec!["refund.succeeded"]));
    assert_eq!(world.hear(callback(ours(&refund, "R", Pending))), Outcome::Duplicate);
}

#[test]
fn an_accepted_refund_whose_callback_is_lost_is_polled_at_no_cost_in_tries() {
    let mut world = fulfilled();
    let refund = world.refund("r1", 500).unwrap();
    (0..20).for_each(|_| drop(world.answer(SendRefund, made(&refund, "R", Pending))));
    let mut never = world.clone();
    // The refund exists, so a refusal now is an error and frees nothing.
    assert!(
        matches!(world.answer(SendRefund, refused()), OutboundCall::SendRefund(_, asked) if asked.refund.reference == Some(id("R")))
    );
    world.answer(SendRefund, made(&refund, "R", Succeeded));
    assert_eq!((totals(&world), world.tasks(Page)), ((0, 500), vec![]));

    never.answer_always(SendRefund, &made(&refund, "R", Pending));
    assert!(never.now >= START + 14 * DAY && never.tasks(Page).len() == 1 && totals(&never) == (500, 0));
}

#[test]
fn a_pending_callback_gives_our_refund_its_id_and_anothers_is_ignored() {
    let mut world = fulfilled();
    let started = world.refund("r1", 500).unwrap();
    assert_eq!(world.hear(refund("Q", "A", "1 USD", Pending)), Outcome::Ignored);
    world.hear(callback(ours(&started, "R", Pending)));
    assert_eq!(
        (world.order().refunds[0].reference.clone(), world.task(SendRefund).is_finished()),
        (Some(id("R")), false)
    );
    world.hear(refunded("R", "A", "5 USD"));
    assert_eq!((world.order().refunds.len(), totals(&world)), (1, (0, 500)));
}

#[test]
fn a_rejected_refund_frees_its_amount_and_is_announced_as_failed() {
    for how in 0..3 {
        let mut world = fulfilled();
        let (refund, code) = (world.refund("r1", 0).unwrap(), Some(id("no_balance")));
        match how {
            0 => drop(world.answer(SendRefund, refused())),
            1 => drop(world.answer(SendRefund, made(&refund, "R", Failed(code.clone())))),
            _ => world.hears([callback(ours(&refund, "R", Failed(code.clone())))]),
        }
        assert_eq!(
            world.deliver(),
            [WebhookPayload::RefundFailed { refund_no: refund.no.clone(), biz_ref: Some("r1".into()), code }]
        );
        assert_eq!(
            (totals(&world), world.refund("r1", 0).unwrap().status(), world.next(SendRefund)),
            ((0, 0), "failed", None)
        );
        assert_eq!(world.hear(callback(ours(&refund, "R", Succeeded))), Outcome::Doubted);
        world.answer(VerifyRefund, made(&refund, "R", Failed(None)));
        assert_eq!(world.refund("r2", 0).unwrap().amount, money("19.99 USD"));
    }
}

#[test]
fn running_totals_follow_the_order_of_booking_not_of_asking() {
    let mut world = World::paid();
    let [first, second] = [("r1", 100), ("r2", 200)].map(|(biz_ref, minor)| world.refund(biz_ref, minor).unwrap());
    world.hears([callback(ours(&second, "R2", Succeeded)), callback(ours(&first, "R1", Succeeded))]);
    world.answer(ConfirmRefund, attempt_refunded("A", Refunded::Partly));
    assert!(matches!(
        world.deliver()[1..],
        [
            WebhookPayload::RefundSucceeded { total_minor: 200, .. },
            WebhookPayload::RefundSucceeded { total_minor: 300, .. }
        ]
    ));
}

#[test]
fn an_answer_that_is_not_the_refund_we_asked_for_is_a_case_and_frees_nothing() {
    let mut world = fulfilled();
    world.hear(refunded("Q", "A", "10 USD"));
    let refund = world.refund("r1", 500).unwrap();
    let table = [
        (RefundFact { amount: money("6 USD"), ..ours(&refund, "R", Pending) }, None, Reason::RefundConflict),
        (ours(&refund, "Q", Succeeded), None, Reason::RefundConflict),
        (ours(&refund, "R2", Succeeded), Some(callback(ours(&refund, "R", Pending))), Reason::RefundConflict),
        (ours(&refund, "R", Succeeded), Some(refunded("P", "A", "9 USD")), Reason::RefundExceedsPayment),
    ];
    for (fact, meanwhile, reason) in table {
        let mut world = world.clone();
        world.hears(meanwhile);
        assert_eq!(world.answer_always(SendRefund, &Reply::Refund(RefundAnswer::Made(fact))), 1);
        assert_eq!((world.reasons(), totals(&world).0), (vec![reason], 500));
    }
}

#[test]
fn the_copy_that_answers_a_repeated_key_holds_no_reason() {
    let mut world = fulfilled();
    let request = RefundRequest { reason: Some("Ann has moved".into()), ..refund_request("r1", 500) };
    let reasons = [(); 2].map(|()| {
        let idempotency = Some(Idempotency { key: Digest::of(["k"]), body: Digest::of(["b"]) });
        let caller = Caller { idempotency, ..world.caller() };
        world.run(|draft| requested::request(draft, &caller, &request)).unwrap().reason
    });
    assert_eq!(reasons, [request.reason, None]);
}

#[test]
fn a_store_refunds_only_a_whole_order_and_only_if_it_takes_refunds_from_us() {
    for (sends_refunds, minor, is_allowed) in
        [(true, 0, true), (true, 1999, true), (true, 500, false), (false, 0, false)]
    {
        let mut world = fulfilled();
        world.policy.accounts[0].mirroring =
            Some(Mirroring { kind: RecurringKind::StoreManaged, products: Vec::new(), cancels: Cancels::Never });
        world.traits().sends_refunds = sends_refunds;
        let refusal = world.refund("r1", minor).err();
        assert_eq!(refusal.map(|why| matches!(why, Refusal::RefundNotAllowed(_))), (!is_allowed).then_some(true));
    }
}

fn refund_within(world: &mut World, limit: &str, minor: u64) -> Result<Refund, Refusal> {
    let operator = Operator { name: id("ann"), role: Role::Support, max_refund: Some(vec![money(limit)]) };
    let caller = world.caller();
    let act = Act {
        operator,
        action: AuditAction::Refund,
        about: "pl_1".into(),
        note: None,
        subject: None,
        token: caller.token,
    };
    let request = RefundRequest { system: None, ..refund_request(&format!("r{}", caller.token.0), minor) };
    world.run(|draft| auditing::carry_out(draft, &act, |draft| requested::request(draft, &caller, &request)))
}

#[test]
fn an_operators_limit_counts_each_refund_of_the_order_that_has_not_failed() {
    let mut world = fulfilled();
    world.refund("failed", 900).unwrap();
    world.answer(SendRefund, refused());
    world.refund("pending", 300).unwrap();
    assert_eq!(refund_within(&mut world, "1000 JPY", 1), Err(Refusal::NoRefundsIn(id("USD"))));
    assert_eq!(refund_within(&mut world, "10 USD", 701), Err(Refusal::OverRefundLimit(money("10 USD"))));
    for minor in [200, 500] {
        refund_within(&mut world, "10 USD", minor).unwrap();
    }
    assert_eq!(totals(&world), (1000, 0));
}

#[test]
fn a_refund_that_was_held_up_for_ten_minutes_goes_to_a_person_if_another_was_made_at_the_channel_meanwhile() {
    for (held_up, result, is_sent) in [(599, Succeeded, true), (600, Succeeded, false), (600, Failed(None), true)] {
        let mut world = fulfilled();
        world.refund("r1", 500).unwrap();
        world.hear(refund("theirs", "A", "5 USD", result));
        world.pass(held_up * SECOND);
        assert_eq!(matches!(world.claim(SendRefund), Claimed::Job(_)), is_sent);
        assert_eq!(world.tasks(Page).len(), usize::from(!is_sent));
    }
}

/// With our refund of 5 USD made as `R`, and then reported as failed.
fn said_to_have_bounced() -> (World, Refund) {
    let mut world = fulfilled();
    let refund = world.refund("r1", 500).unwrap();
    world.answer(SendRefund, made(&refund, "R", Succeeded));
    world.deliver();
    world.hear(callback(ours(&refund, "R", Failed(None))));
    (world, refund)
}

#[test]
fn a_bounce_that_the_channel_denies_or_confirms_of_another_refund_changes_nothing() {
    for (name, result, reasons) in [("R", Succeeded, vec![]), ("other", Failed(None), vec![Reason::RefundConflict])] {
        let (mut world, refund) = said_to_have_bounced();
        let before = world.order();
        world.answer(VerifyRefund, made(&refund, name, result));
        assert_eq!((world.order(), world.reasons(), world.deliver()), (before, reasons, vec![]));
    }
}

#[test]
fn a_refund_that_was_reversed_and_then_succeeds_again_is_a_case() {
    let (mut world, refund) = said_to_have_bounced();
    world.answer(VerifyRefund, made(&refund, "R", Failed(None)));
    world.hear(callback(ours(&refund, "R", Succeeded)));
    world.answer(VerifyRefund, made(&refund, "R", Succeeded));
    assert_eq!((totals(&world), world.reasons()), ((0, 0), vec![Reason::RefundConflict]));
}
