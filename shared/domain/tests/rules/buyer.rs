//! Asking the channel while the buyer waits.

use paylatch_domain::rules::payments::buyer::{self, Answer, Prompt, Question};

use crate::{prelude::*, resolving::resolve};

fn begin(world: &mut World, prompt: Prompt) -> Vec<Question> {
    world.run(|draft| buyer::begin(draft, &id("pl_1"), prompt)).unwrap()
}

fn answer(world: &mut World, question: &Question, progress: Progress, attempt: Option<Status>) {
    let current_attempt = attempt.as_ref().map(|_| id("A"));
    let session = SessionAnswer { origin: Origin::default(), ending: None, progress, current_attempt };
    let answers = [(question.clone(), Answer { session, attempt: attempt.map(|status| row("A", status)) })];
    world.run(|draft| buyer::finish(draft, &id("pl_1"), &answers)).unwrap();
}

fn seen(world: &mut World) -> (BuyerStatus, NextSession) {
    let (_, view) = world.run(|draft| buyer::view(draft, &id("pl_1"))).unwrap();
    (view.status, view.next_session)
}

#[test]
fn a_return_after_a_decline_reads_as_confirming_until_the_answer_pays_the_order_once() {
    let mut world = World::with_order();
    world.hears([created("A", 1), failed("A", 2)]);
    assert_eq!(seen(&mut world), (BuyerStatus::Failed, NextSession::Free));
    let questions = begin(&mut world, Prompt::SaysPaid);
    assert_eq!(seen(&mut world), (BuyerStatus::Confirming, NextSession::MayPayTwice));
    answer(&mut world, &questions[0], Progress::Paid, Some(paid_in_full()));
    assert_eq!(seen(&mut world), (BuyerStatus::Paid, NextSession::Closed));
    assert_eq!(world.hear(succeeded("A", 3)), Outcome::Duplicate);
    assert_eq!(world.topics(), ["payment.succeeded"]);
    assert!(begin(&mut world, Prompt::SaysPaid).is_empty() && world.commit.writes.is_empty());
}

#[test]
fn confirming_ends_whether_the_channel_answers_or_not() {
    let mut world = World::with_order();
    let questions = begin(&mut world, Prompt::SaysPaid);
    let mut silent = world.clone();
    answer(&mut world, &questions[0], Progress::Unpaid, None);
    assert_eq!(seen(&mut world).0, BuyerStatus::Confirming);
    world.pass(5 * SECOND);
    assert_eq!(seen(&mut world), (BuyerStatus::NotReceived, NextSession::MayHavePaid));
    // Reloading the address that the channel sent the buyer to does not start the wait again.
    let questions = begin(&mut world, Prompt::SaysPaid);
    answer(&mut world, &questions[0], Progress::Unpaid, None);
    assert_eq!(seen(&mut world).0, BuyerStatus::NotReceived);

    silent.pass(30 * SECOND);
    assert_eq!(seen(&mut silent), (BuyerStatus::Unconfirmed, NextSession::MayPayTwice));
    assert_eq!(begin(&mut silent, Prompt::Viewed).len(), 1);
    silent.answer(PollSession, still_open());
    assert_eq!(seen(&mut silent).0, BuyerStatus::NotReceived);
}

#[test]
fn a_buyer_gets_a_few_questions_at_once_then_one_in_five_seconds_and_a_plain_view_costs_none() {
    let mut world = World::with_order();
    assert!(begin(&mut world, Prompt::Viewed).is_empty() && world.commit.writes.is_empty());
    let asked = |world: &mut World, prompt| {
        let ask = |_| world.run(|draft| buyer::begin(draft, &id("pl_1"), prompt)).map_or(0, |asked| asked.len());
        (0..50).map(ask).sum::<usize>()
    };
    assert_eq!(asked(&mut world, Prompt::Browses), 3);
    assert_eq!(asked(&mut world, Prompt::SaysPaid), 0);
    assert!(world.commit.writes.is_empty());
    assert_eq!(asked(&mut world, Prompt::Switches), 2);
    // A switch never goes ahead without a question.
    assert_eq!(world.run(|draft| buyer::begin(draft, &id("pl_1"), Prompt::Switches)), Err(Refusal::RequestInProgress));
    world.pass(5 * SECOND);
    assert_eq!((asked(&mut world, Prompt::Resumed), asked(&mut world, Prompt::Switches)), (0, 1));
    world.pass(HOUR);
    assert_eq!(asked(&mut world, Prompt::Resumed), 3);
}

