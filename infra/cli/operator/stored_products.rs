//! The gateway's catalogue, and how an import changes it.

use std::{collections::BTreeMap, ops::ControlFlow};

use paylatch_domain::{
    model::*,
    rules::checkout::catalogue::{self, ProductChange},
};
use paylatch_gateway::api::operator::SetupView;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use crate::stocking::describe;

/// The plan's columns that the file has. A blank cell is null.
pub type PlanFields = BTreeMap<&'static str, Option<String>>;

pub struct Stored {
    products: Vec<Product>,
    /// Those that an enabled account takes.
    currencies: Vec<Currency>,
}

/// A row of the operator API's list.
#[derive(Deserialize)]
struct Row {
    sku: Sku,
    name: String,
    #[serde(default)]
    names: Names,
    prices: Vec<Price>,
    #[serde(default)]
    open_price: Vec<Range>,
    every: Option<Interval>,
    trial: Option<Interval>,
    group: Option<Group>,
    active: bool,
    listed: bool,
}

#[derive(Deserialize)]
struct Price {
    amount_minor: u64,
    currency: Currency,
}

#[derive(Deserialize)]
struct Range {
    min_minor: u64,
    max_minor: u64,
    currency: Currency,
}

impl Row {
    fn product(self) -> anyhow::Result<Product> {
        let range = |range: &Range| {
            anyhow::Ok(PriceRange {
                min: Money::new(range.min_minor, range.currency)?,
                max: Money::new(range.max_minor, range.currency)?,
            })
        };
        Ok(Product {
            prices: self
                .prices
                .iter()
                .map(|price| Money::new(price.amount_minor, price.currency))
                .collect::<Result<_, _>>()?,
            open_price: self.open_price.iter().map(range).collect::<Result<_, _>>()?,
            recurrence: Recurrence::of(&self.sku, self.every, self.trial, self.group)?,
            sku: self.sku,
            name: self.name,
            names: self.names,
            active: self.active,
            unlisted: !self.listed,
        })
    }
}

impl Stored {
    pub async fn fetch(client: &Client) -> anyhow::Result<Self> {
        // A request for no products shows at once whether this operator may import any.
        let nothing = json!({ "products": [], "dry_run": true });
        client.call(reqwest::Method::PUT, &["admin", "products"], &[], Some(nothing)).await?;
        let SetupView { currencies, .. } = serde_json::from_value(client.get(&["admin", "setup"]).await?)?;
        let mut products = Vec::new();
        let take = |rows: Vec<Row>| {
            products.extend(rows.into_iter().map(Row::product).collect::<anyhow::Result<Vec<_>>>()?);
            Ok(ControlFlow::Continue(()))
        };
        client.pages("products", &[("limit", "200")], take).await?;
        Ok(Self { products, currencies })
    }

    pub fn find(&self, sku: &Sku) -> Option<&Product> {
        self.products.iter().find(|product| product.sku == *sku)
    }

    /// Adds `change`, `before` and `after` to the row, and warns of anything odd.
    pub fn compare(&self, in_file: &Product, plan: &PlanFields, row: &mut Value) -> anyhow::Result<()> {
        let Product { sku, name, prices, active, .. } = in_file.clone();
        let interval =
            |column| plan.get(column).map(|cell: &Option<String>| cell.as_deref().and_then(|text| text.parse().ok()));
        let group = plan.get("group").and_then(|cell| cell.as_deref()?.parse().ok());
        let (every, trial) = (interval("every"), interval("trial"));
        let change = ProductChange {
            sku,
            name,
            prices,
            active,
            names: None,
            listed: None,
            open_price: None,
            every,
            trial,
            group,
        };
        let before = self.find(&in_file.sku);
        let after = change.applied_to(before)?;
        for oddity in catalogue::oddities(&after, &self.products, &self.currencies) {
            eprintln!("Warning: {}: {oddity}.", after.sku);
        }
        let (before, after) = (before.map(describe), describe(&after));
        row["change"] =
            json!(before.as_ref().map_or("new", |before| if *before == after { "same" } else { "changed" }));
        row["before"] = json!(before);
        row["after"] = json!(after);
        Ok(())
    }
}
