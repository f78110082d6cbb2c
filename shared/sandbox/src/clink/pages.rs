//! The simulator's pay page and dashboard.

use askama::Template;
use axum::{
    Form, Json, Router,
    extract::{Path, Query, State},
    http::StatusCode,
    response::{Html, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use serde::Deserialize;
use url::Url;

use super::{Attempt, Checkout, Clink, Sent, Try};
use crate::{Switches, new_id};

/// Rows in each of the dashboard's tables.
const SHOWN: usize = 50;

pub(super) fn routes() -> Router<Clink> {
    Router::new()
        .route("/pay/{id}", get(pay_page).post(pay))
        .route("/dashboard", get(dashboard))
        .route("/dashboard/{id}/refund", post(refund))
        .route("/dashboard/{id}/advance", post(advance))
        .route("/dashboard/{id}/dispute", post(dispute))
        .route("/switches", post(set_switches))
        .route("/traffic", get(async |State(clink): State<Clink>| Json(clink.traffic().clone())))
}

#[derive(Template)]
#[template(path = "clink_pay.html")]
struct PayPage<'a> {
    base: &'a str,
    checkout: &'a Checkout,
    status: &'a str,
    last_try: &'a str,
    switches: Switches,
}

async fn pay_page(State(clink): State<Clink>, Path(id): Path<String>) -> Result<Html<String>, StatusCode> {
    let (switches, books) = (*clink.switches(), clink.books());
    let checkout = books.checkout(&id).ok_or(StatusCode::NOT_FOUND)?;
    let last_try =
        books.attempts.iter().rfind(|attempt| attempt.checkout.id == id).map_or("", |attempt| attempt.status);
    let page = PayPage { base: &clink.0.settings.url, checkout, status: books.status_of(checkout), last_try, switches };
    Ok(Html(page.to_string()))
}

#[derive(Deserialize)]
struct Chosen {
    outcome: Try,
}

/// The form holds the switches, so they apply to this very payment.
async fn pay(
    State(clink): State<Clink>,
    Path(id): Path<String>,
    Query(Chosen { outcome }): Query<Chosen>,
    Form(switches): Form<Switches>,
) -> Redirect {
    *clink.switches() = switches;
    let tried = clink.books().try_to_pay(&id, outcome);
    clink.dispatch(tried.map(|(_, events)| events).unwrap_or_default());
    let success_url =
        clink.books().checkout(&id).and_then(|checkout| Url::parse(checkout.request["successUrl"].as_str()?).ok());
    match success_url.filter(|_| matches!(outcome, Try::Pay | Try::Process)) {
        Some(mut url) => Redirect::to(url.query_pairs_mut().append_pair("sessionId", &id).finish().as_str()),
        None => Redirect::to(&id),
    }
}

#[derive(Template)]
#[template(path = "clink_dashboard.html")]
struct Dashboard<'a> {
    base: &'a str,
    attempts: Vec<Attempt>,
    callbacks: Vec<Sent>,
    switches: Switches,
}

async fn dashboard(State(clink): State<Clink>) -> Html<String> {
    let attempts = clink.books().attempts.iter().rev().take(SHOWN).cloned().collect();
    let callbacks = clink.traffic().callbacks.iter().rev().take(SHOWN).cloned().collect();
    Html(Dashboard { base: &clink.0.settings.url, attempts, callbacks, switches: *clink.switches() }.to_string())
}

fn to_dashboard(clink: &Clink) -> Response {
    Redirect::to(&format!("{}/dashboard", clink.0.settings.url)).into_response()
}

#[derive(Deserialize)]
struct RefundForm {
    amount: String,
}

async fn refund(State(clink): State<Clink>, Path(id): Path<String>, Form(form): Form<RefundForm>) -> Response {
    let lag_ms = clink.switches().refund_lag_ms;
    let amount = form.amount.trim().parse().map_err(|_| "The amount must be a number");
    match amount.and_then(|amount| clink.books().refund(&id, amount, &new_id("dashboard"), lag_ms)) {
        Ok(events) => clink.dispatch(events),
        Err(refusal) => return (StatusCode::BAD_REQUEST, refusal).into_response(),
    }
    to_dashboard(&clink)
}

async fn advance(
    State(clink): State<Clink>,
    Path(id): Path<String>,
    Form(Chosen { outcome }): Form<Chosen>,
) -> Response {
    let under_way = clink.books().attempt(&id).is_some_and(|attempt| attempt.ended_at_ms.is_none());
    let events = under_way.then(|| clink.books().advance(&id, outcome)).flatten();
    clink.dispatch(events.unwrap_or_default());
    to_dashboard(&clink)
}

#[derive(Deserialize)]
struct DisputeForm {
    /// Absent to open one.
    won: Option<bool>,
}

async fn dispute(State(clink): State<Clink>, Path(id): Path<String>, Form(form): Form<DisputeForm>) -> Response {
    let events = match form.won {
        None => clink.books().open_dispute(&id).map(|event| vec![event]),
        Some(won) => clink.books().close_dispute(&id, won),
    };
    clink.dispatch(events.unwrap_or_default());
    to_dashboard(&clink)
}

async fn set_switches(State(clink): State<Clink>, Form(switches): Form<Switches>) -> Response {
    *clink.switches() = switches;
    to_dashboard(&clink)
}
