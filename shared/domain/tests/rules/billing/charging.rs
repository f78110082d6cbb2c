//! Charging a saved card: declines, retries, outages, and a buyer who pays at the same time.

use paylatch_domain::rules::operations::dismissing;

use super::prelude::*;

/// With the reminder sent, and the card's answers set.
fn reminded(card: &[Card]) -> Shop {
    let mut shop = Shop::by_card();
    shop.card.extend(card);
    shop.until(day(29));
    shop
}

/// With the renewal order open, and its charge queued.
fn due() -> Shop {
    let mut shop = reminded(&[]);
    shop.step(RunSubscription);
    shop.step(DeliverSubscription);
    shop
}

/// With one charge declined, a minute before the next.
fn about_to_retry() -> (Shop, OrderNo) {
    let mut shop = reminded(&[SOFT]);
    shop.until(day(31) - MINUTE);
    let order_no = shop.open_order().no;
    (shop, order_no)
}

fn of_card(timeline: Vec<String>) -> Vec<String> {
    timeline.into_iter().filter(|line| !line.contains(':')).collect()
}

#[test]
fn a_soft_decline_is_retried_after_one_three_and_seven_days_and_pages_nobody() {
    let mut shop = reminded(&[SOFT; 4]);
    let mut expected = vec!["30d updated: past_due".to_owned()];
    for at in [30, 31, 33, 37] {
        expected.extend([format!("{at}d declined 1000 USD"), format!("{at}d payment_failed: past_due")]);
    }
    expected.extend(["44d ended: ended".into(), "44d card released".into()]);
    assert_eq!(shop.until(day(60)), expected);
    let failure = &shop.events[shop.events.len() - 2];
    assert_eq!((failure.decline_code.clone(), failure.order_no.is_some()), (Some(id("why")), true));
    assert_eq!((shop.world.tasks(Page), shop.world.all::<Order>().len()), (vec![], 2));
}

#[test]
fn retries_that_were_held_up_run_a_day_apart_and_none_runs_at_or_after_the_end() {
    let mut shop = reminded(&[SOFT; 4]);
    shop.until(day(30));
    shop.world.now = day(42);
    assert_eq!(of_card(shop.until(day(60))), ["42d declined 1000 USD", "43d declined 1000 USD", "44d card released"]);

    let mut quick = Shop::by_card();
    quick.world.policy.billing.retry_after = vec![HOUR, 3 * HOUR, 4 * HOUR];
    quick.card.extend([SOFT; 3]);
    quick.until(day(30));
    quick.world.now = day(31);
    assert_eq!(
        of_card(quick.until(day(32))),
        ["31d declined 1000 USD", "31d2h declined 1000 USD", "31d3h charged 1000 USD"]
    );
}

#[test]
fn a_hard_decline_or_one_that_needs_the_buyer_is_not_retried() {
    for (kind, recurring_kind) in
        [(DeclineKind::Hard, RecurringKind::None), (DeclineKind::NeedsBuyer, RecurringKind::TokenOffsession)]
    {
        let mut shop = reminded(&[Card::Declines(kind)]);
        assert_eq!(shop.until(day(40))[1..], ["30d declined 1000 USD", "30d payment_failed: past_due"]);
        assert_eq!(shop.standing().recurring_kind, recurring_kind);
    }
}

#[test]
fn a_charge_that_is_refused_outright_is_a_decline() {
    let mut shop = due();
    let decline = Decline { kind: DeclineKind::Hard, code: None };
    shop.world.answer(ChargeMandate, Reply::Charge(ChargeAnswer::Declined(decline, None)));
    assert_eq!(shop.until(day(40))[1..], ["30d payment_failed: past_due"]);
}

#[test]
fn after_a_decline_a_new_order_has_its_link_sent() {
    let mut shop = reminded(&[SOFT, SOFT]);
    shop.until(day(30) + HOUR);
    shop.change("pro", When::PeriodEnd).unwrap();
    assert_eq!(
        shop.until(day(31))[..3],
        ["30d1h updated: past_due", "30d1h renewal_due: past_due", "31d declined 3000 USD"]
    );
}

