//! Finding an order by the merchant's own text.

use serde::{Deserialize, Serialize};

use crate::model::values::{Digest, OrderNo, Timestamp};

/// An index entry that leads from a `biz_ref`, a customer's id or an email address to an order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Label {
    #[serde(rename = "text")]
    pub text: Digest,
    #[serde(rename = "order_no")]
    pub order_no: OrderNo,
    #[serde(rename = "created_at")]
    pub created_at: Timestamp,
    /// An erased label leads nowhere, and waits for the table to delete it. Its `text` is its own id.
    #[serde(rename = "erased_at", default, skip_serializing_if = "Option::is_none")]
    pub erased_at: Option<Timestamp>,
}

impl Label {
    pub fn new(text: &str, order_no: &OrderNo, created_at: Timestamp) -> Self {
        Self { text: Self::digest(text), order_no: order_no.clone(), created_at, erased_at: None }
    }

    pub(crate) fn id(&self) -> Digest {
        if self.erased_at.is_some() {
            self.text.clone()
        } else {
            Digest::of([self.text.as_str(), self.order_no.as_str()])
        }
    }

    pub fn digest(text: &str) -> Digest {
        Digest::of([text.trim().to_lowercase()])
    }
}
