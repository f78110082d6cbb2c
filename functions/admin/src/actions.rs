//! What an operator can do.

use axum::body::Body;
use paylatch_domain::{model::*, rules::resolving::Resolve};
use paylatch_gateway::web::{self, ApiError, OrderPath, Reply};
use serde::Deserialize;
use serde_json::json;

use crate::{Operator, views};

const MAX_NOTE_CHARS: usize = 2000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ResolveBody {
    key: CaseKey,
    action: Action,
    note: String,
    reference: Option<RefundRef>,
    order_no: Option<OrderNo>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RetryBody {
    key: TaskKey,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RedeliverBody {
    id: String,
}

pub async fn resolve(Operator(gateway): Operator, body: Body) -> Reply {
    let ResolveBody { key, action, note, reference, order_no } = web::read_json(body).await?;
    if note.trim().is_empty() || note.chars().count() > MAX_NOTE_CHARS {
        return Err(ApiError::bad_request("note: must say why, in 1 to 2000 characters"));
    }
    let case = gateway
        .resolve_case(&Resolve { case: key, action, note, reference, order_no, token: Token(rand::random()) })
        .await?;
    web::data(views::item(&case.into()))
}

pub async fn retry(Operator(gateway): Operator, body: Body) -> Reply {
    let RetryBody { key } = web::read_json(body).await?;
    web::data(views::item(&gateway.retry_task(&key).await?.into()))
}

pub async fn redeliver(Operator(gateway): Operator, body: Body) -> Reply {
    let RedeliverBody { id } = web::read_json(body).await?;
    web::data(views::item(&gateway.redeliver(&id).await?.into()))
}

pub async fn ask_channel(Operator(gateway): Operator, OrderPath(order_no): OrderPath) -> Reply {
    web::data(json!({ "sessions": gateway.ask_channel(&order_no).await? }))
}
