//! Recording attempts and their statuses, from events and from answers.

use super::success;
use crate::{
    Draft, Halt,
    model::*,
    rules::effects::{
        cases, mirrors,
        ownership::{self, Located, Taken},
        saving, scheduling, waiting,
    },
};

/// Finds the attempt's session, records the attempt, and applies any status that the event reports.
pub(crate) fn apply_event(draft: &mut Draft<'_>, source: &Source, fact: &AttemptFact) -> Result<Outcome, Halt> {
    let status = fact.report.as_ref().map(|report| &report.status);
    let evidence = evidence(source, &fact.origin, &fact.attempt, status);
    let (mut order, no) = match ownership::locate(draft, source, &fact.origin, &evidence)? {
        Located::At(order, no) => (*order, no),
        Located::NoSuchSession(order) => return Ok(ownership::foreign_session(draft, &order, evidence)),
        Located::Elsewhere(outcome) => return Ok(outcome),
    };
    let folded = Folded::for_status(status);
    if let Some(outcome) = register(draft, &mut order, no, &fact.attempt, folded, &evidence)? {
        return Ok(outcome);
    }
    set_created_at(&mut order[no], &fact.attempt, fact.created_at);
    order[no].end(fact.ending);
    let mut outcome = match &fact.report {
        Some(report) => weigh(draft, &mut order, no, &fact.attempt, report)?,
        None => Outcome::Applied,
    };
    let awaited = Awaited::CurrentAttempt(no);
    if !matches!(outcome, Outcome::Case(_) | Outcome::Duplicate) && waiting::blocks(&order, &awaited, draft.now) {
        outcome = Outcome::Waiting(awaited);
    }
    saving::save(draft, order)?;
    Ok(outcome)
}

pub(crate) fn evidence(source: &Source, origin: &Origin, attempt: &AttemptRef, status: Option<&Status>) -> Evidence {
    Evidence::from_source(source).with_origin(origin).with("attempt_ref", attempt).with_status(status)
}

/// Compares the reported status with the stored one, and applies it, ignores it, or has the channel asked.
fn weigh(
    draft: &mut Draft<'_>,
    order: &mut Order,
    no: SessionNo,
    reference: &AttemptRef,
    report: &Report,
) -> Result<Outcome, Halt> {
    let source = order[no].source.clone();
    let Some(attempt) = order[no].attempt_mut(reference) else { return Ok(Outcome::Ignored) };
    Ok(match (attempt.weigh(report, draft.policy.traits(&source).attempts_resume), &report.status) {
        (Weight::Yields, _) => {
            draft.note(Ruling::StatusOutranked);
            Outcome::Ignored
        }
        (Weight::Doubtful, status) => {
            draft.note(Ruling::StatusDoubted);
            let cause = if status.success().is_some() { Cause::Success(report.at) } else { Cause::Tie(report.at) };
            let query = Work::QueryAttempt { source, attempt: reference.clone(), cause };
            // A replay of a success that has been denied raises no new doubt.
            attempt.doubted |= status.success().is_some() && draft.assume_absent::<Task>(&query.key()).is_none();
            scheduling::queue(draft, query);
            Outcome::Doubted
        }
        (Weight::Prevails, Status::Succeeded(success)) => {
            success::apply_success(draft, order, no, reference, success, Refunded::Nothing)?
        }
        (Weight::Prevails, status) => {
            attempt.status = Some(status.clone());
            attempt.status_at = Some(report.at);
            order[no].stop_processing_if_failed();
            if *status == Status::Pending { Outcome::Ignored } else { Outcome::Applied }
        }
    })
}