#[test]
fn a_switch_asks_about_superseded_sessions_too_and_is_warned_until_the_channel_answers() {
    let mut world = World::with_order();
    for session in ["S2", "S3", "S4"] {
        world.retry("clink", session);
    }
    let questions = begin(&mut world, Prompt::Switches);
    assert_eq!(questions.iter().map(|one| one.session.no.0).collect::<Vec<_>>(), [4, 3, 2]);
    assert_eq!(seen(&mut world), (BuyerStatus::Unpaid, NextSession::MayPayTwice));
    answer(&mut world, &questions[0], Progress::Unpaid, None);
    assert_eq!(seen(&mut world), (BuyerStatus::Unpaid, NextSession::Free));
    answer(&mut world, &questions[2], Progress::Processing, None);
    assert_eq!(seen(&mut world), (BuyerStatus::Processing, NextSession::MayPayTwice));
}

#[test]
fn an_answer_that_a_callback_overtook_is_dropped_and_one_about_another_order_pays_nothing() {
    let mut world = World::with_order();
    let questions = begin(&mut world, Prompt::SaysPaid);
    let mut foreign = world.clone();
    world.hears([created("A", 1), pending("A", 2)]);
    answer(&mut world, &questions[0], Progress::Unpaid, Some(declined()));
    assert_eq!(world.attempt("A").status, Some(Status::Pending));

    let Reply::Session(session) = session_is(None, Progress::Paid, Some("A")) else { panic!() };
    let attempt = Some(AttemptAnswer { origin: origin("pl_2", "S1"), ..row("A", paid_in_full()) });
    let answers = [(questions[0].clone(), Answer { session, attempt })];
    foreign.run(|draft| buyer::finish(draft, &id("pl_1"), &answers)).unwrap();
    assert_eq!((foreign.order().status(), foreign.tasks(QueryAttempt).len()), (OrderStatus::Pending, 1));
}

#[test]
fn a_slow_payment_that_a_query_finds_failed_stops_reading_as_processing() {
    let mut world = World::with_order();
    world.answer(PollSession, session_is(None, Progress::Processing, Some("A")));
    assert_eq!(seen(&mut world), (BuyerStatus::Processing, NextSession::MayPayTwice));
    world.answer(QueryAttempt, attempt_is("A", declined()));
    assert_eq!(seen(&mut world), (BuyerStatus::Failed, NextSession::Free));
}

#[test]
fn money_on_its_way_in_an_earlier_session_refuses_a_retry_until_it_fails() {
    let mut world = World::with_order();
    world.hears([created("A", 1), pending("A", 2)]);
    world.retry("clink", "S2");
    assert_eq!(world.begin_retry("clink", false), Err(Refusal::PaymentInProgress));
    world.hear(failed("A", 3));
    assert!(world.begin_retry("clink", false).is_ok());
}

#[test]
fn a_return_after_a_decline_keeps_confirming_while_the_channel_may_be_lagging() {
    let mut world = World::with_order();
    world.hears([created("A", 1), failed("A", 2)]);
    let questions = begin(&mut world, Prompt::SaysPaid);
    answer(&mut world, &questions[0], Progress::Unpaid, Some(declined()));
    assert_eq!(seen(&mut world), (BuyerStatus::Confirming, NextSession::MayHavePaid));
    world.pass(5 * SECOND);
    assert_eq!(seen(&mut world), (BuyerStatus::Failed, NextSession::Free));
}

