//! The console says what is so.

use paylatch_domain::{model::*, rules::reconciliation::closing::Unreconciled};
use strum::VariantArray;

use super::*;
use crate::console::between;

const GREEN: &str = "class=\"notice good\"";

#[tokio::test]
async fn an_order_is_green_only_while_nothing_else_has_happened_to_it() {
    let market = Market::open(&[TEAM, ("name = \"shop\"", "name = \"shop\"\nmax_tries = 1")]).await;
    let (stripe, desk) = (&market.sandbox.stripe, Desk::sign_in(&market.api).await);
    let (order, _) = market.buy(json!({ "method": "stripe", "metadata": { "seat": "<b>7" } })).await;
    act(stripe, &order, Act::Pay);
    market.fulfilled(&order).await;
    says(
        &desk.page(&order_page(&order)).await,
        &[GREEN, "look in shop", "Refund up to 19.99 USD", "seat", "Pro, one year"],
    );

    let steps = [
        (Act::Refund, "refund.succeeded", &["Refunded in part: 5.00 USD", "Refund up to 14.99 USD"][..]),
        (
            Act::Dispute,
            "dispute.opened",
            &["19.99 USD is disputed", "Send your evidence", "Dispute of 19.99 USD opened", "evidence due"],
        ),
        (Act::Lose, "dispute.closed", &["19.99 USD was charged back", "Do not refund", "Dispute of 19.99 USD closed"]),
    ];
    for (what, event, texts) in steps {
        act(stripe, &order, what);
        market.told(&order, event).await;
        let page = desk.page(&order_page(&order)).await;
        says(&page, texts);
        assert!(!page.contains(GREEN) && !page.contains("look in shop") && !page.contains("<b>"));
        assert_eq!(page.contains("/admin/do/refund"), what == Act::Refund);
    }

    let unheard = market.sell(stripe, "stripe").await;
    market.receiver.answer("shop", 410, "");
    market.refund(&unheard, "all", 1999).await;
    let page = eventually("the failure", async || {
        Some(desk.page(&order_page(&unheard)).await).filter(|page| page.contains("webhook refund.succeeded"))
    })
    .await;
    says(
        &page,
        &[
            "shop has not accepted the webhook refund.succeeded (it answered with an HTTP error: 410)",
            "Refunded in full: 19.99 USD",
        ],
    );
    assert!(!page.contains(GREEN));
}

#[tokio::test]
async fn an_order_that_was_paid_twice_leads_from_its_refund_to_the_surplus_and_says_which_was_refunded() {
    let market = Market::idle(&[]).await;
    let ((order, _), desk) = (paid_twice(&market).await, Desk::sign_in(&market.api).await);
    let refund = desk.link(&order_page(&order), "/admin/do/refund").await;
    says(&desk.page(&refund).await, &["also paid an extra 19.99 USD", "Go to the surplus"]);
    let case = desk.link(&refund, "/admin/cases/").await;
    let [dismiss, refund_surplus] =
        [desk.link(&case, "/admin/do/case-dismiss").await, desk.link(&case, "/admin/do/case-refund").await];
    let stale = desk.page(&refund_surplus).await;
    says(&stale, &["refund 19.99 USD"]);

    // Part of the surplus is refunded at the channel while that page is open.
    let at_clink = Created {
        session: market.api.file(&order).await["sessions"][0]["provider_ref"].as_str().unwrap().into(),
        ..order.clone()
    };
    act_and_wait(&market.sandbox.clink, &at_clink, Act::Refund).await;
    says(&desk.page(&dismiss).await, &["You keep 14.99 USD"]);
    let (status, fresh) = desk.submit(&refund_surplus, &stale, &[("note", "twice")]).await;
    says(&fresh, &["nothing was done", "refund 14.99 USD"]);
    assert_eq!(status, 409);
    let (_, page) = desk.submit(&refund_surplus, &fresh, &[("note", "twice")]).await;
    says(&page, &["A refund of 14.99 USD is under way", "of the surplus"]);
    assert!(!page.contains("of the payment") && !desk.page(&refund).await.contains("extra"));
}

