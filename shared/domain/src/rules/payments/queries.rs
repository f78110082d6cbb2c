//! Asking the channel about an attempt or a session. An answer is checked for ownership like an event. It is discarded
//! if the session's attempts changed while we waited for it.

use super::attempts::{self, Folded};
use crate::{
    Draft, Halt,
    model::*,
    rules::effects::{
        cases, mirrors,
        ownership::{self, Located},
        saving,
        scheduling::{self, Step, Verdict},
        waiting,
    },
};

/// Whether the session's attempts have changed since the job's question was asked.
pub(crate) fn is_stale(job: &Job, session: &Session) -> bool {
    job.attempts_when_asked != Some(AttemptsWhenAsked::of(session))
}

/// The `query_attempt` task. It asks about the attempt, unless that has already succeeded.
pub(crate) fn attempt_step(draft: &mut Draft<'_>, source: &Source, attempt: &AttemptRef) -> Result<Step, Halt> {
    let call = OutboundCall::QueryAttempt(source.clone(), attempt.clone());
    Ok(match ownership::holder(draft, &ClaimKey::attempt(&source.channel, attempt))? {
        _ if !draft.policy.traits(source).answers_queries => Step::Conclude(Verdict::Done),
        None => Step::Call(call),
        Some(Holder::Ours(order_no, no)) => match &draft.order_as_subject(&order_no)?[no] {
            session if session.success_of(attempt).is_some() => Step::Conclude(Verdict::Done),
            session => Step::Ask(call, AttemptsWhenAsked::of(session)),
        },
        Some(_) => Step::Conclude(Verdict::Done),
    })
}

pub(crate) fn finish_attempt(
    draft: &mut Draft<'_>,
    task: &Task,
    job: &Job,
    (source, attempt, cause): (&Source, &AttemptRef, &Cause),
    reply: &Reply,
) -> Result<Verdict, Halt> {
    let answer = match reply {
        Reply::Attempt(Some(answer)) => answer,
        Reply::Attempt(None) => return Ok(verdict_without_result(draft, task, cause, None)),
        _ => return Ok(scheduling::failed(reply)),
    };
    let claim = ClaimKey::attempt(&source.channel, attempt);
    let evidence = attempts::evidence(source, &answer.origin, &answer.attempt, answer.status.as_ref());
    let (mut order, no) = match ownership::holder(draft, &claim)? {
        Some(Holder::Ours(order_no, no)) => match draft.order_as_subject(&order_no)? {
            order if is_stale(job, &order[no]) => return Ok(scheduling::stale(draft)),
            order => (order, no),
        },
        Some(_) => return Ok(Verdict::Done),
        // A refund or dispute named an attempt that we had never seen. The answer says whose it is.
        None => match ownership::locate(draft, source, &answer.origin, &evidence)? {
            Located::At(order, no) => (*order, no),
            Located::NoSuchSession(order) => {
                ownership::foreign_session(draft, &order, evidence);
                return Ok(Verdict::Done);
            }
            Located::Elsewhere(Outcome::Waiting(Awaited::Opening)) => return Ok(scheduling::later(draft, task)),
            // A renewal that a source has charged names nothing of ours, and may yet be booked.
            Located::Elsewhere(Outcome::Ignored)
                if answer.origin != Origin::default() || !is_mirrored(draft, source) =>
            {
                return ownership::take(draft, &claim, Holder::Foreign).map(|_| Verdict::Done);
            }
            Located::Elsewhere(_) => return Ok(Verdict::Done),
        },
    };
    if answer.attempt != *attempt || !answer.origin.fits(&order.no, &order[no]) {
        answer_mismatch(draft, &order, no, evidence.with("asked_attempt_ref", attempt));
        return Ok(Verdict::Done);
    }
    attempts::apply_answer(draft, &mut order, no, answer)?;
    let verdict = match &answer.status {
        Some(Status::Failed(_) | Status::Succeeded(_)) => Verdict::Done,
        status => verdict_without_result(draft, task, cause, status.as_ref()),
    };
    saving::save(draft, order).map(|()| verdict)
}

fn is_mirrored(draft: &Draft<'_>, source: &Source) -> bool {
    draft.policy.account(source).is_some_and(|account| account.mirroring.is_some())
}

