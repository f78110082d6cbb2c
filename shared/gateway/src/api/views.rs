//! The public API's replies. Anyone with an order's number may see these, so they hold nothing about the buyer.

use std::collections::{BTreeMap, BTreeSet};

use paylatch_domain::model::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::Time;
pub use crate::compat::views::*;

#[derive(Serialize, JsonSchema)]
pub struct OrderView {
    pub order_no: OrderNo,
    pub subject: String,
    /// The price of the session that paid the order, or else of the newest session.
    pub amount_minor: u64,
    pub currency: Currency,
    #[serde(flatten)]
    pub basket: BasketView,
    pub created_at: Time,
    pub expires_at: Time,
    pub paid_at: Option<Time>,
    /// What was collected, which may be in the buyer's own currency.
    pub paid_amount_minor: Option<u64>,
    pub paid_currency: Option<Currency>,
    /// What has come so far, while transfers that add up fall short of the price. `session` then asks for the rest.
    pub part_paid_amount_minor: u64,
    pub part_paid_currency: Option<Currency>,
    pub refunded_amount_minor: u64,
    pub refund_pending_amount_minor: u64,
    /// Whether paying again could charge the buyer twice.
    pub payment_in_progress: bool,
    /// How many payments came and did not pay the order: too little, a second one, or after a cancel.
    pub surplus_payments: usize,
    /// The newest session's place in the order, from 1. It changes when a retry replaces the session.
    pub session_no: Option<u8>,
    /// The session that can be paid now.
    pub session: Option<OfferView>,
    pub status: OrderStatus,
    pub payment_status: PaymentStatus,
    pub fulfillment_status: Fulfillment,
    pub session_status: Option<SessionStatus>,
    /// A store's test purchase has paid it, so no money moved.
    pub test: bool,
}

impl OrderView {
    pub fn of(order: &Order, now: Timestamp) -> Self {
        let payment = order.payment.as_ref();
        Self {
            order_no: order.no.clone(),
            subject: order.subject.clone(),
            amount_minor: order.price().minor(),
            currency: order.price().currency(),
            basket: order.itemized(order.price().currency()).into(),
            created_at: Time(order.created_at),
            expires_at: Time(order.expires_at),
            paid_at: payment.map(|payment| Time(payment.paid_at)),
            paid_amount_minor: payment.map(|payment| payment.collected.minor()),
            paid_currency: payment.map(|payment| payment.collected.currency()),
            part_paid_amount_minor: order.part_paid().map_or(0, |part| part.received.minor()),
            part_paid_currency: order.part_paid().map(|part| part.received.currency()),
            refunded_amount_minor: order.refunded_minor(),
            refund_pending_amount_minor: order.reserved_minor(),
            payment_in_progress: order.payment_in_progress(),
            surplus_payments: order.surplus().count(),
            session_no: order.newest_session().map(|session| session.no.0),
            session: order.offer(now).map(OfferView::from),
            status: order.status(),
            payment_status: order.payment_status(),
            fulfillment_status: order.fulfillment(),
            session_status: order.session_status(),
            test: order.is_test(),
        }
    }
}

/// The lines less the discount come to the order's `amount_minor`.
#[derive(Default, Serialize, JsonSchema)]
#[schemars(description = "")]
pub struct BasketView {
    pub items: Vec<ItemView>,
    pub discount_minor: u64,
    pub promotion_code: Option<PromotionCode>,
}

#[derive(Serialize, JsonSchema)]
pub struct ItemView {
    pub sku: Sku,
    pub name: String,
    pub quantity: u32,
    /// The line's total, before the discount.
    pub amount_minor: u64,
}

