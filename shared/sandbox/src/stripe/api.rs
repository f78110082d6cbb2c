//! The simulator's API: forms in, JSON out, and idempotency keys.

use axum::{
    Json, Router,
    extract::{Path, RawQuery, State},
    http::{HeaderMap, Method, StatusCode},
    response::{IntoResponse, Response},
    routing::any,
};
use serde_json::{Value, json};
use url::form_urlencoded;

use super::{
    Books, Stripe, account,
    books::{Form, nested, new_intent},
    cards::new_setup_intent,
    places,
};
use crate::{MAX_KEPT, Simulator, new_id, now_ms};

/// Fewer than a client may ask for, so that paging is exercised.
const PAGE_SIZE: usize = 3;
const KEY_LIFE_MS: i64 = 24 * 60 * 60 * 1000;

type Reply = (u16, Value);

pub(super) fn routes() -> Router<Stripe> {
    Router::new().route("/v1/{*path}", any(serve)).route("/v2/{*path}", any(serve))
}

pub(super) fn error(status: u16, code: &str) -> Reply {
    let kind = if code.ends_with("_error") { code } else { "invalid_request_error" };
    (status, json!({ "error": { "type": kind, "code": code, "message": code.replace('_', " ") } }))
}

pub(super) fn respond((status, body): Reply) -> Response {
    (StatusCode::from_u16(status).unwrap_or_default(), Json(body)).into_response()
}

async fn serve(
    State(stripe): State<Stripe>,
    (method, Path(path), RawQuery(query), headers): (Method, Path<String>, RawQuery, HeaderMap),
    body: String,
) -> Response {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    if header("authorization") != Some(&format!("Bearer {}", stripe.settings.secret_key)) {
        return respond(error(401, "api_key_invalid"));
    }
    if header("stripe-version").is_none() {
        return respond(error(400, "version_missing"));
    }
    let form: Form = form_urlencoded::parse(query.unwrap_or(body).as_bytes()).into_owned().collect();
    let key = header("idempotency-key").filter(|_| method == Method::POST);
    let mut books = stripe.books();
    let segments: Vec<_> = path.split('/').collect();
    if let Some(refusal) = books.forbid(&method, segments[0], &form) {
        return respond(refusal);
    }
    if let ("POST", ["payment_intents", id, "confirm"]) = (method.as_str(), segments.as_slice()) {
        return confirm(&stripe, &mut books, id, &form);
    }
    let is_remembered = |key: &&str| books.keys_since.get(*key).is_some_and(|since| now_ms() < since + KEY_LIFE_MS);
    if let Some((first, reply)) = key.filter(is_remembered).and_then(|key| books.keys.get(key)) {
        return respond(if *first == form { reply.clone() } else { error(400, "idempotency_error") });
    }
    let reply = match (method.as_str(), segments.as_slice()) {
        ("POST", _) if books.objects.len() >= MAX_KEPT => Err("simulator_full"),
        ("POST", _) if form.keys().any(|name| name.starts_with("payment_method_types")) => Err("parameter_unknown"),
        ("POST", _) if is_too_long(key, &form) => Err("string_too_long"),
        ("POST", ["checkout", "sessions"]) => {
            create_checkout(&stripe, &mut books, &form).map(|sale| books.add_sale(sale, &form))
        }
        ("POST", ["payment_intents"]) => create_intent(&books, &form).map(|sale| books.add_sale(sale, &form)),
        ("POST", ["checkout", "sessions", id, "expire"] | ["payment_intents", id, "cancel"]) => {
            close(&stripe, &mut books, id)
        }
        ("POST", ["payment_methods", id, "detach"]) => books.detach(id),
        ("POST", ["payouts"]) => books.pay_out(&form),
        ("POST", ["refunds"]) => refund(&stripe, &mut books, &form),
        ("GET", ["core", "event_destinations"]) => Ok(account::list_destinations(&stripe, &books, &form)),
        ("GET", ["checkout", "sessions"] | ["payment_intents" | "charges" | "disputes"]) => {
            Ok(page(books.of_kind(&segments.join(".")), &form))
        }
        ("GET", ["balance_transactions"]) => list_balance(&books, &form),
        ("GET", ["refunds"]) => Ok(page(books.all("refund", &json!(form.get("payment_intent"))), &form)),
        (
            "GET",
            ["checkout", "sessions", id]
            | ["payment_intents" | "setup_intents" | "payment_methods" | "charges" | "refunds" | "disputes", id],
        ) => retrieve(&books, id, &form),
        _ => Err("resource_missing"),
    };
    let reply = reply.map_or_else(refusal_for, |body| (200, body));
    if let Some(key) = key.filter(|_| reply.0 == 200) {
        books.keys_since.insert(key.to_owned(), now_ms());
        books.keys.insert(key.to_owned(), (form, reply.clone()));
    }
    respond(reply)
}

type Made = Result<Value, &'static str>;

fn refusal_for(code: &str) -> Reply {
    error(if code == "resource_missing" { 404 } else { 400 }, code)
}

