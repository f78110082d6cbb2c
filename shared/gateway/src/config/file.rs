//! The shape of `paylatch.toml`, and its defaults.

use std::{collections::BTreeMap, num::NonZeroU32, str::FromStr, time::Duration};

use paylatch_channels::transport::settings::{Endpoint, Secret, Secrets, Span};
use paylatch_domain::model::*;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{PayPage, Zone, amounts::Amounts, billing::BillingFile, operators::OperatorFile, product::ProductFile};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct ConfigFile {
    pub public_url: Option<Endpoint>,
    pub region: Region,
    pub order_prefix: OrderPrefix,
    pub allow_unsigned_orders: bool,
    pub allowed_origins: Vec<String>,
    pub admin_token: Option<Secrets>,
    pub operators: Vec<OperatorFile>,
    pub time_zone: Zone,
    pub timing: TimingFile,
    pub billing: BillingFile,
    pub methods: BTreeMap<Method, Vec<Method>>,
    pub routing: Routing,
    pub products: Vec<ProductFile>,
    pub accounts: Vec<AccountFile>,
    pub systems: Vec<System>,
    pub alerts: Alerts,
    pub pay_page: PayPage,
}

impl Default for ConfigFile {
    fn default() -> Self {
        Self {
            public_url: None,
            region: Region::from_str("global").expect("a valid name"),
            order_prefix: OrderPrefix::from_str("pl").expect("a valid prefix"),
            allow_unsigned_orders: false,
            allowed_origins: Vec::new(),
            admin_token: None,
            operators: Vec::new(),
            time_zone: Zone::default(),
            timing: TimingFile::default(),
            billing: BillingFile::default(),
            methods: BTreeMap::new(),
            routing: Routing::default(),
            products: Vec::new(),
            accounts: Vec::new(),
            systems: Vec::new(),
            alerts: Alerts::default(),
            pay_page: PayPage::default(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TimingFile {
    order_ttl: Option<Span>,
    poll_after: Option<Span>,
    retry_base: Option<Span>,
    retry_cap: Option<Span>,
    lease: Option<Span>,
    http_timeout: Option<Span>,
    day_edge: Option<Span>,
    alert_after: Option<Span>,
    sweep_every: Option<Span>,
}

impl TimingFile {
    pub fn for_rules(&self) -> Timing {
        let default = Timing::default();
        let or = |given: Option<Span>, default| given.map_or(default, |span| span.0);
        Timing {
            order_ttl: or(self.order_ttl, default.order_ttl),
            poll_after: or(self.poll_after, default.poll_after),
            retry_base: or(self.retry_base, default.retry_base),
            retry_cap: or(self.retry_cap, default.retry_cap),
            lease: or(self.lease, default.lease),
            http_timeout: or(self.http_timeout, default.http_timeout),
            day_edge: or(self.day_edge, default.day_edge),
            alert_after: or(self.alert_after, default.alert_after),
        }
    }

    pub fn sweep_every(&self) -> Duration {
        self.sweep_every.map_or(Duration::from_secs(60), |span| span.0)
    }
}

#[derive(Deserialize)]
pub(super) struct AccountFile {
    pub id: AccountId,
    pub channel: Method,
    /// A store needs none, because it sets its own prices.
    #[serde(default)]
    pub currencies: Vec<Currency>,
    pub region: Option<Region>,
    #[serde(default = "yes")]
    pub enabled: bool,
    pub render_types: Option<Vec<RenderType>>,
    pub weight: Option<NonZeroU32>,
    #[serde(default)]
    pub max_payment: Amounts,
    #[serde(default)]
    pub max_daily: Amounts,
    #[serde(default)]
    pub shared: bool,
    #[serde(default)]
    pub mixed_funding: bool,
    #[serde(default)]
    pub refund_by_hand: bool,
    #[serde(default = "yes")]
    pub reconcile_daily: bool,
    /// Every other key. The channel's adapter refuses any that it does not know.
    #[serde(flatten)]
    pub channel_keys: Map<String, Value>,
}

/// A business system.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct System {
    pub name: SystemName,
    pub secret: Secrets,
    /// It stands in for a signature, and lets the system look up its own orders.
    pub api_key: Option<Secrets>,
    pub callback_url: Endpoint,
    #[serde(default)]
    pub ack: Ack,
    #[serde(default = "delivery_tries")]
    pub max_tries: NonZeroU32,
    pub events: Option<Vec<Topic>>,
}

/// Which replies count as accepting a webhook.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub enum Ack {
    #[default]
    #[serde(rename = "success_body")]
    SuccessBody,
    #[serde(rename = "2xx")]
    Any2xx,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alerts {
    pub desk_url: Option<Endpoint>,
    pub pager_url: Option<Endpoint>,
    pub secret: Option<Secrets>,
    #[serde(default)]
    pub desk_format: AlertFormat,
    #[serde(default)]
    pub pager_format: AlertFormat,
    /// PagerDuty's integration key.
    pub routing_key: Option<Secret>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertFormat {
    #[default]
    Json,
    Slack,
    Pagerduty,
}

fn yes() -> bool {
    true
}

fn delivery_tries() -> NonZeroU32 {
    const { NonZeroU32::new(DEFAULT_DELIVERY_TRIES).unwrap() }
}
