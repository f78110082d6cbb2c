//! Work owed to the outside world. A task is written in the same commit as its cause.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub work: Work,
    /// The order that it concerns, where that is known.
    pub order_no: Option<OrderNo>,
    pub state: TaskState,
    /// Tries since it last got an answer.
    pub tries: u32,
    /// Answers that settled nothing. The gap before the next run grows with this.
    pub waits: u32,
    /// How often it has been brought back after failing.
    pub round: u32,
    /// When this round began.
    pub since: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_error: Option<Failure>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Due(Timestamp),
    /// Pending with no time of its own: the commit that it waits for will wake it.
    Parked,
    Leased {
        token: Token,
        until: Timestamp,
    },
    Succeeded(Timestamp),
    Failed,
    Withdrawn(Timestamp),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::EnumDiscriminants)]
#[serde(rename_all = "snake_case")]
#[strum_discriminants(name(TaskKind), derive(strum::Display, strum::VariantArray), strum(serialize_all = "snake_case"))]
pub enum Work {
    Deliver {
        order_no: OrderNo,
        announcement: Announcement,
    },
    ReprocessEvent {
        event: EventKey,
    },
    QueryAttempt {
        source: Source,
        attempt: AttemptRef,
        cause: Cause,
    },
    QuerySession {
        order_no: OrderNo,
        session: SessionNo,
        seen: u32,
    },
    PollSession {
        order_no: OrderNo,
        session: SessionNo,
        listing: Option<Listing>,
    },
    CloseSession {
        order_no: OrderNo,
        session: SessionNo,
    },
    ExpireOrder {
        order_no: OrderNo,
    },
    ConfirmRefund {
        order_no: OrderNo,
        refund_no: RefundNo,
    },
    SendRefund {
        order_no: OrderNo,
        refund_no: RefundNo,
        reason: Option<String>,
    },
    QueryRefund {
        source: Source,
        lead: RefundLead,
        /// A statement lists it, and its reconciliation judges the answer.
        stated: bool,
    },
    /// One for each watched account. It never finishes.
    WatchAccount {
        source: Source,
    },
    /// One for each account. It starts the reconciliation of `day`, and then waits for the next.
    CloseDay {
        source: Source,
        day: Day,
    },
    Reconcile {
        day: DayKey,
    },
    /// Tells the desk, with the deadline for evidence.
    ReportDispute {
        claim: ClaimKey,
        context: Evidence,
    },
    /// Checks that a payment found already refunded has since had its refunds booked.
    AccountForRefund {
        order_no: OrderNo,
    },
    OpenCase {
        case: CaseKey,
        desk_told: bool,
    },
    Page {
        task: TaskKey,
        round: u32,
        context: Evidence,
    },
}

/// Why an attempt is queried. It is part of the task's key, so a finished query never swallows a later one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A success was reported at this time, and could not be believed outright.
    Success(Timestamp),
    /// Two statuses were reported for this time.
    Tie(Timestamp),
    /// Its session's answer named it, when the session had had this many attempts.
    Named(u32, Progress),
    /// It was still under way when its session's attempts were listed.
    Listed,
    /// A statement lists it, and our books do not.
    Stated,
    /// This event awaits its success.
    Awaited(EventId),
}

/// The last stage of polling a session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    /// The channel said that the session was paid, so the list must show a success.
    pub paid: bool,
    /// Attempts up to this one have been dealt with.
    pub after: Option<AttemptRef>,
}

/// Why a try failed: a name and perhaps a code, never a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub name: FailureName,
    pub code: Option<Code>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FailureName {
    Timeout,
    Unreachable,
    HttpStatus,
    NotAcknowledged,
    ChannelRefused,
    UnreadableReply,
    NotConfigured,
    LeaseExpired,
    StillWaiting,
    SuccessUnconfirmed,
    RefundUnconfirmed,
    StatementNotReady,
    StatementRefused,
    StoreFailed,
}

impl FailureName {
    pub fn with_code(self, code: impl ToString) -> Failure {
        Failure { name: self, code: code.to_string().parse().ok() }
    }
}

impl From<FailureName> for Failure {
    fn from(name: FailureName) -> Self {
        Self { name, code: None }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.code {
            Some(code) => write!(formatter, "{}:{code}", self.name),
            None => self.name.fmt(formatter),
        }
    }
}

