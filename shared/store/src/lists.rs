//! Reading the indexes. They can lag behind the table, so they are used to list things and never to decide.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    time::Duration,
};

use aws_sdk_dynamodb::types::{AttributeValue, KeysAndAttributes};
use futures::{FutureExt, future::try_join_all};
use paylatch_domain::{Snapshot, model::*};

use crate::{
    StatusIndex, StoreError, Table,
    codec::{self, Row},
    index::{self, Figure, LEDGER},
    schema::{FILE, Index, KEY, SHELF},
};

/// DynamoDB's limit for one `BatchGetItem`.
const BATCH: usize = 100;
/// How many sort keys one call asks for.
const RUN: usize = 1000;
const MAX_BATCH_CALLS: u32 = 5;

#[derive(Debug)]
pub struct Page {
    pub items: Vec<Item>,
    pub next_cursor: Option<String>,
}

/// An order, with what is filed under it.
pub struct OrderFile {
    pub order: Order,
    /// Its events, tasks and cases, oldest first.
    pub items: Vec<Item>,
    /// Some are left out, because there are too many or they cannot be read.
    pub truncated: bool,
}

/// Which way a partition is read.
#[derive(Clone, Copy)]
enum Walk<'a> {
    /// Backwards, from the end or from just before this key.
    Back(Option<&'a str>),
    /// Forwards, from the first key to the second.
    Between(&'a str, &'a str),
}

impl Table {
    /// The oldest alert tasks of this status that began in these times, each with the time when it began.
    pub async fn alerts(
        &self,
        status: &'static str,
        times: &Range<Timestamp>,
    ) -> Result<Vec<(Timestamp, TaskKey)>, StoreError> {
        let partition = StatusIndex { kind: Kind::Task, status }.partition(index::ALERTS);
        let (from, to) = bounds(times, None);
        let entries = self.query(SHELF, partition, Walk::Between(&from, &to), RUN).await?;
        Ok(entries.iter().filter_map(|(rank, key)| Some((index::time_of(rank)?, key.name.parse().ok()?))).collect())
    }

    /// The keys of the newest alert tasks of one kind, among the newest `most` alerts of each status.
    pub async fn alerts_of(&self, kind: TaskKind, most: usize) -> Result<Vec<Key>, StoreError> {
        let of_status = async |status| {
            let partition = StatusIndex { kind: Kind::Task, status }.partition(index::ALERTS);
            let mut entries: Vec<(String, Key)> = Vec::new();
            for _ in 0..most.div_ceil(RUN) {
                let from = entries.last().map(|(rank, _)| rank.clone());
                let run = self.query(SHELF, partition.clone(), Walk::Back(from.as_deref()), RUN).await?;
                let ended = run.len() < RUN;
                entries.extend(run);
                if ended {
                    break;
                }
            }
            Ok::<_, StoreError>(entries)
        };
        let entries = try_join_all(["pending", "failed", "succeeded", "withdrawn"].map(of_status)).await?.concat();
        let is_wanted = |key: &Key| key.name.parse().is_ok_and(|task: TaskKey| task.is_a(kind));
        Ok(entries.into_iter().map(|(_, key)| key).filter(is_wanted).collect())
    }

    /// A page of the index's items of these times, in no order. It reads one shard at a time, and so no key twice.
    pub async fn walk(
        &self,
        status_index: StatusIndex,
        times: &Range<Timestamp>,
        cursor: Option<&str>,
    ) -> Result<Page, StoreError> {
        let (shard, after) = cursor.and_then(|cursor| cursor.split_once('.')).unwrap_or_default();
        let shard: usize = shard.parse().unwrap_or_default();
        let mut partitions = status_index.partitions().skip(shard);
        let Some(partition) = partitions.next() else { return Ok(Page { items: Vec::new(), next_cursor: None }) };
        let (from, to) = bounds(times, Some(after));
        let entries = self.query(SHELF, partition, Walk::Between(&from, &to), RUN).await?;
        let next_cursor = match entries.last().and_then(|(rank, _)| rank.split(' ').next()) {
            Some(rank) if entries.len() == RUN => Some(format!("{shard}.{rank}")),
            _ => partitions.next().map(|_| format!("{}.", shard + 1)),
        };
        let keys: Vec<_> = entries.into_iter().map(|(_, key)| key).collect();
        Ok(Page { items: self.get_many(&keys).await?, next_cursor })
    }