#[tokio::test]
async fn a_usdt_refund_says_that_nothing_is_sent_and_leads_to_the_step_by_hand() {
    let market = Market::open(&[POLLING]).await;
    let (order, desk) = (market.sell(&market.sandbox.tron, "usdt").await, Desk::sign_in(&market.api).await);
    let refund = desk.link(&order_page(&order), "/admin/do/refund").await;
    let form = desk.page(&refund).await;
    says(&form, &["Nothing is sent"]);
    let (_, page) = desk.submit(&refund, &form, &[("amount", "5")]).await;
    says(&page, &["Nothing has been sent", "A refund of 5.000000 USDT has not been sent"]);
    assert!(!page.contains(GREEN));
    let record = desk.link(&desk.link(&order_page(&order), "/admin/cases/").await, "/admin/do/case-refund").await;
    let form = desk.page(&record).await;
    says(&form, &["5.000000 USDT is booked as refunded"]);
    let payment = market.api.file(&order).await["payment"]["attempt_ref"].as_str().unwrap().to_owned();
    let fields = [("reference", payment.split(':').next().unwrap()), ("note", "sent")];
    says(&desk.submit(&record, &form, &fields).await.1, &["give the id of the transfer that you made"]);
    assert_eq!(desk.submit(&record, &form, &[("reference", "tx1"), ("note", "sent")]).await.0, 303);
    market.told(&order, "refund.succeeded").await;
}

#[tokio::test]
async fn the_refund_form_after_back_makes_the_same_refund_or_asks() {
    let rig = Rig::start().await;
    let (order, desk) = (rig.paid_order().await, Desk::sign_in(&rig.api).await);
    let path = desk.link(&order_page(&order), "/admin/do/refund").await;
    let refunds = async || list(&rig.api.file(&order).await["refunds"]).len();
    let mut ticked = String::new();
    for made in 1..=3 {
        let form = desk.page(&path).await;
        if made > 1 {
            says(&form, &["A refund of 5.00 USD was already started", "name=\"amount\" value=\"\""]);
            // The browser has put back what was typed, and the tick of the page before.
            let (status, page) = desk.submit(&path, &form, &[("amount", "5"), ("another", &ticked)]).await;
            assert!(status == 409 && page.contains("tick the box") && refunds().await == made - 1);
            ticked = between(&form, "name=\"another\" value=\"", "\"").to_owned();
        }
        let fields = [("amount", "5"), ("another", &ticked)];
        says(&desk.submit(&path, &form, &fields).await.1, &["queued for the channel"]);
        says(&desk.submit(&path, &form, &fields).await.1, &["No further one was made"]);
        assert_eq!(refunds().await, made);
    }
}

#[tokio::test]
async fn disputes_are_listed_by_deadline_and_counted_in_the_consoles_zone() {
    let market = Market::open(&[TEAM]).await;
    let (stripe, desk) = (&market.sandbox.stripe, Desk::sign_in(&market.api).await);
    let mut orders = Vec::new();
    // An inquiry that becomes a chargeback has a later deadline.
    for acts in [&[Act::Dispute, Act::Win][..], &[Act::Inquire, Act::Dispute], &[Act::Dispute]] {
        let order = market.sell(stripe, "stripe").await;
        for what in acts {
            act_and_wait(stripe, &order, *what).await;
        }
        orders.insert(0, order.no);
    }
    let disputes = market.api.admin("disputes").await.data();
    assert_eq!(
        (column(&disputes, "order_no"), column(&disputes, "outcome")),
        (orders.iter().map(String::as_str).collect(), vec!["null", "null", "won"])
    );
    let due: paylatch_gateway::api::Time = serde_json::from_value(disputes[0]["evidence_due_at"].clone()).unwrap();
    let in_shanghai = paylatch_gateway::api::Time(due.0 + 8 * HOUR).to_string();
    let page = desk.page("/admin/disputes").await;
    assert!(orders.iter().map(|no| page.find(no).unwrap()).is_sorted());
    says(&page, &[&in_shanghai, "Asia/Shanghai"]);
    says(&desk.page("/admin").await, &["Open disputes</span><strong>2<", &in_shanghai]);
    says(&market.api.printed(&["disputes"]).await, &[&orders[0]]);
}

