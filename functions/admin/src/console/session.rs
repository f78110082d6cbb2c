//! Signing in to the console, and keeping other sites from acting through an operator's browser.
//!
//! The cookie holds an expiry and a nonce, signed with the operator's token. So removing a token ends its sessions, and only
//! signing out stores anything. Every form carries a second signature, of the cookie, which no other site can read or make.

use std::{marker::PhantomData, time::Duration};

use askama::Template;
use axum::{
    Form,
    extract::{FromRequestParts, rejection::FormRejection},
    http::{HeaderMap, Method, StatusCode, Uri, header::SET_COOKIE, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite};
use paylatch_domain::model::{Operator, Outage, Timestamp};
use paylatch_gateway::{
    Deployment, Gateway,
    config::Config,
    http::{
        pages,
        signing::{self, same, seal},
        web::ApiError,
    },
    runtime::clock,
};
use serde::Deserialize;

use super::{
    done::Done,
    language::{Language, cookies},
};
use crate::auth::{Needs, Read};

const COOKIE: &str = "paylatch_console";
const LIFE: Duration = Duration::from_hours(12);

/// A signed-in operator's request.
pub struct Console {
    /// It acts in the operator's name.
    pub gateway: Gateway,
    pub operator: Operator,
    pub language: Language,
    /// The query for this page in the other language.
    pub other_language: String,
    /// The result of the action that has led here.
    pub done: Option<Done>,
    /// What the console's paths start with.
    pub base: String,
    /// The signature that forms must carry. It is empty with a bearer token, which a browser never adds by itself.
    pub form_seal: String,
    /// Every page has a banner for each of these.
    pub outages: Vec<Outage>,
    session: Option<Session>,
}

/// The console for an operator who has the permission. Its handlers can reach the gateway only through this.
pub struct SignedIn<P>(pub Console, pub PhantomData<P>);

struct Session {
    claim: String,
    expires_at: Timestamp,
    form_seal: String,
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    language: Language,
    base: &'a str,
    next: &'a str,
    refused: bool,
}

#[derive(Template)]
#[template(path = "unavailable.html")]
struct Unavailable<'a> {
    language: Language,
    message: &'a str,
}

fn base(config: &Config) -> String {
    format!("{}/admin", config.base_path())
}

/// Why the sign-in page is shown.
#[derive(PartialEq)]
enum Barred {
    NotSignedIn,
    WrongToken,
}

fn ask_to_sign_in(config: &Config, language: Language, next: &str, why: Barred) -> Response {
    let refused = why == Barred::WrongToken;
    (StatusCode::UNAUTHORIZED, pages::page(SignIn { language, base: &base(config), next, refused })).into_response()
}

/// For when not even the frame of a page can be shown.
fn unavailable(language: Language, error: impl Into<ApiError>) -> Response {
    let error = error.into();
    (error.status, pages::page(Unavailable { language, message: &error.message })).into_response()
}

/// Browsers say where a request comes from. A sibling subdomain counts as another site.
fn is_cross_site(headers: &HeaderMap) -> bool {
    headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin")
}

/// The operator whose token has signed the request's cookie, if that has not expired.
fn session_of<'a>(config: &'a Config, headers: &HeaderMap) -> Option<(&'a Operator, Session)> {
    cookies(headers, COOKIE).find_map(|cookie| {
        let (claim, given) = cookie.rsplit_once('.')?;
        let expires_at = Timestamp(claim.split('.').next()?.parse().ok()?);
        let mut tokens = config.operators.iter().flat_map(|one| one.tokens.iter().map(|token| (&one.operator, token)));
        let (operator, token) = tokens.find(|(_, token)| same(seal(token, "cookie", claim), given))?;
        let session = Session { claim: claim.to_owned(), expires_at, form_seal: seal(token, "form", claim) };
        (expires_at > clock::now()).then_some((operator, session))
    })
}

/// The operator, with their session unless they have sent a bearer token.
async fn identify(gateway: &Gateway, headers: &HeaderMap) -> Result<Option<(Operator, Option<Session>)>, ApiError> {
    if let Some(token) = signing::bearer(headers) {
        match signing::operator(&gateway.config, token) {
            Some(operator) => return Ok(Some((operator.clone(), None))),
            None => signing::note_wrong_token("console"),
        }
    }
    let Some((operator, session)) = session_of(&gateway.config, headers) else { return Ok(None) };
    let is_over = gateway.is_signed_out(&session.claim).await?;
    Ok((!is_over).then(|| (operator.clone(), Some(session))))
}

