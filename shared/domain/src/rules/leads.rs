//! Word of a refund that doesn't give its amount. The channel is asked, and its answer is heard like an event.

use super::{
    intake, ownership,
    schedule::{self, Verdict},
};
use crate::{Draft, Halt, model::*};

pub(super) fn hear(draft: &mut Draft<'_>, source: &Source, lead: &RefundLead) -> Result<Outcome, Halt> {
    let order = lead.order_no.as_ref().map(|order_no| draft.find_order(order_no)).transpose()?.flatten();
    let has_result = |refund: &Refund| refund.reference.as_ref() == Some(&lead.refund) && refund.has_succeeded();
    match order {
        Some(order) if order.refunds.iter().any(has_result) => return Ok(Outcome::Duplicate),
        None if ownership::is_another_applications(draft, source, lead.order_no.as_ref()) => {
            return Ok(Outcome::Ignored);
        }
        _ => schedule::queue(draft, Work::QueryRefund { source: source.clone(), lead: lead.clone() }),
    }
    Ok(Outcome::Doubted)
}

/// The `query_refund` task. The channel reported this refund, so an answer that doesn't show it uses a try.
pub(super) fn finish(draft: &mut Draft<'_>, source: &Source, reply: &Reply) -> Result<Verdict, Halt> {
    let Reply::Refund(RefundAnswer::Made(fact)) = reply else { return Ok(schedule::failed(reply)) };
    draft.note(Ruling::RefundQueried);
    let id = Digest::of(["refund", fact.refund.as_str()]).into();
    intake::receive_found(draft, source, id, "refund.queried", Fact::Refund(fact.clone())).map(|_| Verdict::Done)
}
