//! Charges that fall due together take turns at their account.

use serde::{Deserialize, Serialize};

use crate::model::values::{CounterKey, Timestamp};

/// One of an account's queues of turns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    #[serde(rename = "key")]
    pub key: CounterKey,
    #[serde(rename = "next_turn")]
    pub next_turn: Timestamp,
}
