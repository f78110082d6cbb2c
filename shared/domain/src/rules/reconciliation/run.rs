//! The course of a reconciliation: when it starts, how its statement is stored, and when its task comes back.
//!
//! A statement is stored whole before any row of it is judged, so one that turns out to be bad opens no case.

use std::time::Duration;

use crate::{
    Draft, Halt,
    model::*,
    rules::{
        effects::{
            outages,
            scheduling::{self, Verdict},
        },
        intake::store_records,
    },
};

/// How long a channel may take to produce a statement. Stored rows are kept for longer.
const STATEMENT_PATIENCE: Duration = Duration::from_hours(3 * 24);
const KEEP_BATCHES: Duration = Duration::from_hours(7 * 24);

/// Rows that a person has uploaded.
#[derive(Debug, Clone, Copy)]
pub struct Uploaded {
    pub batches: u32,
    pub rows: usize,
}

enum StartedBy {
    DailyTask,
    /// With the statement's rows, if they have been uploaded.
    Operator(Option<Uploaded>),
}

fn due_at(account: &Account, day: Day) -> Option<Timestamp> {
    Some(day.times(account.utc_offset_hours).end + account.books?.daily_after?)
}

/// Makes sure that the account has its daily task, from today on. A task that is under way is left alone.
pub fn keep_daily(draft: &mut Draft<'_>, account: &Account) -> Result<(), Halt> {
    if account.is_store() {
        return store_records::keep(draft, &account.source);
    }
    let day = Day::of(draft.now, account.utc_offset_hours);
    let (work, Some(at)) = (Work::CloseDay { source: account.source.clone(), day }, due_at(account, day)) else {
        return Ok(());
    };
    match draft.read::<Task>(&work.key())? {
        // It is not run at once, because a worker might still hold the old config that ended it.
        Some(task) if task.is_finished() || task.state == TaskState::Failed => {
            draft.put(Task {
                work,
                state: TaskState::Due(at),
                tries: 0,
                round: task.round + 1,
                since: draft.now,
                ..task
            });
        }
        _ => scheduling::queue_at(draft, work, at),
    }
    Ok(())
}

/// The `close_day` task. After an outage it catches up, a day at a time.
pub(crate) fn close_day(draft: &mut Draft<'_>, source: &Source, day: Day) -> Result<Verdict, Halt> {
    let account = draft.policy.account(source);
    let Some(at) = account.and_then(|account| due_at(account, day)) else { return Ok(Verdict::Done) };
    if draft.now < at {
        return Ok(Verdict::Again(at));
    }
    // A movement can be in an earlier statement than its entry, so days that an outage held up are checked in order.
    let day_before = Work::Reconcile { day: Reconciliation::id(&source.account, day.plus(-1)) };
    let is_under_way = draft.read_unchecked::<Task>(&day_before.key())?.is_some_and(|task| task.due_at().is_some());
    if is_under_way && outages::is_catching_up(draft, source)? {
        return Ok(Verdict::Again(draft.now + draft.policy.timing.retry_cap / 4));
    }
    begin(draft, source, day, FencingToken(draft.random), StartedBy::DailyTask)?;
    Ok(Verdict::Then(Work::CloseDay { source: source.clone(), day: day.plus(1) }, at + DAY))
}

/// Starts a reconciliation that an operator has asked for. It replaces any that is under way for that day.
pub fn start(
    draft: &mut Draft<'_>,
    account: &AccountId,
    day: Day,
    run: FencingToken,
    uploaded: Option<Uploaded>,
) -> Result<Reconciliation, Halt> {
    let account = draft.policy.accounts.iter().find(|one| one.source.account == *account && one.books.is_some());
    let account =
        account.ok_or(Refusal::ActionNotAllowed("no account with this id has a record to check ours against"))?;
    if day > Day::of(draft.now, account.utc_offset_hours) {
        return Err(Refusal::ActionNotAllowed("that day has not begun at the channel").into());
    }
    begin(draft, &account.source, day, run, StartedBy::Operator(uploaded))
}

fn begin(
    draft: &mut Draft<'_>,
    source: &Source,
    day: Day,
    run: FencingToken,
    started_by: StartedBy,
) -> Result<Reconciliation, Halt> {
    let (attended, uploaded) = match started_by {
        StartedBy::DailyTask => (false, None),
        StartedBy::Operator(uploaded) => (true, uploaded),
    };
    let id = Reconciliation::id(&source.account, day);
    let earlier = draft.read::<Reconciliation>(&id)?;
    let check = Reconciliation {
        source: source.clone(),
        day,
        run,
        attended,
        started_at: draft.now,
        phase: if uploaded.is_some() { Phase::Matching(0, 0) } else { Phase::Fetching(None) },
        batches: uploaded.map_or(0, |uploaded| uploaded.batches),
        to_judge: None,
        tally: Tally { rows: uploaded.map_or(0, |uploaded| uploaded.rows), ..Tally::default() },
        findings: earlier
            .iter()
            .flat_map(|earlier| &earlier.findings)
            .filter(|finding| finding.case.is_none())
            .cloned()
            .collect(),
        had_no_statement: false,
        balance: None,
        was_read: earlier.as_ref().is_some_and(|earlier| earlier.was_read),
    };
    // Our own run means that the commit went through and only the reply was lost.
    if let Some(own) = earlier.filter(|earlier| earlier.run == run) {
        return Ok(own);
    }
    draft.put(check.clone());
    scheduling::queue_afresh(draft, Work::Reconcile { day: id });
    Ok(check)
}