#[tokio::test]
async fn tasks_show_their_events_can_be_filtered_and_a_retry_says_when_nothing_runs() {
    let rig = Rig::start().await;
    let (order, desk) = (rig.paid_order().await, Desk::sign_in(&rig.api).await);
    let others = [rig.paid_order().await, rig.paid_order().await];
    for event in events(&rig.clink, &order, Act::Refund) {
        rig.send(&event).await;
    }
    rig.run(rig.api.task(&order, "confirm_refund").await["key"].as_str().unwrap()).await;
    let deliveries = rig.api.all("tasks?kind=deliver&system=shop&limit=1").await;
    assert_eq!(column(&deliveries, "order_no"), [&order.no, &others[1].no, &others[0].no, &order.no]);
    assert_eq!(rig.api.all("tasks?system=another").await, json!([]));
    for query in ["tasks?kind=webhook", "orders?kind=deliver"] {
        assert_eq!(rig.api.admin(query).await.error(), (400, "bad_request"));
    }
    let page = desk.page("/admin/tasks?kind=deliver&system=shop").await;
    says(&page, &["<code>payment.succeeded</code>", "<code>refund.succeeded</code>"]);
    assert!(!page.contains("<td>Poll session"));

    let retry = async |task: String| {
        let path = format!("/admin/do/retry?target={task}");
        desk.submit(&path, &desk.page(&path).await, &[]).await.1
    };
    says(&retry(format!("deliver:{}:2", order.no)).await, &["Nothing is sent yet: it waits for an earlier webhook"]);
    says(&retry(order.delivery()).await, &["queued to run now"]);
    let key = order.delivery().parse().unwrap();
    rig.decide(|draft| paylatch_domain::rules::outbox::claim(draft, &key, FencingToken(1))).await;
    says(&retry(order.delivery()).await, &["the task is running already"]);
}

#[tokio::test]
async fn a_search_finds_every_id_that_an_orders_page_prints_in_any_case_and_a_sku() {
    let market = Market::open(&[]).await;
    let (stripe, desk) = (&market.sandbox.stripe, Desk::sign_in(&market.api).await);
    market.buy(json!({ "method": "clink" })).await;
    let (order, _) =
        market.buy(json!({ "method": "stripe", "items": [{ "sku": "pro_year" }, { "sku": "mug" }] })).await;
    act(stripe, &order, Act::Pay);
    market.fulfilled(&order).await;
    market.refund(&order, "ticket_7", 100).await;
    market.told(&order, "refund.succeeded").await;
    act(stripe, &order, Act::Dispute);
    market.told(&order, "dispute.opened").await;

    let page = desk.page(&order_page(&order)).await;
    let printed = regex_lite::Regex::new(r"<bdi>(\w+_\w+)</bdi>").unwrap();
    let mut ids: Vec<_> = printed.captures_iter(&page).map(|found| found[1].to_owned()).collect();
    for start in ["cs_", "pi_", "re_", "du_", "rf_", "evt_pl_", "ticket_"] {
        assert!(ids.iter().any(|id| id.starts_with(start)), "no {start} in {ids:?}");
    }
    let charge = stripe.books().intent_of(&order.session)["latest_charge"].as_str().unwrap().to_owned();
    ids.extend([charge, order.no.to_uppercase(), order.delivery(), "mug".into(), "MUG".into()]);
    for id in ids {
        assert_eq!(column(&market.api.all(&format!("orders?q={id}")).await, "order_no"), [&order.no], "{id}");
    }
    assert_eq!(list(&market.api.all("orders?q=pro_year&limit=1").await).len(), 2);
    says(&desk.page("/admin/orders?q=mug").await, &["8.50 USD", &order.no]);
    stripe.switches().fail_calls = true;
    assert_eq!(market.api.all("orders?q=ch_1").await, json!([]));
}

#[tokio::test]
async fn the_books_say_what_differs_and_lead_back_and_on() {
    let market = Market::open(&[]).await;
    let (clink, desk, day) = (&market.sandbox.clink, Desk::sign_in(&market.api).await, today("clink").await);
    let order = market.sell(clink, "clink").await;
    drop(events(clink, &order, Act::Refund));
    let path = format!("/admin/do/reconcile?target=clink-sandbox/{day}");
    let form = desk.page(&path).await;
    says(&form, &["href=\"/admin/books\">Go back"]);
    assert_eq!(desk.submit(&path, &form, &[]).await.0, 303);
    market.cases(1).await;
    let path = format!("/admin/books/clink-sandbox/{day}");
    let page = desk.page(&path).await;
    says(&page, &["the channel shows a refund of it that our books lack"]);
    assert_eq!(page.matches("19.99 USD").count(), 1);
    says(&desk.page(&desk.link(&path, "/admin/cases/").await).await, &["Statement differs"]);
}

