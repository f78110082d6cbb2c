use paylatch_domain::model::Reason;
use paylatch_sandbox::tron::{Log, Transaction};
use strum::VariantArray;

use super::*;

const OF_MIRRORS: [Reason; 3] = [Reason::DuplicateSubscription, Reason::UnclaimedPurchase, Reason::UnknownProduct];
const CLINK: &str = "channel = \"clink\"";
const SECOND_ACCOUNT: &str = "[[accounts]]\nid = \"spare\"\nchannel = \"clink\"\ncurrencies = [\"USD\"]\nenabled = false\n\
    base_url = \"{url}/clink/api\"\nsecret_key = \"sk_test_sandbox\"\nwebhook_secrets = \"whsec_sandbox\"\n[[accounts]]";

/// A case that has been brought about, and the way out of it.
struct Walk {
    order: Created,
    /// The fields of `cases/resolve`.
    resolution: Value,
    /// What the channel holds for the order in the end.
    held_minor: i64,
}

fn walk(order: Created, action: &str, held_minor: i64) -> Walk {
    Walk { order, resolution: json!({ "action": action }), held_minor }
}

/// The operator records the refund that this event reports, for the amount that the channel's dashboard shows.
fn record(order: Created, event: &Value, minor: i64) -> Walk {
    let reference = &event["data"]["object"]["refundId"];
    let resolution = json!({ "action": "record", "reference": reference, "amount_minor": minor });
    Walk { order, resolution, held_minor: 1999 - minor }
}

/// A Clink order that is paid, and the `order.succeeded` that has not been sent for it.
async fn paid_unheard(market: &Market) -> (Created, Value) {
    let order = buy(market, "clink").await;
    let success = events(&market.sandbox.clink, &order, Act::Pay).remove(1);
    (order, success)
}

/// Refunds so many cents in Clink's dashboard, and gives the `refund.succeeded`, unsent.
fn refund_at_clink(market: &Market, order: &Created, minor: i64, reference: &str) -> Value {
    let mut books = market.sandbox.clink.books();
    let attempt = books.attempts.iter().find(|attempt| attempt.checkout.id == order.session).unwrap().id.clone();
    let amount = format!("{}.{:02}", minor / 100, minor % 100).parse().unwrap();
    books.refund(&attempt, amount, reference, 0).unwrap().remove(1)
}

async fn open_case(market: &Market, reason: Reason) -> Value {
    eventually(&reason.to_string(), async || {
        list(&market.api.all("cases?status=open").await).iter().find(|case| case["reason"] == json!(reason)).cloned()
    })
    .await
}

async fn resolve(market: &Market, reason: Reason, mut fields: Value) {
    fields["key"] = open_case(market, reason).await["key"].clone();
    fields["note"] = "as the dashboard shows".into();
    market.api.operate("cases/resolve", fields).await.data();
}

