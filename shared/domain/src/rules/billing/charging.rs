//! Charging a mandate. It is a task, because unlike opening a session it moves money, and must never be given up or sent
//! to another account.
//!
//! 1. The channel prepares the charge, which moves nothing.
//! 2. A commit adds it to the order as a session, if the order is still pending and idle. Here the charge starts.
//! 3. The channel makes it, and is asked until the outcome is known. A prepared charge succeeds at most once, so this
//!    does not rest on the channel remembering an idempotency key.

use std::time::Duration;

use super::orders;
use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
    rules::{
        effects::{
            ownership, saving,
            scheduling::{self, Step, Verdict},
            subscriptions::{self, News},
        },
        payments::{attempts, expiry, polling, queries},
    },
};

/// How often a subscription looks at a charge, or at a payment, that it is waiting for.
const LOOK_EVERY: Duration = Duration::from_hours(1);
const TIME_TO_PAY: Duration = Duration::from_mins(30);
/// An outage is excused this much at a time, so that it causes few events.
const EXCUSED_AT_A_TIME: Duration = Duration::from_hours(6);

/// Starts a charge, once no payment by hand can be on its way. Waiting for that uses up no retry.
pub(super) fn start_when_idle(
    draft: &mut Draft<'_>,
    subscription: &mut Subscription,
    order: Order,
) -> Result<(), Halt> {
    if subscription.charge.is_some() {
        return Ok(());
    }
    let wait = if is_busy(&order, draft.now) {
        Some(LOOK_EVERY)
    } else if let Some(until) = buyer_may_pay_until(draft, &order) {
        Some(until.since(draft.now))
    } else {
        let is_clear = draft.scoped(Some(Subject::Order(order.no.clone())), |draft| {
            clear_sessions(draft, &mut subscription.renewal, order.clone())
        })?;
        (!is_clear).then_some(draft.policy.timing.poll_after)
    };
    match wait {
        Some(wait) => {
            draft.note(Ruling::ChargeHeldBack);
            subscription.renewal.look_again_at = Some(draft.now + wait);
            Ok(())
        }
        None => start(draft, subscription, &order.no),
    }
}

/// A buyer who has just opened a session is given time to pay it. One that cannot be closed is waited out.
fn buyer_may_pay_until(draft: &Draft<'_>, order: &Order) -> Option<Timestamp> {
    let (offer, session) = order.offer(draft.now).zip(order.newest_session())?;
    let can_be_closed = draft.policy.traits(&session.source).closes_sessions;
    let until = if can_be_closed { offer.expires_at.min(session.started_at + TIME_TO_PAY) } else { offer.expires_at };
    (draft.now < until).then_some(until)
}

fn is_busy(order: &Order, now: Timestamp) -> bool {
    order.payment_in_progress() || order.sessions.iter().any(|session| session.is_opening(now))
}

/// Withdraws the sessions that a buyer has left open, and has their channels asked. Gives true once they have answered.
fn clear_sessions(draft: &mut Draft<'_>, renewal: &mut Renewal, mut order: Order) -> Result<bool, Halt> {
    let idle: Vec<_> = order.sessions.iter().filter(|session| session.watch != PollState::Done).collect();
    let poll_of =
        |session: &&Session| Work::PollSession { order_no: order.no.clone(), session: session.no, listing: None }.key();
    let polls: Vec<_> = idle.iter().map(poll_of).collect();
    let Some(cleared_at) = renewal.cleared_at.filter(|at| idle.iter().all(|session| session.started_at <= *at)) else {
        renewal.cleared_at = Some(draft.now);
        polls.iter().try_for_each(|poll| scheduling::wake(draft, poll))?;
        saving::withdraw_offers(draft, &mut order, None);
        draft.put(order);
        return Ok(polls.is_empty());
    };
    let has_answered =
        |poll: &Task| poll.last_error.is_none() && matches!(poll.state, TaskState::Due(at) if at > cleared_at);
    let polls = draft.read_all_unchecked::<Task>(&polls)?;
    // A channel that does not answer must not keep the mandate from being charged for ever.
    Ok(polls.iter().flatten().all(has_answered) || draft.now >= cleared_at + LOOK_EVERY)
}