#[test]
fn money_is_on_its_way_only_once_the_channel_says_so_and_until_it_calls_the_session_over() {
    let mut world = World::with_order();
    world.hear(created("A", 1));
    assert_eq!(seen(&mut world), (BuyerStatus::Unfinished, NextSession::MayPayTwice));
    world.hear(pending("A", 2));
    assert_eq!(seen(&mut world).0, BuyerStatus::Processing);
    world.pass(3 * HOUR);
    world.answer(PollSession, session_is(Some(EndingKind::Expired), Progress::Unpaid, None));
    world.answer(PollSession, Reply::Attempts(vec![row("A", Status::Pending)]));
    assert_eq!(seen(&mut world).0, BuyerStatus::Expired);
}

#[test]
fn surplus_is_in_review_until_its_case_is_dismissed() {
    let surplus = |world: &mut World| world.run(|draft| buyer::view(draft, &id("pl_1"))).unwrap().1.surplus;
    let mut world = World::paid();
    world.hear(succeeded("B", 4));
    assert_eq!(surplus(&mut world), [(SurplusState::InReview, money("19.99 USD"))]);
    resolve(&mut world, Reason::DuplicatePayment, Action::Dismiss, None).unwrap();
    assert_eq!(surplus(&mut world), [(SurplusState::Kept, money("19.99 USD"))]);
}

#[test]
fn saying_paid_again_starts_another_wait_only_more_than_a_minute_after_the_last() {
    for (after, expected) in [(65, BuyerStatus::NotReceived), (66, BuyerStatus::Confirming)] {
        let mut world = World::with_order();
        for wait in [0, after] {
            world.pass(wait * SECOND);
            let questions = begin(&mut world, Prompt::SaysPaid);
            answer(&mut world, &questions[0], Progress::Unpaid, None);
        }
        assert_eq!(seen(&mut world).0, expected);
    }
}

#[test]
fn a_buyer_who_only_comes_back_to_the_page_is_not_warned_while_the_channel_is_asked() {
    let mut world = World::with_order();
    assert_eq!(begin(&mut world, Prompt::Resumed).len(), 1);
    assert_eq!(seen(&mut world), (BuyerStatus::Unpaid, NextSession::Free));
}

#[test]
fn no_question_is_put_about_a_session_that_is_over_or_to_a_channel_that_answers_none() {
    let (mut over, mut mute) = (World::with_order(), World::with_order());
    over.answer(PollSession, session_is(Some(EndingKind::Expired), Progress::Unpaid, None));
    over.answer(PollSession, Reply::Attempts(Vec::new()));
    mute.traits().answers_queries = false;
    assert_eq!([begin(&mut over, Prompt::SaysPaid), begin(&mut mute, Prompt::SaysPaid)], [[], []]);
}

#[test]
fn an_answer_about_another_session_does_not_show_this_one_as_processing() {
    let mut world = World::with_order();
    let question = begin(&mut world, Prompt::Browses).remove(0);
    let session = SessionAnswer {
        origin: origin("pl_2", "S2"),
        ending: None,
        progress: Progress::Processing,
        current_attempt: None,
    };
    let answers = [(question, Answer { session, attempt: None })];
    world.run(|draft| buyer::finish(draft, &id("pl_1"), &answers)).unwrap();
    assert_eq!((seen(&mut world).0, world.reasons()), (BuyerStatus::Unpaid, vec![Reason::AnswerMismatch]));
}

#[test]
fn a_session_that_is_called_paid_with_no_attempt_is_polled_at_once() {
    for (progress, wait) in [(Progress::Paid, 0), (Progress::Processing, 30), (Progress::Unpaid, 30)] {
        let mut world = World::with_order();
        let questions = begin(&mut world, Prompt::SaysPaid);
        answer(&mut world, &questions[0], progress, None);
        assert_eq!(world.due_in(PollSession), wait * SECOND);
    }
}
