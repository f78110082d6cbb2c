//! A fact is what a callback says, in terms that are the same for every channel.

use serde::{Deserialize, Serialize};

use crate::model::{
    mirroring::Hint,
    payments::{AttemptFact, EndingFact, Origin, Transfer},
    refunds::{Dispute, RefundFact, RefundNotice},
    values::{AttemptRef, ClaimKey, Digest, MandateRef, Method, named_enum},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Fact {
    #[serde(rename = "attempt")]
    Attempt(AttemptFact),
    #[serde(rename = "ending")]
    Ending(EndingFact),
    #[serde(rename = "refund")]
    Refund(RefundFact),
    /// A refund was made, but only a query will tell its amount.
    #[serde(rename = "refund_lead")]
    RefundLead(RefundNotice),
    #[serde(rename = "dispute")]
    Dispute(Dispute),
    #[serde(rename = "transfer")]
    Transfer(Transfer),
    #[serde(rename = "hint")]
    Hint(Hint),
    #[serde(rename = "mandate_revoked")]
    MandateRevoked(MandateRef),
    /// The callback is signed, but lacks something that its type requires. Having it sent again would not help.
    #[serde(rename = "malformed")]
    Malformed(Malformed),
    /// The callback is of a type that we do not use.
    #[serde(rename = "unhandled")]
    Unhandled,
}

impl Fact {
    /// The claim through which the fact's order can be found, if the fact does not give the order's number.
    pub fn claim(&self, channel: &Method) -> Option<ClaimKey> {
        match self {
            Self::Attempt(AttemptFact { origin, .. }) | Self::Ending(EndingFact { origin, .. }) => {
                origin.session_ref.as_ref().map(|session| ClaimKey::session(channel, session))
            }
            Self::Refund(RefundFact { attempt, .. })
            | Self::RefundLead(RefundNotice { attempt, .. })
            | Self::Dispute(Dispute { attempt, .. }) => Some(ClaimKey::attempt(channel, attempt)),
            Self::Transfer(_) | Self::Hint(_) | Self::MandateRevoked(_) | Self::Malformed(_) | Self::Unhandled => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Malformed {
    #[serde(rename = "flaw")]
    pub flaw: Flaw,
    /// Whatever references could be read.
    #[serde(rename = "origin")]
    pub origin: Origin,
    #[serde(rename = "attempt")]
    pub attempt: Option<AttemptRef>,
    /// Whether an event of this type has the order's number when it is ours. A refund's event does not.
    #[serde(rename = "names_its_order")]
    pub names_its_order: bool,
    /// A digest of what the event reports, without its id and time, so that a replay can be recognised.
    #[serde(rename = "content")]
    pub content: Digest,
}

named_enum! {
    #[non_exhaustive]
    pub enum Flaw {
        UnreadableBody = "unreadable_body",
        MissingId = "missing_id",
        MissingTime = "missing_time",
        InvalidAmount = "invalid_amount",
        /// The status in the body is not the one that the event's type stands for.
        StatusDisagrees = "status_disagrees",
        /// It names an application at the channel that the account is not set up for.
        AnotherApp = "another_app",
    }
}
