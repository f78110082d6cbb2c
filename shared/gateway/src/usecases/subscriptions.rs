//! Starting, reading, changing and ending subscriptions.

use std::{cmp::Reverse, collections::BTreeSet};

use paylatch_domain::{
    model::{billing::Subscription, *},
    rules::billing::{
        changing::{self, PlanChange, Quote},
        ending::{self, When},
        gifts, mandates,
        subscribing::{self, Signup},
    },
};
use paylatch_store::Page;

use super::checkout::{CHOOSE_ON_PAGE, Opening};
use crate::{Error, Gateway};

/// A subscription's view shows this many of its newest orders and tasks.
const MAX_FILED: usize = 300;

impl Gateway {
    pub async fn subscribe(&self, signup: &Signup, opening: &Opening) -> Result<RequestResult, Error> {
        let choice = self.complete(opening);
        let is_for_page = choice.method.as_str() == CHOOSE_ON_PAGE;
        let page_of = |order_no: &OrderNo| self.pay_page(order_no, &opening.client).unwrap_or_default();
        let started = self.transact_and_keep(|draft| {
            subscribing::subscribe(draft, &opening.caller, signup, &choice, is_for_page.then_some(&page_of))
        });
        self.open(started.await?, opening, &choice).await
    }

    /// `system` is `None` for an operator. Another system's subscription is not found.
    pub async fn subscription(&self, no: &SubscriptionNo, system: Option<&SystemName>) -> Result<Subscription, Error> {
        let found: Option<Subscription> = self.table.record(no).await?;
        Ok(found
            .filter(|one| system.is_none() || one.purchase.system.as_ref() == system)
            .ok_or(Refusal::SubscriptionNotFound)?)
    }

    /// The customer's subscriptions that may give access. It takes two consistent reads.
    pub async fn latest_subscriptions(
        &self,
        system: &SystemName,
        customer_id: &str,
    ) -> Result<Vec<Subscription>, Error> {
        let subscriber: Option<Subscriber> = self.table.record(&Subscriber::key_for(system, customer_id)).await?;
        self.subscriptions(subscriber.iter().flat_map(Subscriber::current).map(|(_, no)| no.clone()).collect()).await
    }

    /// The same with the earlier ones, newest first.
    pub async fn subscriptions_of(&self, system: &SystemName, customer_id: &str) -> Result<Vec<Subscription>, Error> {
        let subscriber: Option<Subscriber> = self.table.record(&Subscriber::key_for(system, customer_id)).await?;
        let nos = subscriber.iter().flat_map(|one| one.current().map(|(_, no)| no).chain(&one.earlier));
        let mut all = self.subscriptions(nos.cloned().collect()).await?;
        all.sort_by_key(|one| Reverse((one.created_at, one.no.clone())));
        Ok(all)
    }

    async fn subscriptions(&self, nos: Vec<SubscriptionNo>) -> Result<Vec<Subscription>, Error> {
        let items = self.table.get_many(&nos.iter().map(Subscription::key_of).collect::<Vec<_>>()).await?;
        Ok(items.iter().filter_map(Subscription::within).cloned().collect())
    }

    /// Finds subscriptions by number, or by anything that finds one of their orders.
    pub async fn search_subscriptions(&self, text: &str, cursor: Option<&str>, limit: usize) -> Result<Page, Error> {
        let orders = self.search(text, cursor, limit).await?;
        let linked = orders
            .items
            .iter()
            .filter_map(Order::within)
            .filter_map(|order| Some(order.billing.as_ref()?.subscription_no.clone()));
        let named = orders.items.iter().filter_map(Subscription::within).map(|subscription| subscription.no.clone());
        let nos: BTreeSet<_> = named.chain(linked).collect();
        let items = self.table.get_many(&nos.iter().map(Subscription::key_of).collect::<Vec<_>>()).await?;
        Ok(Page { items, ..orders })
    }

    /// Its orders and its own tasks, newest first.
    pub async fn subscription_file(&self, no: &SubscriptionNo) -> Result<Page, Error> {
        Ok(self.table.subscription_file(no, MAX_FILED).await?)
    }

    pub async fn cancel_subscription(
        &self,
        no: &SubscriptionNo,
        system: Option<&SystemName>,
        when: When,
    ) -> Result<Subscription, Error> {
        let deed = self.deed(AuditAction::CancelSubscription, no).of(Subject::Subscription(no.clone()));
        let canceled = self.act(&deed, |draft| ending::cancel(draft, no, system, when)).await;
        let canceled = if system.is_some() { self.with_manage_url(no, canceled).await? } else { canceled? };
        let Some(mirrored) = &canceled.mirror else { return Ok(canceled) };
        self.wait_for_cancel(mirrored).await?;
        self.subscription(no, system).await
    }

    pub async fn resume_subscription(
        &self,
        no: &SubscriptionNo,
        system: Option<&SystemName>,
    ) -> Result<Subscription, Error> {
        self.with_manage_url(no, self.transact(|draft| ending::resume(draft, no, system)).await).await
    }

    pub async fn change_plan(&self, request: &PlanChange) -> Result<Quote, Error> {
        self.with_manage_url(&request.subscription_no, self.transact(|draft| changing::change(draft, request)).await)
            .await
    }

    pub async fn preview_change(&self, request: &PlanChange) -> Result<Quote, Error> {
        self.with_manage_url(&request.subscription_no, self.transact(|draft| changing::preview(draft, request)).await)
            .await
    }

    /// A repeat with the same `reference` gives nothing more.
    pub async fn give_free_time(
        &self,
        no: &SubscriptionNo,
        length: Interval,
        reference: &str,
    ) -> Result<Subscription, Error> {
        let order_no = self.order_no_once(no, &format!("free {reference}"));
        let deed = self.deed(AuditAction::GiveFreeDays, no).of(Subject::Subscription(no.clone()));
        self.act(&deed, |draft| gifts::give_free_time(draft, no, length, &order_no)).await
    }

    /// Makes the order on whose pay page the buyer saves another card.
    pub async fn collect_mandate(&self, no: &SubscriptionNo) -> Result<OrderNo, Error> {
        let order_no = self.new_order_no();
        self.transact(|draft| mandates::collect(draft, no, &order_no)).await.map(|()| order_no)
    }

    pub async fn can_collect_mandate(&self, no: &SubscriptionNo) -> Result<bool, Error> {
        self.transact(|draft| mandates::can_collect(draft, no)).await
    }

    /// The same order number for each repeat of a request. It is as hard to guess as the subscription's number.
    pub fn order_no_once(&self, no: &SubscriptionNo, request: &str) -> OrderNo {
        let random = u128::from_str_radix(&Digest::of([no.as_str(), request]).as_str()[..32], 16);
        self.config.policy.order_prefix.order_no(random.expect("a digest is hexadecimal"))
    }
}
