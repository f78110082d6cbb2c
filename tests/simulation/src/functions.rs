//! The gateway's functions. Each runs a real decision through the usual loop, with time passing between its reads and
//! its commit, and may die at any point or lose the commit's reply.

use std::{fmt, time::Duration};

use paylatch_auditor::Finding;
use paylatch_domain::{Commit, Decision, Halt, Moment, Snapshot, Versioned, decide, model::*};

use crate::{
    calls::{Call, Returned},
    tally::Mark,
    weather::DAILY_CAP_MINOR,
    world::{Step, World},
};

/// DynamoDB's limit for one transaction.
const MAX_WRITES: usize = 100;
/// Far more than any rule reads, unless it asks for a key that it makes afresh each time.
const MAX_READS: usize = 1000;
/// Lower than the gateway's, so that giving up is common.
const MAX_COMMITS: u8 = 4;

pub struct Invocation {
    call: Call,
    snapshot: Snapshot,
    decided: Option<Decision<Returned>>,
    decided_at: Timestamp,
    commits: u8,
    /// Whether others get a turn between its steps.
    slow: bool,
}

impl fmt::Debug for Invocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {:?}", if self.decided.is_some() { "commit" } else { "decide" }, self.call)
    }
}

impl World {
    pub fn invoke(&mut self, call: Call) {
        let invocation = Invocation {
            call,
            snapshot: Snapshot::new(),
            decided: None,
            decided_at: self.now,
            commits: 0,
            slow: self.chance(30),
        };
        self.after(Duration::ZERO, Step::Function(Box::new(invocation)));
    }

    pub fn proceed(&mut self, mut invocation: Invocation) -> Finding {
        loop {
            if let Some(returned) = self.take_step(&mut invocation)? {
                self.returned(invocation.call, returned);
                return Ok(());
            }
            if invocation.slow {
                self.within(Duration::from_millis(500), Step::Function(Box::new(invocation)));
                return Ok(());
            }
        }
    }

    /// One read, or one commit. Gives what the function returns, if that was its last.
    fn take_step(&mut self, invocation: &mut Invocation) -> Result<Option<Returned>, String> {
        let Some(decision) = invocation.decided.take() else {
            let moment = Moment { now: self.now, random: self.rng.u64(..) };
            match decide(&self.policy, &invocation.snapshot, moment, |draft| invocation.call.rule(draft)) {
                Err(Halt::Refused(refusal)) => return Ok(Some(Returned::Refused(refusal))),
                Err(Halt::Unread(key)) if invocation.snapshot.len() > MAX_READS => {
                    return Err(format!("a rule reads for ever: {key:?}"));
                }
                Err(Halt::Unread(key)) => self.read(invocation, key),
                Ok(decision) => (invocation.decided, invocation.decided_at) = (Some(decision), self.now),
            }
            return Ok(None);
        };
        let writes = &decision.commit.writes;
        let has_moved = |key: &Key, expected| self.table.get(key).map(|stored| stored.version) != expected;
        let mut unsure: Vec<_> = writes.iter().filter(|write| has_moved(&write.key, write.expected)).collect();
        if self.chance(self.weather.deaths) {
            return Ok(Some(self.die()));
        }
        if unsure.is_empty() {
            decision.rulings.iter().for_each(|ruling| self.tally.count(Mark::Ruling(*ruling)));
            self.note(|| {
                format!("  {:?}, {:?}", decision.rulings, decision.commit.records::<Task>().collect::<Vec<_>>())
            });
            if self.sells_in_app() {
                self.write(&decision.commit)?;
            } else {
                self.report_charges(&decision.commit)?;
                self.write(&decision.commit)?;
                self.report_subscriptions(&invocation.call, &decision.commit, invocation.decided_at)?;
            }
            if self.chance(self.weather.deaths) {
                return Ok(Some(self.die()));
            }
            if writes.is_empty() || !self.chance(self.weather.deaths) {
                self.send_wake_ups(decision.commit.wake_ups(self.now, invocation.call.hops()))?;
                return Ok(Some(decision.result));
            }
            self.tally.count(Mark::Total("commits whose reply was lost"));
            unsure = writes.iter().collect();
        } else {
            self.tally.count(Mark::Total("commits refused"));
        }
        unsure.into_iter().for_each(|write| self.read(invocation, write.key.clone()));
        invocation.commits += 1;
        Ok((invocation.commits == MAX_COMMITS).then_some(Returned::Nothing))
    }

    fn die(&mut self) -> Returned {
        self.tally.count(Mark::Total("deaths"));
        self.note(|| "  died".to_owned());
        Returned::Nothing
    }

    fn read(&self, invocation: &mut Invocation, key: Key) {
        let stored = self.table.get(&key).cloned();
        invocation.snapshot.insert(key, stored);
    }

    fn write(&mut self, commit: &Commit) -> Finding {
        if commit.writes.len() > MAX_WRITES {
            return Err(format!("a commit holds {} items", commit.writes.len()));
        }
        if !commit.writes.is_empty() {
            self.tally.count(Mark::Total("commits"));
        }
        for write in &commit.writes {
            let Some(item) = write.item.clone() else { continue };
            let version = write.expected.unwrap_or(0) + 1;
            if let Some(due_at) = Task::within(&item).and_then(Task::swept_from) {
                self.index(write.key.clone(), version, due_at);
            }
            let before = self.table.insert(write.key.clone(), Versioned { version, item: item.clone() });
            if let Some((before, after)) =
                before.as_ref().and_then(|before| Task::within(&before.item)).zip(Task::within(&item))
                && after.round > before.round
            {
                self.auditor.task_retried(&write.key.name);
            }
        }
        commit.records::<Usage>().try_for_each(|usage| self.check_cap(usage))?;
        commit.records::<Counter>().take(1).try_for_each(|_| self.check_uses())?;
        self.rouse_after(commit);
        self.report(commit)
    }

    fn check_cap(&self, usage: &Usage) -> Finding {
        let sessions = self.all::<Order>().flat_map(|order| &order.sessions);
        let counted: u64 =
            sessions.filter(|one| one.usage.as_ref() == Some(&usage.key)).map(|one| one.price.minor()).sum();
        let sound = counted == usage.used_minor && counted <= DAILY_CAP_MINOR;
        sound.then_some(()).ok_or_else(|| format!("{usage:?}, with sessions worth {counted}"))
    }
}
