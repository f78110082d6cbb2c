//! The pay page, and the portal of a subscription. Only submitting the pay page's form opens a session. Viewing it may
//! cause a question to the channel.

mod buyer;
mod choosing;
mod code;
mod message;
mod next;
mod opening;
mod payer;
mod portal;
mod promotion;
mod screen;
mod sign_in;
mod summary;
mod terms;
mod ways;
mod words;

use axum::{
    Router,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use paylatch_domain::model::*;
use paylatch_gateway::{
    Deployment, Gateway,
    browser::Browser,
    config::{Config, origin_of},
    http::{
        pages,
        web::{ApiError, OrderPath},
    },
};

use self::{
    buyer::Buyer,
    screen::{Screen, Trouble},
};

const CSS: [&str; 2] = [pages::THEME_CSS, include_str!("../../assets/pay.css")];
const SCRIPT: [&str; 1] = [include_str!("../../assets/pay.js")];

pub fn routes() -> Router<Deployment> {
    Router::new()
        .route("/pay/{order_no}", get(show).post(choosing::choose))
        .route("/pay/{order_no}/code.png", get(code::show))
        .route("/pay/{order_no}/promotion", post(promotion::enter))
        .route("/pay/{order_no}/signed-in", get(sign_in::finish))
        .route("/portal/{token}", get(portal::show).post(portal::act))
        .route("/MP_verify_{name}", get(sign_in::domain_proof))
        .route("/pay/assets/pay.css", get(async || pages::asset("text/css", &CSS)))
        .route("/pay/assets/pay.js", get(async || pages::asset("text/javascript", &SCRIPT)))
}

async fn show(gateway: Gateway, buyer: Buyer, path: Result<OrderPath, ApiError>) -> Result<Response, Response> {
    let checked = async { Ok(gateway.check_for_buyer(&path?.0, buyer.prompt()).await?) };
    let (order, view) = checked.await.map_err(|error| trouble(&gateway.config, &buyer, &error))?;
    Ok(page(&gateway.config, &buyer, Screen::new(&gateway.config, &order, &view, &buyer, gateway.now())))
}

/// The order as it is stored, or the page that says why it cannot be shown.
async fn load(
    gateway: &Gateway,
    buyer: &Buyer,
    path: Result<OrderPath, ApiError>,
) -> Result<(Order, BuyerView), Response> {
    let found = async { Ok(gateway.buyer_view(&path?.0).await?) };
    found.await.map_err(|error| trouble(&gateway.config, buyer, &error))
}

fn trouble(config: &Config, buyer: &Buyer, error: &ApiError) -> Response {
    let words = buyer.words;
    let headline = if error.status == StatusCode::NOT_FOUND { words.not_found } else { words.unavailable };
    (error.status, page(config, buyer, Trouble { config, words, headline })).into_response()
}

fn page(config: &Config, buyer: &Buyer, html: impl ToString) -> Response {
    let logo = config.pay_page.logo_url.as_ref().map(|url| origin_of(url.url())).unwrap_or_default();
    let mut directives = format!("img-src 'self' data: {logo}; form-action 'self'");
    if buyer.browser == Browser::Wechat {
        // Browsers also apply `form-action` to the redirect that answers a form.
        for account in &config.policy.accounts {
            if let Some(sign_in) = ways::in_browser(config, &account.source).and_then(|channel| channel.sign_in()) {
                directives += &format!(" {}", origin_of(sign_in.site()));
            }
        }
        // A web view's bridge may reach its app through a hidden frame.
        directives += "; frame-src weixin: weixinping:";
    }
    // WeChat Pay's H5 cashier refuses a visit that does not say which site it came from.
    pages::page_with(html, &directives, "strict-origin")
}
