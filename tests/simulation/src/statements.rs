//! Each account's daily statement, and the worker that checks the ledger against it, one commit at a time.

use paylatch_domain::{
    Draft, Halt,
    model::*,
    rules::reconciliation::{
        checking,
        matching::{self, Matched},
        run::{self, Uploaded},
    },
};

use crate::{
    calls::Call,
    tally::Mark,
    workers::Worker,
    world::{World, id, money},
};

#[derive(Default)]
pub struct Statements(Vec<(Source, Timestamp, Movement)>);

impl Statements {
    pub fn times_of<'a>(&'a self, source: &'a Source) -> impl Iterator<Item = Timestamp> + 'a {
        self.0.iter().filter(move |(of, ..)| of == source).map(|(_, at, _)| *at)
    }
}

#[derive(Debug, Clone)]
pub enum CheckStep {
    Store(Vec<Movement>),
    Match(Vec<Movement>),
    CheckEntries(Vec<Entry>),
}

impl CheckStep {
    pub fn rule(&self, draft: &mut Draft<'_>, seen: &Reconciliation) -> Result<Matched, Halt> {
        match self {
            Self::Store(rows) => {
                run::store(draft, seen.run, 0, rows)?;
                let part = Uploaded { batches: rows.len().div_ceil(BATCH_ROWS) as u32, rows: rows.len() };
                run::fetched(draft, seen, part, None)?;
            }
            Self::Match(rows) => return matching::match_batch(draft, seen, rows),
            Self::CheckEntries(entries) => checking::check_entries(draft, seen, entries, None)?,
        }
        Ok(Matched::Advanced)
    }
}

impl World {
    /// Adds a row to today's statement.
    pub fn state(&mut self, source: &Source, what: MovementKind, amount: Money) {
        self.statements.0.push((source.clone(), self.now, Movement { what, amount, fee: None }));
        self.rouse();
    }

    pub fn has_statements(&self, source: &Source) -> bool {
        self.policy.account(source).is_some_and(|account| account.books.is_some())
    }

    /// A refund or a dispute is listed as it stands when the statement is fetched.
    fn statement(&mut self, check: &Reconciliation) -> Vec<Movement> {
        let times = check.times(&self.policy);
        let of_the_day = self.statements.0.iter().filter(|(of, at, _)| *of == check.source && times.contains(at));
        let mut rows: Vec<_> = of_the_day.map(|(.., row)| row.clone()).collect();
        for row in &mut rows {
            match &mut row.what {
                MovementKind::Refund { lead: notice, settled } => *settled = self.payouts.has_paid_out(&notice.refund),
                MovementKind::Dispute(dispute) => *dispute = self.disputes[&dispute.reference].clone(),
                MovementKind::Payment { .. } | MovementKind::Transfer(_) => {}
            }
        }
        if self.weather.rough && self.chance(30) {
            self.falsify(&mut rows);
        }
        rows
    }

    fn matches_by_address(&self) -> bool {
        self.policy
            .accounts
            .iter()
            .filter_map(|account| account.pool.as_ref())
            .any(|pool| pool.matching == Matching::Address)
    }

    /// Leaves the last row out, changes its amount, or adds a payment that was never made.
    fn falsify(&mut self, rows: &mut Vec<Movement>) {
        let Some(last) = rows.pop() else { return };
        match self.rng.u8(..3) {
            // Where a transfer's address is no longer in use, nothing but its row could show it.
            0 if matches!(last.what, MovementKind::Transfer(_)) && self.matches_by_address() => rows.push(last),
            0 => {}
            1 => rows.push(Movement { amount: money(last.amount.minor() + 1, last.amount.currency()), ..last }),
            _ => {
                let attempt = id(&format!("X{}", self.serial()));
                let what = MovementKind::Payment { attempt, order_no: None, refunded: None, settled: true };
                rows.extend([last.clone(), Movement { what, ..last }]);
            }
        }
    }

    /// Takes the reconciliation's next step, or finishes the worker's job.
    pub fn continue_check(&mut self, worker: Worker, day: &DayKey) {
        let Some(seen) = self.stored::<Reconciliation>(day).cloned() else {
            return self.finish(worker, Reply::Accepted);
        };
        let step = match &seen.phase {
            Phase::Fetching(_) => match self.outage_of(&Target::Account(seen.source.clone())) {
                Some(failure) => return self.finish(worker, Reply::Failed(failure)),
                None => CheckStep::Store(self.statement(&seen)),
            },
            Phase::Matching(no, _) | Phase::Judging(no, _) => {
                let batch = self.stored::<Batch>(&Batch::id(seen.run, *no));
                CheckStep::Match(batch.map(|batch| batch.rows.clone()).unwrap_or_default())
            }
            Phase::Checking(times, _) => CheckStep::CheckEntries(
                self.all::<Entry>().filter(|entry| times.contains(&entry.at)).cloned().collect(),
            ),
            Phase::Done | Phase::Refused(_) => {
                self.tally.count(Mark::Total("days checked"));
                (0..seen.tally.repaired).for_each(|_| self.tally.count(Mark::Total("rows repaired")));
                return self.finish(worker, Reply::Accepted);
            }
        };
        self.invoke(Call::Reconcile { worker, seen: Box::new(seen), step });
    }
}
