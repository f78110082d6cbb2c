//! Polling. Every session is polled until it can no longer be paid, whatever its order's state, and then its attempts
//! are listed. So a lost callback only delays a payment.

use super::{
    attempts, cursor, expiry,
    queries::{self, Answered},
};
use crate::{
    Draft, Halt,
    model::*,
    rules::effects::{
        cases, saving,
        scheduling::{self, Step, Verdict},
    },
};

/// How many listed attempts one commit takes. Each can add a claim, a case, a task and woken events.
const LISTED_PER_COMMIT: usize = 4;

/// Queues the session's first poll.
pub(crate) fn start(draft: &mut Draft<'_>, order: &Order, no: SessionNo) {
    let work = Work::PollSession { order_no: order.no.clone(), session: no, listing: None };
    scheduling::queue_at(draft, work, order.expires_at.min(draft.now + draft.policy.timing.poll_after));
}

/// The `poll_session` task. It asks about the session, and then lists the session's attempts. If the order is still on
/// sale after that, the task stays to expire it, which takes fewer writes than handing over to another.
pub(crate) fn next_step(
    draft: &mut Draft<'_>,
    task: &Task,
    order_no: &OrderNo,
    no: SessionNo,
    listing: Option<&Listing>,
) -> Result<Step, Halt> {
    let mut order = draft.order(order_no)?;
    if listing == Some(&Listing::default()) && order[no].watch == PollState::Done {
        return expiry::run(draft, order_no).map(Step::Conclude);
    }
    if let Stage::Opening { deadline, .. } = order[no].stage {
        if order[no].is_opening(draft.now) {
            return Ok(Step::Conclude(Verdict::Again(deadline)));
        }
        draft.note(Ruling::OpeningAbandoned);
        order[no].stage = Stage::Failed;
    }
    if order[no].slot.is_some()
        && let Some(verdict) = cursor::follow(draft, task, &order, no)?
    {
        return saving::save(draft, order).map(|()| Step::Conclude(verdict));
    }
    let session = &order[no];
    let traits = draft.policy.traits(&session.source);
    let may_have_others = traits.several_attempts && session.purpose != Purpose::Mirrored;
    let more_to_learn = traits.answers_queries && (may_have_others || !session.took_money());
    let Some(handle) = order.handle(no).filter(|_| more_to_learn) else {
        return stop(draft, order, no).map(Step::Conclude);
    };
    let call =
        if listing.is_some() || session.took_money() { OutboundCall::ListAttempts } else { OutboundCall::QuerySession };
    Ok(Step::Ask(call(session.source.clone(), handle), AttemptsWhenAsked::of(session)))
}

pub(crate) fn finish(
    draft: &mut Draft<'_>,
    task: &Task,
    job: &Job,
    (order_no, no): (&OrderNo, SessionNo),
    listing: Option<&Listing>,
    reply: &Reply,
) -> Result<Verdict, Halt> {
    let order = draft.order(order_no)?;
    match reply {
        Reply::Session(_) | Reply::Attempts(_) if queries::is_stale(job, &order[no]) => Ok(scheduling::stale(draft)),
        Reply::Session(answer) => apply_poll(draft, task, job.claimed_at, order, no, answer),
        Reply::Attempts(answers) => apply_listing(draft, order, no, &listing.cloned().unwrap_or_default(), answers),
        _ => Ok(scheduling::failed(reply)),
    }
}

fn apply_poll(
    draft: &mut Draft<'_>,
    task: &Task,
    asked_at: Timestamp,
    mut order: Order,
    no: SessionNo,
    answer: &SessionAnswer,
) -> Result<Verdict, Halt> {
    if queries::apply_session_answer(draft, &mut order, no, answer)? == Answered::Contradicted {
        return stop(draft, order, no);
    }
    order[no].note_answer(asked_at);
    let awaits_reading = order[no].purpose == Purpose::Mirrored && answer.progress == Progress::Paid;
    let over = match (if awaits_reading { Progress::Processing } else { answer.progress }, &order[no].stage) {
        (Progress::Processing, _) if asked_at < order.expires_at + MAX_PROCESSING_TIME => false,
        (Progress::Processing, _) => {
            let evidence = Evidence::from_source(&order[no].source).with_any("session_ref", order[no].reference());
            cases::open(draft, Reason::PaymentStuck, &[order.no.as_str(), &no.to_string()], evidence);
            true
        }
        // A channel may go on calling a session open. A day past the end that it gave, we stop believing it.
        (Progress::Unpaid, Stage::Opened { expires_at, .. }) => {
            answer.ending.is_some() || asked_at >= (*expires_at + DAY).min(order.expires_at + MAX_PROCESSING_TIME)
        }
        _ => true,
    };
    order[no].watch = match answer.progress {
        Progress::Processing | Progress::Paid => PollState::Processing,
        Progress::Unpaid if !over && asked_at >= order.expires_at => PollState::Clear,
        Progress::Unpaid => PollState::Polling,
    };
    let verdict = if over {
        list_next(&order, no, Listing { paid: answer.progress == Progress::Paid, after: None })
    } else {
        expiry::expire_if_clear(draft, &mut order);
        let next = draft.now + scheduling::gap(draft, draft.policy.timing.poll_after, task.waits + 1);
        let deadline_poll_is_owed = order.is_pending() && asked_at < order.expires_at;
        Verdict::Again(if deadline_poll_is_owed { next.min(order.expires_at) } else { next })
    };
    saving::save(draft, order).map(|()| verdict)
}

