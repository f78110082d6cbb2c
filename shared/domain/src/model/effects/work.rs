//! Each kind of task, with its key. `rules/outbox.rs` says what each one does, and how to add one.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Evidence, Evident, Notice, Resumption, WebhookEvent};
use crate::model::{
    billing::SubscriptionEvent,
    mirroring::RecordQuery,
    orders::Topic,
    payments::{Mandate, Progress},
    refunds::{DisputeOutcome, RefundFact, RefundNotice},
    values::{
        AlertKey, AttemptRef, CaseKey, ClaimKey, Day, DayKey, Digest, DisputeRef, EventId, EventKey, MirrorKey,
        OrderNo, RefundNo, SessionNo, Source, SubscriptionNo, Target, TaskKey, Timestamp,
    },
};

/// What a task does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::EnumDiscriminants)]
#[strum_discriminants(name(TaskKind), derive(strum::Display, strum::VariantArray))]
pub enum Work {
    #[serde(rename = "deliver")]
    #[strum_discriminants(strum(serialize = "deliver"))]
    Deliver {
        #[serde(rename = "order_no")]
        order_no: OrderNo,
        #[serde(rename = "announcement")]
        announcement: WebhookEvent,
    },
    #[serde(rename = "reprocess_event")]
    #[strum_discriminants(strum(serialize = "reprocess_event"))]
    ReprocessEvent {
        #[serde(rename = "event")]
        event: EventKey,
    },
    #[serde(rename = "query_attempt")]
    #[strum_discriminants(strum(serialize = "query_attempt"))]
    QueryAttempt {
        #[serde(rename = "source")]
        source: Source,
        #[serde(rename = "attempt")]
        attempt: AttemptRef,
        #[serde(rename = "cause")]
        cause: Cause,
    },
    #[serde(rename = "query_session")]
    #[strum_discriminants(strum(serialize = "query_session"))]
    QuerySession {
        #[serde(rename = "order_no")]
        order_no: OrderNo,
        #[serde(rename = "session")]
        session: SessionNo,
        #[serde(rename = "seen")]
        seen: u32,
    },
    #[serde(rename = "poll_session")]
    #[strum_discriminants(strum(serialize = "poll_session"))]
    PollSession {
        #[serde(rename = "order_no")]
        order_no: OrderNo,
        #[serde(rename = "session")]
        session: SessionNo,
        #[serde(rename = "listing")]
        listing: Option<Listing>,
    },
    #[serde(rename = "close_session")]
    #[strum_discriminants(strum(serialize = "close_session"))]
    CloseSession {
        #[serde(rename = "order_no")]
        order_no: OrderNo,
        #[serde(rename = "session")]
        session: SessionNo,
    },
    #[serde(rename = "expire_order")]
    #[strum_discriminants(strum(serialize = "expire_order"))]
    ExpireOrder {
        #[serde(rename = "order_no")]
        order_no: OrderNo,
    },
    #[serde(rename = "confirm_refund")]
    #[strum_discriminants(strum(serialize = "confirm_refund"))]
    ConfirmRefund {
        #[serde(rename = "order_no")]
        order_no: OrderNo,
        #[serde(rename = "refund_no")]
        refund_no: RefundNo,
    },
    #[serde(rename = "send_refund")]
    #[strum_discriminants(strum(serialize = "send_refund"))]
    SendRefund {
        #[serde(rename = "order_no")]
        order_no: OrderNo,
        #[serde(rename = "refund_no")]
        refund_no: RefundNo,
        #[serde(rename = "reason")]
        reason: Option<String>,
    },
    #[serde(rename = "query_refund")]
    #[strum_discriminants(strum(serialize = "query_refund"))]
    QueryRefund {
        #[serde(rename = "source")]
        source: Source,
        #[serde(rename = "lead")]
        lead: RefundNotice,
        /// No later callback can be counted on, as for a refund on a statement. So it is followed until it has a result, and
        /// it is no error if the channel does not know it.
        #[serde(rename = "stated")]
        stated: bool,
    },
    /// Scans the chain. Each watched account has one, and it never finishes.
    #[serde(rename = "watch_account")]
    #[strum_discriminants(strum(serialize = "watch_account"))]
    WatchAccount {
        #[serde(rename = "source")]
        source: Source,
    },
    /// Starts the reconciliation of `day`, and then waits for the next day. Each account has one.
    #[serde(rename = "close_day")]
    #[strum_discriminants(strum(serialize = "close_day"))]
    CloseDay {
        #[serde(rename = "source")]
        source: Source,
        #[serde(rename = "day")]
        day: Day,
    },
    #[serde(rename = "reconcile")]
    #[strum_discriminants(strum(serialize = "reconcile"))]
    Reconcile {
        #[serde(rename = "day")]
        day: DayKey,
    },
    /// Tells the desk of a dispute, with the deadline for evidence.
    #[serde(rename = "report_dispute")]
    #[strum_discriminants(strum(serialize = "report_dispute"))]
    ReportDispute {
        #[serde(rename = "claim")]
        claim: ClaimKey,
        #[serde(rename = "context")]
        context: Evidence,
    },
    /// Checks that a payment found already refunded has since had its refunds booked.
    #[serde(rename = "account_for_refund")]
    #[strum_discriminants(strum(serialize = "account_for_refund"))]
    AccountForRefund {
        #[serde(rename = "order_no")]
        order_no: OrderNo,
    },
    #[serde(rename = "open_case")]
    #[strum_discriminants(strum(serialize = "open_case"))]
    OpenCase {
        #[serde(rename = "case")]
        case: CaseKey,
        #[serde(rename = "desk_told")]
        desk_told: bool,
    },
    #[serde(rename = "page")]
    #[strum_discriminants(strum(serialize = "page"))]
    Page {
        #[serde(rename = "task")]
        task: TaskKey,
        #[serde(rename = "round")]
        round: u32,
        #[serde(rename = "context")]
        context: Evidence,
    },
    /// Sends an alert that is about neither a case nor a failed task.
    #[serde(rename = "notify")]
    #[strum_discriminants(strum(serialize = "notify"))]
    Notify {
        #[serde(rename = "notice")]
        notice: Notice,
        /// A notice is sent once for each value of this.
        #[serde(rename = "about")]
        about: AlertKey,
        #[serde(rename = "context")]
        context: Evidence,
    },
    /// Follows the target's outage until it is over, and sends its alert.
    #[serde(rename = "watch_outage")]
    #[strum_discriminants(strum(serialize = "watch_outage"))]
    WatchOutage {
        #[serde(rename = "target")]
        target: Target,
    },
    #[serde(rename = "resume_tasks")]
    #[strum_discriminants(strum(serialize = "resume_tasks"))]
    ResumeTasks(Resumption),
    /// Asks the channel about a refund that has been reported with the opposite result to ours.
    #[serde(rename = "verify_refund")]
    #[strum_discriminants(strum(serialize = "verify_refund"))]
    VerifyRefund {
        #[serde(rename = "order_no")]
        order_no: OrderNo,
        #[serde(rename = "refund_no")]
        refund_no: RefundNo,
        #[serde(rename = "reported")]
        reported: RefundFact,
    },
    /// Asks the channel about a dispute until it has an outcome.
    #[serde(rename = "query_dispute")]
    #[strum_discriminants(strum(serialize = "query_dispute"))]
    QueryDispute {
        #[serde(rename = "source")]
        source: Source,
        #[serde(rename = "dispute")]
        dispute: DisputeRef,
        /// An outcome that was reported and differs from ours, if that is why it is asked about.
        #[serde(rename = "reported")]
        reported: Option<DisputeOutcome>,
    },
    /// Wakes the waiting events that one commit had no room for.
    #[serde(rename = "wake_events")]
    #[strum_discriminants(strum(serialize = "wake_events"))]
    WakeEvents {
        #[serde(rename = "id")]
        id: Digest,
        #[serde(rename = "events")]
        events: Vec<EventKey>,
    },
    /// Does whatever time brings about for the subscription, until it ends. It makes no call.
    #[serde(rename = "run_subscription")]
    #[strum_discriminants(strum(serialize = "run_subscription"))]
    RunSubscription {
        #[serde(rename = "subscription_no")]
        subscription_no: SubscriptionNo,
    },
    /// Sends one of a subscription's webhooks.
    #[serde(rename = "deliver_subscription")]
    #[strum_discriminants(strum(serialize = "deliver_subscription"))]
    DeliverSubscription {
        #[serde(rename = "event")]
        event: Box<SubscriptionEvent>,
    },
    /// Prepares a charge, makes it, and asks about it until its outcome is known.
    #[serde(rename = "charge_mandate")]
    #[strum_discriminants(strum(serialize = "charge_mandate"))]
    ChargeMandate(Box<ChargeWork>),
    /// Asks for the mandate that a paid session has saved.
    #[serde(rename = "fetch_mandate")]
    #[strum_discriminants(strum(serialize = "fetch_mandate"))]
    FetchMandate {
        #[serde(rename = "order_no")]
        order_no: OrderNo,
        #[serde(rename = "session")]
        session: SessionNo,
    },
    /// Has the channel forget a mandate.
    #[serde(rename = "release_mandate")]
    #[strum_discriminants(strum(serialize = "release_mandate"))]
    ReleaseMandate {
        #[serde(rename = "subscription_no")]
        subscription_no: SubscriptionNo,
        #[serde(rename = "mandate")]
        mandate: Mandate,
    },
    /// Reads a purchase from its source, and books what is new. It is the mirror's only reader.
    #[serde(rename = "read_purchase")]
    #[strum_discriminants(strum(serialize = "read_purchase"))]
    ReadPurchase {
        #[serde(rename = "source")]
        source: Source,
        #[serde(rename = "mirror")]
        mirror: MirrorKey,
    },
    /// Asks which subscription a paid checkout has started at its source.
    #[serde(rename = "find_purchase")]
    #[strum_discriminants(strum(serialize = "find_purchase"))]
    FindPurchase {
        #[serde(rename = "order_no")]
        order_no: OrderNo,
        #[serde(rename = "session")]
        session: SessionNo,
    },
    /// Tells a store that a purchase has been delivered.
    #[serde(rename = "acknowledge_purchase")]
    #[strum_discriminants(strum(serialize = "acknowledge_purchase"))]
    AcknowledgePurchase {
        #[serde(rename = "source")]
        source: Source,
        #[serde(rename = "mirror")]
        mirror: MirrorKey,
    },
    /// Has the source cancel a subscription.
    #[serde(rename = "cancel_purchase")]
    #[strum_discriminants(strum(serialize = "cancel_purchase"))]
    CancelPurchase {
        #[serde(rename = "source")]
        source: Source,
        #[serde(rename = "mirror")]
        mirror: MirrorKey,
        #[serde(rename = "at_once")]
        at_once: bool,
    },
    /// Reads a store's own record for what was missed, once a day. `skip` entries of the page have been dealt with.
    #[serde(rename = "read_store_record")]
    #[strum_discriminants(strum(serialize = "read_store_record"))]
    ReadStoreRecord {
        #[serde(rename = "source")]
        source: Source,
        #[serde(rename = "page")]
        page: RecordQuery,
        #[serde(rename = "skip")]
        skip: usize,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ChargeWork {
    #[serde(rename = "order_no")]
    pub order_no: OrderNo,
    /// Its place among the subscription's charges.
    #[serde(rename = "serial")]
    pub serial: u32,
    #[serde(rename = "mandate")]
    pub mandate: Mandate,
    /// Once it has been prepared, its session. From then on money may have moved.
    #[serde(rename = "session")]
    pub session: Option<SessionNo>,
}

impl Work {
    pub fn kind(&self) -> TaskKind {
        self.into()
    }

    /// The webhook's id, if this work delivers one.
    pub fn event_id(&self) -> Option<String> {
        match self {
            Self::Deliver { order_no, announcement: webhook } => Some(webhook.id(order_no)),
            Self::DeliverSubscription { event } => Some(event.id.clone()),
            _ => None,
        }
    }

    /// The webhook's type, if this work delivers one.
    pub fn topic(&self) -> Option<Topic> {
        match self {
            Self::Deliver { announcement: webhook, .. } => Some(webhook.news.topic()),
            Self::DeliverSubscription { event } => Some(event.topic),
            _ => None,
        }
    }

    /// The subscription that it belongs to, unless it belongs to one of its orders.
    pub fn subscription_no(&self) -> Option<&SubscriptionNo> {
        match self {
            Self::RunSubscription { subscription_no } | Self::ReleaseMandate { subscription_no, .. } => {
                Some(subscription_no)
            }
            Self::DeliverSubscription { event } => Some(&event.subscription_no),
            _ => None,
        }
    }

    /// The key is made from what the work is about, so queueing the same work twice makes one task.
    pub fn key(&self) -> TaskKey {
        let key = |subject: fmt::Arguments<'_>| TaskKey::new(self.kind(), subject);
        match self {
            Self::Deliver { order_no, announcement: webhook } => TaskKey::deliver(order_no, webhook.sequence),
            Self::ReprocessEvent { event } => TaskKey::reprocess(event),
            Self::QueryAttempt { source, attempt, cause } => key(format_args!("{}:{attempt}:{cause}", source.account)),
            Self::QuerySession { order_no, session, seen } => key(format_args!("{order_no}:{session}:{seen}")),
            Self::PollSession { order_no, session, .. } | Self::CloseSession { order_no, session } => {
                key(format_args!("{order_no}:{session}"))
            }
            Self::ExpireOrder { order_no } | Self::AccountForRefund { order_no } => key(format_args!("{order_no}")),
            Self::ConfirmRefund { refund_no, .. } => key(format_args!("{refund_no}")),
            Self::SendRefund { refund_no, .. } => TaskKey::send_refund(refund_no),
            Self::QueryRefund { source, lead: notice, stated } => {
                key(format_args!("{}:{}{}", source.account, notice.refund, if *stated { ":stated" } else { "" }))
            }
            Self::Reconcile { day } => key(format_args!("{day}")),
            Self::WatchAccount { source } | Self::CloseDay { source, .. } | Self::ReadStoreRecord { source, .. } => {
                key(format_args!("{}", source.account))
            }
            Self::ReportDispute { claim, .. } => key(format_args!("{claim}")),
            Self::OpenCase { case, .. } => key(format_args!("{case}")),
            Self::Page { task, round, .. } => key(format_args!("{task}:{round}")),
            Self::Notify { notice, about, .. } => TaskKey::notify(*notice, about),
            Self::VerifyRefund { refund_no, reported, .. } => key(format_args!("{refund_no}:{}", reported.refund)),
            Self::QueryDispute { source, dispute, reported } => {
                key(format_args!("{}:{dispute}:{}", source.account, reported.map_or("open", <&str>::from)))
            }
            Self::RunSubscription { subscription_no } => key(format_args!("{subscription_no}")),
            Self::DeliverSubscription { event } => {
                TaskKey::deliver_subscription(&event.subscription_no, event.sequence)
            }
            Self::ChargeMandate(charge) => key(format_args!("{}:{}", charge.order_no, charge.serial)),
            Self::FetchMandate { order_no, session } | Self::FindPurchase { order_no, session } => {
                key(format_args!("{order_no}:{session}"))
            }
            Self::ReleaseMandate { mandate, .. } => {
                key(format_args!("{}:{}", mandate.source.account, mandate.reference))
            }
            Self::ReadPurchase { mirror, .. } | Self::AcknowledgePurchase { mirror, .. } => {
                key(format_args!("{mirror}"))
            }
            Self::CancelPurchase { mirror, at_once, .. } => {
                key(format_args!("{mirror}:{}", if *at_once { "now" } else { "period_end" }))
            }
            Self::WakeEvents { id, .. } => key(format_args!("{id}")),
            Self::WatchOutage { target } => key(format_args!("{target}")),
            Self::ResumeTasks(Resumption { target, scope, until, .. }) => {
                key(format_args!("{target}:{scope}:{}", until.0))
            }
        }
    }
}

/// Why an attempt is queried. The cause is part of the task's key, so a finished query does not block a later one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Cause {
    /// A success was reported at this time, and could not be believed outright.
    #[serde(rename = "success")]
    Success(Timestamp),
    /// Two different statuses were reported with this same time.
    #[serde(rename = "tie")]
    Tie(Timestamp),
    /// The channel named it as the session's current attempt, when the session had had this many.
    #[serde(rename = "named")]
    Named(u32, Progress),
    /// It was still under way when its session's attempts were listed.
    #[serde(rename = "listed")]
    Listed,
    /// A statement lists it, and our books do not.
    #[serde(rename = "stated")]
    Stated,
    /// This event, a refund or a dispute, is waiting for the attempt's success.
    #[serde(rename = "awaited")]
    Awaited(EventId),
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

/// The last stage of polling a session, in which all its attempts are listed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    /// The channel said that the session was paid, so the list must show a success.
    #[serde(rename = "paid")]
    pub paid: bool,
    /// Attempts up to this one have been dealt with.
    #[serde(rename = "after")]
    pub after: Option<AttemptRef>,
}

impl TaskKey {
    fn new(kind: TaskKind, subject: fmt::Arguments<'_>) -> Self {
        Self(format!("{kind}:{subject}").into())
    }

