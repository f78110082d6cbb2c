//! The operator API, behind the admin token.

mod actions;
mod lists;
mod products;
mod views;

use axum::{
    Router,
    extract::FromRequestParts,
    http::request::Parts,
    routing::{MethodRouter, get, post},
};
use paylatch_domain::model::Kind;
use paylatch_gateway::{
    Deployment, Gateway, signing,
    web::{self, ApiError, OrderPath, Reply},
};

pub fn routes() -> Router<Deployment> {
    let list =
        |kind: Kind| -> MethodRouter<Deployment> { get(move |operator, query| lists::list(kind, operator, query)) };
    Router::new()
        .route("/api/v2/admin/orders", list(Kind::Order))
        .route("/api/v2/admin/orders/{order_no}", get(order))
        .route("/api/v2/admin/cases", list(Kind::Case))
        .route("/api/v2/admin/tasks", list(Kind::Task))
        .route("/api/v2/admin/events", list(Kind::Event))
        .route("/api/v2/admin/orders/{order_no}/query", post(actions::ask_channel))
        .route("/api/v2/admin/cases/resolve", post(actions::resolve))
        .route("/api/v2/admin/tasks/retry", post(actions::retry))
        .route("/api/v2/admin/events/redeliver", post(actions::redeliver))
        .route("/api/v2/admin/products", list(Kind::Product).put(products::put))
}

/// The only way to the gateway from these routes, so none can forget the token.
struct Operator(Gateway);

impl FromRequestParts<Deployment> for Operator {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, deployment: &Deployment) -> Result<Self, ApiError> {
        let gateway = Gateway::from_request_parts(parts, deployment).await?;
        if !signing::is_operator(&gateway.config, &parts.headers) {
            return Err(ApiError::unauthorized("send the admin token as `Authorization: Bearer <token>`"));
        }
        Ok(Self(gateway))
    }
}

async fn order(Operator(gateway): Operator, OrderPath(order_no): OrderPath) -> Reply {
    web::data(views::order_file(&gateway.order_file(&order_no).await?))
}
