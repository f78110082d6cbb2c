//! Turning one `[[products]]` table into a product.

use std::collections::BTreeMap;

use paylatch_channels::transport::settings::Invalid;
use paylatch_domain::model::*;
use serde::Deserialize;
use serde_json::Value;

use super::amounts::{Amounts, read_amount};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ProductFile {
    pub sku: Sku,
    name: String,
    #[serde(default)]
    names: Names,
    prices: Option<Amounts>,
    open_price: Option<BTreeMap<String, RangeFile>>,
    active: Option<bool>,
    listed: Option<bool>,
    every: Option<Interval>,
    trial: Option<Interval>,
    group: Option<Group>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RangeFile {
    min: Value,
    max: Value,
}

impl ProductFile {
    /// `check` says whether every channel can charge a price.
    pub fn read(self, check: impl Fn(Money) -> Result<(), String>) -> Result<Product, Invalid> {
        if self.prices.is_some() == self.open_price.is_some() {
            return Err(Invalid::new("prices", "give either prices or open_price"));
        }
        let range = |(code, range): (&String, &RangeFile)| {
            let end = |name: &str, amount: &Value| {
                read_amount(code, amount).map_err(|problem| Invalid::new(format!("open_price.{code}.{name}"), problem))
            };
            Ok(PriceRange { min: end("min", &range.min)?, max: end("max", &range.max)? })
        };
        let product = Product {
            prices: self.prices.unwrap_or_default().read("prices", check)?,
            open_price: self.open_price.iter().flatten().map(range).collect::<Result<_, Invalid>>()?,
            recurrence: Recurrence::of(&self.sku, self.every, self.trial, self.group)
                .map_err(|problem| Invalid::new("", problem))?,
            sku: self.sku,
            name: self.name,
            names: self.names,
            active: self.active.unwrap_or(true),
            unlisted: self.listed == Some(false),
        };
        product.checked().map_err(|problem| Invalid::new("", problem))
    }
}
