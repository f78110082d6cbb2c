//! One order: where it stands, and all that happened to it in one timeline.

use askama::Template;
use axum::response::Response;
use paylatch_domain::{model::*, rules::operations::identity::Customer};
use paylatch_gateway::{
    Error,
    api::operator::*,
    http::{
        pages,
        web::{ApiError, OrderPath},
    },
};

use super::{
    Console, SignedIn,
    act::Act,
    escaped,
    lists::dispute_status,
    money,
    remarks::{self, Notice},
    timeline::{self, Moment},
    tone,
};
use crate::auth::Read;

#[derive(Template)]
#[template(path = "order.html")]
struct OrderPage<'a> {
    console: &'a Console,
    order: &'a Order,
    view: OrderFileView,
    notices: Vec<Notice>,
    timeline: Vec<Moment>,
    /// What the core would refund now.
    refundable: Option<Money>,
    has_customer: bool,
}

pub async fn show(SignedIn(console, _): SignedIn<Read>, path: Result<OrderPath, ApiError>) -> Response {
    let page = async {
        let file = console.gateway.order_file(&path?.0).await?;
        let view = OrderFileView::of(&file, console.gateway.now());
        let refundable = match console.gateway.preview_refund(&file.order.no).await {
            Err(Error::Refused(_)) => None,
            preview => Some(preview?.left),
        };
        Ok(pages::page(OrderPage {
            console: &console,
            order: &file.order,
            notices: remarks::on(&console, &file.order, &file.items),
            timeline: timeline::of_order(&console, &file, &view),
            view,
            refundable,
            has_customer: Customer::of(&file.order).is_some(),
        }))
    };
    console.answer(page.await)
}
