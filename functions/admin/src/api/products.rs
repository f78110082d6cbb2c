//! Changing the catalogue.

use paylatch_domain::{model::*, rules::checkout::catalogue::ProductChange};
use paylatch_gateway::{
    api::{
        operator::WrittenView,
        requests::{PutPrice, PutProduct, PutProducts, PutRange},
    },
    config::Config,
    http::web::{self, ApiError, Reply},
};

use super::noted::Noted;
use crate::auth::{Administer, May};

/// Every product is checked before any is written.
pub async fn put(May(gateway, _): May<Administer>, Noted(request, note): Noted<PutProducts>) -> Reply<WrittenView> {
    let stored = gateway.products_by_sku(request.products.iter().map(|entry| &entry.sku)).await?;
    let mut products: Vec<Product> = Vec::new();
    for (index, entry) in request.products.into_iter().enumerate() {
        let refuse = |problem: String| ApiError::bad_request(format!("products[{index}]: {problem}"));
        if products.iter().any(|earlier| earlier.sku == entry.sku) {
            return Err(refuse("its sku is given twice".to_owned()));
        }
        let before = stored.iter().find(|product| product.sku == entry.sku);
        let product = change(&gateway.config, entry).map_err(refuse)?.applied_to(before);
        products.push(product.map_err(|error| refuse(error.to_string()))?);
    }
    if request.dry_run == Some(true) {
        products.clear();
    }
    let written = products.len();
    products.retain(|product| !stored.contains(product));
    gateway.because(note).stock(&products).await?;
    web::data(WrittenView { written })
}

fn change(config: &Config, entry: PutProduct) -> Result<ProductChange, String> {
    let money = |minor, currency| Money::new(minor, currency).map_err(|error| format!("a price {error}"));
    let price = |price: &PutPrice| {
        let price = money(price.amount_minor, price.currency)?;
        config.check_price(price).map(|()| price)
    };
    let range = |range: &PutRange| {
        Ok(PriceRange { min: money(range.min_minor, range.currency)?, max: money(range.max_minor, range.currency)? })
    };
    let name = |(language, name): (String, String)| {
        Ok((language.parse().map_err(|_| "names: a language must be a code such as zh")?, name))
    };
    Ok(ProductChange {
        sku: entry.sku,
        name: entry.name,
        prices: entry.prices.iter().map(price).collect::<Result<_, _>>()?,
        active: entry.active.unwrap_or(true),
        names: entry.names.map(|names| names.into_iter().map(name).collect::<Result<_, String>>()).transpose()?,
        listed: entry.listed,
        every: entry.every,
        trial: entry.trial,
        group: entry.group,
        open_price: entry
            .open_price
            .map(|ranges| ranges.iter().map(range).collect::<Result<_, String>>())
            .transpose()?,
    })
}
