//! Whose a fact is.

use crate::prelude::*;

fn two_orders() -> World {
    let mut world = World::with_order();
    world.open("pl_2", "S2");
    world
}

#[test]
fn replays_under_one_owner_make_one_attempt() {
    let mut world = World::with_order();
    world.hears([created("A", 1), created("A", 1), next_action("A", 2), next_action("A", 2)]);
    assert_eq!((world.order().attempts().count(), world.reasons()), (1, vec![]));
    assert_eq!(
        world.get::<Claim>(&ClaimKey::attempt(&id("clink"), &id("A"))).holder,
        Holder::Ours(id("pl_1"), SessionNo(1))
    );
}

#[test]
fn an_attempt_stays_with_the_first_order_to_claim_it() {
    let mut world = two_orders();
    world.hear(created("A", 1));
    let before = world.all::<Order>();
    let case = world.hear_case(created("A", 1).on("pl_2", "S2"), Reason::OwnedElsewhere);
    world.hears([next_action("A", 2), failed("A", 3), succeeded("A", 4)].map(|said| said.on("pl_2", "S2")));
    assert_eq!((world.all::<Order>(), world.all::<Case>()), (before, vec![case.clone()]));
    assert_eq!((case.order_no, case.evidence.get("owner_order_no")), (Some(id("pl_2")), Some("pl_1")));
    assert_eq!((world.deliver(), world.tasks(QuerySession), world.tasks(QueryAttempt)), (vec![], vec![], vec![]));

    assert_eq!(world.hear(succeeded("A", 4)), Outcome::Applied);
}

#[test]
fn an_attempt_cannot_move_to_another_session_nor_its_session_to_another_order() {
    let mut world = two_orders();
    world.retry("clink", "S3");
    world.hear(created("A", 1));
    let before = world.all::<Order>();
    world.hear_case(succeeded("A", 2).on("pl_1", "S3"), Reason::OwnedElsewhere);
    world.hear_case(succeeded("A", 2).on("pl_2", "S1"), Reason::ForeignSession);
    assert_eq!(world.all::<Order>(), before);
}

#[test]
fn a_foreign_session_is_a_case_that_holds_both_ids() {
    let mut world = World::with_order();
    let before = world.order();
    let evidence = world.hear_case(succeeded("A", 1).on("pl_1", "theirs"), Reason::ForeignSession).evidence;
    let shown =
        ["session_ref", "reported_session_ref", "reported_status", "account"].map(|field| evidence.get(field).unwrap());
    assert_eq!((shown, world.order()), (["S1", "theirs", "succeeded", "main"], before));
    world.hear_case(succeeded("B", 1).on("pl_1", "theirs"), Reason::ForeignSession);
    world.hear_case(succeeded("C", 1).on("pl_1", ""), Reason::ForeignSession);
}

#[test]
fn a_session_is_also_known_by_our_own_reference() {
    let ours = |no, session| Origin { session_no: Some(SessionNo(no)), ..origin("pl_1", session) };
    let mut world = World::with_order();
    world.hear_case(succeeded("A", 1).naming(ours(2, "S1")), Reason::ForeignSession);
    assert_eq!(world.hear(succeeded("A", 1).naming(ours(1, ""))), Outcome::Applied);

    let mut world = World::new();
    let started = world.create(&new_order("pl_1"), &choice("clink")).unwrap();
    assert_eq!(world.hear(succeeded("A", 1).naming(ours(1, "S1"))), Outcome::Waiting(Awaited::Opening));
    world.record(&started, None);
    world.turn(ReprocessEvent);
    assert_eq!(world.order().status(), OrderStatus::Paid);
}

#[test]
fn another_accounts_key_cannot_speak_for_a_session() {
    let mut world = World::with_order();
    let before = world.order();
    let case = world.hear_case(succeeded("A", 1).via("other"), Reason::WrongAccount);
    assert_eq!((world.order(), case.evidence.get("session_account")), (before, Some("main")));
}

#[test]
fn a_session_id_that_the_channel_gives_twice_is_never_offered_twice() {
    let mut world = World::with_order();
    assert_eq!(
        (world.open("pl_2", "S1"), world.reasons()),
        (RequestResult::ChannelFailed(id("pl_2")), vec![Reason::OwnedElsewhere])
    );
}

#[test]
fn a_callback_that_beats_the_channels_answer_waits_and_then_settles() {
    for order in ["pl_1", ""] {
        let mut world = World::new();
        let started = world.create(&new_order("pl_1"), &choice("clink")).unwrap();
        assert!(matches!(world.hear(succeeded("A", 1).on(order, "S1")), Outcome::Waiting(_)));
        world.record(&started, Some(opened("S1")));
        world.turn(ReprocessEvent);
        assert_eq!((world.now, world.order().status(), world.reasons()), (START, OrderStatus::Paid, vec![]));
        assert_eq!((world.waiting_events(), world.task(ReprocessEvent).order_no), (0, Some(id("pl_1"))));
    }
}

#[test]
fn the_wait_for_an_opening_ends_at_its_deadline() {
    let mut world = World::new();
    world.policy.timing.retry_cap = SECOND;
    world.create(&new_order("pl_1"), &choice("clink")).unwrap();
    world.hear(succeeded("A", 1));
    world.drain(ReprocessEvent);
    assert_eq!(
        (world.now, world.reasons(), world.tasks(Page)),
        (START + 15 * SECOND, vec![Reason::ForeignSession], vec![])
    );
}

