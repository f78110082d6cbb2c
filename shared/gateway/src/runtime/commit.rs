//! The commit loop, through which every change goes. It reads what the core asks for, lets the core decide, commits,
//! and wakes workers.

use std::time::{Duration, Instant};

use futures::future::try_join_all;
use paylatch_domain::{
    Commit, Decision, Draft, Halt, Moment, Snapshot, Versioned, Write, decide_reading_ahead, model::*,
};
use paylatch_store::{Committed, StoreError, Table};

use super::clock::{Clock, WallClock};
use crate::{Gateway, runtime::metrics::Metric};

/// How many commits are tried for one decision.
const MAX_COMMITS: u32 = 12;
/// Many orders write the same daily cap, count of a code's uses, or watcher's cursor. So such a commit is tried more
/// often, for up to this long, and a burst of buyers is queued and not refused.
const MAX_SHARED_COMMITS: u32 = 60;
const SHARED_PATIENCE: Duration = Duration::from_secs(12);
/// How many commits may end with an unknown outcome.
const MAX_STORE_ERRORS: usize = 2;
/// How many times one decision may go back to the table.
const MAX_READS: u32 = 400;
const MIN_PAUSE: Duration = Duration::from_millis(5);
const MAX_PAUSE: Duration = Duration::from_secs(2);
const SEND_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("too many changes to the same items at once")]
    Contended,
}

/// A request starts a chain of queue messages, so none has led to it.
const NO_HOPS: u8 = 0;

