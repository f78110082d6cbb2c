//! Reminders, renewal orders, grace, and the end of what stays unpaid.

use super::prelude::*;

#[test]
fn a_card_is_charged_at_each_period_end_and_nothing_runs_between() {
    let mut shop = Shop::by_card();
    assert_eq!(shop.world.task(RunSubscription).due_at(), Some(day(27)));
    assert_eq!(
        shop.until(day(61)),
        [
            "27d renewal_due: active",
            "30d updated: past_due",
            "30d charged 1000 USD",
            "30d renewed: active",
            "57d renewal_due: active",
            "60d updated: past_due",
            "60d charged 1000 USD",
            "60d renewed: active"
        ]
    );
    assert_eq!(shop.periods(), ["basic 60d..90d"]);
    assert!(shop.events.iter().zip(1..).all(|(event, sequence)| event.sequence == sequence));
    assert_eq!(shop.world.all::<Order>().len(), 3);
}

#[test]
fn a_renewal_keeps_the_price_and_the_currency_that_were_agreed() {
    let mut shop = Shop::new();
    let signup = shop.signup("basic");
    shop.start(&signup, &in_yen("clink"));
    shop.stock("basic", &["99 USD", "9900 JPY"], "app", None);
    assert_eq!(shop.until(day(30))[2], "30d charged 1500 JPY");
    assert_eq!(shop.order(&shop.last_paid()).prices, [money("1500 JPY"), money("10 USD")]);
}

#[test]
fn by_hand_the_reminder_has_the_order_and_the_period_follows_on_while_access_lasts() {
    for (paid_at, period) in
        [(day(28), "basic 30d..60d"), (day(33), "basic 30d..60d"), (day(33) + SECOND, "basic 33d1s..63d1s")]
    {
        let mut shop = Shop::by_hand();
        assert_eq!(shop.until(day(27)), ["27d renewal_due: active"]);
        assert_eq!(shop.events.last().unwrap().order_no, Some(shop.open_order().no));
        assert_eq!(shop.open_order().expires_at, day(44));
        shop.until(paid_at);
        shop.pay_by("plain");
        assert_eq!(shop.periods().last().unwrap(), period);
    }
}

#[test]
fn what_stays_unpaid_loses_access_after_the_grace_and_then_ends() {
    let mut shop = Shop::by_hand();
    shop.until(day(28));
    let order_no = shop.open_order().no;
    assert_eq!(shop.until(day(90)), ["30d updated: past_due", "44d ended: ended"]);
    let (subscription, standing) = (shop.subscription(), shop.standing());
    assert_eq!((standing.end_reason, standing.access_until), (Some(EndReason::Unpaid), Some(day(33))));
    assert!(subscription.gives_access(day(33) - SECOND) && !subscription.gives_access(day(33)));
    assert_eq!((shop.order(&order_no).status(), shop.world.next(RunSubscription)), (OrderStatus::Expired, None));
}

#[test]
fn the_end_waits_for_a_payment_that_is_on_its_way() {
    let mut shop = Shop::by_hand();
    shop.until(day(44) - MINUTE);
    let order_no = shop.open_order().no;
    shop.open_session(&order_no, &choice("plain"));
    shop.failing = vec![PollSession];
    assert_eq!(shop.until(day(44) + MINUTE), NOTHING);
    shop.pay(&order_no);
    assert_eq!(shop.settle(), ["44d1m renewed: active"]);
}

#[test]
fn a_renewal_order_with_no_session_left_is_replaced_and_the_new_link_is_sent() {
    let mut shop = Shop::by_hand();
    shop.until(day(28));
    let first = shop.open_order().no;
    (0..MAX_SESSIONS).for_each(|_| shop.open_session(&first, &choice("plain")));
    assert_eq!(shop.until(day(29)), ["28d2h3m30s renewal_due: active"]);
    assert_eq!(shop.order(&first).status(), OrderStatus::Canceled);
}

