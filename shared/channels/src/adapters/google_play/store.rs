//! Taking a token from an app, acknowledging its purchase, and listing voided purchases.

use async_trait::async_trait;
use paylatch_domain::model::*;
use serde_json::json;

use super::{
    GooglePlay,
    purchases::{Purchased, held_item, is_unacknowledged},
};
use crate::{
    channel::mirrors::Store,
    transport::{
        http::Http,
        json::{Object, unreadable},
    },
};

/// It goes into a path, where dots alone would mean another one.
pub(super) fn token(text: &str) -> Option<PurchaseRef> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    text.parse().ok().filter(|_| is_plain && text.bytes().any(|byte| byte != b'.'))
}

impl GooglePlay {
    /// The kind, the product and the verb of the call that the purchase still needs.
    async fn owed_call(&self, http: &Http, query: &PurchaseQuery) -> Result<Option<(&str, ProductRef, &str)>, Failure> {
        let product_of =
            |item: Option<Object>| item.and_then(|item| item.id("productId")).ok_or_else(|| unreadable("productId"));
        Ok(match self.purchased(http, query).await?? {
            Purchased::Product(purchase) if purchase.part("purchaseStateContext").is("purchaseState", "CANCELLED") => {
                None
            }
            Purchased::Product(purchase) if let Some(product) = self.unconsumed(&purchase)? => {
                Some(("products", product, "consume"))
            }
            Purchased::Product(purchase) if is_unacknowledged(&purchase) => {
                Some(("products", product_of(purchase.list("productLineItem")?.into_iter().next())?, "acknowledge"))
            }
            Purchased::Subscription(purchase) if purchase.is("subscriptionState", "SUBSCRIPTION_STATE_EXPIRED") => None,
            Purchased::Subscription(purchase) if is_unacknowledged(&purchase) => {
                Some(("subscriptions", product_of(held_item(&purchase)?)?, "acknowledge"))
            }
            Purchased::Product(_) | Purchased::Subscription(_) => None,
        })
    }
}

#[async_trait]
impl Store for GooglePlay {
    fn inspect(&self, receipt: &str) -> Result<StoreReceipt, &'static str> {
        let purchase = token(receipt).ok_or("it is not a purchase token")?;
        Ok(StoreReceipt { names: Hint { purchase, charge: None }, is_signed: false })
    }

    /// Without `type=1`, Google leaves subscriptions out. No end is given, since it refuses one that is ahead of its own clock.
    async fn record(&self, http: &Http, query: &RecordQuery) -> Result<RecordPage, Failure> {
        let from = query.from.0.to_string();
        let mut parameters = vec![("type", "1"), ("includeQuantityBasedPartialRefund", "true"), ("startTime", &from)];
        parameters.extend(query.cursor.as_deref().map(|cursor| ("token", cursor)));
        parameters.push(("maxResults", "100"));
        let page = self.get(http, &["purchases", "voidedpurchases"], &parameters).await??;
        let hint = |voided: &Object| {
            let purchase = token(&voided.text("purchaseToken")?)?;
            Some((voided.digest("voided").into(), Hint { purchase, charge: None }))
        };
        let hints: Option<_> = page.list("voidedPurchases")?.iter().map(hint).collect();
        let next = page.part("tokenPagination").text("nextPageToken");
        Ok(RecordPage { hints: hints.ok_or_else(|| unreadable("purchaseToken"))?, next })
    }

    /// The app may have done it too, so a refusal counts only if the purchase still needs the call.
    async fn acknowledge(&self, http: &Http, query: &PurchaseQuery) -> Result<(), Failure> {
        let Some((kind, product, verb)) = self.owed_call(http, query).await? else { return Ok(()) };
        let path = ["purchases", kind, product.as_str(), "tokens", &format!("{}:{verb}", query.purchase)];
        match self.post(http, &path, &[], json!({})).await? {
            Err(rejected) if self.owed_call(http, query).await?.is_some() => Err(rejected.into()),
            _ => Ok(()),
        }
    }
}