async fn bring_about(market: &Market, reason: Reason) -> Walk {
    let clink = &market.sandbox.clink;
    // This one needs a refund that has been reserved and not yet sent.
    if reason != Reason::RefundConflict {
        market.work();
    }
    match reason {
        Reason::AmountMismatch => {
            let order = buy(market, "clink").await;
            act(clink, &order, Act::Underpay);
            walk(order, "refund", 0)
        }
        Reason::DuplicatePayment => {
            let order = buy(market, "clink").await;
            let again = market.api.act(&order.no, "retry", json!({ "method": "clink" })).await.created();
            [&order, &again].into_iter().for_each(|session| act(clink, session, Act::Pay));
            walk(order, "refund", 1999)
        }
        Reason::PaidAfterCancel => {
            let order = buy(market, "clink").await;
            market.api.act(&order.no, "cancel", json!({})).await.data();
            act(clink, &order, Act::Pay);
            walk(order, "accept", 1999)
        }
        Reason::SurplusRefundFailed => {
            let order = buy(market, "clink").await;
            act(clink, &order, Act::Underpay);
            clink.switches().refuse_refunds = true;
            resolve(market, Reason::AmountMismatch, json!({ "action": "refund" })).await;
            open_case(market, reason).await;
            clink.switches().refuse_refunds = false;
            walk(order, "refund", 0)
        }
        Reason::SuccessChanged | Reason::ForeignSession | Reason::OwnedElsewhere => {
            let ((order, success), other) = (paid_unheard(market).await, buy(market, "clink").await);
            let lie = match reason {
                Reason::SuccessChanged => json!({ "amountTotal": 25 }),
                Reason::ForeignSession => json!({ "sessionId": "sess_other", "orderId": "order_other" }),
                _ => json!({ "sessionId": other.session, "merchantReferenceId": other.no }),
            };
            clink.send(&success).await;
            clink.send(&altered(&success, lie)).await;
            walk(order, "dismiss", 1999)
        }
        Reason::SuccessDenied => {
            let order = buy(market, "clink").await;
            let failure = events(clink, &order, Act::Decline).remove(1);
            clink.send(&failure).await;
            let mut lie = altered(&failure, json!({ "status": "success" }));
            lie["type"] = "order.succeeded".into();
            clink.send(&lie).await;
            walk(order, "dismiss", 0)
        }
        Reason::PaymentStuck => {
            let order = buy(market, "clink").await;
            act_and_wait(clink, &order, Act::Process).await;
            market.pass(15 * 24 * HOUR);
            open_case(market, reason).await;
            events(clink, &order, Act::Succeed);
            walk(order, "dismiss", 1999)
        }
        Reason::WrongAccount => {
            let (order, success) = paid_unheard(market).await;
            let request = market.api.unsigned("/api/v2/callback/clink/spare", &success);
            answer(with_headers(request, clink.headers(now_ms(), success.to_string().as_bytes()))).await;
            walk(order, "dismiss", 1999)
        }
        Reason::AnswerMismatch => {
            let (order, _) = paid_unheard(market).await;
            let name = |order_no: &str| clink.books().checkouts[0].request["merchantReferenceId"] = order_no.into();
            name("pl_other");
            ask_channel(market, &order).await;
            open_case(market, reason).await;
            name(&order.no);
            walk(order, "dismiss", 1999)
        }
        Reason::EndingConflict => {
            let order = buy(market, "clink").await;
            let completed = events(clink, &order, Act::Pay).remove(2);
            let mut expired = altered(&completed, json!({ "status": "expired" }));
            expired["type"] = "session.expired".into();
            clink.send(&completed).await;
            clink.send(&expired).await;
            walk(order, "dismiss", 1999)
        }
        Reason::MalformedEvent => {
            let (order, success) = paid_unheard(market).await;
            clink.send(&altered(&success, json!({ "amountTotal": "many" }))).await;
            walk(order, "dismiss", 1999)
        }
        Reason::RefundConflict => {
            let order = paid(market, clink, "clink").await;
            let ours = market.refund(&order, "r1", 500).await;
            let for_less = refund_at_clink(market, &order, 400, ours["refund_no"].as_str().unwrap());
            clink.send(&for_less).await;
            record(order, &for_less, 400)
        }
        Reason::RefundInvalid | Reason::RefundExceedsPayment | Reason::RefundOnMixedFunding => {
            let order = paid(market, clink, "clink").await;
            let refund = refund_at_clink(market, &order, 500, "");
            let flaw = match reason {
                Reason::RefundInvalid => json!({ "refundCurrency": "EUR" }),
                Reason::RefundExceedsPayment => json!({ "refundAmount": 50 }),
                _ => json!({}),
            };
            clink.send(&altered(&refund, flaw)).await;
            record(order, &refund, 500)
        }
        Reason::RefundUnaccounted => {
            let (order, _) = paid_unheard(market).await;
            let refund = refund_at_clink(market, &order, 1999, "");
            ask_channel(market, &order).await;
            market.api.until(&order, "status", "refunded").await;
            market.pass(3 * 24 * HOUR);
            record(order, &refund, 1999)
        }
        Reason::RefundByHand => {
            let order = paid(market, clink, "clink").await;
            market.refund(&order, "r1", 500).await;
            Walk { order, resolution: json!({ "action": "refund", "reference": "wire-1" }), held_minor: 1499 }
        }
        Reason::RefundStalled => {
            let order = paid(market, &market.sandbox.wechatpay, "wechatpay").await;
            market.sandbox.wechatpay.switches().stall_refunds = true;
            market.refund(&order, "r1", 500).await;
            walk(order, "release", 13_900)
        }
        Reason::DisputeConflict => {
            let order = paid(market, clink, "clink").await;
            act_and_wait(clink, &order, Act::Dispute).await;
            let lost = events(clink, &order, Act::Lose).remove(0);
            let mut won = altered(&lost, json!({ "status": 3 }));
            won["type"] = "dispute.won".into();
            clink.send(&lost).await;
            market.holds(&order, 0).await;
            clink.send(&won).await;
            walk(order, "record", 1999)
        }
        Reason::LimitReached => {
            let order = paid(market, clink, "clink").await;
            let refunds: Vec<_> = (0..51).map(|_| refund_at_clink(market, &order, 10, "")).collect();
            for refund in &refunds {
                clink.send(refund).await;
            }
            Walk { held_minor: 1999 - 510, ..record(order, &refunds[50], 10) }
        }
        Reason::UnmatchedTransfer => {
            let (order, payload) = market.buy(json!({ "method": "usdt" })).await;
            let short = Log::transfer(payload["address"].as_str().unwrap(), 19_000_000);
            market.sandbox.tron.books().transactions.push(Transaction::of([short]));
            ask_channel(market, &order).await;
            Walk { resolution: json!({ "action": "accept", "order_no": order.no }), order, held_minor: 19_000_000 }
        }
        Reason::UnreadableTransaction => {
            today("usdt").await;
            let (order, payload) = market.buy(json!({ "method": "usdt" })).await;
            let log = Log::transfer(payload["address"].as_str().unwrap(), &payload["amount_minor"]);
            let tron = &market.sandbox.tron;
            tron.books().transactions.push(Transaction { no_receipt: true, ..Transaction::of([log]) });
            ask_channel(market, &order).await;
            called(tron, "gettransactioninfobyid", 2).await;
            market.pass(2 * HOUR);
            open_case(market, reason).await;
            tron.books().transactions[0].no_receipt = false;
            check_today(market, "usdt").await;
            walk(order, "dismiss", payload["amount_minor"].as_i64().unwrap())
        }
        Reason::MissingFromBooks => {
            today("alipay").await;
            let (alipay, order) = (&market.sandbox.alipay, buy(market, "alipay").await);
            events(alipay, &order, Act::Pay);
            alipay.books().trade(&order.session).unwrap().out_trade_no = "till_7".into();
            check_today(market, "alipay").await;
            walk(order, "dismiss", 0)
        }
        Reason::MissingFromStatement => {
            today("clink").await;
            let (order, _) = (paid(market, clink, "clink").await, paid(market, clink, "clink").await);
            let hidden = clink.books().attempts.remove(0);
            check_today(market, "clink").await;
            open_case(market, reason).await;
            clink.books().attempts.push(hidden);
            walk(order, "dismiss", 1999)
        }
        Reason::DuplicateSubscription | Reason::UnclaimedPurchase | Reason::UnknownProduct => {
            unreachable!("they need a market with stores")
        }
        Reason::StatementDiffers => {
            today("clink").await;
            let order = paid(market, clink, "clink").await;
            let refund = refund_at_clink(market, &order, 500, "");
            check_today(market, "clink").await;
            record(order, &refund, 500)
        }
    }
}

