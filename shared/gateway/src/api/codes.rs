//! The requests and replies about promotions and redemption codes.

use std::num::{NonZeroU32, NonZeroU64};

use paylatch_domain::model::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Line, Time, requests::PutPrice, views::Amount};

pub const MAX_PROMOTIONS_PER_REQUEST: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PutPromotions {
    #[schemars(length(max = MAX_PROMOTIONS_PER_REQUEST))]
    pub promotions: Vec<PutPromotion>,
}

/// Give exactly one of `percent_off` and `amounts_off`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PutPromotion {
    /// It is matched in any letter case.
    pub code: PromotionCode,
    /// Above 0 and at most 100, with at most two decimal places.
    #[schemars(with = "Option<f64>", range(min = 0.01, max = 100))]
    pub percent_off: Option<serde_json::Number>,
    /// Taken once from the order, which can then be paid only in these currencies.
    pub amounts_off: Option<Vec<PutPrice>>,
    /// The products that it covers. By default, all.
    pub skus: Option<Vec<Sku>>,
    pub starts_at: Option<Time>,
    /// The first moment at which it is no longer valid.
    pub ends_at: Option<Time>,
    pub max_uses: Option<NonZeroU64>,
    /// With this, an order needs `customer.id` to use the code.
    pub max_uses_per_customer: Option<NonZeroU64>,
    /// How many periods of a subscription it covers. It has no effect on a single order.
    pub periods: Option<NonZeroU32>,
    pub active: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct PromotionView {
    pub code: PromotionCode,
    pub percent_off: Option<f64>,
    pub amounts_off: Option<Vec<Amount>>,
    /// With none, it covers all products.
    pub skus: Vec<Sku>,
    pub starts_at: Option<Time>,
    pub ends_at: Option<Time>,
    pub max_uses: Option<NonZeroU64>,
    pub max_uses_per_customer: Option<NonZeroU64>,
    pub periods: Option<NonZeroU32>,
    pub active: bool,
    /// How many orders hold a use: those that are paid, and those that may still be.
    pub uses: u64,
}

impl PromotionView {
    pub fn of(promotion: &Promotion, uses: u64) -> Self {
        let (percent_off, amounts_off) = match &promotion.reduction {
            Reduction::Share(share) => (format!("{share}e-2").parse().ok(), None),
            Reduction::Amounts(amounts) => (None, Some(amounts.iter().copied().map(Amount::from).collect())),
        };
        Self {
            code: promotion.code.clone(),
            percent_off,
            amounts_off,
            skus: promotion.skus.clone(),
            starts_at: promotion.starts_at.map(Time),
            ends_at: promotion.ends_at.map(Time),
            max_uses: promotion.max_uses,
            max_uses_per_customer: promotion.max_uses_per_customer,
            periods: promotion.periods,
            active: promotion.active,
            uses,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateCodeBatch {
    /// Each code is good for one of this product.
    pub sku: Sku,
    #[schemars(range(min = 1, max = MAX_CODES_IN_BATCH))]
    pub count: u32,
    /// The only business system that may redeem them. By default, any may.
    pub system: Option<SystemName>,
    pub expires_at: Option<Time>,
    pub note: Option<Line<200>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct IssuedView {
    pub batch_no: BatchNo,
    /// They are shown only this once. A repeat with the same `Idempotency-Key` has null.
    pub codes: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
pub struct CodeBatchView {
    pub batch_no: BatchNo,
    pub sku: Sku,
    pub count: u32,
    /// How many have been redeemed.
    pub used: u64,
    #[schemars(extend("enum" = ["issued", "revoked"]))]
    pub status: &'static str,
    pub system: Option<SystemName>,
    pub note: Option<String>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    pub revoked_at: Option<Time>,
}

impl CodeBatchView {
    pub fn of(batch: &CodeBatch, used: u64) -> Self {
        Self {
            batch_no: batch.no.clone(),
            sku: batch.sku.clone(),
            count: batch.count,
            used,
            status: if batch.revoked_at.is_some() { "revoked" } else { "issued" },
            system: batch.system.clone(),
            note: batch.note.clone(),
            created_at: Time(batch.created_at),
            expires_at: batch.expires_at.map(Time),
            revoked_at: batch.revoked_at.map(Time),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RedeemCode {
    /// As the customer typed it. Letter case, white space and dashes do not matter.
    pub code: String,
    pub customer: RedeemingCustomer,
    pub biz_ref: Option<Line<128>>,
    /// At most 2 KiB. It comes back in the webhook.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub metadata: Option<Box<RawValue>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RedeemingCustomer {
    pub id: Line<128>,
    pub email: Option<Line<254>>,
}

#[derive(Serialize, JsonSchema)]
pub struct RedeemedView {
    /// A paid order, for which `payment.succeeded` is sent with the channel `code`.
    pub order_no: OrderNo,
    pub sku: Sku,
    /// Always null for a product that is sold once.
    pub subscription_no: Option<String>,
}

/// A batch as a file, with a row for each code.
pub fn as_csv(batch_no: &BatchNo, sku: &Sku, expires_at: Option<Time>, codes: &[String]) -> Vec<u8> {
    let sku = super::ledger_csv::as_text(sku.as_str());
    let expires_at = expires_at.map(String::from).unwrap_or_default();
    let rows = codes.iter().map(|code| [code.as_str(), &sku, batch_no.as_str(), &expires_at]);
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    for row in [["code", "sku", "batch_no", "expires_at"]].into_iter().chain(rows) {
        writer.write_record(row).expect("memory can always be written to");
    }
    writer.into_inner().expect("memory can always be written to")
}
