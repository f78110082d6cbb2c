//! A page of orders, subscriptions, cases, tasks, events or the audit trail; and the search box.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use paylatch_domain::model::*;
use paylatch_gateway::{
    Page, StatusIndex,
    api::{operator::*, purchases::PurchaseRow, requests::ListFilter},
    http::{pages, web::ApiError},
    task_status,
};
use serde::Deserialize;
use strum::VariantArray;

use super::{
    Console, SignedIn,
    act::Act,
    escaped,
    forms::{self, Sent},
    money,
    timeline::action_on,
    tone,
};
use crate::{
    api::{lists, subscriptions},
    auth::Needs,
};

/// The items, in one table for each kind.
#[derive(Template)]
#[template(path = "tables.html")]
pub struct Tables<'a> {
    console: &'a Console,
    orders: Vec<&'a Order>,
    subscriptions: Vec<SubscriptionRow>,
    cases: Vec<CaseView>,
    tasks: Vec<&'a Task>,
    events: Vec<EventView>,
    products: Vec<&'a Product>,
    purchases: Vec<PurchaseRow>,
    audit: Vec<&'a AuditEntry>,
}

impl askama::filters::HtmlSafe for Tables<'_> {}

impl<'a> Tables<'a> {
    pub fn of(console: &'a Console, items: &'a [Item]) -> Self {
        Self {
            console,
            orders: items.iter().filter_map(Order::within).collect(),
            subscriptions: subscriptions::rows(&console.gateway, items),
            cases: all::<Case, _>(items),
            tasks: items.iter().filter_map(Task::within).collect(),
            events: all::<Event, _>(items),
            products: items.iter().filter_map(Product::within).collect(),
            purchases: all::<Mirror, _>(items),
            audit: items.iter().filter_map(AuditEntry::within).collect(),
        }
    }
}

/// What an order's status alone would hide.
pub fn dispute_status(order: &Order) -> Option<&'static str> {
    let open = order.disputes.iter().find(|dispute| dispute.outcome.is_none()).map(|dispute| dispute.stage().into());
    open.or(order.disputes.iter().any(Dispute::is_lost).then_some("charged_back"))
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Query {
    status: String,
    q: String,
    kind: String,
    system: String,
    cursor: String,
    limit: Option<usize>,
}

#[derive(Template)]
#[template(path = "list.html")]
struct List<'a> {
    console: &'a Console,
    kind: Kind,
    query: &'a Query,
    page: Page,
}

impl List<'_> {
    fn title(&self) -> &'static str {
        let console = self.console;
        match self.kind {
            Kind::Subscription => console.t("Subscriptions", "订阅"),
            Kind::Case => console.t("Cases", "工单"),
            Kind::Task => console.t("Tasks", "任务"),
            Kind::Event => console.t("Events", "事件"),
            Kind::Audit => console.t("Audit trail", "审计记录"),
            _ => console.t("Orders", "订单"),
        }
    }

    /// The query for the same list with this status.
    fn with_status(&self, status: &str) -> String {
        let Query { q, kind, system, .. } = self.query;
        let pairs = [("status", status), ("q", q), ("kind", kind), ("system", system)];
        let given = pairs.iter().filter(|(name, value)| *name == "status" || !value.is_empty());
        format!("?{}", given.map(|(name, value)| format!("{name}={}", escaped(value))).collect::<Vec<_>>().join("&"))
    }

    fn task_kinds(&self) -> Vec<String> {
        let listed = TaskKind::VARIANTS.iter().filter(|kind| **kind != TaskKind::RunSubscription);
        let mut kinds: Vec<_> = listed.map(ToString::to_string).collect();
        kinds.sort();
        kinds
    }
}

pub async fn show<P: Needs>(kind: Kind, SignedIn(console, _): SignedIn<P>, query: Sent<Query>) -> Response {
    let page = async {
        let mut query = forms::read(query)?;
        query.q = query.q.trim().to_owned();
        let filter = ListFilter {
            status: Some(query.status.clone()),
            cursor: Some(query.cursor.clone()),
            limit: query.limit,
            q: Some(query.q.clone()),
            kind: Some(query.kind.clone()),
            system: Some(query.system.clone()),
        };
        let page = lists::page(&console.gateway, kind, &filter).await?;
        let is_search = !query.q.is_empty() && query.cursor.is_empty() && page.next_cursor.is_none();
        let only = match page.items.as_slice() {
            [Item::Order(only)] if is_search => Some(format!("orders/{}", only.no)),
            [] if is_search && console.administers() => page_of_code(&console, &query.q).await?.map(str::to_owned),
            _ => None,
        };
        Ok(match only {
            Some(path) => Redirect::to(&format!("{}/{path}", console.base)).into_response(),
            None => pages::page(List { console: &console, kind, query: &query, page }),
        })
    };
    console.answer(page.await)
}

/// The list that has the promotion or the batch of codes.
async fn page_of_code(console: &Console, text: &str) -> Result<Option<&'static str>, ApiError> {
    let Ok(code) = text.parse() else { return Ok(None) };
    if console.gateway.promotion(&code).await?.is_some() {
        return Ok(Some("promotions"));
    }
    let Ok(batch_no) = text.to_lowercase().parse() else { return Ok(None) };
    Ok(console.gateway.code_batch(&batch_no).await.ok().map(|_| "codes"))
}
