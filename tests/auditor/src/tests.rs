//! The auditor must be able to fail.

use super::*;

fn charge(attempt: &str, refunded_minor: u64) -> Charge {
    Charge { attempt: attempt.into(), minor: 100, currency: "USD".into(), refunded_minor }
}

fn view(status: &str, fulfillment: &str, charges: &[Charge]) -> OrderView {
    let payment = charges.first().map(|charge| charge.attempt.clone());
    OrderView {
        order_no: "o".into(),
        status: status.into(),
        fulfillment: fulfillment.into(),
        payment,
        charges: charges.into(),
        ..OrderView::default()
    }
}

fn webhook(id: &str, event_type: &str, sequence: u64) -> Webhook {
    Webhook {
        id: id.into(),
        order_no: "o".into(),
        event_type: event_type.into(),
        sequence,
        about: None,
        content: String::new(),
    }
}

fn paid() -> Auditor {
    let mut auditor = Auditor::new(false);
    auditor.channel_took("o", charge("A", 0), false);
    auditor.order_stored(view("paid", "pending", &[charge("A", 0)])).unwrap();
    auditor
}

fn fulfilled() -> Auditor {
    let mut auditor = paid();
    auditor.webhook_arrived(webhook("1", "payment.succeeded", 1), true).unwrap();
    auditor.order_stored(view("paid", "fulfilled", &[charge("A", 0)])).unwrap();
    auditor
}

#[track_caller]
fn finds(finding: Finding, words: &str) {
    assert!(finding.as_ref().is_err_and(|found| found.contains(words)), "{finding:?}");
}

#[test]
fn it_finds_each_broken_promise_as_it_happens() {
    finds(paid().order_stored(view("pending", "none", &[])), "went from paid to pending");
    finds(paid().order_stored(view("paid", "pending", &[charge("B", 0)])), "payment of o changed");
    finds(paid().order_stored(view("paid", "pending", &[charge("A", 0), charge("B", 0)])), "took nothing");
    finds(paid().order_stored(view("paid", "pending", &[charge("A", 1)])), "never had");
    finds(paid().order_stored(view("paid", "fulfilled", &[charge("A", 0)])), "unheard");
    finds(paid().channel_paid_back("o", "A", 101, None), "more than");
    finds(paid().webhook_arrived(webhook("2", "refund.succeeded", 2), true), "before its payment");
    finds(fulfilled().webhook_arrived(webhook("2", "payment.succeeded", 2), true), "two ids");
    finds(paid().refund_questioned("send_refund:r", "o"), "for no reason");
    finds(paid().task_paged("deliver:o:1"), "normal traffic");
    finds(paid().case_opened(None, "foreign_session", None), "normal traffic");

    let mut twice = paid();
    twice.channel_took("o", charge("B", 0), false);
    finds(twice.order_stored(view("paid", "pending", &[charge("A", 0), charge("B", 0)])), "no true case");
}

#[test]
fn it_finds_what_is_missing_at_rest() {
    let nothing = Leftovers::default();
    assert_eq!(fulfilled().at_rest(&nothing), Ok(()));
    finds(paid().at_rest(&nothing), "heard of 0 times");
    finds(fulfilled().at_rest(&Leftovers { tasks: vec![("t".into(), None)], ..Leftovers::default() }), "unfinished");
    finds(
        fulfilled().at_rest(&Leftovers { events: [("e".into(), Some("t".into()))].into(), tasks: vec![] }),
        "waits for ever",
    );

    let mut auditor = fulfilled();
    auditor.channel_took("o", charge("B", 0), false);
    finds(auditor.at_rest(&nothing), "is not recorded");
    auditor.callback_acknowledged("e");
    finds(auditor.at_rest(&nothing), "acknowledged and is lost");
}

#[test]
fn it_finds_a_refund_paid_twice_misreported_or_forgotten() {
    let with_request = |status: &str| OrderView {
        requests: [("r".into(), status.into())].into(),
        ..view("paid", "fulfilled", &[charge("A", 0)])
    };
    finds(fulfilled().order_stored(with_request("succeeded")), "paid out: false");

    let mut auditor = fulfilled();
    auditor.order_stored(with_request("pending")).unwrap();
    finds(auditor.at_rest(&Leftovers::default()), "reserved for ever");
    auditor.channel_paid_back("o", "A", 1, Some("r")).unwrap();
    finds(auditor.order_stored(with_request("failed")), "paid out: true");
    finds(auditor.channel_paid_back("o", "A", 1, Some("r")), "twice for r");
}