/// Queues the charge for its turn, if the mandate can be charged.
pub(super) fn start(draft: &mut Draft<'_>, subscription: &mut Subscription, order_no: &OrderNo) -> Result<(), Halt> {
    let MandateState::Usable(mandate) = subscription.mandate.clone() else { return Ok(()) };
    subscription.charges += 1;
    let turn_at = take_turn(draft, &mandate.source)?;
    let charge = ChargeWork { order_no: order_no.clone(), serial: subscription.charges, mandate, session: None };
    let work = Work::ChargeMandate(Box::new(charge));
    subscription.charge = Some(work.key());
    subscription.renewal.cleared_at = None;
    subscription.renewal.look_again_at = Some(turn_at + LOOK_EVERY);
    draft.scoped(Some(Subject::Order(order_no.clone())), |draft| scheduling::queue_at(draft, work, turn_at));
    Ok(())
}

pub(crate) fn take_turn(draft: &Draft<'_>, source: &Source) -> Result<Timestamp, Halt> {
    let pace = draft.read_unchecked::<Pace>(&Lane::Queue.at(&source.account))?;
    Ok(pace.map_or(draft.now, |pace| pace.next_turn.max(draft.now)))
}

/// Looks at the charge that is being made, or the mandate that is being fetched. While that fails, the buyer is not to
/// blame, and is given more time.
pub(super) fn follow(draft: &mut Draft<'_>, subscription: &mut Subscription) -> Result<(), Halt> {
    let is_due = subscription.paid_through().is_some_and(|end| end <= draft.now);
    let fetch = match &subscription.mandate {
        MandateState::Awaited(order_no, session) if is_due => {
            Some(Work::FetchMandate { order_no: order_no.clone(), session: *session }.key())
        }
        _ => None,
    };
    let mut unfinished = |key: Option<TaskKey>| {
        Ok::<_, Halt>(key.map(|key| draft.read::<Task>(&key)).transpose()?.flatten().filter(|task| !task.is_finished()))
    };
    let charge = unfinished(subscription.charge.clone())?;
    if charge.is_none() {
        subscription.charge = None;
    }
    let task = charge.or(unfinished(fetch)?);
    // What a charge took without paying the order is surplus. Until a person has decided, another would be a second one.
    let has_taken_money = |session: &Session| session.purpose == Purpose::Charge && session.took_money();
    let renewal_order =
        orders::open(draft, subscription)?.filter(|_| matches!(subscription.open_order, Some((_, OrderRole::Renewal))));
    subscription.renewal.is_left_to_buyer |=
        renewal_order.is_some_and(|order| order.sessions.iter().any(has_taken_money));
    let renewal = &mut subscription.renewal;
    if task.is_some() {
        renewal.look_again_at = Some(draft.now + LOOK_EVERY);
    }
    let is_held_up = task.is_some_and(|task| task.last_error.is_some());
    if is_due && is_held_up && renewal.excused_until.is_none_or(|until| until <= draft.now) {
        draft.note(Ruling::OutageExcused);
        renewal.excused_ms += EXCUSED_AT_A_TIME.as_millis() as u64;
        renewal.excused_until = Some(draft.now + EXCUSED_AT_A_TIME);
    }
    if is_due && is_held_up {
        renewal.look_again_at = renewal.excused_until;
    }
    Ok(())
}

/// The order and its subscription, if the charge is still the one to make and nothing else may pay the order.
fn if_wanted(draft: &mut Draft<'_>, task: &Task, charge: &ChargeWork) -> Result<Option<(Order, Money)>, Halt> {
    let order = draft.order(&charge.order_no)?;
    let subscription = subscription_of(draft, &order)?;
    let is_current = subscription.charge == Some(task.work.key())
        && subscription.ending(draft.now).is_none()
        && subscription.mandate == MandateState::Usable(charge.mandate.clone());
    let is_idle =
        order.offer(draft.now).is_none() && !is_busy(&order, draft.now) && order.sessions.len() < MAX_SESSIONS;
    let price = Money::find(&order.prices, subscription.currency)
        .filter(|_| is_current && is_idle && order.is_on_sale(draft.now));
    Ok(price.map(|price| (order, price)))
}

