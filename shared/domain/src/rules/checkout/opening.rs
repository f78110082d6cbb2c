//! Opening a session. The intent is committed before the channel is called, and the channel's answer in a second commit.

use std::time::Duration;

use super::routing::{self, Choice, Route};
use crate::{
    Draft, Halt,
    model::*,
    rules::{
        effects::{caps, cases, idempotency, outages, ownership, saving},
        payments::{polling, success},
    },
};

/// Time for the commits on either side of the call to the channel.
const OPENING_SLACK: Duration = Duration::from_secs(5);
/// How many accounts one request may try.
const MAX_ACCOUNTS_TRIED: usize = 3;

#[derive(Debug, Clone, PartialEq)]
pub enum Started {
    /// The session's intent is committed. Call the channel for it, and then run [`record_opening`].
    Opening(Box<Order>, SessionNo),
    /// There is no session to open, because the request is a repeat or the order needed no money.
    Repeat(RequestResult),
}

/// The channel's answer to opening a session.
#[derive(Debug, Clone, PartialEq)]
pub struct Opened {
    pub reference: SessionRef,
    pub render: Render,
    pub expires_at: Option<Timestamp>,
}

/// Begins another session for an order. Without `force`, this is refused while a payment may be under way.
pub fn retry(
    draft: &mut Draft<'_>,
    caller: &Caller,
    order_no: &OrderNo,
    choice: &Choice,
    force: bool,
) -> Result<Started, Halt> {
    if let Some(receipt) = idempotency::admit(draft, caller)? {
        return Ok(Started::Repeat(receipt));
    }
    let mut order = draft.order_as_subject(order_no)?;
    if let Some(no) = being_opened_by(&order, caller) {
        return Ok(Started::Opening(Box::new(order), no));
    }
    if !order.is_on_sale(draft.now) {
        return Err(Refusal::OrderNotPending.into());
    }
    if order.payment_in_progress() && !force {
        return Err(Refusal::PaymentInProgress.into());
    }
    if order.sessions.len() >= MAX_SESSIONS {
        return Err(Refusal::TooManySessions.into());
    }
    let (account, price) = routing::candidates(draft.policy, choice, &order)?[0];
    if price.minor() == 0 && choice.purpose_at(account, &order) == Purpose::OneTime {
        if account.saves_mandates() && account.saves_mandate_for(&order, RenderType::Redirect) {
            return Err(Refusal::BadOrder(
                "render_type: must be redirect when nothing is paid, as for a trial, so that the payment method can be saved".to_owned(),
            )
            .into());
        }
        order.prices.sort_by_key(|other| *other != price);
        order.billing.iter_mut().for_each(|link| link.chosen = Some(account.source.channel.clone()));
        success::pay_with_nothing(draft, &mut order, "free")?;
        let receipt = RequestResult::Paid(order.no.clone());
        idempotency::remember(draft, caller, receipt.clone(), None);
        return saving::save(draft, order).map(|()| Started::Repeat(receipt));
    }
    let route = routing::route(draft, choice, &order, &[])?;
    Ok(begin_opening(draft, caller, order, route))
}

/// Gives up the last session of `tried`, which its channel failed to open and no buyer has seen, and begins one at
/// another account. If there is no other to try, this gives `None` and writes nothing.
pub fn fall_back(
    draft: &mut Draft<'_>,
    caller: &Caller,
    order_no: &OrderNo,
    tried: &[SessionNo],
    choice: &Choice,
) -> Result<Option<Started>, Halt> {
    let mut order = draft.order_as_subject(order_no)?;
    let Some(no) = being_opened_by(&order, caller) else { return Ok(None) };
    if !tried.contains(&no) {
        return Ok(Some(Started::Opening(Box::new(order), no)));
    }
    let in_time = order[no].is_opening(draft.now) && order.is_on_sale(draft.now);
    if !in_time || order.sessions.len() >= MAX_SESSIONS || tried.len() >= MAX_ACCOUNTS_TRIED {
        return Ok(None);
    }
    let tried: Vec<_> = tried.iter().map(|no| order[*no].source.clone()).collect();
    let route = match routing::route(draft, choice, &order, &tried) {
        Err(Halt::Refused(_)) => return Ok(None),
        route => route?,
    };
    draft.note(Ruling::FellBack);
    order[no].stage = Stage::Failed;
    caps::release_unpaid(draft, &mut order)?;
    idempotency::read_own(draft, caller)?;
    Ok(Some(begin_opening(draft, caller, order, route)))
}

