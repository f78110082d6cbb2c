//! The console: pages over the same use cases as the operator API. It needs no script, and a GET changes nothing.

mod act;
mod acts;
mod advice;
mod books;
mod case;
mod case_question;
mod chart;
mod codes;
mod disputes;
mod done;
mod forms;
mod language;
mod lists;
mod month;
mod order;
mod overview;
mod products;
mod question;
mod questions;
mod refund_question;
mod remarks;
mod session;
mod subscription;
mod timeline;

use askama::Template;
use axum::{
    Router,
    http::StatusCode,
    middleware,
    response::{IntoResponse, Response},
    routing::{any, get, post},
};
use paylatch_domain::model::{Currency, Failure, Kind, Outage, Permission, Target, Timestamp};
use paylatch_gateway::{
    Deployment,
    api::{Time, ledger_csv::major},
    http::{pages, web::ApiError},
};

use self::{
    act::Act,
    language::say,
    session::{Console, SignedIn},
};
use crate::auth::{self, Administer, Read};

const CSS: [&str; 2] = [pages::THEME_CSS, include_str!("../../assets/console.css")];

pub fn routes() -> Router<Deployment> {
    let list = |kind: Kind| get(move |signed_in, query| lists::show::<Read>(kind, signed_in, query));
    Router::new()
        .route("/admin", get(overview::show))
        .route("/admin/", get(overview::show))
        .route("/admin/sign-in", get(overview::show).post(session::sign_in))
        .route("/admin/sign-out", post(session::sign_out))
        .route("/admin/orders", list(Kind::Order))
        .route("/admin/orders/{order_no}", get(order::show))
        .route("/admin/subscriptions", list(Kind::Subscription))
        .route("/admin/subscriptions/{subscription_no}", get(subscription::show))
        .route("/admin/cases", list(Kind::Case))
        .route("/admin/cases/{key}", get(case::show))
        .route("/admin/disputes", get(disputes::show))
        .route("/admin/tasks", list(Kind::Task))
        .route("/admin/events", list(Kind::Event))
        .route("/admin/audit", get(|signed_in, query| lists::show::<Administer>(Kind::Audit, signed_in, query)))
        .route("/admin/products", get(products::list))
        .route("/admin/products.csv", get(products::export))
        .route("/admin/product", get(products::form).post(products::save))
        .route("/admin/promotions", get(codes::promotions).post(codes::put_promotion))
        .route("/admin/codes", get(codes::batches).post(codes::create_batch))
        .route("/admin/books", get(books::accounts))
        .route("/admin/books/{account}/{date}", get(books::day))
        .route("/admin/report", get(month::show))
        .route("/admin/ledger.csv", get(month::ledger))
        .route("/admin/do/{act}", get(acts::confirm).post(acts::carry_out))
        .route("/admin/console.css", get(async || pages::asset("text/css", &CSS)))
        .route("/admin/{*other}", any(async |signed_in| no_page(signed_in, StatusCode::NOT_FOUND)))
        .method_not_allowed_fallback(async |signed_in| no_page(signed_in, StatusCode::METHOD_NOT_ALLOWED))
        .layer(middleware::from_fn(language::remember))
}

fn no_page(SignedIn(console, _): SignedIn<Read>, status: StatusCode) -> Response {
    console.answer(Err(ApiError::new(status, "not_found", console.t("There is no such page.", "没有这个页面。"))))
}

#[derive(Template)]
#[template(path = "trouble.html")]
struct Trouble<'a> {
    console: &'a Console,
    message: &'a str,
}

/// A time, however a template happens to hold it.
pub trait AsTime {
    fn timestamp(&self) -> Timestamp;
}

impl AsTime for Timestamp {
    fn timestamp(&self) -> Timestamp {
        *self
    }
}

impl AsTime for Time {
    fn timestamp(&self) -> Timestamp {
        self.0
    }
}

impl<T: AsTime> AsTime for &T {
    fn timestamp(&self) -> Timestamp {
        (**self).timestamp()
    }
}

/// What every page needs.
impl Console {
    /// The page, or else an error page that says why it cannot be shown.
    fn answer(&self, page: Result<Response, ApiError>) -> Response {
        page.unwrap_or_else(|error| {
            (error.status, pages::page(Trouble { console: self, message: &error.message })).into_response()
        })
    }

