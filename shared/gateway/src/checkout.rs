//! Creating, retrying, canceling and reading orders.

use paylatch_channels::{Client, SessionRequest};
use paylatch_domain::{
    model::*,
    rules::{
        checkout::{self, NewOrder, Opened, Started},
        routing::Choice,
    },
};

use crate::{Error, Gateway};

/// A request for a session.
pub struct Opening {
    pub caller: Caller,
    pub choice: Choice,
    pub client: Client,
}

impl Gateway {
    pub fn new_order_no(&self) -> OrderNo {
        self.config.policy.order_prefix.order_no(rand::random())
    }

    pub async fn create(&self, order: &NewOrder, opening: &Opening) -> Result<Receipt, Error> {
        let started = self.transact(0, |draft| checkout::create(draft, &opening.caller, order, &opening.choice));
        self.open(started.await?, opening).await
    }

    pub async fn retry(&self, order_no: &OrderNo, opening: &Opening, force: bool) -> Result<Receipt, Error> {
        let started =
            self.transact(0, |draft| checkout::retry(draft, &opening.caller, order_no, &opening.choice, force));
        self.open(started.await?, opening).await
    }

    pub async fn cancel(&self, order_no: &OrderNo) -> Result<bool, Error> {
        let token = Token(rand::random());
        self.transact(0, |draft| checkout::cancel(draft, order_no, token)).await
    }

    pub async fn order(&self, order_no: &OrderNo) -> Result<Order, Error> {
        Ok(self.table.record(order_no).await?.ok_or(Refusal::OrderNotFound)?)
    }

    async fn open(&self, started: Started, opening: &Opening) -> Result<Receipt, Error> {
        let (order, no) = match started {
            Started::Repeat(receipt) => return Ok(receipt),
            Started::Opening(order, no) => (order, no),
        };
        let opened = self.call_channel(&order, no, opening).await.inspect_err(|error| {
            tracing::warn!(order_no = %order.no, account = %order[no].source.account, %error, "no session opened");
        });
        self.transact(0, |draft| checkout::record_opening(draft, &opening.caller, &order.no, no, opened.as_ref().ok()))
            .await
    }

    async fn call_channel(&self, order: &Order, no: SessionNo, opening: &Opening) -> Result<Opened, Failure> {
        let public_url = self.config.public_url.as_ref().ok_or(FailureName::NotConfigured.with_code("public_url"))?;
        let mut own_page = public_url.at(&["pay", order.no.as_str()]);
        own_page.query_pairs_mut().append_pair("order_no", order.no.as_str());
        let return_url = order.purchase.return_url.as_deref().unwrap_or(own_page.as_str());
        let request = SessionRequest {
            order,
            session: &order[no],
            return_url,
            cancel_url: order.purchase.cancel_url.as_deref().unwrap_or(return_url),
            render_type: opening.choice.render_type,
            client: &opening.client,
        };
        self.config.channel(&order[no].source)?.open_session(&self.http, &request).await
    }
}
