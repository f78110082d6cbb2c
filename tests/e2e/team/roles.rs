//! What each role may do, and the record of what was done.

use std::collections::BTreeSet;

use super::*;

/// The operations that every role has, that support also has, and that finance also has. Only admin has the rest.
const OF_ALL: &str = "listOrders getOrderFile listSubscriptions getSubscriptionFile listPurchases listCases getCase listTasks \
                      listEvents listOutages listDisputes listAllProducts";
const OF_SUPPORT: &str = "askChannel refundAsOperator resolveCase reopenCase retryTask redeliver cancelAsOperator";
const OF_FINANCE: &str = "listLedger getReport reconcile getReconciliation uploadRows getSetup";

fn may(role: &str, name: &str, [all, support, finance]: [&str; 3]) -> bool {
    let has = |names: &str| names.split_whitespace().any(|one| one == name);
    role == "admin" || has(all) || (role == "support" && has(support)) || (role == "finance" && has(finance))
}

#[tokio::test]
async fn every_operator_route_is_tried_with_every_role() {
    let market = Market::idle(&[TEAM]).await;
    let document = market.api.get("/api/v2/openapi.json").await.body;
    let routes = document["paths"].as_object().unwrap().iter().filter(|(path, _)| path.starts_with("/api/v2/admin/"));
    let mut tried = 0;
    for (path, operations) in routes {
        let url = format!("{}{}", market.api.url, path.replace("{date}", "2026-01-31").replace(['{', '}'], ""));
        for (method, operation) in operations.as_object().unwrap() {
            let request = || market.api.http.request(method.to_uppercase().parse().unwrap(), &url).body("{}");
            let id = operation["operationId"].as_str().unwrap();
            for role in ROLES {
                let answer = answer(request().bearer_auth(token(role))).await;
                let is_allowed = may(role, id, [OF_ALL, OF_SUPPORT, OF_FINANCE]);
                assert_eq!(answer.error() == (403, "forbidden"), !is_allowed, "{role} {id}: {}", answer.body);
                assert!(answer.status != 401 && answer.status < 500, "{role} {id}");
            }
            for wrong in [API_KEY, "token-of-the-operator-nobody"] {
                assert_eq!(answer(request().bearer_auth(wrong)).await.status, 401, "{id}");
            }
            tried += 1;
        }
    }
    assert!(tried >= 37, "{tried}");
}

/// The names in an enum of the console's, in kebab case.
fn variants(source: &str, name: &str) -> Vec<String> {
    let kebab =
        |variant: &str| regex_lite::Regex::new("(.)([A-Z])").unwrap().replace_all(variant, "$1-$2").to_lowercase();
    crate::console::between(source, &format!("pub enum {name} {{"), "}")
        .split(',')
        .map(str::trim)
        .filter(|one| !one.is_empty())
        .map(kebab)
        .collect()
}