async fn walk_out_of(reason: Reason) {
    let market = Market::idle(&match reason {
        Reason::WrongAccount => vec![("[[accounts]]", SECOND_ACCOUNT)],
        Reason::RefundOnMixedFunding => vec![(CLINK, "channel = \"clink\"\nmixed_funding = true")],
        Reason::RefundByHand => vec![(CLINK, "channel = \"clink\"\nrefund_by_hand = true")],
        _ => Vec::new(),
    })
    .await;
    let Walk { order, resolution, held_minor } = Box::pin(bring_about(&market, reason)).await;
    let is_dismissal = resolution["action"] == "dismiss";
    resolve(&market, reason, resolution).await;
    if reason == Reason::RefundConflict {
        market.work();
    }
    if is_dismissal {
        ask_channel(&market, &order).await;
    }
    ends_with(&market, &order, held_minor).await;
    assert_eq!(market.api.all("cases?status=open").await, json!([]));
}

#[test]
fn every_kind_of_case_has_a_way_out() {
    for reason in Reason::VARIANTS.iter().filter(|reason| !OF_MIRRORS.contains(reason)) {
        alone(reason, walk_out_of(*reason));
    }
}

#[test]
fn a_mirrors_case_has_a_way_out() {
    for reason in OF_MIRRORS {
        alone(reason, async {
            let market = mirrors::market(&[]).await;
            let (order, held_minor) = Box::pin(mirrors::walk_out_of(&market, reason)).await;
            ends_with(&market, &order, held_minor).await;
            assert_eq!(market.api.all("cases?status=open").await, json!([]));
        });
    }
}
