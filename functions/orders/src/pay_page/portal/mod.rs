//! The buyer's portal: one subscription, behind a link that expires. Its forms always answer with a redirect.

mod statement;

use askama::Template;
use axum::{
    Form,
    extract::{
        Path,
        rejection::{FormRejection, PathRejection},
    },
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use paylatch_domain::{
    model::{billing::Subscription, *},
    rules::billing::ending::When,
};
use paylatch_gateway::{Error, Gateway, config::Config, http::web::ApiError};
use serde::Deserialize;

use self::statement::Statement;
use super::{
    buyer::Buyer,
    page,
    screen::Trouble,
    words::{Words, with_amount},
};
use crate::portal_link::PortalLink;

const PAYMENTS_SHOWN: usize = 24;

#[derive(Template)]
#[template(path = "portal.html")]
struct Portal<'a> {
    config: &'a Config,
    words: &'a Words,
    headline: &'a str,
    buyer: &'a Buyer,
    link: &'a PortalLink,
    subscription: &'a Subscription,
    /// The present plan's name and quantity, and those of the plan that follows if it is another.
    plan: String,
    next_plan: Option<String>,
    statement: Statement,
    can_save_card: bool,
    /// Each payment's date, and its amount with what became of it.
    payments: Vec<(Day, String)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Cancel,
    Resume,
    SaveCard,
    Manage,
}

#[derive(Deserialize)]
pub struct Chosen {
    action: Action,
}

type Token = Result<Path<String>, PathRejection>;

fn trouble(gateway: &Gateway, buyer: &Buyer, status: StatusCode, headline: &str) -> Response {
    let config = &gateway.config;
    (status, page(config, buyer, Trouble { config, words: buyer.words, headline })).into_response()
}

/// The link, or the status and the words with which it is refused.
fn admit(gateway: &Gateway, buyer: &Buyer, token: &Token) -> Result<PortalLink, (StatusCode, &'static str)> {
    match token.as_ref().ok().and_then(|Path(token)| PortalLink::read(&gateway.config, token)) {
        Some(link) if gateway.now() < link.expires_at => Ok(link),
        Some(_) => Err((StatusCode::GONE, buyer.words.plans.link_expired)),
        None => Err((StatusCode::NOT_FOUND, buyer.words.plans.link_not_valid)),
    }
}

pub async fn show(gateway: Gateway, buyer: Buyer, token: Token) -> Response {
    match admit(&gateway, &buyer, &token) {
        Ok(link) => portal(&gateway, &buyer, &link).await.unwrap_or_else(|error| {
            trouble(&gateway, &buyer, ApiError::from(error).status, buyer.words.plans.unavailable)
        }),
        Err((status, headline)) => trouble(&gateway, &buyer, status, headline),
    }
}

async fn portal(gateway: &Gateway, buyer: &Buyer, link: &PortalLink) -> Result<Response, Error> {
    let (config, words, now) = (&*gateway.config, buyer.words, gateway.now());
    let subscription = &gateway.subscription(&link.subscription_no, Some(&link.system)).await?;
    let file = gateway.subscription_file(&subscription.no).await?;
    let name = |plan: &Plan| {
        let name = plan.name_in(words.code);
        if plan.quantity > 1 { format!("{name} × {}", plan.quantity) } else { name.to_owned() }
    };
    let plan_of = async |period: Option<&Period>| {
        let Some(period) = period else { return Ok::<_, Error>(name(&subscription.plan)) };
        Ok(name(gateway.order(&period.order_no).await?.billing.as_ref().map_or(&subscription.plan, |link| &link.plan)))
    };
    let next_plan = match Standing::of(subscription, now).next_plan {
        Some(next) => {
            let is_next = |period: &&Period| now < period.dates.start && (period.sku.clone(), period.quantity) == next;
            Some(plan_of(subscription.periods.iter().find(is_next)).await?)
        }
        None => None,
    };
    let portal = Portal {
        config,
        words,
        headline: words.plans.title,
        buyer,
        link,
        subscription,
        plan: plan_of(subscription.period_at(now)).await?,
        next_plan: next_plan.filter(|_| !subscription.cancel_at_period_end),
        statement: Statement::new(&words.plans, subscription, &config.policy.billing, now),
        can_save_card: !subscription.cancel_at_period_end && gateway.can_collect_mandate(&subscription.no).await?,
        payments: file
            .items
            .iter()
            .filter_map(Order::within)
            .filter_map(|order| payment(words, order))
            .take(PAYMENTS_SHOWN)
            .collect(),
    };
    Ok(page(config, buyer, portal))
}

fn payment(words: &Words, order: &Order) -> Option<(Day, String)> {
    let payment = order.payment.as_ref().filter(|payment| payment.collected.minor() > 0)?;
    let view = BuyerView::of(order, &[], payment.paid_at);
    let refunded = view.refunded.map(|amount| with_amount(words.plans.refunded, &amount));
    let disputed = view.disputed.map(|_| words.plans.disputed.to_owned());
    let parts: Vec<_> = [with_amount("{}", &payment.collected)].into_iter().chain(refunded).chain(disputed).collect();
    Some((Day::of(payment.paid_at, 0), parts.join(" · ")))
}

pub async fn act(gateway: Gateway, buyer: Buyer, token: Token, form: Result<Form<Chosen>, FormRejection>) -> Response {
    let PortalLink { subscription_no: no, system, .. } = match admit(&gateway, &buyer, &token) {
        Ok(link) => link,
        Err((status, headline)) => return trouble(&gateway, &buyer, status, headline),
    };
    let here = format!(
        "{}/portal/{}?lang={}",
        gateway.config.base_path(),
        token.map(|Path(token)| token).unwrap_or_default(),
        buyer.words.code
    );
    let next = async {
        Ok::<_, ApiError>(match form.map_err(ApiError::bad_request)?.0.action {
            Action::Cancel => {
                gateway.cancel_subscription(&no, Some(&system), When::PeriodEnd).await.map(|_| here.clone())?
            }
            Action::Resume => gateway.resume_subscription(&no, Some(&system)).await.map(|_| here.clone())?,
            Action::Manage => gateway
                .manage_url(&gateway.subscription(&no, Some(&system)).await?)
                .await?
                .ok_or_else(ApiError::not_found)?,
            Action::SaveCard => buyer.link(&gateway.config, &gateway.collect_mandate(&no).await?, ""),
        })
    };
    Redirect::to(&next.await.unwrap_or_else(|_| format!("{here}&problem=1"))).into_response()
}
