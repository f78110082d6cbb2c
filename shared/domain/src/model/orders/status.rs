//! An order's statuses. They are derived, never stored, so they cannot disagree with the record.

use serde::Serialize;

use super::{Closure, Fulfillment, Order};
use crate::model::{
    payments::{Attempt, EndingKind, Offer, Refunded, Render, Session, Stage, Status},
    refunds::{Refund, RefundState},
    values::{AttemptRef, Money, SessionNo, Timestamp, named_enum},
};

named_enum! {
    #[derive(strum::VariantNames, schemars::JsonSchema)]
    pub enum OrderStatus {
        Pending = "pending",
        Paid = "paid",
        Canceled = "canceled",
        Expired = "expired",
        PartiallyRefunded = "partially_refunded",
        Refunded = "refunded",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, schemars::JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PaymentStatus {
    Created,
    Pending,
    ActionRequired,
    PaymentFailed,
    Paid,
    PartialRefunded,
    Refunded,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SessionStatus {
    Open,
    Completed,
    Expired,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PartPaid {
    pub received: Money,
    pub owed: Money,
}

impl Order {
    pub fn status(&self) -> OrderStatus {
        match (self.refunded(), self.closure) {
            (Some(Refunded::Nothing), _) => OrderStatus::Paid,
            (Some(Refunded::Partly), _) => OrderStatus::PartiallyRefunded,
            (Some(Refunded::Fully), _) => OrderStatus::Refunded,
            (None, Some(Closure::Canceled(_))) => OrderStatus::Canceled,
            (None, Some(Closure::Expired)) => OrderStatus::Expired,
            (None, None) => OrderStatus::Pending,
        }
    }

    pub fn payment_status(&self) -> PaymentStatus {
        match (self.refunded(), self.newest_session()) {
            (Some(Refunded::Nothing), _) => PaymentStatus::Paid,
            (Some(Refunded::Partly), _) => PaymentStatus::PartialRefunded,
            (Some(Refunded::Fully), _) => PaymentStatus::Refunded,
            (None, None) => PaymentStatus::Created,
            (None, Some(session)) => match session
                .current_attempt()
                .filter(|attempt| !attempt.doubted)
                .and_then(|attempt| attempt.status.as_ref())
            {
                Some(Status::ActionRequired) => PaymentStatus::ActionRequired,
                Some(Status::Failed(_)) => PaymentStatus::PaymentFailed,
                _ => PaymentStatus::Pending,
            },
        }
    }

    pub fn fulfillment(&self) -> Fulfillment {
        self.payment.as_ref().map_or(Fulfillment::None, |payment| payment.fulfillment)
    }

    pub fn session_status(&self) -> Option<SessionStatus> {
        self.newest_session().map(|session| match session.ending.map(|ending| ending.kind) {
            None => SessionStatus::Open,
            Some(EndingKind::Completed) => SessionStatus::Completed,
            Some(EndingKind::Expired) => SessionStatus::Expired,
        })
    }

    /// The price of the session that paid the order, or else of the newest session.
    pub fn price(&self) -> Money {
        // A session that failed to open may be older than the order's discount.
        let is_current = |session: &&Session| self.prices.contains(&session.price);
        let last = self.sessions.last().filter(is_current);
        self.paying_session().or(self.newest_session()).or(last).map_or(self.prices[0], |session| session.price)
    }

    /// The session that a buyer could pay now.
    pub fn offer(&self, now: Timestamp) -> Option<Offer> {
        let session = self.newest_session()?;
        let Stage::Opened { render, expires_at, .. } = &session.stage else { return None };
        let mut offer = Offer { render: render.clone()?, expires_at: self.deadline_of(session).min(*expires_at) };
        if let (Render::CryptoAddress { amount, .. }, Some(smallest), Some(PartPaid { owed, .. })) =
            (&mut offer.render, session.smallest_part, self.part_paid())
        {
            *amount = if owed.covers(smallest) { owed } else { smallest };
        }
        (now < offer.expires_at).then_some(offer)
    }

    /// `None` unless the order is pending, and has transfers that fall short of its price.
    pub fn part_paid(&self) -> Option<PartPaid> {
        let (no, first) = self.part_payment.as_ref().filter(|_| self.is_pending())?;
        let received = self[*no].collected_by(first)?;
        Some(PartPaid { received, owed: self[*no].price.less(received.minor()) })
    }

    /// Whether paying again could charge the buyer twice. An attempt whose result is unknown counts as in progress.
    pub fn payment_in_progress(&self) -> bool {
        let newest = self.newest_session().filter(|_| self.payment.is_none());
        self.other_sessions().any(Session::may_be_processing)
            || self.part_paid().is_some()
            || newest.is_some_and(|session| session.has_live_attempt(Attempt::is_under_way))
    }

    /// Every session but the one that paid.
    pub(crate) fn other_sessions(&self) -> impl Iterator<Item = &Session> {
        let paid = self.payment.as_ref().map(|payment| payment.session);
        self.sessions.iter().filter(move |session| Some(session.no) != paid)
    }

    /// Each success that is not the payment and can no longer become it unaided, with its session.
    pub fn surplus(&self) -> impl Iterator<Item = (&Session, &AttemptRef, Money)> {
        let gathering = self.part_payment.as_ref().filter(|_| self.is_pending()).map(|(_, first)| first);
        self.sessions.iter().flat_map(move |session| {
            let wholes =
                session.attempts.iter().filter(|attempt| attempt.part_of.is_none()).map(|attempt| &attempt.reference);
            let others =
                wholes.filter(move |attempt| !self.is_paid_by(session.no, attempt) && Some(*attempt) != gathering);
            let amounts = others.filter_map(move |attempt| Some((session, attempt, session.collected_by(attempt)?)));
            amounts.filter(|(session, _, collected)| session.price.minor() > 0 || collected.minor() > 0)
        })
    }

    /// What is left of each surplus that has been neither refunded nor taken back by the bank.
    pub fn held_surplus(&self) -> impl Iterator<Item = (&AttemptRef, Money)> {
        let held = self.surplus().filter(|(_, attempt, _)| !self.is_disputed(attempt));
        let left =
            held.filter_map(|(session, attempt, _)| Some((attempt, self.left_to_refund_of(session.no, attempt)?)));
        left.filter(|(_, left)| left.minor() > 0)
    }

    /// The total booked against the payment, in the currency collected.
    pub fn refunded_minor(&self) -> u64 {
        self.payment_refunds(Refund::has_succeeded)
    }

    /// The total that we have asked the channel to refund of the payment, with no result yet.
    pub fn reserved_minor(&self) -> u64 {
        self.payment_refunds(|refund| refund.state == RefundState::Reserved)
    }

    /// How much of the payment can still be refunded. `None` while the order is unpaid.
    pub fn left_to_refund(&self) -> Option<Money> {
        let payment = self.payment.as_ref()?;
        self.left_to_refund_of(payment.session, &payment.attempt)
    }

    /// Whether any of the payment is left to refund.
    pub fn can_be_refunded(&self) -> bool {
        self.left_to_refund().is_some_and(|left| left.minor() > 0)
    }

    /// What the attempt collected, less every refund of it that has succeeded or is pending. `None` if it did not succeed.
    pub fn left_to_refund_of(&self, session: SessionNo, attempt: &AttemptRef) -> Option<Money> {
        if session == SessionNo::NONE {
            return Some(self.payment.as_ref()?.collected);
        }
        let collected = self[session].collected_by(attempt)?;
        if self.is_paid_by(session, attempt) && self.status() == OrderStatus::Refunded {
            return Some(collected.less(collected.minor()));
        }
        Some(collected.less(self.total_refunds(session, attempt, |refund| !refund.has_failed())))
    }

    /// Whether the payment was found fully refunded, and its refunds are not all booked.
    pub(crate) fn has_unaccounted_refund(&self) -> bool {
        self.payment
            .as_ref()
            .is_some_and(|payment| payment.found_refunded && self.refunded_minor() < payment.collected.minor())
    }

    pub(crate) fn confirmed_minor(&self) -> u64 {
        self.payment_refunds(|refund| refund.state == RefundState::Confirmed)
    }

    fn payment_refunds(&self, counts: fn(&Refund) -> bool) -> u64 {
        self.payment.as_ref().map_or(0, |payment| self.total_refunds(payment.session, &payment.attempt, counts))
    }

    /// `None` while unpaid.
    fn refunded(&self) -> Option<Refunded> {
        let payment = self.payment.as_ref()?;
        Some(if payment.found_refunded {
            Refunded::Fully
        } else {
            Refunded::of(self.confirmed_minor(), payment.collected)
        })
    }
}
