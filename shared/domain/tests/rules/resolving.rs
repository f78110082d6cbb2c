//! Resolving cases.

use paylatch_domain::rules::operations::resolving::{self, Resolve};

use crate::prelude::*;

pub fn request(world: &mut World, reason: Reason, action: Action, reference: Option<&str>) -> Resolve {
    let cases = world.all::<Case>().into_iter().filter(|case| case.reason == reason);
    let case = cases.min_by_key(|case| case.resolution.is_some()).unwrap().key;
    Resolve {
        case,
        action,
        note: "why".into(),
        reference: reference.map(id),
        amount_minor: None,
        order_no: None,
        token: world.token(),
    }
}

pub fn resolve(world: &mut World, reason: Reason, action: Action, reference: Option<&str>) -> Result<Case, Refusal> {
    let request = request(world, reason, action, reference);
    world.run(|draft| resolving::resolve(draft, &request))
}

#[track_caller]
fn does_not_fit(world: &mut World, reason: Reason, action: Action, reference: Option<&str>) {
    assert!(matches!(resolve(world, reason, action, reference), Err(Refusal::ActionNotAllowed(_))));
}

pub fn paid_after_cancel() -> World {
    let mut world = World::with_order();
    world.cancel();
    world.hear(succeeded("A", 1));
    world
}

fn by_hand() -> World {
    let mut world = World::paid();
    (world.traits().sends_refunds, world.traits().keeps_refund_status) = (false, false);
    world.deliver();
    world.refund("r1", 500).unwrap();
    assert_eq!((world.tasks(SendRefund), world.order().reserved_minor()), (vec![], 500));
    world
}

#[test]
fn accept_makes_a_surplus_the_payment_and_fulfils_the_order() {
    let mut world = paid_after_cancel();
    let evidence = world.all::<Case>()[0].evidence.clone();
    world.pass(HOUR);
    let case = resolve(&mut world, Reason::PaidAfterCancel, Action::Accept, None).unwrap();
    assert_eq!((world.all::<Case>(), &case.evidence), (vec![case.clone()], &evidence));
    assert!(
        matches!(case.resolution, Some(Resolution { action: Action::Accept, note, at, .. }) if note == "why" && at == START + HOUR)
    );
    assert!(matches!(world.deliver()[..], [WebhookPayload::PaymentSucceeded { late: false, .. }]));
    assert_eq!((world.order().status(), world.hear(succeeded("A", 1))), (OrderStatus::Paid, Outcome::Duplicate));
    world.turn(OpenCase);

    let mut world = World::with_order();
    world.hear(reported("A", success(None, "19 USD"), 1));
    resolve(&mut world, Reason::AmountMismatch, Action::Accept, None).unwrap();
    assert_eq!(world.refund("r", 0).unwrap().amount, money("19 USD"));
}

#[test]
fn accept_needs_an_unpaid_order_and_money_that_is_still_ours() {
    let mut world = World::paid();
    world.hear(succeeded("B", 9));
    does_not_fit(&mut world, Reason::DuplicatePayment, Action::Accept, None);
    for said in [refunded("R", "A", "1 USD"), disputed("D", "A", None)] {
        let mut world = paid_after_cancel();
        world.hear(said);
        does_not_fit(&mut world, Reason::PaidAfterCancel, Action::Accept, None);
    }
}

#[test]
fn refund_sends_back_what_is_left_of_the_surplus_and_tells_the_business_system_nothing() {
    let mut world = World::paid();
    world.hears([succeeded("B", 9), refunded("Q", "B", "1 USD")]);
    resolve(&mut world, Reason::DuplicatePayment, Action::Refund, None).unwrap();
    let refund = world.order().refunds[1].clone();
    assert_eq!((&refund.attempt, refund.amount, world.order().reserved_minor()), (&id("B"), money("18.99 USD"), 0));
    world.answer(SendRefund, made(&refund, "R", RefundResult::Succeeded));
    assert!(world.order().refunds[1].has_succeeded());
    assert_eq!((world.order().status(), world.topics()), (OrderStatus::Paid, vec!["payment.succeeded"]));
}

#[test]
fn a_surplus_whose_refund_fails_comes_back_as_a_new_case() {
    let mut world = paid_after_cancel();
    resolve(&mut world, Reason::PaidAfterCancel, Action::Refund, None).unwrap();
    world.answer(SendRefund, refused());
    resolve(&mut world, Reason::SurplusRefundFailed, Action::Refund, None).unwrap();
    world.answer(SendRefund, refused());
    resolve(&mut world, Reason::SurplusRefundFailed, Action::Accept, None).unwrap();
    assert_eq!(world.topics(), ["payment.succeeded"]);
}

