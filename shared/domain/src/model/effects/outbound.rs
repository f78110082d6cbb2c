//! The one outbound call that a claimed task makes, and its reply.

use super::{Delivery, Evidence, Resumption, Task};
use crate::model::{
    billing::{Lane, SubscriptionDelivery},
    mirroring::{PurchaseAnswer, PurchaseQuery, RecordPage, RecordQuery},
    payments::{
        AttemptAnswer, AttemptsWhenAsked, ChargeAnswer, ChargeRequest, Mandate, PreparedCharge, Scan, ScanRequest,
        SessionAnswer, SessionHandle,
    },
    refunds::{Dispute, RefundAnswer, RefundInstruction, RefundNotice},
    values::{
        AttemptRef, DayKey, DisputeRef, Failure, FencingToken, PurchaseRef, SessionRef, Source, Target, TaskKey,
        Timestamp,
    },
};

/// A task that a worker has claimed, with the call to make.
#[derive(Debug, Clone, PartialEq)]
pub struct Job {
    pub task: TaskKey,
    pub token: FencingToken,
    pub claimed_at: Timestamp,
    pub errand: OutboundCall,
    /// The account or system that the call goes to.
    pub target: Option<Target>,
    /// Whether the target may be down, so that a good reply is news.
    pub(crate) is_suspect: bool,
    /// The session's attempts when the call began. If they change before the reply comes, the reply is out of date.
    pub(crate) attempts_when_asked: Option<AttemptsWhenAsked>,
    /// The task as it was stored, if claiming it took no lease.
    pub(crate) unleased: Option<Box<Task>>,
}

/// A call that the gateway makes for a task. The core only describes it.
#[derive(Debug, Clone, PartialEq)]
pub enum OutboundCall {
    Deliver(Box<Delivery>),
    TellDesk(Alert),
    TellPager(Alert),
    QueryAttempt(Source, AttemptRef),
    QuerySession(Source, SessionHandle),
    ListAttempts(Source, SessionHandle),
    CloseSession(Source, SessionHandle),
    SendRefund(Source, RefundInstruction),
    QueryRefund(Source, RefundNotice),
    QueryDispute(Source, DisputeRef),
    Scan(Source, ScanRequest),
    /// Runs the reconciliation for as long as there is time. Unlike the other calls, it makes commits of its own.
    Reconcile(DayKey),
    /// Asks the account a question that changes nothing, to learn whether it answers.
    Probe(Source),
    /// Resumes tasks for as long as there is time. It too makes commits of its own.
    Resume(Resumption),
    DeliverSubscription(Box<SubscriptionDelivery>),
    PrepareCharge(Box<ChargeRequest>),
    Charge(Source, PreparedCharge),
    FetchMandate(Source, SessionHandle),
    ReleaseMandate(Mandate),
    ReadPurchase(Source, PurchaseQuery),
    /// Asks which subscription a paid checkout has started.
    FindPurchase(Source, SessionHandle),
    AcknowledgePurchase(Source, PurchaseQuery),
    CancelPurchase {
        source: Source,
        purchase: PurchaseRef,
        at_once: bool,
    },
    ReadStoreRecord(Source, RecordQuery),
}

impl OutboundCall {
    /// The account and the gate at which the call must wait for its turn, if any.
    pub fn gate(&self) -> Option<(&Source, Lane)> {
        match self {
            Self::PrepareCharge(request) => Some((&request.mandate.source, Lane::Prepare)),
            Self::Charge(source, _) => Some((source, Lane::Charge)),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Alert {
    pub key: String,
    pub title: String,
    pub context: Evidence,
}

/// What came of an [`OutboundCall`].
#[derive(Debug, Clone, PartialEq)]
pub enum Reply {
    Accepted,
    /// `None` if the channel knows no such attempt.
    Attempt(Option<AttemptAnswer>),
    Session(SessionAnswer),
    Attempts(Vec<AttemptAnswer>),
    Refund(RefundAnswer),
    Dispute(Dispute),
    Scan(Scan),
    /// Where the pass continues, unless it is finished.
    Resumed(Option<String>),
    /// The channel's id for a charge that has not been made yet.
    Prepared(SessionRef),
    Charge(ChargeAnswer),
    /// `None` if the session has saved none.
    Mandate(Option<Mandate>),
    Purchase(PurchaseAnswer),
    /// `None` if the source shows none for the session.
    PurchaseOfSession(Option<PurchaseRef>),
    StoreRecord(RecordPage),
    /// The call was not made, because too many charges are waiting at its gate.
    NoTurn,
    Failed(Failure),
}
