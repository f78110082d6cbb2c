//! The routes by which an app's purchase at a store is claimed.

use paylatch_domain::model::Owner;
use paylatch_gateway::{
    api::purchases::{CustomerReceipt, OrderReceipt, ReceiptView},
    http::web::{self, OrderPath, Reply},
};

use crate::caller::Post;

pub async fn for_order(OrderPath(order_no): OrderPath, post: Post<OrderReceipt>) -> Reply<ReceiptView> {
    let outcome = post.gateway.receipt_for_order(&post.caller, &order_no, &post.parse()?.receipt).await?;
    web::data(ReceiptView::of(outcome, Some(order_no)))
}

pub async fn for_customer(post: Post<CustomerReceipt>) -> Reply<ReceiptView> {
    let system = post.required_system()?.clone();
    let CustomerReceipt { method, account, receipt, customer } = post.parse()?;
    let claimant = Owner::customer(system, customer.id.0, customer.email.map(|line| line.0));
    let outcome =
        post.gateway.receipt_for_customer(&post.caller, (&method, account.as_ref()), claimant, &receipt).await?;
    web::data(ReceiptView::of(outcome, None))
}
