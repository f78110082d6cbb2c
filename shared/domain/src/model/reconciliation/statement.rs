//! The rows of a statement, which is a channel's own record of one day.

use serde::{Deserialize, Serialize};

use crate::model::{
    payments::{Refunded, Transfer},
    refunds::{Dispute, RefundNotice},
    values::{
        AttemptRef, ClaimKey, Currency, Day, Digest, FencingToken, Major, Method, Money, OrderNo, ShortName, Timestamp,
    },
};

/// A statement is stored in batches of at most this many rows, so that checking it takes little memory and can resume.
pub const BATCH_ROWS: usize = 50;
pub const MAX_STATEMENT_ROWS: usize = 250_000;

/// One row of a statement.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Movement {
    #[serde(rename = "what")]
    pub what: MovementKind,
    #[serde(rename = "amount")]
    pub amount: Money,
    #[serde(rename = "fee")]
    pub fee: Option<Fee>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum MovementKind {
    /// `refunded` is for a channel that lists no refunds, and gives only each payment's status.
    #[serde(rename = "payment")]
    Payment {
        #[serde(rename = "attempt")]
        attempt: AttemptRef,
        #[serde(rename = "order_no")]
        order_no: Option<OrderNo>,
        #[serde(rename = "refunded")]
        refunded: Option<Refunded>,
        #[serde(rename = "settled")]
        settled: bool,
    },
    #[serde(rename = "refund")]
    Refund {
        #[serde(rename = "lead")]
        lead: RefundNotice,
        #[serde(rename = "settled")]
        settled: bool,
    },
    /// A transfer or a dispute is read from the channel's API, so there is nothing more to ask about it.
    #[serde(rename = "transfer")]
    Transfer(Transfer),
    #[serde(rename = "dispute")]
    Dispute(Dispute),
}

/// A fee in major units, exactly as the channel wrote it. It can have more decimal places than its currency.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fee {
    #[serde(rename = "amount")]
    pub amount: ShortName,
    #[serde(rename = "currency")]
    pub currency: Currency,
}

impl Fee {
    /// Its effect on a total, which is negative. `None` if it has none.
    pub fn as_outgoing(&self) -> Option<(Major, Currency)> {
        let amount: Major = self.amount.as_str().parse().ok()?;
        (!amount.is_zero()).then_some((-amount, self.currency))
    }
}

impl Movement {
    /// Whether the channel has completed it. An unsettled row may be absent from the ledger.
    pub fn is_settled(&self) -> bool {
        !matches!(self.what, MovementKind::Payment { settled: false, .. } | MovementKind::Refund { settled: false, .. })
    }

    /// The key of its entry in the ledger.
    pub fn key(&self, channel: &Method) -> ClaimKey {
        match &self.what {
            MovementKind::Payment { attempt, .. } => ClaimKey::attempt(channel, attempt),
            MovementKind::Refund { lead: notice, .. } => ClaimKey::refund(channel, &notice.refund),
            MovementKind::Transfer(transfer) => ClaimKey::attempt(channel, &transfer.attempt()),
            MovementKind::Dispute(dispute) => ClaimKey::dispute(channel, &dispute.reference),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    #[serde(rename = "run")]
    pub run: FencingToken,
    #[serde(rename = "no")]
    pub no: u32,
    #[serde(rename = "rows")]
    pub rows: Vec<Movement>,
    #[serde(rename = "expires_at")]
    pub expires_at: Timestamp,
}

impl Batch {
    pub fn id(run: FencingToken, no: u32) -> Digest {
        Digest::of([run.0.to_string(), no.to_string()])
    }
}

/// Records that a statement lists a movement. It has the same key as the ledger's entry, which may not exist.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StatementMatch {
    #[serde(rename = "key")]
    pub key: ClaimKey,
    #[serde(rename = "day")]
    pub day: Day,
    /// The last run that found the movement in a statement.
    #[serde(rename = "run")]
    pub run: FencingToken,
    /// That run has asked the channel about the movement, and has not yet judged the answer.
    #[serde(rename = "asked")]
    pub asked: bool,
    #[serde(rename = "fee")]
    pub fee: Option<Fee>,
    /// When a statement first gave the fee. The first release did not store this.
    #[serde(rename = "fee_known_at", default, skip_serializing_if = "Option::is_none")]
    pub fee_known_at: Option<Timestamp>,
    /// The day whose statement gave the fee, if that is not `day`.
    #[serde(rename = "fee_day", default, skip_serializing_if = "Option::is_none")]
    pub fee_day: Option<Day>,
}

impl StatementMatch {
    /// Notes that a run has found the movement in this day's statement, with this fee.
    ///
    /// A bounced refund or a reversed dispute is listed again on a later day, with no fee or a fee of zero. That does not
    /// undo the first, in whichever order the days are checked, and however often.
    pub fn listed(self, day: Day, fee: Option<&Fee>, now: Timestamp) -> Self {
        let fee_day = self.fee_day.unwrap_or(self.day);
        if fee.is_none() || self.fee.as_ref() == fee || (self.fee.is_some() && fee_day < day) {
            let fee_day = Some(fee_day).filter(|fee_day| self.fee.is_some() && *fee_day != day);
            return Self { day, fee_day, ..self };
        }
        Self { day, fee: fee.cloned(), fee_known_at: Some(now), fee_day: None, ..self }
    }

    /// The fee, if it was known before this time.
    pub fn fee_as_of(&self, time: Timestamp) -> Option<&Fee> {
        self.fee.as_ref().filter(|_| self.fee_known_at < Some(time))
    }
}
