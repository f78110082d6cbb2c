//! Consistent reads and conditional commits.

use std::{collections::HashMap, sync::Arc};

use aws_config::SdkConfig;
use aws_sdk_dynamodb::{
    Client,
    config::{Builder, retry::RetryConfig},
    error::ProvideErrorMetadata,
    operation::transact_write_items::TransactWriteItemsError,
    types::{AttributeValue, CancellationReason, ConditionCheck, Put, TransactWriteItem},
};
use futures::FutureExt;
use paylatch_domain::{Commit, Versioned, model::*};

use crate::{
    StoreError,
    codec::{self, Row},
    compression,
    schema::KEY,
};

#[derive(Debug, Clone)]
pub struct Table {
    pub(crate) client: Client,
    pub(crate) name: Arc<str>,
    keeps_format_1: bool,
}

#[derive(Debug, PartialEq)]
pub enum Committed {
    Yes,
    /// Nothing was written, because these items were not as the commit expected. If there are none, the commit met
    /// another transaction or was throttled, and can simply be tried again.
    No {
        moved: Vec<Key>,
    },
}

impl Table {
    pub fn new(aws: &SdkConfig, name: &str) -> Self {
        Self { client: Client::new(aws), name: name.into(), keeps_format_1: false }
    }

    /// Leaves every item of format 1 uncompressed, so that the first release can read it after a rollback.
    pub fn keeping_format_1(self) -> Self {
        Self { keeps_format_1: true, ..self }
    }

    pub async fn get(&self, key: &Key) -> Result<Option<Versioned>, StoreError> {
        match self.row(key.to_string()).await? {
            Some(row) => self.assemble(key, &row).await.map(Some),
            None => Ok(None),
        }
    }

    pub async fn record<R: Record>(&self, id: &R::Id) -> Result<Option<R>, StoreError> {
        Ok(self.get(&R::key_of(id)).await?.and_then(|stored| R::within(&stored.item).cloned()))
    }

    async fn row(&self, key: String) -> Result<Option<Row>, StoreError> {
        let get = self.client.get_item().table_name(&*self.name).key(KEY, AttributeValue::S(key)).consistent_read(true);
        Ok(get.send().boxed().await.map_err(|error| StoreError::call("GetItem", &error))?.item)
    }

    pub(crate) async fn assemble(&self, key: &Key, row: &Row) -> Result<Versioned, StoreError> {
        let mut parts = Vec::new();
        for part in codec::part_keys(key, row) {
            // A part is missing only when a closed event is expiring, and then its body is no longer needed.
            parts.extend(self.row(part).await?);
        }
        codec::decode(key, row, &parts)
    }

    pub async fn commit(&self, commit: &Commit) -> Result<Committed, StoreError> {
        // The cancellation reasons come in the order of the items, so the unconditional parts go last.
        let mut items = Vec::new();
        let mut parts = Vec::new();
        for write in &commit.writes {
            let (condition, values) = condition(write.expected);
            items.push(match &write.item {
                Some(item) => {
                    let (row, more) = codec::encode(&write.key, write.next_version(), item);
                    parts.extend(more.into_iter().map(|part| self.put(part, None, None)));
                    let row = match item.format() {
                        1 if self.keeps_format_1 => row,
                        format => compression::if_cheaper(row, format),
                    };
                    self.put(row, Some(condition), values)
                }
                None => {
                    let check = ConditionCheck::builder().table_name(&*self.name).condition_expression(condition);
                    let check = check.key(KEY, AttributeValue::S(write.key.to_string()));
                    let check = check.set_expression_attribute_values(values).build().ok();
                    TransactWriteItem::builder().set_condition_check(check).build()
                }
            });
        }
        items.extend(parts);
        if let [TransactWriteItem { put: Some(put), .. }] = &mut items[..] {
            return self.put_alone(&commit.writes[0].key, put).await;
        }
        let Err(error) = self.client.transact_write_items().set_transact_items(Some(items)).send().boxed().await else {
            return Ok(Committed::Yes);
        };
        match error.as_service_error() {
            Some(TransactWriteItemsError::TransactionCanceledException(canceled)) => {
                read_reasons(commit, canceled.cancellation_reasons())
            }
            _ => Err(StoreError::call("TransactWriteItems", &error)),
        }
    }

    /// One item needs no transaction, which would cost twice as much.
    async fn put_alone(&self, key: &Key, put: &mut Put) -> Result<Committed, StoreError> {
        let call = self.client.put_item().table_name(&*self.name).set_item(Some(std::mem::take(&mut put.item)));
        let call = call
            .set_condition_expression(put.condition_expression.take())
            .set_expression_attribute_values(put.expression_attribute_values.take());
        // Sent again after a lost reply, it would fail its own condition and seem not to have been written.
        let once = Builder::new().retry_config(RetryConfig::disabled());
        let Err(error) = call.customize().config_override(once).send().boxed().await else { return Ok(Committed::Yes) };
        match error.code() {
            Some("ConditionalCheckFailedException") => Ok(Committed::No { moved: vec![key.clone()] }),
            Some("TransactionConflictException" | "ThrottlingException" | "ProvisionedThroughputExceededException") => {
                Ok(Committed::No { moved: Vec::new() })
            }
            _ => Err(StoreError::call("PutItem", &error)),
        }
    }

    fn put(&self, row: Row, condition: Option<String>, values: Option<Row>) -> TransactWriteItem {
        let put = Put::builder().table_name(&*self.name).set_item(Some(row)).set_condition_expression(condition);
        TransactWriteItem::builder().set_put(put.set_expression_attribute_values(values).build().ok()).build()
    }
}

fn condition(expected: Option<u64>) -> (String, Option<Row>) {
    match expected {
        None => (format!("attribute_not_exists({KEY})"), None),
        Some(version) => (
            format!("{} = :version", codec::VERSION),
            Some(HashMap::from([(":version".to_owned(), codec::number(version))])),
        ),
    }
}

fn read_reasons(commit: &Commit, reasons: &[CancellationReason]) -> Result<Committed, StoreError> {
    let mut moved = Vec::new();
    for (index, code) in reasons.iter().map(CancellationReason::code).enumerate() {
        match code {
            Some("ConditionalCheckFailed") => moved.extend(commit.writes.get(index).map(|write| write.key.clone())),
            None | Some("None" | "TransactionConflict" | "ThrottlingError" | "ProvisionedThroughputExceeded") => {}
            Some(code) => return Err(StoreError::Call { operation: "TransactWriteItems", cause: code.to_owned() }),
        }
    }
    Ok(Committed::No { moved })
}
