//! Lists, newest first, paged by cursor.

use axum::Json;
use paylatch_domain::model::*;
use paylatch_gateway::{
    Gateway, Page, StatusIndex,
    api::{
        Paged,
        operator::{OrderRow, all},
        requests::ListFilter,
        team::ListedDispute,
    },
    http::{
        extractors::Filter,
        requests::{DEFAULT_LIMIT, MAX_LIMIT, check_paging},
        web::{self, ApiError, Reply},
    },
    usecases::search::Sieve,
};
use strum::VariantArray;

use crate::auth::{May, Needs, Read};

/// The field's text, unless it is blank. A form sends its empty fields too.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

pub async fn orders(
    May(gateway, _): May<Read>,
    Filter(filter): Filter<ListFilter>,
) -> Result<Json<Paged<OrderRow>>, ApiError> {
    let Page { items, next_cursor } = page(&gateway, Kind::Order, &filter).await?;
    Ok(Json(Paged { data: OrderRow::all(&items, gateway.now()), next_cursor }))
}

pub async fn list<P: Needs, R: Record, View: for<'a> From<&'a R>>(
    May(gateway, _): May<P>,
    Filter(filter): Filter<ListFilter>,
) -> Result<Json<Paged<View>>, ApiError> {
    let Page { items, next_cursor } = page(&gateway, R::KIND, &filter).await?;
    Ok(Json(Paged { data: all::<R, View>(&items), next_cursor }))
}

pub async fn disputes(May(gateway, _): May<Read>) -> Reply<Vec<ListedDispute>> {
    let disputes = gateway.disputes().await?;
    web::data(
        disputes
            .into_iter()
            .map(|(order, dispute)| ListedDispute { order_no: order.no, dispute: (&dispute).into() })
            .collect(),
    )
}

fn sieve(kind: Kind, filter: &ListFilter) -> Result<Option<Sieve>, ApiError> {
    let [task_kind, system] = [&filter.kind, &filter.system].map(given);
    if task_kind.or(system).is_none() {
        return Ok(None);
    }
    if kind != Kind::Task {
        return Err(ApiError::bad_request("only tasks can be filtered by kind or system"));
    }
    let known = |name| TaskKind::VARIANTS.iter().copied().find(|kind| kind.to_string() == name);
    let unknown = || ApiError::bad_request("kind: must be a kind of task, such as deliver or send_refund");
    let kind = task_kind.map(|name| known(name).ok_or_else(unknown)).transpose()?;
    let system =
        system.map(str::parse).transpose().map_err(|error| ApiError::bad_request(format!("system: {error}")))?;
    Ok(Some(Sieve::Tasks { kind, system }))
}

/// One page of a list. A search for orders may also return other items.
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
    let sieve = sieve(kind, filter)?;
    let mut page = match search {
        None if let Some(sieve) = sieve => gateway.sift(&indexes, &sieve, cursor, limit).await?,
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
