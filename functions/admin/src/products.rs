//! Changing the catalogue.

use axum::body::Body;
use paylatch_domain::model::{Currency, Money, Product, Sku};
use paylatch_gateway::web::{self, ApiError, Reply};
use serde::Deserialize;
use serde_json::json;

use crate::Operator;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Put {
    products: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    sku: Sku,
    name: String,
    prices: Vec<Price>,
    active: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Price {
    currency: Currency,
    amount_minor: u64,
}

/// Every product is checked before any is written.
pub async fn put(Operator(gateway): Operator, body: Body) -> Reply {
    let request: Put = web::read_json(body).await?;
    let mut products: Vec<Product> = Vec::new();
    for (index, entry) in request.products.into_iter().enumerate() {
        let refuse = |problem: String| ApiError::bad_request(format!("products[{index}]: {problem}"));
        if products.iter().any(|earlier| earlier.sku == entry.sku) {
            return Err(refuse("its sku is given twice".to_owned()));
        }
        let price = |price: &Price| {
            let price = Money::new(price.amount_minor, price.currency).map_err(|error| format!("a price {error}"))?;
            gateway.config.check_price(price).map(|()| price)
        };
        let prices = entry.prices.iter().map(price).collect::<Result<_, _>>().map_err(refuse)?;
        let product = Product::new(entry.sku, entry.name, prices, entry.active.unwrap_or(true));
        products.push(product.map_err(|error| refuse(error.to_string()))?);
    }
    gateway.stock(&products).await?;
    web::data(json!({ "written": products.len() }))
}
