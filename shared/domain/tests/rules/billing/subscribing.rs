//! Starting a subscription.

use paylatch_domain::rules::billing::subscribing::{self, Signup};

use super::prelude::*;

#[test]
fn it_starts_with_its_payment_and_no_sooner() {
    let mut shop = Shop::new();
    let signup = shop.signup("basic");
    let order = shop.subscribe(&signup, &choice("clink")).unwrap();
    assert_eq!(shop.world.task(RunSubscription).due_at(), Some(day(1)));
    assert_eq!(shop.until(START + HOUR), NOTHING);
    assert_eq!((shop.standing().status, shop.standing().access_until), (SubscriptionStatus::Incomplete, None));
    shop.pay(&order.no);
    assert_eq!(shop.settle(), ["0d1h started: active"]);
    assert_eq!(shop.periods(), ["basic 0d1h..30d1h"]);
    assert_eq!(shop.standing().access_until, Some(day(33) + HOUR));
}

#[test]
fn one_that_is_never_paid_ends_with_its_order_and_a_late_payment_revives_it() {
    let mut shop = Shop::new();
    let signup = shop.signup("basic");
    let order = shop.subscribe(&signup, &choice("plain")).unwrap();
    assert_eq!(shop.until(day(2)), ["0d2h ended: ended"]);
    assert_eq!(shop.standing().end_reason, Some(EndReason::NeverPaid));
    shop.pay(&order.no);
    assert_eq!(shop.settle(), ["2d started: active"]);
}

#[test]
fn a_trial_saves_the_card_charges_it_at_the_end_and_is_given_once() {
    let mut shop = Shop::paying("tried", "clink");
    assert_eq!(shop.standing().status, SubscriptionStatus::Trialing);
    assert_eq!(shop.standing().access_until, Some(day(10)));
    assert_eq!(
        shop.until(day(8)),
        ["4d renewal_due: trialing", "7d updated: past_due", "7d charged 1000 USD", "7d renewed: active"]
    );
    shop.cancel(When::Now).unwrap();
    let again = shop.signup("tried");
    assert_eq!(shop.subscribe(&again, &choice("clink")).unwrap().prices[0], money("10 USD"));
}

#[test]
fn a_trial_with_no_card_has_no_grace_and_one_can_be_declined() {
    let shop = Shop::paying("tried", "plain");
    assert_eq!((shop.periods(), shop.standing().access_until), (vec!["tried 0d..7d".to_owned()], Some(day(7))));

    let mut shop = Shop::new();
    let signup = Signup { wants_trial: false, ..shop.signup("tried") };
    assert_eq!(shop.subscribe(&signup, &choice("plain")).unwrap().prices[0], money("10 USD"));
}

#[test]
fn a_customer_has_one_at_a_time_in_each_group() {
    let mut shop = Shop::by_card();
    let (rival, unrelated) = (shop.signup("pro"), shop.signup("storage"));
    assert_eq!(shop.subscribe(&rival, &choice("clink")), Err(Refusal::AlreadySubscribed));
    shop.subscribe(&unrelated, &choice("clink")).unwrap();
}

#[test]
fn a_customer_subscribes_in_at_most_100_groups() {
    let mut shop = Shop::new();
    for no in 1..=101 {
        let plan = format!("plan{no}");
        shop.stock(&plan, &["1 USD"], &plan, None);
        let signup = shop.signup(&plan);
        assert_eq!(shop.subscribe(&signup, &choice("plain")).is_ok(), no <= 100, "{no}");
    }
}

#[test]
fn the_same_signup_goes_on_with_its_order_and_any_other_replaces_it() {
    let differences: [fn(&mut Signup); 5] = [
        |_| {},
        |signup| signup.purchase.sku = id("pro"),
        |signup| signup.purchase.quantity = 2,
        |signup| signup.promotion_code = Some(id("HALF")),
        |signup| signup.wants_trial = false,
    ];
    for (index, differ) in differences.into_iter().enumerate() {
        let mut shop = Shop::new();
        shop.promote("HALF", Reduction::Share(5000), 1);
        let (first, mut second) = (shop.signup("tried"), shop.signup("tried"));
        differ(&mut second);
        shop.subscribe(&first, &choice("clink")).unwrap();
        let order_no = shop.subscribe(&second, &choice("clink")).unwrap().no;
        let ending = shop.world.get::<Subscription>(&first.subscription_no).ended;
        let expected =
            if index == 0 { (first.order_no, None) } else { (second.order_no, Some((START, EndReason::Replaced))) };
        assert_eq!((order_no, ending), expected, "{index}");
    }
}

#[test]
fn a_signup_is_not_replaced_while_its_money_is_on_its_way() {
    let mut shop = Shop::new();
    let (first, second) = (shop.signup("basic"), shop.signup("pro"));
    shop.subscribe(&first, &choice("clink")).unwrap();
    shop.report(&first.order_no, |_| Status::Pending);
    assert_eq!(shop.subscribe(&second, &choice("clink")), Err(Refusal::PaymentInProgress));
}

#[test]
fn a_request_whose_reply_was_lost_finds_its_own_order() {
    let mut shop = Shop::new();
    let signup = shop.signup("tried");
    for _ in 0..2 {
        assert_eq!(shop.subscribe(&signup, &choice("plain")).unwrap().no, signup.order_no);
    }
    shop.cancel(When::Now).unwrap();
    let next = shop.signup("basic");
    shop.start(&next, &choice("plain"));
    let subscriber: Subscriber = shop.world.get(&Subscriber::key_for(&id("shop"), "c1"));
    assert_eq!(subscriber.earlier, [signup.subscription_no]);
}

