//! No period is charged twice, no charge starts after a cancel, access is what was paid for plus grace, and a receiver
//! that keeps the highest sequence ends with the gateway's state.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use crate::{Auditor, Finding, require};

const DAY_MS: i64 = 86_400_000;
/// The config's, which no plan here is short enough to cap.
const GRACE_MS: i64 = 3 * DAY_MS;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct SubscriptionView {
    pub subscription_no: String,
    pub customer_id: String,
    pub status: String,
    pub recurring_kind: String,
    pub paid_through: Option<i64>,
    pub access_until: Option<i64>,
    pub cancel_at_period_end: bool,
    pub open_order_no: Option<String>,
    pub end_reason: Option<String>,
    /// Everything else that it says.
    pub content: String,
}

/// What a paid order gave.
#[derive(Debug, Clone, PartialEq)]
pub struct PaidPeriod {
    pub order_no: String,
    /// `trial`, `change` and so on.
    pub role: String,
    pub paid_at: i64,
    pub start: i64,
    pub end: i64,
    /// How many days the order said that it was for.
    pub days: RangeInclusive<i64>,
}

#[derive(Default)]
pub(crate) struct History {
    view: SubscriptionView,
    periods: Vec<PaidPeriod>,
    is_canceled: bool,
    /// Its last period was over by the time that its payment was found or accepted, so the buyer has yet to be asked.
    was_granted_late: bool,
    orders: BTreeSet<String>,
    charged_orders: BTreeSet<String>,
    /// Each event's id, type and view, by its sequence.
    heard: BTreeMap<u32, (String, String, SubscriptionView)>,
    highest_accepted: Option<u32>,
}

impl Auditor {
    fn history(&mut self, no: &str) -> &mut History {
        self.subscriptions.entry(no.to_owned()).or_default()
    }

    pub fn subscription_has_order(&mut self, no: &str, order_no: &str) {
        self.history(no).orders.insert(order_no.to_owned());
    }

    pub fn subscription_canceled(&mut self, no: &str) {
        self.history(no).is_canceled = true;
    }

    pub fn subscription_resumed(&mut self, no: &str) {
        self.history(no).is_canceled = false;
    }

    /// The gateway has committed to a charge.
    pub fn charge_started(&mut self, no: &str, order_no: &str) -> Finding {
        let history = self.history(no);
        require!(
            !history.is_canceled && history.view.status != "ended",
            "a charge for {order_no} started after {no} was canceled"
        );
        Ok(())
    }

    pub fn mandate_charged(&mut self, no: &str, order_no: &str) -> Finding {
        require!(
            self.history(no).charged_orders.insert(order_no.to_owned()),
            "the card was charged twice for {order_no}"
        );
        Ok(())
    }

    /// Call it before [`Self::subscription_stored`] for the same commit.
    pub fn period_paid(&mut self, no: &str, period: PaidPeriod, now: i64) -> Finding {
        let history = self.history(no);
        if let Some(known) = history.periods.iter().find(|known| known.order_no == period.order_no) {
            require!(*known == period, "the period of {} changed", period.order_no);
            return Ok(());
        }
        let length = period.end - period.start;
        require!(length % DAY_MS == 0 && period.days.contains(&(length / DAY_MS)), "{period:?} has the wrong length");
        let SubscriptionView { paid_through, access_until, .. } = history.view;
        let had_access = access_until.is_some_and(|until| period.paid_at <= until) && period.role != "change";
        let follows_on = had_access && Some(period.start) == paid_through && period.paid_at < period.end;
        let would_be_over = paid_through.is_some_and(|end| end + period.days.start() * DAY_MS <= period.paid_at);
        let starts_afresh = period.start == period.paid_at && (!had_access || would_be_over);
        require!(follows_on || starts_afresh, "{period:?} does not fit {:?}", history.view);
        if history.view.status == "ended" || (history.view.cancel_at_period_end && !had_access) {
            history.is_canceled = false;
        }
        history.was_granted_late = period.end <= now;
        history.periods.push(period);
        Ok(())
    }