#[test]
fn a_success_that_nobody_owns_is_kept_and_retried_and_then_pages() {
    let mut world = World::with_order();
    assert_eq!(world.hear(succeeded("A", 1).on("pl_9", "S9")), Outcome::Waiting(Awaited::Order));
    world.drain(ReprocessEvent);
    let task = world.task(ReprocessEvent);
    assert_eq!(task.last_error, Some(FailureName::StillWaiting.into()));
    assert_eq!(
        (task.state, task.tries, world.tasks(Page).len(), world.waiting_events()),
        (TaskState::Failed, 12, 1, 1)
    );
}

#[test]
fn a_redelivery_tries_a_waiting_event_again_even_after_its_task_gave_up() {
    let mut world = World::with_order();
    let ending = ended(EndingKind::Expired, 1).on("other_9", "S9").under_id("e");
    world.hear(ending.clone());
    world.drain(ReprocessEvent);
    assert_eq!(world.hear(ending.clone()), Outcome::Waiting(Awaited::Order));
    world.traits().shared = true;
    assert_eq!((world.hear(ending), world.waiting_events()), (Outcome::Ignored, 0));
    assert!(world.task(ReprocessEvent).is_finished());
}

#[test]
fn on_a_shared_account_only_what_bears_our_prefix_is_ours() {
    let mut world = World::with_order();
    world.traits().shared = true;
    for order in ["shop_77", ""] {
        for said in [succeeded("Z", 1), ended(EndingKind::Expired, 1), malformed("x", None)] {
            assert_eq!(world.hear(said.on(order, "S9")), Outcome::Ignored);
        }
    }
    world.hear_case(malformed("an early refund", Some("A")).on("", ""), Reason::MalformedEvent);
    assert_eq!(world.hear(succeeded("Z", 1).on("pl_9", "S9")), Outcome::Waiting(Awaited::Order));
    world.policy.order_prefix = id("new");
    world.hear_case(malformed("x", None), Reason::MalformedEvent);
    assert_eq!(world.hear(succeeded("A", 1)), Outcome::Applied);
}

#[test]
fn a_malformed_event_is_a_case_on_its_order_where_that_can_be_found() {
    let mut world = World::paid();
    let table =
        [("pl_1", None, Some("pl_1")), ("", Some("A"), Some("pl_1")), ("", Some("Z"), None), ("pl_9", Some("A"), None)];
    for (index, (named, attempt, filed_under)) in table.into_iter().enumerate() {
        let case = world.hear_case(malformed(&index.to_string(), attempt).on(named, ""), Reason::MalformedEvent);
        assert_eq!((case.order_no, case.evidence.get("flaw")), (filed_under.map(id), Some("missing_time")));
    }
}

/// The account `other` verifies this while `main` is missing from the configuration. Then `main` is put back.
fn hear_while_main_is_missing(world: &mut World, said: Said) {
    let main = world.policy.accounts.remove(0);
    assert_eq!(world.hear(said.via("other")), Outcome::Waiting(Awaited::Account(source("main"))));
    world.turn(ReprocessEvent);
    assert_eq!(world.task(ReprocessEvent).last_error, Some(FailureName::NotConfigured.with_code("main")));
    assert_eq!((world.waiting_events(), world.reasons()), (1, vec![]));
    assert_eq!(world.task(WatchOutage).work, Work::WatchOutage { target: Target::Account(source("main")) });
    world.policy.accounts.insert(0, main);
}

/// One fact of each kind about an order that attempt `A` has paid, with the task that asks the channel about it.
fn later_facts() -> [(Said, Option<TaskKind>); 4] {
    [
        (failed("B", 4), Some(QueryAttempt)),
        (refunded("R", "A", "5 USD"), Some(QueryRefund)),
        (disputed("D", "A", None), Some(QueryDispute)),
        (ended(EndingKind::Completed, 4), None),
    ]
}

#[test]
fn an_account_that_comes_back_is_asked_about_what_another_account_verified_meanwhile() {
    for (said, question) in later_facts() {
        let mut world = World::paid();
        world.traits().shows_disputes = true;
        let before = world.order();
        hear_while_main_is_missing(&mut world, said);
        world.turn(ReprocessEvent);
        let asked = [QueryAttempt, QueryRefund, QueryDispute].into_iter().find(|kind| world.next(*kind).is_some());
        assert_eq!((asked, world.order(), world.waiting_events(), world.reasons()), (question, before, 0, vec![]));
    }
}

#[test]
fn where_that_account_cannot_be_asked_the_fact_is_believed_only_if_the_other_account_has_gone() {
    for (said, _) in later_facts() {
        let mut world = World::paid();
        world.traits().answers_queries = false;
        let (before, mut direct) = (world.order(), world.clone());
        hear_while_main_is_missing(&mut world, said.clone());
        let mut renamed = world.clone();
        world.turn(ReprocessEvent);
        assert_eq!((world.order(), world.reasons()), (before, vec![Reason::WrongAccount]));

        renamed.policy.accounts.remove(1);
        renamed.turn(ReprocessEvent);
        direct.now = renamed.now;
        direct.hear(said);
        assert_eq!((renamed.order(), renamed.waiting_events(), renamed.reasons()), (direct.order(), 0, vec![]));
    }
}

#[test]
fn a_fact_from_another_channel_is_a_case_even_while_the_sessions_account_is_missing() {
    let mut world = World::with_order();
    world.policy.accounts.remove(0);
    world.hear_case(succeeded("A", 1).via("plain"), Reason::WrongAccount);
}