    /// A page of what is filed under an order or a subscription, newest first.
    pub async fn filed(&self, subject: Subject, cursor: Option<&str>, limit: usize) -> Result<Page, StoreError> {
        self.page(FILE, [index::subject_file(subject)].into(), Walk::Back(cursor), limit).await
    }

    /// A page of the items in any of these indexes, newest first. An item's status may have changed since it was
    /// indexed.
    pub async fn list(&self, indexes: &[StatusIndex], cursor: Option<&str>, limit: usize) -> Result<Page, StoreError> {
        let partitions = indexes.iter().flat_map(|status_index| status_index.partitions()).collect();
        self.page(SHELF, partitions, Walk::Back(cursor), limit).await
    }

    /// A page of the items of these times in any of these indexes, oldest first.
    pub async fn list_between(
        &self,
        indexes: &[StatusIndex],
        times: &Range<Timestamp>,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<Page, StoreError> {
        let (from, to) = bounds(times, cursor);
        self.page(
            SHELF,
            indexes.iter().flat_map(|status_index| status_index.partitions()).collect(),
            Walk::Between(&from, &to),
            limit,
        )
        .await
    }

    /// Counts the index's items of these times, up to about `most`. The flag is true if it counted them all.
    pub async fn count(
        &self,
        status_index: StatusIndex,
        times: &Range<Timestamp>,
        most: usize,
    ) -> Result<(usize, bool), StoreError> {
        self.ranks(status_index, times, most).await.map(|(ranks, whole)| (ranks.len(), whole))
    }

    /// The keys of the oldest failed tasks, up to about `most`.
    pub async fn failed_tasks(&self, until: Timestamp, most: usize) -> Result<Vec<TaskKey>, StoreError> {
        let failed = StatusIndex { kind: Kind::Task, status: "failed" };
        let (entries, _) = self.ranks(failed, &(Timestamp(0)..until), most).await?;
        Ok(entries.iter().filter_map(|(_, key)| key.name.parse().ok()).collect())
    }

    /// The ledger's figures for these times, up to about `most`. The flag is true if that is all of them.
    pub async fn figures(&self, times: &Range<Timestamp>, most: usize) -> Result<(Vec<Figure>, bool), StoreError> {
        let (entries, whole) = self.ranks(LEDGER, times, most).await?;
        let figure = |(rank, key): (String, Key)| Figure::read(&rank).ok_or(StoreError::Unreadable(key));
        Ok((entries.into_iter().map(figure).collect::<Result<_, _>>()?, whole))
    }

    /// The monthly revenue of each subscription of this status that began in these times, or for `ended` that ended in
    /// them. It reads up to about `most`, and the flag is true if that is all of them.
    pub async fn revenues(
        &self,
        status: SubscriptionStatus,
        times: &Range<Timestamp>,
        most: usize,
    ) -> Result<(Vec<Money>, bool), StoreError> {
        let (entries, whole) =
            self.ranks(StatusIndex { kind: Kind::Subscription, status: status.into() }, times, most).await?;
        let revenue = |(rank, key): (String, Key)| index::revenue_of(&rank).ok_or(StoreError::Unreadable(key));
        Ok((entries.into_iter().map(revenue).collect::<Result<_, _>>()?, whole))
    }

    async fn ranks(
        &self,
        status_index: StatusIndex,
        times: &Range<Timestamp>,
        most: usize,
    ) -> Result<(Vec<(String, Key)>, bool), StoreError> {
        let share = most.div_ceil(status_index.partitions().count());
        let read = async |partition: String| {
            let mut ranks: Vec<(String, Key)> = Vec::new();
            while ranks.len() < share {
                let (from, to) = bounds(times, ranks.last().map(|(rank, _)| rank.as_str()));
                let limit = RUN.min(share);
                let run = self.query(SHELF, partition.clone(), Walk::Between(&from, &to), limit).await?;
                let ended = run.len() < limit;
                ranks.extend(run);
                if ended {
                    return Ok((ranks, true));
                }
            }
            Ok::<_, StoreError>((ranks, false))
        };
        let (ranks, whole): (Vec<_>, Vec<_>) =
            try_join_all(status_index.partitions().map(read)).await?.into_iter().unzip();
        Ok((ranks.concat(), !whole.contains(&false)))
    }

    /// An order's events, tasks and cases, newest first.
    pub async fn file_of(&self, order_no: &OrderNo, limit: usize) -> Result<Page, StoreError> {
        self.filed(Subject::Order(order_no.clone()), None, limit).await
    }

    /// A subscription's orders and its own tasks, newest first.
    pub async fn subscription_file(&self, no: &SubscriptionNo, limit: usize) -> Result<Page, StoreError> {
        self.filed(Subject::Subscription(no.clone()), None, limit).await
    }

    /// The order with its newest events, tasks and cases. An operator must be able to see an order even if one of those
    /// cannot be read, so that one is left out, and the file is marked as truncated.
    pub async fn order_file(&self, order: Order, limit: usize) -> Result<OrderFile, StoreError> {
        let partition = index::subject_file(Subject::Order(order.no.clone()));
        let entries = self.index_rows(FILE, partition, Walk::Back(None), limit + 1).await?;
        let keys: Vec<_> = entries.iter().take(limit).rev().filter_map(|row| codec::key_of(row).ok()).collect();
        let mut truncated = keys.len() < entries.len();
        let mut rows = self.rows_by_key(&keys).await?;
        let mut items = Vec::new();
        for key in &keys {
            let Some(row) = rows.remove(key) else { continue };
            match self.assemble(key, &row).await {
                Err(error @ StoreError::Unreadable(_)) => {
                    tracing::warn!(%error, "left out of an order's file");
                    truncated = true;
                }
                stored => items.push(stored?.item),
            }
        }
        Ok(OrderFile { order, items, truncated })
    }

    /// The labels that have this text, newest first.
    pub async fn labelled(&self, text: &str, cursor: Option<&str>, limit: usize) -> Result<Page, StoreError> {
        self.page(FILE, [index::label_file(&Label::digest(text))].into(), Walk::Back(cursor), limit).await
    }

    async fn page(
        &self,
        index: Index,
        partitions: BTreeSet<String>,
        walk: Walk<'_>,
        limit: usize,
    ) -> Result<Page, StoreError> {
        let queries = partitions.into_iter().map(|partition| self.query(index, partition, walk, limit + 1));
        let mut entries = try_join_all(queries).await?.concat();
        entries.sort();
        if matches!(walk, Walk::Back(_)) {
            entries.reverse();
        }
        // An item whose status is changing can be in two partitions for a moment.
        entries.dedup();
        let more = entries.len() > limit;
        entries.truncate(limit);
        let next_cursor =
            entries.last().filter(|_| more).and_then(|(rank, _)| Some(rank.split(' ').next()?.to_owned()));
        let keys: Vec<_> = entries.into_iter().map(|(_, key)| key).collect();
        Ok(Page { items: self.get_many(&keys).await?, next_cursor })
    }

    /// The sort key and the item's key of each row.
    async fn query(
        &self,
        index: Index,
        partition: String,
        walk: Walk<'_>,
        limit: usize,
    ) -> Result<Vec<(String, Key)>, StoreError> {
        let entry = |row: &Row| Ok((codec::text(row, index.sort).unwrap_or_default().to_owned(), codec::key_of(row)?));
        self.index_rows(index, partition, walk, limit).await?.iter().map(entry).collect()
    }

    /// The rows are small, so one call's megabyte holds any limit that we use.
    async fn index_rows(
        &self,
        index: Index,
        partition: String,
        walk: Walk<'_>,
        limit: usize,
    ) -> Result<Vec<Row>, StoreError> {
        let query = self.client.query().table_name(&*self.name).index_name(index.name).limit(limit as i32);
        let query = query
            .scan_index_forward(!matches!(walk, Walk::Back(_)))
            .expression_attribute_names("#partition", index.partition)
            .expression_attribute_values(":partition", AttributeValue::S(partition));
        let (condition, bounds) = match walk {
            Walk::Back(Some(bound)) => (" AND #sort < :b0", vec![bound]),
            Walk::Back(None) => ("", Vec::new()),
            Walk::Between(from, to) if from > to => return Ok(Vec::new()),
            Walk::Between(from, to) => (" AND #sort BETWEEN :b0 AND :b1", vec![from, to]),
        };
        let query = query.key_condition_expression(format!("#partition = :partition{condition}"));
        let query = bounds.into_iter().zip(0..).fold(query, |query, (bound, place)| {
            let query = query.expression_attribute_names("#sort", index.sort);
            query.expression_attribute_values(format!(":b{place}"), AttributeValue::S(bound.to_owned()))
        });
        Ok(query.send().boxed().await.map_err(|error| StoreError::call("Query", &error))?.items.unwrap_or_default())
    }

    /// The items that exist, in the order of `keys`. One that cannot be read fails the call, so that a list or an export
    /// never comes out short.
    pub async fn get_many(&self, keys: &[Key]) -> Result<Vec<Item>, StoreError> {
        let mut snapshot = self.snapshot(keys).await?;
        Ok(keys.iter().filter_map(|key| Some(snapshot.remove(key)??.item)).collect())
    }

    /// The items with their versions, for a decision that will read them all.
    pub async fn snapshot(&self, keys: &[Key]) -> Result<Snapshot, StoreError> {
        let mut snapshot: Snapshot = keys.iter().map(|key| (key.clone(), None)).collect();
        for (key, row) in self.rows_by_key(keys).await? {
            let stored = self.assemble(&key, &row).await?;
            snapshot.insert(key, Some(stored));
        }
        Ok(snapshot)
    }

    async fn rows_by_key(&self, keys: &[Key]) -> Result<BTreeMap<Key, Row>, StoreError> {
        let distinct: Vec<_> = keys.iter().collect::<BTreeSet<_>>().into_iter().collect();
        let batches = try_join_all(distinct.chunks(BATCH).map(|batch| self.rows(batch))).await?;
        batches.into_iter().flatten().map(|row| Ok((codec::key_of(&row)?, row))).collect()
    }

    async fn rows(&self, keys: &[&Key]) -> Result<Vec<Row>, StoreError> {
        let keys = keys.iter().map(|key| Row::from([(KEY.to_owned(), AttributeValue::S(key.to_string()))]));
        let mut wanted = KeysAndAttributes::builder().set_keys(Some(keys.collect())).consistent_read(true).build().ok();
        let mut rows = Vec::new();
        let mut calls = 0;
        while let Some(keys) = wanted.take().filter(|wanted| !wanted.keys.is_empty()) {
            if calls == MAX_BATCH_CALLS {
                return Err(StoreError::Call { operation: "BatchGetItem", cause: "throttled".to_owned() });
            }
            if calls > 0 {
                tokio::time::sleep(Duration::from_millis(25) * calls).await;
            }
            calls += 1;
            let get = self.client.batch_get_item().request_items(&*self.name, keys).send().boxed().await;
            let reply = get.map_err(|error| StoreError::call("BatchGetItem", &error))?;
            rows.extend(reply.responses.into_iter().flat_map(|tables| tables.into_values().flatten()));
            wanted = reply.unprocessed_keys.and_then(|tables| tables.into_values().next());
        }
        Ok(rows)
    }
}

/// The range of sort keys. A sort key continues after its time, so the bare end time excludes the end. `~` sorts after
/// every character of a key.
fn bounds(times: &Range<Timestamp>, after: Option<&str>) -> (String, String) {
    let past_cursor = after.filter(|cursor| !cursor.is_empty()).map(|cursor| format!("{cursor}~")).unwrap_or_default();
    (index::sortable(times.start).max(past_cursor), index::sortable(times.end))
}
