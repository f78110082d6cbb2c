//! What comes to us signed by Apple: an app's receipt, a notification, and the history of notifications.

use async_trait::async_trait;
use paylatch_domain::model::*;
use serde_json::json;

use super::{Apple, wire::Environment};
use crate::{
    Rejection, Verified,
    channel::mirrors::Store,
    transport::{
        http::Http,
        json::{Object, unreadable},
    },
};

/// A notification has exactly one of these, which names its app.
const PARTS: [&str; 4] = ["data", "summary", "externalPurchaseToken", "appData"];

impl Apple {
    pub(super) fn verify_body(&self, body: &[u8]) -> Result<Verified, Rejection> {
        self.notification(
            &Object::parse(body).and_then(|body| body.text("signedPayload")).ok_or(Rejection::NoSignature)?,
        )
    }

    /// Whatever its type, one that has a transaction is a hint about that purchase. Apple sends it again for three days, so
    /// its age is not checked.
    fn notification(&self, signed: &str) -> Result<Verified, Rejection> {
        let payload = self.verified(signed).ok_or(Rejection::BadSignature)?;
        let data: Object = PARTS.into_iter().find_map(|part| payload.get(part)).unwrap_or_default();
        let environment = Environment::of(&data);
        // The sandbox leaves the app's number out.
        let has_our_number =
            environment != Some(Environment::Production) || data.get("appAppleId") == Some(self.app_apple_id);
        Rejection::AnotherMerchant.unless(data.is("bundleId", &self.bundle_id) && has_our_number)?;
        let fact = match data.text("signedTransactionInfo") {
            Some(signed) => {
                let transaction = self.transaction(&signed).ok().filter(|one| Some(one.environment) == environment);
                let transaction = transaction.ok_or(Rejection::BadSignature)?;
                match transaction.hint() {
                    _ if !self.takes_from(transaction.environment) => Fact::Unhandled,
                    Some(hint) => Fact::Hint(hint),
                    None => Verified::unreadable(signed.as_bytes()).fact,
                }
            }
            None => Fact::Unhandled,
        };
        let id = payload.id("notificationUUID").unwrap_or_else(|| Digest::of([signed]).into());
        Ok(Verified { id, type_name: payload.id("notificationType"), fact })
    }
}

#[async_trait]
impl Store for Apple {
    fn inspect(&self, receipt: &str) -> Result<StoreReceipt, &'static str> {
        let transaction = self.transaction(receipt)?;
        if !self.takes_from(transaction.environment) {
            return Err("it is a test purchase, and the account does not have allow_test_purchases");
        }
        Ok(StoreReceipt { names: transaction.hint().ok_or("it is not a transaction")?, is_signed: true })
    }

    /// Production's pages come first, and then the sandbox's, which sends each notification only once. A cursor is an
    /// environment with Apple's token.
    async fn record(&self, http: &Http, query: &RecordQuery) -> Result<RecordPage, Failure> {
        let (environment, token) =
            query.cursor.as_deref().and_then(Environment::split).unwrap_or((Environment::Production, ""));
        let has_sandbox_left = environment == Environment::Production && self.allow_test_purchases;
        let then = Environment::Sandbox.qualify("").filter(|_| has_sandbox_left);
        let paging = Vec::from_iter((!token.is_empty()).then_some(("paginationToken", token)));
        let body = json!({ "startDate": query.from.0, "endDate": query.until.0 });
        let page = match self.call(http, environment, (&["v1", "notifications", "history"], &paging), Some(body)).await
        {
            Err(failure) if has_sandbox_left && self.may_be_unreleased(&failure) => {
                return Ok(RecordPage { hints: Vec::new(), next: then });
            }
            page => page?,
        };
        let mut hints = Vec::new();
        for entry in page.list("notificationHistory")? {
            let verified = self.notification(&entry.text("signedPayload").unwrap_or_default()).map_err(unreadable)?;
            if let Fact::Hint(hint) = verified.fact {
                hints.push((verified.id, hint));
            }
        }
        let more = page.text("paginationToken").filter(|_| page.get("hasMore") == Some(true));
        Ok(RecordPage { hints, next: more.and_then(|token| environment.qualify(&token)).or(then) })
    }
}
