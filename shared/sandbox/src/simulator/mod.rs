//! What every simulated channel has: switches, a log of its traffic, callbacks that are tried until they are
//! acknowledged, and sales that a buyer or a merchant can act on.

pub(crate) mod pages;

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use axum::{
    Router,
    extract::{Request, State},
    middleware::{self, Next},
    response::Response,
};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{MAX_KEPT, Switches, http_client, lock};

/// The gaps double from a quarter of a second, where a real channel's start at about a minute.
const CALLBACK_TRIES: u32 = 10;
const HANG: Duration = Duration::from_secs(120);

/// A simulator's connection to the world.
#[derive(Clone)]
pub struct Line(Arc<(reqwest::Client, Mutex<Switches>, Mutex<Traffic>)>);

impl Default for Line {
    fn default() -> Self {
        Self(Arc::new((http_client(), Mutex::default(), Mutex::default())))
    }
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Traffic {
    /// API calls received, as `METHOD /path`.
    pub calls: Vec<String>,
    pub callbacks: Vec<Sent>,
    /// Callbacks not yet acknowledged or given up on.
    pub unsent: usize,
}

#[derive(Debug, Clone, Serialize)]
pub struct Sent {
    pub event: Value,
    /// 0 if nothing answered.
    pub status: u16,
    /// Its JSON, or else its text.
    pub reply: Value,
}

/// A callback as it goes on the wire.
#[derive(Debug, Clone)]
pub struct Letter {
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

/// One invitation to pay, as a person would see it.
#[derive(Debug, Clone, Default)]
pub struct Sale {
    pub id: String,
    /// The merchant's own.
    pub reference: String,
    pub subject: String,
    pub amount: Decimal,
    pub currency: String,
    pub refunded: Decimal,
    /// The channel's ids for its refunds, where an operator needs them.
    pub refund_ids: Vec<String>,
    /// In the channel's own words.
    pub status: String,
    pub declined: bool,
    /// What can be done to it now.
    pub acts: Vec<Act>,
    pub success_url: Option<String>,
    pub cancel_url: Option<String>,
}

/// Money that a buyer has paid, whatever became of it afterwards.
#[derive(Debug, Clone)]
pub struct Charge {
    /// The merchant's order number. A chain knows none and has the transaction's id, and a store the account token.
    pub reference: String,
    pub amount: Decimal,
    pub currency: String,
    pub at_ms: i64,
}

impl Charge {
    /// For a channel that knows a session as `<order number>_<session number>`.
    pub(crate) fn in_yuan(out_trade_no: &str, amount: Decimal, at_ms: i64) -> Self {
        let reference = out_trade_no.rsplit_once('_').map_or(out_trade_no, |(order_no, _)| order_no).to_owned();
        Self { reference, amount, currency: "CNY".to_owned(), at_ms }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    Pay,
    /// Pays half.
    Underpay,
    /// Pays the amount that is given, whatever was asked. It is possible whenever `Pay` is.
    PayAmount,
    Decline,
    /// The buyer starts, and has yet to confirm.
    Challenge,
    /// A method that takes its time.
    Process,
    /// These two end whatever is under way.
    Succeed,
    Fail,
    Refund,
    /// The buyer's bank sends the last refund back.
    Bounce,
    /// The bank asks about the payment. A `Dispute` then turns that into a chargeback.
    Inquire,
    Dispute,
    /// A dispute that has been lost can still be won.
    Win,
    Lose,
}

pub trait Simulator: Clone + Send + Sync + 'static {
    const NAME: &str;

    fn line(&self) -> &Line;

    /// Where [`Simulator::router`] is served.
    fn url(&self) -> &str;

    /// The routes that the gateway calls.
    fn api(&self) -> Router<Self>;

    /// The reply to a call that is failed or throttled by a switch.
    fn outage(&self, throttled: bool) -> Response;

    /// Oldest first.
    fn sales(&self) -> Vec<Sale>;

