//! An account's watcher and its daily checks never finish, so a run would never come to rest. Their messages are held
//! back while they could find nothing, and sent again once they could.

use std::mem;

use paylatch_domain::{Commit, model::*};

use crate::world::World;

impl World {
    /// Whether the task's message is held back.
    pub fn lets_sleep(&mut self, key: &TaskKey) -> bool {
        let is_idle = self.stored::<Task>(key).is_some_and(|task| self.is_idle(task));
        if is_idle {
            self.asleep.insert(key.clone());
        }
        is_idle
    }

    fn is_idle(&self, task: &Task) -> bool {
        if task.last_error.is_some() || !matches!(task.state, TaskState::Due(_)) {
            return false;
        }
        match &task.work {
            Work::WatchAccount { source } => self.stored::<Cursor>(&source.account).is_some_and(|cursor| {
                let needed_to = self.chain.last_block_time().unwrap_or(cursor.began_at).max(cursor.busy_until);
                cursor.position.is_none() && cursor.clear_to > needed_to
            }),
            // An entry near midnight is checked with the next day's statement.
            Work::CloseDay { source, day } => {
                let entered = self.all::<Entry>().filter(|entry| entry.source == *source).map(|entry| entry.at);
                entered.chain(self.statements.times_of(source)).all(|at| at < day.plus(-1).times(0).start)
            }
            Work::ReadStoreRecord { page, skip: 0, .. } if page.cursor.is_none() => {
                // Until its first reading, this is only the time at which it was queued.
                let read_at = page.until - DAY;
                self.store.record.last().is_none_or(|(at, _)| *at < read_at && task.since < read_at)
            }
            _ => false,
        }
    }

    pub fn rouse_after(&mut self, commit: &Commit) {
        if commit.records::<Cursor>().next().is_some() || commit.records::<Entry>().next().is_some() {
            self.rouse();
        }
    }

    /// Leaves the tasks that are asleep to the next sweep.
    pub fn rouse(&mut self) {
        for task in mem::take(&mut self.asleep) {
            let key = Task::key_of(&task);
            if let Some(due_at) = self.stored::<Task>(&task).and_then(Task::due_at) {
                self.index(key.clone(), self.table[&key].version, due_at);
            }
        }
    }
}