impl<P: Needs> FromRequestParts<Deployment> for SignedIn<P> {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, deployment: &Deployment) -> Result<Self, Response> {
        let language = Language::of(&parts.uri, &parts.headers);
        let gateway =
            Gateway::from_request_parts(parts, deployment).await.map_err(|error| unavailable(language, error))?;
        let is_view = parts.method == Method::GET;
        let next = parts.uri.path_and_query().filter(|_| is_view).map_or("/admin", |path| path.as_str());
        let known = identify(&gateway, &parts.headers).await.map_err(|error| unavailable(language, error))?;
        let (operator, session) = known
            .filter(|_| is_view || !is_cross_site(&parts.headers))
            .ok_or_else(|| ask_to_sign_in(&gateway.config, language, next, Barred::NotSignedIn))?;
        let console = Console {
            outages: gateway.outages().await.map_err(|error| unavailable(language, error))?,
            base: base(&gateway.config),
            gateway: gateway.acting_as(operator.clone()),
            operator,
            language,
            done: Done::in_query(parts.uri.query()),
            other_language: language.switch(&parts.uri),
            form_seal: session.as_ref().map(|session| session.form_seal.clone()).unwrap_or_default(),
            session,
        };
        console.require(P::PERMISSION).map_err(|error| console.answer(Err(error)))?;
        Ok(Self(console, PhantomData))
    }
}

impl Console {
    pub fn check_form(&self, given: &str) -> Result<(), ApiError> {
        let message = self.t(
            "This form is out of date, or came from another site. Nothing was done. Open it again.",
            "此表单已过期，或来自其他网站。未执行任何操作，请重新打开。",
        );
        same(&self.form_seal, given).then_some(()).ok_or(ApiError::new(StatusCode::FORBIDDEN, "forbidden", message))
    }
}

fn with_cookie(config: &Config, value: &str, life: Duration, next: &str) -> Response {
    let is_https = config.public_url.as_ref().is_some_and(|url| url.url().scheme() == "https");
    let cookie = Cookie::build((COOKIE, value)).path(base(config)).max_age(life.try_into().unwrap_or_default());
    let cookie = cookie.http_only(true).same_site(SameSite::Lax).secure(is_https).to_string();
    ([(SET_COOKIE, cookie)], Redirect::to(&format!("{}{next}", config.base_path()))).into_response()
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    token: String,
    next: String,
    seal: String,
}

type Sent = Result<Form<Fields>, FormRejection>;

pub async fn sign_in(gateway: Result<Gateway, ApiError>, uri: Uri, headers: HeaderMap, form: Sent) -> Response {
    let language = Language::of(&uri, &headers);
    let config = match gateway {
        Ok(gateway) => gateway.config,
        Err(error) => return unavailable(language, error),
    };
    let Fields { token, next, .. } = form.unwrap_or_default().0;
    let is_own_page = next.starts_with("/admin") && next.bytes().all(|byte| byte.is_ascii_graphic());
    let next = if is_own_page && !next.starts_with("/admin/sign-") { next.as_str() } else { "/admin" };
    let Some(operator) = signing::operator(&config, token.trim()).filter(|_| !is_cross_site(&headers)) else {
        signing::note_wrong_token("console");
        return ask_to_sign_in(&config, language, next, Barred::WrongToken);
    };
    tracing::info!(operator = %operator.name, "signed in");
    let claim = format!("{}.{:032x}", (clock::now() + LIFE).0, rand::random::<u128>());
    with_cookie(&config, &format!("{claim}.{}", seal(token.trim(), "cookie", &claim)), LIFE, next)
}

pub async fn sign_out(SignedIn(console, _): SignedIn<Read>, form: Sent) -> Response {
    let page = async {
        console.check_form(&form.unwrap_or_default().seal)?;
        if let Some(Session { claim, expires_at, .. }) = &console.session {
            console.gateway.sign_out(claim, *expires_at).await?;
        }
        Ok(with_cookie(&console.gateway.config, "", Duration::ZERO, "/admin"))
    };
    console.answer(page.await)
}
