//! Each item's keys in the indexes, and when it expires.

#![deny(clippy::wildcard_enum_match_arm)]

use std::{fmt::Display, time::Duration};

use paylatch_domain::model::*;

use crate::schema::{DUE, FILE, SHELF};

/// A later release may raise a shard count and must never lower it, because readers ask every shard. A shard takes
/// about 1,000 writes a second, and these counts keep each under 500 at 1,000 orders a second.
pub(crate) const DUE_SHARDS: u8 = 16;
const STATUS_SHARDS: u8 = 4;
const BUSY_STATUS_SHARDS: u8 = 8;
/// The shard for tasks that send an alert. There are few, and a shard of their own lets the sweeper watch them.
pub(crate) const ALERTS: &str = "alerts";
const KEEP_FINISHED: Duration = Duration::from_hours(90 * 24);
const KEEP_DISPUTE_REPORTS: Duration = Duration::from_hours(366 * 24);
const KEEP_UNCONFIRMED: Duration = Duration::from_hours(7 * 24);

/// The part of the status index that lists the items of one kind and status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StatusIndex {
    pub kind: Kind,
    pub status: &'static str,
}

pub const LEDGER: StatusIndex = StatusIndex { kind: Kind::Entry, status: "booked" };
/// The outages that have been alerted and are not over.
pub const OUTAGES: StatusIndex = StatusIndex { kind: Kind::Outage, status: "open" };

impl StatusIndex {
    /// The statuses that items of this kind are listed by.
    pub fn statuses(kind: Kind) -> &'static [&'static str] {
        match kind {
            Kind::Order => <OrderStatus as strum::VariantNames>::VARIANTS,
            Kind::Event => &["pending", "processed"],
            Kind::Task => &["pending", "processing", "succeeded", "failed", "withdrawn"],
            Kind::Case => &["open", "resolved"],
            Kind::Product => &["active", "inactive"],
            Kind::Promotion => &["active", "inactive"],
            Kind::CodeBatch => &["issued", "revoked"],
            Kind::Subscription => &["incomplete", "trialing", "active", "past_due", "ended"],
            Kind::Mirror => &["pending", "unowned", "unknown_product"],
            Kind::Entry => &[LEDGER.status],
            Kind::Outage => &[OUTAGES.status],
            Kind::Audit => &["recorded"],
            Kind::Nonce
            | Kind::FileEntry
            | Kind::Subscriber
            | Kind::Pace
            | Kind::ReceiptQuota
            | Kind::Counter
            | Kind::RedemptionCode
            | Kind::Request
            | Kind::Reconciliation
            | Kind::Batch
            | Kind::Stated
            | Kind::Usage
            | Kind::Reservation
            | Kind::Cursor
            | Kind::Claim
            | Kind::Label => &[],
        }
    }

    pub fn of(item: &Item) -> Option<Self> {
        let (kind, status) = match item {
            Item::Order(order) => (Kind::Order, order.status().into()),
            Item::Event(event) => (Kind::Event, event_status(event)),
            // Each subscription always has one of these waiting, which would crowd out the work that is owed.
            Item::Task(task) if task.work.kind() == TaskKind::RunSubscription => return None,
            Item::Task(task) => (Kind::Task, task_status(task)),
            Item::Case(case) => (Kind::Case, case_status(case)),
            Item::Product(product) => (Kind::Product, if product.active { "active" } else { "inactive" }),
            Item::Promotion(promotion) => (Kind::Promotion, if promotion.active { "active" } else { "inactive" }),
            Item::CodeBatch(batch) => (Kind::CodeBatch, if batch.revoked_at.is_some() { "revoked" } else { "issued" }),
            Item::Subscription(subscription) => (Kind::Subscription, subscription.announced.0.into()),
            // The others are found through their orders.
            Item::Mirror(mirror) if !Self::statuses(Kind::Mirror).contains(&mirror.state.into()) => return None,
            Item::Mirror(mirror) => (Kind::Mirror, mirror.state.into()),
            Item::Entry(_) => return Some(LEDGER),
            Item::Outage(outage) => return (outage.state == OutageState::Alerted).then_some(OUTAGES),
            Item::Audit(_) => (Kind::Audit, "recorded"),
            Item::Nonce(_)
            | Item::FileEntry(_)
            | Item::Subscriber(_)
            | Item::Pace(_)
            | Item::ReceiptQuota(_)
            | Item::Counter(_)
            | Item::RedemptionCode(_)
            | Item::Request(_)
            | Item::Reconciliation(_)
            | Item::Batch(_)
            | Item::Stated(_)
            | Item::Usage(_)
            | Item::Reservation(_)
            | Item::Cursor(_)
            | Item::Claim(_)
            | Item::Label(_) => return None,
        };
        Some(Self { kind, status })
    }

    fn shards(self) -> u8 {
        match (self.kind, self.status) {
            (Kind::Product | Kind::Outage | Kind::Promotion | Kind::CodeBatch | Kind::Audit, _) => 1,
            (Kind::Task, "pending" | "processing") | (Kind::Event, "processed") => BUSY_STATUS_SHARDS,
            _ => STATUS_SHARDS,
        }
    }

    pub(crate) fn partition(self, shard: impl Display) -> String {
        // A running task stays listed as pending, which saves two index writes on every try.
        let status = if self.status == "processing" { "pending" } else { self.status };
        format!("{}#{status}#{shard}", self.kind)
    }

    pub(crate) fn partitions(self) -> impl Iterator<Item = String> {
        let alerts = (self.kind == Kind::Task).then(|| self.partition(ALERTS));
        (0..self.shards()).map(move |shard| self.partition(shard)).chain(alerts)
    }
}

