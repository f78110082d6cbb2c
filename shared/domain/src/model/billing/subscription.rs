//! A subscription is one bounded item. Its status and its dates of access are derived from its paid periods.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Cancels, Mirrored, Period};
use crate::model::{
    orders::{OrderRole, Plan, Purchase, Terms},
    payments::Mandate,
    values::{
        Currency, DAY, Digest, Group, Method, Money, OrderNo, PromotionCode, SessionNo, Sku, SubscriptionNo, TaskKey,
        Timestamp, named_enum,
    },
};

/// How many periods may be paid in advance.
pub const MAX_PERIODS_HELD: usize = 60;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subscription {
    #[serde(rename = "no")]
    pub no: SubscriptionNo,
    /// What each of its orders is made from.
    #[serde(rename = "purchase")]
    pub purchase: Purchase,
    #[serde(rename = "terms")]
    pub terms: Terms,
    /// With none, any. They bind a change of plan too.
    #[serde(rename = "allowed_currencies")]
    pub allowed_currencies: Vec<Currency>,
    #[serde(rename = "group")]
    pub group: Group,
    #[serde(rename = "created_at")]
    pub created_at: Timestamp,
    /// What the next renewal buys. Each period has the plan that it was bought for.
    #[serde(rename = "plan")]
    pub plan: Plan,
    #[serde(rename = "benefit")]
    pub benefit: Option<Benefit>,
    /// The method and the currency that last paid, or that were first asked for.
    #[serde(rename = "method")]
    pub method: Method,
    #[serde(rename = "currency")]
    pub currency: Currency,
    #[serde(rename = "mandate")]
    pub mandate: MandateState,
    /// Oldest first. Those that had ended when the last was granted are dropped.
    #[serde(rename = "periods")]
    pub periods: Vec<Period>,
    /// The policy's `grace` when the last period was granted, so that a change of config changes no view.
    #[serde(rename = "grace_ms")]
    pub grace_ms: u64,
    #[serde(rename = "open_order")]
    pub open_order: Option<(OrderNo, OrderRole)>,
    #[serde(rename = "renewal")]
    pub renewal: Renewal,
    /// The task of the charge that is being made.
    #[serde(rename = "charge")]
    pub charge: Option<TaskKey>,
    /// How many charges have been started.
    #[serde(rename = "charges")]
    pub charges: u32,
    #[serde(rename = "cancel_at_period_end")]
    pub cancel_at_period_end: bool,
    #[serde(rename = "ended")]
    pub ended: Option<(Timestamp, EndReason)>,
    /// Once it has ended, when its access did.
    #[serde(rename = "access_ended_at")]
    pub access_ended_at: Option<Timestamp>,
    /// How many events it has had.
    #[serde(rename = "sequence")]
    pub sequence: u32,
    /// The status that the last event gave, and a digest of all that it gave.
    #[serde(rename = "announced")]
    pub announced: (SubscriptionStatus, Digest),
    /// With this a source runs it, and we only follow.
    #[serde(rename = "mirror", default, skip_serializing_if = "Option::is_none")]
    pub mirror: Option<Mirrored>,
}

/// A promotion that covers further periods, as it was when the subscription took it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Benefit {
    #[serde(rename = "code")]
    pub code: PromotionCode,
    #[serde(rename = "amounts")]
    pub amounts: Vec<Money>,
    /// The plan and the quantity that it is for.
    #[serde(rename = "covers")]
    pub covers: (Sku, u32),
    #[serde(rename = "periods_left")]
    pub periods_left: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum MandateState {
    /// The buyer renews by hand.
    #[serde(rename = "none")]
    None,
    /// This order's session has saved one, which we have yet to fetch.
    #[serde(rename = "awaited")]
    Awaited(OrderNo, SessionNo),
    #[serde(rename = "usable")]
    Usable(Mandate),
    /// It has had a hard decline.
    #[serde(rename = "refused")]
    Refused(Mandate),
}

