//! Tells the auditor what the gateway stored and sent of subscriptions, in the words of the API.

use paylatch_auditor::{Finding, PaidPeriod, SubscriptionView};
use paylatch_domain::{
    Commit,
    model::{billing::Subscription, *},
};

use crate::{
    calls::Call,
    subscribers::{Request, SubscriberStep},
    tally::Mark,
    world::{HOUR, Step, World},
};

fn view(no: &SubscriptionNo, purchase: &Purchase, standing: &Standing) -> SubscriptionView {
    SubscriptionView {
        subscription_no: no.to_string(),
        customer_id: purchase.customer_id.clone().unwrap_or_default(),
        status: standing.status.to_string(),
        recurring_kind: standing.recurring_kind.to_string(),
        paid_through: standing.paid_through.map(|at| at.0),
        access_until: standing.access_until.map(|at| at.0),
        cancel_at_period_end: standing.cancel_at_period_end,
        open_order_no: standing.open_order_no.as_ref().map(OrderNo::to_string),
        end_reason: standing.end_reason.map(|reason| reason.to_string()),
        content: format!("{standing:?}"),
    }
}

impl World {
    /// Call it before the commit is written, so that what is new in it can be told.
    pub fn report_charges(&mut self, commit: &Commit) -> Finding {
        let charges =
            |order: &Order| order.sessions.iter().filter(|session| session.purpose == Purpose::Charge).count();
        for (order, link) in commit.records::<Order>().filter_map(|order| Some((order, order.billing.as_ref()?))) {
            let no = link.subscription_no.as_str();
            if charges(order) > self.stored::<Order>(&order.no).map_or(0, charges) {
                self.auditor.charge_started(no, order.no.as_str())?;
            }
            self.auditor.subscription_has_order(no, order.no.as_str());
        }
        Ok(())
    }

    /// `decided_at` is the time at which the rule ran.
    pub fn report_subscriptions(&mut self, call: &Call, commit: &Commit, decided_at: Timestamp) -> Finding {
        for order in commit.records::<Order>() {
            self.report_period(order)?;
        }
        let weather = &self.weather;
        let may_be_excused =
            weather.errors + weather.deaths > 0 || weather.rough || !weather.channel_down.times.is_empty();
        for subscription in commit.records::<Subscription>() {
            let view = view(&subscription.no, &subscription.purchase, &Standing::of(subscription, decided_at));
            // A late payment can revive one.
            if self.is_past_plans() && subscription.ended.is_none() {
                self.after(HOUR, Step::Subscriber(SubscriberStep::EndAll));
            }
            self.auditor.subscription_stored(view, self.now.0, may_be_excused)?;
            match call {
                Call::Billing(Request::Cancel(..)) => self.auditor.subscription_canceled(subscription.no.as_str()),
                Call::Billing(Request::Resume(_)) => self.auditor.subscription_resumed(subscription.no.as_str()),
                _ => {}
            }
        }
        commit.records::<Subscription>().take(1).try_for_each(|_| self.auditor.check_one_live(self.now.0))
    }

    fn report_period(&mut self, order: &Order) -> Finding {
        let Some((link, payment)) =
            order.billing.as_ref().filter(|link| link.role != OrderRole::NewMandate).zip(order.payment.as_ref())
        else {
            return Ok(());
        };
        let (start, end) = link.period.ok_or_else(|| format!("{} is paid, and gave no period", order.no))?;
        let days = match (link.length.unit, i64::from(link.length.count)) {
            (CalendarUnit::Day, count) => count..=count,
            (CalendarUnit::Week, count) => 7 * count..=7 * count,
            (CalendarUnit::Month, count) => 28 * count..=31 * count,
            (CalendarUnit::Year, count) => 365 * count..=366 * count,
        };
        // The channel's clock counts in coarse steps.
        let paid_at = order.paying_session().map_or(payment.paid_at, |session| payment.paid_at.max(session.started_at));
        let (order_no, role) = (order.no.to_string(), link.role.to_string());
        let period = PaidPeriod { order_no, role, paid_at: paid_at.0, start: start.0, end: end.0, days };
        self.auditor.period_paid(link.subscription_no.as_str(), period, self.now.0)
    }

    pub fn report_mandate_charged(&mut self, order_no: &OrderNo) -> Finding {
        self.tally.count(Mark::Total("saved cards charged"));
        let link = self
            .stored::<Order>(order_no)
            .and_then(|order| order.billing.clone())
            .ok_or("a card was charged for no subscription")?;
        self.auditor.mandate_charged(link.subscription_no.as_str(), order_no.as_str())
    }

    pub fn report_subscription_event(
        &mut self,
        SubscriptionDelivery { event, purchase, .. }: &SubscriptionDelivery,
        accepted: bool,
    ) -> Finding {
        let view = view(&event.subscription_no, purchase, &event.standing);
        self.auditor.subscription_event_arrived(event.sequence, (&event.id, event.topic.into()), view, accepted)
    }
}
