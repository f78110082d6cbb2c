//! What an app sends us after a purchase at a store.

use serde::{Deserialize, Serialize};

use super::Hint;
use crate::model::values::{Digest, MirrorKey, Timestamp};

/// A receipt whose form has been checked. It proves nothing until the store's own API confirms it.
#[derive(Debug, Clone, PartialEq)]
pub struct StoreReceipt {
    pub names: Hint,
    /// The store has signed it, so a caller cannot make up any number of them.
    pub is_signed: bool,
}

/// The unsigned receipts that one order or customer has lately sent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReceiptQuota {
    #[serde(rename = "key")]
    pub key: Digest,
    /// Oldest first.
    #[serde(rename = "sent")]
    pub sent: Vec<(MirrorKey, Timestamp)>,
}
