//! All that is known of one order, and the checks that need no other.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Charge, Finding, OrderView, Webhook, require};

#[derive(Default)]
pub(crate) struct Dossier {
    /// Each charge at the channel, and whether it was short of the price.
    pub(crate) taken: Vec<(Charge, bool)>,
    pub(crate) view: OrderView,
    /// Reason and attempt.
    pub(crate) cases: Vec<(String, Option<String>)>,
    pub(crate) heard: BTreeMap<String, Webhook>,
    pub(crate) accepted: BTreeSet<String>,
    /// The refund requests that the channel has paid out.
    pub(crate) paid_out: BTreeSet<String>,
    /// Each dispute at the channel: its attempt, and whether it has closed.
    pub(crate) disputes: BTreeMap<String, (String, bool)>,
    /// What each lost dispute took back: its attempt, and how much.
    pub(crate) lost: BTreeMap<String, (String, u64)>,
    /// Each dispute that was lost and then won, and whether its channel can be asked about it.
    pub(crate) won_late: BTreeMap<String, bool>,
    /// How much of each attempt's refunds has come back.
    pub(crate) bounced_minor: BTreeMap<String, u64>,
    pub(crate) bounced_requests: BTreeSet<String>,
    /// Attempts that an operator has accepted as the payment.
    pub(crate) accepted_surplus: BTreeSet<String>,
    /// It has been canceled or has expired, so any payment is a late one.
    pub(crate) has_closed: bool,
    /// The transfers that have been added to an earlier one.
    pub(crate) parts: BTreeSet<String>,
    /// A person has been told that the channel cannot be followed on this order.
    pub(crate) escalated: bool,
}

impl Dossier {
    pub(crate) fn accepted(&self, event_type: &str) -> usize {
        self.accepted.iter().filter(|id| self.heard[*id].event_type == event_type).count()
    }

    /// Recorded money is real, and is either the payment or a surplus with a case that is true.
    pub(crate) fn check_charge(&self, view: &OrderView, charge: &Charge) -> Finding {
        let (no, attempt) = (&view.order_no, &charge.attempt);
        let real = self.taken.iter().find(|(real, _)| real.attempt == *attempt);
        let (real, short) = real.ok_or(format!("{no} records {attempt}, which took nothing"))?;
        require!(
            (real.minor, &real.currency) == (charge.minor, &charge.currency),
            "{no} records {charge:?} for {real:?}"
        );
        let ever_refunded = real.refunded_minor + self.bounced_of(attempt);
        require!(charge.refunded_minor <= ever_refunded, "{no} books refunds that {attempt} never had");
        if view.payment.as_ref() == Some(attempt) {
            require!(!short || self.accepted_surplus.contains(attempt), "{no} was paid by too little");
            let shown = match view.status.as_str() {
                "refunded" => ever_refunded >= real.minor,
                "partially_refunded" => charge.refunded_minor > 0,
                _ => true,
            };
            require!(shown, "{no} is {} with {real:?}", view.status);
            return Ok(());
        }
        if view.part_payment.as_ref() == Some(attempt) {
            require!(*short && view.status == "pending", "{no} is {}, and waits for more than {real:?}", view.status);
            return Ok(());
        }
        let explains = |(reason, about): &(String, Option<String>)| {
            about.as_ref() == Some(attempt)
                && match reason.as_str() {
                    // Another subscription may have taken the place of the order's own.
                    "duplicate_payment" => view.payment.is_some() || view.role.is_some(),
                    "paid_after_cancel" if view.role.as_deref() == Some("change") => true,
                    "paid_after_cancel" => view.status == "canceled" || !self.accepted_surplus.is_empty(),
                    "amount_mismatch" | "unmatched_transfer" => *short,
                    _ => false,
                }
        };
        require!(self.cases.iter().any(explains), "{attempt} is surplus on {no} with no true case");
        Ok(())
    }

    /// `escalated`: a person knows that the channel cannot be followed on this order.
    pub(crate) fn at_rest(&self, no: &str, rough: bool, escalated: bool) -> Finding {
        let view = &self.view;
        require!(view.status != "pending" || escalated, "{no} is pending for ever");
        for (real, _) in &self.taken {
            let recorded = view.charges.iter().find(|charge| charge.attempt == real.attempt);
            require!(recorded.is_some() || escalated, "{real:?} on {no} is not recorded");
            require!(rough || recorded == Some(real), "{no} records {recorded:?} for {real:?}");
            let refunded_in_full = real.refunded_minor == real.minor;
            let is_payment = view.payment.as_ref() == Some(&real.attempt);
            require!(
                rough || !is_payment || refunded_in_full == (view.status == "refunded"),
                "{no} is {} with {real:?}",
                view.status
            );
        }
        let heard_of = |event_type: &str, about: &str| {
            self.accepted
                .iter()
                .map(|id| &self.heard[id])
                .any(|heard| heard.event_type == event_type && heard.about.as_deref() == Some(about))
        };
        for (request, status) in view.requests.iter().filter(|_| !rough) {
            let was_taken_back = status == "failed" && heard_of("refund.succeeded", request);
            let news = if was_taken_back { "reversed" } else { status };
            require!(heard_of(&format!("refund.{news}"), request), "nobody heard that {request} {news}");
        }
        let announced =
            |attempt: &String| view.payment.as_ref() == Some(attempt) && !self.accepted_surplus.contains(attempt);
        for (dispute, (_, closed)) in self.disputes.iter().filter(|(_, (attempt, _))| !rough && announced(attempt)) {
            require!(
                heard_of("dispute.opened", dispute) && heard_of("dispute.closed", dispute) == *closed,
                "{dispute} went unheard"
            );
        }
        if view.role.as_deref() == Some("new_mandate") {
            require!(self.heard.is_empty(), "{no} only saves a card, and sent a webhook");
            return Ok(());
        }
        let heard = self.accepted("payment.succeeded");
        let told = match view.fulfillment.as_str() {
            "fulfilled" => heard == 1,
            "failed" => rough,
            // Only money that had gone back before it was found goes unannounced.
            "none" => heard == 0 && (view.payment.is_none() || view.status == "refunded" || self.has_bounced()),
            _ => false,
        };
        require!(told, "{no} is {} with fulfillment {}, and was heard of {heard} times", view.status, view.fulfillment);
        if ["canceled", "expired"].contains(&view.status.as_str()) && !rough {
            require!(
                self.accepted(&format!("order.{}", view.status)) == 1,
                "nobody heard that {no} is {}",
                view.status
            );
        }
        Ok(())
    }
}
