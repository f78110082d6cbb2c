//! Walking the index of due times.

use aws_sdk_dynamodb::types::AttributeValue;
use futures::{FutureExt, future::try_join_all};
use paylatch_domain::model::*;

use crate::{
    StoreError, Table,
    codec::{self, Row},
    index,
    schema::DUE,
};

/// How many tasks are read from one shard in one round.
const RUN: i32 = 250;

/// The tasks that were due, or whose lease had run out, at one moment.
pub struct Overdue<'a> {
    table: &'a Table,
    until: String,
    /// Each shard that has more tasks, and where it continues.
    shards: Vec<(u8, Option<Row>)>,
}

impl Table {
    pub fn overdue(&self, now: Timestamp) -> Overdue<'_> {
        let shards = (0..index::DUE_SHARDS).map(|shard| (shard, None)).collect();
        Overdue { table: self, until: index::sortable(now), shards }
    }
}

impl Overdue<'_> {
    /// The next tasks of every shard with their due times, the longest overdue first. It is empty when there are no
    /// more.
    pub async fn next_round(&mut self) -> Result<Vec<(Timestamp, TaskKey)>, StoreError> {
        let shards = std::mem::take(&mut self.shards);
        let mut tasks = Vec::new();
        let read = |row: &Row| {
            Some((index::time_of(codec::text(row, DUE.sort)?)?, codec::key_of(row).ok()?.name.parse().ok()?))
        };
        for (shard, rows, last) in try_join_all(shards.into_iter().map(|(shard, after)| self.run(shard, after))).await?
        {
            tasks.extend(rows.iter().filter_map(read));
            self.shards.extend(last.map(|last| (shard, Some(last))));
        }
        tasks.sort();
        Ok(tasks)
    }

    async fn run(&self, shard: u8, after: Option<Row>) -> Result<(u8, Vec<Row>, Option<Row>), StoreError> {
        let query = self.table.client.query().table_name(&*self.table.name).index_name(DUE.name).limit(RUN);
        let query = query
            .key_condition_expression(format!("{} = :shard AND {} <= :until", DUE.partition, DUE.sort))
            .expression_attribute_values(":shard", AttributeValue::S(shard.to_string()))
            .expression_attribute_values(":until", AttributeValue::S(self.until.clone()))
            .set_exclusive_start_key(after);
        let reply = query.send().boxed().await.map_err(|error| StoreError::call("Query", &error))?;
        Ok((shard, reply.items.unwrap_or_default(), reply.last_evaluated_key))
    }
}
