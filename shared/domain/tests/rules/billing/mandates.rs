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