#[test]
fn a_charge_that_is_processing_is_asked_about_and_never_made_again() {
    let mut shop = reminded(&[Card::Processes; 30]);
    let timeline = of_card(shop.until(day(30) + 2 * HOUR));
    assert!(timeline.len() > 2 && timeline.iter().all(|line| line.contains("processing")), "{timeline:?}");
    assert_eq!((shop.open_order().sessions.len(), shop.subscription().charges), (1, 1));
    assert_eq!(shop.world.due_in(RunSubscription), HOUR);
    shop.card.clear();
    shop.until(day(32));
    assert_eq!((shop.periods(), shop.subscription().charges), (vec!["basic 30d..60d".into()], 1));
}

#[test]
fn a_charge_that_took_too_little_or_is_about_another_order_goes_to_a_person_and_none_follows() {
    let mut short = reminded(&[Card::PaysShort]);
    assert_eq!(of_card(short.until(day(30))), ["30d charged under 1000 USD"]);
    assert_eq!(short.events.last().unwrap().topic, Topic::SubscriptionRenewalDue);
    assert_eq!((of_card(short.until(day(40))), short.world.reasons()), (vec![], vec![Reason::AmountMismatch]));

    let mut strange = reminded(&[Card::NamesAnother]);
    assert_eq!(of_card(strange.until(day(35))), ["30d another's 1000 USD"]);
    assert_eq!((strange.world.reasons().len(), strange.world.task(ChargeMandate).state), (1, TaskState::Failed));
}

#[test]
fn a_prepared_charge_whose_id_is_in_use_is_never_made() {
    let mut shop = due();
    let first = shop.order(&shop.last_paid());
    shop.world.answer(ChargeMandate, Reply::Prepared(first.handle(first.sessions[0].no).unwrap().reference));
    assert_eq!((shop.world.task(ChargeMandate).state, shop.open_order().sessions), (TaskState::Failed, vec![]));
}

#[test]
fn a_cancel_stops_a_charge_at_each_of_its_steps() {
    let mut queued = due();
    queued.cancel(When::Now).unwrap();
    assert_eq!(of_card(queued.until(day(31))), ["30d card released"]);

    let mut preparing = due();
    let (job, order_no) = (preparing.world.job(ChargeMandate), preparing.open_order().no);
    preparing.cancel(When::Now).unwrap();
    preparing.world.finish(&job, Reply::Prepared(id("C1")));
    assert_eq!(preparing.order(&order_no).sessions, []);

    let mut prepared = due();
    prepared.step(ChargeMandate);
    prepared.cancel(When::Now).unwrap();
    assert_eq!(of_card(prepared.until(day(31))), ["30d charge voided", "30d card released"]);
}

#[test]
fn a_charge_gives_way_to_a_new_card_which_is_then_charged() {
    for steps in 0..2 {
        let mut shop = due();
        (0..steps).for_each(|_| shop.step(ChargeMandate));
        shop.change_card();
        shop.step(FetchMandate);
        let charges: Vec<_> = shop.until(day(31)).into_iter().filter(|line| line.contains("charge")).collect();
        assert_eq!(charges, ["30d charge voided", "30d charged 1000 USD"][1 - steps..]);
        assert_eq!(shop.subscription().charges, 2);
    }
}

#[test]
fn a_decline_of_a_card_that_has_been_replaced_is_not_held_against_the_new_one() {
    let mut shop = due();
    let job = shop.world.job(ChargeMandate);
    shop.change_card();
    shop.step(FetchMandate);
    let decline = Decline { kind: DeclineKind::Hard, code: None };
    shop.world.finish(&job, Reply::Charge(ChargeAnswer::Declined(decline, None)));
    assert!(shop.until(day(30) + SECOND).contains(&"30d charged 1000 USD".to_owned()));
}