fn subscription_of(draft: &mut Draft<'_>, order: &Order) -> Result<Subscription, Halt> {
    let link = order.billing.as_ref().ok_or(Refusal::SubscriptionNotFound)?;
    subscriptions::read(draft, &link.subscription_no)
}

/// Ends a charge that has neither paid its order nor been declined. The subscription then decides afresh.
fn give_way(draft: &mut Draft<'_>, order_no: &OrderNo) -> Result<Verdict, Halt> {
    draft.note(Ruling::ChargeVoided);
    let order = draft.order(order_no)?;
    let subscription = subscription_of(draft, &order)?;
    subscriptions::wake(draft, &subscription.no).map(|()| Verdict::Done)
}

/// The `charge_mandate` task.
pub(crate) fn next_step(draft: &mut Draft<'_>, task: &Task, charge: &ChargeWork) -> Result<Step, Halt> {
    let source = &charge.mandate.source;
    if let Some(no) = charge.session {
        let order = draft.order(&charge.order_no)?;
        // The order was read before the commit that added the session and moved this task on.
        if order.next_session() <= no {
            return Ok(Step::Conclude(scheduling::stale(draft)));
        }
        let session = order.handle(no).ok_or(Refusal::OrderNotFound)?;
        let is_wanted = order.is_pending() && subscription_of(draft, &order)?.mandate.held() == Some(&charge.mandate);
        let request = request_for(charge, &order, order[no].price);
        return Ok(Step::Call(OutboundCall::Charge(
            source.clone(),
            PreparedCharge { session, request, started_at: order[no].started_at, is_wanted },
        )));
    }
    let Some((order, amount)) = if_wanted(draft, task, charge)? else {
        return give_way(draft, &charge.order_no).map(Step::Conclude);
    };
    Ok(Step::Call(OutboundCall::PrepareCharge(request_for(charge, &order, amount))))
}

fn request_for(charge: &ChargeWork, order: &Order, amount: Money) -> Box<ChargeRequest> {
    let (mandate, order_no, subject) = (charge.mandate.clone(), order.no.clone(), order.subject.clone());
    Box::new(ChargeRequest { mandate, order_no, serial: charge.serial, amount, subject })
}

pub(crate) fn finish(draft: &mut Draft<'_>, task: &Task, charge: &ChargeWork, reply: &Reply) -> Result<Verdict, Halt> {
    match (charge.session, reply) {
        (None, Reply::Prepared(reference)) => add_session(draft, task, charge, reference),
        (None, Reply::Charge(ChargeAnswer::Declined(decline, _))) => declined(draft, task, charge, decline),
        (Some(no), Reply::Charge(answer)) => apply_answer(draft, task, charge, no, answer),
        _ => Ok(scheduling::waiting_or_failed(draft, task, reply)),
    }
}

fn add_session(
    draft: &mut Draft<'_>,
    task: &Task,
    charge: &ChargeWork,
    reference: &SessionRef,
) -> Result<Verdict, Halt> {
    let Some((mut order, price)) = if_wanted(draft, task, charge)? else { return give_way(draft, &charge.order_no) };
    let (no, source) = (order.next_session(), charge.mandate.source.clone());
    let claim = ClaimKey::session(&source.channel, reference);
    if ownership::take(draft, &claim, Holder::Ours(order.no.clone(), no))? != ownership::Taken::New {
        return Ok(Verdict::GiveUp(FailureName::UnreadableReply.with_code("id_in_use")));
    }
    draft.note(Ruling::ChargeStarted);
    let stage = Stage::Opened { reference: reference.clone(), expires_at: order.expires_at, render: None };
    order.sessions.push(Session { purpose: Purpose::Charge, ..Session::new(no, source, price, draft.now, stage) });
    saving::save(draft, order)?;
    Ok(Verdict::Next(Work::ChargeMandate(Box::new(ChargeWork { session: Some(no), ..charge.clone() }))))
}

