//! A decision in the making: reads come from a snapshot, writes gather into one commit.
//!
//! The caller's loop is the same for every decision. On [`Halt::Unread`], read that key and decide again. Write the
//! commit; if some keys have moved, read those and decide again.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Commit, Snapshot, Write, model::*};

/// The time and chance that a decision is given.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    pub now: Timestamp,
    pub random: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Halt {
    Unread(Key),
    Refused(Refusal),
}

impl From<Refusal> for Halt {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

#[derive(Debug)]
pub struct Decision<T> {
    /// True only once the commit is written.
    pub result: T,
    pub commit: Commit,
    pub order_no: Option<OrderNo>,
    pub rulings: Vec<Ruling>,
}

pub struct Draft<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) now: Timestamp,
    pub(crate) random: u64,
    /// The order last read. Events, tasks and cases are filed under it.
    pub(crate) order_no: Option<OrderNo>,
    snapshot: &'a Snapshot,
    relied_on: BTreeSet<Key>,
    written: BTreeMap<Key, Item>,
    rulings: Vec<Ruling>,
}

pub fn decide<T>(
    policy: &Policy,
    snapshot: &Snapshot,
    Moment { now, random }: Moment,
    rule: impl FnOnce(&mut Draft<'_>) -> Result<T, Halt>,
) -> Result<Decision<T>, Halt> {
    let (relied_on, written, rulings) = Default::default();
    let mut draft = Draft { policy, now, random, order_no: None, snapshot, relied_on, written, rulings };
    let result = rule(&mut draft)?;

    let Draft { mut relied_on, written, order_no, rulings, .. } = draft;
    let stored = |key: &Key| snapshot.get(key).and_then(Option::as_ref);
    let write = |key: Key, item| Write { expected: stored(&key).map(|stored| stored.version), key, item };
    let mut writes = Vec::new();
    for (key, item) in written {
        if stored(&key).is_none_or(|stored| stored.item != item) {
            relied_on.remove(&key);
            writes.push(write(key, Some(item)));
        }
    }
    if !writes.is_empty() {
        writes.extend(relied_on.into_iter().map(|key| write(key, None)));
    }
    Ok(Decision { result, commit: Commit { writes }, order_no, rulings })
}

impl Draft<'_> {
    /// Reads an item, and has the commit check that it has not moved.
    pub(crate) fn read<R: Record>(&mut self, id: &R::Id) -> Result<Option<R>, Halt> {
        self.relied_on.insert(R::key_of(id));
        self.glance(id)
    }

    /// Reads an item that may move without spoiling the decision.
    pub(crate) fn glance<R: Record>(&self, id: &R::Id) -> Result<Option<R>, Halt> {
        let key = R::key_of(id);
        if self.snapshot.contains_key(&key) || self.written.contains_key(&key) {
            Ok(self.presume(id))
        } else {
            Err(Halt::Unread(key))
        }
    }

    /// Takes an unread item to be absent, which saves a read for what is nearly always new. Sound only if the caller
    /// then puts it: should it exist after all, the commit fails and the next decision sees it.
    pub(crate) fn presume<R: Record>(&self, id: &R::Id) -> Option<R> {
        let key = R::key_of(id);
        let stored = || Some(&self.snapshot.get(&key)?.as_ref()?.item);
        self.written.get(&key).or_else(stored).and_then(R::within).cloned()
    }

    pub(crate) fn put(&mut self, record: impl Record) {
        let item: Item = record.into();
        self.written.insert(item.key(), item);
    }

    pub(crate) fn find_order(&mut self, order_no: &OrderNo) -> Result<Option<Order>, Halt> {
        let order = self.read::<Order>(order_no)?;
        if order.is_some() {
            self.order_no = Some(order_no.clone());
        }
        Ok(order)
    }

    pub(crate) fn order(&mut self, order_no: &OrderNo) -> Result<Order, Halt> {
        Ok(self.find_order(order_no)?.ok_or(Refusal::OrderNotFound)?)
    }

    /// Drops the checks on what was read. For a commit that only takes a lease, whose later finish checks again.
    pub(crate) fn rely_on_nothing(&mut self) {
        self.relied_on.clear();
    }

    /// How many items the commit holds so far, at most.
    pub(crate) fn size(&self) -> usize {
        self.written.len() + self.relied_on.iter().filter(|key| !self.written.contains_key(key)).count()
    }

    pub(crate) fn note(&mut self, ruling: Ruling) {
        self.rulings.push(ruling);
    }
}