#[test]
fn on_the_pay_page_the_first_order_has_no_session_and_still_expires() {
    let mut shop = Shop::new();
    let (signup, caller) = (shop.signup("basic"), shop.world.caller());
    let page_of = |order_no: &OrderNo| format!("https://pay/{order_no}");
    shop.world.run(|draft| subscribing::subscribe(draft, &caller, &signup, &in_yen("clink"), Some(&page_of))).unwrap();
    let order = shop.order(&signup.order_no);
    assert_eq!((order.sessions.len(), order.prices), (0, vec![money("1500 JPY"), money("10 USD")]));
    assert_eq!(shop.until(day(2)), ["0d2h ended: ended"]);
}

#[test]
fn what_cannot_be_sold_as_a_plan_is_refused() {
    let mut shop = Shop::new();
    let (once, unknown) = (shop.signup("pro_year"), shop.signup("nothing"));
    let in_euros = Signup { allowed_currencies: vec![id("EUR")], ..shop.signup("basic") };
    assert!(matches!(shop.subscribe(&once, &choice("clink")), Err(Refusal::BadOrder(_))));
    assert_eq!(shop.subscribe(&unknown, &choice("clink")), Err(Refusal::ProductNotFound));
    assert!(matches!(shop.subscribe(&in_euros, &choice("clink")), Err(Refusal::NoCommonCurrency(_))));
}

#[test]
fn its_terms_and_ways_back_bind_every_renewal() {
    let mut shop = Shop::new();
    let mut signup = Signup { allowed_methods: vec![id("plain")], ..shop.signup("basic") };
    signup.allowed_currencies = vec![id("USD")];
    signup.purchase.quantity = 3;
    signup.purchase.return_url = Some("https://shop/?order_no=theirs&order_no=first#order_no=top".into());
    shop.start(&signup, &choice("plain"));
    shop.until(day(28));
    let order = shop.open_order();
    let back = format!("https://shop/?order_no=theirs&order_no={}#order_no=top", order.no);
    assert_eq!((order.purchase.return_url, order.prices), (Some(back), vec![money("30 USD")]));
    let caller = shop.world.caller();
    assert!(shop.world.run(|draft| checkout::retry(draft, &caller, &order.no, &choice("clink"), false)).is_err());
    assert!(matches!(shop.change("yen", When::PeriodEnd), Err(Refusal::NoCommonCurrency(_))));
}

fn charges(timeline: Vec<String>) -> Vec<String> {
    timeline.into_iter().filter(|line| line.contains("charged")).collect()
}

#[test]
fn a_promotion_covers_its_number_of_paid_periods() {
    let mut shop = Shop::new();
    shop.promote("HALF", Reduction::Share(5000), 2);
    let signup = Signup { promotion_code: Some(id("half")), ..shop.signup("tried") };
    shop.start(&signup, &choice("clink"));
    assert_eq!(shop.standing().next_amount, money("5 USD"));
    assert_eq!(charges(shop.until(day(70))), ["7d charged 500 USD", "37d charged 500 USD", "67d charged 1000 USD"]);
}

#[test]
fn periods_that_a_promotion_makes_free_renew_with_no_charge_and_no_link() {
    for method in ["clink", "plain"] {
        let mut shop = Shop::new();
        shop.promote("FREE", Reduction::Share(10_000), 2);
        let signup = Signup { promotion_code: Some(id("FREE")), ..shop.signup("basic") };
        shop.start(&signup, &choice(method));
        assert_eq!(shop.until(day(31)), ["27d renewal_due: active", "30d updated: past_due", "30d renewed: active"]);
        assert_eq!((shop.periods(), shop.standing().next_amount), (vec!["basic 30d..60d".into()], money("10 USD")));
        assert!(shop.world.tasks(ChargeMandate).is_empty());
    }
}

#[test]
fn a_currency_in_which_the_discount_covers_the_price_is_not_offered() {
    let mut shop = Shop::new();
    shop.promote("OFF", Reduction::Amounts(vec![money("2 USD"), money("1500 JPY")]), 3);
    let signup = Signup { promotion_code: Some(id("OFF")), ..shop.signup("basic") };
    shop.start(&signup, &choice("plain"));
    assert_eq!(shop.order(&signup.order_no).prices, [money("8 USD")]);
    assert_eq!(shop.subscription().benefit.unwrap().amounts, [money("2 USD")]);
    shop.until(day(28));
    assert_eq!(shop.open_order().prices, [money("8 USD")]);

    let mut shop = Shop::new();
    shop.promote("OFF", Reduction::Amounts(vec![money("2 USD"), money("1500 JPY")]), 3);
    let signup = Signup { promotion_code: Some(id("OFF")), ..shop.signup("basic") };
    let first = shop.subscribe(&signup, &in_yen("clink")).unwrap();
    assert_eq!(first.prices, [money("0 JPY"), money("8 USD")]);
    shop.open_session(&first.no, &choice("plain"));
    shop.pay(&first.no);
    shop.until(day(28));
    assert_eq!(shop.open_order().prices, [money("8 USD")]);
}
