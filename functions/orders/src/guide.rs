//! The routes of Clink's integration guide: unwrapped, in camel case, and over the same code as the rest.

use axum::Json;
use paylatch_domain::{
    model::*,
    rules::{checkout::NewOrder, routing::Choice},
};
use paylatch_gateway::{
    Client, Gateway, Opening, views,
    web::{self, OrderPath, Reply},
};
use serde::Deserialize;
use serde_json::json;

use crate::{
    caller::Post,
    orders,
    purchase::{self, Customer},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Create {
    product_id: Sku,
    quantity: Option<u32>,
    customer: Option<Customer>,
    success_url: Option<String>,
    cancel_url: Option<String>,
}

pub async fn create(post: Post) -> Reply {
    let system = post.signer()?.clone();
    let request: Create = web::parse(&post.body)?;
    let (order_no, customer) = (post.gateway.new_order_no(), request.customer.unwrap_or_default());
    let purchase = Purchase {
        sku: request.product_id,
        quantity: purchase::quantity(request.quantity)?,
        system: Some(system),
        biz_ref: None,
        customer_id: customer.id.map(|line| line.0),
        customer_email: customer.email.map(|line| line.0),
        region: None,
        return_url: purchase::way_back(&post, ("successUrl", request.success_url), "orderId", &order_no)?,
        cancel_url: purchase::way_back(&post, ("cancelUrl", request.cancel_url), "orderId", &order_no)?,
        metadata: None,
    };
    let method = "clink".parse().map_err(|_| Refusal::UnknownMethod)?;
    let choice = Choice { render_type: Some(RenderType::Redirect), ..Choice::of(method) };
    let opening = Opening { caller: post.caller, choice, client: Client::default() };
    let receipt = post.gateway.create(&NewOrder { order_no, purchase, expected_minor: None }, &opening).await?;
    let (order_no, offer) = orders::offer(receipt)?;
    Ok(Json(json!({ "merchantOrderId": order_no, "checkoutUrl": views::offer(&offer)["payload"]["url"] })))
}

pub async fn view(gateway: Gateway, OrderPath(order_no): OrderPath) -> Reply {
    let order = gateway.order(&order_no).await?;
    Ok(Json(json!({
        "merchantOrderId": order.no,
        "paymentStatus": order.payment_status(),
        "fulfillmentStatus": order.fulfillment(),
        "sessionStatus": order.session_status(),
    })))
}
