//! Finding things by any id, and lists that the indexes cannot filter.

use std::time::Duration;

use futures::future::join_all;
use paylatch_domain::model::{billing::Subscription, *};
use paylatch_store::{Page, StatusIndex, cursor_after};
use tokio::time::timeout;

use crate::{Error, Gateway};

/// A filtered list looks through this many pages of this size. If that leaves it short, its cursor goes on from there.
const PAGES_SIFTED: usize = 10;
const PAGE: usize = 200;
const ASK_CHANNEL_WITHIN: Duration = Duration::from_secs(5);
/// The disputes are found among this many of the newest alerts.
const ALERTS_SEARCHED: usize = 20_000;

/// Which items of a list are wanted.
pub enum Sieve {
    /// Orders that have this product.
    Sku(Sku),
    Tasks {
        kind: Option<TaskKind>,
        system: Option<SystemName>,
    },
}

impl Gateway {
    /// Finds orders by number, `biz_ref`, customer id, email or sku, by any id from a channel, or by the id of one of their
    /// webhooks, events, tasks or cases. What has no order is given as itself.
    pub async fn search(&self, text: &str, cursor: Option<&str>, limit: usize) -> Result<Page, Error> {
        let text = text.trim();
        let spellings = self.spellings(text);
        let skus: Vec<Sku> = parsed(&spellings).collect();
        let products = self.products_by_sku(skus.iter()).await?;
        let mut page = self.table.labelled(text, cursor, limit).await?;
        // A customer's id or a reference that is also a sku is the rarer find.
        if let Some(product) = products.first().filter(|_| page.items.is_empty()) {
            let indexes =
                StatusIndex::statuses(Kind::Order).iter().map(|status| StatusIndex { kind: Kind::Order, status });
            page = self.sift(&indexes.collect::<Vec<_>>(), &Sieve::Sku(product.sku.clone()), cursor, limit).await?;
        }
        if cursor.is_none() {
            let named = self.named_by(text, &spellings).await?;
            page.items.splice(..0, named.into_iter().chain(products.into_iter().map(Item::from)));
        }
        let keys: Vec<_> = page.items.iter().flat_map(leads_of).collect();
        Ok(Page { items: self.table.get_many(&keys).await?, ..page })
    }

    /// A phone's keyboard, or a buyer's email, may have changed the letter case.
    fn spellings(&self, text: &str) -> Vec<String> {
        let lower = text.to_lowercase();
        let prefix = self.config.policy.order_prefix.as_str();
        let mut spellings = vec![text.to_owned(), lower.replacen(&prefix.to_lowercase(), prefix, 1), lower];
        spellings.dedup();
        spellings
    }

    /// The items that have this as their key or their id.
    async fn named_by(&self, text: &str, spellings: &[String]) -> Result<Vec<Item>, Error> {
        let accounts = &self.config.policy.accounts;
        let mut keys: Vec<Key> = parsed(spellings).map(|no| Order::key_of(&no)).collect();
        keys.extend(parsed(spellings).map(|no| Subscription::key_of(&no)));
        keys.extend(parsed(spellings).map(|key| Case::key_of(&key)));
        keys.extend(parsed(spellings).map(|key| Task::key_of(&key)));
        keys.extend(parsed(spellings).map(|key| Mirror::key_of(&key)));
        keys.extend(parsed(spellings).map(|key| Claim::key_of(&key)));
        for id in spellings {
            keys.extend(Delivery::order_of(id).map(|no| Order::key_of(&no)));
            keys.extend(SubscriptionEvent::place_of(id).map(|(no, _)| Subscription::key_of(&no)));
            for Account { source, .. } in accounts {
                keys.extend(ClaimKey::candidates(&source.channel, id).map(|key| Claim::key_of(&key)));
                keys.extend(id.parse().map(|id| Event::key_of(&Event::key_at(source, &id))));
            }
        }
        let claims = join_all(accounts.iter().map(|account| self.claim_known_as(&account.source, text))).await;
        keys.extend(claims.into_iter().flatten().map(|key| Claim::key_of(&key)));
        Ok(self.table.get_many(&keys).await?)
    }

