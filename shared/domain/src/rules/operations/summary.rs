//! Where an order stands, for an operator: each thing that is so, with what needs a person first.

use crate::model::*;

#[derive(Debug, Clone, PartialEq)]
pub enum Remark {
    OpenCase(CaseKey, Reason),
    Disputed {
        amount: Money,
        stage: DisputeStage,
        evidence_due_at: Option<Timestamp>,
    },
    ChargedBack(Money),
    /// Money that paid nothing, and is still with the merchant.
    Surplus(Money),
    /// Money that paid nothing, and has gone back.
    SurplusRefunded(Money),
    /// Nothing has been sent, and nothing will be until a person sends it.
    RefundByHand(Money, CaseKey),
    Refunding(Money),
    /// The latest refund of a payment or a surplus has failed, or has come back.
    RefundFailed(Money),
    /// A webhook other than `payment.succeeded`, or another task, has failed or is failing.
    TaskFailing {
        kind: TaskKind,
        topic: Option<Topic>,
        error: Failure,
        has_given_up: bool,
    },
    Refunded {
        amount: Money,
        is_in_full: bool,
    },
    Paid(PaidBy, Told),
    PartPaid(PartPaid),
    InProgress,
    /// `by_transfer` if it has asked for a transfer, which may have come with another amount.
    Unpaid {
        by_transfer: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PaidBy {
    Money(Money),
    TestPurchase,
    MovedPurchase,
    Trial,
    FreeDays,
    SavedCard,
    Promotion,
    Code,
}

/// What became of `payment.succeeded`.
#[derive(Debug, Clone, PartialEq)]
pub enum Told {
    Accepted,
    Trying(Option<Failure>),
    GivenUp(Option<Failure>),
    Dismissed,
    /// The payment had been refunded in full when we learned of it.
    FoundRefunded,
    /// The order has no system, or its system takes no such event.
    NotOwed,
}

impl Remark {
    pub fn needs_a_person(&self) -> bool {
        match self {
            Self::OpenCase(..) | Self::Disputed { .. } | Self::ChargedBack(_) | Self::RefundByHand(..) => true,
            Self::RefundFailed(_) | Self::Paid(_, Told::GivenUp(_)) => true,
            Self::TaskFailing { has_given_up, .. } => *has_given_up,
            _ => false,
        }
    }
}

/// Whether the order is paid, its system knows, and there is nothing else to say.
pub fn is_all_well(remarks: &[Remark]) -> bool {
    matches!(remarks, [Remark::Paid(_, Told::Accepted) | Remark::Paid(PaidBy::SavedCard, _)])
}

/// `filed` is what is filed under the order. The result is never empty.
pub fn of(order: &Order, filed: &[Item]) -> Vec<Remark> {
    let cases: Vec<_> = filed.iter().filter_map(Case::within).filter(|case| case.resolution.is_none()).collect();
    let tasks: Vec<_> = filed.iter().filter_map(Task::within).collect();
    let others = cases.iter().filter(|case| !matches!(case.matter, Some(CaseTarget::RefundByHand(_))));
    let mut remarks: Vec<_> = others.map(|case| Remark::OpenCase(case.key.clone(), case.reason)).collect();
    remarks.extend(order.disputes.iter().filter_map(about_dispute));
    remarks.extend(order.held_surplus().map(|(_, left)| Remark::Surplus(left)));
    remarks.extend(order.refunds.iter().filter_map(|refund| about_refund(order, refund, &cases)));
    remarks.extend(tasks.iter().copied().filter_map(about_task));
    match &order.payment {
        Some(payment) => {
            let minor = if payment.found_refunded { payment.collected.minor() } else { order.refunded_minor() };
            let amount = Money::new(minor, payment.collected.currency()).ok().filter(|_| minor > 0);
            remarks.extend(amount.map(|amount| Remark::Refunded { amount, is_in_full: amount == payment.collected }));
            remarks.push(Remark::Paid(paid_by(order, payment), told(payment, &tasks)));
        }
        None => remarks.push(match order.part_paid() {
            Some(part) => Remark::PartPaid(part),
            None if order.payment_in_progress() => Remark::InProgress,
            None => Remark::Unpaid { by_transfer: order.sessions.iter().any(|session| session.slot.is_some()) },
        }),
    }
    remarks.sort_by_key(|remark| !remark.needs_a_person());
    remarks
}

fn about_dispute(dispute: &Dispute) -> Option<Remark> {
    let Dispute { amount, evidence_due_at, outcome, .. } = *dispute;
    match outcome {
        None => Some(Remark::Disputed { amount, stage: dispute.stage(), evidence_due_at }),
        Some(DisputeOutcome::Lost) => Some(Remark::ChargedBack(amount)),
        Some(DisputeOutcome::Won | DisputeOutcome::Withdrawn) => None,
    }
}

fn about_refund(order: &Order, refund: &Refund, open_cases: &[&Case]) -> Option<Remark> {
    if refund.has_succeeded() && !order.is_paid_by(refund.session, &refund.attempt) {
        return Some(Remark::SurplusRefunded(refund.amount));
    }
    if refund.state == RefundState::Reserved {
        let by_hand = open_cases.iter().find(|case| case.matter == Some(CaseTarget::RefundByHand(refund.no.clone())));
        return Some(
            by_hand
                .map_or(Remark::Refunding(refund.amount), |case| Remark::RefundByHand(refund.amount, case.key.clone())),
        );
    }
    let is_made_up_for = |other: &Refund| !other.has_failed() && other.started_at >= refund.started_at;
    let is_owed = refund.has_failed() && !order.refunds_of(refund.session, &refund.attempt).any(is_made_up_for);
    is_owed.then_some(Remark::RefundFailed(refund.amount))
}

fn about_task(task: &Task) -> Option<Remark> {
    let topic = task.work.topic();
    let error = task.last_error.clone().filter(|_| !task.is_finished() && topic != Some(Topic::PaymentSucceeded))?;
    Some(Remark::TaskFailing { kind: task.work.kind(), topic, error, has_given_up: task.state == TaskState::Failed })
}

fn paid_by(order: &Order, payment: &Payment) -> PaidBy {
    match (order.billing.as_ref().map(|link| link.role), order.paying_session()) {
        _ if order.is_test() => PaidBy::TestPurchase,
        (Some(OrderRole::NewMandate), _) => PaidBy::SavedCard,
        (_, None) if order.mirror.is_some() => PaidBy::MovedPurchase,
        (Some(OrderRole::Trial), _) => PaidBy::Trial,
        (Some(OrderRole::FreeDays), _) => PaidBy::FreeDays,
        _ if payment.collected.minor() == 0 && order.discount.is_some() => PaidBy::Promotion,
        (_, None) => PaidBy::Code,
        (_, Some(_)) => PaidBy::Money(payment.collected),
    }
}

fn told(payment: &Payment, tasks: &[&Task]) -> Told {
    let delivery = tasks.iter().find(|task| task.work.topic() == Some(Topic::PaymentSucceeded));
    let error = delivery.and_then(|task| task.last_error.clone());
    match payment.fulfillment {
        Fulfillment::Fulfilled => Told::Accepted,
        Fulfillment::Pending => Told::Trying(error),
        Fulfillment::Failed => Told::GivenUp(error),
        Fulfillment::None if payment.found_refunded => Told::FoundRefunded,
        Fulfillment::None if delivery.is_some() => Told::Dismissed,
        Fulfillment::None => Told::NotOwed,
    }
}
