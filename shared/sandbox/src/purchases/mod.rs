//! What the app stores and Clink's subscriptions have in common: a catalogue of their own, and purchases that they renew
//! by themselves. Each of them turns this into its own wire format.

mod acting;
mod books;
mod renewing;

use std::sync::MutexGuard;

pub use acting::{Buy, Deed};
use axum::{
    Json, Router,
    extract::{Path, Request, State},
    http::StatusCode,
    middleware::Next,
    response::Response,
    routing::{get, post},
};
pub(crate) use books::{DAY_MS, Habits, Notice};
pub use books::{Ending, Item, News, Payment, Purchase, Stage};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Act, Charge, Sale, Simulator, now_ms};

#[derive(Debug)]
pub struct Purchases {
    pub catalogue: Vec<Item>,
    pub all: Vec<Purchase>,
    pub(crate) habits: Habits,
}

impl Purchases {
    pub(crate) fn new(habits: Habits) -> Self {
        Self { catalogue: Vec::new(), all: Vec::new(), habits }
    }

    pub fn find(&mut self, id: &str) -> Option<&mut Purchase> {
        self.all.iter_mut().rfind(|purchase| purchase.id == id)
    }

    /// When the source next has something to do by itself.
    pub fn next_due_ms(&self) -> Option<i64> {
        self.all.iter().filter_map(|purchase| purchase.next_due_ms(self.habits)).min()
    }

    fn catch_up(&mut self, is_declined: bool) -> Vec<Notice> {
        let (now, mut notices) = (now_ms(), Vec::new());
        for purchase in &mut self.all {
            while let Some(at_ms) = purchase.next_due_ms(self.habits).filter(|at_ms| *at_ms <= now) {
                notices.extend(purchase.step(at_ms, self.habits, is_declined).map(|news| (news, purchase.clone())));
            }
        }
        notices
    }

    pub(crate) fn sales(&self) -> Vec<Sale> {
        let sale = |purchase: &Purchase| {
            let last = purchase.payments.last();
            let acts = match last {
                None if purchase.stage == Stage::Pending => vec![Act::Succeed, Act::Fail],
                Some(last) if last.refunded < last.amount && !purchase.is_shared => vec![Act::Refund],
                _ => Vec::new(),
            };
            Sale {
                id: purchase.id.clone(),
                reference: purchase.account_token.clone().unwrap_or_default(),
                subject: purchase.item.id.clone(),
                amount: last.map_or(purchase.price(), |last| last.amount),
                currency: purchase.currency.clone(),
                refunded: last.map(|last| last.refunded).unwrap_or_default(),
                status: format!("{:?}", purchase.stage).split('(').next().unwrap_or_default().to_lowercase(),
                acts,
                ..Sale::default()
            }
        };
        self.all.iter().map(sale).collect()
    }

    /// A store knows no order number, so each has the account token.
    pub(crate) fn charges(&self) -> Vec<Charge> {
        let paid = self.all.iter().filter(|purchase| !purchase.is_test && !purchase.is_shared);
        let payments = paid.flat_map(|purchase| purchase.payments.iter().map(move |payment| (purchase, payment)));
        let charge = |(purchase, payment): (&Purchase, &Payment)| Charge {
            reference: purchase.account_token.clone().unwrap_or_default(),
            amount: payment.amount,
            currency: purchase.currency.clone(),
            at_ms: payment.at_ms,
        };
        payments.filter(|(_, payment)| !payment.amount.is_zero()).map(charge).collect()
    }
}

/// What the buyer holds after an action.
#[derive(Debug, Serialize)]
pub struct Held {
    pub purchase_id: String,
    /// What the store hands to the app.
    pub receipt: Option<String>,
}

/// A simulator that keeps [`Purchases`].
pub trait Source: Simulator {
    fn purchases(&self) -> MutexGuard<'_, Purchases>;

    /// Records the news, and gives the events that tell of it.
    fn announce(&self, news: News, purchase: &Purchase) -> Vec<Value>;

    fn receipt(&self, purchase: &Purchase) -> Option<String>;

    /// Refuses what the source's own library would refuse an app.
    fn check(&self, buy: &Buy) -> Result<(), &'static str>;

    fn events(&self, notices: Vec<Notice>) -> Vec<Value> {
        notices.iter().flat_map(|(news, purchase)| self.announce(*news, purchase)).collect()
    }

    /// Does all that has fallen due, and tells of it.
    fn catch_up(&self) {
        let is_declined = self.switches().decline_charges.is_some();
        let notices = self.purchases().catch_up(is_declined);
        if !notices.is_empty() {
            self.dispatch(self.events(notices));
        }
    }

    fn buy(&self, buy: Buy) -> Result<Held, &'static str> {
        self.check(&buy)?;
        let bought = self.purchases().buy(buy)?;
        Ok(tell(self, bought))
    }

    fn perform(&self, purchase_id: &str, deed: &Deed) -> Result<Held, &'static str> {
        self.catch_up();
        let done = self.purchases().act(purchase_id, deed)?;
        Ok(tell(self, done))
    }
}

fn tell<S: Source>(source: &S, (purchase_id, notices): (String, Vec<Notice>)) -> Held {
    source.dispatch(source.events(notices));
    let purchase = source.purchases().find(&purchase_id).cloned();
    Held { receipt: purchase.and_then(|purchase| source.receipt(&purchase)), purchase_id }
}

/// What the buttons of a store's dashboard do.
pub(crate) fn carry_out<S: Source>(source: &S, sale: &Sale, act: Act) -> Option<Vec<Value>> {
    let deed = match act {
        Act::Succeed => Deed::Complete,
        Act::Fail => Deed::Abandon,
        _ => Deed::Refund { payment: None, percent: None },
    };
    let (_, notices) = source.purchases().act(&sale.id, &deed).ok()?;
    Some(source.events(notices))
}

/// A layer for a source's API, so that it never answers from the past.
pub(crate) async fn catch_up_first<S: Source>(State(source): State<S>, request: Request, next: Next) -> Response {
    source.catch_up();
    next.run(request).await
}

/// The routes through which a test plays the app and the buyer.
pub fn router<S: Source>(source: &S) -> Router {
    let reply = |held: Result<Held, &str>| match held {
        Ok(held) => (StatusCode::OK, Json(json!(held))),
        Err(why) => (StatusCode::CONFLICT, Json(json!({ "error": why }))),
    };
    let list = async |State(source): State<S>| {
        source.catch_up();
        Json(source.purchases().all.clone())
    };
    let buy = async move |State(source): State<S>, Json(buy): Json<Buy>| reply(source.buy(buy));
    let act = async move |State(source): State<S>, Path(id): Path<String>, Json(deed): Json<Deed>| {
        reply(source.perform(&id, &deed))
    };
    Router::new()
        .route("/purchases", get(list).post(buy))
        .route("/purchases/{id}", post(act))
        .with_state(source.clone())
}