/// How far the next renewal has got. It starts afresh with each period that is granted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Renewal {
    #[serde(rename = "is_reminded")]
    pub is_reminded: bool,
    /// The last order whose link went out in an event that asks for it to be paid.
    #[serde(rename = "link_sent")]
    pub link_sent: Option<OrderNo>,
    #[serde(rename = "has_fallen_due")]
    pub has_fallen_due: bool,
    /// The time of each declined charge.
    #[serde(rename = "declines")]
    pub declines: Vec<Timestamp>,
    /// No further charge is tried.
    #[serde(rename = "is_left_to_buyer")]
    pub is_left_to_buyer: bool,
    /// For how long we could not charge, through no fault of the buyer. It is added to the grace and to `end_after`.
    #[serde(rename = "excused_ms")]
    pub excused_ms: u64,
    /// An outage that lasts until this time has already been excused.
    #[serde(rename = "excused_until")]
    pub excused_until: Option<Timestamp>,
    /// When the order's idle sessions were withdrawn, and their channels asked, before a charge.
    #[serde(rename = "cleared_at")]
    pub cleared_at: Option<Timestamp>,
    /// When to look again at something that it is waiting for.
    #[serde(rename = "look_again_at")]
    pub look_again_at: Option<Timestamp>,
    /// When the mandate's channel has said that its window opens.
    #[serde(rename = "not_before", default, skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Timestamp>,
}

named_enum! {
    #[derive(PartialOrd, Ord, schemars::JsonSchema)]
    pub enum SubscriptionStatus {
        Incomplete = "incomplete",
        Trialing = "trialing",
        Active = "active",
        PastDue = "past_due",
        Ended = "ended",
    }
}

named_enum! {
    #[derive(schemars::JsonSchema)]
    pub enum EndReason {
        Canceled = "canceled",
        Unpaid = "unpaid",
        NeverPaid = "never_paid",
        Replaced = "replaced",
        Refunded = "refunded",
        ChargedBack = "charged_back",
    }
}

named_enum! {
    /// Who renews a subscription.
    #[derive(schemars::JsonSchema)]
    pub enum RecurringKind {
        TokenOffsession = "token_offsession",
        GatewayScheduled = "gateway_scheduled",
        StoreManaged = "store_managed",
        None = "none",
    }
}

impl MandateState {
    pub fn held(&self) -> Option<&Mandate> {
        match self {
            Self::Usable(mandate) | Self::Refused(mandate) => Some(mandate),
            Self::None | Self::Awaited(..) => None,
        }
    }
}

impl Subscription {
    pub fn paid_through(&self) -> Option<Timestamp> {
        self.periods.last().map(|period| period.dates.end)
    }

    /// The period that holds this time, or else the last.
    pub fn period_at(&self, now: Timestamp) -> Option<&Period> {
        self.periods.iter().find(|period| now < period.dates.end).or(self.periods.last())
    }

    /// A cancellation takes effect on time, even if the task that records it is late. A mirror ends only when its source
    /// does.
    pub fn ending(&self, now: Timestamp) -> Option<(Timestamp, EndReason)> {
        let canceled_at = self.paid_through().filter(|end| self.cancel_at_period_end && *end <= now);
        self.ended.or(canceled_at.filter(|_| self.mirror.is_none()).map(|at| (at, EndReason::Canceled)))
    }

    pub fn status(&self, now: Timestamp) -> SubscriptionStatus {
        match self.period_at(now) {
            _ if self.ending(now).is_some() => SubscriptionStatus::Ended,
            None => SubscriptionStatus::Incomplete,
            Some(period) if period.dates.end <= now => SubscriptionStatus::PastDue,
            Some(period) if period.is_trial => SubscriptionStatus::Trialing,
            Some(_) => SubscriptionStatus::Active,
        }
    }

    /// `None` until a period has been paid for.
    pub fn access_until(&self) -> Option<Timestamp> {
        if self.ended.is_some() { self.access_ended_at } else { self.access_unless_ended() }
    }

    pub(crate) fn access_unless_ended(&self) -> Option<Timestamp> {
        let last = self.periods.last()?;
        if let Some(until) = self.mirror.as_ref().and_then(|mirror| mirror.store_access_until) {
            return Some(until);
        }
        let is_charged = self.mandate != MandateState::None || self.mirror.is_some();
        let expects_renewal = !self.cancel_at_period_end && (!last.is_trial || is_charged);
        let grace = Duration::from_millis(if expects_renewal { self.grace_ms + self.renewal.excused_ms } else { 0 });
        Some(last.dates.end + grace)
    }

    pub fn gives_access(&self, now: Timestamp) -> bool {
        self.access_until().is_some_and(|until| now < until)
    }

