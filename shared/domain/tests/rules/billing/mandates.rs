//! Saving a card, replacing it, and moving between a card and paying by hand.

use paylatch_domain::rules::{
    billing::{mandates, subscribing::Signup},
    operations::dismissing,
};

use super::prelude::*;

fn can_collect(shop: &mut Shop) -> bool {
    shop.world.run(|draft| mandates::can_collect(draft, &shop.no)).unwrap()
}

#[test]
fn the_method_that_pays_becomes_the_subscriptions() {
    let mut shop = Shop::by_hand();
    shop.until(day(28));
    shop.pay_by("clink");
    shop.card.push_back(SOFT);
    assert!(shop.until(day(60)).contains(&"60d declined 1000 USD".to_owned()));
    shop.pay_by("plain");
    assert_eq!(shop.settle(), ["60d renewed: active", "60d card released"]);
    assert_eq!((shop.standing().method, shop.standing().recurring_kind), (id("plain"), RecurringKind::None));
}

#[test]
fn a_new_card_costs_nothing_releases_the_old_one_and_pays_what_is_overdue() {
    let mut shop = Shop::by_card();
    shop.card.push_back(Card::Declines(DeclineKind::Hard));
    shop.until(day(31));
    let webhooks = shop.world.tasks(Deliver).len();
    shop.change_card();
    assert_eq!(shop.world.tasks(Deliver).len(), webhooks);
    let timeline = shop.settle();
    assert!(["31d card released", "31d charged 1000 USD"].iter().all(|line| timeline.contains(&(*line).to_owned())));
}

#[test]
fn an_order_for_a_card_is_in_the_subscriptions_currency_and_expires() {
    let mut shop = Shop::new();
    let signup = shop.signup("basic");
    shop.start(&signup, &in_yen("clink"));
    let order_no = shop.collect().unwrap();
    assert_eq!(shop.order(&order_no).prices, [money("0 JPY"), money("0 USD")]);
    assert_eq!(shop.until(day(1)), NOTHING);
    assert_eq!(shop.order(&order_no).status(), OrderStatus::Expired);

    let mut shop = Shop::by_hand();
    shop.world.policy.accounts[0].currencies = vec![id("JPY")];
    let order_no = shop.collect().unwrap();
    assert_eq!(shop.order(&order_no).prices[0], money("0 JPY"));
}

#[test]
fn a_card_is_collected_only_for_a_live_subscription_that_it_could_pay() {
    let mut shop = Shop::new();
    shop.promote("OFF", Reduction::Amounts(vec![money("2 USD")]), 3);
    let signup = Signup { promotion_code: Some(id("OFF")), ..shop.signup("basic") };
    let order_no = shop.subscribe(&signup, &choice("plain")).unwrap().no;
    assert!(!can_collect(&mut shop));
    shop.pay(&order_no);
    assert!(can_collect(&mut shop));
    let mut ended = shop.clone();
    ended.cancel(When::Now).unwrap();
    assert!(!can_collect(&mut ended));
    // The discount would be lost in yen.
    shop.world.policy.accounts[0].currencies = vec![id("JPY")];
    not_possible(shop.collect(), "can be saved");
}

/// With the first order paid, and its card not yet fetched.
fn awaiting() -> Shop {
    let mut shop = Shop::new();
    let signup = shop.signup("basic");
    let order_no = shop.subscribe(&signup, &choice("clink")).unwrap().no;
    shop.pay(&order_no);
    shop
}

#[test]
fn a_card_that_arrives_after_the_end_is_released() {
    let mut shop = awaiting();
    shop.cancel(When::Now).unwrap();
    assert_eq!(shop.settle(), ["0d started: active", "0d ended: ended", "0d card released"]);
}

#[test]
fn with_no_card_saved_or_its_fetch_dismissed_the_buyer_renews_by_hand() {
    let (mut none, mut dismissed) = (awaiting(), awaiting());
    none.world.answer(FetchMandate, Reply::Mandate(None));
    dismissed.world.answer(FetchMandate, error());
    let key = dismissed.world.task(FetchMandate).work.key();
    dismissed.world.run(|draft| dismissing::dismiss(draft, &key, "why")).unwrap();
    for shop in [none, dismissed] {
        assert_eq!(shop.standing().recurring_kind, RecurringKind::None);
        assert_eq!(shop.world.task(RunSubscription).due_at(), Some(day(27)));
    }
}

#[test]
fn a_card_that_cannot_be_fetched_when_it_is_needed_excuses_the_buyer() {
    let mut shop = Shop::by_card();
    shop.until(day(26));
    shop.failing = vec![FetchMandate];
    shop.change_card();
    shop.until(day(27));
    assert_eq!(shop.world.task(RunSubscription).due_at(), Some(day(30)));
    shop.until(day(30) + HOUR);
    assert_eq!(shop.standing().access_until, Some(day(33) + 6 * HOUR));
    shop.failing.clear();
    shop.until(day(31));
    assert_eq!(shop.periods(), ["basic 30d..60d"]);
}

fn by_agreement() -> Shop {
    let mut shop = Shop::new();
    shop.window = Some(5 * DAY);
    let signup = shop.signup("basic");
    shop.start(&signup, &choice("clink"));
    shop
}

fn charges(timeline: Vec<String>) -> Vec<String> {
    timeline.into_iter().filter(|line| line.ends_with(" USD")).collect()
}

