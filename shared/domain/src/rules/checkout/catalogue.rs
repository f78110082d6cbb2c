//! Changes to the catalogue. Orders keep the prices that they were made with.

use crate::{Draft, Halt, model::*};

/// The most products that one commit takes.
pub const MAX_PRODUCTS_PER_COMMIT: usize = 100;

/// Adds or replaces products by sku.
pub fn stock(draft: &mut Draft<'_>, products: &[Product]) -> Result<(), Halt> {
    for product in products {
        draft.put(product.clone());
    }
    Ok(())
}

/// A product to add or replace. Each optional field that is `None` stays as it is stored.
#[derive(Debug, Clone)]
pub struct ProductChange {
    pub sku: Sku,
    pub name: String,
    pub prices: Vec<Money>,
    pub active: bool,
    pub names: Option<Names>,
    pub listed: Option<bool>,
    pub open_price: Option<Vec<PriceRange>>,
    /// `Some(None)` makes it a product that is sold once.
    pub every: Option<Option<Interval>>,
    pub trial: Option<Option<Interval>>,
    pub group: Option<Group>,
}

impl ProductChange {
    pub fn applied_to(&self, stored: Option<&Product>) -> Result<Product, InvalidProduct> {
        let Self { sku, name, prices, active, names, listed, open_price, every, trial, group } = self.clone();
        let names = names.or(stored.map(|stored| stored.names.clone())).unwrap_or_default();
        let unlisted = listed.map_or(stored.is_some_and(|stored| stored.unlisted), |listed| !listed);
        let open_price = open_price.or(stored.map(|stored| stored.open_price.clone())).unwrap_or_default();
        let kept = stored.and_then(|stored| stored.recurrence.clone()).filter(|_| every != Some(None));
        let recurrence = Recurrence::of(
            &sku,
            every.unwrap_or(kept.as_ref().map(|kept| kept.every)),
            trial.unwrap_or(kept.as_ref().and_then(|kept| kept.trial)),
            group.or(kept.map(|kept| kept.group)),
        )?;
        Product { sku, name, prices, active, names, unlisted, open_price, recurrence }.checked()
    }
}
