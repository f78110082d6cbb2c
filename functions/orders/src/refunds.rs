//! Starting and following a refund.

use paylatch_domain::model::*;
use paylatch_gateway::{
    Gateway,
    api::{requests::CreateRefund, views::RefundView},
    http::{
        extractors::{InPath, PathParameters},
        web::{self, ApiError, Reply},
    },
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::caller::Post;

#[derive(Deserialize, JsonSchema)]
pub struct RefundPath {
    refund_no: RefundNo,
}

impl PathParameters for RefundPath {
    fn not_found() -> ApiError {
        Refusal::RefundNotFound.into()
    }
}

pub async fn create(post: Post<CreateRefund>) -> Reply<RefundView> {
    let system = post.required_system()?.clone();
    web::data(RefundView::from(&post.parse()?.start(&post.gateway, &post.caller, Some(system)).await?))
}

pub async fn view(gateway: Gateway, InPath(RefundPath { refund_no }): InPath<RefundPath>) -> Reply<RefundView> {
    web::data(RefundView::from(&gateway.refund(&refund_no).await?))
}