    fn sale(&self, id: &str) -> Option<Sale> {
        self.sales().into_iter().rfind(|sale| sale.id == id)
    }

    /// What its books show as paid, in any order.
    fn charges(&self) -> Vec<Charge> {
        Vec::new()
    }

    /// Does one of the sale's `acts`. `amount` is for a refund, or for `PayAmount`. Gives the events that it raises, and sends nothing.
    fn carry_out(&self, sale: &Sale, act: Act, amount: Decimal) -> Option<Vec<Value>>;

    /// Signs an event afresh. `None` for a channel that never calls back.
    fn seal(&self, event: &Value) -> Option<Letter>;

    fn is_acknowledged(sent: &Sent) -> bool {
        sent.status == 200
    }

    /// As [`Simulator::carry_out`], or `None` if the sale is not in a state for it.
    fn act(&self, sale: &str, act: Act, amount: Decimal) -> Option<Vec<Value>> {
        let needed = if act == Act::PayAmount { Act::Pay } else { act };
        self.carry_out(&self.sale(sale).filter(|sale| sale.acts.contains(&needed))?, act, amount)
    }

    fn router(&self) -> Router {
        let api = self.api().layer(middleware::from_fn_with_state(self.clone(), misbehave::<Self>));
        api.merge(pages::routes()).with_state(self.clone())
    }

    fn switches(&self) -> MutexGuard<'_, Switches> {
        lock(&self.line().0.1)
    }

    fn traffic(&self) -> MutexGuard<'_, Traffic> {
        lock(&self.line().0.2)
    }

    /// Sends events in the background, as the switches say, until each is acknowledged.
    fn dispatch(&self, events: Vec<Value>) {
        let simulator = self.clone();
        let switches = *self.switches();
        let events = switches.disorder(events);
        self.traffic().unsent += events.len();
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(switches.delay_callbacks_ms.into())).await;
            for event in events {
                for tries in 0..CALLBACK_TRIES {
                    if Self::is_acknowledged(&simulator.send(&event).await) {
                        break;
                    }
                    tokio::time::sleep(Duration::from_millis(250 << tries)).await;
                }
                simulator.traffic().unsent -= 1;
            }
        });
    }

    /// Sends one event once.
    fn send(&self, event: &Value) -> impl Future<Output = Sent> + Send {
        async move {
            let (status, reply) = match self.seal(event) {
                Some(letter) => self.deliver(letter).await,
                None => (0, Value::Null),
            };
            let sent = Sent { event: event.clone(), status, reply };
            let callbacks = &mut self.traffic().callbacks;
            if callbacks.len() < MAX_KEPT {
                callbacks.push(sent.clone());
            }
            sent
        }
    }

    fn deliver(&self, Letter { url, headers, body }: Letter) -> impl Future<Output = (u16, Value)> + Send {
        let request = self.line().0.0.post(url).body(body);
        let request = headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        async move {
            let Ok(response) = request.send().await else { return (0, Value::Null) };
            let status = response.status().as_u16();
            let text = response.text().await.unwrap_or_default();
            (status, serde_json::from_str(&text).unwrap_or(Value::String(text)))
        }
    }
}

async fn misbehave<S: Simulator>(State(simulator): State<S>, request: Request, next: Next) -> Response {
    let switches = *simulator.switches();
    let full = simulator.traffic().calls.len() >= MAX_KEPT;
    if !full {
        simulator.traffic().calls.push(format!("{} {}", request.method(), request.uri().path()));
    }
    if switches.fail_calls || switches.throttle_calls {
        let accept = request.headers().get("accept").and_then(|value| value.to_str().ok());
        if accept.is_some_and(|types| types.contains("text/html")) {
            return pages::refusal(S::NAME, "The channel is down. Go back, and try again later.");
        }
        return simulator.outage(switches.throttle_calls);
    }
    let response = next.run(request).await;
    if switches.hang_calls {
        tokio::time::sleep(HANG).await;
    }
    response
}