#[test]
fn dismiss_changes_nothing_else_and_is_all_that_a_case_without_money_allows() {
    let mut world = paid_after_cancel();
    world.hear(malformed("x", None).on("", ""));
    does_not_fit(&mut world, Reason::MalformedEvent, Action::Accept, None);
    does_not_fit(&mut world, Reason::MalformedEvent, Action::Refund, None);
    does_not_fit(&mut world, Reason::PaidAfterCancel, Action::Refund, Some("T1"));
    for reason in [Reason::MalformedEvent, Reason::PaidAfterCancel] {
        resolve(&mut world, reason, Action::Dismiss, None).unwrap();
        assert_eq!(world.commit.writes.len(), 1);
    }
    world.hear(malformed("x", None).on("", ""));
    assert!(world.all::<Case>().iter().all(|case| case.resolution.is_some()));
}

#[test]
fn a_case_is_resolved_once_and_only_its_own_request_may_repeat() {
    let mut world = paid_after_cancel();
    let [first, second] =
        [Action::Refund, Action::Accept].map(|action| request(&mut world, Reason::PaidAfterCancel, action, None));
    let unknown = Resolve { case: id("nothing"), ..first.clone() };
    let [once, again, rival, unknown] =
        [&first, &first, &second, &unknown].map(|request| world.run(|draft| resolving::resolve(draft, request)));
    assert!(once.is_ok() && once == again);
    assert_eq!(
        (rival, unknown, world.order().refunds.len()),
        (Err(Refusal::CaseResolved), Err(Refusal::CaseNotFound), 1)
    );
}

#[test]
fn a_refund_by_hand_is_completed_with_the_reference_of_the_transfer() {
    let mut world = by_hand();
    for (action, reference) in [(Action::Accept, None), (Action::Refund, None), (Action::Dismiss, Some("T1"))] {
        does_not_fit(&mut world, Reason::RefundByHand, action, reference);
    }
    let evidence = resolve(&mut world, Reason::RefundByHand, Action::Refund, Some("T1")).unwrap().evidence;
    assert_eq!((evidence.get("amount"), evidence.get("attempt_ref")), (Some("5.00 USD"), Some("A")));
    assert_eq!((world.order().refunded_minor(), world.topics()), (500, vec!["refund.succeeded"]));
    assert_eq!(world.hear(refunded("T1", "A", "5 USD")), Outcome::Duplicate);

    world.refund("r2", 500).unwrap();
    does_not_fit(&mut world, Reason::RefundByHand, Action::Refund, Some("T1"));
    world.hear(refunded("Q", "A", "10 USD"));
    does_not_fit(&mut world, Reason::RefundByHand, Action::Refund, Some("T2"));
}

#[test]
fn dismissing_a_refund_by_hand_fails_it_unless_it_has_a_result() {
    let mut world = by_hand();
    resolve(&mut world, Reason::RefundByHand, Action::Dismiss, None).unwrap();
    assert_eq!((world.order().reserved_minor(), world.topics()), (0, vec!["refund.failed"]));

    let mut world = by_hand();
    world.hear(Said::new(Fact::Refund(ours(&world.order().refunds[0], "R", RefundResult::Succeeded))));
    resolve(&mut world, Reason::RefundByHand, Action::Dismiss, None).unwrap();
    assert_eq!(world.topics(), ["refund.succeeded"]);
}

#[test]
fn a_case_offers_exactly_the_actions_that_would_be_accepted() {
    use Action::{Accept, Dismiss, Record, Refund};
    let offered = |world: &mut World, reason| {
        let key = request(world, reason, Dismiss, None).case;
        let (_, actions) = world.run(|draft| resolving::allowed_actions(draft, &key)).unwrap();
        assert!(world.commit.writes.is_empty());
        actions
    };
    let mut world = paid_after_cancel();
    assert_eq!(offered(&mut world, Reason::PaidAfterCancel), [Accept, Refund, Record, Dismiss]);
    world.traits().mixed_funding = true;
    assert_eq!(offered(&mut world, Reason::PaidAfterCancel), [Accept, Record, Dismiss]);
    resolve(&mut world, Reason::PaidAfterCancel, Dismiss, None).unwrap();
    assert_eq!(offered(&mut world, Reason::PaidAfterCancel), []);

    let mut world = World::paid();
    world.hear(succeeded("B", 4));
    assert_eq!(offered(&mut world, Reason::DuplicatePayment), [Refund, Record, Dismiss]);
    assert_eq!(offered(&mut by_hand(), Reason::RefundByHand), [Refund, Dismiss]);
}
