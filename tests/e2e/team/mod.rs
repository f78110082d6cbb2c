//! The gateway as a team uses it: named operators, screens that say what is so, and a month that can be closed.

mod catalogue;
mod erasure;
mod month;
mod roles;
mod screens;

use crate::{console::Desk, rig::*};

const ROLES: [&str; 4] = ["viewer", "support", "finance", "admin"];

/// An edit that adds an operator for each role, named after it, and one whose refunds have a limit.
const TEAM: (&str, &str) = (
    "[pay_page]",
    r#"time_zone = "Asia/Shanghai"
operators = [
  { name = "viewer-1", role = "viewer", token = "token-of-the-operator-viewer" },
  { name = "support-1", role = "support", token = "token-of-the-operator-support" },
  { name = "finance-1", role = "finance", token = "token-of-the-operator-finance" },
  { name = "admin-1", role = "admin", token = "token-of-the-operator-admin" },
  { name = "junior-1", role = "support", token = "token-of-the-operator-junior", max_refund = { USD = "25" } },
]
[pay_page]"#,
);

fn token(who: &str) -> String {
    format!("token-of-the-operator-{who}")
}

async fn post_as(api: &Api, who: &str, path: &str, body: Value) -> Answer {
    answer(api.unsigned(&format!("/api/v2/admin/{path}"), body).bearer_auth(token(who))).await
}

#[track_caller]
fn says(page: &str, texts: &[&str]) {
    for text in texts {
        assert!(page.contains(text), "no {text} in {}", page.split("<main>").last().unwrap());
    }
}

fn order_page(order: &Created) -> String {
    format!("/admin/orders/{}", order.no)
}

/// An order that has been paid at Stripe, and then again at Clink. Gives the key of its case too.
async fn paid_twice(market: &Market) -> (Created, String) {
    let (at_clink, _) = market.buy(json!({ "method": "clink" })).await;
    let order = market.follow(&market.api.act(&at_clink.no, "retry", json!({ "method": "stripe" })).await.data()).await;
    act_and_wait(&market.sandbox.stripe, &order, Act::Pay).await;
    act_and_wait(&market.sandbox.clink, &at_clink, Act::Pay).await;
    let key = market.api.file(&order).await["cases"][0]["key"].as_str().unwrap().to_owned();
    (order, key)
}
