//! Purchases in Apple's words. A purchase's id is its `originalTransactionId`.

use rust_decimal::{Decimal, prelude::ToPrimitive};
use serde_json::{Value, json};

use super::{Apple, HABITS};
use crate::{
    now_ms,
    purchases::{Ending, News, Payment, Purchase, Stage},
    without_nulls,
};

pub(super) fn environment(is_test: bool) -> &'static str {
    if is_test { "Sandbox" } else { "Production" }
}

fn thousandths(amount: Decimal) -> Option<i64> {
    (amount * Decimal::ONE_THOUSAND).to_i64()
}

pub(super) fn status(purchase: &Purchase) -> u8 {
    match purchase.stage {
        Stage::Active | Stage::Pending => 1,
        Stage::Ended(Ending::Revoked, _) => 5,
        Stage::Ended(..) => 2,
        Stage::Retrying(_) if purchase.grace_ends_ms(HABITS).is_some() => 4,
        Stage::Retrying(_) => 3,
    }
}

/// The notification's type and subtype.
fn name(news: News, purchase: &Purchase) -> (&'static str, Option<&'static str>) {
    match news {
        News::Bought if !purchase.is_subscription() => ("ONE_TIME_CHARGE", None),
        News::Bought => ("SUBSCRIBED", Some("INITIAL_BUY")),
        News::Resubscribed => ("SUBSCRIBED", Some("RESUBSCRIBE")),
        News::Renewed => ("DID_RENEW", None),
        News::Recovered => ("DID_RENEW", Some("BILLING_RECOVERY")),
        News::Declined => ("DID_FAIL_TO_RENEW", Some("GRACE_PERIOD")),
        News::GraceEnded => ("GRACE_PERIOD_EXPIRED", None),
        News::Canceled => ("DID_CHANGE_RENEWAL_STATUS", Some("AUTO_RENEW_DISABLED")),
        News::Resumed => ("DID_CHANGE_RENEWAL_STATUS", Some("AUTO_RENEW_ENABLED")),
        News::Upgraded => ("DID_CHANGE_RENEWAL_PREF", Some("UPGRADE")),
        News::ChangeScheduled => ("DID_CHANGE_RENEWAL_PREF", Some("DOWNGRADE")),
        News::Ended if purchase.canceled_at_ms.is_some() => ("EXPIRED", Some("VOLUNTARY")),
        News::Ended => ("EXPIRED", Some("BILLING_RETRY")),
        News::Refunded(_) if purchase.is_shared => ("REVOKE", None),
        News::Refunded(_) => ("REFUND", None),
        News::RefundReversed(_) => ("REFUND_REVERSED", None),
    }
}

impl Apple {
    /// `id` is the payment's own, or one that a restore has given it.
    pub(super) fn transaction(&self, purchase: &Purchase, payment: &Payment, id: &str) -> Value {
        let is_refunded = payment.refunded_at_ms.is_some() && !purchase.is_shared;
        let revocation = match payment.refunded_at_ms {
            None => None,
            Some(_) if purchase.is_shared => Some("FAMILY_REVOKE"),
            Some(_) if payment.refunded < payment.amount => Some("REFUND_PRORATED"),
            Some(_) => Some("REFUND_FULL"),
        };
        let share =
            payment.refunded.checked_div(payment.amount).and_then(|share| thousandths(share * Decimal::ONE_HUNDRED));
        without_nulls(json!({
            "transactionId": id,
            "originalTransactionId": purchase.id,
            "webOrderLineItemId": purchase.is_subscription().then(|| format!("9{}", payment.id)),
            "bundleId": self.settings.bundle_id,
            "productId": payment.product_id,
            "type": if purchase.is_subscription() { "Auto-Renewable Subscription" } else { "Non-Consumable" },
            "purchaseDate": payment.period.map_or(payment.at_ms, |(start, _)| start),
            "originalPurchaseDate": purchase.payments[0].at_ms,
            "expiresDate": payment.period.map(|(_, end)| end),
            "quantity": purchase.quantity,
            "appAccountToken": purchase.account_token.as_ref().map(|token| token.to_uppercase()),
            "inAppOwnershipType": if purchase.is_shared { "FAMILY_SHARED" } else { "PURCHASED" },
            "transactionReason": if payment.id == purchase.id { "PURCHASE" } else { "RENEWAL" },
            "offerType": payment.is_trial.then_some(1),
            "offerDiscountType": payment.is_trial.then_some("FREE_TRIAL"),
            "isUpgraded": payment.is_upgraded.then_some(true),
            "revocationDate": payment.refunded_at_ms,
            "revocationReason": is_refunded.then_some(0),
            "revocationType": revocation,
            "revocationPercentage": share.filter(|_| is_refunded),
            "price": thousandths(payment.amount),
            "currency": purchase.currency,
            "storefront": "USA",
            "environment": environment(purchase.is_test),
            "signedDate": now_ms(),
        }))
    }

    /// What the buyer's device holds.
    pub(super) fn latest(&self, purchase: &Purchase) -> Option<Value> {
        let payment = purchase.payments.last()?;
        Some(self.transaction(purchase, payment, purchase.restores.last().unwrap_or(&payment.id)))
    }

    pub(super) fn signed_renewal(&self, purchase: &Purchase) -> Option<String> {
        let last = purchase.payments.last().filter(|_| purchase.is_subscription())?;
        let intent = match purchase.stage {
            Stage::Ended(Ending::Canceled, _) => Some(1),
            Stage::Retrying(_) | Stage::Ended(Ending::Unpaid, _) => Some(2),
            _ => None,
        };
        Some(self.chain.sign(&without_nulls(json!({
            "originalTransactionId": purchase.id,
            "productId": last.product_id,
            "autoRenewProductId": purchase.item.id,
            "autoRenewStatus": u8::from(purchase.will_renew()),
            "renewalPrice": thousandths(purchase.price()),
            "currency": purchase.currency,
            "isInBillingRetryPeriod": matches!(purchase.stage, Stage::Retrying(_)),
            "gracePeriodExpiresDate": purchase.grace_ends_ms(HABITS),
            "expirationIntent": intent,
            "environment": environment(purchase.is_test),
            "signedDate": now_ms(),
        }))))
    }

    pub(super) fn notification(&self, news: News, purchase: &Purchase) -> Option<Value> {
        let payment = match news {
            News::Refunded(index) | News::RefundReversed(index) => purchase.payments.get(index),
            _ => purchase.payments.last(),
        }?;
        let (name, subtype) = name(news, purchase);
        Some(without_nulls(json!({
            "notificationType": name,
            "subtype": subtype,
            "notificationUUID": uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string(),
            "version": "2.0",
            "signedDate": now_ms(),
            "data": {
                "bundleId": self.settings.bundle_id,
                "appAppleId": (!purchase.is_test).then_some(self.settings.app_apple_id),
                "environment": environment(purchase.is_test),
                "status": purchase.is_subscription().then(|| status(purchase)),
                "signedTransactionInfo": self.chain.sign(&self.transaction(purchase, payment, &payment.id)),
                "signedRenewalInfo": self.signed_renewal(purchase),
            },
        })))
    }
}
