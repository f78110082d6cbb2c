//! An event is one verified callback from a channel.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Fact;
use crate::model::{
    orders::Awaited,
    values::{EventId, EventKey, OrderNo, ShortName, Source, Subject, Timestamp},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    #[serde(rename = "source")]
    pub source: Source,
    #[serde(rename = "id")]
    pub id: EventId,
    /// The channel's name for this type of event.
    #[serde(rename = "type")]
    pub type_name: Option<ShortName>,
    /// What the callback says. It is stored so that the event can be tried again without verifying it again.
    #[serde(rename = "fact")]
    pub fact: Fact,
    #[serde(rename = "received_at")]
    pub received_at: Timestamp,
    #[serde(rename = "order_no")]
    pub order_no: Option<OrderNo>,
    #[serde(rename = "state")]
    pub state: EventState,
    /// The callback's exact bytes. The store keeps them in a binary attribute of their own.
    #[serde(skip)]
    pub body: Arc<[u8]>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum EventState {
    /// It is stored, and the rules have not yet been applied to it.
    #[serde(rename = "received")]
    Received,
    #[serde(rename = "waiting")]
    Waiting(Awaited),
    #[serde(rename = "closed")]
    Closed(Timestamp),
}

impl Event {
    /// `None` until the event has been matched to an order.
    pub fn subject(&self) -> Option<Subject> {
        self.order_no.clone().map(Subject::Order)
    }

    pub fn key(&self) -> EventKey {
        Self::key_at(&self.source, &self.id)
    }

    pub fn key_at(source: &Source, id: &EventId) -> EventKey {
        EventKey(format!("{}:{id}", source.account).into())
    }

    /// Overwrites the body with zeros. A shorter body would leave the later rows of a long one as they are.
    pub(crate) fn blank(&mut self) {
        self.body = vec![0; self.body.len()].into();
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.state, EventState::Closed(_))
    }
}
