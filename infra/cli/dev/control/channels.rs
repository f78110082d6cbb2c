//! The simulators under their channels' names: their switches, and what they have taken.

use std::{
    collections::BTreeMap,
    sync::{MutexGuard, PoisonError},
    time::Duration,
};

use paylatch_domain::model::*;
use paylatch_gateway::http::{
    extractors::JsonBody,
    web::{self, ApiError, Reply},
};
use paylatch_sandbox::{Act, Charge, Sale, Simulator, Switches};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Control, Shared};
use crate::dev::sandbox::Sandbox;

/// The longest wait for the simulators' callbacks to be acknowledged, and the gap between looks.
const CALLBACKS_WITHIN: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(5);

pub(super) type Simulators = BTreeMap<&'static str, Box<dyn AnySimulator>>;

/// The part of [`Simulator`] that can be called without knowing which it is.
pub(super) trait AnySimulator: Send + Sync {
    fn find_sale(&self, id: &str) -> Option<Sale>;
    /// Also sends the callbacks. `None` if the sale is not in a state for it.
    fn perform(&self, sale: &str, act: Act, amount: Money) -> Option<()>;
    fn lock_switches(&self) -> MutexGuard<'_, Switches>;
    fn all_charges(&self) -> Vec<Charge>;
    fn has_unsent(&self) -> bool;
}

impl<S: Simulator> AnySimulator for S {
    fn find_sale(&self, id: &str) -> Option<Sale> {
        self.sale(id)
    }

    fn perform(&self, sale: &str, act: Act, amount: Money) -> Option<()> {
        self.act(sale, act, amount.major()).map(|events| self.dispatch(events))
    }

    fn lock_switches(&self) -> MutexGuard<'_, Switches> {
        self.switches()
    }

    fn all_charges(&self) -> Vec<Charge> {
        self.charges()
    }

    fn has_unsent(&self) -> bool {
        self.traffic().unsent > 0
    }
}

pub(super) fn of(sandbox: &Sandbox) -> Simulators {
    Simulators::from([
        ("clink", Box::new(sandbox.clink.clone()) as _),
        ("stripe", Box::new(sandbox.stripe.clone()) as _),
        ("alipay", Box::new(sandbox.alipay.clone()) as _),
        ("wechatpay", Box::new(sandbox.wechatpay.clone()) as _),
        ("usdt", Box::new(sandbox.tron.clone()) as _),
        ("apple", Box::new(sandbox.stores.apple.clone()) as _),
        ("google_play", Box::new(sandbox.stores.google_play.clone()) as _),
    ])
}

impl Control {
    pub(super) async fn wait_for_callbacks(&self) {
        let sent = async {
            while self.simulators.values().any(|simulator| simulator.has_unsent()) {
                tokio::time::sleep(LOOK_EVERY).await;
            }
        };
        // A callback that a switch has delayed is left to come later.
        drop(tokio::time::timeout(CALLBACKS_WITHIN, sent).await);
    }
}

#[derive(Deserialize)]
pub(super) struct SetSwitches {
    channel: String,
    /// Those that are left out stay as they are.
    #[serde(flatten)]
    changes: Map<String, Value>,
}

pub(super) async fn set_switches(control: Shared, JsonBody(request): JsonBody<SetSwitches>) -> Reply<Switches> {
    let names = || Vec::from_iter(control.simulators.keys().copied()).join(", ");
    let simulator = control.simulators.get(request.channel.as_str());
    let simulator = simulator.ok_or_else(|| ApiError::bad_request(format!("channel: must be one of {}", names())))?;
    // What fell due before now happens under the switches as they were.
    control.sources.values().for_each(|source| source.do_what_is_due());
    let mut switches = simulator.lock_switches();
    let mut changed = json!(*switches);
    request.changes.into_iter().for_each(|(name, value)| changed[name] = value);
    *switches = web::parse(changed.to_string().as_bytes())?;
    web::data(*switches)
}

#[derive(Clone, Serialize)]
pub(super) struct Taken {
    pub channel: &'static str,
    /// Null for money that the gateway has not matched to an order. A renewal by a store or by Clink has the first order's.
    pub order_no: Option<OrderNo>,
    pub amount_minor: u64,
    pub currency: Currency,
    #[serde(skip)]
    pub at_ms: i64,
}

pub(super) async fn charges(control: Shared) -> Reply<Vec<Taken>> {
    let mut all = control.fake_charges.lock().unwrap_or_else(PoisonError::into_inner).clone();
    for (channel, simulator) in &control.simulators {
        for Charge { reference, amount, currency, at_ms } in simulator.all_charges() {
            let currency: Currency = currency.parse().map_err(ApiError::bad_request)?;
            let amount = Money::from_major(&amount.normalize().to_string(), currency).map_err(ApiError::bad_request)?;
            let order_no = if ["usdt", "apple", "google_play"].contains(channel) && !reference.is_empty() {
                let found = control.gateway.search(&reference, None, 1).await?;
                found.items.iter().find_map(Order::within).map(|order| order.no.clone())
            } else {
                reference.parse().ok()
            };
            all.push(Taken { channel, order_no, amount_minor: amount.minor(), currency, at_ms });
        }
    }
    all.sort_by_key(|charge| charge.at_ms);
    web::data(all)
}
