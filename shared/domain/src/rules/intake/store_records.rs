//! The `read_store_record` task. Each day it reads a store's own record, and follows whatever no notification has brought.

use std::time::Duration;

use super::callbacks;
use crate::{
    Draft, Halt,
    model::*,
    rules::effects::scheduling::{self, Step, Verdict},
};

/// Each day's reading starts this long before the last one ended, because a store's record lags.
const OVERLAP: Duration = Duration::from_hours(6);
/// A store refuses a time that is further back than 30 days.
const REACH: Duration = Duration::from_hours(29 * 24);
const HINTS_PER_COMMIT: usize = 20;

fn day_after(source: &Source, at: Timestamp) -> Work {
    Work::ReadStoreRecord {
        source: source.clone(),
        page: RecordQuery { from: at - OVERLAP, until: at + DAY, cursor: None },
        skip: 0,
    }
}

/// Makes sure that a store's account has the task.
pub(crate) fn keep(draft: &mut Draft<'_>, source: &Source) -> Result<(), Halt> {
    let work = day_after(source, draft.now);
    match draft.read::<Task>(&work.key())? {
        Some(task) if task.state == TaskState::Failed => scheduling::run_again(draft, task),
        Some(task) if !task.is_finished() => {}
        _ => draft.put(Task::new(work, draft.now, draft.now + DAY)),
    }
    Ok(())
}

pub(crate) fn next_step(draft: &Draft<'_>, source: &Source, page: &RecordQuery, skip: usize) -> Step {
    if !draft.policy.is_store(source) {
        return Step::Conclude(Verdict::Done);
    }
    // A day's first page reaches up to now, however early or late it is read. So does one whose cursor has grown too old.
    let is_new = (page.cursor.is_none() && skip == 0) || page.from < draft.now - REACH - DAY / 2;
    let from_start = RecordQuery { from: page.from.max(draft.now - REACH), until: draft.now, cursor: None };
    Step::Call(OutboundCall::ReadStoreRecord(source.clone(), if is_new { from_start } else { page.clone() }))
}

pub(crate) fn finish(
    draft: &mut Draft<'_>,
    job: &Job,
    (stored, skip): (&RecordQuery, usize),
    reply: &Reply,
) -> Result<Verdict, Halt> {
    let (Reply::StoreRecord(answer), OutboundCall::ReadStoreRecord(source, page)) = (reply, &job.errand) else {
        return Ok(scheduling::failed(reply));
    };
    let skip = if page == stored { skip } else { 0 };
    let some: Vec<_> = answer.hints.iter().skip(skip).take(HINTS_PER_COMMIT).collect();
    let keys: Vec<_> = some.iter().map(|(id, _)| Event::key_at(source, id)).collect();
    draft.read_all_unchecked::<Event>(&keys)?;
    for (id, hint) in some {
        draft.scoped(None, |draft| {
            callbacks::receive_found(draft, source, id.clone(), "store_record", Fact::Hint(hint.clone()))
        })?;
    }
    let (source, page) = (source.clone(), page.clone());
    Ok(match answer.next.clone() {
        _ if answer.hints.len() > skip + HINTS_PER_COMMIT => {
            Verdict::Next(Work::ReadStoreRecord { source, page, skip: skip + HINTS_PER_COMMIT })
        }
        Some(next) if page.cursor.as_ref() == Some(&next) => {
            Verdict::Retry(FailureName::UnreadableReply.with_code("cursor"))
        }
        Some(next) => {
            Verdict::Next(Work::ReadStoreRecord { source, page: RecordQuery { cursor: Some(next), ..page }, skip: 0 })
        }
        None => Verdict::Then(day_after(&source, page.until), page.until + DAY),
    })
}
