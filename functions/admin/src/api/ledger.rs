//! The ledger, oldest first, as JSON or CSV.

use aide::{
    OperationOutput,
    generate::GenContext,
    openapi::{self, Operation},
};
use axum::{
    Json,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{AppendHeaders, IntoResponse, Response},
};
use paylatch_gateway::{
    Page,
    api::{
        Paged, ledger_csv,
        operator::LedgerRow,
        requests::{LedgerFilter, LedgerFormat},
    },
    http::requests::check_paging,
    http::{extractors::Filter, schemas, web::ApiError},
    usecases::overview::always,
};
use schemars::json_schema;

use crate::{
    api::lists,
    auth::{KeepBooks, May},
};

const DEFAULT_LIMIT: usize = 200;
const MAX_LIMIT: usize = 1000;

pub async fn list(
    May(gateway, _): May<KeepBooks>,
    Filter(filter): Filter<LedgerFilter>,
) -> Result<LedgerPage, ApiError> {
    let LedgerFilter { from, to, cursor, limit, format, as_of } = filter;
    let cursor = lists::given(&cursor);
    let limit = limit.unwrap_or(DEFAULT_LIMIT);
    check_paging(cursor, limit, MAX_LIMIT)?;
    let times = from.map_or(always().start, |from| from.0)..to.map_or(always().end, |to| to.0);
    if from.zip(to).is_some_and(|(from, to)| from > to) {
        return Err(ApiError::bad_request("to: must not be before from"));
    }
    let Page { items, next_cursor } = gateway.ledger(&times, cursor, limit).await?;
    let rows = gateway.ledger_rows(&items, as_of.map(|time| time.0)).await?;
    let data = rows.into_iter().map(LedgerRow::with_fee).collect();
    Ok(LedgerPage { page: Paged { data, next_cursor }, format: format.unwrap_or(LedgerFormat::Json) })
}

pub struct LedgerPage {
    page: Paged<LedgerRow>,
    format: LedgerFormat,
}

impl IntoResponse for LedgerPage {
    fn into_response(self) -> Response {
        if self.format == LedgerFormat::Json {
            return Json(self.page).into_response();
        }
        let headers =
            [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, "attachment; filename=ledger.csv")];
        let next_cursor = AppendHeaders(self.page.next_cursor.map(|cursor| ("x-next-cursor", cursor)));
        (headers, next_cursor, ledger_csv::in_utc(&self.page.data)).into_response()
    }
}

impl OperationOutput for LedgerPage {
    type Inner = Self;

    fn inferred_responses(
        context: &mut GenContext,
        operation: &mut Operation,
    ) -> Vec<(Option<openapi::StatusCode>, openapi::Response)> {
        let mut replies = Json::<Paged<LedgerRow>>::inferred_responses(context, operation);
        for (_, reply) in &mut replies {
            reply.content.extend([schemas::content("text/csv", json_schema!({ "type": "string" }))]);
        }
        replies
    }
}
