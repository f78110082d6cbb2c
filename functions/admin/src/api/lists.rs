//! Lists, newest first, paged by cursor.

use axum::Json;
use paylatch_domain::model::*;
use paylatch_gateway::{
    Gateway, Page, StatusIndex,
    api::{
        Paged,
        operator::{OrderRow, all},
        requests::ListFilter,
    },
    http::{
        extractors::Filter,
        requests::{DEFAULT_LIMIT, MAX_LIMIT, check_paging},
        web::ApiError,
    },
};

use crate::auth::Operator;

/// The field's text, unless it is blank. A form sends its empty fields too.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

pub async fn orders(
    Operator(gateway): Operator,
    Filter(filter): Filter<ListFilter>,
) -> Result<Json<Paged<OrderRow>>, ApiError> {
    let Page { items, next_cursor } = page(&gateway, Kind::Order, &filter).await?;
    Ok(Json(Paged { data: OrderRow::all(&items, gateway.now()), next_cursor }))
}

pub async fn list<R: Record, View: for<'a> From<&'a R>>(
    Operator(gateway): Operator,
    Filter(filter): Filter<ListFilter>,
) -> Result<Json<Paged<View>>, ApiError> {
    let Page { items, next_cursor } = page(&gateway, R::KIND, &filter).await?;
    Ok(Json(Paged { data: all::<R, View>(&items), next_cursor }))
}

/// One page of a list. A search for orders may also return cases.
pub async fn page(gateway: &Gateway, kind: Kind, filter: &ListFilter) -> Result<Page, ApiError> {
    let [status, cursor, search] = [&filter.status, &filter.cursor, &filter.q].map(given);
    let limit = filter.limit.unwrap_or(DEFAULT_LIMIT);
    check_paging(cursor, limit, MAX_LIMIT)?;
    let statuses = StatusIndex::statuses(kind);
    let wanted = statuses.iter().filter(|known| status.is_none_or(|status| status == **known));
    let indexes: Vec<_> = wanted.map(|status| StatusIndex { kind, status }).collect();
    if indexes.is_empty() {
        return Err(ApiError::bad_request(format!("status: must be one of {}", statuses.join(", "))));
    }
    let mut page = match search {
        None => gateway.list(&indexes, cursor, limit).await?,
        Some(text) if kind == Kind::Order => gateway.search(text, cursor, limit).await?,
        Some(text) if kind == Kind::Subscription => gateway.search_subscriptions(text, cursor, limit).await?,
        Some(_) => return Err(ApiError::bad_request("q: only orders and subscriptions can be searched")),
    };
    // An item may have changed since the index saw it.
    page.items.retain(|item| {
        StatusIndex::of(item).is_some_and(|status_index| status_index.kind != kind || indexes.contains(&status_index))
    });
    Ok(page)
}