    pub fn deliver(order_no: &OrderNo, sequence: u32) -> Self {
        Self::new(TaskKind::Deliver, format_args!("{order_no}:{sequence}"))
    }

    pub(crate) fn deliver_subscription(no: &SubscriptionNo, sequence: u32) -> Self {
        Self::new(TaskKind::DeliverSubscription, format_args!("{no}:{sequence}"))
    }

    pub fn send_refund(refund_no: &RefundNo) -> Self {
        Self::new(TaskKind::SendRefund, format_args!("{refund_no}"))
    }

    pub(crate) fn notify(notice: Notice, about: &AlertKey) -> Self {
        Self::new(TaskKind::Notify, format_args!("{notice}:{about}"))
    }

    pub fn is_a(&self, kind: TaskKind) -> bool {
        self.0.starts_with(&format!("{kind}:"))
    }

    pub fn reprocess(event: &EventKey) -> Self {
        Self::new(TaskKind::ReprocessEvent, format_args!("{event}"))
    }
}

#[deny(clippy::wildcard_enum_match_arm)]
impl TaskKind {
    fn role(self) -> Role {
        match self {
            Self::WatchAccount | Self::CloseDay | Self::RunSubscription | Self::ReadStoreRecord => Role::NeverFinishes,
            Self::OpenCase | Self::Page | Self::ReportDispute | Self::Notify => Role::TellsAPerson,
            Self::Deliver
            | Self::ReprocessEvent
            | Self::QueryAttempt
            | Self::QuerySession
            | Self::PollSession
            | Self::CloseSession
            | Self::ExpireOrder
            | Self::ConfirmRefund
            | Self::SendRefund
            | Self::QueryRefund
            | Self::Reconcile
            | Self::VerifyRefund
            | Self::QueryDispute
            | Self::WakeEvents
            | Self::WatchOutage
            | Self::ResumeTasks
            | Self::DeliverSubscription
            | Self::ChargeMandate
            | Self::FetchMandate
            | Self::ReleaseMandate
            | Self::ReadPurchase
            | Self::FindPurchase
            | Self::AcknowledgePurchase
            | Self::CancelPurchase
            | Self::AccountForRefund => Role::Ordinary,
        }
    }

    pub fn never_finishes(self) -> bool {
        self.role() == Role::NeverFinishes
    }

    pub fn tells_a_person(self) -> bool {
        self.role() == Role::TellsAPerson
    }
}

/// The overview leaves out tasks that never finish, and the sweeper watches those that tell a person.
#[derive(PartialEq)]
enum Role {
    Ordinary,
    NeverFinishes,
    TellsAPerson,
}

impl Evident for TaskKind {}
