//! The wake-up queue. A message only names a task, so one that is lost, late or doubled costs only time.

use std::sync::Arc;

use aws_config::SdkConfig;
use aws_sdk_sqs::{Client, types::SendMessageBatchRequestEntry};
use futures::{FutureExt, StreamExt, stream};
use paylatch_domain::{WakeUp, model::TaskKey};
use serde::{Deserialize, Serialize};

use crate::StoreError;

/// SQS's limit for one `SendMessageBatch`.
const BATCH: usize = 10;
const CALLS_AT_ONCE: usize = 8;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub task: TaskKey,
    /// How many messages led to this one, itself included.
    pub hops: u8,
}

#[derive(Debug, Clone)]
pub struct Queue {
    client: Client,
    url: Arc<str>,
}

impl Queue {
    pub fn new(aws: &SdkConfig, url: &str) -> Self {
        Self { client: Client::new(aws), url: url.into() }
    }

    /// Sends all that it can, and reports the first failure.
    pub async fn send(&self, wake_ups: &[WakeUp]) -> Result<(), StoreError> {
        let calls: Vec<_> = wake_ups.chunks(BATCH).map(|batch| self.send_batch(batch)).collect();
        stream::iter(calls).buffer_unordered(CALLS_AT_ONCE).collect::<Vec<_>>().await.into_iter().collect()
    }

    async fn send_batch(&self, wake_ups: &[WakeUp]) -> Result<(), StoreError> {
        let entries = wake_ups.iter().enumerate().filter_map(|(id, wake_up)| {
            let body = serde_json::to_string(&Message { task: wake_up.task.clone(), hops: wake_up.hops }).ok();
            // The delay is rounded down, and the worker waits for the last fraction of a second.
            let entry = SendMessageBatchRequestEntry::builder().delay_seconds(wake_up.delay.as_secs() as i32);
            entry.id(id.to_string()).set_message_body(body).build().ok()
        });
        let send = self.client.send_message_batch().queue_url(&*self.url).set_entries(Some(entries.collect()));
        match send.send().boxed().await.map_err(|error| StoreError::call("SendMessageBatch", &error))?.failed().first()
        {
            Some(failed) => Err(StoreError::Call { operation: "SendMessageBatch", cause: failed.code.clone() }),
            None => Ok(()),
        }
    }
}
