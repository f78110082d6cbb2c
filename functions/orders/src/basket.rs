//! Checks on what an order asks for beyond one product: its lines, its promotion and its terms.

use std::{ops::RangeInclusive, time::Duration};

use paylatch_domain::{
    model::*,
    rules::checkout::pricing::{Basket, BasketItem},
};
use paylatch_gateway::{
    api::requests::{MAX_ALLOWED, OrderItem, PlaceOrder},
    http::web::ApiError,
};

use crate::purchase;

const EXPIRES_IN_SECONDS: RangeInclusive<u32> = 300..=2_592_000;

/// Anyone can make an unsigned order, so it may not touch the price, the deadline or what the buyer is shown.
pub fn check_unsigned(request: &PlaceOrder) -> Result<(), ApiError> {
    let fields = [
        ("items: amount_minor", request.items.iter().flatten().any(|item| item.amount_minor.is_some())),
        ("subject:", request.subject.is_some()),
        ("expires_in_seconds:", request.expires_in_seconds.is_some()),
        ("promotion_code:", request.promotion_code.is_some()),
        ("allow_promotion_code:", request.allow_promotion_code == Some(true)),
    ];
    match fields.into_iter().find(|(_, is_given)| *is_given) {
        Some((field, _)) => Err(ApiError::unauthorized(format!("{field} needs an API key or a signature"))),
        None => Ok(()),
    }
}

pub fn read(request: &PlaceOrder) -> Result<Basket, ApiError> {
    if request.expires_in_seconds.is_some_and(|seconds| !EXPIRES_IN_SECONDS.contains(&seconds)) {
        return Err(ApiError::bad_request("expires_in_seconds: must be from 300 to 2592000"));
    }
    Ok(Basket {
        items: items(request)?,
        subject: request.subject.as_ref().map(|line| line.0.clone()),
        allowed_methods: allowed("allowed_methods", request.allowed_methods.as_deref())?,
        allowed_currencies: allowed_currencies(request.allowed_currencies.as_deref(), request.currency)?,
        ttl: request.expires_in_seconds.map(|seconds| Duration::from_secs(seconds.into())),
        promotion_code: promotion_code(request.promotion_code.as_deref())?,
        takes_code: request.allow_promotion_code.unwrap_or(false),
    })
}

pub fn allowed_currencies(given: Option<&[Currency]>, own: Option<Currency>) -> Result<Vec<Currency>, ApiError> {
    let currencies = allowed("allowed_currencies", given)?;
    if own.is_some_and(|own| !currencies.is_empty() && !currencies.contains(&own)) {
        return Err(ApiError::bad_request("currency: is not among allowed_currencies"));
    }
    Ok(currencies)
}

/// A shop passes on what its customer typed, so a malformed code is like any other wrong one.
pub fn promotion_code(typed: Option<&str>) -> Result<Option<PromotionCode>, Refusal> {
    typed
        .map(|typed| PromotionCode::typed(typed).ok_or(Refusal::PromotionNotValid("no promotion has this code")))
        .transpose()
}

/// The sku and the quantity of the order's first line.
pub fn first_line(request: &PlaceOrder, basket: &Basket) -> Result<(Sku, u32), ApiError> {
    match (&request.sku, basket.items.first()) {
        (Some(sku), None) => Ok((sku.clone(), purchase::quantity("quantity", request.quantity)?)),
        (None, Some(first)) if request.quantity.is_none() => Ok((first.sku.clone(), first.quantity)),
        (None, None) => Err(ApiError::bad_request("missing field `sku`: give it, or items")),
        (_, Some(_)) => Err(ApiError::bad_request("items: cannot be given with sku or quantity")),
    }
}

fn items(request: &PlaceOrder) -> Result<Vec<BasketItem>, ApiError> {
    let Some(items) = &request.items else { return Ok(Vec::new()) };
    if !(1..=MAX_LINES).contains(&items.len()) {
        return Err(ApiError::bad_request(format!("items: must have 1 to {MAX_LINES} lines")));
    }
    items.iter().enumerate().map(|(index, given)| item(index, given, request.currency)).collect()
}

fn item(index: usize, item: &OrderItem, currency: Option<Currency>) -> Result<BasketItem, ApiError> {
    let unit_price = |minor: u64| {
        let currency =
            currency.ok_or_else(|| ApiError::bad_request("currency: is needed with a line's amount_minor"))?;
        Money::new(minor, currency)
            .map_err(|error| ApiError::bad_request(format!("items[{index}].amount_minor: {error}")))
    };
    Ok(BasketItem {
        sku: item.sku.clone(),
        quantity: purchase::quantity(&format!("items[{index}].quantity"), item.quantity)?,
        unit_price: item.amount_minor.map(unit_price).transpose()?,
    })
}

/// An empty list is refused, because it would read as "any".
pub fn allowed<T: Clone>(field: &str, given: Option<&[T]>) -> Result<Vec<T>, ApiError> {
    if given.is_some_and(|given| !(1..=MAX_ALLOWED).contains(&given.len())) {
        return Err(ApiError::bad_request(format!("{field}: must list 1 to {MAX_ALLOWED}, or be left out")));
    }
    Ok(given.unwrap_or_default().to_vec())
}
