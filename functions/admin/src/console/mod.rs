//! The console: pages over the same use cases as the operator API. It needs no script, and a GET changes nothing.

mod acts;
mod advice;
mod books;
mod case;
mod chart;
mod codes;
mod lists;
mod order;
mod overview;
mod questions;
mod session;
mod subscription;
mod timeline;

use std::{fmt::Display, str::FromStr};

use askama::Template;
use axum::{
    Router,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use paylatch_domain::model::{Currency, Kind, Outage, Target};
use paylatch_gateway::{
    Deployment,
    api::{Time, ledger_csv::major},
    http::{pages, web::ApiError},
};

use self::session::Console;

const CSS: [&str; 2] = [pages::THEME_CSS, include_str!("../../assets/console.css")];

pub fn routes() -> Router<Deployment> {
    let list = |kind: Kind| get(move |console, filter| lists::show(kind, console, filter));
    Router::new()
        .route("/admin", get(overview::show))
        .route("/admin/", get(overview::show))
        .route("/admin/sign-in", post(session::sign_in))
        .route("/admin/sign-out", post(session::sign_out))
        .route("/admin/orders", list(Kind::Order))
        .route("/admin/orders/{order_no}", get(order::show))
        .route("/admin/subscriptions", list(Kind::Subscription))
        .route("/admin/subscriptions/{subscription_no}", get(subscription::show))
        .route("/admin/cases", list(Kind::Case))
        .route("/admin/cases/{key}", get(case::show))
        .route("/admin/tasks", list(Kind::Task))
        .route("/admin/events", list(Kind::Event))
        .route("/admin/products", list(Kind::Product))
        .route("/admin/promotions", get(codes::promotions).post(codes::put_promotion))
        .route("/admin/codes", get(codes::batches).post(codes::create_batch))
        .route("/admin/books", get(books::accounts))
        .route("/admin/books/{account}/{date}", get(books::day))
        .route("/admin/do/{act}", get(acts::confirm).post(acts::carry_out))
        .route("/admin/console.css", get(async || pages::asset("text/css", &CSS)))
}

#[derive(Template)]
#[template(path = "trouble.html")]
struct Trouble<'a> {
    console: &'a Console,
    message: &'a str,
}

impl Console {
    /// The page, or else an error page that says why it cannot be shown.
    fn answer(&self, page: Result<Response, ApiError>) -> Response {
        page.unwrap_or_else(|error| {
            (error.status, pages::page(Trouble { console: self, message: &error.message })).into_response()
        })
    }

    /// The text of each outage's banner, with the address of the action that retries its tasks.
    fn banners(&self) -> Vec<(String, Option<String>)> {
        let policy = &self.gateway.config.policy;
        let banner = |outage: &Outage| {
            let (what, is_configured) = match &outage.target {
                Target::Account(source) => {
                    (format!("Calls to the account {}", source.account), policy.account(source).is_some())
                }
                Target::System(name) => (format!("Webhooks to {name}"), policy.systems.contains_key(name)),
            };
            let next = if is_configured {
                "Its tasks are waiting, and resume by themselves."
            } else {
                "It is not in the config. Its tasks resume once you put it back."
            };
            let text = format!("{what} have been failing since {} UTC ({}). {next}", Time(outage.since), outage.cause);
            (text, is_configured.then(|| self.act("retry-all", outage.target.key().as_str())))
        };
        self.outages.iter().map(banner).collect()
    }

    /// The address of the page that confirms an action.
    fn act(&self, act: &str, target: &str) -> String {
        format!("{}/do/{act}?target={}", self.base, escaped(target))
    }
}

/// The text, encoded for a query or a path.
fn escaped(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

/// A form's field, unless it is blank.
fn optional<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<Option<T>, ApiError> {
    (!text.trim().is_empty()).then(|| questions::field(name, text)).transpose()
}

fn money(minor: &u64, currency: &Currency) -> String {
    format!("{} {currency}", major((*minor).into(), *currency))
}

/// `partially_refunded` as "partially refunded".
fn spaced(word: impl ToString) -> String {
    word.to_string().replace('_', " ")
}

/// The colour of a status.
fn tone(status: &str) -> &'static str {
    match status {
        "paid" | "succeeded" | "fulfilled" | "processed" | "resolved" | "active" | "completed" | "won" | "clean"
        | "repaired" | "issued" | "running" | "trialing" => "good",
        "failed" | "payment_failed" | "lost" | "differs" | "refused" => "bad",
        "pending" | "processing" | "action_required" | "open" | "opening" | "partial" | "past_due" | "incomplete"
        | "no statement" => "warn",
        _ => "",
    }
}
