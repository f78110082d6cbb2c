//! What the buyer may be told of an order. [`BuyerView::of`] is the one place that decides it.

use std::time::Duration;

use super::{MAX_SESSIONS, Order, OrderStatus, PartPaid, Payment, PaymentStatus};
use crate::model::{
    payments::{BuyerCheck, Refunded, Render, Session, Stage},
    refunds::{Dispute, DisputeOutcome, Refund, RefundState},
    values::{AttemptRef, Money, Timestamp},
};

/// How long a buyer who says that they have paid is kept waiting for a channel that does not answer.
const ANSWER_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct BuyerView {
    pub status: BuyerStatus,
    /// These three are parts of the payment: what has been refunded, what is being refunded, and what is disputed.
    pub refunded: Option<Money>,
    pub refunding: Option<Money>,
    pub disputed: Option<Money>,
    /// Money that came and did not pay the order.
    pub surplus: Vec<(SurplusState, Money)>,
    pub part_paid: Option<PartPaid>,
    /// A payment other than the one that paid the order has no result yet.
    pub is_processing: bool,
    /// The buyer said that they had paid a session, and went on to another before its channel answered.
    pub earlier_is_unconfirmed: bool,
    pub next_session: NextSession,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum BuyerStatus {
    /// As far as we know, nobody has tried to pay.
    Unpaid,
    /// The buyer has started, and the channel waits for them.
    Unfinished,
    /// Transfers have come, and fall short of the price. More can still be added.
    PartPaid,
    /// The last attempt failed. Another may have succeeded without our hearing of it, so this never means "not
    /// charged".
    Failed,
    /// The buyer came back or says that they have paid, and the channel is being asked.
    Confirming,
    /// The buyer says that they have paid, and the channel shows no payment.
    NotReceived,
    /// The buyer says that they have paid, and the channel cannot be reached.
    Unconfirmed,
    /// The channel says that money is on its way.
    Processing,
    /// Money came, did not pay the order, and a person has yet to decide.
    InReview,
    /// The deadline has passed, and the last poll is still to come.
    Closing,
    Expired,
    Canceled,
    Paid,
    /// Its total was zero, or a code took the place of payment.
    Free,
    PartlyRefunded,
    Refunded,
    Disputed,
    ChargedBack,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum SurplusState {
    InReview,
    /// A person has closed its case without accepting or refunding it.
    Kept,
    Refunding,
    Refunded,
    /// The buyer's bank has disputed it.
    Disputed,
}

/// Whether the buyer may start another payment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum NextSession {
    Free,
    /// They hold a code or an address, or say that they have paid, and no payment shows yet.
    MayHavePaid,
    /// A payment is under way, or the channel has not answered.
    MayPayTwice,
    /// The order has had all its sessions.
    UsedUp,
    /// The order takes no more payments from the buyer.
    Closed,
}

impl BuyerView {
    /// `dismissed` names the surplus attempts whose cases have been dismissed.
    pub fn of(order: &Order, dismissed: &[AttemptRef], now: Timestamp) -> Self {
        let surplus: Vec<_> = order.surplus().flat_map(|held| surplus_parts(order, held, dismissed)).collect();
        let in_review = surplus.iter().any(|(state, _)| *state == SurplusState::InReview);
        let status = match &order.payment {
            Some(payment) => paid_status(order, payment),
            None if in_review => BuyerStatus::InReview,
            None => unpaid_status(order, now),
        };
        let payment = order.payment.as_ref();
        let of_payment = |minor: u64| Money::new(minor, payment?.collected.currency()).ok().filter(|_| minor > 0);
        let is_found_refunded = |payment: &&Payment| payment.found_refunded;
        let found_refunded = payment.filter(is_found_refunded).map(|payment| payment.collected);
        Self {
            status,
            refunded: found_refunded.or(of_payment(order.refunded_minor())),
            refunding: of_payment(order.reserved_minor()),
            disputed: payment.and_then(|payment| dispute_of(order, &payment.attempt)).map(|dispute| dispute.amount),
            surplus,
            part_paid: order.part_paid(),
            is_processing: order.other_sessions().any(Session::is_processing),
            earlier_is_unconfirmed: earlier_is_unconfirmed(order),
            next_session: next_session(order, status, now),
        }
    }
}

fn earlier_is_unconfirmed(order: &Order) -> bool {
    let newest = order.newest_session().map(|session| session.no);
    let is_unconfirmed = |check: BuyerCheck| check.confirming_until.is_some() && check.unanswered_since.is_some();
    let mut earlier = order.other_sessions().filter(|session| Some(session.no) != newest && !session.took_money());
    earlier.any(|session| session.buyer_check.is_some_and(is_unconfirmed))
}

/// The lost dispute if there is one, and otherwise the open one.
fn dispute_of<'a>(order: &'a Order, attempt: &AttemptRef) -> Option<&'a Dispute> {
    let find =
        |outcome| order.disputes.iter().find(|dispute| dispute.attempt == *attempt && dispute.outcome == outcome);
    find(Some(DisputeOutcome::Lost)).or(find(None))
}