impl From<Itemized> for BasketView {
    fn from(Itemized { items, discount_minor, promotion_code }: Itemized) -> Self {
        let item = |PricedLine { sku, name, quantity, total_minor }| ItemView {
            sku,
            name,
            quantity,
            amount_minor: total_minor,
        };
        Self { items: items.into_iter().map(item).collect(), discount_minor, promotion_code }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct OfferView {
    pub render_type: RenderType,
    pub payload: Payload,
    pub expires_at: Time,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Payload {
    /// For `redirect`.
    #[schemars(title = "RedirectPayload")]
    Page { url: String },
    /// For `qr`.
    #[schemars(title = "QrPayload")]
    Code { content: String },
    /// For `crypto_address`. Send exactly this amount.
    #[schemars(title = "AddressPayload")]
    Address { address: String, amount_minor: u64, currency: Currency, provider_ref: SessionRef },
    /// For `native_pay` and `sdk_handoff`, as that vendor's SDK takes them.
    #[schemars(title = "SdkPayload")]
    Sdk { sdk: String, params: BTreeMap<String, String> },
    #[schemars(title = "EmptyPayload")]
    Reserved {},
    /// For `iap_receipt`. The app buys this product, and hands the store this token.
    #[schemars(title = "StorePayload")]
    Store { product_id: ProductRef, account_token: SessionRef },
}

impl From<Offer> for OfferView {
    fn from(Offer { render, expires_at }: Offer) -> Self {
        let render_type = RenderType::from(&render);
        let payload = match render {
            Render::Redirect { url } => Payload::Page { url },
            Render::Qr { content } => Payload::Code { content },
            Render::CryptoAddress { address, amount, provider_ref } => {
                Payload::Address { address, amount_minor: amount.minor(), currency: amount.currency(), provider_ref }
            }
            Render::NativePay { sdk, params } | Render::SdkHandoff { sdk, params } => Payload::Sdk { sdk, params },
            Render::StorePurchase { product_id, account_token } => Payload::Store { product_id, account_token },
            Render::IapReceipt => Payload::Reserved {},
        };
        Self { render_type, payload, expires_at: Time(expires_at) }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OpenedView")]
pub struct CreatedView {
    pub order_no: OrderNo,
    /// Null only if a promotion has made the total zero. The order is then paid.
    pub session: Option<OfferView>,
}

#[derive(Serialize, JsonSchema)]
pub struct CanceledView {
    /// Whether this request canceled the order.
    pub canceled: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct MethodView {
    pub method: Method,
    pub render_types: BTreeSet<RenderType>,
    pub currencies: BTreeSet<&'static str>,
    /// The regions that it serves. `*` means all.
    pub regions: BTreeSet<String>,
    pub supports_refund: bool,
    /// Whether a subscription by this method renews without the buyer.
    pub supports_recurring: bool,
    pub recurring_kind: RecurringKind,
}

#[derive(Serialize, JsonSchema)]
pub struct Amount {
    pub amount_minor: u64,
    pub currency: Currency,
}

impl From<Money> for Amount {
    fn from(money: Money) -> Self {
        Self { amount_minor: money.minor(), currency: money.currency() }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct ProductView {
    pub sku: Sku,
    pub name: String,
    /// Its name in other languages.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub names: BTreeMap<String, String>,
    pub prices: Vec<Amount>,
    /// The ranges within which a business system may name the price.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub open_price: Vec<RangeView>,
    /// Only a plan has these: how long a period is, its trial if it has one, and its group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub every: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trial: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<Group>,
}

#[derive(Serialize, JsonSchema)]
pub struct RangeView {
    pub currency: Currency,
    pub min_minor: u64,
    pub max_minor: u64,
}

impl From<&Product> for ProductView {
    fn from(Product { sku, name, names, prices, open_price, recurrence, .. }: &Product) -> Self {
        let range = |PriceRange { min, max }: &PriceRange| RangeView {
            currency: min.currency(),
            min_minor: min.minor(),
            max_minor: max.minor(),
        };
        Self {
            sku: sku.clone(),
            name: name.clone(),
            names: names.iter().map(|(language, name)| (language.to_string(), name.clone())).collect(),
            prices: prices.iter().copied().map(Amount::from).collect(),
            open_price: open_price.iter().map(range).collect(),
            every: recurrence.as_ref().map(|plan| plan.every.into()),
            trial: recurrence.as_ref().and_then(|plan| plan.trial).map(String::from),
            group: recurrence.as_ref().map(|plan| plan.group.clone()),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct RefundView {
    pub refund_no: RefundNo,
    #[schemars(extend("enum" = ["pending", "succeeded", "failed"]))]
    pub status: &'static str,
    #[serde(flatten)]
    pub amount: Amount,
    pub failure_code: Option<ErrorCode>,
}

impl From<&Refund> for RefundView {
    fn from(refund: &Refund) -> Self {
        let failure_code = refund.failure_code().cloned();
        Self { refund_no: refund.no.clone(), status: refund.status(), amount: refund.amount.into(), failure_code }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct DisputeView {
    pub dispute_ref: DisputeRef,
    #[serde(flatten)]
    pub amount: Amount,
    pub evidence_due_at: Option<Time>,
    pub stage: DisputeStage,
}

impl From<&Dispute> for DisputeView {
    fn from(dispute: &Dispute) -> Self {
        let dispute_ref = dispute.reference.clone();
        let evidence_due_at = dispute.evidence_due_at.map(Time);
        Self { dispute_ref, amount: dispute.amount.into(), evidence_due_at, stage: dispute.stage() }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GuideCheckoutView {
    pub merchant_order_id: OrderNo,
    pub checkout_url: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GuideOrderView {
    pub merchant_order_id: OrderNo,
    pub payment_status: PaymentStatus,
    pub fulfillment_status: Fulfillment,
    pub session_status: Option<SessionStatus>,
}
