//! Starting and following a refund.

use std::num::NonZeroU64;

use axum::extract::{Path, rejection::PathRejection};
use paylatch_domain::{model::*, rules::refunding::RefundRequest};
use paylatch_gateway::{
    Gateway, views,
    web::{self, ApiError, Line, Reply},
};
use serde::Deserialize;

use crate::caller::Post;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Create {
    order_no: OrderNo,
    biz_refund_ref: Line<128>,
    amount_minor: Option<NonZeroU64>,
    currency: Option<Currency>,
    reason: Option<Line<200>>,
}

pub async fn create(post: Post) -> Reply {
    let system = post.signer()?.clone();
    let Create { order_no, biz_refund_ref, amount_minor, currency, reason } = web::parse(&post.body)?;
    // The buyer may have paid in another currency than the price's, so a bare number could be far off.
    if amount_minor.is_some() && currency.is_none() {
        return Err(ApiError::bad_request(
            "currency: is needed with amount_minor, and must be the order's paid_currency",
        ));
    }
    let reason = reason.map(|line| line.0);
    let request = RefundRequest { order_no, system, biz_ref: biz_refund_ref.0, amount_minor, currency, reason };
    web::data(views::refund(&post.gateway.start_refund(&post.caller, &request).await?))
}

pub async fn view(gateway: Gateway, refund_no: Result<Path<RefundNo>, PathRejection>) -> Reply {
    let Path(refund_no) = refund_no.map_err(|_| Refusal::RefundNotFound)?;
    web::data(views::refund(&gateway.refund(&refund_no).await?))
}
