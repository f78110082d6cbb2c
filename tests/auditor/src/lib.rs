//! Compares what really happened at the channel with what the gateway recorded and said.
//!
//! It is told of each thing as it happens and checks it there and then. [`Auditor::at_rest`] checks that nothing is
//! missing. It speaks the words of the public API, and knows nothing of how the gateway works.

mod codes;
mod dossier;
mod ledger;
mod mirrors;
mod outages;
mod parts;
mod reversals;
mod subscriptions;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use dossier::Dossier;
pub use ledger::LedgerRow;
pub use mirrors::MirrorAuditor;
use outages::Health;
use subscriptions::History;
pub use subscriptions::{PaidPeriod, SubscriptionView};

/// A broken promise, in words.
pub type Finding = Result<(), String>;

macro_rules! require {
    ($holds:expr, $($otherwise:tt)+) => {
        if !$holds {
            return Err(format!($($otherwise)+));
        }
    };
}
use require;

/// Money, as the channel took it or as the gateway recorded it.
#[derive(Debug, Clone, PartialEq)]
pub struct Charge {
    pub attempt: String,
    pub minor: u64,
    pub currency: String,
    pub refunded_minor: u64,
}

#[derive(Debug, Clone, Default)]
pub struct OrderView {
    pub order_no: String,
    pub status: String,
    pub fulfillment: String,
    /// The attempt that paid it.
    pub payment: Option<String>,
    pub charges: Vec<Charge>,
    /// The `biz_refund_ref` and status of each refund that the business system started.
    pub requests: BTreeMap<String, String>,
    pub promotion_code: Option<String>,
    /// The redemption code that it was made with.
    pub redeemed_code: Option<String>,
    /// It is paid, and its total was zero.
    pub is_free: bool,
    /// The transfer that it is counting toward its price, while that falls short.
    pub part_payment: Option<String>,
    /// What it does for its subscription, if it has one: `trial`, `renewal` and so on.
    pub role: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Webhook {
    pub id: String,
    pub order_no: String,
    pub event_type: String,
    pub sequence: u64,
    /// The `biz_refund_ref` or `dispute_ref`, if it has one.
    pub about: Option<String>,
    /// Everything else that it says.
    pub content: String,
}

/// What is left once nothing more happens.
#[derive(Debug, Default)]
pub struct Leftovers {
    /// The key and order of each task that is not finished.
    pub tasks: Vec<(String, Option<String>)>,
    /// The id of each stored event, and the task that it waits on if it is not closed.
    pub events: BTreeMap<String, Option<String>>,
}

#[derive(Default)]
pub struct Auditor {
    /// Whether channels lie. If not, no task may fail, however long an outage lasts.
    rough: bool,
    orders: BTreeMap<String, Dossier>,
    paged_tasks: BTreeSet<String>,
    acknowledged: BTreeSet<String>,
    resolved_cases: BTreeSet<String>,
    targets: BTreeMap<String, Health>,
    unmatched: Vec<Charge>,
    promotion_limits: BTreeMap<String, usize>,
    subscriptions: BTreeMap<String, History>,
}

/// Cases that buyers and merchants bring about with a truthful channel.
const EVERYDAY_REASONS: [&str; 6] = [
    "duplicate_payment",
    "paid_after_cancel",
    "amount_mismatch",
    "unmatched_transfer",
    "refund_by_hand",
    "surplus_refund_failed",
];

fn may_follow(before: &str, after: &str, has_bounced: bool) -> bool {
    let rank = |status| match status {
        "pending" => 1,
        "canceled" | "expired" => 2,
        "paid" => 3,
        "partially_refunded" => 4,
        "refunded" => 5,
        _ => 0,
    };
    before == after || rank(before) < rank(after) || (has_bounced && rank(after) >= rank("paid"))
}

impl Auditor {
    pub fn new(rough: bool) -> Self {
        Self { rough, ..Self::default() }
    }

    fn dossier(&mut self, order_no: &str) -> &mut Dossier {
        self.orders.entry(order_no.to_owned()).or_default()
    }

    pub fn channel_took(&mut self, order_no: &str, charge: Charge, short: bool) {
        self.dossier(order_no).taken.push((charge, short));
    }

