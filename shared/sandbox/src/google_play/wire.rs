//! Purchases in Google's words.

use rust_decimal::{Decimal, prelude::ToPrimitive};
use serde_json::{Value, json};

use super::HABITS;
use crate::{
    hex_mac,
    purchases::{Ending, News, Payment, Purchase, Stage},
    without_nulls,
};

/// As long as a real one.
pub(super) fn token(purchase_id: &str) -> String {
    let noise = |key| hex_mac(key, &[purchase_id.as_bytes()]);
    format!("{purchase_id}.AO-J1O{}_{}", noise("first"), noise("second"))
}

pub(super) fn order_id(purchase: &Purchase, payment: usize) -> String {
    let id = &purchase.id;
    let renewal = payment.checked_sub(1).map(|renewal| format!("..{renewal}")).unwrap_or_default();
    format!("GPA.{}-{}-{}-{}{renewal}", &id[..4], &id[4..8], &id[8..12], &id[12..])
}

/// A product's id, and its base plan's.
pub(super) fn ids(item_id: &str) -> (&str, &str) {
    item_id.split_once(':').unwrap_or((item_id, "standard"))
}

fn time(ms: i64) -> String {
    jiff::Timestamp::from_millisecond(ms).unwrap_or_default().to_string()
}

/// A part that is zero is left out.
fn money(amount: Decimal, currency: &str) -> Value {
    let units = Some(amount.trunc()).filter(|units| !units.is_zero()).map(|units| units.to_string());
    let nanos = (amount.fract() * Decimal::from(1_000_000_000)).to_u32().filter(|nanos| *nanos > 0);
    json!({ "currencyCode": currency, "units": units, "nanos": nanos })
}

fn acknowledgement(purchase: &Purchase) -> String {
    format!("ACKNOWLEDGEMENT_STATE_{}", if purchase.is_acknowledged { "ACKNOWLEDGED" } else { "PENDING" })
}

pub(super) fn product(purchase: &Purchase) -> Value {
    let state = match purchase.stage {
        Stage::Pending => "PENDING",
        Stage::Ended(..) => "CANCELLED",
        Stage::Active | Stage::Retrying(_) => "PURCHASED",
    };
    let consumption =
        format!("CONSUMPTION_STATE_{}", if purchase.is_consumed { "CONSUMED" } else { "YET_TO_BE_CONSUMED" });
    let details = json!({ "quantity": purchase.quantity, "consumptionState": consumption });
    without_nulls(json!({
        "kind": "androidpublisher#productPurchaseV2",
        "productLineItem": [{ "productId": purchase.item.id, "productOfferDetails": details }],
        "purchaseStateContext": { "purchaseState": state },
        "testPurchaseContext": purchase.is_test.then(|| json!({ "fopType": "TEST" })),
        "orderId": purchase.payments.first().map(|_| order_id(purchase, 0)),
        "obfuscatedExternalAccountId": purchase.account_token,
        "purchaseCompletionTime": purchase.payments.first().map(|payment| time(payment.at_ms)),
        "acknowledgementState": acknowledgement(purchase),
        "regionCode": "US",
    }))
}

