//! What a subscription holds of its source, if a store or a channel runs it.

use serde::{Deserialize, Serialize};

use crate::model::values::{MirrorKey, Source, Timestamp, named_enum};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mirrored {
    #[serde(rename = "key")]
    pub key: MirrorKey,
    #[serde(rename = "source")]
    pub source: Source,
    #[serde(rename = "cancels")]
    pub cancels: Cancels,
    #[serde(rename = "is_test")]
    pub is_test: bool,
    /// Until when a store gives access. `None` at a channel, where our own grace applies.
    #[serde(rename = "store_access_until")]
    pub store_access_until: Option<Timestamp>,
}

named_enum! {
    /// When a source's API lets us cancel a subscription.
    pub enum Cancels {
        Never = "never",
        AtPeriodEnd = "at_period_end",
        AnyTime = "any_time",
    }
}