fn apply_listing(
    draft: &mut Draft<'_>,
    mut order: Order,
    no: SessionNo,
    listing: &Listing,
    answers: &[AttemptAnswer],
) -> Result<Verdict, Halt> {
    draft.note(Ruling::AttemptsListed);
    let mut unseen: Vec<_> = answers
        .iter()
        .filter(|answer| Some(&answer.attempt) > listing.after.as_ref() && is_new(&order[no], answer))
        .collect();
    unseen.sort_by_key(|answer| &answer.attempt);
    for answer in unseen.iter().take(LISTED_PER_COMMIT) {
        let source = order[no].source.clone();
        if !answer.origin.fits(&order.no, &order[no]) {
            let evidence = attempts::evidence(&source, &answer.origin, &answer.attempt, answer.status.as_ref());
            queries::answer_mismatch(draft, &order, no, evidence);
        } else if !matches!(attempts::apply_answer(draft, &mut order, no, answer)?, Outcome::Case(_))
            && !is_final(answer)
        {
            scheduling::queue(
                draft,
                Work::QueryAttempt { source, attempt: answer.attempt.clone(), cause: Cause::Listed },
            );
        }
    }
    let shows_a_success = answers.iter().any(|answer| matches!(answer.status, Some(Status::Succeeded(_))));
    let verdict = if unseen.len() > LISTED_PER_COMMIT {
        list_next(&order, no, Listing { after: Some(unseen[LISTED_PER_COMMIT - 1].attempt.clone()), ..*listing })
    } else if listing.paid && !shows_a_success && !order[no].took_money() {
        Verdict::Retry(FailureName::SuccessUnconfirmed.into())
    } else if order.is_on_sale(draft.now) {
        note_end(&mut order, no, draft.now);
        Verdict::Then(listing_of(&order, no, Listing::default()), order.expires_at)
    } else {
        return stop(draft, order, no);
    };
    saving::save(draft, order).map(|()| verdict)
}

fn is_final(answer: &AttemptAnswer) -> bool {
    matches!(answer.status, Some(Status::Failed(_) | Status::Succeeded(_)))
}

/// Whether the answer adds anything. Failed attempts that we never heard of are left out, because there may be a
/// thousand and none involves money.
fn is_new(session: &Session, answer: &AttemptAnswer) -> bool {
    match (session.attempt(&answer.attempt), &answer.status) {
        (None, Some(Status::Failed(_))) => false,
        (Some(stored), _) if is_final(answer) => stored.status != answer.status,
        _ => true,
    }
}

fn list_next(order: &Order, no: SessionNo, listing: Listing) -> Verdict {
    Verdict::Next(listing_of(order, no, listing))
}

fn listing_of(order: &Order, no: SessionNo, listing: Listing) -> Work {
    Work::PollSession { order_no: order.no.clone(), session: no, listing: Some(listing) }
}

/// Ends a session's polling. If the order is still pending, an `expire_order` task takes over its deadline.
pub(crate) fn stop(draft: &mut Draft<'_>, mut order: Order, no: SessionNo) -> Result<Verdict, Halt> {
    note_end(&mut order, no, draft.now);
    expiry::expire_if_clear(draft, &mut order);
    if order.is_pending() {
        scheduling::queue_at(draft, Work::ExpireOrder { order_no: order.no.clone() }, order.expires_at);
    }
    saving::save(draft, order).map(|()| Verdict::Done)
}

fn note_end(order: &mut Order, no: SessionNo, now: Timestamp) {
    // Nothing waits on the session that has paid, so the end of its polling is not worth a write.
    let has_paid = order.paying_session().is_some_and(|session| session.no == no);
    if !has_paid || order[no].may_be_processing() {
        order[no].watch = PollState::Done;
    }
    order[no].note_answer(now);
}
