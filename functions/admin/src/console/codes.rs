//! Promotions and batches of redemption codes: a list of each, with a form that adds to it.

use askama::Template;
use axum::{
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use paylatch_domain::model::*;
use paylatch_gateway::{
    api::{
        Line, Paged, Time,
        codes::{self, CodeBatchView, CreateCodeBatch, PromotionView},
        requests::ListFilter,
    },
    http::{pages, web::ApiError},
};
use serde::Deserialize;

use super::{
    Console, SignedIn,
    act::Act,
    done::Done,
    forms::{self, field, optional, read},
    language::say,
    money, tone,
};
use crate::{
    api::codes::{issue, with_uses},
    auth::Administer,
};

/// The inputs of both forms, as they were typed, and the page of the list.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    cursor: Option<String>,
    seal: String,
    /// A random reference, so that a form which is sent twice makes only one batch.
    once: String,
    code: String,
    off: String,
    skus: String,
    starts_at: String,
    ends_at: String,
    max_uses: String,
    max_uses_per_customer: String,
    periods: String,
    count: String,
    system: String,
    note: String,
}

type Sent = forms::Sent<Fields>;

#[derive(Template)]
#[template(path = "promotions.html")]
struct Promotions<'a> {
    console: &'a Console,
    page: Paged<PromotionView>,
    fields: &'a Fields,
    problem: Option<String>,
}

#[derive(Template)]
#[template(path = "codes.html")]
struct Batches<'a> {
    console: &'a Console,
    page: Paged<CodeBatchView>,
    fields: &'a Fields,
    problem: Option<String>,
    once: String,
}

impl Fields {
    fn filter(&self) -> ListFilter {
        ListFilter { cursor: self.cursor.clone(), ..ListFilter::default() }
    }
}

impl Promotions<'_> {
    fn state(&self, promotion: &PromotionView) -> &'static str {
        let now = Time(self.console.gateway.now());
        if !promotion.active {
            "off"
        } else if promotion.ends_at.is_some_and(|end| end <= now) {
            "ended"
        } else if promotion.max_uses.is_some_and(|limit| promotion.uses >= limit.get()) {
            "used_up"
        } else if promotion.starts_at.is_some_and(|start| now < start) {
            "not_started"
        } else {
            "running"
        }
    }
}

impl Batches<'_> {
    fn state(&self, batch: &CodeBatchView) -> &'static str {
        let has_expired = batch.expires_at.is_some_and(|end| end.0 <= self.console.gateway.now());
        if has_expired && batch.revoked_at.is_none() { "expired" } else { batch.status }
    }
}

/// The start of the day in the console's time zone, or a time in full.
fn time(console: &Console, name: &str, text: &str) -> Result<Option<Time>, ApiError> {
    if let Ok(day) = text.trim().parse() {
        return Ok(Some(Time(console.gateway.config.time_zone.start_of(day))));
    }
    let given = optional::<String>(name, text)?.map(Time::try_from).transpose();
    given.map_err(|problem| ApiError::bad_request(format!("{name}: {problem}")))
}

fn status_of(problem: Option<&ApiError>) -> StatusCode {
    problem.map_or(StatusCode::OK, |error| error.status)
}

async fn promotions_page(console: &Console, fields: &Fields, problem: Option<ApiError>) -> Result<Response, ApiError> {
    let count = |promotion: &Promotion| Counter::of_promotion(&promotion.code);
    let page = with_uses(&console.gateway, &fields.filter(), count, PromotionView::of).await?;
    let status = status_of(problem.as_ref());
    let problem = problem.map(|error| error.message);
    Ok((status, pages::page(Promotions { console, page, fields, problem })).into_response())
}

async fn batches_page(console: &Console, fields: &Fields, problem: Option<ApiError>) -> Result<Response, ApiError> {
    let count = |batch: &CodeBatch| Counter::of_batch(&batch.no);
    let page = with_uses(&console.gateway, &fields.filter(), count, CodeBatchView::of).await?;
    let status = status_of(problem.as_ref());
    let problem = problem.map(|error| error.message);
    let once = format!("{:032x}", rand::random::<u128>());
    Ok((status, pages::page(Batches { console, page, fields, problem, once })).into_response())
}

pub async fn promotions(SignedIn(console, _): SignedIn<Administer>, query: Sent) -> Response {
    console.answer(async { promotions_page(&console, &read(query)?, None).await }.await)
}

