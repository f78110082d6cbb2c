//! The shapes of the operator API for the audit trail, erasure, disputes and a period's report.

use paylatch_domain::{
    model::*,
    rules::reconciliation::closing::{PeriodTotals, Unreconciled},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Line, Time, requests::MAX_NOTE_CHARS};
use crate::api::operator::DisputeRow;

#[derive(Serialize, JsonSchema)]
pub struct AuditRow {
    pub at: Time,
    pub operator: OperatorName,
    pub action: AuditAction,
    /// The number or the key of what was acted on. For an erasure, one of the customer's orders.
    pub subject: String,
    /// For people: a refund's number and amount, a case's action, or a product's prices before and after.
    pub detail: Option<String>,
    pub note: Option<String>,
}

impl From<&AuditEntry> for AuditRow {
    fn from(entry: &AuditEntry) -> Self {
        let AuditEntry { at, operator, action, about, detail, note, .. } = entry.clone();
        Self { at: Time(at), operator, action, subject: about, detail, note }
    }
}

/// Give `email`, or `customer_id` with `system`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EraseCustomer {
    pub email: Option<Line<254>>,
    pub customer_id: Option<Line<128>>,
    pub system: Option<SystemName>,
    /// Why. The customer's id and email are taken out of it.
    #[schemars(length(min = 1, max = MAX_NOTE_CHARS))]
    pub note: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ErasedView {
    pub orders: usize,
    /// If this is not zero, send the same request again.
    pub orders_left: usize,
    /// False if there were too many callbacks to look through. One that belongs to no order may then still name the
    /// customer, until it expires.
    pub searched_all_callbacks: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct ListedDispute {
    pub order_no: OrderNo,
    #[serde(flatten)]
    pub dispute: DisputeRow,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportFilter {
    /// The first day.
    pub from: Day,
    /// The last day, which is included.
    pub to: Day,
    /// Such as `Asia/Shanghai` or `+08:00`. By default, the config's.
    pub time_zone: Option<String>,
    /// Reads the ledger as it was at this time.
    pub as_of: Option<Time>,
    pub cursor: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReportView {
    pub from: Day,
    pub to: Day,
    pub time_zone: String,
    /// Give this as `as_of` to get the same totals again.
    pub as_of: Time,
    #[serde(flatten)]
    pub totals: PeriodTotals,
    /// For each account whose channel converts and pays out. These go by the channel's own days.
    pub balances: Vec<AccountBalance>,
    pub unreconciled: Vec<UnreconciledDay>,
    /// The accounts whose channels give no statement.
    pub never_reconciled: Vec<AccountId>,
    /// If this is not null, the totals are of only a part of the period. Ask again with it as `cursor`, and with the same
    /// `as_of`, and add the totals up.
    pub next_cursor: Option<String>,
}

impl ReportView {
    /// Each run of days that are unreconciled for the same reason: its first, and the date of its last.
    pub fn unreconciled_runs(&self) -> Vec<(&UnreconciledDay, Day)> {
        let continues = |one: &UnreconciledDay, next: &UnreconciledDay| {
            (&one.account, one.why, one.date.plus(1)) == (&next.account, next.why, next.date)
        };
        self.unreconciled.chunk_by(continues).map(|run| (&run[0], run[run.len() - 1].date)).collect()
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AccountBalance {
    pub account: AccountId,
    #[serde(flatten)]
    pub balance: Balance,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct UnreconciledDay {
    pub account: AccountId,
    /// In the channel's own time zone.
    pub date: Day,
    pub why: Unreconciled,
}
