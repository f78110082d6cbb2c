//! For a store or a channel that keeps the record of purchases itself.

use std::collections::BTreeMap;

use async_trait::async_trait;
use paylatch_domain::{model::*, rules::checkout::Opened};
use serde::Deserialize;
use url::Url;

use crate::transport::{http::Http, json::unreadable};

#[async_trait]
pub trait Mirrors: Send + Sync {
    fn mirroring(&self) -> Mirroring;

    /// The purchase as it is now. A failure must be an error, and never a reading that lacks a charge.
    async fn read(&self, http: &Http, query: &PurchaseQuery) -> Result<PurchaseAnswer, Failure>;

    /// Where the buyer can cancel, resume or change the subscription. It may be a link that signs them in.
    async fn manage_url(&self, http: &Http, purchase: &PurchaseRef) -> Result<Url, Failure>;

    /// One that is already canceled counts as canceled.
    async fn cancel(&self, _http: &Http, _purchase: &PurchaseRef, _at_once: bool) -> Result<(), Failure> {
        Err(FailureName::NotConfigured.into())
    }

    /// The subscription that a paid session has started, for a channel with a checkout of its own.
    async fn started_by(&self, _http: &Http, _session: &SessionHandle) -> Result<Option<PurchaseRef>, Failure> {
        Ok(None)
    }
}

/// What only an app store has.
#[async_trait]
pub trait Store: Send + Sync {
    /// Checks all that can be checked with no call. The error is shown to the caller.
    fn inspect(&self, receipt: &str) -> Result<StoreReceipt, &'static str>;

    /// A page of the store's own record of what has changed.
    async fn record(&self, http: &Http, query: &RecordQuery) -> Result<RecordPage, Failure>;

    /// One that needs it no longer counts as acknowledged.
    async fn acknowledge(&self, _http: &Http, _query: &PurchaseQuery) -> Result<(), Failure> {
        Ok(())
    }
}

/// A store's ids for its products, with our sku for each.
#[derive(Deserialize)]
#[serde(try_from = "BTreeMap<ProductRef, Sku>")]
pub(crate) struct StoreProducts(Mirroring);

impl TryFrom<BTreeMap<ProductRef, Sku>> for StoreProducts {
    type Error = &'static str;

    fn try_from(skus: BTreeMap<ProductRef, Sku>) -> Result<Self, Self::Error> {
        if skus.is_empty() {
            return Err("must give the store's id and our sku for at least one product");
        }
        let products = skus.into_iter().map(|(id, sku)| SourceProduct { id, sku, is_trial: false }).collect();
        Ok(Self(Mirroring { kind: RecurringKind::StoreManaged, products, cancels: Cancels::Never }))
    }
}

impl StoreProducts {
    pub(crate) fn has(&self, id: &ProductRef) -> bool {
        self.0.sku_of(id).is_some()
    }

    /// The account's id for this product, or for the first of its base plans.
    pub(crate) fn first_of(&self, product: &str) -> Option<ProductRef> {
        let mut ids = self.0.products.iter().map(|product| &product.id);
        ids.find(|id| id.as_str().split(':').next() == Some(product)).cloned()
    }

    pub(crate) fn mirroring(&self, cancels: Cancels) -> Mirroring {
        Mirroring { cancels, ..self.0.clone() }
    }

    /// A store knows nothing of a session. Its reference is the account token, a UUID, which the app hands to the store.
    /// `for_app` gives the id that the app asks for.
    pub(crate) fn open(&self, order: &Order, for_app: fn(&str) -> &str) -> Result<Opened, Failure> {
        let product = self.0.product_for(order).map_err(|_| FailureName::NotConfigured.with_code("products"))?;
        let product_id = for_app(product.id.as_str()).parse().map_err(unreadable)?;
        let token = uuid::Builder::from_random_bytes(rand::random()).into_uuid();
        let reference: SessionRef = token.to_string().parse().map_err(unreadable)?;
        let render = Render::StorePurchase { product_id, account_token: reference.clone() };
        Ok(Opened { reference, render, expires_at: None })
    }
}
