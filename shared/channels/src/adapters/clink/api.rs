//! Calls to Clink.

use async_trait::async_trait;
use paylatch_domain::{model::*, rules::checkout::Opened};
use reqwest::{Method, StatusCode};
use serde::Serialize;
use serde_json::value::RawValue;
use url::Url;

use super::{Clink, wire::Object};
use crate::{
    Channel, Queries, SessionRequest,
    transport::{
        http::{Http, Repeat},
        json::unreadable,
        signature,
    },
};

const PAGE_SIZE: usize = 50;
const MAX_PAGES: usize = 100;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Checkout<'a> {
    original_amount: Box<RawValue>,
    original_currency: Currency,
    merchant_reference_id: &'a OrderNo,
    #[serde(skip_serializing_if = "Option::is_none")]
    reference_customer_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    customer_email: Option<&'a str>,
    ui_mode: &'static str,
    success_url: &'a str,
    cancel_url: &'a str,
    /// A promotion code lowers what is collected without showing in the amount check.
    allow_promotion_codes: bool,
    #[serde(flatten)]
    goods: Goods<'a>,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Goods<'a> {
    Once { price_data_list: [Line<'a>; 1] },
    Plan { product_id: &'a ProductRef, price_id: &'a ProductRef },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    name: &'a str,
    unit_amount: Box<RawValue>,
    quantity: u32,
    currency: Currency,
}

/// Major units as a JSON number, digit for digit.
pub(super) fn number(money: Money) -> Box<RawValue> {
    RawValue::from_string(money.major().normalize().to_string()).expect("a decimal is a JSON number")
}

impl Clink {
    pub(super) async fn create_checkout(&self, http: &Http, request: &SessionRequest<'_>) -> Result<Opened, Failure> {
        let order = request.order;
        let price = request.session.price;
        let purchase = &request.order.purchase;
        let (unit, quantity) = request.line();
        self.check_price(unit).map_err(|_| FailureName::ChannelRefused.with_code("too_fine"))?;
        // Clink refuses two identifiers that it has filed under different customers, so it gets only one. For an
        // unsigned order it gets neither, since anyone could name another buyer.
        let [customer_id, customer_email] = [&purchase.customer_id, &purchase.customer_email]
            .map(|named| named.as_deref().filter(|_| purchase.system.is_some()));
        let customer_email = customer_email.filter(|_| customer_id.is_none());
        let anonymous = customer_email.is_none().then_some(order.no.as_str());
        let line = Line { name: &order.subject, unit_amount: number(unit), quantity, currency: unit.currency() };
        let (goods, price) = match request.session.purpose {
            Purpose::Mirrored => self.plan_for(order, price).ok_or(FailureName::NotConfigured.with_code("prices"))?,
            _ => (Goods::Once { price_data_list: [line] }, price),
        };
        let checkout = Checkout {
            original_amount: number(price),
            original_currency: price.currency(),
            merchant_reference_id: &order.no,
            reference_customer_id: customer_id.or(anonymous),
            customer_email,
            ui_mode: "hostedPage",
            success_url: request.return_url,
            cancel_url: request.cancel_url,
            allow_promotion_codes: false,
            goods,
        };
        let created = self.post(http, &["checkout", "session"], &checkout).await?;
        Ok(Opened {
            reference: created.id("sessionId").ok_or_else(|| unreadable("sessionId"))?,
            render: Render::Redirect { url: created.web_page("url")?.into() },
            expires_at: created.time("expireTime"),
        })
    }

    /// Clink wants the plan's full price even with a trial.
    fn plan_for(&self, order: &Order, price: Money) -> Option<(Goods<'_>, Money)> {
        let link = order.billing.as_ref()?;
        let ids = self.prices.get(&link.plan.sku)?;
        let price_id = if link.role == OrderRole::Trial { ids.trial_price_id.as_ref()? } else { &ids.price_id };
        Some((Goods::Plan { product_id: &ids.product_id, price_id }, Money::find(&link.plan.totals, price.currency())?))
    }

    /// Every order that passes the filter, and others too if Clink ignores it.
    pub(super) async fn orders(&self, http: &Http, (filter, value): (&str, &str)) -> Result<Vec<Object>, Failure> {
        let mut orders = Vec::new();
        for page in 1..=MAX_PAGES {
            let mut url = self.base_url.at(&["order"]);
            url.query_pairs_mut()
                .append_pair(filter, value)
                .append_pair("pageNum", &page.to_string())
                .append_pair("pageSize", &PAGE_SIZE.to_string());
            let reply = self.call(http, url, None).await?.ok_or(FailureName::ChannelRefused.with_code(404))?;
            let rows: Vec<Object> = reply.get("rows").ok_or_else(|| unreadable("rows"))?;
            let count = rows.len();
            orders.extend(rows);
            // Trust the total where there is one: a page may be shorter than we asked.
            if count == 0 || reply.get::<usize>("total").map_or(count < PAGE_SIZE, |total| orders.len() >= total) {
                return Ok(orders);
            }
        }
        Err(unreadable("too_many_orders"))
    }

    pub(super) async fn post(&self, http: &Http, path: &[&str], body: &impl Serialize) -> Result<Object, Failure> {
        let body = serde_json::to_vec(body).expect("a request holds only strings and numbers");
        let reply = self.call(http, self.base_url.at(path), Some(body)).await?;
        reply.ok_or(FailureName::ChannelRefused.with_code(404))?.get("data").ok_or_else(|| unreadable("data"))
    }

    pub(super) async fn get(&self, http: &Http, path: &[&str]) -> Result<Option<Object>, Failure> {
        let reply = self.call(http, self.base_url.at(path), None).await?;
        reply.map(|reply| reply.get("data").ok_or_else(|| unreadable("data"))).transpose()
    }

    /// `None` for "not found". Success takes both a 2xx and `code: 200`, since failures also come as HTTP 200.
    async fn call(&self, http: &Http, url: Url, body: Option<Vec<u8>>) -> Result<Option<Object>, Failure> {
        // Clink has no idempotency key, so a repeat would open a second checkout.
        let (method, repeat) = if body.is_some() { (Method::POST, Repeat::Never) } else { (Method::GET, Repeat::Safe) };
        let reply = http.request(repeat, method, url, |request| {
            let now_ms = signature::now().0;
            let request = request.header("x-api-key", self.secret_key.expose()).header("x-timestamp", now_ms);
            match body {
                Some(body) => request.header("content-type", "application/json").body(body),
                None => request,
            }
        });
        let reply = reply.await?;
        let envelope = serde_json::from_slice::<Object>(&reply.body).ok();
        match (reply.status, envelope.as_ref().and_then(|envelope| envelope.get::<u32>("code"))) {
            (status, Some(200)) if status.is_success() => Ok(envelope),
            (StatusCode::OK | StatusCode::NOT_FOUND, Some(404)) => Ok(None),
            // A proxy's error has no `code`, so an error that has one comes from Clink itself.
            (status, Some(code)) if status.is_success() || status.is_client_error() => {
                Err(FailureName::ChannelRefused.with_code(code))
            }
            (status, _) if !status.is_success() => Err(FailureName::HttpStatus.with_code(status.as_u16())),
            _ => Err(unreadable("code")),
        }
    }

    /// Clink may forget a checkout, or refuse to show it, even one that was paid. Its orders then say what became of it.
    ///
    /// `error` is what Clink said, unless that was "not found". It does not show that the checkout is gone, so the
    /// checkout is called unpaid only once its time is up.
    async fn judge_by_orders(
        &self,
        http: &Http,
        session: &SessionHandle,
        error: Option<Failure>,
    ) -> Result<SessionAnswer, Failure> {
        let attempts = self.attempts(http, session).await?;
        let statuses = || attempts.iter().map(|attempt| attempt.status.as_ref());
        let progress = match error {
            _ if statuses().any(|status| matches!(status, Some(Status::Succeeded(_)))) => Progress::Paid,
            _ if statuses().any(|status| matches!(status, Some(Status::Pending))) => Progress::Processing,
            Some(error) if http.now() < session.expires_at => return Err(error),
            _ => Progress::Unpaid,
        };
        Ok(SessionAnswer { origin: Origin::default(), ending: None, progress, current_attempt: None })
    }
}

#[async_trait]
impl Queries for Clink {
    async fn session(&self, http: &Http, session: &SessionHandle) -> Result<SessionAnswer, Failure> {
        let found = match self.get(http, &["checkout", "session", session.reference.as_str()]).await {
            Ok(Some(found)) => found,
            Ok(None) => return self.judge_by_orders(http, session, None).await,
            Err(failure) if failure == FailureName::HttpStatus.with_code(404) => {
                return self.judge_by_orders(http, session, None).await;
            }
            Err(failure) if failure.name == FailureName::ChannelRefused => {
                return self.judge_by_orders(http, session, Some(failure)).await;
            }
            Err(failure) => return Err(failure),
        };
        let progress = match found.text("paymentStatus").as_deref() {
            Some("paid") => Progress::Paid,
            Some("processing") => Progress::Processing,
            _ => Progress::Unpaid,
        };
        Ok(SessionAnswer {
            origin: found.origin(),
            ending: found.ending(),
            progress,
            current_attempt: found.id("orderId"),
        })
    }

    async fn attempt(&self, http: &Http, attempt: &AttemptRef) -> Result<Option<AttemptAnswer>, Failure> {
        let found = self.get(http, &["order", attempt.as_str()]).await?;
        found.map(|found| found.attempt_answer().map_err(unreadable)).transpose()
    }

    async fn attempts(&self, http: &Http, session: &SessionHandle) -> Result<Vec<AttemptAnswer>, Failure> {
        let orders = self.orders(http, ("merchantReferenceId", session.order_no.as_str())).await?;
        // There is no filter by checkout.
        let own = orders.iter().filter(|order| order.is("sessionId", session.reference.as_str()));
        own.map(|order| order.attempt_answer().map_err(unreadable)).collect()
    }
}