pub async fn batches(SignedIn(console, _): SignedIn<Administer>, query: Sent) -> Response {
    console.answer(async { batches_page(&console, &read(query)?, None).await }.await)
}

pub async fn put_promotion(SignedIn(console, _): SignedIn<Administer>, form: Sent) -> Response {
    let page = async {
        let fields = read(form)?;
        console.check_form(&fields.seal)?;
        match add_promotion(&console, &fields).await {
            Ok(()) => Ok(Redirect::to(&Done::Saved.after(&format!("{}/promotions", console.base))).into_response()),
            Err(error) => promotions_page(&console, &fields, Some(error)).await,
        }
    };
    console.answer(page.await)
}

/// The form never replaces a promotion, because it does not show what would be lost.
async fn add_promotion(console: &Console, fields: &Fields) -> Result<(), ApiError> {
    let skus = fields.skus.split([',', ' ']).filter(|sku| !sku.is_empty()).map(|sku| field("products", sku));
    let promotion = Promotion {
        skus: skus.collect::<Result<_, _>>()?,
        starts_at: time(console, "starts", &fields.starts_at)?.map(|time| time.0),
        ends_at: time(console, "ends", &fields.ends_at)?.map(|time| time.0),
        max_uses: optional("most uses", &fields.max_uses)?,
        max_uses_per_customer: optional("most uses for each customer", &fields.max_uses_per_customer)?,
        periods: optional("periods", &fields.periods)?,
        ..Promotion::new(field("code", &fields.code)?, field("discount", &fields.off)?)
    };
    let promotion = promotion.checked().map_err(ApiError::bad_request)?;
    let known = console.gateway.products_by_sku(promotion.skus.iter()).await?;
    if let Some(sku) = promotion.skus.iter().find(|sku| known.iter().all(|product| product.sku != **sku)) {
        return Err(ApiError::bad_request(format!("products: there is none with the sku {sku}")));
    }
    if console.gateway.promotion(&promotion.code).await?.is_some_and(|stored| stored != promotion) {
        let message = console.t(
            "A promotion has this code. Choose another, or change that one with `paylatch promotions put`.",
            "已有优惠使用此代码。请另选一个，或用 `paylatch promotions put` 修改。",
        );
        return Err(ApiError::new(StatusCode::CONFLICT, "action_not_allowed", message));
    }
    Ok(console.gateway.put_promotions(&[promotion]).await?)
}

pub async fn create_batch(SignedIn(console, _): SignedIn<Administer>, form: Sent) -> Response {
    let page = async {
        let fields = read(form)?;
        console.check_form(&fields.seal)?;
        match download(&console, &fields).await {
            Ok(file) => Ok(file),
            Err(error) => batches_page(&console, &fields, Some(error)).await,
        }
    };
    console.answer(page.await)
}

async fn download(console: &Console, fields: &Fields) -> Result<Response, ApiError> {
    let sku: Sku = field("product", &fields.skus)?;
    let note = optional::<String>("note", &fields.note)?.map(Line::try_from).transpose();
    let expires_at = time(console, "expires", &fields.ends_at)?;
    let request = CreateCodeBatch {
        sku: sku.clone(),
        count: field("count", &fields.count)?,
        system: optional("system", &fields.system)?,
        expires_at,
        note: note.map_err(|problem| ApiError::bad_request(format!("note: {problem}")))?,
    };
    // A download leaves the form on the screen, so the same form with other inputs is another request.
    let key = Digest::of([&fields.once, &fields.skus, &fields.count, &fields.system, &fields.ends_at, &fields.note]);
    let issued = issue(&console.gateway, request, Some(Idempotency { body: key.clone(), key })).await?;
    let batch_no = issued.batch_no;
    let repeated = say!(
        console,
        "This form has already made {batch_no}, and its codes cannot be shown again. If you lack its file, revoke it and make another.",
        "此表单已生成批次 {batch_no}，兑换码无法再次显示。如果没有保存文件，请作废后重新生成。",
    );
    let secrets = issued.codes.ok_or(ApiError::new(StatusCode::CONFLICT, "action_not_allowed", repeated))?;
    Ok(forms::csv_file(batch_no.as_str(), codes::as_csv(&batch_no, &sku, expires_at, &secrets)))
}
