//! A buyer's challenge to a payment, made through their bank.

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dispute {
    #[serde(rename = "ref")]
    pub reference: DisputeRef,
    pub attempt: AttemptRef,
    pub amount: Money,
    pub evidence_due_at: Option<Timestamp>,
    /// `None` while it is open.
    pub outcome: Option<DisputeOutcome>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DisputeOutcome {
    Won,
    Lost,
    Withdrawn,
}

impl Order {
    /// Whether the bank has taken this money back, or still may.
    pub(crate) fn is_disputed(&self, attempt: &AttemptRef) -> bool {
        let takes_it = |dispute: &Dispute| matches!(dispute.outcome, None | Some(DisputeOutcome::Lost));
        self.disputes.iter().any(|dispute| dispute.attempt == *attempt && takes_it(dispute))
    }
}
