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

/// What the config file does to one product.
#[derive(Debug, Clone, PartialEq)]
pub enum Stocking {
    Unchanged,
    Written {
        before: Option<Product>,
        after: Product,
    },
    /// An operator has changed it since the file's entry was written, and that entry is still the same.
    Kept {
        stored: Product,
        in_file: Product,
    },
}

/// Writes each product whose entry in the file has changed, so that a restart undoes no import. Each takes two items.
pub fn stock_from_file(draft: &mut Draft<'_>, products: &[Product]) -> Result<Vec<Stocking>, Halt> {
    let skus: Vec<_> = products.iter().map(|product| product.sku.clone()).collect();
    let stored = draft.read_all_unchecked::<Product>(&skus)?;
    let entries = draft.read_all_unchecked::<FileEntry>(&skus)?;
    let stock = |((product, stored), entry): ((&Product, Option<Product>), Option<FileEntry>)| {
        draft.put(FileEntry { sku: product.sku.clone(), product: product.clone() });
        match stored {
            Some(stored) if stored == *product => Stocking::Unchanged,
            Some(stored) if entry.is_some_and(|entry| entry.product == *product) => {
                Stocking::Kept { stored, in_file: product.clone() }
            }
            before => {
                draft.put(product.clone());
                Stocking::Written { before, after: product.clone() }
            }
        }
    };
    Ok(products.iter().zip(stored).zip(entries).map(stock).collect())
}

/// The same, and writes nothing.
pub fn preview_from_file(draft: &mut Draft<'_>, products: &[Product]) -> Result<Vec<Stocking>, Halt> {
    let skus: Vec<_> = products.iter().map(|product| product.sku.clone()).collect();
    // The copy could not ask for them all in one read.
    draft.read_all_unchecked::<Product>(&skus)?;
    draft.read_all_unchecked::<FileEntry>(&skus)?;
    stock_from_file(&mut draft.clone(), products)
}

/// What an operator should know about a product before it is stored.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Oddity {
    #[error("its sku differs only in letter case from {0}, which stays another product")]
    LookAlike(Sku),
    #[error("no enabled account takes {0}")]
    Untaken(Currency),
    #[error("it is a plan now, and will be sold only once")]
    NoLongerAPlan,
}

/// `taken` has the currencies of the enabled accounts.
pub fn oddities(product: &Product, catalogue: &[Product], taken: &[Currency]) -> Vec<Oddity> {
    let mut oddities = Vec::new();
    for stored in catalogue.iter().filter(|stored| stored.sku.as_str().eq_ignore_ascii_case(product.sku.as_str())) {
        if stored.sku != product.sku {
            oddities.push(Oddity::LookAlike(stored.sku.clone()));
        } else if stored.recurrence.is_some() && product.recurrence.is_none() {
            oddities.push(Oddity::NoLongerAPlan);
        }
    }
    let currencies = product.prices.iter().map(|price| price.currency());
    oddities.extend(currencies.filter(|currency| !taken.contains(currency)).map(Oddity::Untaken));
    oddities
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
