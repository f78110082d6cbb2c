//! One customer of one business system, with the numbers of their subscriptions.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::values::{Digest, Group, SubscriptionNo, SystemName};

pub const MAX_GROUPS: usize = 100;
/// How many subscriptions are listed once another has taken their place.
pub const MAX_EARLIER_SUBSCRIPTIONS: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subscriber {
    /// See [`Purchase::customer`](crate::model::Purchase::customer).
    #[serde(rename = "key")]
    pub key: Digest,
    /// The latest in each group, which may have ended. No other can give access.
    #[serde(rename = "latest")]
    pub latest: BTreeMap<Group, SubscriptionNo>,
    /// Newest first.
    #[serde(rename = "earlier")]
    pub earlier: Vec<SubscriptionNo>,
    /// The groups in which they have had their trial.
    #[serde(rename = "trials")]
    pub trials: BTreeSet<Group>,
}

impl Subscriber {
    /// The same as [`Purchase::customer`](crate::model::Purchase::customer).
    pub fn key_for(system: &SystemName, customer_id: &str) -> Digest {
        Digest::of([system.as_str(), customer_id])
    }

    pub(crate) fn new(key: Digest) -> Self {
        Self { key, latest: BTreeMap::new(), earlier: Vec::new(), trials: BTreeSet::new() }
    }

    pub(crate) fn make_latest(&mut self, group: &Group, no: &SubscriptionNo) {
        let replaced = self.latest.insert(group.clone(), no.clone());
        let earlier = replaced.into_iter().chain(std::mem::take(&mut self.earlier));
        self.earlier = earlier.filter(|other| other != no).take(MAX_EARLIER_SUBSCRIPTIONS).collect();
    }
}