impl Gateway {
    /// Runs the rule, commits what it decides, and wakes a worker for each task that is due.
    pub(crate) async fn transact<T>(&self, rule: impl Fn(&mut Draft<'_>) -> Result<T, Halt>) -> Result<T, Error> {
        self.transact_in_task(NO_HOPS, Snapshot::new(), rule).await
    }

    /// The same, and gives the items as they were written, so that the request's next commit need not read them.
    pub(crate) async fn transact_and_keep<T>(
        &self,
        rule: impl Fn(&mut Draft<'_>) -> Result<T, Halt>,
    ) -> Result<(T, Snapshot), Error> {
        let done = self.commit_and_wake(NO_HOPS, Snapshot::new(), rule).await?;
        let as_stored = |write: Write| {
            let stored = Versioned { version: write.next_version(), item: write.item? };
            Some((write.key, Some(stored)))
        };
        Ok((done.result, done.written.writes.into_iter().filter_map(as_stored).collect()))
    }

    /// Goes on from the items that [`Gateway::transact_and_keep`] gave.
    pub(crate) async fn transact_from<T>(
        &self,
        kept: Snapshot,
        rule: impl Fn(&mut Draft<'_>) -> Result<T, Halt>,
    ) -> Result<T, Error> {
        self.transact_in_task(NO_HOPS, kept, rule).await
    }

    /// As [`Gateway::transact`], for a worker. `hops` is how many queue messages led here, and `snapshot` holds any items already read.
    pub(crate) async fn transact_in_task<T>(
        &self,
        hops: u8,
        snapshot: Snapshot,
        rule: impl Fn(&mut Draft<'_>) -> Result<T, Halt>,
    ) -> Result<T, Error> {
        Ok(self.commit_and_wake(hops, snapshot, rule).await?.result)
    }

    async fn commit_and_wake<T>(
        &self,
        hops: u8,
        snapshot: Snapshot,
        rule: impl Fn(&mut Draft<'_>) -> Result<T, Halt>,
    ) -> Result<Done<T>, Error> {
        let committer = Committer { table: &self.table, policy: &self.config.policy, clock: &*self.clock };
        let done = committer.run(snapshot, rule).await?;
        let commits = done.in_doubt.iter().chain([&done.written]);
        let wake_ups: Vec<_> = commits.flat_map(|commit| commit.wake_ups(self.now(), hops)).collect();
        match tokio::time::timeout(SEND_TIMEOUT, self.queue.send(&wake_ups)).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => tracing::warn!(%error, "the queue is down; the sweeper will wake the tasks"),
            Err(_) => tracing::warn!("the queue is slow; the sweeper will wake the tasks"),
        }
        Ok(done)
    }
}

/// For a command that has a table and no queue. The sweeper finds any task that the rule queues.
pub(crate) async fn without_queue(
    table: &Table,
    policy: &Policy,
    rule: impl Fn(&mut Draft<'_>) -> Result<(), Halt>,
) -> Result<(), Error> {
    without_queue_from(table, policy, Snapshot::new(), rule).await
}

/// The same, where `snapshot` holds items that have already been read.
pub(crate) async fn without_queue_from<T>(
    table: &Table,
    policy: &Policy,
    snapshot: Snapshot,
    rule: impl Fn(&mut Draft<'_>) -> Result<T, Halt>,
) -> Result<T, Error> {
    Ok(Committer { table, policy, clock: &WallClock }.run(snapshot, rule).await?.result)
}

struct Done<T> {
    result: T,
    /// Empty if the last decision had nothing to write.
    written: Commit,
    /// Earlier commits whose replies were lost, and so may have been written.
    in_doubt: Vec<Commit>,
}

struct Committer<'a> {
    table: &'a Table,
    policy: &'a Policy,
    clock: &'a dyn Clock,
}

impl Committer<'_> {
    async fn run<T>(
        &self,
        mut snapshot: Snapshot,
        rule: impl Fn(&mut Draft<'_>) -> Result<T, Halt>,
    ) -> Result<Done<T>, Error> {
        let mut in_doubt = Vec::new();
        let first_try = Instant::now();
        for round in 0..MAX_SHARED_COMMITS {
            let decision = self.read_and_decide(&mut snapshot, &rule).await?;
            if decision.commit.writes.is_empty() {
                return Ok(Done { result: decision.result, written: decision.commit, in_doubt });
            }
            let is_shared = decision
                .commit
                .writes
                .iter()
                .any(|write| matches!(write.key.kind, Kind::Usage | Kind::Counter | Kind::Cursor));
            if round >= MAX_COMMITS && !(is_shared && first_try.elapsed() < SHARED_PATIENCE) {
                break;
            }
            let started = Instant::now();
            let moved = match self.table.commit(&decision.commit).await {
                Ok(Committed::Yes) => {
                    log(&decision);
                    return Ok(Done { result: decision.result, written: decision.commit, in_doubt });
                }
                Ok(Committed::No { moved }) => moved,
                Err(error) if in_doubt.len() == MAX_STORE_ERRORS => return Err(error.into()),
                // The commit may have been written. Every rule recognises its own earlier work, so it is safe to read
                // the items and decide again.
                Err(error) => {
                    tracing::warn!(%error, "a commit's outcome is unknown");
                    let keys = decision.commit.writes.iter().map(|write| write.key.clone()).collect();
                    in_doubt.push(decision.commit);
                    keys
                }
            };
            // An item that was only assumed absent is no sign of another writer, and needs no pause.
            if moved.is_empty() || moved.iter().any(|key| snapshot.contains_key(key)) {
                // The pause is a multiple of what a commit takes just now, so it grows with the load.
                let longest = (started.elapsed().max(MIN_PAUSE) * (2 << round.min(4))).min(MAX_PAUSE);
                tokio::time::sleep(rand::random_range(Duration::ZERO..=longest)).await;
            }
            let fresh = try_join_all(moved.iter().map(|key| self.table.get(key))).await?;
            snapshot.extend(moved.into_iter().zip(fresh));
        }
        Err(Error::Contended)
    }

    async fn read_and_decide<T>(
        &self,
        snapshot: &mut Snapshot,
        rule: &impl Fn(&mut Draft<'_>) -> Result<T, Halt>,
    ) -> Result<Decision<T>, Error> {
        for _ in 0..MAX_READS {
            let moment = Moment { now: self.clock.now(), random: rand::random() };
            let mut read_ahead = Vec::new();
            let key = match decide_reading_ahead(self.policy, snapshot, moment, &mut read_ahead, rule) {
                Ok(decision) => return Ok(decision),
                Err(Halt::Refused(refusal)) => return Err(refusal.into()),
                Err(Halt::Unread(key)) => key,
            };
            if key.kind == Kind::Pace {
                let pace = self.take_turn(&key, moment.now).await?;
                snapshot.insert(key, pace);
            } else if read_ahead.len() > 1 && read_ahead.contains(&key) {
                snapshot.extend(self.table.snapshot(&read_ahead).await?);
            } else {
                let stored = self.table.get(&key).await?;
                snapshot.insert(key, stored);
            }
        }
        Err(Error::Contended)
    }

    /// Gives the queue's [`Pace`] as it was before this turn was taken from it.
    async fn take_turn(&self, key: &Key, now: Timestamp) -> Result<Option<Versioned>, StoreError> {
        let lane: CounterKey = key.name.parse().map_err(|_| StoreError::Unreadable(key.clone()))?;
        let gap = Lane::Queue.gap(self.policy.billing.charges_per_second);
        let turn = self.table.take_turn(&lane, now, gap, Timestamp(i64::MAX)).await?;
        Ok(turn.map(|next_turn| Versioned { version: 0, item: Pace { key: lane, next_turn }.into() }))
    }
}

fn log<T>(decision: &Decision<T>) {
    let order_no = decision.order_no.as_ref().map(OrderNo::as_str);
    let rulings = decision.rulings.iter().map(<&str>::from).collect::<Vec<_>>().join(",");
    tracing::info!(order_no, rulings, items = decision.commit.writes.len(), "committed");
    let new = decision.commit.writes.iter().filter(|write| write.expected.is_none());
    for case in new.filter_map(|write| Case::within(write.item.as_ref()?)) {
        tracing::warn!(order_no, case = %case.key, reason = %case.reason, "case opened");
    }
    for _ in decision.commit.records::<Entry>().filter(|entry| entry.kind == EntryKind::Payment) {
        Metric::Payments.count();
    }
    for task in decision.commit.records::<Task>().filter(|task| task.state == TaskState::Failed) {
        let error = task.last_error.as_ref().map(Failure::to_string);
        tracing::error!(order_no, task = %task.work.key(), error, "task failed for good");
    }
}
