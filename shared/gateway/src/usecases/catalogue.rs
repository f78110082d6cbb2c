//! Reading and writing the catalogue.

use std::sync::Arc;

use paylatch_domain::{
    Draft, Halt, Snapshot,
    model::*,
    rules::checkout::catalogue::{self, MAX_PRODUCTS_PER_COMMIT, Stocking},
};
use paylatch_store::{StatusIndex, Table};

use super::acting::{MAX_AUDITED_ITEMS, listed};
use crate::{Error, Gateway, runtime::commit};

/// A sorted list stops after ten pages of this size. The operator API's list has no such limit.
const PAGE: usize = 1000;

/// Adds or replaces products by sku. Each hundred is one commit, and repeating it is safe.
pub async fn stock(table: &Table, policy: &Policy, products: &[Product]) -> Result<(), Error> {
    for batch in products.chunks(MAX_PRODUCTS_PER_COMMIT) {
        commit::without_queue(table, policy, |draft| catalogue::stock(draft, batch)).await?;
    }
    Ok(())
}

/// Writes each of the config's products whose entry has changed, and says what became of each.
pub async fn stock_from_file(table: &Table, policy: &Policy, products: &[Product]) -> Result<Vec<Stocking>, Error> {
    in_batches(table, policy, products, catalogue::stock_from_file).await
}

/// The same, and writes nothing.
pub async fn preview_from_file(table: &Table, policy: &Policy, products: &[Product]) -> Result<Vec<Stocking>, Error> {
    in_batches(table, policy, products, catalogue::preview_from_file).await
}

type FromFile = fn(&mut Draft<'_>, &[Product]) -> Result<Vec<Stocking>, Halt>;

async fn in_batches(
    table: &Table,
    policy: &Policy,
    products: &[Product],
    rule: FromFile,
) -> Result<Vec<Stocking>, Error> {
    let mut results = Vec::new();
    for batch in products.chunks(MAX_PRODUCTS_PER_COMMIT / 2) {
        results.extend(commit::without_queue_from(table, policy, Snapshot::new(), |draft| rule(draft, batch)).await?);
    }
    Ok(results)
}

impl Gateway {
    pub async fn stock(&self, products: &[Product]) -> Result<(), Error> {
        let stock = async {
            for some in products.chunks(MAX_AUDITED_ITEMS) {
                let deed = self.deed(AuditAction::PutProducts, listed(some.iter().map(|one| one.sku.as_str())));
                self.act(&deed, |draft| catalogue::stock(draft, some)).await?;
            }
            Ok(())
        };
        let stocked = stock.await;
        self.products.clear().await;
        stocked
    }

    /// Those of the products that are stored.
    pub async fn products_by_sku(&self, skus: impl Iterator<Item = &Sku>) -> Result<Vec<Product>, Error> {
        let items = self.table.get_many(&skus.map(Product::key_of).collect::<Vec<_>>()).await?;
        Ok(items.iter().filter_map(Product::within).cloned().collect())
    }

    /// The active products that anyone may see, as of at most 30 seconds ago. An order always reads its product afresh.
    pub async fn listed_products(&self) -> Result<Arc<[Product]>, Error> {
        let listed = async { Ok(self.active_products().await?.into_iter().filter(|one| !one.unlisted).collect()) };
        self.products.get_or_read(listed).await
    }

    /// Sorted by sku.
    pub async fn active_products(&self) -> Result<Vec<Product>, Error> {
        let (mut products, _) = self.products_of(&["active"]).await?;
        products.retain(|product| product.active);
        products.sort_by(|left, right| left.sku.cmp(&right.sku));
        Ok(products)
    }

    /// Active or not, sorted by sku in any letter case. The flag is false if there are more than 10,000.
    pub async fn all_products(&self) -> Result<(Vec<Product>, bool), Error> {
        let (mut products, is_whole) = self.products_of(StatusIndex::statuses(Kind::Product)).await?;
        products.sort_by_cached_key(|product| (product.sku.as_str().to_lowercase(), product.sku.clone()));
        Ok((products, is_whole))
    }

    async fn products_of(&self, statuses: &[&'static str]) -> Result<(Vec<Product>, bool), Error> {
        let indexes: Vec<_> = statuses.iter().map(|status| StatusIndex { kind: Kind::Product, status }).collect();
        let mut products = Vec::new();
        let mut cursor = None;
        for _ in 0..10 {
            let page = self.table.list(&indexes, cursor.as_deref(), PAGE).await?;
            products.extend(page.items.iter().filter_map(Product::within).cloned());
            cursor = page.next_cursor;
            if cursor.is_none() {
                break;
            }
        }
        Ok((products, cursor.is_none()))
    }
}
