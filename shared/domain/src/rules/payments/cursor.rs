//! How far a watched account's chain has been read. An order on such an account expires only when the cursor has passed
//! its deadline.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    Draft, Halt,
    model::*,
    rules::effects::scheduling::{self, Verdict},
};

/// An address stays in each pass for this long after its order's deadline. Later transfers are left to the daily check.
pub(crate) const READ_PAST_DEADLINE: Duration = Duration::from_hours(1);

/// The stored cursor, or one that begins now.
pub(crate) fn read(draft: &Draft<'_>, source: &Source) -> Result<Cursor, Halt> {
    let pool = draft.policy.account(source).and_then(|account| account.pool.as_ref());
    let by_address = pool.filter(|pool| pool.matching == Matching::Address);
    let Some(mut cursor) = draft.read_unchecked::<Cursor>(&source.account)? else {
        return Ok(new(source, by_address.is_some(), draft.now));
    };
    // Orders from before a change of matching share addresses, of which there were at most one scan's worth.
    if let Some(pool) = by_address.filter(|_| !cursor.is_by_address) {
        let shared = [&pool.addresses, &pool.retired].map(|addresses| addresses.iter().take(ADDRESSES_PER_SCAN));
        let until = cursor.busy_until + READ_PAST_DEADLINE;
        cursor.in_use.extend(shared.into_iter().flatten().map(|address| (address.clone(), until)));
    }
    Ok(Cursor { is_by_address: by_address.is_some(), ..cursor })
}

fn new(source: &Source, is_by_address: bool, now: Timestamp) -> Cursor {
    Cursor {
        account: source.account.clone(),
        began_at: now,
        clear_to: now,
        position: None,
        pass_head: None,
        held_since: None,
        held_at: None,
        partial: None,
        known: Vec::new(),
        busy_until: now,
        is_by_address,
        in_use: BTreeMap::new(),
        group: None,
    }
}

/// Runs the account's task now, even one that has failed.
pub(crate) fn scan_now(draft: &mut Draft<'_>, source: &Source) -> Result<(), Halt> {
    let work = Work::WatchAccount { source: source.clone() };
    // The task belongs to the account, and not to the order that needs it.
    draft.scoped(None, |draft| {
        match draft.read::<Task>(&work.key())? {
            Some(task) => scheduling::run_again(draft, task),
            None => scheduling::queue(draft, work),
        }
        Ok(())
    })
}

/// Brings the account's next pass forward. A task that is backing off or has failed is left alone, or an impatient buyer
/// could use up its tries.
pub(crate) fn scan_soon(draft: &mut Draft<'_>, source: &Source) -> Result<(), Halt> {
    let task = draft.read::<Task>(&Work::WatchAccount { source: source.clone() }.key())?;
    let is_idle = task.is_none_or(|task| task.last_error.is_none() && matches!(task.state, TaskState::Due(_)));
    if is_idle { scan_now(draft, source) } else { Ok(()) }
}

/// Takes the place of a poll, for a session of a watched account. Gives `None` once every transfer made by the order's
/// deadline has been recorded.
pub(crate) fn follow(
    draft: &mut Draft<'_>,
    task: &Task,
    order: &Order,
    no: SessionNo,
) -> Result<Option<Verdict>, Halt> {
    let source = &order[no].source;
    let poll_after = draft.policy.timing.poll_after;
    let cursor = read(draft, source)?;
    let stored = draft.read_unchecked::<Task>(&Work::WatchAccount { source: source.clone() }.key())?;
    // A task that is backing off is left alone, or every open order would add a call to an outage.
    let is_soon_enough =
        |task: Task| task.due_at().is_some_and(|at| task.last_error.is_some() || at <= draft.now + poll_after);
    if !stored.is_some_and(is_soon_enough) {
        scan_now(draft, source)?;
    }
    let deadline = order.deadline_of(&order[no]);
    if !order.is_pending() || cursor.clear_to >= deadline {
        return Ok(None);
    }
    draft.put(Cursor { busy_until: cursor.busy_until.max(deadline), ..cursor });
    let next = draft.now + scheduling::gap(draft, poll_after, task.waits.saturating_sub(1));
    Ok(Some(Verdict::Again(if draft.now < deadline { deadline } else { next })))
}
