//! Where a buyer lands after paying, if the order has no `return_url`.

use askama::Template;
use axum::{
    http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY},
    response::{Html, IntoResponse},
};
use paylatch_domain::model::*;
use paylatch_gateway::{
    Gateway,
    web::{ApiError, OrderPath},
};

#[derive(Template)]
#[template(path = "status.html")]
struct Page<'a> {
    order: &'a Order,
    headline: &'static str,
}

pub async fn show(gateway: Gateway, OrderPath(order_no): OrderPath) -> Result<impl IntoResponse, ApiError> {
    let order = gateway.order(&order_no).await?;
    let headline = match order.status() {
        OrderStatus::Pending if order.payment_status() == PaymentStatus::PaymentFailed => "The payment was declined",
        OrderStatus::Pending => "Confirming your payment…",
        OrderStatus::Paid => "Paid. Thank you",
        OrderStatus::Canceled => "This order was canceled",
        OrderStatus::Expired => "This order has expired",
        OrderStatus::PartiallyRefunded => "Paid, and partly refunded",
        OrderStatus::Refunded => "Refunded",
    };
    let headers = [
        (CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"),
        (REFERRER_POLICY, "no-referrer"),
        (CACHE_CONTROL, "no-store"),
    ];
    Ok((headers, Html(Page { order: &order, headline }.to_string())))
}