/// A decline is a 402, which holds the intent.
fn confirm(stripe: &Stripe, books: &mut Books, id: &str, form: &Form) -> Response {
    let switches = *stripe.switches();
    match books.confirm(id, form, switches.decline_charges) {
        Ok(events) => stripe.dispatch(events),
        Err(code) => return respond(refusal_for(code)),
    }
    let intent = books.get(id);
    match intent["last_payment_error"].clone() {
        _ if switches.lose_charge_replies => {
            (StatusCode::GATEWAY_TIMEOUT, [("stripe-should-retry", "false")]).into_response()
        }
        Value::Null => respond((200, intent)),
        mut error => {
            error["payment_intent"] = intent;
            respond((402, json!({ "error": error })))
        }
    }
}

fn is_too_long(idempotency_key: Option<&str>, form: &Form) -> bool {
    let longest = |name: &str| match name {
        "client_reference_id" => 200,
        "custom_text[submit][message]" => 1200,
        _ if name.contains("metadata") => 500,
        _ => 5000,
    };
    idempotency_key.is_some_and(|key| key.len() > 255)
        || form.iter().any(|(name, value)| value.chars().count() > longest(name))
}

impl Books {
    /// By the plural of its `object`.
    fn of_kind(&self, kinds: &str) -> Vec<Value> {
        self.objects.values().filter(|object| object["object"] == kinds.trim_end_matches('s')).cloned().collect()
    }

    fn add_sale(&mut self, sale: Value, form: &Form) -> Value {
        let id = sale["id"].as_str().unwrap_or_default().to_owned();
        self.requests.insert(id.clone(), form.clone());
        self.sales.push(id);
        self.put(&sale);
        sale
    }
}

fn number(form: &Form, name: &str) -> Result<i64, &'static str> {
    form.get(name).ok_or("parameter_missing")?.parse().map_err(|_| "parameter_invalid_integer")
}

fn price(amount: i64, currency: Option<&String>) -> Result<(Value, Value), &'static str> {
    let currency = json!(currency.ok_or("parameter_missing")?);
    let unit = if currency == "isk" {
        100
    } else if places(&currency) == 3 {
        10
    } else {
        1
    };
    let minimum = match currency.as_str() {
        Some("gbp") => 30,
        Some("hkd") => 400,
        _ => 50,
    };
    match amount {
        _ if amount < minimum => Err("amount_too_small"),
        100_000_000.. => Err("amount_too_large"),
        _ if amount % unit != 0 => Err("invalid_charge_amount"),
        _ => Ok((amount.into(), currency)),
    }
}

fn create_checkout(stripe: &Stripe, books: &mut Books, form: &Form) -> Made {
    let id = new_id("cs_test");
    let now = now_ms() / 1000;
    let expires_at = number(form, "expires_at").unwrap_or(now + 86_400);
    let mut checkout = match form.get("mode").map(String::as_str) {
        Some("setup") => setup_fields(books, form)?,
        _ => payment_fields(form)?,
    };
    if form.get("mode").is_none_or(|mode| checkout["mode"] != **mode)
        || !(now + 1800..=now + 86_400).contains(&expires_at)
    {
        return Err("parameter_invalid");
    }
    let common = json!({
        "id": id,
        "object": "checkout.session",
        "client_reference_id": form.get("client_reference_id"),
        "created": now,
        "custom_text": { "submit": { "message": form.get("custom_text[submit][message]") } },
        "expires_at": expires_at,
        "livemode": false,
        "metadata": nested(form, "metadata"),
        "payment_intent": null,
        "status": "open",
        "success_url": form.get("success_url").ok_or("parameter_missing")?,
        "cancel_url": form.get("cancel_url"),
        "url": format!("{}/pay/{id}", stripe.url()),
    });
    common.as_object().into_iter().flatten().for_each(|(field, value)| checkout[field] = value.clone());
    Ok(checkout)
}

fn payment_fields(form: &Form) -> Made {
    let line = |field| format!("line_items[0][price_data]{field}");
    let total = number(form, &line("[unit_amount]"))?.saturating_mul(number(form, "line_items[0][quantity]")?);
    let (amount, currency) = price(total, form.get(&line("[currency]")))?;
    // Like many new accounts, this one has Managed Payments on for every Checkout that does not opt out.
    let is_off = |setting: &str| form.get(&format!("{setting}[enabled]")).is_some_and(|value| value == "false");
    if !is_off("managed_payments")
        && (is_off("adaptive_pricing") || !form.contains_key(&line("[product_data][tax_code]")))
    {
        return Err("managed_payments_conflict");
    }
    Ok(json!({
        "amount_total": amount,
        "currency": currency,
        "description": form.get(&line("[product_data][name]")).ok_or("parameter_missing")?,
        "mode": "payment",
        "payment_status": "unpaid",
    }))
}

fn setup_fields(books: &mut Books, form: &Form) -> Made {
    if form.keys().any(|name| name.starts_with("line_items") || name.starts_with("payment_intent_data")) {
        return Err("parameter_invalid");
    }
    let currency = form.get("currency").ok_or("parameter_missing")?;
    let intent = new_setup_intent(form);
    books.put(&intent);
    Ok(json!({
        "amount_total": null,
        "currency": currency,
        "mode": "setup",
        "payment_status": "no_payment_required",
        "setup_intent": intent["id"],
    }))
}