    pub fn recurring_kind(&self) -> RecurringKind {
        match (&self.mirror, &self.mandate) {
            (Some(Mirrored { store_access_until: Some(_), .. }), _) => RecurringKind::StoreManaged,
            (Some(_), _) => RecurringKind::GatewayScheduled,
            (None, MandateState::Awaited(..) | MandateState::Usable(_)) => RecurringKind::TokenOffsession,
            (None, MandateState::None | MandateState::Refused(_)) => RecurringKind::None,
        }
    }

    /// When we can cancel it.
    pub fn cancels(&self) -> Cancels {
        self.mirror.as_ref().map_or(Cancels::AnyTime, |mirror| mirror.cancels)
    }

    /// Whether it was bought with a store's test account.
    pub fn is_test(&self) -> bool {
        self.mirror.as_ref().is_some_and(|mirror| mirror.is_test)
    }

    /// Whether we will charge for the next period, and not wait for the buyer.
    pub fn will_charge(&self) -> bool {
        matches!(self.mandate, MandateState::Usable(_) | MandateState::Awaited(..)) && !self.renewal.is_left_to_buyer
    }

    /// When its mandate is next charged, if it will be. The arguments are the policy's.
    pub fn next_charge_at(&self, retry_after: &[Duration], end_after: Duration) -> Option<Timestamp> {
        let declines = &self.renewal.declines;
        let Some((first, last)) = declines.first().zip(declines.last()) else {
            let at = self.paid_through().filter(|_| self.will_charge())? - self.lead();
            return Some(at).max(self.renewal.not_before);
        };
        let after = *retry_after.get(declines.len() - 1)?;
        // Retries that were held up must not run back to back.
        let gap = after.saturating_sub(retry_after[..declines.len() - 1].last().copied().unwrap_or_default());
        let at = (*first + after).max(*last + gap.min(DAY)).max(self.renewal.not_before.unwrap_or(*first));
        let is_in_window = !self.has_window() || Some(at) <= self.paid_through();
        (self.will_charge() && is_in_window && at < self.unpaid_limit(end_after)?).then_some(at)
    }

    /// Whether its mandate can be charged only as a period draws to its end.
    pub fn has_window(&self) -> bool {
        self.mandate.held().is_some_and(|mandate| mandate.window_ms.is_some())
    }

    /// How long before the period's end it is first charged, so that retries fit into the mandate's window. It is at most
    /// a quarter of the period, and a trial is never charged before its end.
    fn lead(&self) -> Duration {
        let window =
            Duration::from_millis(self.mandate.held().and_then(|mandate| mandate.window_ms).unwrap_or_default());
        let last = self.periods.last().filter(|last| !last.is_trial);
        last.map_or(Duration::ZERO, |last| window.min(last.dates.share(1, 4)))
    }

    /// When it ends if it stays unpaid.
    pub(crate) fn unpaid_limit(&self, end_after: Duration) -> Option<Timestamp> {
        Some(self.paid_through()? + end_after + Duration::from_millis(self.renewal.excused_ms))
    }

    /// The promotion, unless the next renewal is for another plan.
    pub(crate) fn next_benefit(&self) -> Option<&Benefit> {
        self.benefit.as_ref().filter(|benefit| benefit.covers == (self.plan.sku.clone(), self.plan.quantity))
    }

    /// When the reminder is due, and a renewal by hand can first be paid. `remind_before` is the policy's.
    pub fn remind_at(&self, remind_before: Duration) -> Option<Timestamp> {
        self.paid_through().map(|end| end - self.lead() - self.capped(remind_before, end))
    }

    /// What the next renewal costs, in the currency that last paid.
    pub fn next_amount(&self) -> Money {
        let find = |amounts: &[Money]| Money::find(amounts, self.currency).unwrap_or(Money::zero(self.currency));
        let discount = self.next_benefit().map_or(0, |benefit| find(&benefit.amounts).minor());
        find(&self.plan.totals).less(discount)
    }

    /// What it brings in an average month. That is nothing for a trial or a test, or if only codes have paid for it.
    pub fn monthly_revenue(&self) -> Money {
        let next = self.next_amount();
        let pays =
            self.periods.last().is_some_and(|last| !last.is_trial) && self.method.as_str() != "code" && !self.is_test();
        Money::new(self.plan.every.monthly(next.minor()), next.currency())
            .ok()
            .filter(|_| pays)
            .unwrap_or(Money::zero(next.currency()))
    }

    /// The duration, or half of the plan's period if that is less.
    pub(crate) fn capped(&self, duration: Duration, from: Timestamp) -> Duration {
        duration.min(self.plan.every.after(from, 1).since(from) / 2)
    }
}
