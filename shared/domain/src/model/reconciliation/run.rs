//! How far the check of one account's day has got, and what it has found.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Balance;
use crate::model::{
    Policy,
    effects::Reason,
    values::{AccountId, CaseKey, ClaimKey, Day, DayKey, FencingToken, Money, OrderNo, Source, Timestamp},
};

/// The latest reconciliation of one account's day.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reconciliation {
    #[serde(rename = "source")]
    pub source: Source,
    #[serde(rename = "day")]
    pub day: Day,
    #[serde(rename = "run")]
    pub run: FencingToken,
    /// An operator started it, and is waiting for the result.
    #[serde(rename = "attended")]
    pub attended: bool,
    #[serde(rename = "started_at")]
    pub started_at: Timestamp,
    #[serde(rename = "phase")]
    pub phase: Phase,
    #[serde(rename = "batches")]
    pub batches: u32,
    /// The range of batches that have a row which the channel was asked about, and the time of the last such question.
    #[serde(rename = "to_judge")]
    pub to_judge: Option<(Range<u32>, Timestamp)>,
    #[serde(rename = "tally")]
    pub tally: Tally,
    /// The first 100 repairs of any run, and this run's first 100 differences.
    #[serde(rename = "findings")]
    pub findings: Vec<Finding>,
    /// This run or an earlier one has read the statement for the whole day.
    #[serde(rename = "was_read")]
    pub was_read: bool,
    /// The channel never produced a statement, and did not say that the day had no trade.
    #[serde(rename = "had_no_statement", default, skip_serializing_if = "std::ops::Not::not")]
    pub had_no_statement: bool,
    /// `None` unless the channel's statement gives it.
    #[serde(rename = "balance", default, skip_serializing_if = "Option::is_none")]
    pub balance: Option<Balance>,
}

impl Reconciliation {
    pub fn id(account: &AccountId, day: Day) -> DayKey {
        DayKey(format!("{account}:{day}").into())
    }

    /// The start and end of its day, in the channel's time zone.
    pub fn times(&self, policy: &Policy) -> Range<Timestamp> {
        self.day.times(policy.account(&self.source).map_or(0, |account| account.utc_offset_hours))
    }

    /// Whether it was finished before its day was.
    pub fn is_partial(&self) -> bool {
        self.phase == Phase::Done && !self.was_read && !self.had_no_statement
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Done | Phase::Refused(_))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Phase {
    /// The statement is being fetched. If it comes in parts, this has the channel's cursor.
    #[serde(rename = "fetching")]
    #[strum(serialize = "fetching")]
    Fetching(Option<String>),
    /// Each row is being looked up in the ledger. This has the next batch, and the next row in it.
    #[serde(rename = "matching")]
    #[strum(serialize = "matching")]
    Matching(u32, usize),
    /// The rows that were missing are being looked up again, now that the channel has been asked.
    #[serde(rename = "judging")]
    #[strum(serialize = "judging")]
    Judging(u32, usize),
    /// Each ledger entry of these times is being looked up in the statement. This has the ledger's cursor.
    #[serde(rename = "checking")]
    #[strum(serialize = "checking")]
    Checking(Range<Timestamp>, Option<String>),
    #[serde(rename = "done")]
    #[strum(serialize = "done")]
    Done,
    /// The statement cannot be used, for this reason.
    #[serde(rename = "refused")]
    #[strum(serialize = "refused")]
    Refused(String),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Tally {
    /// How many rows the statement has.
    #[serde(rename = "rows")]
    pub rows: usize,
    #[serde(rename = "matched")]
    pub matched: usize,
    /// Rows that our books lacked, and that were booked once the channel was asked.
    #[serde(rename = "repaired")]
    pub repaired: usize,
    /// Payments and refunds that the channel has not completed.
    #[serde(rename = "pending")]
    pub pending: usize,
    /// Rows that belong to another application or account, or are listed twice.
    #[serde(rename = "skipped")]
    pub skipped: usize,
    /// Differences, each of which has a case.
    #[serde(rename = "differing")]
    pub differing: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    #[serde(rename = "key")]
    pub key: ClaimKey,
    /// The case about the difference. `None` if it was repaired.
    #[serde(rename = "case")]
    pub case: Option<(Reason, CaseKey)>,
    #[serde(rename = "order_no")]
    pub order_no: Option<OrderNo>,
    #[serde(rename = "in_statement")]
    pub in_statement: Option<Money>,
    #[serde(rename = "in_books")]
    pub in_books: Option<Money>,
}