#[tokio::test]
async fn no_address_under_admin_answers_with_json() {
    let rig = Rig::start().await;
    let paths = [
        "",
        "/",
        "/x",
        "/x/y/z",
        "/orders/",
        "/orders/%ff",
        "/orders?limit=x",
        "/orders?status=x",
        "/cases/%00",
        "/books/a/b",
        "/do/x",
        "/do/refund",
        "/sign-in",
        "/sign-out",
        "/report?month=13",
        "/ledger.csv?to=1",
        "/products?page=-1",
        "/product?sku=x",
    ];
    for is_down in [false, true] {
        rig.dynamodb.inject(move |_| if is_down { Fault::Down } else { Fault::None });
        for (path, token) in paths.iter().flat_map(|path| [(path, "admin-token"), (path, "")]) {
            for method in [reqwest::Method::GET, reqwest::Method::POST, reqwest::Method::DELETE] {
                let request = rig.api.http.request(method.clone(), format!("{}/admin{path}", rig.api.url));
                let reply = request.bearer_auth(token).send().await.unwrap();
                let is_page =
                    reply.headers().get("content-type").is_some_and(|kind| kind == "text/html; charset=utf-8");
                assert!(is_page || reply.status() == 303, "{method} {path}");
            }
        }
    }
}

#[tokio::test]
async fn the_console_speaks_chinese_when_asked_and_has_a_chinese_name_for_every_word() {
    let market = Market::idle(&[]).await;
    let ((order, _), desk) = (paid_twice(&market).await, Desk::sign_in(&market.api).await);
    let reply = desk.get(&format!("{}?lang=zh", order_page(&order))).await;
    let cookie = reply.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned();
    says(&reply.text().await.unwrap(), &["lang=\"zh-Hans\"", "重复支付", "已支付 19.99 USD", "?lang=en"]);
    for (name, value, is_chinese) in
        [("cookie", cookie.as_str(), true), ("accept-language", "zh-CN,en", true), ("accept-language", "en,zh", false)]
    {
        let request = market.api.http.get(format!("{}/admin", market.api.url)).header(name, value);
        assert_eq!(request.send().await.unwrap().text().await.unwrap().contains("登录"), is_chinese);
    }

    fn all<T: VariantArray + ToString>() -> Vec<String> {
        T::VARIANTS.iter().map(T::to_string).collect()
    }
    let statuses = Kind::VARIANTS.iter().filter(|kind| !matches!(kind, Kind::Entry | Kind::Audit));
    let statuses = statuses
        .flat_map(|kind| paylatch_store::StatusIndex::statuses(*kind))
        .map(|status| status.to_string())
        .collect();
    let words = [
        all::<Reason>(),
        all::<TaskKind>(),
        all::<Action>(),
        all::<AuditAction>(),
        all::<Role>(),
        all::<OrderRole>(),
        all::<EndReason>(),
        all::<Fulfillment>(),
        all::<DisputeStage>(),
        all::<DisputeOutcome>(),
        all::<Unreconciled>(),
        statuses,
    ];
    let names = format!("\n{}", include_str!("../../../functions/admin/assets/names.tsv"));
    let lacking: Vec<_> = words.concat().into_iter().filter(|word| !names.contains(&format!("\n{word}\t"))).collect();
    assert_eq!(lacking, [""; 0]);
}

#[tokio::test]
async fn the_command_line_prints_no_direction_override_or_control_character_of_a_users() {
    let rig = Rig::start().await;
    let text = "a\u{202e}b\u{2066}c\u{200f}d";
    let metadata = json!({ "key\u{202e}\u{1b}[2J": ["\u{9b}31m\u{202d}"], "text": "\u{1b}]0;x\u{7}\u{7f}\u{85}" });
    let order = rig.api.order(json!({ "biz_ref": text, "customer": { "id": text }, "metadata": metadata })).await;
    rig.send(&rig.success(&order)).await;
    rig.api.printed(&["refunds", "create", &order.no, "--ref", text, "--reason", text]).await;
    let ledger = ["ledger", "--from", "2020-01-01", "--to", "2099-01-01"];
    let unknown = ["tasks", "list", "--status", text];
    for command in [
        &["orders", "list"][..],
        &["orders", "show", &order.no],
        &["refunds", "list", &order.no],
        &["audit"],
        &ledger,
        &unknown,
    ] {
        for flags in [&[][..], &["--json"]] {
            let (_, output, errors) = rig.api.command(&std::env::temp_dir(), &[command, flags].concat()).await;
            let is_unsafe = |one: char| {
                (one.is_control() && !"\r\n".contains(one)) || "\u{202e}\u{202d}\u{2066}\u{200f}".contains(one)
            };
            assert!(!output.contains(is_unsafe) && !errors.contains(is_unsafe), "{command:?} {output:?} {errors:?}");
        }
    }
    let shown: Value = rig.api.printed(&["orders", "show", &order.no, "--json"]).await.parse().unwrap();
    assert_eq!(shown["biz_ref"], text);
}
