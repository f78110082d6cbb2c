//! What a decision reads, and what it writes.

use std::{collections::BTreeMap, time::Duration};

use crate::model::*;

/// Lambda stops a chain of function, queue, function at about 16 hops. After this many hops we send no message, and the
/// sweeper starts a new chain.
pub const MAX_HOPS: u8 = 8;
/// The longest delay that SQS takes.
const MAX_QUEUE_DELAY: Duration = Duration::from_mins(15);

#[derive(Debug, Clone, PartialEq)]
pub struct Versioned {
    pub version: u64,
    pub item: Item,
}

/// The items read so far. `None` records that a key was read and is absent.
pub type Snapshot = BTreeMap<Key, Option<Versioned>>;

/// One part of a commit. It succeeds only if the item still has the version `expected`, or is still absent if that is
/// `None`.
#[derive(Debug, Clone, PartialEq)]
pub struct Write {
    pub key: Key,
    pub expected: Option<u64>,
    /// The new item. With `None`, the write only checks the version.
    pub item: Option<Item>,
}

impl Write {
    /// The version that the item has once it is written.
    pub fn next_version(&self) -> u64 {
        self.expected.map_or(1, |version| version + 1)
    }
}

/// A set of writes that must all succeed or all fail. No key appears twice.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Commit {
    pub writes: Vec<Write>,
}

/// An SQS message that tells a worker that a task is due. The task's state is in the table, never in the message.
#[derive(Debug, Clone, PartialEq)]
pub struct WakeUp {
    pub task: TaskKey,
    pub delay: Duration,
    pub hops: u8,
}

impl Commit {
    pub fn records<'a, R: Record + 'a>(&'a self) -> impl Iterator<Item = &'a R> {
        self.writes.iter().filter_map(|write| R::within(write.item.as_ref()?))
    }

    /// After the commit is written, one message is sent for each task that is due. `hops` is how many messages led to
    /// the function that made the commit.
    pub fn wake_ups(&self, now: Timestamp, hops: u8) -> Vec<WakeUp> {
        let wake_up = |task: &Task| match task.state {
            TaskState::Due(at) if hops < MAX_HOPS && at.since(now) <= MAX_QUEUE_DELAY => {
                Some(WakeUp { task: task.work.key(), delay: at.since(now), hops: hops + 1 })
            }
            _ => None,
        };
        self.records().filter_map(wake_up).collect()
    }
}
