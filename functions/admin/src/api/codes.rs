//! Promotions, and batches of redemption codes.

use aide::{OperationInput, generate::GenContext, openapi::Operation};
use axum::{
    Json,
    extract::{FromRequest, Request},
};
use paylatch_domain::model::*;
use paylatch_gateway::{
    Gateway,
    api::{Paged, codes::*, operator::WrittenView, requests::ListFilter},
    http::{
        extractors::{Filter, InPath, JsonBody, PathParameters},
        idempotency,
        web::{self, ApiError, Reply},
    },
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    lists,
    noted::{Noted, OnlyNote},
};
use crate::auth::{Administer, May};

/// Every promotion is checked before any is written.
pub async fn put_promotions(
    May(gateway, _): May<Administer>,
    Noted(request, note): Noted<PutPromotions>,
) -> Reply<WrittenView> {
    if request.promotions.len() > MAX_PROMOTIONS_PER_REQUEST {
        return Err(ApiError::bad_request(format!("promotions: must hold at most {MAX_PROMOTIONS_PER_REQUEST}")));
    }
    let mut promotions: Vec<Promotion> = Vec::new();
    for (index, entry) in request.promotions.into_iter().enumerate() {
        let refuse = |problem: String| ApiError::bad_request(format!("promotions[{index}].{problem}"));
        if promotions.iter().any(|earlier| earlier.code.folded() == entry.code.folded()) {
            return Err(refuse("code: is given twice".to_owned()));
        }
        promotions.push(promotion(entry).map_err(refuse)?);
    }
    gateway.because(note).put_promotions(&promotions).await?;
    web::data(WrittenView { written: promotions.len() })
}

/// The error begins with the field's name.
fn promotion(entry: PutPromotion) -> Result<Promotion, String> {
    let reduction = match (entry.percent_off, entry.amounts_off) {
        (Some(percent), None) => Reduction::percent(&percent.to_string()).map_err(|error| error.to_string())?,
        (None, Some(amounts)) => {
            let amounts = amounts.iter().map(|amount| Money::new(amount.amount_minor, amount.currency));
            Reduction::Amounts(amounts.collect::<Result<_, _>>().map_err(|error| format!("amounts_off: {error}"))?)
        }
        _ => return Err("percent_off: give exactly one of this and amounts_off".to_owned()),
    };
    let promotion = Promotion {
        code: entry.code,
        reduction,
        skus: entry.skus.unwrap_or_default(),
        starts_at: entry.starts_at.map(|time| time.0),
        ends_at: entry.ends_at.map(|time| time.0),
        max_uses: entry.max_uses,
        max_uses_per_customer: entry.max_uses_per_customer,
        periods: entry.periods,
        active: entry.active.unwrap_or(true),
    };
    promotion.checked().map_err(|error| error.to_string())
}

pub async fn list_promotions(
    May(gateway, _): May<Administer>,
    Filter(filter): Filter<ListFilter>,
) -> Result<Json<Paged<PromotionView>>, ApiError> {
    let count = |promotion: &Promotion| Counter::of_promotion(&promotion.code);
    with_uses(&gateway, &filter, count, PromotionView::of).await.map(Json)
}

pub async fn list_batches(
    May(gateway, _): May<Administer>,
    Filter(filter): Filter<ListFilter>,
) -> Result<Json<Paged<CodeBatchView>>, ApiError> {
    with_uses(&gateway, &filter, |batch: &CodeBatch| Counter::of_batch(&batch.no), CodeBatchView::of).await.map(Json)
}

/// A page of promotions or batches, each with the sum of its counters.
pub async fn with_uses<R: Record, View>(
    gateway: &Gateway,
    filter: &ListFilter,
    counters: fn(&R) -> Vec<CounterKey>,
    view: impl Fn(&R, u64) -> View,
) -> Result<Paged<View>, ApiError> {
    let page = lists::page(gateway, R::KIND, filter).await?;
    let counts: Vec<_> = page.items.iter().filter_map(R::within).map(counters).collect();
    let uses = gateway.uses(&counts).await?;
    let data = page.items.iter().filter_map(R::within).zip(uses).map(|(record, uses)| view(record, uses)).collect();
    Ok(Paged { data, next_cursor: page.next_cursor })
}

/// A request for a batch, with its idempotency key.
pub struct BatchRequest(CreateCodeBatch, Option<Idempotency>);

impl<S: Send + Sync> FromRequest<S> for BatchRequest {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let (parts, body) = request.into_parts();
        let body = web::read_body(body, web::MAX_BODY_BYTES).await?;
        Ok(Self(web::parse(&body)?, idempotency::read(&parts, &body, |_| "operator".to_owned())?))
    }
}

impl OperationInput for BatchRequest {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        JsonBody::<CreateCodeBatch>::operation_input(context, operation);
        idempotency::describe(context, operation);
    }
}

pub async fn create_batch(
    May(gateway, _): May<Administer>,
    BatchRequest(request, key): BatchRequest,
) -> Reply<IssuedView> {
    web::data(issue(&gateway, request, key).await?)
}

pub async fn issue(
    gateway: &Gateway,
    request: CreateCodeBatch,
    idempotency: Option<Idempotency>,
) -> Result<IssuedView, ApiError> {
    if !(1..=MAX_CODES_IN_BATCH).contains(&request.count) {
        return Err(ApiError::bad_request(format!("count: must be from 1 to {MAX_CODES_IN_BATCH}")));
    }
    let batch = CodeBatch {
        no: BatchNo::random(rand::random()),
        sku: request.sku,
        count: request.count,
        system: request.system,
        expires_at: request.expires_at.map(|time| time.0),
        note: request.note.map(|line| line.0),
        created_at: gateway.now(),
        revoked_at: None,
    };
    let caller = Caller { token: FencingToken(rand::random()), nonce: None, idempotency };
    let issued = gateway.issue_codes(&caller, &batch).await?;
    let codes = issued.codes.map(|codes| codes.iter().map(|code| code.expose().to_owned()).collect());
    Ok(IssuedView { batch_no: issued.batch_no, codes })
}

#[derive(Deserialize, JsonSchema)]
pub struct BatchPath {
    batch_no: BatchNo,
}

impl PathParameters for BatchPath {
    fn not_found() -> ApiError {
        Refusal::BatchNotFound.into()
    }
}

pub async fn revoke(
    May(gateway, _): May<Administer>,
    InPath(BatchPath { batch_no }): InPath<BatchPath>,
    Noted(_, note): Noted<OnlyNote>,
) -> Reply<CodeBatchView> {
    let gateway = gateway.because(note);
    let batch = gateway.revoke_codes(&batch_no).await?;
    web::data(CodeBatchView::of(&batch, gateway.uses(&[Counter::of_batch(&batch_no)]).await?[0]))
}
