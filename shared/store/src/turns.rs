//! Taking a turn from a [`Pace`]. The table does the adding, so callers at the same moment never have to try again.

use std::time::Duration;

use aws_sdk_dynamodb::types::{AttributeValue, ReturnValue};
use futures::FutureExt;
use paylatch_domain::{Commit, Write, model::*};

use crate::{
    Committed, StoreError, Table,
    codec::{self, NEXT_TURN, VERSION},
    schema::KEY,
};

impl Table {
    /// Takes the lane's next turn, which is no earlier than `now`, and leaves `gap` after it. Gives `None`, and takes
    /// nothing, if that turn is later than `latest`.
    pub async fn take_turn(
        &self,
        lane: &CounterKey,
        now: Timestamp,
        gap: Duration,
        latest: Timestamp,
    ) -> Result<Option<Timestamp>, StoreError> {
        let key = Pace::key_of(lane);
        let stored = self.get(&key).await?;
        let next_turn = stored.as_ref().and_then(|stored| Pace::within(&stored.item)).map(|pace| pace.next_turn);
        if next_turn > Some(latest) {
            return Ok(None);
        }
        if next_turn <= Some(now) {
            let item = Some(Pace { key: lane.clone(), next_turn: now + gap }.into());
            let write = Write { key: key.clone(), expected: stored.map(|stored| stored.version), item };
            if self.commit(&Commit { writes: vec![write] }).await? == Committed::Yes {
                return Ok(Some(now));
            }
        }
        Ok(self.add_turn(&key, gap, latest).await?.map(|turn| turn.max(now)))
    }

    /// Gives the next turn as it was before `gap` was added.
    async fn add_turn(&self, key: &Key, gap: Duration, latest: Timestamp) -> Result<Option<Timestamp>, StoreError> {
        let update = self.client.update_item().table_name(&*self.name).key(KEY, AttributeValue::S(key.to_string()));
        let update = update
            .update_expression(format!("ADD {NEXT_TURN} :gap, {VERSION} :one"))
            .condition_expression(format!("{NEXT_TURN} <= :latest"))
            .expression_attribute_values(":gap", codec::number(gap.as_millis()))
            .expression_attribute_values(":one", codec::number(1))
            .expression_attribute_values(":latest", codec::number(latest.0))
            .return_values(ReturnValue::UpdatedOld);
        match update.send().boxed().await {
            Ok(reply) => Ok(reply.attributes.as_ref().and_then(codec::next_turn)),
            Err(error)
                if error.as_service_error().is_some_and(|error| error.is_conditional_check_failed_exception()) =>
            {
                Ok(None)
            }
            Err(error) => Err(StoreError::call("UpdateItem", &error)),
        }
    }
}