/// The session that this request is opening, if it has already committed one.
fn being_opened_by(order: &Order, caller: &Caller) -> Option<SessionNo> {
    let ours = |session: &&Session| matches!(session.stage, Stage::Opening { token, .. } if token == caller.token);
    order.sessions.iter().find(ours).map(|session| session.no)
}

/// Adds the session to the order as `Opening`, and queues its first poll.
pub(super) fn begin_opening(draft: &mut Draft<'_>, caller: &Caller, mut order: Order, route: Route) -> Started {
    let no = order.next_session();
    let Route { source, price, usage, slot, smallest_part, purpose } = route;
    let deadline = draft.now + draft.policy.timing.http_timeout + OPENING_SLACK;
    let session = Session::new(no, source, price, draft.now, Stage::Opening { token: caller.token, deadline });
    let ends_at = order.own_deadline(draft.now, draft.policy.timing.order_ttl);
    order.sessions.push(Session { usage, slot, smallest_part, purpose, ends_at, ..session });
    polling::start(draft, &order, no);
    idempotency::remember(draft, caller, RequestResult::ChannelFailed(order.no.clone()), Some(deadline));
    draft.put(order.clone());
    Started::Opening(Box::new(order), no)
}

/// Stores the channel's answer. `opened` is `None` if the call failed.
pub fn record_opening(
    draft: &mut Draft<'_>,
    caller: &Caller,
    order_no: &OrderNo,
    no: SessionNo,
    opened: Option<&Opened>,
) -> Result<RequestResult, Halt> {
    let mut order = draft.order_as_subject(order_no)?;
    if matches!(order[no].stage, Stage::Opening { .. }) {
        // After the deadline, callbacks and repeated requests have been told that the opening failed. So it must count
        // as failed, whatever the channel says now.
        order[no].stage = match opened.filter(|_| order[no].is_opening(draft.now)) {
            Some(opened) => claim_session(draft, &order, no, opened)?,
            None => Stage::Failed,
        };
    }
    let receipt = match (&order[no].stage, opened) {
        (Stage::Opened { .. }, _) if !order.is_pending() => RequestResult::Overtaken(order.no.clone()),
        (Stage::Opened { expires_at, .. }, Some(opened)) => {
            let offer =
                Offer { render: opened.render.clone(), expires_at: order.deadline_of(&order[no]).min(*expires_at) };
            // After a part payment, the order's own offer asks only for the rest.
            let offer = order.offer(draft.now).filter(|_| order[no].smallest_part.is_some()).unwrap_or(offer);
            RequestResult::Offered(order.no.clone(), offer)
        }
        _ => {
            draft.note(Ruling::OpeningFailed);
            RequestResult::ChannelFailed(order.no.clone())
        }
    };
    idempotency::read_own(draft, caller)?;
    idempotency::remember(draft, caller, receipt.clone(), None);
    saving::save(draft, order)?;
    Ok(receipt)
}

/// Keeps the cause on a session that [`fall_back`] or [`record_opening`] has given up, in the same commit.
pub fn record_cause(
    draft: &mut Draft<'_>,
    order_no: &OrderNo,
    no: SessionNo,
    failure: Option<&OpeningFailure>,
) -> Result<(), Halt> {
    let mut order = draft.order_as_subject(order_no)?;
    if order[no].stage == Stage::Failed && order[no].failure.is_none() {
        order[no].failure = failure.cloned();
        if let Some(failure) = failure.filter(|failure| failure.may_be_outage()) {
            outages::note_failure(draft, &Target::Account(order[no].source.clone()), None, &failure.error)?;
        }
        draft.put(order);
    }
    Ok(())
}

fn claim_session(draft: &mut Draft<'_>, order: &Order, no: SessionNo, opened: &Opened) -> Result<Stage, Halt> {
    let source = &order[no].source;
    let key = ClaimKey::session(&source.channel, &opened.reference);
    if let ownership::Taken::Theirs(holder) = ownership::take(draft, &key, Holder::Ours(order.no.clone(), no))? {
        let evidence = Evidence::from_source(source).with("session_ref", &opened.reference);
        cases::owned_elsewhere(draft, &key, (order, no), &holder, evidence);
        return Ok(Stage::Failed);
    }
    Ok(Stage::Opened {
        reference: opened.reference.clone(),
        // If the channel gives no end, the session is polled for as long as a payment may be processing.
        expires_at: opened.expires_at.unwrap_or(order.expires_at + MAX_PROCESSING_TIME),
        render: Some(opened.render.clone()),
    })
}
