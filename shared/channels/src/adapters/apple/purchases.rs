//! Reading a purchase or a subscription from the Server API.

use std::collections::BTreeMap;

use async_trait::async_trait;
use paylatch_domain::model::*;
use url::Url;

use super::{
    Apple,
    wire::{self, Environment, Transaction},
};
use crate::{
    channel::mirrors::Mirrors,
    transport::{
        http::Http,
        json::{Object, unreadable},
    },
};

/// Of 20 transactions each.
const MAX_PAGES: usize = 50;
const ACTIVE: u8 = 1;
const EXPIRED: u8 = 2;
const IN_GRACE: u8 = 4;
const REVOKED: u8 = 5;
/// The `expirationIntent` of a subscription that could not be charged.
const BILLING_ERROR: u8 = 2;

impl Apple {
    /// Verifies a signed transaction. The error says why it is not one of our app's.
    pub(super) fn transaction(&self, signed: &str) -> Result<Transaction, &'static str> {
        let fields = self
            .verified(signed)
            .ok_or("it is not a transaction that the App Store has signed: send its jwsRepresentation")?;
        if !fields.is("bundleId", &self.bundle_id) {
            return Err("it is another app's");
        }
        let environment = Environment::of(&fields).ok_or("it is not from production or the sandbox")?;
        let original_id = fields.id("originalTransactionId").ok_or("it is not a transaction")?;
        Ok(Transaction { environment, original_id, fields })
    }

    pub(super) fn takes_from(&self, environment: Environment) -> bool {
        environment == Environment::Production || self.allow_test_purchases
    }

    fn in_answer(&self, signed: Option<String>, environment: Environment) -> Result<Transaction, Failure> {
        let transaction = signed.and_then(|signed| self.transaction(&signed).ok());
        transaction.filter(|one| one.environment == environment).ok_or_else(|| unreadable("bad_signature"))
    }

    /// The history is the whole customer's, so their other subscriptions are left out here.
    async fn history(&self, http: &Http, first: &Transaction) -> Result<Vec<Transaction>, Failure> {
        let mut transactions = Vec::new();
        let mut revision: Option<String> = None;
        for _ in 0..MAX_PAGES {
            let mut query = vec![("productType", "AUTO_RENEWABLE")];
            query.extend(revision.as_deref().map(|revision| ("revision", revision)));
            let page = self
                .call(http, first.environment, (&["v2", "history", first.original_id.as_str()], &query), None)
                .await?;
            let signed: Vec<String> = page.get("signedTransactions").ok_or_else(|| unreadable("signedTransactions"))?;
            for signed in signed {
                let transaction = self.in_answer(Some(signed), first.environment)?;
                transactions.extend(Some(transaction).filter(|one| one.original_id == first.original_id));
            }
            if page.get("hasMore") != Some(true) {
                return Ok(transactions);
            }
            revision = Some(page.text("revision").ok_or_else(|| unreadable("revision"))?);
        }
        Err(unreadable("too_many_transactions"))
    }

    async fn status(&self, http: &Http, first: &Transaction) -> Result<Object, Failure> {
        let id = first.original_id.as_str();
        let groups =
            self.call(http, first.environment, (&["v1", "subscriptions", id], &[]), None).await?.list("data")?;
        let mut statuses = groups.iter().flat_map(|group| group.list("lastTransactions").unwrap_or_default());
        statuses.find(|status| status.is("originalTransactionId", id)).ok_or_else(|| unreadable("lastTransactions"))
    }

    async fn subscription(&self, http: &Http, first: &Transaction) -> Result<Reading, Failure> {
        let (status, mut transactions) = futures::try_join!(self.status(http, first), self.history(http, first))?;
        let last = self.in_answer(status.text("signedTransactionInfo"), first.environment)?;
        let info = status.text("signedRenewalInfo").and_then(|signed| self.verified(&signed));
        let info = info.filter(|info| Environment::of(info) == Some(first.environment));
        let code = status
            .get("status")
            .filter(|code| (ACTIVE..=REVOKED).contains(code))
            .ok_or_else(|| unreadable("status"))?;
        let renewal = renewal(code, &last, &info.ok_or_else(|| unreadable("signedRenewalInfo"))?, http.now());
        transactions.push(last);
        let mut charges = BTreeMap::<_, SourceCharge>::new();
        for transaction in &transactions {
            // A restore repeats a period under another transaction, and a refund may show on only one of the two.
            let charge = transaction.charge().ok_or_else(|| unreadable("transaction"))?;
            let refunded_minor =
                charge.refunded_minor.max(charges.get(&charge.id).and_then(|other| other.refunded_minor));
            charges.insert(charge.id.clone(), SourceCharge { refunded_minor, ..charge });
        }
        let mut charges: Vec<_> = charges.into_values().collect();
        charges.sort_by_key(|charge| charge.paid_at);
        Ok(Reading { charges, renewal: Some(renewal), is_revoked: code == REVOKED, ..Reading::default() })
    }
}

fn renewal(status: u8, last: &Transaction, info: &Object, now: Timestamp) -> SourceRenewal {
    let expires_at = last.fields.time("expiresDate");
    let ended = match status {
        EXPIRED if info.get("expirationIntent") == Some(BILLING_ERROR) => Some((now, EndReason::Unpaid)),
        EXPIRED => Some((expires_at.unwrap_or(now), EndReason::Canceled)),
        REVOKED => {
            let reason = if last.is_shared() { EndReason::Canceled } else { EndReason::Refunded };
            Some((last.fields.time("revocationDate").unwrap_or(now), reason))
        }
        _ => None,
    };
    let price = wire::amount(info, "renewalPrice").filter(|_| info.raw("renewalPrice").is_some());
    SourceRenewal {
        will_renew: info.get("autoRenewStatus") == Some(1),
        entitled_until: match status {
            ACTIVE => expires_at,
            IN_GRACE => info.time("gracePeriodExpiresDate").or(expires_at),
            _ => None,
        },
        next_product: info.id("autoRenewProductId"),
        next_amount: if last.is_shared() { last.charge().map(|charge| charge.amount) } else { price },
        ended,
    }
}

#[async_trait]
impl Mirrors for Apple {
    fn mirroring(&self) -> Mirroring {
        self.products.mirroring(Cancels::Never)
    }

    async fn read(&self, http: &Http, query: &PurchaseQuery) -> Result<PurchaseAnswer, Failure> {
        let Some((environment, id)) = Environment::split(query.purchase.as_str()) else {
            return Ok(PurchaseAnswer::Invalid);
        };
        let Some(answer) = self.look_up(http, environment, id).await? else { return Ok(PurchaseAnswer::Unknown) };
        let first = self.in_answer(answer.text("signedTransactionInfo"), environment)?;
        if first.original_id.as_str() != id {
            return Err(unreadable("another_transaction"));
        }
        let reading = if first.is_of_subscription() {
            self.subscription(http, &first).await?
        } else {
            let charge = first.charge().ok_or_else(|| unreadable("transaction"))?;
            Reading { charges: vec![charge], is_revoked: first.is_revoked(), ..Reading::default() }
        };
        let is_test = environment == Environment::Sandbox;
        Ok(PurchaseAnswer::Found(Box::new(Reading { is_test, is_shared: first.is_shared(), ..reading })))
    }

    async fn manage_url(&self, _: &Http, _: &PurchaseRef) -> Result<Url, Failure> {
        "https://apps.apple.com/account/subscriptions".parse().map_err(unreadable)
    }
}