#[test]
fn a_gateway_that_was_down_costs_the_buyer_no_time_if_the_next_step_was_its_own() {
    let access_after = |mut shop: Shop, last_run: Timestamp, back_at: Timestamp| {
        shop.card.extend([SOFT; 2]);
        shop.until(last_run);
        shop.world.now = back_at;
        shop.until(back_at + 2 * HOUR);
        stamp(shop.standing().access_until.unwrap())
    };
    assert_eq!(access_after(Shop::by_card(), day(29), day(30) + HOUR), "33d");
    assert_eq!(access_after(Shop::by_card(), day(29), day(50)), "53d");
    assert_eq!(access_after(Shop::by_hand(), day(26), day(35)), "38d");
    assert_eq!(access_after(Shop::by_hand(), day(29), day(35)), "33d");
    assert_eq!(access_after(Shop::by_card(), day(30), day(35)), "33d");
}

#[test]
fn after_a_long_outage_one_period_is_charged_with_no_reminder() {
    let mut shop = Shop::by_card();
    shop.world.now = day(100);
    assert_eq!(shop.settle(), ["100d updated: past_due", "100d charged 1000 USD", "100d renewed: active"]);
    assert_eq!(shop.periods(), ["basic 100d..130d"]);
}

#[test]
fn months_keep_their_anchor_and_a_short_plan_halves_the_reminder_and_the_grace() {
    let starting = |every: &str, at: Timestamp| {
        let mut shop = Shop::new();
        let mut product: Product = shop.world.get(&id("basic"));
        product.recurrence.as_mut().unwrap().every = id(every);
        shop.world.run(|draft| checkout::catalogue::stock(draft, std::slice::from_ref(&product))).unwrap();
        shop.world.now = at;
        let signup = shop.signup("basic");
        shop.start(&signup, &choice("clink"));
        shop
    };
    // The clock starts on 1 January 1970, so this is the 31st.
    let mut monthly = starting("1 month", day(30));
    for end in [58, 89, 119, 150] {
        assert_eq!(monthly.standing().paid_through, Some(day(end)));
        monthly.until(day(end));
    }
    let dates = monthly.subscription().periods[0].dates;
    assert_eq!((dates.anchor, dates.cycle), (day(30), 5));
    let mut daily = starting("1 day", START);
    assert_eq!(daily.standing().access_until, Some(day(1) + 12 * HOUR));
    assert_eq!(daily.until(day(1) - SECOND), ["0d12h renewal_due: active"]);
}

#[test]
fn a_gateway_that_was_down_for_exactly_one_period_does_not_bill_that_period() {
    let mut shop = Shop::by_card();
    shop.world.now = day(60);
    shop.settle();
    assert_eq!((shop.periods(), shop.subscription().charges), (vec!["basic 60d..90d".into()], 1));
}

#[test]
fn a_renewal_order_has_the_time_that_it_follows_and_once_paid_its_period() {
    let mut shop = Shop::by_hand();
    shop.until(day(28));
    let link = shop.open_order().billing.unwrap();
    assert_eq!((link.follows, link.period), (Some(day(30)), None));
    let order_no = shop.pay_by("plain");
    assert_eq!(shop.order(&order_no).billing.unwrap().period, Some((day(30), day(60))));
}

/// Reminded of the second period, which a promotion also covers, and which is renewed by hand.
fn reminded_with(reduction: Reduction) -> Shop {
    let mut shop = Shop::new();
    shop.promote("OFF", reduction, 2);
    let mut signup = shop.signup("basic");
    signup.promotion_code = Some(id("OFF"));
    shop.start(&signup, &choice("plain"));
    shop.until(day(28));
    shop
}

#[test]
fn a_discounted_renewal_can_be_paid_in_each_currency_and_a_free_one_has_no_order_to_pay() {
    let discounted = reminded_with(Reduction::Share(2000));
    assert_eq!(discounted.open_order().prices, [money("8 USD"), money("1200 JPY")]);
    assert_eq!(reminded_with(Reduction::Share(10_000)).standing().open_order_no, None);
}
