//! Charges that fall due together take turns at their account.
//!
//! A charge is given a turn when it is queued, which spreads a crowd over time. A worker may be late, as after an outage,
//! so each call also passes a gate just before it is made. A charge that finds the gate crowded takes another turn.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::values::{AccountId, CounterKey, Timestamp};

/// The next free turn in one of an account's lanes.
///
/// No rule writes it, because a crowd's commits would all conflict. Reading it takes the turn: the table then moves
/// `next_turn` on by itself. A turn that is taken and not used is only a gap.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    #[serde(rename = "key")]
    pub key: CounterKey,
    /// It is stored beside the document, as a number that the table can add to.
    #[serde(skip)]
    pub next_turn: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Lane {
    #[strum(serialize = "queue")]
    Queue,
    /// The gate before the call that prepares a charge.
    #[strum(serialize = "prepare")]
    Prepare,
    /// The gate before the call that makes it.
    #[strum(serialize = "charge")]
    Charge,
}

impl Lane {
    pub fn at(self, account: &AccountId) -> CounterKey {
        CounterKey(format!("{account}:{self}").into())
    }

    /// The time between turns. A gate leaves room for calls that travel unevenly. The queue is slower still, so that a
    /// gate can catch up.
    pub fn gap(self, charges_per_second: u32) -> Duration {
        let stretched_second_ms: u64 = if self == Self::Queue { 1200 } else { 1100 };
        Duration::from_millis(stretched_second_ms.div_ceil(charges_per_second.into()))
    }
}
