//! What a client must show or do so that the buyer can pay.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::EnumDiscriminants)]
#[serde(rename_all = "snake_case")]
#[strum_discriminants(
    name(RenderType),
    derive(PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema),
    serde(rename_all = "snake_case")
)]
pub enum Render {
    Redirect {
        url: String,
    },
    Qr {
        content: String,
    },
    CryptoAddress {
        address: String,
        amount: Money,
        provider_ref: SessionRef,
    },
    NativePay {
        sdk: String,
        params: BTreeMap<String, String>,
    },
    SdkHandoff {
        sdk: String,
        params: BTreeMap<String, String>,
    },
    /// Reserved for app store receipts.
    IapReceipt,
}

/// An open session as the buyer's client sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub render: Render,
    pub expires_at: Timestamp,
}
