//! Listing outages, resuming the tasks that one held up, and finding accounts that have left the configuration.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use futures::{StreamExt, TryStreamExt, stream};
use paylatch_domain::{Snapshot, model::*, rules::operations::resuming};
use paylatch_store::{OUTAGES, StatusIndex, Table};

use crate::{Error, Gateway, runtime::commit};

const UNFINISHED: [StatusIndex; 2] =
    [StatusIndex { kind: Kind::Task, status: "pending" }, StatusIndex { kind: Kind::Task, status: "failed" }];
const TASKS_PER_PAGE: usize = 100;
const ORDERS_AT_ONCE: usize = 8;
/// No page starts after this, which leaves it time to finish within the worker's minute.
const WORK_FOR: Duration = Duration::from_secs(15);
const MAX_OUTAGES_LISTED: usize = 100;
/// How many of the newest unfinished tasks are searched for an account that has gone.
const TASKS_SEARCHED: usize = 1000;

/// A warning for each account that unfinished tasks depend on, and that the policy lacks.
pub async fn missing_accounts(table: &Table, policy: &Policy) -> Result<Vec<String>, Error> {
    let page = table.list(&UNFINISHED, None, TASKS_SEARCHED).await?;
    let tasks: Vec<_> = page.items.iter().filter_map(Task::within).filter(|task| !task.is_finished()).collect();
    let orders = orders_of(table, &tasks).await?;
    let mut counts = BTreeMap::<(AccountId, Method), usize>::new();
    for task in tasks {
        let target = commit::without_queue_from(table, policy, snapshot_for(task, &orders), |draft| {
            resuming::target_of(draft, task)
        });
        if let Some(Target::Account(source)) = target.await?
            && policy.account(&source).is_none()
        {
            *counts.entry((source.account, source.channel)).or_default() += 1;
        }
    }
    let warning = |((id, channel), count)| {
        format!(
            "the {channel} account `{id}` is not in the config, and is still in use (unfinished tasks: {count}). Its \
             payments are not recorded until you put it back under that id. To retire it, set enabled = false"
        )
    };
    Ok(counts.into_iter().map(warning).collect())
}

fn order_key(task: &Task) -> Option<Key> {
    task.order_no.as_ref().map(Order::key_of)
}

/// The tasks' orders, read together.
async fn orders_of(table: &Table, tasks: &[&Task]) -> Result<Snapshot, Error> {
    Ok(table.snapshot(&tasks.iter().copied().filter_map(order_key).collect::<Vec<_>>()).await?)
}

fn snapshot_for(task: &Task, orders: &Snapshot) -> Snapshot {
    order_key(task).and_then(|key| Some((key.clone(), orders.get(&key)?.clone()))).into_iter().collect()
}

impl Gateway {
    /// The outages that have been alerted and are not over, newest first.
    pub async fn outages(&self) -> Result<Vec<Outage>, Error> {
        let page = self.table.list(&[OUTAGES], None, MAX_OUTAGES_LISTED).await?;
        let outages = page.items.iter().filter_map(Outage::within);
        Ok(outages.filter(|outage| outage.state == OutageState::Alerted).cloned().collect())
    }

    /// Queues a pass that runs every waiting or failed task of the target, and gives the task that makes the pass.
    pub async fn retry_all(&self, target: &Target) -> Result<Task, Error> {
        self.act(&self.deed(AuditAction::RetryAll, target), |draft| resuming::retry_all(draft, target)).await
    }

    /// Resumes tasks for as long as there is time. Gives the cursor to continue from, unless the pass is finished.
    pub(crate) async fn resume(&self, resumption: &Resumption, hops: u8) -> Result<Option<String>, Error> {
        let started = Instant::now();
        let times = Timestamp(0)..resumption.until;
        let mut cursor = resumption.cursor.clone();
        loop {
            let page = self.table.list_between(&UNFINISHED, &times, cursor.as_deref(), TASKS_PER_PAGE).await?;
            let tasks = page.items.iter().filter_map(Task::within).filter(|task| resumption.scope.includes(task));
            self.resume_page(resumption, tasks.collect(), hops).await?;
            cursor = page.next_cursor;
            if cursor.is_none() || started.elapsed() >= WORK_FOR {
                return Ok(cursor);
            }
        }
    }

    /// Several orders are dealt with at once. One order's webhooks are resumed one by one, in their sequence.
    async fn resume_page(&self, resumption: &Resumption, mut tasks: Vec<&Task>, hops: u8) -> Result<(), Error> {
        tasks.sort_by_key(|task| match &task.work {
            Work::Deliver { announcement: webhook, .. } => webhook.sequence,
            _ => 0,
        });
        let mut by_order: Vec<Vec<&Task>> = Vec::new();
        for task in tasks {
            match by_order.iter_mut().find(|group| group[0].order_no == task.order_no) {
                Some(group) => group.push(task),
                None => by_order.push(vec![task]),
            }
        }
        let groups: Vec<_> = by_order.iter().map(|group| self.resume_in_turn(resumption, group, hops)).collect();
        stream::iter(groups).buffer_unordered(ORDERS_AT_ONCE).try_collect().await
    }

    async fn resume_in_turn(&self, resumption: &Resumption, tasks: &[&Task], hops: u8) -> Result<(), Error> {
        for task in tasks {
            let key = task.work.key();
            self.transact_in_task(hops, Snapshot::new(), |draft| resuming::resume_task(draft, resumption, &key))
                .await?;
        }
        Ok(())
    }
}
