//! Starting and following a reconciliation.

use paylatch_domain::{model::*, rules::reconciliation::run::Uploaded};
use paylatch_gateway::{
    Gateway,
    api::{books::*, operator::WrittenView},
    http::{
        extractors::{InPath, JsonBody, PathParameters},
        web::{self, ApiError, Reply},
    },
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::noted::Noted;
use crate::auth::{KeepBooks, May};

#[derive(Deserialize, JsonSchema)]
pub struct DayPath {
    pub account: AccountId,
    pub date: Day,
}

impl PathParameters for DayPath {
    fn not_found() -> ApiError {
        Refusal::ReconciliationNotFound.into()
    }
}

pub async fn start(
    May(gateway, _): May<KeepBooks>,
    Noted(request, note): Noted<Reconcile>,
) -> Reply<ReconciliationView> {
    let gateway = gateway.because(note);
    let Reconcile { account, date, upload } = request;
    if upload.as_ref().is_some_and(|upload| upload.rows > MAX_STATEMENT_ROWS) {
        return Err(ApiError::bad_request("upload.rows: must be at most 250000"));
    }
    let run = FencingToken(upload.as_ref().map_or_else(rand::random, |upload| upload.id));
    let uploaded = upload.map(|Upload { rows, .. }| Uploaded { batches: rows.div_ceil(BATCH_ROWS) as u32, rows });
    web::data(ReconciliationView::of(&gateway.reconcile(&account, date, run, uploaded).await?, None))
}

pub async fn view(
    May(gateway, _): May<KeepBooks>,
    InPath(DayPath { account, date }): InPath<DayPath>,
) -> Reply<ReconciliationView> {
    let (check, task) = gateway.reconciliation(&account, date).await?;
    web::data(view_of(&gateway, &check, task.as_ref()).await?)
}

/// The reconciliation, with the present state of its cases.
pub(crate) async fn view_of(
    gateway: &Gateway,
    check: &Reconciliation,
    task: Option<&Task>,
) -> Result<ReconciliationView, ApiError> {
    Ok(ReconciliationView { resolved: gateway.resolved_findings(check).await?, ..ReconciliationView::of(check, task) })
}

pub async fn upload(May(gateway, _): May<KeepBooks>, JsonBody(request): JsonBody<UploadRows>) -> Reply<WrittenView> {
    let UploadRows { id, offset, rows } = request;
    if !offset.is_multiple_of(BATCH_ROWS) || offset > MAX_STATEMENT_ROWS {
        return Err(ApiError::bad_request("offset: must be a multiple of 50, and at most 250000"));
    }
    let rows: Result<Vec<_>, _> = rows.into_iter().map(StatementRow::movement).collect();
    let rows = rows.map_err(|error| ApiError::bad_request(format!("rows: an amount {error}")))?;
    gateway.store_rows(FencingToken(id), (offset / BATCH_ROWS) as u32, &rows).await?;
    web::data(WrittenView { written: rows.len() })
}
