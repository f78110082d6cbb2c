//! The console, as a browser would use it.

use crate::rig::*;

pub struct Desk<'a> {
    api: &'a Api,
    cookie: String,
}

async fn post(api: &Api, path: &str, headers: &[(&str, &str)], form: &[(&str, &str)]) -> reqwest::Response {
    let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
    let request = api
        .http
        .post(format!("{}{path}", api.url))
        .header("content-type", "application/x-www-form-urlencoded")
        .body(body);
    headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).send().await.unwrap()
}

pub fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).unwrap_or_else(|| panic!("no {start} in {text}")).1.split(end).next().unwrap()
}

impl<'a> Desk<'a> {
    pub async fn sign_in(api: &'a Api) -> Self {
        Self::with_token(api, "admin-token").await
    }

    pub async fn with_token(api: &'a Api, token: &str) -> Self {
        let reply = post(api, "/admin/sign-in", &[], &[("token", token), ("next", "//elsewhere.example")]).await;
        let cookie = reply.headers()["set-cookie"].to_str().unwrap();
        assert!(
            reply.headers()["location"] == "/admin"
                && cookie.contains("HttpOnly; SameSite=Lax")
                && !cookie.contains(token)
        );
        Self { api, cookie: cookie.split(';').next().unwrap().to_owned() }
    }

    pub async fn get(&self, path: &str) -> reqwest::Response {
        self.api.http.get(format!("{}{path}", self.api.url)).header("cookie", &self.cookie).send().await.unwrap()
    }

    /// Follows a redirect.
    pub async fn page(&self, path: &str) -> String {
        let reply = self.get(path).await;
        let reply =
            if reply.status() == 303 { self.get(reply.headers()["location"].to_str().unwrap()).await } else { reply };
        assert_eq!(reply.status(), 200, "{path}");
        reply.text().await.unwrap()
    }

