//! Lists, newest first, paged by cursor.

use axum::{
    Json,
    extract::{Query, rejection::QueryRejection},
};
use paylatch_domain::model::{Code, Kind};
use paylatch_gateway::{
    Shelf,
    web::{ApiError, Reply},
};
use serde::Deserialize;
use serde_json::json;

use crate::{Operator, views};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    status: Option<String>,
    cursor: Option<String>,
    limit: Option<usize>,
    q: Option<String>,
}

pub async fn list(kind: Kind, Operator(gateway): Operator, filter: Result<Query<Filter>, QueryRejection>) -> Reply {
    let Query(filter) = filter.map_err(|rejection| ApiError::bad_request(rejection.body_text()))?;
    // A form sends its empty fields too.
    let [status, cursor, search] =
        [filter.status, filter.cursor, filter.q].map(|text| text.filter(|text| !text.is_empty()));
    let limit = filter.limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(ApiError::bad_request("limit: must be from 1 to 200"));
    }
    if cursor.as_ref().is_some_and(|cursor| cursor.parse::<Code>().is_err()) {
        return Err(ApiError::bad_request("cursor: must be the next_cursor of an earlier page"));
    }
    let statuses = Shelf::statuses(kind);
    let wanted = statuses.iter().filter(|known| status.as_deref().is_none_or(|status| status == **known));
    let shelves: Vec<_> = wanted.map(|status| Shelf { kind, status }).collect();
    if shelves.is_empty() {
        return Err(ApiError::bad_request(format!("status: must be one of {}", statuses.join(", "))));
    }
    let page = match search {
        None => gateway.list(&shelves, cursor.as_deref(), limit).await?,
        Some(text) if kind == Kind::Order => gateway.search(&text, cursor.as_deref(), limit).await?,
        Some(_) => return Err(ApiError::bad_request("q: only orders can be searched")),
    };
    // An item may have changed since the index saw it.
    let current = page.items.iter().filter(|item| Shelf::of(item).is_some_and(|shelf| shelves.contains(&shelf)));
    Ok(Json(json!({ "data": current.map(views::item).collect::<Vec<_>>(), "next_cursor": page.next_cursor })))
}
