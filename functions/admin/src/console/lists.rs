//! A page of orders, cases, tasks, events or products; and the search box.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use paylatch_domain::model::*;
use paylatch_gateway::{
    Page, StatusIndex,
    api::{operator::*, requests::ListFilter},
    http::{extractors::Filter, pages, web::ApiError},
};

use super::{Console, escaped, money, spaced, tone};
use crate::api::{
    lists::{self, given},
    subscriptions,
};

/// The items, in one table for each kind.
#[derive(Template)]
#[template(path = "tables.html")]
pub struct Tables<'a> {
    console: &'a Console,
    orders: Vec<OrderRow>,
    subscriptions: Vec<SubscriptionRow>,
    cases: Vec<CaseView>,
    tasks: Vec<TaskView>,
    events: Vec<EventView>,
    products: Vec<ProductRow>,
}

impl askama::filters::HtmlSafe for Tables<'_> {}

impl<'a> Tables<'a> {
    pub fn of(console: &'a Console, items: &[Item]) -> Self {
        Self {
            console,
            orders: OrderRow::all(items, console.gateway.now()),
            subscriptions: subscriptions::rows(&console.gateway, items),
            cases: all::<Case, _>(items),
            tasks: all::<Task, _>(items),
            events: all::<Event, _>(items),
            products: all::<Product, _>(items),
        }
    }
}

#[derive(Template)]
#[template(path = "list.html")]
struct List<'a> {
    console: &'a Console,
    kind: Kind,
    status: &'a str,
    search: &'a str,
    page: Page,
}

pub async fn show(kind: Kind, console: Console, filter: Result<Filter<ListFilter>, ApiError>) -> Response {
    let page = async {
        let Filter(filter) = filter?;
        // The search box is for orders, and also takes a subscription's number.
        let is_number = given(&filter.q).is_some_and(|text| text.starts_with("sub_"));
        let mut page = lists::page(&console.gateway, kind, &filter).await?;
        if kind == Kind::Order && is_number && page.items.is_empty() {
            page = lists::page(&console.gateway, Kind::Subscription, &filter).await?;
        }
        let [status, search, cursor] =
            [&filter.status, &filter.q, &filter.cursor].map(|text| given(text).unwrap_or_default());
        Ok::<_, ApiError>(match page.items.as_slice() {
            [Item::Order(only)] if !search.is_empty() && cursor.is_empty() => {
                Redirect::to(&format!("{}/orders/{}", console.base, only.no)).into_response()
            }
            _ => pages::page(List { console: &console, kind, status, search, page }),
        })
    };
    console.answer(page.await)
}
