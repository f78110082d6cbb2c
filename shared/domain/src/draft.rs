//! Running a rule: [`decide`] gives it a [`Draft`], and turns what it writes there into one commit.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Commit, Snapshot, Write, model::*};

/// The time and the random number that a rule may use. The core has no other source of either.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    pub now: Timestamp,
    pub random: u64,
}

/// Why a rule stopped before it reached a decision.
#[derive(Debug, Clone, PartialEq)]
pub enum Halt {
    /// The rule needs an item that is not in the snapshot. Read it, and run the rule again.
    Unread(Key),
    /// The request is not allowed, and nothing is to be written.
    Refused(Refusal),
}

impl From<Refusal> for Halt {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

/// What a rule has decided.
#[derive(Debug)]
#[non_exhaustive]
pub struct Decision<T> {
    /// What the rule returned. It holds only once the commit has been written.
    pub result: T,
    pub commit: Commit,
    /// The order that the decision was about, for the log.
    pub order_no: Option<OrderNo>,
    /// The rules that were applied, for the log.
    pub rulings: Vec<Ruling>,
}

/// One run of a rule. The rule reads items from it and puts items in it, and nothing is stored until the caller writes
/// the resulting [`Commit`].
///
/// Every change goes through the same steps:
///
/// 1. Call [`decide`] with the items read so far, which at first are none.
/// 2. On [`Halt::Unread`], read that item, add it to the snapshot, and go back to 1.
/// 3. Write the commit in one transaction. Each write holds only if its item still has the version that was read.
/// 4. If some items have changed, read those again and go back to 1.
/// 5. Send [`Commit::wake_ups`] to the queue, and use [`Decision::result`].
///
/// A rule may therefore run several times for one request, and must recognise its own earlier commit.
///
/// ```
/// use paylatch_domain::{Halt, Moment, Snapshot, decide, model::*, rules::checkout};
///
/// # let policy = Policy::new("pl".parse()?, "global".parse()?);
/// let order_no: OrderNo = "pl_1".parse()?;
/// let moment = Moment { now: Timestamp(0), random: 7 };
/// let cancel = |snapshot: &Snapshot| {
///     decide(&policy, snapshot, moment, |draft| checkout::cancel_order(draft, &order_no, FencingToken(1)))
/// };
///
/// // The first run asks for the order.
/// let mut snapshot = Snapshot::new();
/// assert_eq!(cancel(&snapshot).unwrap_err(), Halt::Unread(Order::key_of(&order_no)));
///
/// // The table has no such order, so the second run refuses the request.
/// snapshot.insert(Order::key_of(&order_no), None);
/// assert_eq!(cancel(&snapshot).unwrap_err(), Halt::Refused(Refusal::OrderNotFound));
/// # Ok::<(), InvalidId>(())
/// ```
///
/// Each task, case and event that a rule creates belongs to the draft's current [`Subject`]. A rule sets the subject
/// when it finds its order. A rule that deals with several subjects gives each a scope of its own.
#[derive(Clone)]
pub struct Draft<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) now: Timestamp,
    pub(crate) random: u64,
    /// Who is acting, if an operator is.
    pub(crate) operator: Option<Operator>,
    subject: Option<Subject>,
    snapshot: &'a Snapshot,
    /// The items that the commit must find unchanged.
    checked: BTreeSet<Key>,
    written: BTreeMap<Key, Item>,
    rulings: Vec<Ruling>,
    /// Items that the rule is about to ask for.
    read_ahead: Vec<Key>,
}

