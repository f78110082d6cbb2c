//! The OpenAPI description.
//!
//! [`describe`] derives it from the handlers. Those are in three functions, and no function links the others, so the
//! result is kept in `openapi.json` and served from there. A test fails when that file is out of date.

use aide::{
    axum::ApiRouter,
    generate,
    openapi::{OpenApi, ReferenceOr},
};
use paylatch_domain::model::Topic;
use schemars::JsonSchema;
use serde_json::{Map, Value, json};
use strum::VariantArray;

use super::{generators, schemas};
use crate::{
    Deployment,
    api::{
        views::DisputeView,
        webhooks::{DisputeClosed, PaymentSucceeded, RefundFailed, RefundSucceeded, SubscriptionBody, WebhookBody},
    },
};

const SIGNING: &str = "Lowercase hex HMAC-SHA256, keyed with the system's secret, of X-Pay-System, X-Pay-Timestamp (Unix \
                       seconds), X-Pay-Nonce and the raw body, joined by line feeds. Send all four headers.";
const WEBHOOK_HEADERS: [&str; 8] = [
    "webhook-id",
    "webhook-timestamp",
    "webhook-signature",
    "X-Pay-Event",
    "X-Pay-System",
    "X-Pay-Timestamp",
    "X-Pay-Nonce",
    "X-Pay-Sign",
];

/// The description, for a gateway at this address.
pub fn document(server_url: &str) -> Value {
    let mut document: Value = include_str!("openapi.json").parse().expect("the file was written from a JSON value");
    document["servers"] = json!([{ "url": server_url }]);
    document
}

/// Describes the routes that `add_routes` adds, and every webhook.
pub fn describe(add_routes: impl FnOnce(ApiRouter<Deployment>) -> ApiRouter<Deployment>) -> Value {
    generate::on_error(|error| panic!("the API cannot be described: {error}"));
    generate::in_context(|context| context.schema = schemas::settings().for_serialize().into_generator());
    let router = add_routes(ApiRouter::new());
    let webhooks: Map<_, _> = Topic::VARIANTS.iter().map(|topic| (topic.to_string(), webhook_of(*topic))).collect();
    let mut api = OpenApi::default();
    drop(router.finish_api(&mut api));
    name_every_success(&mut api);

    let mut document = json!(api);
    document["info"] = json!({
        "title": "paylatch",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Amounts are integers in minor units. Replies and webhooks may gain fields and enum values.",
    });
    document["webhooks"] = webhooks.into();
    document["components"]["securitySchemes"] = json!({
        "adminToken": { "type": "http", "scheme": "bearer" },
        "apiKey": { "type": "http", "scheme": "bearer", "description": "A business system's api_key" },
        "signature": { "type": "apiKey", "in": "header", "name": "X-Pay-Sign", "description": SIGNING },
    });
    generators::simplify(&mut document);
    document
}

/// OpenAPI wants a description on every reply, and our envelope's type has none.
fn name_every_success(api: &mut OpenApi) {
    let paths = api.paths.iter_mut().flat_map(|paths| paths.paths.values_mut()).filter_map(ReferenceOr::as_item_mut);
    let operations = paths.flat_map(|path| [&mut path.get, &mut path.post, &mut path.put]).flatten();
    let replies = operations.flat_map(|operation| &mut operation.responses).flat_map(|all| all.responses.values_mut());
    for reply in replies.filter_map(ReferenceOr::as_item_mut).filter(|reply| reply.description.is_empty()) {
        reply.description = "Done".to_owned();
    }
}

fn webhook_of(topic: Topic) -> Value {
    match topic {
        Topic::PaymentSucceeded => webhook::<PaymentSucceeded>("The order is paid: hand over the goods"),
        Topic::RefundSucceeded => webhook::<RefundSucceeded>("A refund has succeeded"),
        Topic::RefundFailed => webhook::<RefundFailed>("A refund has failed, and its amount can be refunded again"),
        Topic::DisputeOpened => webhook::<DisputeView>("The buyer disputes the payment"),
        Topic::DisputeClosed => webhook::<DisputeClosed>("The dispute is decided"),
        Topic::RefundReversed => {
            webhook::<RefundSucceeded>("A refund has come back, and its amount can be refunded again")
        }
        Topic::DisputeReversed => webhook::<DisputeClosed>("A dispute that was lost has been won after all"),
        Topic::OrderExpired => webhook::<()>("The deadline passed. A late payment may still follow"),
        Topic::OrderCanceled => webhook::<()>("The order was canceled"),
        Topic::SubscriptionStarted => posting::<SubscriptionBody<'_>>("The first period or the trial has begun"),
        Topic::SubscriptionRenewalDue => {
            posting::<SubscriptionBody<'_>>("The period ends soon. If there is a pay_url, send it to the buyer")
        }
        Topic::SubscriptionRenewed => posting::<SubscriptionBody<'_>>("Another period is paid"),
        Topic::SubscriptionPaymentFailed => {
            posting::<SubscriptionBody<'_>>("A charge was declined: send pay_url to the buyer")
        }
        Topic::SubscriptionUpdated => posting::<SubscriptionBody<'_>>("Something else in the view has changed"),
        Topic::SubscriptionEnded => {
            posting::<SubscriptionBody<'_>>("The subscription has ended. A late payment may still revive it")
        }
    }
}

fn webhook<Details: JsonSchema>(summary: &str) -> Value {
    posting::<WebhookBody<'_, Details>>(summary)
}

fn posting<Body: JsonSchema>(summary: &str) -> Value {
    let header = |name| json!({ "name": name, "in": "header", "required": true, "schema": { "type": "string" } });
    let schema = generate::in_context(|context| context.schema.subschema_for::<Body>());
    let accepted = "Accepted, if the body is SUCCESS. After any other reply it is sent again, so act once for each id";
    json!({ "post": {
        "summary": summary,
        "parameters": WEBHOOK_HEADERS.map(header),
        "requestBody": { "required": true, "content": { schemas::JSON: { "schema": schema } } },
        "responses": { "200": { "description": accepted }, "204": { "description": "Accepted" } },
    } })
}