#[test]
fn it_finds_a_dispute_unheard_or_a_case_resolved_twice() {
    let mut auditor = fulfilled();
    auditor.channel_disputed("o", "A", "d", false);
    finds(auditor.at_rest(&Leftovers::default()), "went unheard");
    finds(auditor.webhook_arrived(webhook("2", "dispute.closed", 2), true), "never opened");
    auditor.case_resolved("c", None).unwrap();
    finds(auditor.case_resolved("c", None), "resolved twice");
}

#[test]
fn it_finds_a_ledger_that_does_not_sum_to_what_the_channel_holds() {
    let row = |kind: &str, minor| LedgerRow { order_no: "o".into(), kind: kind.into(), minor, currency: "USD".into() };
    let mut auditor = fulfilled();
    assert_eq!(auditor.ledger_at_rest(&[row("payment", 100)]), Ok(()));
    finds(auditor.ledger_at_rest(&[]), "which records");
    finds(auditor.ledger_at_rest(&[row("payment", 100), row("refund", -1)]), "which records");
    finds(auditor.ledger_at_rest(&[row("surplus", 100)]), "0 payments");
    finds(auditor.ledger_at_rest(&[LedgerRow { order_no: "p".into(), ..row("payment", 1) }]), "of no order");
    auditor.channel_lost_dispute("o", "A", "d", 100);
    finds(auditor.ledger_at_rest(&[row("payment", 100)]), "and the channel");
    assert_eq!(auditor.ledger_at_rest(&[row("payment", 100), row("dispute_lost", -100)]), Ok(()));
}

#[test]
fn it_finds_an_outage_alerted_twice_never_or_without_its_all_clear() {
    let nothing = Leftovers::default();
    let down_for = |hours: i64| {
        let mut auditor = Auditor::new(false);
        (0..=hours).for_each(|hour| auditor.call_met_outage("a", 10 + hour * 3_600_000));
        auditor
    };
    finds(Auditor::new(false).outage_alerted("a", "k", 10), "never had");
    finds(down_for(1).outage_cleared("a", "k", 20), "before it was sent");
    finds(down_for(3).at_rest(&nothing), "nobody was told");
    assert_eq!(down_for(0).at_rest(&nothing), Ok(()));

    let mut auditor = down_for(3);
    auditor.outage_alerted("a", "k", 10).unwrap();
    auditor.outage_alerted("a", "k", 10).unwrap();
    finds(auditor.at_rest(&nothing), "all-clear");
    auditor.outage_cleared("a", "k", 20).unwrap();
    assert_eq!(auditor.at_rest(&nothing), Ok(()));
    finds(auditor.outage_alerted("a", "l", 30), "alerted twice");

    auditor.call_failed_alone("a");
    auditor.outage_alerted("a", "l", 30).unwrap();
    auditor.outage_cleared("a", "l", 40).unwrap();
    finds(auditor.at_rest(&nothing), "alerted twice");
}

#[test]
fn it_finds_a_reversal_that_is_untrue_or_missing() {
    finds(fulfilled().webhook_arrived(webhook("2", "refund.reversed", 2), true), "never came back");
    finds(fulfilled().webhook_arrived(webhook("2", "dispute.reversed", 2), true), "never came back");

    let mut auditor = fulfilled();
    auditor.channel_paid_back("o", "A", 100, None).unwrap();
    auditor.order_stored(view("refunded", "fulfilled", &[charge("A", 100)])).unwrap();
    finds(auditor.order_stored(view("paid", "fulfilled", &[charge("A", 0)])), "went from refunded to paid");
    auditor.refund_bounced("o", "A", 100, None);
    finds(auditor.at_rest(&Leftovers::default()), "records");
    auditor.order_stored(view("paid", "fulfilled", &[charge("A", 0)])).unwrap();
    assert_eq!(auditor.at_rest(&Leftovers::default()), Ok(()));

    let row = |kind: &str, minor| LedgerRow { order_no: "o".into(), kind: kind.into(), minor, currency: "USD".into() };
    let lost = [row("payment", 100), row("dispute_lost", -100)];
    auditor.channel_lost_dispute("o", "A", "d", 100);
    auditor.dispute_won_late("o", "d", true);
    finds(auditor.ledger_at_rest(&lost), "and the channel");
    assert_eq!(auditor.ledger_at_rest(&[&lost[..], &[row("dispute_reversed", 100)]].concat()), Ok(()));
    finds(auditor.case_opened(Some("o"), "dispute_conflict", None), "normal traffic");
}