    /// Sends the form of a page that has been loaded, with its hidden fields. Gives the status, and the page that follows.
    pub async fn submit(&self, path: &str, page: &str, fields: &[(&str, &str)]) -> (u16, String) {
        let hidden = regex_lite::Regex::new(r#"type="hidden" name="(\w+)" value="([^"]*)""#).unwrap();
        let hidden = hidden.captures_iter(page).map(|found| found.extract().1).map(|[name, value]| (name, value));
        let form: std::collections::BTreeMap<_, _> = hidden.chain(fields.iter().copied()).collect();
        let reply = post(self.api, path, &[("cookie", &self.cookie)], &Vec::from_iter(form)).await;
        match reply.headers().get("location") {
            Some(next) => (303, self.get(next.to_str().unwrap()).await.text().await.unwrap()),
            None => (reply.status().as_u16(), reply.text().await.unwrap()),
        }
    }

    /// The path of the page's first link that starts so.
    pub async fn link(&self, page: &str, start: &str) -> String {
        format!("{start}{}", between(&self.page(page).await, &format!("href=\"{start}"), "\""))
    }

    /// Sends a page's own form so many times at once. Gives each status and body.
    pub async fn send_form(&self, path: &str, fields: &[(&str, &str)], times: usize) -> Vec<(u16, String)> {
        let form = self.page(path).await;
        let value_of = |name| Some((name, form.split_once(&format!("name=\"{name}\" value=\""))?.1.split('"').next()?));
        let fields: Vec<_> = ["seal", "once"].into_iter().filter_map(value_of).chain(fields.iter().copied()).collect();
        let send = async |_| {
            let reply = post(self.api, path, &[("cookie", &self.cookie)], &fields).await;
            (reply.status().as_u16(), reply.text().await.unwrap())
        };
        join_all((0..times).map(send)).await
    }

    /// Follows the link to an act on a page, and sends its form so many times. Gives the last status and body.
    pub async fn confirm(&self, page: &str, act: &str, fields: &[(&str, &str)], times: usize) -> (u16, String) {
        let path = format!("/admin/do/{act}?{}", between(&self.page(page).await, &format!("/admin/do/{act}?"), "\""));
        let form = self.page(&path).await;
        let hidden =
            ["seal", "target", "once"].map(|name| (name, between(&form, &format!("name=\"{name}\" value=\""), "\"")));
        let (headers, fields) =
            ([("cookie", self.cookie.as_str()), ("sec-fetch-site", "same-origin")], [&hidden, fields].concat());
        let reply = join_all((0..times).map(|_| post(self.api, &path, &headers, &fields))).await.pop().unwrap();
        (reply.status().as_u16(), reply.text().await.unwrap())
    }
}

#[tokio::test]
async fn nothing_shows_without_the_token_and_no_other_site_can_act() {
    let rig = Rig::start().await;
    let (order, desk) = (rig.paid_order().await, Desk::sign_in(&rig.api).await);
    let (claim, seal) = desk.cookie.rsplit_once('.').unwrap();
    let expired =
        format!("paylatch_console=1.x.{}", paylatch_gateway::http::signing::seal("admin-token", "cookie", "1.x"));
    for cookie in [String::new(), format!("{claim}0.{seal}"), expired] {
        let stranger = Desk { api: &rig.api, cookie };
        for path in [
            "",
            "/orders",
            "/cases",
            "/tasks",
            "/events",
            "/products",
            &format!("/orders/{}", order.no),
            "/cases/k",
            "/do/ask?target=x",
        ] {
            let reply = stranger.get(&format!("/admin{path}")).await;
            assert!(reply.status() == 401 && reply.text().await.unwrap().contains("Admin token"));
        }
    }
    assert_eq!(post(&rig.api, "/admin/sign-in", &[], &[("token", "wrong")]).await.status(), 401);
    let api_by_cookie = rig.api.http.get(format!("{}/api/v2/admin/orders", rig.api.url)).header("cookie", &desk.cookie);
    assert_eq!(answer(api_by_cookie).await.status, 401);

    let (page, others) = (desk.page("/admin").await, Desk::sign_in(&rig.api).await.page("/admin").await);
    let [own, another] = [&page, &others].map(|page| between(page, "name=\"seal\" value=\"", "\""));
    let before = rig.rows().await;
    for (site, seal, status) in
        [("same-origin", "", 403), ("same-origin", another, 403), ("cross-site", own, 401), ("same-site", own, 401)]
    {
        let form = [("seal", seal), ("target", &order.no), ("once", "1"), ("amount", "1")];
        assert_eq!(
            post(&rig.api, "/admin/do/refund", &[("cookie", &desk.cookie), ("sec-fetch-site", site)], &form)
                .await
                .status(),
            status
        );
    }
    desk.page(&format!("/admin/do/refund?target={}&seal={own}&amount=1&once=1", order.no)).await;
    assert_eq!(rig.rows().await, before);
}

#[tokio::test]
async fn one_search_leads_to_one_timeline_that_says_why_the_buyer_has_nothing() {
    let market = Market::open(&[("name = \"shop\"", "name = \"shop\"\nmax_tries = 2")]).await;
    market.receiver.answer("shop", 500, "");
    let (order, _) = market
        .buy(json!({ "method": "stripe", "biz_ref": "<script>x</script>", "customer": { "email": "A@example.com" } }))
        .await;
    act(&market.sandbox.stripe, &order, Act::Pay);
    market.api.until(&order, "fulfillment_status", "failed").await;
    let (desk, intent) = (Desk::sign_in(&market.api).await, market.sandbox.stripe.books().intent_of(&order.session));
    for text in [
        order.no.as_str(),
        "%3Cscript%3Ex%3C/script%3E",
        "+a@example.com",
        &order.session,
        intent["id"].as_str().unwrap(),
    ] {
        let page = desk.page(&format!("/admin/orders?q={text}")).await;
        assert!(
            page.contains("shop never accepted the webhook (it answered with an HTTP error: 500)")
                && !page.contains("<script")
        );
        for line in [
            "Order created",
            "Session 1 at stripe-sandbox",
            "Payment of 19.99 USD",
            "Event payment_intent.succeeded",
            "Webhook payment.succeeded",
        ] {
            assert!(page.contains(line), "{line}");
        }
    }
    assert!(desk.page("/admin/orders?q=%3Cb%3E").await.contains("Nothing has this"));
    assert!(desk.page("/admin").await.contains("Oldest failed tasks"));

    market.receiver.answer("shop", 200, "SUCCESS");
    let path = format!("/admin/orders/{}", order.no);
    assert_eq!(desk.confirm(&path, "retry", &[], 1).await.0, 303);
    market.fulfilled(&order).await;
    desk.confirm(&path, "redeliver", &[], 1).await;
    market.receiver.wait("shop", 4).await;
    assert_eq!(market.api.task(&order, "poll_session").await["status"], "pending");
    desk.confirm(&path, "ask", &[], 1).await;
    eventually("the poll", async || {
        (market.api.task(&order, "poll_session").await["status"] == "succeeded").then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_refund_form_names_a_bad_amount_and_refunds_once_however_often_it_is_sent() {
    let rig = Rig::start().await;
    let (order, desk) = (rig.paid_order().await, Desk::sign_in(&rig.api).await);
    let path = format!("/admin/orders/{}", order.no);
    for (amount, status, said) in
        [("5,00", 400, "not a plain decimal"), ("0", 400, "above zero"), ("20", 409, "19.99 USD is left")]
    {
        let (got, page) = desk.confirm(&path, "refund", &[("amount", amount)], 1).await;
        assert!(got == status && page.contains(said), "{page}");
    }
    assert_eq!(desk.confirm(&path, "refund", &[("amount", "5")], 3).await.0, 303);
    rig.work();
    has(&rig.receiver.wait("shop", 2).await[1].body, json!({ "refunded_amount_minor": 500, "biz_refund_ref": null }));
    assert_eq!(list(&rig.api.file(&order).await["refunds"]).len(), 1);
}

#[tokio::test]
async fn a_transaction_id_finds_its_unmatched_transfer_which_is_attached_with_a_note() {
    let market = Market::open(&[POLLING]).await;
    let (order, _) = market.buy(json!({ "method": "usdt" })).await;
    act(&market.sandbox.tron, &order, Act::Underpay);
    let (case, desk) = (market.cases(1).await[0].clone(), Desk::sign_in(&market.api).await);
    let found = desk.page(&format!("/admin/orders?q={}", case["evidence"]["transaction"].as_str().unwrap())).await;
    let path = format!("/admin/cases/{}", between(&found, "/admin/cases/", "\""));
    let accept = desk.link(&path, "/admin/do/case-accept").await;
    let first = desk.page(&accept).await;
    let (status, unknown) = desk.submit(&accept, &first, &[("order_no", "pl_1")]).await;
    assert!(status == 404 && unknown.contains("no order has this number") && unknown.contains("name=\"order_no\""));
    // Nothing is done until the order's price has been shown.
    let (status, second) = desk.submit(&accept, &first, &[("order_no", &order.no), ("note", "n")]).await;
    let short = ["costs 19.990000 USDT", "short of the price"];
    assert!(status == 200 && short.iter().all(|text| second.contains(text)), "{second}");
    assert_eq!(market.api.view(&order).await["status"], "pending");
    assert_eq!(desk.submit(&accept, &second, &[("order_no", &order.no), ("note", " ")]).await.0, 400);
    assert_eq!(desk.submit(&accept, &second, &[("order_no", &order.no), ("note", "<i>Fee</i>")]).await.0, 303);
    market.fulfilled(&order).await;
    let page = desk.page(&path).await;
    assert!(page.contains("Fee") && !page.contains("<i>") && !page.contains("/admin/do/"));
}

#[tokio::test]
async fn the_overview_adds_up_money_by_currency_and_channel_and_lists_page_by_cursor() {
    let market = Market::open(&[]).await;
    let desk = Desk::sign_in(&market.api).await;
    assert!(desk.page("/admin").await.contains("No money has come"));
    let mut orders = Vec::new();
    for method in ["stripe", "stripe", "clink", "alipay", "clink"] {
        orders.push(market.buy(json!({ "method": method })).await.0);
    }
    orders[..2].iter().for_each(|order| act(&market.sandbox.stripe, order, Act::Pay));
    act(&market.sandbox.clink, &orders[2], Act::Pay);
    act(&market.sandbox.alipay, &orders[3], Act::Pay);
    market.api.act(&orders[4].no, "cancel", json!({})).await.data();
    market.receiver.wait("shop", 5).await;
    market.refund(&orders[0], "r", 500).await;
    market.told(&orders[0], "refund.succeeded").await;
    let page = desk.page("/admin").await;
    for figure in [
        "59.97 USD",
        "stripe: 39.98 USD",
        "clink: 19.99 USD",
        "139.00 CNY",
        "Refunded or lost in disputes: 5.00",
        "80%",
        "4 of 5",
    ] {
        assert!(page.contains(figure), "{figure}");
    }
    let first = desk.page("/admin/orders?limit=3").await;
    let second = desk.page(&format!("/admin/orders?cursor={}", between(&first, "cursor=", "\""))).await;
    let shown = |page: &str| orders.iter().map(|order| page.contains(&order.no)).collect::<Vec<_>>();
    assert_eq!([shown(&first), shown(&second)], [[false, false, true, true, true], [true, true, false, false, false]]);
}
