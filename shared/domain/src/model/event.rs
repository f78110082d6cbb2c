//! One verified callback, and how it ended.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub source: Source,
    pub id: EventId,
    /// The channel's name for its type.
    #[serde(rename = "type")]
    pub type_name: Option<Code>,
    /// Kept, so that reprocessing needs no second verification.
    pub fact: Fact,
    pub received_at: Timestamp,
    pub order_no: Option<OrderNo>,
    pub state: EventState,
    /// Byte for byte. The store keeps it beside the rest, as binary.
    #[serde(skip)]
    pub body: Arc<[u8]>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventState {
    /// Not yet put to the rules.
    Received,
    Waiting(Awaited),
    Closed(Timestamp),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Awaited {
    /// An order that we don't have.
    Order,
    /// The channel's answer to opening a session.
    Opening,
    /// Word of which attempt of this session is the current one.
    CurrentAttempt(SessionNo),
    /// The success of the attempt that it refunds or disputes.
    Success(AttemptRef),
}

/// What became of a fact.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Applied,
    Duplicate,
    Ignored,
    /// A task will ask the channel.
    Doubted,
    Case(Reason),
    Waiting(Awaited),
}

impl Event {
    pub fn key(&self) -> EventKey {
        Self::key_at(&self.source, &self.id)
    }

    pub(crate) fn key_at(source: &Source, id: &EventId) -> EventKey {
        EventKey(format!("{}:{id}", source.account).into())
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.state, EventState::Closed(_))
    }
}
