//! What a client must show or do so that the buyer can pay.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::values::{Money, ProductRef, SessionRef, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Render {
    #[serde(rename = "redirect")]
    Redirect {
        #[serde(rename = "url")]
        url: String,
    },
    #[serde(rename = "qr")]
    Qr {
        #[serde(rename = "content")]
        content: String,
    },
    #[serde(rename = "crypto_address")]
    CryptoAddress {
        #[serde(rename = "address")]
        address: String,
        #[serde(rename = "amount")]
        amount: Money,
        #[serde(rename = "provider_ref")]
        provider_ref: SessionRef,
    },
    #[serde(rename = "native_pay")]
    NativePay {
        #[serde(rename = "sdk")]
        sdk: String,
        #[serde(rename = "params")]
        params: BTreeMap<String, String>,
    },
    #[serde(rename = "sdk_handoff")]
    SdkHandoff {
        #[serde(rename = "sdk")]
        sdk: String,
        #[serde(rename = "params")]
        params: BTreeMap<String, String>,
    },
    /// No session has this. [`Render::StorePurchase`] is the form with a payload.
    #[serde(rename = "iap_receipt")]
    IapReceipt,
    /// The app buys this product at its store, and hands the store this token.
    #[serde(rename = "store_purchase")]
    StorePurchase {
        #[serde(rename = "product_id")]
        product_id: ProductRef,
        #[serde(rename = "account_token")]
        account_token: SessionRef,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RenderType {
    Redirect,
    Qr,
    CryptoAddress,
    NativePay,
    SdkHandoff,
    /// A purchase at an app store.
    IapReceipt,
}

impl From<&Render> for RenderType {
    fn from(render: &Render) -> Self {
        match render {
            Render::Redirect { .. } => Self::Redirect,
            Render::Qr { .. } => Self::Qr,
            Render::CryptoAddress { .. } => Self::CryptoAddress,
            Render::NativePay { .. } => Self::NativePay,
            Render::SdkHandoff { .. } => Self::SdkHandoff,
            Render::IapReceipt | Render::StorePurchase { .. } => Self::IapReceipt,
        }
    }
}

impl From<Render> for RenderType {
    fn from(render: Render) -> Self {
        Self::from(&render)
    }
}

/// An open session as the buyer's client sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    #[serde(rename = "render")]
    pub render: Render,
    #[serde(rename = "expires_at")]
    pub expires_at: Timestamp,
}