pub(super) fn subscription(purchase: &Purchase) -> Value {
    let grace_ends_ms = purchase.grace_ends_ms(HABITS);
    let (state, cause) = match purchase.stage {
        Stage::Pending => ("PENDING", None),
        Stage::Active if purchase.will_renew() => ("ACTIVE", None),
        Stage::Active => ("CANCELED", Some("userInitiatedCancellation")),
        Stage::Retrying(_) if grace_ends_ms.is_some() => ("IN_GRACE_PERIOD", None),
        Stage::Retrying(_) => ("ON_HOLD", None),
        Stage::Ended(Ending::NeverPaid, _) => ("PENDING_PURCHASE_CANCELED", None),
        Stage::Ended(Ending::Canceled, _) => ("EXPIRED", Some("userInitiatedCancellation")),
        Stage::Ended(Ending::Unpaid, _) => ("EXPIRED", Some("systemInitiatedCancellation")),
        Stage::Ended(Ending::Revoked, _) => ("EXPIRED", Some("developerInitiatedCancellation")),
        Stage::Ended(Ending::Replaced, _) => ("EXPIRED", Some("replacementCancellation")),
    };
    let expires_ms = match purchase.stage {
        Stage::Ended(Ending::Revoked | Ending::Replaced, at_ms) => Some(at_ms),
        _ => grace_ends_ms.or(purchase.paid_through_ms()),
    };
    let held = purchase.payments.last().map_or(&purchase.item.id, |last| &last.product_id);
    let (product, base_plan) = ids(held);
    let identifiers = purchase.account_token.as_ref().map(|token| json!({ "obfuscatedExternalAccountId": token }));
    // One that is bought again in the store's own app has no link, and says whose it was only until it is acknowledged.
    let (linked, expired) = match &purchase.follows {
        Some((id, false)) => (Some(token(id)), None),
        Some((id, true)) => (None, Some(token(id))),
        None => (None, None),
    };
    let out_of_app = expired
        .as_ref()
        .filter(|_| !purchase.is_acknowledged)
        .map(|expired| json!({ "expiredPurchaseToken": expired, "expiredExternalAccountIdentifiers": identifiers }));
    without_nulls(json!({
        "kind": "androidpublisher#subscriptionPurchaseV2",
        "subscriptionState": format!("SUBSCRIPTION_STATE_{state}"),
        "startTime": purchase.payments.first().map(|first| time(first.at_ms)),
        "acknowledgementState": acknowledgement(purchase),
        "canceledStateContext": cause.map(|cause| json!({ cause: {} })),
        "testPurchase": purchase.is_test.then(|| json!({})),
        "externalAccountIdentifiers": identifiers.as_ref().filter(|_| expired.is_none()),
        "linkedPurchaseToken": linked,
        "outOfAppPurchaseContext": out_of_app,
        "regionCode": "US",
        "lineItems": [{
            "productId": product,
            "expiryTime": expires_ms.map(time),
            "latestSuccessfulOrderId": purchase.payments.len().checked_sub(1).map(|last| order_id(purchase, last)),
            "offerDetails": { "basePlanId": base_plan },
            "autoRenewingPlan": {
                "autoRenewEnabled": purchase.will_renew().then_some(true),
                "recurringPrice": money(purchase.price(), &purchase.currency),
            },
        }],
    }))
}

pub(super) fn order(purchase: &Purchase, index: usize) -> Value {
    let Payment { amount, refunded, at_ms, period, is_trial, refunded_at_ms, product_id, .. } =
        &purchase.payments[index];
    let money = |amount: &Decimal| money(*amount, &purchase.currency);
    let refund =
        refunded_at_ms.map(|at| json!({ "eventTime": time(at), "refundDetails": { "total": money(refunded) } }));
    let (state, whole, partial) = match refund {
        None => ("PROCESSED", None, None),
        Some(refund) if refunded == amount => ("REFUNDED", Some(refund), None),
        Some(mut refund) => {
            refund["state"] = "PROCESSED_SUCCESSFULLY".into();
            ("PARTIALLY_REFUNDED", None, Some([refund]))
        }
    };
    let (product, base_plan) = ids(product_id);
    let details = period.map(|(start, end)| {
        json!({
            "basePlanId": base_plan,
            "offerPhase": if *is_trial { "FREE_TRIAL" } else { "BASE" },
            "servicePeriodStartTime": time(start),
            "servicePeriodEndTime": time(end),
        })
    });
    without_nulls(json!({
        "orderId": order_id(purchase, index),
        "purchaseToken": token(&purchase.id),
        "state": state,
        "createTime": time(*at_ms),
        "total": money(amount),
        "lineItems": [{ "productId": product, "total": money(amount), "subscriptionDetails": details }],
        "orderHistory": { "processedEvent": { "eventTime": time(*at_ms) }, "refundEvent": whole, "partialRefundEvents": partial },
    }))
}

/// The name and the content of each notification.
pub(super) fn notifications(news: News, purchase: &Purchase) -> Vec<(&'static str, Value)> {
    let token = token(&purchase.id);
    let mut all = Vec::new();
    if let News::Refunded(index) = news
        && !purchase.payments[index].is_goodwill
    {
        let payment = &purchase.payments[index];
        let voided = json!({
            "purchaseToken": token,
            "orderId": order_id(purchase, index),
            "productType": if purchase.is_subscription() { 1 } else { 2 },
            "refundType": if payment.refunded == payment.amount { 1 } else { 2 },
        });
        all.push(("voidedPurchaseNotification", voided));
    }
    let code = match (news, purchase.is_subscription()) {
        (News::Bought, false) | (News::Recovered, _) => 1,
        (News::Ended, false) | (News::Renewed, _) => 2,
        (News::Canceled, _) => 3,
        (News::Bought, true) => 4,
        (News::GraceEnded, _) => 5,
        (News::Declined, _) => 6,
        (News::Resumed, _) => 7,
        (News::Refunded(_), true) if matches!(purchase.stage, Stage::Ended(Ending::Revoked, _)) => 12,
        (News::Ended, true) if purchase.payments.is_empty() => 20,
        (News::Ended, true) => 13,
        _ => return all,
    };
    let name = if purchase.is_subscription() { "subscriptionNotification" } else { "oneTimeProductNotification" };
    all.push((name, json!({ "version": "1.0", "notificationType": code, "purchaseToken": token })));
    all
}
