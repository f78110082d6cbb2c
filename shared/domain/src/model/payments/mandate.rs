//! A mandate lets us charge a buyer who is not there. It is a saved card or a signed agreement.

use serde::{Deserialize, Serialize};

use super::{AttemptAnswer, SessionHandle};
use crate::model::values::{ErrorCode, MandateRef, Money, OrderNo, Source, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mandate {
    #[serde(rename = "source")]
    pub source: Source,
    #[serde(rename = "reference")]
    pub reference: MandateRef,
    /// The channel's id for the customer, where a charge needs it.
    #[serde(rename = "holder")]
    pub holder: Option<MandateRef>,
    /// What the buyer knows it by, such as a card's brand and last four digits.
    #[serde(rename = "label")]
    pub label: Option<String>,
    /// With this it can be charged only for a renewal, and only in so many milliseconds before the period's end.
    #[serde(rename = "window_ms", default, skip_serializing_if = "Option::is_none")]
    pub window_ms: Option<u64>,
}

/// A charge to prepare. Preparing it moves no money, and can be repeated.
#[derive(Debug, Clone, PartialEq)]
pub struct ChargeRequest {
    pub mandate: Mandate,
    pub order_no: OrderNo,
    /// It tells this charge from the order's others.
    pub serial: u32,
    pub amount: Money,
    pub subject: String,
}

/// A prepared charge, whose outcome we need. However often this is sent, the channel must take the money at most once.
#[derive(Debug, Clone, PartialEq)]
pub struct PreparedCharge {
    pub session: SessionHandle,
    /// For a channel that keeps nothing of a charge until it is made.
    pub request: Box<ChargeRequest>,
    pub started_at: Timestamp,
    /// If it is no longer wanted and has not been made, it must be made impossible.
    pub is_wanted: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ChargeAnswer {
    /// It has succeeded, or is processing.
    Made(AttemptAnswer),
    /// It took no money, and never will. It has an attempt unless it was refused outright.
    Declined(Decline, Option<AttemptAnswer>),
    /// It was not made, and now cannot be.
    Void,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Decline {
    pub kind: DeclineKind,
    pub code: Option<ErrorCode>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeclineKind {
    /// A later try may succeed.
    Soft,
    /// The buyer must make this payment themselves. The mandate may work for a later one.
    NeedsBuyer,
    /// The mandate must never be charged again.
    Hard,
    /// The mandate cannot be charged before this time. It is no fault of the buyer's.
    TooEarly(Timestamp),
}
