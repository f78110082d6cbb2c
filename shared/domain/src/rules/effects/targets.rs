//! Which account or business system a task depends on.

#![deny(clippy::wildcard_enum_match_arm)]

use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
};

/// `None` for a task that no outage can hold up.
pub(crate) fn of(draft: &Draft<'_>, work: &Work) -> Result<Option<Target>, Halt> {
    let order = |order_no| draft.read_unchecked::<Order>(order_no);
    let source = match work {
        Work::Deliver { order_no, .. } => {
            return Ok(order(order_no)?.and_then(|order| order.purchase.system).map(Target::System));
        }
        Work::DeliverSubscription { event } => {
            let subscription = draft.read_unchecked::<Subscription>(&event.subscription_no)?;
            return Ok(subscription.and_then(|subscription| subscription.purchase.system).map(Target::System));
        }
        Work::ChargeMandate(charge) => Some(charge.mandate.source.clone()),
        Work::ReleaseMandate { mandate, .. } => Some(mandate.source.clone()),
        Work::WatchOutage { target } => return Ok(Some(target.clone())),
        Work::QueryAttempt { source, .. }
        | Work::QueryRefund { source, .. }
        | Work::QueryDispute { source, .. }
        | Work::ReadPurchase { source, .. }
        | Work::AcknowledgePurchase { source, .. }
        | Work::CancelPurchase { source, .. }
        | Work::ReadStoreRecord { source, .. }
        | Work::WatchAccount { source } => Some(source.clone()),
        Work::QuerySession { order_no, session, .. }
        | Work::PollSession { order_no, session, .. }
        | Work::FetchMandate { order_no, session }
        | Work::FindPurchase { order_no, session }
        | Work::CloseSession { order_no, session } => order(order_no)?.map(|order| order[*session].source.clone()),
        Work::ConfirmRefund { order_no, refund_no }
        | Work::SendRefund { order_no, refund_no, .. }
        | Work::VerifyRefund { order_no, refund_no, .. } => {
            order(order_no)?.and_then(|order| Some(order[order.refund(refund_no)?.session].source.clone()))
        }
        Work::ReprocessEvent { event } => draft.read_unchecked::<Event>(event)?.map(awaited_account),
        Work::Reconcile { day } => draft.read_unchecked::<Reconciliation>(day)?.map(|check| check.source),
        Work::ExpireOrder { .. }
        | Work::RunSubscription { .. }
        | Work::CloseDay { .. }
        | Work::AccountForRefund { .. }
        | Work::ReportDispute { .. }
        | Work::OpenCase { .. }
        | Work::Page { .. }
        | Work::Notify { .. }
        | Work::WakeEvents { .. }
        | Work::ResumeTasks(_) => None,
    };
    Ok(source.map(Target::Account))
}

/// The account that must answer before the event can be applied.
fn awaited_account(event: Event) -> Source {
    if let EventState::Waiting(Awaited::Account(owner)) = event.state { owner } else { event.source }
}
