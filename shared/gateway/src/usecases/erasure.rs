//! Finding all that is stored of a customer, and erasing them from it.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use paylatch_domain::{
    model::*,
    rules::operations::{
        erasing,
        identity::{Customer, Identity},
    },
};
use paylatch_store::StatusIndex;

use super::acting::Deed;
use crate::{Error, Gateway};

/// No further order is begun after this. Asking again goes on with the rest.
const ERASE_FOR: Duration = Duration::from_secs(15);
const PAGE: usize = 200;
/// For the orders that have one label, for what is filed under one order, and for each kind of stray.
const MAX_PAGES: usize = 25;
/// A callback of a type that we do not use is filed under no order. This many callbacks are looked through for those.
const MAX_CALLBACKS_SEARCHED: usize = 5000;
/// If there are more than that, only those that came this near to one of the customer's orders.
const NEAR: Duration = Duration::from_mins(30);
const CALLBACKS: [StatusIndex; 2] =
    [StatusIndex { kind: Kind::Event, status: "processed" }, StatusIndex { kind: Kind::Event, status: "pending" }];

#[derive(Debug, Default)]
pub struct Erased {
    pub orders: usize,
    /// How many of their orders are left for another request.
    pub orders_left: usize,
    /// False if there were too many callbacks to look through them all.
    pub has_searched_all_callbacks: bool,
}

impl Gateway {
    pub async fn erase_customer(&self, customer: &Customer, note: &str) -> Result<Erased, Error> {
        let started = Instant::now();
        let orders = self.orders_to_erase(customer).await?;
        for order in orders.iter().filter(|order| order.billing.is_some() || order.purchase.customer().is_some()) {
            self.transact(|draft| erasing::check(draft, order)).await?;
        }
        let identity = Identity::of(customer, &orders);
        let deed = match orders.first() {
            Some(first) => self.deed(AuditAction::EraseCustomer, &first.no).of(Subject::Order(first.no.clone())),
            None => self.deed(AuditAction::EraseCustomer, ""),
        };
        // The audit trail must not name them either.
        let deed = deed.because(Some(&identity.redacted(note)));
        let mut customers: Vec<_> = orders.iter().filter_map(Customer::of).chain([customer.clone()]).collect();
        customers.sort();
        customers.dedup();
        self.erase_strays(&deed, &customers, &identity).await?;
        let has_searched_all_callbacks = orders.is_empty() || self.erase_unfiled(&deed, &orders, &identity).await?;
        let mut erased = 0;
        for order in &orders {
            self.erase_order(&deed, order, &identity).await?;
            erased += 1;
            if started.elapsed() > ERASE_FOR {
                break;
            }
        }
        Ok(Erased { orders: erased, orders_left: orders.len() - erased, has_searched_all_callbacks })
    }

    /// Those that only an alias leads to come first, because the others are how a later request finds the alias.
    async fn orders_to_erase(&self, customer: &Customer) -> Result<Vec<Order>, Error> {
        let own = self.orders_placed_by(customer).await?;
        let mut aliases: Vec<_> = own.iter().filter_map(|order| customer.alias_in(order)).collect();
        aliases.sort();
        aliases.dedup();
        let mut orders: Vec<Order> = Vec::new();
        for alias in &aliases {
            for order in self.orders_placed_by(alias).await? {
                if customer.extends_to(&order) && !own.iter().chain(&orders).any(|known| known.no == order.no) {
                    orders.push(order);
                }
            }
        }
        orders.extend(own);
        Ok(orders)
    }

    async fn orders_placed_by(&self, customer: &Customer) -> Result<Vec<Order>, Error> {
        let mut orders = Vec::new();
        let mut cursor = None;
        for _ in 0..MAX_PAGES {
            let page = self.table.labelled(customer.text(), cursor.as_deref(), PAGE).await?;
            let keys: Vec<_> =
                page.items.iter().filter_map(Label::within).map(|label| Order::key_of(&label.order_no)).collect();
            let labelled = self.table.get_many(&keys).await?;
            orders
                .extend(labelled.iter().filter_map(Order::within).filter(|order| customer.has_placed(order)).cloned());
            cursor = page.next_cursor;
            if cursor.is_none() {
                break;
            }
        }
        Ok(orders)
    }

