//! What a channel tells us, in terms that are the same for every channel. Callbacks give facts; queries give answers.

use serde::{Deserialize, Serialize};

use super::*;

/// The references by which a fact or an answer says whose it is. All that are present must agree.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order_no: Option<OrderNo>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_no: Option<SessionNo>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_ref: Option<SessionRef>,
}

impl Origin {
    /// Whether nothing in it contradicts this session of this order.
    pub(crate) fn fits(&self, order_no: &OrderNo, session: &Session) -> bool {
        self.order_no.as_ref().is_none_or(|named| named == order_no)
            && self.session_no.is_none_or(|named| named == session.no)
            && match (&self.session_ref, session.reference()) {
                (Some(named), Some(stored)) => named == stored,
                (None, Some(_)) => true,
                // A session whose opening failed is known only by our own reference.
                (_, None) => self.session_no.is_some(),
            }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    Attempt(AttemptFact),
    Ending(EndingFact),
    Refund(RefundFact),
    /// A refund was made, but only a query will tell its amount.
    RefundLead(RefundLead),
    Dispute(Dispute),
    Transfer(Transfer),
    /// Signed, but not what its type promises. A redelivery would be no better.
    Malformed(Malformed),
    /// Of a type that we have no use for.
    Unhandled,
}

impl Fact {
    /// The claim that leads to its order, without the order's number.
    pub fn claim(&self, channel: &Method) -> Option<ClaimKey> {
        match self {
            Self::Attempt(AttemptFact { origin, .. }) | Self::Ending(EndingFact { origin, .. }) => {
                origin.session_ref.as_ref().map(|session| ClaimKey::session(channel, session))
            }
            Self::Refund(RefundFact { attempt, .. })
            | Self::RefundLead(RefundLead { attempt, .. })
            | Self::Dispute(Dispute { attempt, .. }) => Some(ClaimKey::attempt(channel, attempt)),
            Self::Transfer(_) | Self::Malformed(_) | Self::Unhandled => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AttemptFact {
    pub origin: Origin,
    pub attempt: AttemptRef,
    pub created_at: Option<Timestamp>,
    pub report: Option<Report>,
    /// How the session ended, at a channel that says so in the same event. It never replaces a stored ending.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<EndingKind>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EndingFact {
    pub origin: Origin,
    pub kind: EndingKind,
    pub at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RefundFact {
    pub attempt: AttemptRef,
    pub refund: RefundRef,
    /// Our own reference, if the channel echoes one.
    pub refund_no: Option<RefundNo>,
    pub amount: Money,
    pub result: RefundResult,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RefundResult {
    Pending,
    /// Still pending, and it will stay so until a person acts at the channel.
    Stalled,
    Succeeded,
    Failed(Option<Code>),
}

impl RefundResult {
    pub(crate) fn is_final(&self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed(_))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RefundLead {
    pub order_no: Option<OrderNo>,
    pub attempt: AttemptRef,
    pub refund: RefundRef,
    /// The merchant's number for it, at a channel that is asked by that.
    pub request: Option<RefundRef>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Malformed {
    pub flaw: Flaw,
    /// Whatever references could be read.
    pub origin: Origin,
    pub attempt: Option<AttemptRef>,
    /// Whether an event of its type bears the order's number when it is ours. A refund's does not.
    pub names_its_order: bool,
    /// Of what the event reports, apart from its id and time, so that a replay is known for one.
    pub content: Digest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Flaw {
    UnreadableBody,
    MissingId,
    MissingTime,
    InvalidAmount,
    /// The status in the body is not the one that the event's type stands for.
    StatusDisagrees,
    /// It names an application at the channel that the account is not set up for.
    AnotherApp,
}

#[derive(Debug, Clone, PartialEq)]
pub struct AttemptAnswer {
    pub origin: Origin,
    pub attempt: AttemptRef,
    pub created_at: Option<Timestamp>,
    /// `None` for a word that the adapter doesn't know.
    pub status: Option<Status>,
    pub refunded: Refunded,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SessionAnswer {
    pub origin: Origin,
    pub ending: Option<EndingKind>,
    pub progress: Progress,
    pub current_attempt: Option<AttemptRef>,
}

/// What a session's answer says about money. It is a lead to follow, never a payment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Progress {
    Unpaid,
    Processing,
    Paid,
}