pub fn event_status(event: &Event) -> &'static str {
    if event.is_closed() { "processed" } else { "pending" }
}

pub fn case_status(case: &Case) -> &'static str {
    if case.resolution.is_some() { "resolved" } else { "open" }
}

pub fn task_status(task: &Task) -> &'static str {
    match task.state {
        TaskState::Due(_) | TaskState::Parked => "pending",
        TaskState::Leased { .. } => "processing",
        TaskState::Succeeded(_) => "succeeded",
        TaskState::Failed => "failed",
        TaskState::Withdrawn(_) => "withdrawn",
    }
}

/// The time with leading zeros, so that sorting as text sorts by time.
pub(crate) fn sortable(time: Timestamp) -> String {
    format!("{:015}", time.0.max(0))
}

/// The time that a sort key starts with.
pub(crate) fn time_of(sort_key: &str) -> Option<Timestamp> {
    sort_key.split('-').next()?.parse().ok().map(Timestamp)
}

/// The partition of the `file` index that holds the subject's events, tasks and cases.
pub(crate) fn subject_file(subject: Subject) -> String {
    match subject {
        Subject::Order(order_no) => format!("order#{order_no}"),
        Subject::Subscription(no) => format!("subscription#{no}"),
    }
}

pub(crate) fn label_file(text: &Digest) -> String {
    format!("label#{text}")
}

/// The parts of a ledger entry that its sort key repeats, so that totals can be read from the index alone.
#[derive(Debug, Clone, PartialEq)]
pub struct Figure {
    pub at: Timestamp,
    pub kind: EntryKind,
    pub channel: Method,
    pub amount: Money,
}

impl Figure {
    fn write(Entry { kind, source, amount, .. }: &Entry) -> String {
        format!("{kind} {} {} {}", source.channel, amount.minor(), amount.currency())
    }

    pub(crate) fn read(rank: &str) -> Option<Self> {
        let [place, kind, channel, minor, currency] = rank.split(' ').collect::<Vec<_>>().try_into().ok()?;
        let amount = Money::new(minor.parse().ok()?, currency.parse().ok()?).ok()?;
        Some(Self { at: time_of(place)?, kind: kind.parse().ok()?, channel: channel.parse().ok()?, amount })
    }
}

/// A subscription's sort key ends with its monthly revenue, so that totals can be read from the index alone.
pub(crate) fn revenue_of(rank: &str) -> Option<Money> {
    let [_, minor, currency] = rank.split(' ').collect::<Vec<_>>().try_into().ok()?;
    Money::new(minor.parse().ok()?, currency.parse().ok()?).ok()
}