fn create_intent(books: &Books, form: &Form) -> Made {
    let (amount, currency) = price(number(form, "amount")?, form.get("currency"))?;
    let mut intent = new_intent(&amount, &currency, nested(form, "metadata"));
    intent["description"] = json!(form.get("description"));
    // Stripe takes `off_session` only when the intent is confirmed.
    if form.contains_key("off_session") {
        return Err("parameter_invalid");
    }
    if let Some(card) = form.get("payment_method") {
        intent["payment_method"] = json!(card);
        intent["customer"] = json!(form.get("customer"));
        intent["status"] = "requires_confirmation".into();
        books.check_card(&intent["payment_method"], &intent["customer"])?;
    }
    Ok(intent)
}

fn retrieve(books: &Books, id: &str, form: &Form) -> Made {
    let mut object = Some(books.get(id)).filter(Value::is_object).ok_or("resource_missing")?;
    for (_, field) in form.iter().filter(|(name, _)| name.starts_with("expand[")) {
        object[field] = books.get(object[field].as_str().unwrap_or_default());
    }
    Ok(object)
}

fn close(stripe: &Stripe, books: &mut Books, id: &str) -> Made {
    let mut sale = retrieve(books, id, &Form::new())?;
    let mut intent = books.intent_of(id);
    let waiting = sale["status"].as_str().is_some_and(|status| status == "open" || status.starts_with("requires_"));
    // The intent of a Checkout Session cannot be canceled by itself.
    if !waiting || !books.requests.contains_key(id) {
        return Err("payment_intent_unexpected_state");
    }
    let mut events = Vec::new();
    if !intent.is_null() {
        intent["status"] = "canceled".into();
        let name = format!("{}.canceled", intent["object"].as_str().unwrap_or_default());
        events.push(books.raise(&name, &intent));
    }
    if sale["object"] == "checkout.session" {
        sale["status"] = "expired".into();
        sale["url"] = Value::Null;
        events.push(books.raise("checkout.session.expired", &sale));
    }
    stripe.dispatch(events);
    Ok(books.get(id))
}

fn refund(stripe: &Stripe, books: &mut Books, form: &Form) -> Made {
    let intent = retrieve(books, form.get("payment_intent").ok_or("parameter_missing")?, &Form::new())?;
    let switches = *stripe.switches();
    if switches.refuse_refunds {
        return Err("balance_insufficient");
    }
    let amount = form.get("amount").and_then(|amount| amount.parse().ok());
    let status = if switches.stall_refunds { "pending" } else { "succeeded" };
    let (refund, events) = books.refund(&intent, amount, nested(form, "metadata"), status)?;
    stripe.dispatch(events);
    Ok(refund)
}

fn page(mut objects: Vec<Value>, form: &Form) -> Value {
    objects.retain(|object| object["id"].as_str() > form.get("starting_after").map(String::as_str));
    let has_more = objects.len() > PAGE_SIZE;
    objects.truncate(PAGE_SIZE);
    json!({ "object": "list", "has_more": has_more, "data": objects })
}

/// In cents. It is kept whoever wins.
const DISPUTE_FEE: i64 = 2000;

/// The account settles in euros, so a transaction's own amount is never its source's.
fn list_balance(books: &Books, form: &Form) -> Made {
    let times = number(form, "created[gte]").unwrap_or(0)..number(form, "created[lt]").unwrap_or(i64::MAX);
    let expands = form.get("expand[]").is_some_and(|field| field == "data.source");
    let transaction = |id: &str, category: &str, created: i64| {
        let source = books.objects.get(id)?;
        let euros = source["amount"].as_i64()? * 9 / 10;
        let (amount, fee) = match category {
            "charge" => (euros, euros * 3 / 100),
            "refund_failure" | "dispute_reversal" => (euros, 0),
            "payout" => (-source["amount"].as_i64()?, 0),
            "dispute" => (-euros, DISPUTE_FEE),
            _ => (-euros, 0),
        };
        Some(json!({
            "id": format!("txn_{id}_{category}"),
            "object": "balance_transaction",
            "amount": amount,
            "fee": fee,
            "net": amount - fee,
            "currency": "eur",
            "created": Some(created).filter(|at| times.contains(at))?,
            "reporting_category": category,
            "source": if expands { source.clone() } else { json!(id) },
        }))
    };
    let when_made = books.objects.iter().filter_map(|(id, source)| {
        let category =
            source["object"].as_str().filter(|kind| ["charge", "refund", "dispute", "payout"].contains(kind))?;
        let is_inquiry = source["status"].as_str().is_some_and(|status| status.starts_with("warning_"));
        transaction(id, category, source["created"].as_i64().filter(|_| !is_inquiry)?)
    });
    let when_returned = books.returned.iter().filter_map(|(id, category, at)| transaction(id, category, *at));
    let mut transactions: Vec<_> = when_made.chain(when_returned).collect();
    transactions.sort_by(|left, right| left["id"].as_str().cmp(&right["id"].as_str()));
    Ok(page(transactions, form))
}
