//! Everything that is stored, and its key.

use std::{fmt, sync::Arc};

use super::{
    billing::{Pace, Subscriber, Subscription},
    checkout::{CodeBatch, Counter, FileEntry, Product, Promotion, RedemptionCode, Usage},
    effects::{Case, Claim, Entry, Nonce, Outage, Request, Task},
    intake::Event,
    mirroring::{Mirror, ReceiptQuota},
    operators::AuditEntry,
    orders::{Label, Order},
    payments::{Cursor, Reservation},
    reconciliation::{Batch, Reconciliation, StatementMatch},
    values::{
        AccountId, BatchNo, CaseKey, ClaimKey, CounterKey, DayKey, Digest, EventKey, MirrorKey, OrderNo, OutageKey,
        PromotionCode, Sku, SlotKey, SubscriptionNo, TaskKey, UsageKey,
    },
};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub kind: Kind,
    pub name: Arc<str>,
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}#{}", self.kind, self.name)
    }
}

/// One kind of stored item.
pub trait Record: Clone + Into<Item> {
    const KIND: Kind;
    type Id;

    fn key_of(id: &Self::Id) -> Key;
    fn within(item: &Item) -> Option<&Self>;
}

macro_rules! records {
    ($($prefix:literal => $variant:ident($record:ty) by $id:ty = $id_of:expr;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString, strum::VariantArray)]
        pub enum Kind { $(#[strum(serialize = $prefix)] $variant),* }

        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        #[serde(untagged)]
        pub enum Item { $($variant(Arc<$record>)),* }

        impl Item {
            pub fn key(&self) -> Key {
                match self {
                    $(Self::$variant(record) => {
                        let id_of: fn(&$record) -> $id = $id_of;
                        <$record>::key_of(&id_of(record))
                    })*
                }
            }

            pub fn deserialize<'de, D: serde::Deserializer<'de>>(kind: Kind, stored: D) -> Result<Self, D::Error> {
                match kind {
                    $(Kind::$variant => <$record as serde::Deserialize>::deserialize(stored).map(Self::from)),*
                }
            }
        }

        $(
            impl From<$record> for Item {
                fn from(record: $record) -> Self {
                    Self::$variant(Arc::new(record))
                }
            }

            impl Record for $record {
                const KIND: Kind = Kind::$variant;
                type Id = $id;

                fn key_of(id: &$id) -> Key {
                    Key { kind: Kind::$variant, name: id.into() }
                }

                fn within(item: &Item) -> Option<&Self> {
                    if let Item::$variant(record) = item { Some(record) } else { None }
                }
            }
        )*
    };
}

// The prefix of each kind's key, its type, and the id that follows the prefix. A prefix must never change.
records! {
    "order" => Order(Order) by OrderNo = |order| order.no.clone();
    "event" => Event(Event) by EventKey = Event::key;
    "claim" => Claim(Claim) by ClaimKey = |claim| claim.key.clone();
    "task" => Task(Task) by TaskKey = |task| task.work.key();
    "case" => Case(Case) by CaseKey = |case| case.key.clone();
    "nonce" => Nonce(Nonce) by Digest = |nonce| nonce.key.clone();
    "request" => Request(Request) by Digest = |request| request.idempotency.key.clone();
    "product" => Product(Product) by Sku = |product| product.sku.clone();
    "entry" => Entry(Entry) by ClaimKey = |entry| entry.key.clone();
    "reconciliation" => Reconciliation(Reconciliation) by DayKey = |check| Reconciliation::id(&check.source.account, check.day);
    "batch" => Batch(Batch) by Digest = |batch| Batch::id(batch.run, batch.no);
    "stated" => Stated(StatementMatch) by ClaimKey = |stated| stated.key.clone();
    "usage" => Usage(Usage) by UsageKey = |usage| usage.key.clone();
    "reservation" => Reservation(Reservation) by SlotKey = |reservation| reservation.key.clone();
    "cursor" => Cursor(Cursor) by AccountId = |cursor| cursor.account.clone();
    "label" => Label(Label) by Digest = Label::id;
    "outage" => Outage(Outage) by OutageKey = |outage| outage.target.key();
    "promotion" => Promotion(Promotion) by PromotionCode = |promotion| promotion.code.folded();
    "counter" => Counter(Counter) by CounterKey = |counter| counter.key.clone();
    "code_batch" => CodeBatch(CodeBatch) by BatchNo = |batch| batch.no.clone();
    "code" => RedemptionCode(RedemptionCode) by Digest = |code| code.hash.clone();
    "subscription" => Subscription(Subscription) by SubscriptionNo = |subscription| subscription.no.clone();
    "subscriber" => Subscriber(Subscriber) by Digest = |subscriber| subscriber.key.clone();
    "pace" => Pace(Pace) by CounterKey = |pace| pace.key.clone();
    "mirror" => Mirror(Mirror) by MirrorKey = Mirror::key;
    "receipts" => ReceiptQuota(ReceiptQuota) by Digest = |quota| quota.key.clone();
    "audit" => Audit(AuditEntry) by Digest = |entry| entry.key.clone();
    "file_entry" => FileEntry(FileEntry) by Sku = |entry| entry.sku.clone();
}