/// The item's index keys, by attribute.
pub(crate) fn keys(key: &Key, item: &Item) -> Vec<(&'static str, String)> {
    let digest = Digest::of([key.name.as_bytes()]);
    let spread = u8::from_str_radix(&digest.as_str()[..2], 16).unwrap_or_default();
    let by_age = |time| format!("{}-{}", sortable(time), &digest.as_str()[..12]);
    let (rank, file) = match item {
        Item::Order(order) => {
            let subscription = order.billing.as_ref().map(|link| Subject::Subscription(link.subscription_no.clone()));
            (by_age(order.created_at), subscription.map(subject_file))
        }
        Item::Subscription(subscription) => {
            let since = subscription.ended.map_or(subscription.created_at, |(at, _)| at);
            let monthly = subscription.monthly_revenue();
            (format!("{} {} {}", by_age(since), monthly.minor(), monthly.currency()), None)
        }
        Item::Event(event) => (by_age(event.received_at), event.subject().map(subject_file)),
        Item::Task(task) => (by_age(task.since), task.subject().map(subject_file)),
        Item::Case(case) => {
            let transaction = case.evidence.get("transaction").map(|text| label_file(&Label::digest(text)));
            (by_age(case.opened_at), case.subject().map(subject_file).or(transaction))
        }
        Item::Entry(entry) => (format!("{} {}", by_age(entry.at), Figure::write(entry)), None),
        Item::Audit(entry) => (by_age(entry.at), entry.subject().map(subject_file)),
        Item::Label(label) if label.erased_at.is_some() => return Vec::new(),
        Item::Label(label) => (by_age(label.created_at), Some(label_file(&label.text))),
        Item::Mirror(mirror) => (by_age(mirror.created_at), None),
        Item::Outage(outage) => (by_age(outage.since), None),
        Item::Product(_) | Item::Promotion(_) => (digest.to_string(), None),
        Item::CodeBatch(batch) => (by_age(batch.created_at), None),
        Item::Nonce(_)
        | Item::FileEntry(_)
        | Item::Subscriber(_)
        | Item::Pace(_)
        | Item::ReceiptQuota(_)
        | Item::Counter(_)
        | Item::RedemptionCode(_)
        | Item::Request(_)
        | Item::Reconciliation(_)
        | Item::Batch(_)
        | Item::Stated(_)
        | Item::Usage(_)
        | Item::Reservation(_)
        | Item::Cursor(_)
        | Item::Claim(_) => return Vec::new(),
    };
    let mut keys = vec![(SHELF.sort, rank)];
    keys.extend(file.map(|file| (FILE.partition, file)));
    let partition = |status_index: StatusIndex| match Task::within(item) {
        Some(task) if task.work.kind().tells_a_person() => status_index.partition(ALERTS),
        _ => status_index.partition(spread % status_index.shards()),
    };
    keys.extend(StatusIndex::of(item).map(|status_index| (SHELF.partition, partition(status_index))));
    if let Some(due_at) = Task::within(item).and_then(Task::swept_from) {
        keys.extend([(DUE.partition, (spread % DUE_SHARDS).to_string()), (DUE.sort, sortable(due_at))]);
    }
    keys
}

/// The cursor that continues a list after this item.
pub fn cursor_after(item: &Item) -> Option<String> {
    let (_, rank) = keys(&item.key(), item).into_iter().find(|(attribute, _)| *attribute == SHELF.sort)?;
    rank.split(' ').next().map(str::to_owned)
}

fn is_unconfirmed(mirror: &Mirror) -> bool {
    matches!(mirror.state, MirrorState::Unknown | MirrorState::Invalid) && !mirror.is_notified && !mirror.is_replaced
}

/// When DynamoDB may delete the item. Orders, cases, claims and unfinished work are kept for ever.
pub(crate) fn expiry(item: &Item) -> Option<Timestamp> {
    match item {
        Item::Event(event) => match event.state {
            EventState::Closed(at) => Some(at + KEEP_FINISHED),
            EventState::Received | EventState::Waiting(_) => None,
        },
        Item::Task(task) => match task.state {
            // The list of disputes finds them through these.
            TaskState::Succeeded(at) | TaskState::Withdrawn(at) if task.work.kind() == TaskKind::ReportDispute => {
                Some(at + KEEP_DISPUTE_REPORTS)
            }
            TaskState::Succeeded(at) | TaskState::Withdrawn(at) => Some(at + KEEP_FINISHED),
            TaskState::Due(_) | TaskState::Parked | TaskState::Leased { .. } | TaskState::Failed => None,
        },
        Item::Batch(batch) => Some(batch.expires_at),
        // A token that no store has confirmed may be anything that a caller has made up.
        Item::Mirror(mirror) if is_unconfirmed(mirror) => Some(mirror.paced_until + KEEP_UNCONFIRMED),
        Item::ReceiptQuota(quota) => quota.sent.last().map(|(_, at)| *at + KEEP_UNCONFIRMED),
        Item::Label(label) => label.erased_at,
        Item::Subscriber(subscriber) => subscriber.erased_at.filter(|_| subscriber.is_empty()),
        Item::Nonce(nonce) => Some(nonce.expires_at),
        Item::Request(request) => Some(request.expires_at),
        Item::Order(_)
        | Item::Claim(_)
        | Item::Case(_)
        | Item::Product(_)
        | Item::Entry(_)
        | Item::Reconciliation(_)
        | Item::Stated(_)
        | Item::Usage(_)
        | Item::Reservation(_)
        | Item::Cursor(_)
        | Item::Outage(_)
        | Item::Promotion(_)
        | Item::Subscription(_)
        | Item::Audit(_)
        | Item::FileEntry(_)
        | Item::Pace(_)
        | Item::Mirror(_)
        | Item::Counter(_)
        | Item::CodeBatch(_)
        | Item::RedemptionCode(_) => None,
    }
}
