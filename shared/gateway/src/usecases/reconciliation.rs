//! Running a reconciliation. Each step is one commit that checks where the last one stopped, so any worker can continue
//! it.

use std::time::{Duration, Instant};

use paylatch_domain::{
    Snapshot,
    model::*,
    rules::reconciliation::{
        checking::{self, ENTRIES_PER_COMMIT},
        matching::{self, Matched},
        run::{self, Uploaded},
    },
};
use paylatch_store::{Page, Table};

use crate::{Error, Gateway, runtime::commit};

/// No step starts after this, which leaves a download time to finish within the worker's minute.
const WORK_FOR: Duration = Duration::from_secs(15);

/// Makes sure that each account has its daily task. The sweeper finds any new one.
pub async fn keep_daily(table: &Table, policy: &Policy) -> Result<(), Error> {
    for account in &policy.accounts {
        commit::without_queue(table, policy, |draft| run::keep_daily(draft, account)).await?;
    }
    Ok(())
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        tracing::warn!(%error, "the store failed");
        FailureName::StoreFailed.into()
    }
}

impl Gateway {
    /// Starts a reconciliation. If the rows were uploaded, `run` must be the id that they were uploaded under.
    pub async fn reconcile(
        &self,
        account: &AccountId,
        day: Day,
        run: FencingToken,
        uploaded: Option<Uploaded>,
    ) -> Result<Reconciliation, Error> {
        let deed = self.deed(AuditAction::Reconcile, Reconciliation::id(account, day));
        self.act(&deed, |draft| run::start(draft, account, day, run, uploaded)).await
    }

    pub async fn store_rows(&self, run: FencingToken, first_batch: u32, rows: &[Movement]) -> Result<(), Error> {
        self.transact(|draft| run::store(draft, run, first_batch, rows)).await
    }

    /// A day's reconciliation, with its task if that is still kept.
    pub async fn reconciliation(&self, account: &AccountId, day: Day) -> Result<(Reconciliation, Option<Task>), Error> {
        let id = Reconciliation::id(account, day);
        let check = self.table.record(&id).await?.ok_or(Refusal::ReconciliationNotFound)?;
        Ok((check, self.table.record(&Work::Reconcile { day: id }.key()).await?))
    }

    /// The reconciliation of each of these days that has one, with its task if that is still kept.
    pub async fn reconciliations_of(
        &self,
        account: &AccountId,
        days: &[Day],
    ) -> Result<Vec<(Reconciliation, Option<Task>)>, Error> {
        let task_key = |day| Task::key_of(&Work::Reconcile { day: Reconciliation::id(account, day) }.key());
        let keys = |day: &Day| [Reconciliation::key_of(&Reconciliation::id(account, *day)), task_key(*day)];
        let items = self.table.get_many(&days.iter().flat_map(keys).collect::<Vec<_>>()).await?;
        let task = |day| items.iter().find(|item| item.key() == task_key(day)).and_then(Task::within);
        Ok(items
            .iter()
            .filter_map(Reconciliation::within)
            .map(|check| (check.clone(), task(check.day).cloned()))
            .collect())
    }

    /// How many of the cases that the reconciliation lists have been resolved.
    pub async fn resolved_findings(&self, check: &Reconciliation) -> Result<usize, Error> {
        Ok(self.cases_of(check).await?.iter().filter(|case| case.resolution.is_some()).count())
    }

    /// The cases that the reconciliation lists.
    pub async fn cases_of(&self, check: &Reconciliation) -> Result<Vec<Case>, Error> {
        let cases = check.findings.iter().filter_map(|finding| finding.case.as_ref());
        let cases = self.table.get_many(&cases.map(|(_, key)| Case::key_of(key)).collect::<Vec<_>>()).await?;
        Ok(cases.iter().filter_map(Case::within).cloned().collect())
    }

    pub(crate) async fn continue_reconciliation(&self, id: &DayKey, hops: u8) -> Result<(), Failure> {
        let started = Instant::now();
        while started.elapsed() < WORK_FOR {
            let stored = self.table.snapshot(&[Reconciliation::key_of(id)]).await.map_err(Error::from)?;
            let check = stored.values().flatten().find_map(|stored| Reconciliation::within(&stored.item)).cloned();
            let Some(check) = check else { break };
            let progress = match &check.phase {
                Phase::Fetching(place) => {
                    self.fetch_part(&check, place.as_deref()).await.map(|()| Matched::Advanced)?
                }
                Phase::Matching(batch, row) | Phase::Judging(batch, row) => {
                    self.match_rows(&check, *batch, *row, stored, hops).await?
                }
                Phase::Checking(times, cursor) => {
                    let page = self.ledger(times, cursor.as_deref(), ENTRIES_PER_COMMIT).await?;
                    self.check_entries(&check, &page, stored, hops).await.map(|()| Matched::Advanced)?
                }
                Phase::Done | Phase::Refused(_) => break,
            };
            if progress == Matched::AwaitingAnswer {
                return Err(FailureName::StillWaiting.into());
            }
        }
        Ok(())
    }

    /// Takes one commit's worth of the batch's rows, from `first_row` on.
    async fn match_rows(
        &self,
        check: &Reconciliation,
        batch_no: u32,
        first_row: usize,
        mut snapshot: Snapshot,
        hops: u8,
    ) -> Result<Matched, Error> {
        let rows = match self.table.record::<Batch>(&Batch::id(check.run, batch_no)).await? {
            Some(batch) => batch.rows,
            None if batch_no >= check.batches => Vec::new(),
            None => {
                self.refuse(check, "has lost some of its stored rows: run it again").await?;
                return Ok(Matched::Advanced);
            }
        };
        let keys = matching::keys_for(&check.source, rows.get(first_row..).unwrap_or_default());
        snapshot.extend(self.table.snapshot(&keys).await?);
        self.transact_in_task(hops, snapshot, |draft| matching::match_batch(draft, check, &rows)).await
    }

    /// Looks for each of the account's entries on this page of the ledger in the statement.
    async fn check_entries(
        &self,
        check: &Reconciliation,
        page: &Page,
        mut snapshot: Snapshot,
        hops: u8,
    ) -> Result<(), Error> {
        let entries = page.items.iter().filter_map(Entry::within);
        let entries: Vec<_> = entries.filter(|entry| entry.source == check.source).cloned().collect();
        let keys: Vec<_> = entries.iter().map(|entry| StatementMatch::key_of(&entry.key)).collect();
        snapshot.extend(self.table.snapshot(&keys).await?);
        let next = page.next_cursor.as_deref();
        self.transact_in_task(hops, snapshot, |draft| checking::check_entries(draft, check, &entries, next)).await
    }

    pub(crate) async fn refuse(&self, check: &Reconciliation, cause: &str) -> Result<(), Error> {
        self.transact(|draft| run::refuse(draft, check, cause)).await
    }
}