#[test]
fn a_charge_gives_way_to_a_buyer_who_opens_a_session_before_it_starts() {
    let mut shop = due();
    shop.open_session(&shop.open_order().no, &choice("plain"));
    assert_eq!(of_card(shop.until(day(31))), ["30d30m30s charged 1000 USD"]);

    let mut opening = due();
    let (order_no, caller) = (opening.open_order().no, opening.world.caller());
    opening.world.run(|draft| checkout::retry(draft, &caller, &order_no, &choice("plain"), false)).unwrap();
    assert_eq!(of_card(opening.until(day(30) + SECOND)), NOTHING);
}

#[test]
fn a_buyer_at_the_checkout_has_half_an_hour_and_then_their_session_is_asked_about() {
    let (mut shop, order_no) = about_to_retry();
    shop.open_session(&order_no, &choice("plain"));
    let (mut silent, mut returning) = (shop.clone(), shop.clone());
    assert_eq!(of_card(shop.until(day(32))), ["31d29m30s charged 1000 USD"]);

    silent.until(day(31) + 28 * MINUTE);
    silent.failing = vec![PollSession];
    assert_eq!(of_card(silent.until(day(31) + 2 * HOUR)), ["31d1h29m charged 1000 USD"]);

    returning.until(day(31) + 29 * MINUTE + SECOND);
    returning.open_session(&order_no, &choice("plain"));
    assert_eq!(of_card(returning.until(day(32))), ["31d59m31s charged 1000 USD"]);
}

#[test]
fn a_session_that_cannot_be_closed_is_waited_out() {
    let (mut shop, order_no) = about_to_retry();
    shop.world.policy.accounts[1].traits.closes_sessions = false;
    shop.open_session(&order_no, &choice("plain"));
    assert_eq!(of_card(shop.until(day(32))), ["31d1h59m30s charged 1000 USD"]);
}

#[test]
fn no_card_is_charged_while_a_payment_by_hand_is_processing() {
    let (mut shop, order_no) = about_to_retry();
    shop.open_session(&order_no, &choice("plain"));
    shop.report(&order_no, |_| Status::Pending);
    shop.failing = vec![PollSession, QueryAttempt];
    assert_eq!(of_card(shop.until(day(31))), NOTHING);
    assert_eq!(shop.world.due_in(RunSubscription), HOUR);
    assert_eq!(of_card(shop.until(day(31) + 5 * HOUR)), NOTHING);
    shop.pay(&order_no);
    assert_eq!(of_card(shop.until(day(40))), ["31d5h card released"]);
}

#[test]
fn while_the_channel_is_down_the_buyer_is_given_time_six_hours_at_once() {
    let mut shop = reminded(&[]);
    shop.failing = vec![ChargeMandate];
    assert_eq!(
        shop.until(day(30) + 14 * HOUR),
        ["30d updated: past_due", "30d1h updated: past_due", "30d7h updated: past_due", "30d13h updated: past_due"]
    );
    assert_eq!(shop.standing().access_until, Some(day(33) + 18 * HOUR));
    assert_eq!(shop.world.due_in(RunSubscription), 5 * HOUR);
    shop.failing.clear();
    shop.until(day(31));
    assert_eq!(shop.periods(), ["basic 30d..60d"]);
}

#[test]
fn an_outage_before_the_period_ends_is_not_excused() {
    let mut shop = Shop::by_card();
    shop.failing = vec![ChargeMandate];
    shop.change("pro", When::Now).unwrap();
    shop.until(START + HOUR + MINUTE);
    assert_eq!((shop.standing().access_until, shop.world.due_in(RunSubscription)), (Some(day(33)), 59 * MINUTE));
}

