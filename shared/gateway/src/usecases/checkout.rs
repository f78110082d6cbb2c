//! Creating, retrying, canceling and reading orders.

use std::time::Duration;

use paylatch_channels::{Client, SessionRequest};
use paylatch_domain::{
    Snapshot,
    model::*,
    rules::checkout::{self, Cancellation, NewOrder, Opened, Started, pricing::Basket, routing::Choice},
};
use paylatch_store::Page;
use tokio::time::{Instant, timeout_at};

use crate::{Error, Gateway, runtime::metrics::Metric};

/// The time for all the accounts that one request tries. API Gateway gives a request 30 seconds.
const OPEN_WITHIN: Duration = Duration::from_secs(24);
/// With less than this left, no further account is tried.
const WORTH_TRYING: Duration = Duration::from_secs(3);

const MAX_READS_FOR_PAGE: usize = 50;

/// The `method` that opens no session, and sends the buyer to the pay page.
pub(crate) const CHOOSE_ON_PAGE: &str = "checkout";

/// A request for a session.
pub struct Opening {
    pub caller: Caller,
    pub choice: Choice,
    pub client: Client,
    /// The buyer is on our pay page, and comes back to it.
    pub from_pay_page: bool,
}

impl Gateway {
    pub fn new_order_no(&self) -> OrderNo {
        self.config.policy.order_prefix.order_no(rand::random())
    }

    /// Creates an order for one product.
    pub async fn create(&self, order: &NewOrder, opening: &Opening) -> Result<RequestResult, Error> {
        self.create_basket(order, &Basket::default(), opening).await
    }

    pub async fn create_basket(
        &self,
        order: &NewOrder,
        basket: &Basket,
        opening: &Opening,
    ) -> Result<RequestResult, Error> {
        if opening.choice.method.as_str() == CHOOSE_ON_PAGE {
            let caller = &opening.caller;
            let url = self.pay_page(&order.order_no, &opening.client)?;
            return self
                .transact(|draft| {
                    checkout::create_basket_for_page(draft, caller, (order, basket), opening.choice.currency, &url)
                })
                .await;
        }
        let mut choice = self.complete(opening);
        let (started, kept) = self
            .transact_and_keep(|draft| checkout::create_basket(draft, &opening.caller, order, basket, &choice))
            .await?;
        // A price that the caller has checked must not change with the account.
        if let (Some(_), Started::Opening(order, no)) = (order.expected_minor, &started) {
            choice.currency = Some(order[*no].price.currency());
        }
        self.open((started, kept), opening, &choice).await
    }

    pub async fn retry(&self, order_no: &OrderNo, opening: &Opening, force: bool) -> Result<RequestResult, Error> {
        if opening.choice.method.as_str() == CHOOSE_ON_PAGE {
            let url = self.pay_page(order_no, &opening.client)?;
            return self.transact(|draft| checkout::retry_on_page(draft, order_no, &url)).await;
        }
        let choice = self.complete(opening);
        let started = self.transact_and_keep(|draft| checkout::retry(draft, &opening.caller, order_no, &choice, force));
        self.open(started.await?, opening, &choice).await
    }

    pub async fn cancel_order(&self, order_no: &OrderNo) -> Result<Cancellation, Error> {
        let token = FencingToken(rand::random());
        self.transact(|draft| checkout::cancel_order(draft, order_no, token)).await
    }

    pub async fn order(&self, order_no: &OrderNo) -> Result<Order, Error> {
        Ok(self.table.record(order_no).await?.ok_or(Refusal::OrderNotFound)?)
    }