/// One surplus payment, split by what has become of it.
fn surplus_parts(
    order: &Order,
    (session, attempt, collected): (&Session, &AttemptRef, Money),
    dismissed: &[AttemptRef],
) -> Vec<(SurplusState, Money)> {
    let refunded = order.total_refunds(session.no, attempt, Refund::has_succeeded);
    let refunding = order.total_refunds(session.no, attempt, |refund| refund.state == RefundState::Reserved);
    let rest = if order.is_disputed(attempt) {
        SurplusState::Disputed
    } else if dismissed.contains(attempt) {
        SurplusState::Kept
    } else {
        SurplusState::InReview
    };
    let parts = [
        (rest, collected.less(refunded + refunding).minor()),
        (SurplusState::Refunding, refunding),
        (SurplusState::Refunded, refunded),
    ];
    let parts = parts.into_iter().filter(|(_, minor)| *minor > 0);
    parts.filter_map(|(state, minor)| Some((state, Money::new(minor, collected.currency()).ok()?))).collect()
}

fn paid_status(order: &Order, payment: &Payment) -> BuyerStatus {
    let refunded = Refunded::of(order.refunded_minor(), payment.collected);
    match dispute_of(order, &payment.attempt) {
        Some(dispute) if dispute.outcome.is_some() => BuyerStatus::ChargedBack,
        Some(_) => BuyerStatus::Disputed,
        None if payment.collected.minor() == 0 && order.price().minor() == 0 => BuyerStatus::Free,
        None if payment.found_refunded || refunded == Refunded::Fully => BuyerStatus::Refunded,
        None if refunded == Refunded::Partly => BuyerStatus::PartlyRefunded,
        None => BuyerStatus::Paid,
    }
}

/// Money that may be coming takes precedence, then how the order has ended, and last how far the buyer has got.
fn unpaid_status(order: &Order, now: Timestamp) -> BuyerStatus {
    let check = order.buyer_check();
    let says_paid = check.confirming_until.is_some();
    let is_canceled = order.status() == OrderStatus::Canceled;
    // Money that comes after a cancel cannot pay the order, so the buyer must be told of the cancel.
    if order.sessions.iter().any(Session::is_processing) {
        return if is_canceled { BuyerStatus::Canceled } else { BuyerStatus::Processing };
    }
    if says_paid && check.unanswered_since.is_some_and(|since| now >= since + ANSWER_PATIENCE) {
        BuyerStatus::Unconfirmed
    } else if says_paid && check.is_owed_an_answer(now) {
        BuyerStatus::Confirming
    } else if is_canceled {
        BuyerStatus::Canceled
    } else if order.status() == OrderStatus::Expired {
        BuyerStatus::Expired
    } else if !order.is_on_sale(now) {
        BuyerStatus::Closing
    } else if order.part_paid().is_some() {
        BuyerStatus::PartPaid
    } else if order.payment_status() == PaymentStatus::PaymentFailed {
        BuyerStatus::Failed
    } else if order.payment_in_progress() {
        BuyerStatus::Unfinished
    } else if says_paid && order.newest_session().is_some_and(|session| !session.took_money()) {
        BuyerStatus::NotReceived
    } else {
        BuyerStatus::Unpaid
    }
}

fn next_session(order: &Order, status: BuyerStatus, now: Timestamp) -> NextSession {
    // These are paid in another app, which tells this browser nothing.
    let is_paid_elsewhere = |session: &Session| {
        matches!(&session.stage, Stage::Opened { render: Some(Render::Qr { .. } | Render::CryptoAddress { .. }), .. })
    };
    if !order.is_on_sale(now) || status == BuyerStatus::InReview {
        NextSession::Closed
    } else if order.sessions.len() >= MAX_SESSIONS {
        NextSession::UsedUp
    } else if order.payment_in_progress() || order.buyer_check().unanswered_since.is_some() {
        NextSession::MayPayTwice
    } else if matches!(status, BuyerStatus::Confirming | BuyerStatus::NotReceived)
        || order.newest_session().is_some_and(is_paid_elsewhere)
    {
        NextSession::MayHavePaid
    } else {
        NextSession::Free
    }
}

impl Order {
    pub(crate) fn buyer_check(&self) -> BuyerCheck {
        self.newest_session().and_then(|session| session.buyer_check).unwrap_or_default()
    }
}