/// Runs the rule once against the snapshot. [`Draft`] describes the loop around it.
pub fn decide<T>(
    policy: &Policy,
    snapshot: &Snapshot,
    moment: Moment,
    rule: impl FnOnce(&mut Draft<'_>) -> Result<T, Halt>,
) -> Result<Decision<T>, Halt> {
    decide_reading_ahead(policy, snapshot, moment, &mut Vec::new(), rule)
}

/// The same as [`decide`]. If the rule halts for one of several items that it needs, `read_ahead` is set to them all, so
/// that the caller can read them in one call.
pub fn decide_reading_ahead<T>(
    policy: &Policy,
    snapshot: &Snapshot,
    Moment { now, random }: Moment,
    read_ahead: &mut Vec<Key>,
    rule: impl FnOnce(&mut Draft<'_>) -> Result<T, Halt>,
) -> Result<Decision<T>, Halt> {
    let mut draft = Draft {
        policy,
        now,
        random,
        operator: None,
        subject: None,
        snapshot,
        checked: BTreeSet::new(),
        written: BTreeMap::new(),
        rulings: Vec::new(),
        read_ahead: Vec::new(),
    };
    let result = rule(&mut draft).inspect_err(|_| *read_ahead = std::mem::take(&mut draft.read_ahead))?;

    let order_no = draft.subject_order_no();
    let Draft { mut checked, written, rulings, .. } = draft;
    let stored = |key: &Key| snapshot.get(key).and_then(Option::as_ref);
    let write = |key: Key, item| Write { expected: stored(&key).map(|stored| stored.version), key, item };
    let mut writes = Vec::new();
    for (key, item) in written {
        if stored(&key).is_none_or(|stored| stored.item != item) {
            checked.remove(&key);
            writes.push(write(key, Some(item)));
        }
    }
    if !writes.is_empty() {
        writes.extend(checked.into_iter().map(|key| write(key, None)));
    }
    Ok(Decision { result, commit: Commit { writes }, order_no, rulings })
}

/// Reading and writing.
impl Draft<'_> {
    /// Reads an item. The commit fails if the item has changed since.
    pub(crate) fn read<R: Record>(&mut self, id: &R::Id) -> Result<Option<R>, Halt> {
        self.checked.insert(R::key_of(id));
        self.read_unchecked(id)
    }

    /// Reads an item that may change before the commit without making the decision wrong.
    pub(crate) fn read_unchecked<R: Record>(&self, id: &R::Id) -> Result<Option<R>, Halt> {
        let key = R::key_of(id);
        if self.snapshot.contains_key(&key) || self.written.contains_key(&key) {
            Ok(self.assume_absent(id))
        } else {
            Err(Halt::Unread(key))
        }
    }

    /// The same as [`Self::read_unchecked`], for several items at once.
    pub(crate) fn read_all_unchecked<R: Record>(&mut self, ids: &[R::Id]) -> Result<Vec<Option<R>>, Halt> {
        self.read_ahead = ids.iter().map(R::key_of).filter(|key| !self.snapshot.contains_key(key)).collect();
        ids.iter().map(|id| self.read_unchecked(id)).collect()
    }

    /// Gives the item if it has been read or put, and otherwise assumes that it does not exist. That saves a read for
    /// an item that is nearly always new.
    ///
    /// The caller must then put the item. If it does exist, the commit fails, and the next run of the rule sees it.
    pub(crate) fn assume_absent<R: Record>(&self, id: &R::Id) -> Option<R> {
        let key = R::key_of(id);
        let stored = || Some(&self.snapshot.get(&key)?.as_ref()?.item);
        self.written.get(&key).or_else(stored).and_then(R::within).cloned()
    }

    /// Makes the commit fail if an item that has been read unchecked has changed since.
    pub(crate) fn rely_on(&mut self, record: impl Record) {
        self.checked.insert(Into::<Item>::into(record).key());
    }

    /// Reads an order that must exist.
    pub(crate) fn order(&mut self, order_no: &OrderNo) -> Result<Order, Halt> {
        Ok(self.read(order_no)?.ok_or(Refusal::OrderNotFound)?)
    }

    pub(crate) fn put(&mut self, record: impl Record) {
        self.put_item(record.into());
    }

    pub(crate) fn put_item(&mut self, item: Item) {
        self.written.insert(item.key(), item);
    }

    /// Reads an item of any kind as it is stored, for a rule that will put it.
    pub(crate) fn read_item(&self, key: &Key) -> Result<Option<Item>, Halt> {
        let stored = self.snapshot.get(key).ok_or_else(|| Halt::Unread(key.clone()))?;
        Ok(stored.as_ref().map(|stored| stored.item.clone()))
    }

    /// The keys of the items that have been put, and are not as they were stored.
    pub(crate) fn changed(&self) -> impl Iterator<Item = &Key> {
        self.written.iter().filter(|(key, item)| self.as_stored(key) != Some(*item)).map(|(key, _)| key)
    }

    /// Those same items, each as it is stored and as it will be.
    pub(crate) fn changes(&self) -> impl Iterator<Item = (Option<&Item>, &Item)> {
        self.changed().map(|key| (self.as_stored(key), &self.written[key]))
    }

    fn as_stored(&self, key: &Key) -> Option<&Item> {
        Some(&self.snapshot.get(key)?.as_ref()?.item)
    }

    pub(crate) fn operator_name(&self) -> Option<OperatorName> {
        self.operator.as_ref().map(|operator| operator.name.clone())
    }

    /// Lets the commit succeed even if what was read has changed. This is for a commit that decides nothing, such as one
    /// that only takes a lease: the commit that finishes the task checks again.
    pub(crate) fn drop_read_checks(&mut self) {
        self.checked.clear();
    }

    /// An upper bound on how many items the commit holds so far.
    pub(crate) fn size(&self) -> usize {
        self.written.len() + self.checked.iter().filter(|key| !self.written.contains_key(key)).count()
    }

    /// Records that a rule was applied, for the log.
    pub(crate) fn note(&mut self, ruling: Ruling) {
        self.rulings.push(ruling);
    }
}

/// The subject.
impl Draft<'_> {
    /// Sets the subject for the rest of the current scope.
    pub(crate) fn set_subject(&mut self, subject: Option<Subject>) {
        self.subject = subject;
    }

    /// Runs `rule` in a new scope that starts with this subject, and then restores the present one.
    pub(crate) fn scoped<T>(&mut self, subject: Option<Subject>, rule: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.subject, subject);
        let result = rule(self);
        self.subject = outer;
        result
    }

    pub(crate) fn subject(&self) -> Option<&Subject> {
        self.subject.as_ref()
    }

    /// The subject as an item stores it.
    pub(crate) fn subject_order_no(&self) -> Option<OrderNo> {
        self.subject.as_ref()?.order_no().cloned()
    }

    /// Reads an order and, if it exists, makes it the subject.
    pub(crate) fn find_order_as_subject(&mut self, order_no: &OrderNo) -> Result<Option<Order>, Halt> {
        let order = self.read::<Order>(order_no)?;
        if order.is_some() {
            self.set_subject(Some(Subject::Order(order_no.clone())));
        }
        Ok(order)
    }

    /// Reads an order that must exist, and makes it the subject.
    pub(crate) fn order_as_subject(&mut self, order_no: &OrderNo) -> Result<Order, Halt> {
        Ok(self.find_order_as_subject(order_no)?.ok_or(Refusal::OrderNotFound)?)
    }
}