fn apply_answer(
    draft: &mut Draft<'_>,
    task: &Task,
    charge: &ChargeWork,
    no: SessionNo,
    answer: &ChargeAnswer,
) -> Result<Verdict, Halt> {
    let mut order = draft.order(&charge.order_no)?;
    if let ChargeAnswer::Made(attempt) | ChargeAnswer::Declined(_, Some(attempt)) = answer {
        if !attempt.origin.fits(&order.no, &order[no]) {
            let evidence =
                attempts::evidence(&order[no].source, &attempt.origin, &attempt.attempt, attempt.status.as_ref());
            queries::answer_mismatch(draft, &order, no, evidence);
            return Ok(Verdict::GiveUp(FailureName::SuccessUnconfirmed.into()));
        }
        attempts::apply_answer(draft, &mut order, no, attempt)?;
    }
    let took_money = order[no].took_money();
    if !took_money && matches!(answer, ChargeAnswer::Made(_)) {
        saving::save(draft, order)?;
        let give_up = Verdict::GiveUp(FailureName::SuccessUnconfirmed.into());
        return Ok(scheduling::later_within(draft, task, MAX_PROCESSING_TIME, give_up));
    }
    order[no].end(Some(if took_money { EndingKind::Completed } else { EndingKind::Expired }));
    order[no].watch = PollState::Done;
    expiry::expire_if_clear(draft, &mut order);
    let is_unpaid = order.is_pending();
    saving::save(draft, order)?;
    match answer {
        _ if took_money && is_unpaid => give_way(draft, &charge.order_no),
        _ if took_money => Ok(Verdict::Done),
        ChargeAnswer::Declined(decline, _) => declined(draft, task, charge, decline),
        _ => give_way(draft, &charge.order_no),
    }
}

/// A decline is the buyer's to put right, so it pages nobody.
fn declined(draft: &mut Draft<'_>, task: &Task, charge: &ChargeWork, decline: &Decline) -> Result<Verdict, Halt> {
    let order = draft.order(&charge.order_no)?;
    let mut subscription = subscription_of(draft, &order)?;
    let is_current = subscription.charge.take_if(|key| *key == task.work.key()).is_some();
    let is_of_mandate = subscription.mandate.held() == Some(&charge.mandate);
    if !is_current || !is_of_mandate {
        return give_way(draft, &order.no);
    }
    // A window that opens only once access has run out is for another period than the plan now has.
    if let DeclineKind::TooEarly(at) = decline.kind
        && draft.now < at
        && Some(at) < subscription.access_until()
    {
        draft.note(Ruling::ChargeHeldBack);
        subscription.renewal.not_before = Some(at);
        subscription.renewal.look_again_at = None;
        return subscriptions::save(draft, subscription, News::default()).map(|()| Verdict::Done);
    }
    draft.note(Ruling::ChargeDeclined);
    if matches!(decline.kind, DeclineKind::Hard | DeclineKind::TooEarly(_)) {
        subscription.mandate = MandateState::Refused(charge.mandate.clone());
    }
    if matches!(subscription.open_order, Some((_, OrderRole::Renewal))) {
        subscription.renewal.declines.push(draft.now);
        subscription.renewal.link_sent = Some(order.no.clone());
        subscription.renewal.is_left_to_buyer = decline.kind != DeclineKind::Soft;
    }
    let no = subscription.no.clone();
    let news =
        News { decline_code: decline.code.clone(), ..News::of(Topic::SubscriptionPaymentFailed, Some(&order.no)) };
    subscriptions::save(draft, subscription, news)?;
    subscriptions::wake(draft, &no).map(|()| Verdict::Done)
}

/// An operator has given the charge up. It is closed if it can be, its outcome is left to polling, and this period to the buyer.
pub(crate) fn dismiss(draft: &mut Draft<'_>, charge: &ChargeWork) -> Result<(), Halt> {
    let order = draft.order(&charge.order_no)?;
    if let Some(session) = charge.session {
        polling::start(draft, &order, session);
        scheduling::queue(draft, Work::CloseSession { order_no: order.no.clone(), session });
    }
    let mut subscription = subscription_of(draft, &order)?;
    if subscription.open_order.as_ref().is_some_and(|(open, role)| *open == order.no && *role == OrderRole::Renewal) {
        subscription.renewal.is_left_to_buyer = true;
    }
    let no = subscription.no.clone();
    subscriptions::save(draft, subscription, News::default())?;
    subscriptions::wake(draft, &no)
}