#[tokio::test]
async fn every_console_page_and_action_is_tried_with_every_role() {
    let market = Market::idle(&[TEAM]).await;
    let (order, _) = paid_twice(&market).await;
    let acts = variants(include_str!("../../../functions/admin/src/console/act.rs"), "Act");
    let routes = include_str!("../../../functions/admin/src/console/mod.rs").split(".route(\"/admin/").skip(1);
    let pages: BTreeSet<_> =
        routes.map(|rest| rest.split('"').next().unwrap()).filter(|page| !page.contains("{act}")).collect();
    let of_all = " sign-in sign-out orders orders/{order_no} subscriptions subscriptions/{subscription_no} cases cases/{key} \
                  disputes tasks events products products.csv console.css {*other}";
    let of_support = "case-accept case-attach case-refund case-record case-release case-dismiss case-reopen refund retry \
                      retry-all redeliver ask cancel-at-period-end cancel-now";
    let grants = [of_all, of_support, "books books/{account}/{date} report ledger.csv reconcile"];
    assert!(acts.len() >= 23 && pages.len() >= 23);

    let before = market.rows().await;
    for role in ROLES {
        let desk = Desk::with_token(&market.api, &token(role)).await;
        let front = desk.page("/admin").await;
        for page in pages.iter().filter(|page| !page.is_empty()) {
            let status = desk.get(&format!("/admin/{}", page.replace(['{', '}', '*'], ""))).await.status();
            assert_eq!(status == 403, !may(role, page, grants), "{role} {page}");
        }
        for page in ["product", "promotions", "codes"] {
            assert_eq!(
                desk.submit(&format!("/admin/{page}"), &front, &[]).await.0 == 403,
                role != "admin",
                "{role} {page}"
            );
        }
        for act in &acts {
            let path = format!("/admin/do/{act}");
            let statuses = [desk.get(&path).await.status().as_u16(), desk.submit(&path, &front, &[]).await.0];
            assert_eq!(statuses.map(|status| status == 403), [!may(role, act, grants); 2], "{role} {act}");
        }
        // No page offers what its reader may not do.
        for page in [
            "/admin",
            &order_page(&order),
            "/admin/tasks",
            "/admin/products",
            &desk.link(&order_page(&order), "/admin/cases/").await,
        ] {
            let page = desk.page(page).await;
            for link in page
                .split("href=\"/admin/")
                .skip(1)
                .map(|rest| rest.split('"').next().unwrap())
                .collect::<BTreeSet<_>>()
            {
                assert_ne!(desk.get(&format!("/admin/{link}")).await.status(), 403, "{role} {link}");
            }
        }
        assert_eq!(front.contains("Money in"), may(role, "report", grants));
    }
    assert_eq!(market.rows().await, before);
}

#[tokio::test]
async fn a_limit_counts_all_of_an_orders_refunds_and_allows_no_other_currency() {
    let market = Market::idle(&[TEAM]).await;
    let (order, case) = paid_twice(&market).await;
    let refund = async |order: &Created, name: &str, minor: u64, currency: &str| {
        let body = json!({ "order_no": order.no, "biz_refund_ref": name, "amount_minor": minor, "currency": currency });
        post_as(&market.api, "junior", "refunds", body).await
    };
    let resolve = async |who| {
        post_as(&market.api, who, "cases/resolve", json!({ "key": case, "action": "refund", "note": "n" })).await
    };
    market.refund(&order, "by-the-shop", 400).await;
    refund(&order, "a", 101, "USD").await.data();
    assert_eq!(resolve("junior").await.status, 200, "4.00, 1.01 and 19.99 are exactly the limit");
    let before = market.rows().await;
    let over = refund(&order, "b", 1, "USD").await;
    assert!(over.error() == (403, "forbidden") && over.message().contains("25.00 USD"));
    assert_eq!(refund(&order, "a", 101, "USD").await.status, 200, "a repeat adds nothing");
    assert_eq!(market.rows().await, before);

    let (other, case) = paid_twice(&market).await;
    let at_once = join_all(["x", "y"].map(async |name| refund(&other, name, 502, "USD").await.status)).await;
    assert_eq!(at_once, [200, 200]);
    let body = json!({ "key": case, "action": "refund", "note": "n" });
    assert_eq!(post_as(&market.api, "junior", "cases/resolve", body.clone()).await.error(), (403, "forbidden"));
    post_as(&market.api, "support", "cases/resolve", body).await.data();

    let (in_yuan, _) = market.buy(json!({ "method": "alipay" })).await;
    act_and_wait(&market.sandbox.alipay, &in_yuan, Act::Pay).await;
    assert!(refund(&in_yuan, "c", 1, "CNY").await.message().contains("no refund in CNY"));
}