#[test]
fn a_dismissed_charge_leaves_the_period_to_the_buyer_but_a_dismissed_change_does_not() {
    let dismiss = |shop: &mut Shop| {
        shop.step(ChargeMandate);
        shop.world.answer(ChargeMandate, error());
        let key = shop.world.task(ChargeMandate).work.key();
        shop.world.run(|draft| dismissing::dismiss(draft, &key, "why")).unwrap();
    };
    let mut renewal = due();
    dismiss(&mut renewal);
    assert_eq!((renewal.world.tasks(CloseSession).len(), renewal.subscription().will_charge()), (1, false));
    assert_eq!(renewal.until(day(40))[1..], ["30d renewal_due: past_due"]);

    let mut change = Shop::by_card();
    change.change("pro", When::Now).unwrap();
    dismiss(&mut change);
    assert!(change.subscription().will_charge());
}

/// Has the next free turn at the card's account be at this time.
fn queue_until(shop: &mut Shop, next_turn: Timestamp) {
    let key = Lane::Queue.at(&shop.subscription().mandate.held().unwrap().source.account);
    let item = Pace { key: key.clone(), next_turn }.into();
    shop.world.table.insert(Pace::key_of(&key), paylatch_domain::Versioned { version: 1, item });
}

#[test]
fn a_charge_is_queued_for_its_turn_and_takes_another_at_no_cost_if_a_gate_is_crowded() {
    let mut shop = Shop::by_card();
    shop.until(day(29));
    queue_until(&mut shop, day(30) + MINUTE);
    shop.step(RunSubscription);
    assert_eq!(shop.world.task(ChargeMandate).due_at(), Some(day(30) + MINUTE));

    for gate in [Lane::Prepare, Lane::Charge] {
        let job = shop.world.job(ChargeMandate);
        assert_eq!(job.errand.gate().unwrap().1, gate);
        let turn = shop.world.now + 5 * MINUTE;
        queue_until(&mut shop, turn);
        assert!(shop.world.finish(&job, Reply::NoTurn));
        let task = shop.world.task(ChargeMandate);
        assert_eq!((task.due_at(), task.tries, task.waits, task.last_error), (Some(turn), 0, 0, None));
        shop.step(ChargeMandate);
    }
    assert_eq!(shop.subscription().paid_through(), Some(day(60)));
}

#[test]
fn turns_are_further_apart_than_the_rate_asks_and_furthest_in_the_queue() {
    let gaps = |rate| [Lane::Queue, Lane::Prepare, Lane::Charge].map(|lane| lane.gap(rate).as_millis());
    assert_eq!([gaps(1), gaps(7), gaps(100)], [[1200, 1100, 1100], [172, 158, 158], [12, 11, 11]]);
}

#[test]
fn a_charge_gives_way_if_its_order_has_no_session_left_and_a_new_order_is_charged() {
    let mut shop = due();
    let order_no = shop.open_order().no;
    for _ in 0..MAX_SESSIONS {
        let caller = shop.world.caller();
        let started =
            shop.world.run(|draft| checkout::retry(draft, &caller, &order_no, &choice("plain"), true)).unwrap();
        shop.world.record(&started, None);
    }
    shop.world.turn(ChargeMandate);
    assert_eq!(of_card(shop.settle()), ["30d charged 1000 USD"]);
    assert_ne!(shop.last_paid(), order_no);
}

#[test]
fn only_a_charge_that_has_not_paid_its_order_has_the_subscription_decide_afresh() {
    for (card, is_voided, next_run) in [(Card::Pays, false, 57), (Card::PaysShort, true, 30)] {
        let mut shop = due();
        shop.card.push_back(card);
        (0..2).for_each(|_| shop.step(ChargeMandate));
        assert_eq!(shop.world.rulings.contains(&Ruling::ChargeVoided), is_voided);
        assert_eq!(shop.world.task(RunSubscription).due_at(), Some(day(next_run)));
    }
}

#[test]
fn the_renewal_order_stays_open_for_as_much_longer_as_an_outage_is_excused() {
    let mut shop = due();
    assert_eq!(shop.open_order().expires_at, day(44));
    shop.failing = vec![ChargeMandate];
    shop.until(day(30) + 2 * HOUR);
    assert_eq!(shop.open_order().expires_at, day(44) + 6 * HOUR);
}
