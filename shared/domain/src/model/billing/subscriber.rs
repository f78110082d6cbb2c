//! One customer of one business system, with the numbers of their subscriptions.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::values::{Digest, Group, SubscriptionNo, SystemName, Timestamp};

pub const MAX_GROUPS: usize = 100;
pub const MAX_BESIDE: usize = 100;
/// How many subscriptions are listed once another has taken their place.
pub const MAX_EARLIER_SUBSCRIPTIONS: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subscriber {
    /// See [`Purchase::customer`](crate::model::Purchase::customer).
    #[serde(rename = "key")]
    pub key: Digest,
    /// The latest in each group, which may have ended.
    #[serde(rename = "latest")]
    pub latest: BTreeMap<Group, SubscriptionNo>,
    /// Those that a source began while the customer had another in the group. No others can give access.
    #[serde(rename = "beside", default, skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<(Group, SubscriptionNo)>,
    /// Newest first.
    #[serde(rename = "earlier")]
    pub earlier: Vec<SubscriptionNo>,
    /// The groups in which they have had their trial.
    #[serde(rename = "trials")]
    pub trials: BTreeSet<Group>,
    /// When the customer was erased. The table then deletes it, unless they subscribe again first.
    #[serde(rename = "erased_at", default, skip_serializing_if = "Option::is_none")]
    pub erased_at: Option<Timestamp>,
}

impl Subscriber {
    /// The same as [`Purchase::customer`](crate::model::Purchase::customer).
    pub fn key_for(system: &SystemName, customer_id: &str) -> Digest {
        Digest::of([system.as_str(), customer_id])
    }

    pub(crate) fn new(key: Digest) -> Self {
        Self {
            key,
            latest: BTreeMap::new(),
            beside: Vec::new(),
            earlier: Vec::new(),
            trials: BTreeSet::new(),
            erased_at: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.current().next().is_none() && self.earlier.is_empty() && self.trials.is_empty()
    }

    /// All that may give access.
    pub fn current(&self) -> impl Iterator<Item = (&Group, &SubscriptionNo)> {
        self.latest.iter().chain(self.beside.iter().map(|(group, no)| (group, no)))
    }

    pub(crate) fn put_beside(&mut self, group: &Group, no: &SubscriptionNo) {
        if self.current().all(|(_, other)| other != no) {
            self.earlier.retain(|other| other != no);
            self.beside.insert(0, (group.clone(), no.clone()));
            self.beside.truncate(MAX_BESIDE);
        }
    }

    /// Lists a subscription that has ended among the earlier ones, unless it is the latest in its group.
    pub(crate) fn make_earlier(&mut self, no: &SubscriptionNo) {
        self.beside.retain(|(_, other)| other != no);
        if !self.latest.values().chain(&self.earlier).any(|other| other == no) {
            self.earlier.insert(0, no.clone());
            self.earlier.truncate(MAX_EARLIER_SUBSCRIPTIONS);
        }
    }

    pub(crate) fn make_latest(&mut self, group: &Group, no: &SubscriptionNo) {
        self.beside.retain(|(_, other)| other != no);
        let replaced = self.latest.insert(group.clone(), no.clone());
        let earlier = replaced.into_iter().chain(std::mem::take(&mut self.earlier));
        self.earlier = earlier.filter(|other| other != no).take(MAX_EARLIER_SUBSCRIPTIONS).collect();
    }
}
