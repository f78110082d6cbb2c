//! The pay page. Viewing it changes nothing: only the form opens a session, and it then redirects back.

mod buyer;
mod screen;
mod words;

use axum::{
    Form, Router,
    extract::rejection::FormRejection,
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use paylatch_domain::model::*;
use paylatch_gateway::{
    Deployment, Error, Gateway, Opening, clock, pages,
    web::{ApiError, OrderPath},
};
use serde::Deserialize;

use self::{
    buyer::Buyer,
    screen::{Screen, Trouble},
};

const CSS: [&str; 2] = [pages::THEME_CSS, include_str!("../../assets/pay.css")];
const SCRIPT: [&str; 1] = [include_str!("../../assets/pay.js")];

pub fn routes() -> Router<Deployment> {
    Router::new()
        .route("/pay/{order_no}", get(show).post(choose))
        .route("/pay/assets/pay.css", get(async || pages::asset("text/css", &CSS)))
        .route("/pay/assets/pay.js", get(async || pages::asset("text/javascript", &SCRIPT)))
}

async fn load(gateway: &Gateway, buyer: &Buyer, path: Result<OrderPath, ApiError>) -> Result<Order, Box<Response>> {
    let found = async { Ok::<_, ApiError>(gateway.order(&path?.0).await?) };
    found.await.map_err(|error| {
        let words = buyer.words;
        let headline = if error.status == StatusCode::NOT_FOUND { words.not_found } else { words.unavailable };
        Box::new((error.status, pages::page(Trouble { config: &gateway.config, words, headline })).into_response())
    })
}

async fn show(gateway: Gateway, buyer: Buyer, path: Result<OrderPath, ApiError>) -> Response {
    match load(&gateway, &buyer, path).await {
        Ok(order) => pages::page(Screen::new(&gateway.config, &order, &buyer, clock::now())),
        Err(trouble) => *trouble,
    }
}

#[derive(Deserialize)]
struct Chosen {
    method: Method,
    /// How many sessions the order had when the form was drawn.
    seen: u8,
    #[serde(default)]
    force: bool,
}

async fn choose(
    gateway: Gateway,
    buyer: Buyer,
    path: Result<OrderPath, ApiError>,
    form: Result<Form<Chosen>, FormRejection>,
) -> Response {
    let order = match load(&gateway, &buyer, path).await {
        Ok(order) => order,
        Err(trouble) => return *trouble,
    };
    let next = match form {
        Ok(Form(chosen)) => open(&gateway, &order, &buyer, chosen).await,
        Err(_) => "choose=1",
    };
    Redirect::to(&format!("{}/pay/{}?lang={}&{next}", gateway.config.base_path(), order.no, buyer.words.code))
        .into_response()
}

/// Gives the query of the page to show next.
async fn open(gateway: &Gateway, order: &Order, buyer: &Buyer, Chosen { method, seen, force }: Chosen) -> &'static str {
    let policy = &gateway.config.policy;
    let Some(way) = buyer.ways(policy, order).into_iter().find(|way| way.choice.method == method) else {
        return "choose=1&problem=1";
    };
    if way.is_open(order, clock::now()) {
        return "go=1";
    }
    // A double click, or the form sent again, is the same request.
    let key = Digest::of(["pay page", order.no.as_str(), &seen.to_string(), method.as_str()]);
    let caller =
        Caller { token: Token(rand::random()), nonce: None, idempotency: Some(Idempotency { body: key.clone(), key }) };
    let opening = Opening { caller, choice: way.choice, client: buyer.client.clone(), from_pay_page: true };
    match gateway.retry(&order.no, &opening, force).await {
        Ok(Receipt::Offered(..) | Receipt::Overtaken(_)) | Err(Error::Refused(Refusal::RequestInProgress)) => "go=1",
        Err(Error::Refused(Refusal::PaymentInProgress | Refusal::OrderNotPending)) => "choose=1",
        _ => "choose=1&problem=1",
    }
}
