//! An order as the business system that made it may see it.

use paylatch_domain::model::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use super::views::{OrderView, RefundView};
use crate::api::operator::CustomerView;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OrderView")]
pub struct OrderDetails {
    #[serde(flatten)]
    pub view: OrderView,
    #[serde(flatten)]
    pub own: Option<OwnDetails>,
}

#[derive(Serialize, JsonSchema)]
pub struct OwnDetails {
    /// Only with the owner's API key, as are `customer`, `metadata` and `refunds`.
    pub biz_ref: Option<String>,
    pub customer: Option<CustomerView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subscription_no: Option<SubscriptionNo>,
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub metadata: Option<Box<RawValue>>,
    /// The refunds of the order's payment.
    pub refunds: Vec<OwnRefundView>,
}

#[derive(Serialize, JsonSchema)]
pub struct OwnRefundView {
    #[serde(flatten)]
    pub view: RefundView,
    pub biz_refund_ref: Option<String>,
}

impl OrderDetails {
    /// `reader` is the system whose API key the request has.
    pub fn of(order: &Order, reader: Option<&SystemName>, now: Timestamp) -> Self {
        let is_owner = reader.is_some() && reader == order.purchase.system.as_ref();
        Self { view: OrderView::of(order, now), own: is_owner.then(|| OwnDetails::of(order)) }
    }
}

impl OwnDetails {
    fn of(order: &Order) -> Self {
        let refunds = order.refunds.iter().filter(|refund| order.is_paid_by(refund.session, &refund.attempt));
        let view = |refund: &Refund| OwnRefundView { view: refund.into(), biz_refund_ref: refund.biz_ref().cloned() };
        Self {
            biz_ref: order.purchase.biz_ref.clone(),
            customer: CustomerView::of(&order.purchase),
            metadata: order.purchase.metadata.clone().and_then(|text| RawValue::from_string(text).ok()),
            subscription_no: order.billing.as_ref().map(|link| link.subscription_no.clone()),
            refunds: refunds.map(view).collect(),
        }
    }
}