/// The verdict for an attempt that has no result yet. It is normal for a buyer to walk away, so that query ends
/// quietly. A reported success must be explained, so that one ends in a page.
fn verdict_without_result(draft: &Draft<'_>, task: &Task, cause: &Cause, status: Option<&Status>) -> Verdict {
    match (cause, status) {
        (Cause::Success(_), _) => Verdict::Retry(FailureName::SuccessUnconfirmed.into()),
        (Cause::Stated, _) => Verdict::Done,
        (_, Some(Status::ActionRequired)) => scheduling::later_within(draft, task, DAY, Verdict::Done),
        _ => scheduling::later_within(draft, task, MAX_PROCESSING_TIME, Verdict::Done),
    }
}

/// The `query_session` task. It asks which attempt is the current one, for as long as we cannot tell.
pub(crate) fn session_step(draft: &mut Draft<'_>, order_no: &OrderNo, no: SessionNo) -> Result<Step, Halt> {
    let order = draft.order(order_no)?;
    Ok(match order.handle(no).filter(|_| waiting::blocks(&order, &Awaited::CurrentAttempt(no), draft.now)) {
        Some(handle) => {
            Step::Ask(OutboundCall::QuerySession(order[no].source.clone(), handle), AttemptsWhenAsked::of(&order[no]))
        }
        None => Step::Conclude(Verdict::Done),
    })
}

pub(crate) fn finish_session(
    draft: &mut Draft<'_>,
    task: &Task,
    job: &Job,
    (order_no, no): (&OrderNo, SessionNo),
    reply: &Reply,
) -> Result<Verdict, Halt> {
    let Reply::Session(answer) = reply else { return Ok(scheduling::failed(reply)) };
    let mut order = draft.order(order_no)?;
    if is_stale(job, &order[no]) {
        return Ok(scheduling::stale(draft));
    }
    let answered = apply_session_answer(draft, &mut order, no, answer)?;
    let in_doubt = answered == Answered::Applied && waiting::blocks(&order, &Awaited::CurrentAttempt(no), draft.now);
    saving::save(draft, order)?;
    Ok(if in_doubt { scheduling::later(draft, task) } else { Verdict::Done })
}

/// Whether a channel's answer about a session could be used.
#[derive(PartialEq)]
pub(crate) enum Answered {
    Applied,
    /// It contradicts what we hold. Asking again would not help, so a case has been opened.
    Contradicted,
}

/// Applies the channel's answer about a session, and queues a query for the attempt that it names.
pub(crate) fn apply_session_answer(
    draft: &mut Draft<'_>,
    order: &mut Order,
    no: SessionNo,
    answer: &SessionAnswer,
) -> Result<Answered, Halt> {
    let source = order[no].source.clone();
    let evidence = Evidence::from_source(&source)
        .with_origin(&answer.origin)
        .with_any("attempt_ref", answer.current_attempt.as_ref());
    if !answer.origin.fits(&order.no, &order[no]) {
        answer_mismatch(draft, order, no, evidence);
        return Ok(Answered::Contradicted);
    }
    order[no].end(answer.ending);
    if order[no].purpose == Purpose::Mirrored {
        if answer.progress == Progress::Paid {
            mirrors::find_purchase(draft, order, no);
        }
        return Ok(Answered::Applied);
    }
    let Some(attempt) = &answer.current_attempt else { return Ok(Answered::Applied) };
    if attempts::register(draft, order, no, attempt, Folded::Restore, &evidence)?.is_some() {
        return Ok(Answered::Contradicted);
    }
    draft.note(Ruling::AttemptConfirmed);
    order[no].confirmed = Some(attempt.clone());
    if order[no].success_of(attempt).is_none() {
        let cause = Cause::Named(order[no].seen, answer.progress);
        scheduling::queue(draft, Work::QueryAttempt { source, attempt: attempt.clone(), cause });
    }
    Ok(Answered::Applied)
}

/// Opens a case because the channel answered about something other than what was asked.
pub(crate) fn answer_mismatch(draft: &mut Draft<'_>, order: &Order, no: SessionNo, evidence: Evidence) {
    let evidence = evidence.with_any("session_ref", order[no].reference());
    let attempt = evidence.get("attempt_ref").unwrap_or_default();
    cases::open(draft, Reason::AnswerMismatch, &[order.no.as_str(), &no.to_string(), attempt], evidence.clone());
}