#[test]
fn a_mandate_with_a_window_is_tried_only_before_the_period_ends() {
    let mut shop = by_agreement();
    shop.card.extend([SOFT; 5]);
    assert_eq!(
        charges(shop.until(day(45))),
        ["25d declined 1000 USD", "26d declined 1000 USD", "28d declined 1000 USD"]
    );
}

#[test]
fn a_window_that_opens_later_is_waited_for_unless_access_would_run_out_first() {
    for (opens, is_waited_for) in [(25, false), (28, true), (33, false)] {
        let mut shop = by_agreement();
        shop.card.push_back(Card::Declines(DeclineKind::TooEarly(day(opens))));
        let timeline = shop.until(day(40));
        assert_eq!(timeline.contains(&format!("{opens}d charged 1000 USD")), is_waited_for, "{timeline:?}");
        assert_eq!(timeline.contains(&"25d payment_failed: active".to_owned()), !is_waited_for, "{timeline:?}");
    }
}

#[test]
fn a_mandate_with_a_window_pays_for_no_change_and_is_released_by_a_cancel() {
    let (mut changed, mut canceled) = (by_agreement(), by_agreement());
    assert!(changed.change("pro", When::Now).unwrap().order_no.is_some());
    assert_eq!(charges(changed.settle()), NOTHING);
    canceled.cancel(When::PeriodEnd).unwrap();
    assert!(canceled.settle().contains(&"0d card released".to_owned()));
}

#[test]
fn a_mandate_that_is_saved_inside_its_window_is_charged_at_once() {
    let mut shop = by_agreement();
    shop.card.push_back(Card::Declines(DeclineKind::Hard));
    shop.until(day(26));
    shop.change_card();
    assert_eq!(charges(shop.settle()), ["26d charged 1000 USD"]);
}

#[test]
fn a_mandate_with_a_window_is_released_when_the_next_period_is_to_cost_more() {
    for (plan, kind) in [("pro", RecurringKind::None), ("basic", RecurringKind::TokenOffsession)] {
        let mut shop = by_agreement();
        shop.change(plan, When::PeriodEnd).unwrap();
        assert_eq!(shop.standing().recurring_kind, kind);
    }
}

#[test]
fn a_session_that_saves_a_card_and_collects_less_than_its_price_goes_to_a_person_even_if_that_is_nothing() {
    for collected in ["0 USD", "0.01 USD", "9.99 USD"] {
        let mut shop = Shop::new();
        let signup = shop.signup("basic");
        let order = shop.subscribe(&signup, &choice("clink")).unwrap();
        assert_eq!(order.sessions[0].purpose, Purpose::SavesMandate);
        let short = |_| Status::Succeeded(Success { priced: None, collected: money(collected), paid_at: None });
        assert_eq!(shop.report(&order.no, short), Outcome::Case(Reason::AmountMismatch), "{collected}");
    }
}

#[test]
fn a_mandate_that_the_buyer_ends_at_its_channel_is_not_charged_and_they_renew_by_hand() {
    let mut shop = by_agreement();
    let own = shop.subscription().mandate.held().unwrap().reference.clone();
    let outcomes =
        [id("another"), own.clone(), own].map(|mandate| shop.world.hear(Said::new(Fact::MandateRevoked(mandate))));
    assert_eq!(outcomes, [Outcome::Ignored, Outcome::Applied, Outcome::Duplicate]);
    assert_eq!(shop.until(day(29)), ["0d updated: active", "27d renewal_due: active"]);
}

#[test]
fn a_new_mandate_waits_neither_for_the_old_ones_retry_nor_for_its_window() {
    for card in [SOFT, Card::Declines(DeclineKind::TooEarly(day(28)))] {
        let mut shop = by_agreement();
        shop.card.push_back(card);
        shop.until(day(25) + HOUR);
        shop.change_card();
        assert_eq!(charges(shop.settle()), ["25d1h charged 1000 USD"]);
    }
}

#[test]
fn a_channel_that_is_not_ready_with_the_mandate_costs_no_try_for_a_day() {
    let mut shop = awaiting();
    for (at, tries) in [(START, 0), (day(1), 1)] {
        shop.world.now = at;
        shop.world.answer(FetchMandate, Reply::Failed(FailureName::StillWaiting.into()));
        assert_eq!(shop.world.task(FetchMandate).tries, tries);
    }
}

#[test]
fn a_card_that_is_saved_for_a_canceled_trial_is_released_with_no_case() {
    let mut shop = Shop::new();
    let signup = shop.signup("tried");
    let order_no = shop.subscribe(&signup, &choice("clink")).unwrap().no;
    shop.cancel(When::Now).unwrap();
    assert_eq!((shop.pay(&order_no), shop.world.reasons()), (Outcome::Ignored, vec![]));
    assert_eq!(shop.settle(), ["0d ended: ended", "0d card released"]);
}

#[test]
fn surplus_releases_an_agreement_that_was_signed_with_it_and_nothing_else() {
    for (max_charge, is_released) in [(Some("100 USD"), true), (Some("1 USD"), false), (None, false)] {
        let mut shop = Shop::new();
        shop.world.policy.accounts[0].mandate_limits =
            max_charge.map(|most| MandateLimits { max_charge: money(most), min_days: 7 });
        let signup = shop.signup("basic");
        let order_no = shop.subscribe(&signup, &choice("clink")).unwrap().no;
        shop.cancel(When::Now).unwrap();
        assert_eq!(shop.pay(&order_no), Outcome::Case(Reason::PaidAfterCancel));
        assert_eq!(shop.settle().contains(&"0d card released".to_owned()), is_released, "{max_charge:?}");
    }
}
