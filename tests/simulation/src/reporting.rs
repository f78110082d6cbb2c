//! Tells the auditor what the gateway stored and sent, in the words of the API.

use paylatch_auditor::{Charge, Finding, LedgerRow, Leftovers, OrderView, Webhook};
use paylatch_domain::{Commit, model::*};

use crate::{tally::Mark, world::World};

fn view(order: &Order) -> OrderView {
    let charge = |session: &Session, attempt: &Attempt| {
        let collected = session
            .collected_by(&attempt.reference)
            .filter(|collected| attempt.part_of.is_none() && collected.minor() > 0)?;
        let refunds = order.refunds_of(session.no, &attempt.reference).filter(|refund| refund.has_succeeded());
        Some(Charge {
            attempt: attempt.reference.to_string(),
            minor: collected.minor(),
            currency: collected.currency().to_string(),
            refunded_minor: refunds.map(|refund| refund.amount.minor()).sum(),
        })
    };
    let attempts =
        order.sessions.iter().flat_map(|session| session.attempts.iter().map(move |attempt| (session, attempt)));
    OrderView {
        order_no: order.no.to_string(),
        status: <&str>::from(order.status()).to_owned(),
        fulfillment: format!("{:?}", order.fulfillment()).to_lowercase(),
        payment: order.payment.as_ref().map(|payment| payment.attempt.to_string()),
        charges: attempts.filter_map(|(session, attempt)| charge(session, attempt)).collect(),
        requests: order
            .refunds
            .iter()
            .filter_map(|refund| Some((refund.biz_ref()?.clone(), refund.status().to_owned())))
            .collect(),
        role: order.billing.as_ref().map(|link| link.role.to_string()),
        promotion_code: order.discount.as_ref().map(|discount| discount.code.to_string()),
        redeemed_code: order.purchase.biz_ref.clone(),
        is_free: order.payment.is_some() && order.price().minor() == 0,
        part_payment: order.part_paid().and(order.part_payment.as_ref()).map(|(_, first)| first.to_string()),
    }
}

pub fn webhook(delivery: &Delivery) -> Webhook {
    Webhook {
        id: delivery.id(),
        order_no: delivery.order_no.to_string(),
        event_type: <&str>::from(delivery.announcement.news.topic()).to_owned(),
        sequence: delivery.announcement.sequence.into(),
        about: match &delivery.announcement.news {
            WebhookPayload::RefundSucceeded { biz_ref, .. }
            | WebhookPayload::RefundFailed { biz_ref, .. }
            | WebhookPayload::RefundReversed { biz_ref, .. } => biz_ref.clone(),
            WebhookPayload::Dispute(dispute) | WebhookPayload::DisputeReversed(dispute) => {
                Some(dispute.reference.to_string())
            }
            _ => None,
        },
        content: format!("{:?}", delivery.announcement),
    }
}

impl World {
    pub fn report(&mut self, commit: &Commit) -> Finding {
        if self.sells_in_app() {
            return self.report_mirrored(commit);
        }
        for case in commit.records::<Case>() {
            let (order_no, attempt) = (case.order_no.as_ref().map(OrderNo::as_str), case.evidence.get("attempt_ref"));
            if let Some(resolution) = &case.resolution {
                if let Some((order_no, attempt)) =
                    order_no.zip(attempt).filter(|_| case.reason == Reason::UnmatchedTransfer)
                {
                    self.auditor.transfer_attached(order_no, attempt)?;
                }
                let whole =
                    if let Some(CaseTarget::Surplus(_, first)) = &case.matter { Some(first.as_str()) } else { None };
                self.auditor.case_resolved(
                    &format!("{}, opening {}", case.key, case.earlier_resolutions.len() + 1),
                    order_no.zip(whole).filter(|_| resolution.action == Action::Accept),
                )?;
            } else if case.earlier_resolutions.is_empty() {
                self.tally.count(Mark::Case(case.reason));
                self.auditor.case_opened(order_no, &case.reason.to_string(), attempt)?;
            }
        }
        commit.records().try_for_each(|order| self.report_order(order))
    }

    fn report_order(&mut self, order: &Order) -> Finding {
        for session in &order.sessions {
            for (part, first) in session.attempts.iter().filter_map(|one| Some((&one.reference, one.part_of.as_ref()?)))
            {
                self.auditor.transfer_joined(
                    order.no.as_str(),
                    part.as_str(),
                    first.as_str(),
                    session.price.minor(),
                )?;
            }
        }
        self.auditor.order_stored(view(order))
    }

    pub fn audit_at_rest(&self) -> Finding {
        let row = |entry: &Entry| LedgerRow {
            order_no: entry.order_no.as_ref().map(OrderNo::to_string).unwrap_or_default(),
            kind: entry.kind.to_string(),
            minor: entry.signed_minor(),
            currency: entry.amount.currency().to_string(),
        };
        self.auditor.at_rest(&self.leftovers())?;
        if !self.weather.rough {
            self.cards.all_released()?;
        }
        let ledger: Vec<_> = self.all().map(row).collect();
        if self.sells_in_app() { self.store.auditor.at_rest(&ledger) } else { self.auditor.ledger_at_rest(&ledger) }
    }

    fn leftovers(&self) -> Leftovers {
        let unfinished =
            self.all::<Task>().filter(|task| !task.is_finished() && !self.asleep.contains(&task.work.key()));
        let waits_on = |event: &Event| (!event.is_closed()).then(|| TaskKey::reprocess(&event.key()).to_string());
        Leftovers {
            tasks: unfinished
                .map(|task| (task.work.key().to_string(), task.order_no.as_ref().map(OrderNo::to_string)))
                .collect(),
            events: self.all().map(|event: &Event| (event.id.to_string(), waits_on(event))).collect(),
        }
    }
}