    /// `request` is the `biz_refund_ref`, if the business system asked for it.
    pub fn channel_paid_back(&mut self, order_no: &str, attempt: &str, minor: u64, request: Option<&str>) -> Finding {
        if let Some(request) = request {
            require!(
                self.dossier(order_no).paid_out.insert(request.to_owned()),
                "the channel paid out twice for {request}"
            );
        }
        let taken = self.dossier(order_no).taken.iter_mut().find(|(charge, _)| charge.attempt == attempt);
        let (charge, _) = taken.ok_or(format!("{attempt} was refunded and never paid"))?;
        charge.refunded_minor += minor;
        require!(charge.refunded_minor <= charge.minor, "the channel paid out more than {attempt} collected");
        Ok(())
    }

    pub fn channel_disputed(&mut self, order_no: &str, attempt: &str, dispute: &str, closed: bool) {
        self.dossier(order_no).disputes.insert(dispute.to_owned(), (attempt.to_owned(), closed));
    }

    /// Call it before [`Self::order_stored`] for the same commit. `accepted` is the order and attempt, for `accept`.
    pub fn case_resolved(&mut self, key: &str, accepted: Option<(&str, &str)>) -> Finding {
        require!(self.resolved_cases.insert(key.to_owned()), "{key} was resolved twice");
        if let Some((order_no, attempt)) = accepted {
            self.dossier(order_no).accepted_surplus.insert(attempt.to_owned());
        }
        Ok(())
    }

    /// An operator has had the task run again, so its page no longer excuses anything.
    pub fn task_retried(&mut self, task: &str) {
        self.paged_tasks.remove(task);
    }

    pub fn callback_acknowledged(&mut self, event_id: &str) {
        self.acknowledged.insert(event_id.to_owned());
    }

    /// Call it before [`Self::order_stored`] for the same commit.
    pub fn case_opened(&mut self, order_no: Option<&str>, reason: &str, attempt: Option<&str>) -> Finding {
        let is_explained = order_no.is_some_and(|order_no| self.dossier(order_no).explains(reason));
        require!(
            self.rough || is_explained || EVERYDAY_REASONS.contains(&reason),
            "normal traffic opened a case: {reason} on {order_no:?}"
        );
        if let Some(order_no) = order_no {
            let dossier = self.dossier(order_no);
            dossier.cases.push((reason.to_owned(), attempt.map(str::to_owned)));
            dossier.escalated |= ["answer_mismatch", "payment_stuck"].contains(&reason);
        }
        Ok(())
    }

    pub fn task_paged(&mut self, task: &str) -> Finding {
        require!(self.rough, "normal traffic paged about {task}");
        self.paged_tasks.insert(task.to_owned());
        Ok(())
    }

    /// A person is asked whether a refund that was held up is still wanted, which is no fault if money has gone back meanwhile.
    pub fn refund_questioned(&mut self, task: &str, order_no: &str) -> Finding {
        let dossier = self.dossier(order_no);
        let was_refunded = dossier.has_bounced() || dossier.taken.iter().any(|(charge, _)| charge.refunded_minor > 0);
        require!(was_refunded || !dossier.disputes.is_empty() || self.rough, "{task} was stopped for no reason");
        self.paged_tasks.insert(task.to_owned());
        Ok(())
    }

    pub fn order_stored(&mut self, view: OrderView) -> Finding {
        let dossier = self.dossier(&view.order_no);
        let (no, before) = (&view.order_no, &dossier.view);
        require!(
            may_follow(&before.status, &view.status, dossier.has_bounced()),
            "{no} went from {} to {}",
            before.status,
            view.status
        );
        require!(before.payment.is_none() || before.payment == view.payment, "the payment of {no} changed");
        require!(before.fulfillment != "fulfilled" || view.fulfillment == "fulfilled", "{no} is no longer fulfilled");
        let unpaid = ["pending", "canceled", "expired"].contains(&view.status.as_str());
        require!(unpaid == view.payment.is_none(), "{no} is {} with payment {:?}", view.status, view.payment);
        require!(
            view.fulfillment != "fulfilled" || dossier.accepted("payment.succeeded") == 1,
            "{no} is fulfilled unheard"
        );
        let by_operator = view.payment.as_ref().is_some_and(|paid| dossier.accepted_surplus.contains(paid));
        require!(
            before.status != "canceled" || unpaid || by_operator,
            "{no} was canceled, and is paid with nobody's say"
        );
        for (request, status) in &view.requests {
            let earlier = before.requests.get(request);
            if status == "failed" && dossier.bounced_requests.contains(request) {
                continue;
            }
            require!(
                earlier.is_none_or(|earlier| earlier == "pending" || earlier == status),
                "{request} changed its result"
            );
            let paid_out = dossier.paid_out.contains(request);
            require!(
                status == "pending" || paid_out == (status == "succeeded"),
                "{request} is {status}, and paid out: {paid_out}"
            );
        }
        for earlier in &before.charges {
            let at_least = earlier.refunded_minor.saturating_sub(dossier.bounced_of(&earlier.attempt));
            let kept = |now: &Charge| now.attempt == earlier.attempt && now.refunded_minor >= at_least;
            require!(view.charges.iter().any(kept), "{no} forgot some of {earlier:?}");
        }
        require!(
            view.is_free || view.payment.iter().all(|paid| view.charges.iter().any(|charge| charge.attempt == *paid)),
            "{no} is paid by nothing"
        );
        view.charges.iter().try_for_each(|charge| dossier.check_charge(&view, charge))?;
        dossier.has_closed |= ["canceled", "expired"].contains(&view.status.as_str());
        dossier.view = view.clone();
        self.check_codes(&view)
    }