#[test]
fn it_finds_a_promotion_past_its_limit_and_a_code_spent_twice() {
    let with_promotion = |order_no: &str, status| OrderView {
        order_no: order_no.into(),
        promotion_code: Some("P".into()),
        ..view(status, "none", &[])
    };
    let mut auditor = Auditor::new(false);
    auditor.promotion_limited("P", 1);
    auditor.order_stored(with_promotion("a", "pending")).unwrap();
    auditor.order_stored(with_promotion("a", "expired")).unwrap();
    auditor.order_stored(with_promotion("b", "pending")).unwrap();
    auditor.channel_took("a", charge("A", 0), false);
    let late = OrderView { payment: Some("A".into()), charges: vec![charge("A", 0)], ..with_promotion("a", "paid") };
    auditor.order_stored(late).unwrap();
    finds(auditor.order_stored(with_promotion("c", "pending")), "a limit of 1");

    let redeemed = |order_no: &str, code: Option<&str>| OrderView {
        order_no: order_no.into(),
        redeemed_code: code.map(str::to_owned),
        is_free: true,
        payment: Some("code".into()),
        ..view("paid", "none", &[])
    };
    auditor.order_stored(redeemed("d", Some("X"))).unwrap();
    finds(auditor.order_stored(redeemed("e", Some("X"))), "spent twice");
    finds(auditor.order_stored(redeemed("f", None)), "free with no code");
}

#[test]
fn it_finds_an_order_paid_by_parts_that_fall_short_or_are_not_its_own() {
    let with_parts = || {
        let mut auditor = Auditor::new(false);
        ["A", "B"].into_iter().for_each(|name| auditor.channel_took("o", charge(name, 0), true));
        auditor
    };
    let paid_by_both = view("paid", "pending", &[Charge { minor: 200, ..charge("A", 0) }]);
    let mut auditor = with_parts();
    auditor.transfer_joined("o", "B", "A", 200).unwrap();
    auditor.order_stored(paid_by_both.clone()).unwrap();
    finds(auditor.transfer_joined("o", "C", "A", 200), "not its own");

    let mut auditor = with_parts();
    auditor.transfer_joined("o", "B", "A", 201).unwrap();
    finds(auditor.order_stored(paid_by_both), "too little");
}

const DAY_MS: i64 = 86_400_000;

fn period(order_no: &str, paid_on: i64, start: i64, end: i64) -> PaidPeriod {
    let [paid_at, start, end] = [paid_on, start, end].map(|day| day * DAY_MS);
    PaidPeriod { order_no: order_no.into(), role: "renewal".into(), paid_at, start, end, days: 30..=30 }
}

fn active(paid_through: i64, access_until: i64) -> SubscriptionView {
    SubscriptionView {
        subscription_no: "s".into(),
        customer_id: "c".into(),
        status: "active".into(),
        paid_through: Some(paid_through * DAY_MS),
        access_until: Some(access_until * DAY_MS),
        ..SubscriptionView::default()
    }
}

fn subscribed() -> Auditor {
    let mut auditor = Auditor::new(false);
    auditor.period_paid("s", period("o1", 0, 0, 30), 0).unwrap();
    auditor.subscription_stored(active(30, 33), 0, false).unwrap();
    auditor.mandate_charged("s", "o1").unwrap();
    auditor
}

#[test]
fn it_finds_each_broken_promise_of_a_subscription() {
    finds(subscribed().mandate_charged("s", "o1"), "charged twice");
    finds(subscribed().period_paid("s", period("o2", 29, 0, 30), 0), "does not fit");
    finds(subscribed().period_paid("s", period("o2", 40, 30, 60), 0), "does not fit");
    finds(subscribed().period_paid("s", period("o2", 30, 30, 61), 0), "wrong length");
    finds(subscribed().subscription_stored(active(60, 63), 0, false), "was paid for");
    for access_until in [30, 34] {
        finds(subscribed().subscription_stored(active(30, access_until), 0, false), "did not pay for");
    }

    let mut canceled = subscribed();
    canceled.subscription_canceled("s");
    finds(canceled.charge_started("s", "o2"), "after s was canceled");

    let mut doubled = subscribed();
    let other =
        SubscriptionView { subscription_no: "t".into(), customer_id: "c".into(), ..SubscriptionView::default() };
    doubled.subscription_stored(other, 0, false).unwrap();
    finds(doubled.check_one_live(0), "two live");

    let mut told = subscribed();
    finds(told.subscriptions_at_rest(), "the receiver has None");
    told.subscription_event_arrived(1, ("e1", "subscription.started"), active(30, 33), true).unwrap();
    told.subscriptions_at_rest().unwrap();
    told.subscription_event_arrived(2, ("e2", "subscription.updated"), active(30, 30), true).unwrap();
    finds(told.subscriptions_at_rest(), "the receiver has Some");
    finds(told.subscription_event_arrived(2, ("e3", "subscription.updated"), active(30, 30), true), "reuses");
}