    /// `may_be_excused` says that a channel or a function has been failing, which can lengthen the grace.
    pub fn subscription_stored(&mut self, view: SubscriptionView, now: i64, may_be_excused: bool) -> Finding {
        let no = view.subscription_no.clone();
        let has_lost = |order_no: &String| {
            self.orders.get(order_no).is_some_and(|one| !one.lost.is_empty() || !one.won_late.is_empty())
        };
        let was_charged_back = self.subscriptions.get(&no).is_some_and(|history| history.orders.iter().any(has_lost));
        let history = self.history(&no);
        let may_be_excused = may_be_excused || history.was_granted_late;
        let last = history.periods.last();
        // The latest period decides, unless a lost chargeback has taken time away.
        let paid_for = last.map(|last| last.end);
        require!(
            view.paid_through == paid_for || (was_charged_back && view.paid_through < paid_for),
            "{view:?} was paid for {last:?}"
        );
        let may_be_trial =
            was_charged_back || last.is_some_and(|last| ["trial", "free_days"].contains(&last.role.as_str()));
        let fits = match view.paid_through.zip(view.access_until) {
            None => view.access_until.is_none() && last.is_none(),
            Some((end, until)) if view.status == "ended" => until <= now && (until <= end + GRACE_MS || may_be_excused),
            Some((end, until)) if view.cancel_at_period_end => until == end,
            Some((end, until)) if until == end => may_be_trial && view.recurring_kind == "none",
            Some((end, until)) => until == end + GRACE_MS || (may_be_excused && until > end + GRACE_MS),
        };
        require!(fits, "{view:?} has access that {last:?} did not pay for");
        if !view.cancel_at_period_end
            && view.status != "ended"
            && history.view.cancel_at_period_end
            && history.view.paid_through != view.paid_through
        {
            history.is_canceled = false;
        }
        history.view = view;
        Ok(())
    }

    /// Call it once all of a commit's subscriptions have been stored.
    pub fn check_one_live(&self, now: i64) -> Finding {
        let is_live = |view: &&SubscriptionView| {
            view.status != "ended" && !(view.cancel_at_period_end && view.paid_through <= Some(now))
        };
        let mut customers = BTreeSet::new();
        for view in self.subscriptions.values().map(|history| &history.view).filter(is_live) {
            require!(customers.insert(&view.customer_id), "{} has two live subscriptions", view.customer_id);
        }
        Ok(())
    }

    pub fn subscription_event_arrived(
        &mut self,
        sequence: u32,
        (id, event_type): (&str, &str),
        view: SubscriptionView,
        accepted: bool,
    ) -> Finding {
        let history = self.history(&view.subscription_no);
        let event = (id.to_owned(), event_type.to_owned(), view);
        require!(
            *history.heard.entry(sequence).or_insert(event.clone()) == event,
            "{id} changed, or reuses a sequence"
        );
        history.highest_accepted = history.highest_accepted.max(accepted.then_some(sequence));
        Ok(())
    }

    pub(crate) fn subscriptions_at_rest(&self) -> Finding {
        for (no, history) in self.subscriptions.iter().filter(|_| !self.rough) {
            let kept = history.highest_accepted.map(|sequence| &history.heard[&sequence].2);
            require!(kept == Some(&history.view), "the receiver has {kept:?} for {:?}", history.view);
            let types: Vec<_> = history.heard.values().map(|(_, event_type, _)| event_type.as_str()).collect();
            let count = |wanted: &str| types.iter().filter(|one| **one == wanted).count();
            let renewals = history
                .periods
                .iter()
                .skip(1)
                .filter(|period| !["change", "free_days"].contains(&period.role.as_str()));
            require!(count("subscription.started") == history.periods.len().min(1), "{no} was told {types:?}");
            require!(count("subscription.renewed") == renewals.count(), "{no} was told {types:?}");
            // Nobody loses a subscription without having been asked to pay by a link.
            let was_asked = history.heard.values().any(|(_, event_type, view)| {
                ["subscription.renewal_due", "subscription.payment_failed"].contains(&event_type.as_str())
                    && view.paid_through == history.view.paid_through
                    && view.open_order_no.is_some()
            });
            require!(
                history.view.end_reason.as_deref() != Some("unpaid") || was_asked,
                "{no} ended unpaid, and was never asked to pay"
            );
        }
        Ok(())
    }
}