    /// A page of the wanted orders among those that have this reference, customer id or email, newest first. It reads on
    /// past the others, so that its cursor does not tell of them.
    pub async fn labelled_orders(
        &self,
        text: &str,
        is_wanted: impl Fn(&Order) -> bool,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<Page, Error> {
        let mut page = Page { items: Vec::new(), next_cursor: cursor.map(str::to_owned) };
        for _ in 0..MAX_READS_FOR_PAGE {
            let labels = self.table.labelled(text, page.next_cursor.as_deref(), limit - page.items.len()).await?;
            let keys = labels.items.iter().filter_map(Label::within).map(|label| Order::key_of(&label.order_no));
            let orders = self.table.get_many(&keys.collect::<Vec<_>>()).await?;
            page.items.extend(orders.into_iter().filter(|item| Order::within(item).is_some_and(&is_wanted)));
            page.next_cursor = labels.next_cursor;
            if page.next_cursor.is_none() || page.items.len() >= limit {
                break;
            }
        }
        Ok(page)
    }

    pub(super) fn pay_page(&self, order_no: &OrderNo, client: &Client) -> Result<String, Refusal> {
        let mut url = self.config.own_url(&["pay", order_no.as_str()]).map_err(|_| Refusal::NoAccount)?;
        if let Some(locale) = &client.locale {
            url.query_pairs_mut().append_pair("lang", locale.as_str());
        }
        Ok(url.into())
    }

    pub(super) fn complete(&self, Opening { choice, client, .. }: &Opening) -> Choice {
        let failing = self.suspects.failing_accounts();
        Choice { client: client.fields(), turn: self.round_robin.next(choice), failing, ..choice.clone() }
    }

    /// Calls the channel, and falls back to other accounts if it fails. The core limits how many are tried.
    pub(super) async fn open(
        &self,
        (mut started, mut kept): (Started, Snapshot),
        opening: &Opening,
        choice: &Choice,
    ) -> Result<RequestResult, Error> {
        let caller = &opening.caller;
        let http_timeout = self.config.policy.timing.http_timeout;
        let deadline = Instant::now() + OPEN_WITHIN.max(http_timeout);
        let mut tried = Vec::new();
        loop {
            let (order, no) = match started {
                Started::Repeat(receipt) => return Ok(receipt),
                Started::Opening(order, no) => (order, no),
            };
            let call =
                timeout_at(deadline.min(Instant::now() + http_timeout), self.call_channel(&order, no, choice, opening));
            let opened = call.await.unwrap_or(Err(FailureName::Timeout.into()));
            let failure = opened.as_ref().err().map(|error| self.opening_failure(&order, no, caller, error));
            let target = Target::Account(order[no].source.clone());
            match &failure {
                Some(failure) if failure.kind == FailureKind::Temporary => self.suspects.add(&target),
                _ => self.suspects.clear(&target),
            }
            tried.push(no);
            if failure.is_some() && Instant::now() + WORTH_TRYING < deadline {
                kept.clear();
                let next = self.transact(|draft| {
                    let next = checkout::fall_back(draft, caller, &order.no, &tried, choice)?;
                    checkout::record_cause(draft, &order.no, no, failure.as_ref()).map(|()| next)
                });
                if let Some(next) = next.await? {
                    started = next;
                    continue;
                }
            }
            let receipt = self.transact_from(kept, |draft| {
                let receipt = checkout::record_opening(draft, caller, &order.no, no, opened.as_ref().ok())?;
                checkout::record_cause(draft, &order.no, no, failure.as_ref()).map(|()| receipt)
            });
            return receipt.await;
        }
    }

    /// Logs and counts the failure, and has the channel say what it means.
    fn opening_failure(&self, order: &Order, no: SessionNo, caller: &Caller, error: &Failure) -> OpeningFailure {
        let source = &order[no].source;
        let kind = self.config.channel(source).map_or(FailureKind::Permanent, |channel| channel.failure_kind(error));
        let retryable = kind == FailureKind::Temporary;
        tracing::warn!(order_no = %order.no, account = %source.account, %error, retryable, "no session opened");
        Metric::FailedCalls.count();
        OpeningFailure { error: error.clone(), kind, request: caller.id() }
    }

    async fn call_channel(
        &self,
        order: &Order,
        no: SessionNo,
        choice: &Choice,
        Opening { client, from_pay_page, .. }: &Opening,
    ) -> Result<Opened, Failure> {
        let source = &order[no].source;
        let render_type = self.config.policy.account(source).and_then(|account| choice.render_type_at(account).ok());
        let page_with = |name, value| {
            let mut url = self.config.own_url(&["pay", order.no.as_str()])?;
            let lang = client.locale.iter().filter(|_| *from_pay_page).map(|locale| ("lang", locale.as_str()));
            url.query_pairs_mut().append_pair(name, value).extend_pairs(lang);
            Ok::<String, Failure>(url.into())
        };
        let after_paying = page_with("order_no", order.no.as_str())?;
        let to_choose = page_with("choose", "1")?;
        let return_url = order.purchase.return_url.as_ref().filter(|_| !from_pay_page).unwrap_or(&after_paying);
        let cancel_url =
            if *from_pay_page { &to_choose } else { order.purchase.cancel_url.as_ref().unwrap_or(return_url) };
        let request = SessionRequest {
            order,
            session: &order[no],
            return_url,
            cancel_url,
            callback_url: &self.config.callback_url(source)?,
            render_type: render_type.ok_or(FailureName::NotConfigured)?,
            client,
            now: self.http.now(),
        };
        self.config.channel(source)?.open_session(&self.http, &request).await
    }
}