    fn may(&self, permission: Permission) -> bool {
        self.operator.role.may(permission)
    }

    fn keeps_books(&self) -> bool {
        self.may(Permission::KeepBooks)
    }

    fn administers(&self) -> bool {
        self.may(Permission::Administer)
    }

    fn require(&self, permission: Permission) -> Result<(), ApiError> {
        auth::require(&self.operator, permission).map_err(|mut error| {
            if self.is_chinese() {
                error.message =
                    format!("{} 的角色是{}，无权进行此操作。", self.operator.name, self.name(self.operator.role));
            }
            error
        })
    }

    /// The address of the page that confirms an action, if this operator may take it.
    fn offer(&self, act: Act, target: impl ToString) -> Option<String> {
        self.may(act.permission()).then(|| format!("{}/do/{act}?target={}", self.base, escaped(&target.to_string())))
    }

    fn case_path(&self, key: impl ToString) -> String {
        format!("{}/cases/{}", self.base, escaped(&key.to_string()))
    }

    fn is_chinese(&self) -> bool {
        self.language.is_chinese()
    }

    fn t(&self, english: &'static str, chinese: &'static str) -> &'static str {
        self.language.t(english, chinese)
    }

    fn name(&self, word: impl ToString) -> String {
        self.language.name(word)
    }

    fn cause(&self, failure: &Failure) -> String {
        self.language.cause(failure)
    }

    fn zone(&self) -> String {
        self.gateway.config.time_zone.to_string()
    }

    /// In the config's time zone.
    fn time(&self, time: impl AsTime) -> String {
        self.gateway.config.time_zone.show(time.timestamp())
    }

    /// The same with the zone's name, for a sentence.
    fn zoned(&self, time: impl AsTime) -> String {
        format!("{} {}", self.time(time), self.zone())
    }

    fn notice(&self) -> Option<(&'static str, &'static str)> {
        self.done.map(|done| done.notice(self.language))
    }

    /// The text of each outage's banner, with the address of the action that retries its tasks.
    fn banners(&self) -> Vec<(String, Option<String>)> {
        let policy = &self.gateway.config.policy;
        let banner = |outage: &Outage| {
            let (what, is_configured) = match &outage.target {
                Target::Account(source) => {
                    let id = &source.account;
                    (say!(self, "Calls to the account {id}", "对账户 {id} 的调用"), policy.account(source).is_some())
                }
                Target::System(name) => {
                    (say!(self, "Webhooks to {name}", "发往 {name} 的通知"), policy.systems.contains_key(name))
                }
            };
            let next = if is_configured {
                self.t("Its tasks are waiting, and resume by themselves.", "相关任务正在等待，恢复后会自动继续。")
            } else {
                self.t(
                    "It is not in the config. Its tasks resume once you put it back.",
                    "它已不在配置中，加回后任务会继续。",
                )
            };
            let (since, cause) = (self.zoned(outage.since), self.cause(&outage.cause));
            let text = say!(
                self,
                "{what} have been failing since {since} ({cause}). {next}",
                "{what}自 {since} 起持续失败（{cause}）。{next}"
            );
            (text, self.offer(Act::RetryAll, outage.target.key()).filter(|_| is_configured))
        };
        self.outages.iter().map(banner).collect()
    }
}

/// The text, encoded for a query or a path.
fn escaped(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

fn money(minor: &u64, currency: &Currency) -> String {
    format!("{} {currency}", major((*minor).into(), *currency))
}

/// The colour of a status.
fn tone(status: &str) -> &'static str {
    match status {
        "paid" | "succeeded" | "fulfilled" | "processed" | "resolved" | "active" | "completed" | "won" | "clean"
        | "repaired" | "issued" | "running" | "trialing" => "good",
        "failed" | "payment_failed" | "lost" | "differs" | "refused" | "chargeback" | "charged_back" => "bad",
        "pending" | "processing" | "action_required" | "open" | "opening" | "partial" | "past_due" | "incomplete"
        | "no_statement" | "inquiry" | "not_checked" | "unfinished" | "lacks_balance" => "warn",
        _ => "",
    }
}
