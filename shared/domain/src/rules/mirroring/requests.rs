//! The tasks that ask something of a source, other than a reading.

use crate::{
    Draft, Halt,
    model::*,
    rules::effects::{
        mirrors,
        scheduling::{self, Step, Verdict},
    },
};

pub(super) fn query_of(mirror: &Mirror) -> PurchaseQuery {
    PurchaseQuery {
        purchase: mirror.purchase.clone(),
        is_subscription: mirror.subscription_no.is_some(),
        last_charge: mirror.last_charge.clone().map(|(attempt, paid_at, _)| (attempt, paid_at)),
        hints: mirror.hints,
    }
}

/// The `acknowledge_purchase` task.
pub(crate) fn acknowledge_step(draft: &mut Draft<'_>, key: &MirrorKey) -> Result<Step, Halt> {
    let mirror = mirrors::read(draft, key)?;
    Ok(Step::Call(OutboundCall::AcknowledgePurchase(mirror.source.clone(), query_of(&mirror))))
}

/// The `cancel_purchase` task.
pub(crate) fn cancel_step(draft: &mut Draft<'_>, key: &MirrorKey, at_once: bool) -> Result<Step, Halt> {
    let Mirror { source, purchase, .. } = mirrors::read(draft, key)?;
    Ok(Step::Call(OutboundCall::CancelPurchase { source, purchase, at_once }))
}

pub(crate) fn finish_cancel(draft: &mut Draft<'_>, key: &MirrorKey, reply: &Reply) -> Result<Verdict, Halt> {
    if *reply != Reply::Accepted {
        return Ok(scheduling::failed(reply));
    }
    stop_canceling(draft, key).map(|()| Verdict::Done)
}

/// From here on, the subscription shows what its source says.
pub(crate) fn stop_canceling(draft: &mut Draft<'_>, key: &MirrorKey) -> Result<(), Halt> {
    let mirror = mirrors::read(draft, key)?;
    mirrors::ask(draft, Mirror { is_canceling: false, ..mirror });
    Ok(())
}

/// The `find_purchase` task.
pub(crate) fn find_step(draft: &mut Draft<'_>, order_no: &OrderNo, no: SessionNo) -> Result<Step, Halt> {
    let order = draft.order(order_no)?;
    Ok(match order.handle(no).filter(|_| !order[no].took_money()) {
        Some(handle) => Step::Call(OutboundCall::FindPurchase(order[no].source.clone(), handle)),
        None => Step::Conclude(Verdict::Done),
    })
}

pub(crate) fn finish_find(
    draft: &mut Draft<'_>,
    order_no: &OrderNo,
    no: SessionNo,
    reply: &Reply,
) -> Result<Verdict, Halt> {
    let purchase = match reply {
        Reply::PurchaseOfSession(Some(purchase)) => purchase.clone(),
        Reply::PurchaseOfSession(None) => return Ok(Verdict::Retry(FailureName::SuccessUnconfirmed.into())),
        _ => return Ok(scheduling::failed(reply)),
    };
    let source = draft.order(order_no)?[no].source.clone();
    draft.scoped(None, |draft| mirrors::follow_hint(draft, &source, &Hint { purchase, charge: None }))?;
    Ok(Verdict::Done)
}