    pub fn webhook_arrived(&mut self, webhook: Webhook, accepted: bool) -> Finding {
        let rough = self.rough;
        let dossier = self.dossier(&webhook.order_no);
        let Webhook { id, order_no, event_type, .. } = &webhook;
        if let Some(first) = dossier.heard.get(id) {
            require!(*first == webhook, "{id} changed between tries");
        } else {
            require!(dossier.heard.values().all(|other| other.sequence != webhook.sequence), "{id} reuses a sequence");
            let again =
                dossier.heard.values().any(|other| other.event_type == *event_type && other.about == webhook.about);
            let once_only = !event_type.starts_with("refund.") || webhook.about.is_some();
            let opened = |other: &Webhook| other.event_type == "dispute.opened" && other.about == webhook.about;
            require!(
                rough || event_type != "dispute.closed" || dossier.heard.values().any(opened),
                "{id} closes what never opened"
            );
            require!(!(again && once_only), "{order_no} has two ids for {event_type}");
            require!(
                event_type != "payment.succeeded" || dossier.view.is_free || !dossier.taken.is_empty(),
                "{order_no} was announced unpaid"
            );
            let payment_is_owed = dossier.view.fulfillment != "none" && dossier.accepted("payment.succeeded") == 0;
            require!(event_type != "refund.succeeded" || !payment_is_owed, "{id} came before its payment");
            dossier.check_reversal(&webhook)?;
        }
        if accepted {
            dossier.accepted.insert(id.clone());
        }
        dossier.heard.insert(id.clone(), webhook);
        Ok(())
    }

    pub fn at_rest(&self, left: &Leftovers) -> Finding {
        self.targets.iter().try_for_each(|(target, health)| health.at_rest(target))?;
        self.subscriptions_at_rest()?;
        for id in &self.acknowledged {
            require!(left.events.contains_key(id), "{id} was acknowledged and is lost");
        }
        for (id, task) in &left.events {
            require!(task.iter().all(|task| self.paged_tasks.contains(task)), "{id} waits for ever, and nobody knows");
        }
        for (task, order_no) in &left.tasks {
            let held_back = task.starts_with("deliver:")
                && order_no
                    .iter()
                    .filter_map(|no| self.orders.get(no))
                    .any(|dossier| dossier.view.fulfillment == "failed");
            require!(self.paged_tasks.contains(task) || held_back, "{task} is unfinished, and nobody knows");
        }
        self.orders.iter().try_for_each(|(no, dossier)| {
            let stuck = |kind: &str| {
                left.tasks.iter().any(|(task, order_no)| task.starts_with(kind) && order_no.as_ref() == Some(no))
            };
            let open_request = dossier.view.requests.iter().find(|(_, status)| *status == "pending");
            let is_held_up =
                stuck("send_refund:") || dossier.cases.iter().any(|(why, _)| why == "refund_exceeds_payment");
            require!(open_request.is_none() || is_held_up, "{open_request:?} on {no} is reserved for ever");
            let is_unwatched = left.tasks.iter().any(|(task, _)| task.starts_with("watch_account:"));
            dossier.at_rest(no, self.rough, dossier.escalated || is_unwatched || stuck("poll_") || stuck("query_"))
        })
    }
}