/// Stores rows as the batches from `first` on. Storing them again is harmless.
pub fn store(draft: &mut Draft<'_>, run: FencingToken, first: u32, rows: &[Movement]) -> Result<(), Halt> {
    for (rows, no) in rows.chunks(BATCH_ROWS).zip(first..) {
        draft.put(Batch { run, no, rows: rows.to_vec(), expires_at: draft.now + KEEP_BATCHES });
    }
    Ok(())
}

/// The stored reconciliation, unless another worker or another run has changed it since `seen` was read.
pub(crate) fn if_unchanged(draft: &mut Draft<'_>, seen: &Reconciliation) -> Result<Option<Reconciliation>, Halt> {
    Ok(draft.read(&Reconciliation::id(&seen.source.account, seen.day))?.filter(|stored| stored == seen))
}

/// Records that a part of the statement has been stored. `next` is the channel's cursor, if there is more.
pub fn fetched(draft: &mut Draft<'_>, seen: &Reconciliation, part: Uploaded, next: Option<&str>) -> Result<(), Halt> {
    fetched_with_balance(draft, seen, part, None, next)
}

/// The same, with what that part shows of the merchant's balance.
pub fn fetched_with_balance(
    draft: &mut Draft<'_>,
    seen: &Reconciliation,
    part: Uploaded,
    balance: Option<&Balance>,
    next: Option<&str>,
) -> Result<(), Halt> {
    let Some(mut check) = if_unchanged(draft, seen)? else { return Ok(()) };
    if let Some(balance) = balance {
        check.balance.get_or_insert_default().merge_part(balance);
    }
    check.batches += part.batches;
    check.tally.rows += part.rows;
    check.phase = next.map_or(Phase::Matching(0, 0), |next| Phase::Fetching(Some(next.to_owned())));
    draft.put(check);
    Ok(())
}

/// Records that the channel has no statement for the day, and has not said why. The check goes on with no rows, so it is
/// refused if our books have money on that day.
pub fn note_no_statement(draft: &mut Draft<'_>, seen: &Reconciliation) -> Result<(), Halt> {
    if let Some(check) = if_unchanged(draft, seen)? {
        draft.put(Reconciliation { had_no_statement: true, phase: Phase::Matching(0, 0), ..check });
    }
    Ok(())
}

/// Starts a new run in place of one whose statement was refused. The channel may have a better one by now.
pub(crate) fn fetch_again_if_refused(draft: &mut Draft<'_>, id: &DayKey) -> Result<(), Halt> {
    if let Some(Reconciliation { source, day, phase: Phase::Refused(_), .. }) = draft.read(id)? {
        begin(draft, &source, day, FencingToken(draft.random), StartedBy::DailyTask)?;
    }
    Ok(())
}

/// Ends a reconciliation whose task an operator has dismissed.
pub(crate) fn abandon(draft: &mut Draft<'_>, id: &DayKey) -> Result<(), Halt> {
    match draft.read::<Reconciliation>(id)? {
        Some(check) if !check.has_ended() => refuse(draft, &check, "was not checked, because its task was dismissed"),
        _ => Ok(()),
    }
}

/// Ends the reconciliation, because its statement cannot be used.
pub fn refuse(draft: &mut Draft<'_>, seen: &Reconciliation, cause: &str) -> Result<(), Halt> {
    if let Some(check) = if_unchanged(draft, seen)? {
        draft.put(Reconciliation { phase: Phase::Refused(cause.to_owned()), ..check });
    }
    Ok(())
}

/// Decides when the `reconcile` task runs again, after it has done what it had time for.
pub(crate) fn finish(draft: &mut Draft<'_>, task: &Task, id: &DayKey, reply: &Reply) -> Result<Verdict, Halt> {
    let Some(check) = draft.read::<Reconciliation>(id)? else { return Ok(Verdict::Done) };
    Ok(match (&check.phase, reply) {
        // No operator is watching, so a person must be told that the day was not checked.
        (Phase::Refused(_), _) if !check.attended => Verdict::GiveUp(FailureName::StatementRefused.into()),
        (Phase::Done | Phase::Refused(_), _) => Verdict::Done,
        (_, Reply::Accepted) => Verdict::Next(task.work.clone()),
        (_, Reply::Failed(failure @ Failure { name: FailureName::StatementNotReady, .. })) => {
            match scheduling::later_within(draft, task, STATEMENT_PATIENCE, Verdict::GiveUp(failure.clone())) {
                Verdict::Again(at) => Verdict::Held(at, failure.clone()),
                verdict => verdict,
            }
        }
        (_, Reply::Failed(Failure { name: FailureName::StillWaiting, .. })) => {
            let failure = FailureName::StillWaiting.into();
            let held = outages::hold(draft, &Target::Account(check.source), &failure)?;
            held.unwrap_or(Verdict::Again(draft.now + draft.policy.timing.retry_base))
        }
        _ => scheduling::failed(reply),
    })
}