#[tokio::test]
async fn each_change_has_one_audit_entry_in_its_own_commit_and_nothing_else_has_any() {
    let market = Market::idle(&[TEAM]).await;
    let (order, case) = paid_twice(&market).await;
    let (subscription, _) = market.subscribe_with_card("c1").await;
    market.receiver.answer("shop", 500, "");
    market.run(&order.delivery()).await;
    let product =
        json!({ "products": [{ "sku": "new", "name": "New", "prices": [{ "currency": "USD", "amount_minor": 1 }] }] });
    let refund =
        json!({ "order_no": order.no, "biz_refund_ref": "r", "amount_minor": 1, "currency": "USD", "reason": "why" });
    let day = today("stripe").await;
    let steps = [
        ("support", "refunds".to_owned(), refund.clone(), "refund", order.no.clone()),
        ("support", "cases/resolve".into(), json!({ "key": case, "action": "dismiss" }), "resolve_case", case.clone()),
        ("support", "cases/reopen".into(), json!({ "key": case }), "reopen_case", case.clone()),
        ("support", format!("orders/{}/query", order.no), json!({}), "ask_channel", order.no.clone()),
        ("support", "tasks/retry".into(), json!({ "key": order.delivery() }), "retry_task", order.delivery()),
        ("support", "tasks/retry".into(), json!({ "system": "shop" }), "retry_all", "system:shop".into()),
        ("admin", "tasks/dismiss".into(), json!({ "key": order.delivery() }), "dismiss_task", order.delivery()),
        (
            "support",
            "events/redeliver".into(),
            json!({ "id": format!("evt_{}_1", order.no) }),
            "redeliver",
            format!("evt_{}_1", order.no),
        ),
        (
            "admin",
            format!("subscriptions/{subscription}/free-days"),
            json!({ "days": 1, "reference": "g" }),
            "give_free_days",
            subscription.clone(),
        ),
        (
            "support",
            format!("subscriptions/{subscription}/cancel"),
            json!({}),
            "cancel_subscription",
            subscription.clone(),
        ),
        (
            "finance",
            "reconciliations".into(),
            json!({ "account": "stripe-sandbox", "date": day }),
            "reconcile",
            format!("stripe-sandbox:{day}"),
        ),
        ("admin", "products".into(), product.clone(), "put_products", "new".into()),
        (
            "admin",
            "promotions".into(),
            json!({ "promotions": [{ "code": "TEN", "percent_off": 10 }] }),
            "put_promotions",
            "TEN".into(),
        ),
        ("admin", "code-batches".into(), json!({ "sku": "mug", "count": 1 }), "create_codes", String::new()),
    ];
    for (count, (who, path, mut body, action, subject)) in (1..).zip(steps) {
        if action != "refund" {
            body["note"] = "why".into();
        }
        market.pass(Duration::from_millis(2));
        market.dynamodb.take_calls();
        // Even if the commit's reply is lost.
        market.dynamodb.inject_when(2, |call| call.commits("audit#"), Fault::LoseReply);
        let method = if action.starts_with("put_") { reqwest::Method::PUT } else { reqwest::Method::POST };
        let request = market.api.http.request(method, format!("{}/api/v2/admin/{path}", market.api.url));
        let reply = answer(request.bearer_auth(token(who)).json(&body)).await.data();
        let subject = reply["batch_no"].as_str().unwrap_or(&subject);
        assert!(
            market.dynamodb.take_calls().iter().any(|call| call.commits("audit#") && call.puts().len() > 1),
            "{action}"
        );
        let trail = market.api.all("audit?limit=5").await;
        assert_eq!(list(&trail).len(), count, "{action}");
        has(&trail[0], json!({ "operator": format!("{who}-1"), "action": action, "subject": subject, "note": "why" }));
    }

    let trail = market.api.all("audit").await;
    post_as(&market.api, "support", "refunds", refund).await.data();
    market.api.put("products", product).await.data();
    assert_eq!(post_as(&market.api, "viewer", "cases/reopen", json!({ "key": case })).await.status, 403);
    assert_eq!(post_as(&market.api, "support", "cases/reopen", json!({ "key": case, "note": " " })).await.status, 400);
    market.refund(&order, "by-the-shop", 1).await;
    assert_eq!(market.api.all("audit").await, trail);

    has(&market.api.file(&order).await["refunds"][0], json!({ "reason": "why", "operator": "support-1" }));
    let desk = Desk::with_token(&market.api, &token("viewer")).await;
    says(&desk.page(&order_page(&order)).await, &["reason: why", "by support-1"]);
    says(&market.api.printed(&["audit"]).await, &["finance-1", "put_promotions"]);
    market.api.printed(&["orders", "query", &order.no, "--why", "she wrote again"]).await;
    has(&market.api.all("audit").await[0], json!({ "operator": "admin", "note": "she wrote again" }));
}

