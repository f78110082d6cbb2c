//! The format that each item is stored in.

#![deny(clippy::wildcard_enum_match_arm)]

use super::{
    effects::{Action, Case, Holder, Reason, RequestResult, Work},
    intake::{EventState, Fact},
    item::Item,
    orders::{Awaited, MAX_WAITERS, Order},
    payments::{Offer, Purpose, Render},
    refunds::Refund,
};

/// The latest format that this release can read.
pub const LATEST_FORMAT: u64 = 2;

impl Item {
    /// The lowest format that can hold this item, which is the one that it is stored in. An item that uses nothing new
    /// keeps its old format, so an earlier release can still read it after a rollback.
    ///
    /// Give a higher number only when this very item holds something that the earlier release would misread, or could
    /// not drop without harm.
    pub fn format(&self) -> u64 {
        match self {
            Self::Outage(_) | Self::Promotion(_) | Self::Counter(_) | Self::CodeBatch(_) | Self::RedemptionCode(_) => 2,
            Self::Subscription(_) | Self::Subscriber(_) | Self::Pace(_) | Self::Mirror(_) | Self::ReceiptQuota(_) => 2,
            Self::Audit(_) | Self::FileEntry(_) => 2,
            Self::Label(label) if label.erased_at.is_some() => 2,
            Self::Event(event) if matches!(event.fact, Fact::Hint(_) | Fact::MandateRevoked(_)) => 2,
            Self::Request(request) if matches!(&request.receipt, RequestResult::Offered(_, offer) if is_at_store(offer)) => {
                2
            }
            Self::Product(product)
                if product.unlisted || product.recurrence.is_some() || !product.open_price.is_empty() =>
            {
                2
            }
            Self::Cursor(cursor) if !cursor.in_use.is_empty() => 2,
            Self::Request(request)
                if matches!(request.receipt, RequestResult::Paid(_) | RequestResult::CodeBatch(_)) =>
            {
                2
            }
            Self::Task(task) => of_work(&task.work),
            Self::Event(event) if matches!(event.state, EventState::Waiting(Awaited::Account(_))) => 2,
            Self::Order(order) if has_reversal(order) || !is_plain(order) || has_many_waiters(order) => 2,
            // The first release would drop the mark, and later callbacks would then store the buyer's details again.
            Self::Order(order) if order.erased_at.is_some() => 2,
            Self::Claim(claim) if matches!(&claim.holder, Holder::Awaited(events) if events.len() > MAX_WAITERS) => 2,
            Self::Case(case) if has_correction(case) || is_about_mirror(case) => 2,
            Self::Request(request) if matches!(&request.receipt, RequestResult::Refund(refund) if refund.was_reversed()) => {
                2
            }
            Self::Entry(entry) if entry.kind.is_reversal() => 2,
            Self::Order(_)
            | Self::Event(_)
            | Self::Claim(_)
            | Self::Case(_)
            | Self::Nonce(_)
            | Self::Request(_)
            | Self::Product(_)
            | Self::Entry(_)
            | Self::Reconciliation(_)
            | Self::Batch(_)
            | Self::Stated(_)
            | Self::Usage(_)
            | Self::Reservation(_)
            | Self::Cursor(_)
            | Self::Label(_) => 1,
        }
    }
}

/// One line, paid in one piece by any method. Its line's own names, if it has them, can be dropped without harm.
fn is_plain(order: &Order) -> bool {
    order.stored_lines.len() <= 1
        && order.billing.is_none()
        && order.discount.is_none()
        && order.terms.is_plain()
        && order.payment.is_some() == order.paying_session().is_some()
        && order.part_payment.is_none()
        && order.sessions.iter().all(|session| session.smallest_part.is_none() && session.purpose == Purpose::OneTime)
        && order.attempts().all(|attempt| attempt.part_of.is_none())
}

fn is_at_store(offer: &Offer) -> bool {
    matches!(offer.render, Render::StorePurchase { .. })
}

fn is_about_mirror(case: &Case) -> bool {
    matches!(case.reason, Reason::DuplicateSubscription | Reason::UnclaimedPurchase | Reason::UnknownProduct)
}

fn has_reversal(order: &Order) -> bool {
    order.refunds.iter().any(Refund::was_reversed) || order.disputes.iter().any(|dispute| dispute.reversed)
}

/// The first release would wake them all in one commit, which might not hold them.
fn has_many_waiters(order: &Order) -> bool {
    order.waiters.iter().filter(|(_, awaited)| matches!(awaited, Awaited::Success(_))).count() > MAX_WAITERS
}

fn has_correction(case: &Case) -> bool {
    let mut resolutions = case.resolution.iter().chain(&case.earlier_resolutions);
    resolutions.any(|resolution| matches!(resolution.action, Action::Record | Action::Release | Action::Attach))
}

fn of_work(work: &Work) -> u64 {
    match work {
        Work::Notify { .. }
        | Work::WatchOutage { .. }
        | Work::ResumeTasks(_)
        | Work::VerifyRefund { .. }
        | Work::QueryDispute { .. }
        | Work::RunSubscription { .. }
        | Work::DeliverSubscription { .. }
        | Work::ChargeMandate(_)
        | Work::FetchMandate { .. }
        | Work::ReleaseMandate { .. }
        | Work::ReadPurchase { .. }
        | Work::FindPurchase { .. }
        | Work::AcknowledgePurchase { .. }
        | Work::CancelPurchase { .. }
        | Work::ReadStoreRecord { .. }
        | Work::WakeEvents { .. } => 2,
        // The first release would send it under another id.
        Work::Deliver { announcement: webhook, .. } if webhook.tag.is_some() => 2,
        Work::Deliver { .. }
        | Work::ReprocessEvent { .. }
        | Work::QueryAttempt { .. }
        | Work::QuerySession { .. }
        | Work::PollSession { .. }
        | Work::CloseSession { .. }
        | Work::ExpireOrder { .. }
        | Work::ConfirmRefund { .. }
        | Work::SendRefund { .. }
        | Work::QueryRefund { .. }
        | Work::WatchAccount { .. }
        | Work::CloseDay { .. }
        | Work::Reconcile { .. }
        | Work::ReportDispute { .. }
        | Work::AccountForRefund { .. }
        | Work::OpenCase { .. }
        | Work::Page { .. } => 1,
    }
}
