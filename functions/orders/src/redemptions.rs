//! Redeeming a code.

use paylatch_domain::{model::SecretCode, rules::checkout::redemption::Redemption};
use paylatch_gateway::{
    api::codes::{RedeemCode, RedeemedView},
    http::web::{self, Reply},
};

use crate::{caller::Post, purchase};

pub async fn create(post: Post<RedeemCode>) -> Reply<RedeemedView> {
    let system = post.required_system()?.clone();
    let RedeemCode { code, customer, biz_ref, metadata } = post.parse()?;
    let redemption = Redemption {
        code: SecretCode::typed(&code),
        order_no: post.gateway.new_order_no(),
        system,
        customer_id: customer.id.0,
        customer_email: customer.email.map(|line| line.0),
        biz_ref: biz_ref.map(|line| line.0),
        metadata: purchase::metadata(metadata)?,
    };
    let order = post.gateway.redeem(&post.caller, &redemption).await?;
    let subscription_no = order.billing.map(|link| link.subscription_no.to_string());
    web::data(RedeemedView { order_no: order.no, sku: order.purchase.sku, subscription_no })
}
