//! A stretch of access that one order has paid for.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::values::{Interval, OrderNo, Sku, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Period {
    #[serde(rename = "order_no")]
    pub order_no: OrderNo,
    #[serde(rename = "sku")]
    pub sku: Sku,
    #[serde(rename = "quantity")]
    pub quantity: u32,
    #[serde(rename = "is_trial")]
    pub is_trial: bool,
    /// After a change of plan, the earlier orders whose unused value went into it.
    #[serde(rename = "credited")]
    pub credited: Vec<OrderNo>,
    #[serde(rename = "dates")]
    pub dates: Dates,
}

/// `end` is `cycle` intervals after `anchor`. Counting from the anchor keeps 31 January from drifting to the 28th.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Dates {
    #[serde(rename = "start")]
    pub start: Timestamp,
    #[serde(rename = "end")]
    pub end: Timestamp,
    #[serde(rename = "anchor")]
    pub anchor: Timestamp,
    #[serde(rename = "cycle")]
    pub cycle: u32,
}

impl Dates {
    pub(crate) fn starting(start: Timestamp, length: Interval) -> Self {
        Self { start, end: length.after(start, 1), anchor: start, cycle: 1 }
    }

    /// The dates that follow on from these. They keep the anchor if it has been counting the same interval.
    pub(crate) fn next(self, length: Interval) -> Self {
        if length.after(self.anchor, self.cycle) != self.end {
            return Self::starting(self.end, length);
        }
        Self { start: self.end, end: length.after(self.anchor, self.cycle + 1), cycle: self.cycle + 1, ..self }
    }

    /// So much of its length.
    pub(crate) fn share(self, part: u64, whole: u64) -> Duration {
        Duration::from_millis((self.end.since(self.start).as_millis() * u128::from(part) / u128::from(whole)) as u64)
    }

    /// The part of `minor` that belongs to the seconds still to come, rounded down.
    pub(crate) fn unused(self, minor: u64, now: Timestamp) -> u64 {
        let left = self.end.since(now.max(self.start)).as_secs();
        (u128::from(minor) * u128::from(left) / u128::from(self.end.since(self.start).as_secs().max(1))) as u64
    }
}