    async fn erase_order(&self, deed: &Deed, order: &Order, identity: &Identity) -> Result<(), Error> {
        self.act(deed, |draft| erasing::erase_linked(draft, order, identity)).await?;
        if let Some(link) = &order.billing {
            self.erase_filed(deed, Subject::Subscription(link.subscription_no.clone()), identity).await?;
        }
        self.erase_filed(deed, Subject::Order(order.no.clone()), identity).await?;
        for key in erasing::entries_to_erase(order, identity) {
            self.act(deed, |draft| erasing::erase_entry(draft, &key, identity)).await?;
        }
        self.act(deed, |draft| erasing::erase_order(draft, &order.no, identity)).await
    }

    async fn erase_filed(&self, deed: &Deed, subject: Subject, identity: &Identity) -> Result<(), Error> {
        let mut cursor = None;
        for _ in 0..MAX_PAGES {
            let page = self.table.filed(subject.clone(), cursor.as_deref(), PAGE).await?;
            for item in page.items.iter().filter(|item| erasing::erased(item, identity) != **item) {
                self.act(deed, |draft| erasing::erase_filed(draft, item, identity)).await?;
            }
            cursor = page.next_cursor;
            if cursor.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// No order leads to these, so the newest are looked through.
    async fn erase_strays(&self, deed: &Deed, customers: &[Customer], identity: &Identity) -> Result<(), Error> {
        for kind in [Kind::Mirror, Kind::Audit] {
            let indexes: Vec<_> =
                StatusIndex::statuses(kind).iter().map(|status| StatusIndex { kind, status }).collect();
            let mut cursor = None;
            for _ in 0..MAX_PAGES {
                let page = self.table.list(&indexes, cursor.as_deref(), PAGE).await?;
                for item in page.items.iter().filter(|item| erasing::is_stray(item, customers, identity)) {
                    self.act(deed, |draft| erasing::erase_stray(draft, item, customers, identity)).await?;
                }
                cursor = page.next_cursor;
                if cursor.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Gives whether it has looked at every callback since their first order.
    async fn erase_unfiled(&self, deed: &Deed, orders: &[Order], identity: &Identity) -> Result<bool, Error> {
        let since = orders.iter().map(|order| order.created_at).min().unwrap_or(self.now());
        let all = since..self.now() + NEAR;
        let (_, mut is_whole) = self.table.count(CALLBACKS[0], &all, MAX_CALLBACKS_SEARCHED).await?;
        let mut pages_left = MAX_CALLBACKS_SEARCHED / PAGE + 1;
        for times in if is_whole { vec![all] } else { times_near(orders) } {
            let mut cursor = Some(String::new());
            while let Some(after) = cursor.take_if(|_| pages_left > 0) {
                let page = self.table.list_between(&CALLBACKS, &times, Some(&after), PAGE).await?;
                let is_theirs = |event: &Event| event.order_no.is_none() && identity.is_in(&event.body);
                for item in page.items.iter().filter(|item| Event::within(item).is_some_and(is_theirs)) {
                    self.act(deed, |draft| erasing::erase_filed(draft, item, identity)).await?;
                }
                pages_left -= usize::from(!page.items.is_empty());
                cursor = page.next_cursor;
            }
            is_whole &= cursor.is_none();
        }
        Ok(is_whole)
    }
}

/// The times round each order's payment and refunds, or its creation, newest first.
fn times_near(orders: &[Order]) -> Vec<Range<Timestamp>> {
    let moments = |order: &Order| {
        let paid_at = order.payment.as_ref().map_or(order.created_at, |payment| payment.paid_at);
        order.refunds.iter().map(|refund| refund.started_at).chain([paid_at]).collect::<Vec<_>>()
    };
    let mut moments: Vec<_> = orders.iter().flat_map(moments).collect();
    moments.sort_by_key(|at| std::cmp::Reverse(*at));
    moments.dedup_by(|earlier, later| later.since(*earlier) < NEAR / 2);
    moments.into_iter().take(MAX_PAGES * 4).map(|at| at - NEAR..at + NEAR).collect()
}
