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
    }
}

fn webhook(id: &str, event_type: &str, sequence: u64) -> Webhook {
    Webhook { id: id.into(), order_no: "o".into(), event_type: event_type.into(), sequence, content: String::new() }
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
    finds(paid().channel_paid_back("o", "A", 101), "more than");
    finds(paid().webhook_arrived(webhook("2", "refund.succeeded", 2), true), "before its payment");
    finds(fulfilled().webhook_arrived(webhook("2", "payment.succeeded", 2), true), "two ids");
    finds(paid().task_paged(None, "deliver:o:1"), "normal traffic");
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