/// Applies the channel's answer about one of this session's attempts. An answer gives the present status, so it
/// replaces any stored status except a success.
pub(crate) fn apply_answer(
    draft: &mut Draft<'_>,
    order: &mut Order,
    no: SessionNo,
    answer: &AttemptAnswer,
) -> Result<Outcome, Halt> {
    let evidence = evidence(&order[no].source, &answer.origin, &answer.attempt, answer.status.as_ref());
    let success = answer.status.as_ref().and_then(Status::success);
    if order[no].purpose == Purpose::Mirrored && success.is_some() {
        mirrors::find_purchase(draft, order, no);
    }
    if let Some(outcome) =
        register(draft, order, no, &answer.attempt, Folded::for_status(answer.status.as_ref()), &evidence)?
    {
        return Ok(outcome);
    }
    set_created_at(&mut order[no], &answer.attempt, answer.created_at);
    if let Some(success) = success {
        return success::apply_success(draft, order, no, &answer.attempt, success, answer.refunded);
    }
    let claim = ClaimKey::attempt(&order[no].source.channel, &answer.attempt);
    let (Some(attempt), Some(status)) = (order[no].attempt_mut(&answer.attempt), &answer.status) else {
        return Ok(Outcome::Ignored);
    };
    let success_was_reported = attempt.doubted || attempt.success().is_some();
    if attempt.success().is_none() {
        attempt.status = Some(status.clone());
    }
    Ok(match status {
        Status::Failed(code) if success_was_reported => {
            attempt.doubted = false;
            cases::open(
                draft,
                Reason::SuccessDenied,
                &[claim.as_str()],
                evidence.with_any("failure_code", code.as_ref()),
            )
        }
        _ => {
            order[no].stop_processing_if_failed();
            Outcome::Applied
        }
    })
}

fn set_created_at(session: &mut Session, reference: &AttemptRef, created_at: Option<Timestamp>) {
    if let Some(attempt) = session.attempt_mut(reference) {
        attempt.created_at = attempt.created_at.or(created_at);
    }
}

/// What to do about an attempt that the session once held, and has dropped to make room.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Folded {
    Restore,
    Leave,
}

impl Folded {
    /// Only a success is worth bringing an attempt back for.
    fn for_status(status: Option<&Status>) -> Self {
        if status.and_then(Status::success).is_some() { Self::Restore } else { Self::Leave }
    }
}

/// Claims the attempt's id and adds it to the session, unless it is there already. If it cannot be added, this gives the
/// outcome of the event that named it.
pub(crate) fn register(
    draft: &mut Draft<'_>,
    order: &mut Order,
    no: SessionNo,
    reference: &AttemptRef,
    folded: Folded,
    evidence: &Evidence,
) -> Result<Option<Outcome>, Halt> {
    // A renewal can name the first checkout, and would be taken for a second payment of it.
    if order[no].purpose == Purpose::Mirrored {
        return Ok(Some(Outcome::Ignored));
    }
    if order[no].attempt(reference).is_some() {
        return Ok(None);
    }
    let key = ClaimKey::attempt(&order[no].source.channel, reference);
    match ownership::take(draft, &key, Holder::Ours(order.no.clone(), no))? {
        Taken::Theirs(holder) => {
            return Ok(Some(cases::owned_elsewhere(draft, &key, (order, no), &holder, evidence.clone())));
        }
        Taken::AlreadyOurs if folded == Folded::Leave => return Ok(Some(Outcome::Ignored)),
        Taken::AlreadyOurs => {}
        Taken::New => {
            order[no].seen += 1;
            if order[no].confirmed.take().is_some() {
                draft.note(Ruling::ConfirmationVoided);
            }
        }
    }
    make_room(draft, order);
    order[no].attempts.push(Attempt::new(reference.clone()));
    Ok(None)
}

/// If the order is full, drops the attempt that matters least. Failed attempts go before those under way, older ones go
/// first, and a current one never goes.
fn make_room(draft: &mut Draft<'_>, order: &mut Order) {
    if order.attempts().filter(|attempt| attempt.success().is_none()).count() < MAX_UNSUCCESSFUL_ATTEMPTS {
        return;
    }
    let candidates = order.sessions.iter().flat_map(|session| {
        let current = session.current_attempt();
        let spare = move |(_, attempt): &(usize, &Attempt)| attempt.success().is_none() && Some(*attempt) != current;
        session.attempts.iter().enumerate().filter(spare).map(|(index, attempt)| {
            (attempt.is_under_way(), session.no, attempt.created_at.unwrap_or(Timestamp(i64::MAX)), index)
        })
    });
    if let Some((_, no, _, index)) = candidates.min() {
        draft.note(Ruling::AttemptFolded);
        order[no].attempts.remove(index);
    }
}
