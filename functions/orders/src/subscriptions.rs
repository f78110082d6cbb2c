//! The routes of subscriptions and entitlements. Those that name a subscription in their path need the API key, because a
//! signature covers only the body.

use axum::Json;
use paylatch_domain::{
    model::{billing::Subscription, *},
    rules::{
        billing::{changing::PlanChange, subscribing::Signup},
        checkout::routing::Choice,
    },
};
use paylatch_gateway::{
    Gateway, Opening,
    api::{Paged, Time, subscriptions::*},
    http::{
        extractors::{Filter, InPath, NoFields, OptionalBody, SubscriptionPath},
        requests::{DEFAULT_LIMIT, MAX_LIMIT, check_paging},
        web::{self, ApiError, Reply},
    },
};

use crate::{
    basket,
    caller::{KeyHolder, Post},
    orders,
    portal_link::{self, PortalLink},
    purchase,
};

fn shown(gateway: &Gateway, subscription: &Subscription) -> SubscriptionView {
    SubscriptionView::of(subscription, gateway.now(), &|order_no| gateway.config.pay_url(order_no))
}

pub async fn create(post: Post<CreateSubscription>) -> Reply<SubscribedView> {
    let system = post.required_system()?.clone();
    let request = post.parse()?;
    let order_no = post.gateway.new_order_no();
    let purchase = Purchase {
        sku: request.plan,
        quantity: purchase::quantity("quantity", request.quantity)?,
        system: Some(system),
        biz_ref: request.biz_ref.map(|line| line.0),
        customer_id: Some(request.customer.id.0),
        customer_email: request.customer.email.map(|line| line.0),
        region: request.region,
        return_url: purchase::way_back(&post, ("return_url", request.return_url), "order_no", &order_no)?,
        cancel_url: purchase::way_back(&post, ("cancel_url", request.cancel_url), "order_no", &order_no)?,
        metadata: purchase::metadata(request.metadata)?,
    };
    let signup = Signup {
        subscription_no: SubscriptionNo::random(rand::random()),
        order_no,
        purchase,
        wants_trial: request.trial.unwrap_or(true),
        allowed_methods: basket::allowed("allowed_methods", request.allowed_methods.as_deref())?,
        allowed_currencies: basket::allowed_currencies(request.allowed_currencies.as_deref(), request.currency)?,
        promotion_code: basket::promotion_code(request.promotion_code.as_deref())?,
    };
    let choice = Choice { currency: request.currency, render_type: request.render_type, ..Choice::of(request.method) };
    let opening =
        Opening { caller: post.caller, choice, client: request.client.unwrap_or_default(), from_pay_page: false };
    let receipt = post.gateway.subscribe(&signup, &opening).await?;
    let (order_no, offer) = orders::offer(&post.gateway, &opening, receipt).await?;
    let link = post.gateway.order(&order_no).await?.billing.ok_or(Refusal::IdempotencyConflict)?;
    web::data(SubscribedView { subscription_no: link.subscription_no, order_no, session: offer.map(Into::into) })
}

pub async fn view(
    KeyHolder { gateway, system }: KeyHolder,
    InPath(path): InPath<SubscriptionPath>,
) -> Reply<SubscriptionView> {
    web::data(shown(&gateway, &gateway.subscription(&path.subscription_no, Some(&system)).await?))
}

/// The cursor is the number of the last subscription on the page before.
pub async fn list(
    KeyHolder { gateway, system }: KeyHolder,
    Filter(filter): Filter<OwnSubscriptionsFilter>,
) -> Result<Json<Paged<SubscriptionView>>, ApiError> {
    let cursor = filter.cursor.as_deref().filter(|cursor| !cursor.is_empty());
    let limit = filter.limit.unwrap_or(DEFAULT_LIMIT);
    check_paging(cursor, limit, MAX_LIMIT)?;
    let all = gateway.subscriptions_of(&system, &filter.customer_id.0).await?;
    let start = cursor
        .map_or(0, |cursor| all.iter().position(|one| one.no.as_str() == cursor).map_or(all.len(), |last| last + 1));
    let data = all.iter().skip(start).take(limit).map(|one| shown(&gateway, one)).collect();
    let next_cursor = (all.len() > start + limit).then(|| all[start + limit - 1].no.to_string());
    Ok(Json(Paged { data, next_cursor }))
}

pub async fn entitlements(
    KeyHolder { gateway, system }: KeyHolder,
    Filter(filter): Filter<CustomerFilter>,
) -> Reply<Vec<EntitlementView>> {
    let latest = gateway.latest_subscriptions(&system, &filter.customer_id.0).await?;
    web::data(latest.iter().filter_map(|one| EntitlementView::of(one, gateway.now())).collect())
}

pub async fn cancel(
    KeyHolder { gateway, system }: KeyHolder,
    InPath(path): InPath<SubscriptionPath>,
    OptionalBody(request): OptionalBody<CancelSubscription>,
) -> Reply<SubscriptionView> {
    let canceled =
        gateway.cancel_subscription(&path.subscription_no, Some(&system), request.when.unwrap_or_default()).await?;
    web::data(shown(&gateway, &canceled))
}

pub async fn resume(
    KeyHolder { gateway, system }: KeyHolder,
    InPath(path): InPath<SubscriptionPath>,
    _: NoFields,
) -> Reply<SubscriptionView> {
    web::data(shown(&gateway, &gateway.resume_subscription(&path.subscription_no, Some(&system)).await?))
}

pub async fn change(
    KeyHolder { gateway, system }: KeyHolder,
    InPath(path): InPath<SubscriptionPath>,
    post: Post<ChangeSubscription>,
) -> Reply<ChangeView> {
    let ChangeSubscription { plan, when, quantity, preview } = post.parse()?;
    let is_preview = preview == Some(true);
    let key = post.caller.idempotency.as_ref().filter(|_| !is_preview).map(|idempotency| idempotency.key.as_str());
    let request = PlanChange {
        order_no: key.map_or_else(|| gateway.new_order_no(), |key| gateway.order_no_once(&path.subscription_no, key)),
        subscription_no: path.subscription_no,
        system: Some(system),
        plan,
        quantity: quantity.map(|quantity| purchase::quantity("quantity", Some(quantity))).transpose()?,
        when: when.unwrap_or_default(),
    };
    let quote =
        if is_preview { gateway.preview_change(&request).await? } else { gateway.change_plan(&request).await? };
    let pay_url = quote.order_no.as_ref().and_then(|order_no| gateway.config.pay_url(order_no));
    web::data(ChangeView { due: quote.amount.into(), order_no: quote.order_no, pay_url })
}

pub async fn portal(
    KeyHolder { gateway, system }: KeyHolder,
    InPath(path): InPath<SubscriptionPath>,
    OptionalBody(request): OptionalBody<OpenPortal>,
) -> Reply<PortalView> {
    let return_url =
        request.return_url.map(|text| purchase::page_url("return_url", &text)).transpose()?.map(String::from);
    let subscription_no = gateway.subscription(&path.subscription_no, Some(&system)).await?.no;
    let link = PortalLink { system, subscription_no, expires_at: gateway.now() + portal_link::LIFE, return_url };
    let url = link.token(&gateway.config).and_then(|token| gateway.config.own_url(&["portal", &token]).ok());
    web::data(PortalView { url: url.ok_or_else(ApiError::not_found)?.into(), expires_at: Time(link.expires_at) })
}