impl TaskKey {
    fn new(kind: TaskKind, subject: fmt::Arguments<'_>) -> Self {
        Self(format!("{kind}:{subject}").into())
    }

    pub fn deliver(order_no: &OrderNo, sequence: u32) -> Self {
        Self::new(TaskKind::Deliver, format_args!("{order_no}:{sequence}"))
    }

    pub fn send_refund(refund_no: &RefundNo) -> Self {
        Self::new(TaskKind::SendRefund, format_args!("{refund_no}"))
    }

    pub fn is_a(&self, kind: TaskKind) -> bool {
        self.0.starts_with(&format!("{kind}:"))
    }

    pub fn reprocess(event: &EventKey) -> Self {
        Self::new(TaskKind::ReprocessEvent, format_args!("{event}"))
    }
}

impl TaskKind {
    pub fn never_finishes(self) -> bool {
        matches!(self, Self::WatchAccount | Self::CloseDay)
    }

    pub fn tells_a_person(self) -> bool {
        matches!(self, Self::OpenCase | Self::Page | Self::ReportDispute)
    }
}

impl Work {
    pub fn kind(&self) -> TaskKind {
        self.into()
    }

    /// The id that a delivery bears.
    pub fn event_id(&self) -> Option<String> {
        let Self::Deliver { order_no, announcement } = self else { return None };
        Some(announcement.id(order_no))
    }

    /// Made of what the work is about, so that queueing it twice is queueing it once.
    pub fn key(&self) -> TaskKey {
        let key = |subject: fmt::Arguments<'_>| TaskKey::new(self.kind(), subject);
        match self {
            Self::Deliver { order_no, announcement } => TaskKey::deliver(order_no, announcement.sequence),
            Self::ReprocessEvent { event } => TaskKey::reprocess(event),
            Self::QueryAttempt { source, attempt, cause } => key(format_args!("{}:{attempt}:{cause}", source.account)),
            Self::QuerySession { order_no, session, seen } => key(format_args!("{order_no}:{session}:{seen}")),
            Self::PollSession { order_no, session, .. } | Self::CloseSession { order_no, session } => {
                key(format_args!("{order_no}:{session}"))
            }
            Self::ExpireOrder { order_no } | Self::AccountForRefund { order_no } => key(format_args!("{order_no}")),
            Self::ConfirmRefund { refund_no, .. } => key(format_args!("{refund_no}")),
            Self::SendRefund { refund_no, .. } => TaskKey::send_refund(refund_no),
            Self::QueryRefund { source, lead, stated } => {
                key(format_args!("{}:{}{}", source.account, lead.refund, if *stated { ":stated" } else { "" }))
            }
            Self::Reconcile { day } => key(format_args!("{day}")),
            Self::WatchAccount { source } | Self::CloseDay { source, .. } => key(format_args!("{}", source.account)),
            Self::ReportDispute { claim, .. } => key(format_args!("{claim}")),
            Self::OpenCase { case, .. } => key(format_args!("{case}")),
            Self::Page { task, round, .. } => key(format_args!("{task}:{round}")),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Success(at) => write!(formatter, "success-{}", at.0),
            Self::Tie(at) => write!(formatter, "tie-{}", at.0),
            Self::Named(seen, progress) => write!(formatter, "named-{seen}-{progress}"),
            Self::Stated => formatter.write_str("stated"),
            Self::Listed => formatter.write_str("listed"),
            Self::Awaited(event) => write!(formatter, "for-{event}"),
        }
    }
}

impl Task {
    /// When a worker may next claim it.
    pub fn due_at(&self) -> Option<Timestamp> {
        match self.state {
            TaskState::Due(at) | TaskState::Leased { until: at, .. } => Some(at),
            _ => None,
        }
    }

    /// Whether nothing more is owed. A failed task is not finished: it can be brought back.
    pub fn is_finished(&self) -> bool {
        matches!(self.state, TaskState::Succeeded(_) | TaskState::Withdrawn(_))
    }

    pub(crate) fn is_leased_to(&self, holder: Token) -> bool {
        matches!(self.state, TaskState::Leased { token, .. } if token == holder)
    }
}