    /// A channel that does not answer must not stop the search.
    async fn claim_known_as(&self, source: &Source, id: &str) -> Option<ClaimKey> {
        let answer = timeout(ASK_CHANNEL_WITHIN, self.queries(source).ok()?.attempt_known_as(&self.http, id)).await;
        let answer = answer.unwrap_or_else(|_| Err(FailureName::Timeout.into()));
        let answer = answer.inspect_err(|error| tracing::warn!(account = %source.account, %error, "the call failed"));
        Some(ClaimKey::attempt(&source.channel, &answer.ok()??))
    }

    /// A page of those items in the indexes that pass the sieve, newest first.
    pub async fn sift(
        &self,
        indexes: &[StatusIndex],
        sieve: &Sieve,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<Page, Error> {
        let mut found = Page { items: Vec::new(), next_cursor: cursor.map(str::to_owned) };
        for _ in 0..PAGES_SIFTED {
            let page = self.table.list(indexes, found.next_cursor.as_deref(), PAGE).await?;
            found.items.extend(self.passing(page.items, sieve).await?);
            found.next_cursor = page.next_cursor;
            if found.items.len() > limit {
                found.items.truncate(limit);
                found.next_cursor = found.items.last().and_then(cursor_after);
            }
            if found.items.len() == limit || found.next_cursor.is_none() {
                break;
            }
        }
        Ok(found)
    }

    async fn passing(&self, mut items: Vec<Item>, sieve: &Sieve) -> Result<Vec<Item>, Error> {
        let (kind, system) = match sieve {
            Sieve::Sku(sku) => {
                items.retain(|item| {
                    Order::within(item).is_some_and(|order| order.lines().iter().any(|line| line.sku == *sku))
                });
                return Ok(items);
            }
            Sieve::Tasks { kind, system } => (kind, system),
        };
        items.retain(|item| Task::within(item).is_some_and(|task| kind.is_none_or(|kind| task.work.kind() == kind)));
        if system.is_some() {
            let subject_of = |item: &Item| Task::within(item)?.subject().map(key_of);
            let subjects = self.table.snapshot(&items.iter().filter_map(subject_of).collect::<Vec<_>>()).await?;
            let system_of = |item: &Item| match &subjects.get(&subject_of(item)?)?.as_ref()?.item {
                Item::Order(order) => order.purchase.system.as_ref(),
                Item::Subscription(subscription) => subscription.purchase.system.as_ref(),
                _ => None,
            };
            items.retain(|item| system_of(item) == system.as_ref());
        }
        Ok(items)
    }

    /// The disputes of the last year, with their orders. The open ones come first, by their deadlines.
    pub async fn disputes(&self) -> Result<Vec<(Order, Dispute)>, Error> {
        let reports = self.table.alerts_of(TaskKind::ReportDispute, ALERTS_SEARCHED).await?;
        let reports = self.table.get_many(&reports).await?;
        let orders =
            reports.iter().filter_map(Task::within).filter_map(|task| task.order_no.as_ref().map(Order::key_of));
        let orders = self.table.get_many(&orders.collect::<Vec<_>>()).await?;
        let mut disputes = Vec::new();
        for order in orders.iter().filter_map(Order::within) {
            disputes.extend(order.disputes.iter().map(|dispute| (order.clone(), dispute.clone())));
        }
        disputes.sort_by_key(|(order, dispute)| match dispute.outcome {
            None => (false, dispute.evidence_due_at.map_or(i64::MAX, |at| at.0)),
            Some(_) => (true, -order.created_at.0),
        });
        Ok(disputes)
    }
}

fn parsed<Id: std::str::FromStr>(spellings: &[String]) -> impl Iterator<Item = Id> {
    spellings.iter().filter_map(|text| text.parse().ok())
}

fn key_of(subject: Subject) -> Key {
    match subject {
        Subject::Order(no) => Order::key_of(&no),
        Subject::Subscription(no) => Subscription::key_of(&no),
    }
}

/// What a search shows for an item that it has found.
fn leads_of(item: &Item) -> Vec<Key> {
    let subject = match item {
        Item::Label(label) => Some(Subject::Order(label.order_no.clone())),
        Item::Claim(claim) => return Vec::from_iter(claim.subject().map(key_of)),
        Item::Case(case) => return [item.key()].into_iter().chain(case.subject().map(key_of)).collect(),
        Item::Event(event) => event.subject(),
        Item::Task(task) => task.subject(),
        Item::Mirror(mirror) => mirror.latest_order_no().cloned().map(Subject::Order),
        _ => None,
    };
    vec![subject.map_or_else(|| item.key(), key_of)]
}