#[tokio::test]
async fn signing_out_ends_that_session_and_no_other() {
    let market = Market::idle(&[TEAM]).await;
    let (stolen, other) = (
        Desk::with_token(&market.api, &token("support")).await,
        Desk::with_token(&market.api, &token("support")).await,
    );
    let page = stolen.page("/admin").await;
    says(&page, &["support-1"]);
    assert_eq!(stolen.submit("/admin/sign-out", &page, &[]).await.0, 303);
    assert_eq!((stolen.get("/admin").await.status().as_u16(), other.get("/admin").await.status().as_u16()), (401, 200));
}

#[tokio::test]
async fn a_wrong_sign_in_is_logged_and_counted_without_the_token() {
    let (folder, port) = (tempfile::tempdir().unwrap(), steady_port());
    let dev = Dev::start_with(folder.path(), port, &[], &[("PAYLATCH_METRICS", "stack")]).await;
    let api = Api::new(&format!("http://127.0.0.1:{port}"));
    let form =
        api.http.post(format!("{}/admin/sign-in", api.url)).header("content-type", "application/x-www-form-urlencoded");
    assert_eq!(answer(form.body("token=hunter2")).await.status, 401);
    assert_eq!(answer(api.unsigned("/api/v2/admin/refunds", "{}").bearer_auth("hunter2")).await.status, 401);
    assert_eq!(api.get("/admin").await.status, 401);
    let log = dev.log();
    assert_eq!(
        [
            log.matches("wrong sign-in").count(),
            log.matches("\"WrongSignIns\":1").count(),
            log.matches("hunter2").count()
        ],
        [2, 2, 0]
    );
}

#[tokio::test]
async fn a_refund_form_offers_what_its_operator_may_and_is_not_taken_for_another_operators() {
    let market = Market::idle(&[TEAM]).await;
    let (order, _) = market.buy(json!({ "method": "clink", "quantity": 2 })).await;
    act_and_wait(&market.sandbox.clink, &order, Act::Pay).await;
    let (admin, junior) = (Desk::sign_in(&market.api).await, Desk::with_token(&market.api, &token("junior")).await);
    says(&junior.page(&order_page(&order)).await, &["Refund up to 25.00 USD"]);
    let path = admin.link(&order_page(&order), "/admin/do/refund").await;
    let stale = admin.page(&path).await;
    assert_eq!(junior.submit(&path, &junior.page(&path).await, &[("amount", "25")]).await.0, 303);
    assert!(!junior.page(&order_page(&order)).await.contains("Refund up to"));
    let (status, page) = admin.submit(&path, &stale, &[("amount", "10")]).await;
    assert!(status == 409 && page.contains("A refund of 25.00 USD was already started"), "{page}");

    let product = json!({ "sku": "mug", "name": "Mug", "prices": [{ "currency": "USD", "amount_minor": 90 }] });
    let request = market.api.http.put(format!("{}/api/v2/admin/products", market.api.url)).bearer_auth(token("admin"));
    answer(request.body(json!({ "products": [product] }).to_string())).await.data();
    let trail = market.api.all("audit").await;
    let details = column(&trail, "detail");
    assert!(details[0].contains("8.50 USD") && details[0].ends_with(" -> 0.90 USD"), "{details:?}");
    assert!(details[1].starts_with("rf_") && details[1].ends_with(" 25.00 USD"), "{details:?}");
}
