//! The configuration. All of it is checked before any of it is used.

mod account;
mod amounts;
mod billing;
mod document;
mod file;
mod pay_page;
mod product;
mod webhook_key;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use paylatch_channels::{Channel, registry, transport::settings};
use paylatch_domain::model::*;
use strum::VariantArray;

use self::file::ConfigFile;

pub use document::{ConfigError, Document};
pub use paylatch_channels::transport::settings::{Endpoint, Invalid, Secrets, is_loopback};

pub(crate) use self::webhook_key::standard_key;
pub use self::{
    file::{Ack, AlertFormat, Alerts, System},
    pay_page::{MethodLabel, PayPage},
};

/// API Gateway gives a request 30 seconds, and opening a session must fit in them.
const MAX_DEPLOYED_HTTP_TIMEOUT: Duration = Duration::from_secs(20);
const MIN_API_KEY_CHARS: usize = 24;

pub struct Config {
    pub policy: Policy,
    /// `None` only until a local run has filled it in.
    pub public_url: Option<Endpoint>,
    pub allow_unsigned_orders: bool,
    pub allowed_origins: Vec<String>,
    pub admin_token: Option<Secrets>,
    pub sweep_every: Duration,
    pub products: Vec<Product>,
    pub systems: Vec<System>,
    pub alerts: Alerts,
    pub pay_page: PayPage,
    channels: BTreeMap<AccountId, Arc<dyn Channel>>,
}

impl Config {
    pub fn new(document: &Document) -> Result<Self, Invalid> {
        let file: ConfigFile = settings::read(document.value())?;
        // Most likely an empty or cut-off file, which must not replace a working config.
        if file.accounts.is_empty() {
            return Err(Invalid::new("accounts", "there is none: add an [[accounts]] table"));
        }
        distinct("accounts", "id", file.accounts.iter().map(|account| account.id.as_str()))?;
        distinct("systems", "name", file.systems.iter().map(|system| system.name.as_str()))?;
        distinct("products", "sku", file.products.iter().map(|product| product.sku.as_str()))?;
        let built = each("accounts", file.accounts, account::build)?;
        account::check_pools(built.iter().map(|(account, _)| account))?;
        let systems = each("systems", file.systems, |system| signing_keys(&system.secret).map(|()| system))?;
        check_api_keys(&systems, file.admin_token.as_ref())?;
        file.alerts.secret.iter().try_for_each(signing_keys).map_err(|invalid| invalid.within("alerts"))?;
        if [file.alerts.desk_format, file.alerts.pager_format].contains(&AlertFormat::Pagerduty)
            && file.alerts.routing_key.is_none()
        {
            return Err(Invalid::new(
                "alerts.routing_key",
                "is needed for PagerDuty: give the service's integration key",
            ));
        }
        for (name, channels) in &file.methods {
            method(name, channels).map_err(|problem| Invalid::new(format!("methods.{name}"), problem))?;
        }
        let is_known = |name: &Method| file.methods.contains_key(name) || registry::find(name.as_str()).is_some();
        file.pay_page.check(is_known).map_err(|invalid| invalid.within("pay_page"))?;
        if let Some(name) = file.routing.methods.keys().find(|name| !is_known(name)) {
            return Err(Invalid::new(
                format!("routing.methods.{name}"),
                "is neither a channel nor a name in [methods]",
            ));
        }
        let webhook_policy = |system: &System| {
            let topics = system.events.clone().unwrap_or_else(|| Topic::VARIANTS.to_vec());
            (system.name.clone(), WebhookPolicy { topics, max_tries: system.max_tries.get() })
        };
        let config = Self {
            channels: built
                .iter()
                .map(|(account, channel)| (account.source.account.clone(), channel.clone()))
                .collect(),
            policy: Policy {
                order_prefix: file.order_prefix,
                region: file.region,
                timing: file.timing.for_rules(),
                billing: file.billing.read()?,
                accounts: built.into_iter().map(|(account, _)| account).collect(),
                methods: file.methods,
                routing: file.routing,
                systems: systems.iter().map(webhook_policy).collect(),
                has_desk: file.alerts.desk_url.is_some(),
                has_pager: file.alerts.pager_url.is_some(),
            },
            public_url: file.public_url,
            allow_unsigned_orders: file.allow_unsigned_orders,
            allowed_origins: each("allowed_origins", file.allowed_origins, allowed_origin)?,
            admin_token: file.admin_token,
            sweep_every: file.timing.sweep_every(),
            products: Vec::new(),
            systems,
            alerts: file.alerts,
            pay_page: file.pay_page,
        };
        let products = each("products", file.products, |file| file.read(|price| config.check_price(price)))?;
        Ok(Self { products, ..config })
    }

    /// Refuses what a local run allows and a deployment must not.
    pub fn check_deployable(&self) -> Result<(), Invalid> {
        if self.public_url.is_none() {
            return Err(Invalid::new("public_url", "is needed once deployed: set it to the stack's ApiUrl output"));
        }
        if self.policy.timing.http_timeout > MAX_DEPLOYED_HTTP_TIMEOUT {
            return Err(Invalid::new("timing.http_timeout", "must be 20s or less once deployed"));
        }
        for (index, Account { source, .. }) in self.policy.accounts.iter().enumerate() {
            if registry::find(source.channel.as_str()).is_some_and(|entry| entry.local_only) {
                let problem =
                    format!("`{}` takes unsigned callbacks and is for local runs only: remove it", source.channel);
                return Err(Invalid::new(format!("accounts[{index}].channel"), problem));
            }
        }
        Ok(())
    }

    /// Whether every account that takes the price's currency can charge exactly that.
    pub fn check_price(&self, price: Money) -> Result<(), String> {
        for Account { source, .. } in
            self.policy.accounts.iter().filter(|one| one.currencies.contains(&price.currency()))
        {
            let charged = self.channel(source).map_or(Ok(()), |channel| channel.check_price(price));
            charged.map_err(|cause| format!("{} cannot charge exactly {price}: {cause}", source.channel))?;
        }
        Ok(())
    }

    /// Where the account's channel calls back.
    pub fn callback_url(&self, source: &Source) -> Result<url::Url, Failure> {
        self.own_url(&["api", "v2", "callback", source.channel.as_str(), source.account.as_str()])
    }

    /// What the paths of our own pages start with. It is empty unless `public_url` has a path.
    pub fn base_path(&self) -> &str {
        self.public_url.as_ref().map_or("", |url| url.url().path().trim_end_matches('/'))
    }

    /// A method's name for buyers, in English and in Chinese. `None` for a name of the merchant's own.
    pub fn titles(method: &Method) -> Option<[&'static str; 2]> {
        registry::find(method.as_str()).map(|entry| entry.titles)
    }

    pub fn own_url(&self, path: &[&str]) -> Result<url::Url, Failure> {
        Ok(self.public_url.as_ref().ok_or(FailureName::NotConfigured.with_code("public_url"))?.at(path))
    }

    pub fn pay_url(&self, order_no: &OrderNo) -> Option<String> {
        self.own_url(&["pay", order_no.as_str()]).ok().map(String::from)
    }

    pub fn system(&self, name: &str) -> Option<&System> {
        self.systems.iter().find(|system| system.name.as_str() == name)
    }

    pub fn channel(&self, source: &Source) -> Result<&dyn Channel, Failure> {
        let known = self.policy.account(source).is_some();
        let channel = self.channels.get(&source.account).filter(|_| known);
        channel.map(Arc::as_ref).ok_or_else(|| FailureName::NotConfigured.with_code(&source.account))
    }
}

/// Scheme, host and port, as a browser sends them in `Origin`. An app's own scheme has one too.
pub fn origin_of(url: &url::Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}", url.scheme(), url.host_str().unwrap_or_default())
}

fn each<T, U>(list: &str, entries: Vec<T>, read: impl Fn(T) -> Result<U, Invalid>) -> Result<Vec<U>, Invalid> {
    let read = |(index, entry)| read(entry).map_err(|invalid: Invalid| invalid.within(&format!("{list}[{index}]")));
    entries.into_iter().enumerate().map(read).collect()
}

fn distinct<'a>(list: &str, key: &str, values: impl Iterator<Item = &'a str>) -> Result<(), Invalid> {
    let mut seen = BTreeMap::new();
    for (index, value) in values.enumerate() {
        if let Some(first) = seen.insert(value, index) {
            let problem = format!("`{value}` is already used by {list}[{first}]: choose another");
            return Err(Invalid::new(format!("{list}[{index}].{key}"), problem));
        }
    }
    Ok(())
}

/// A key names its system, so no two systems may share one. The error must not show it.
fn check_api_keys(systems: &[System], admin_token: Option<&Secrets>) -> Result<(), Invalid> {
    let mut seen: Vec<_> = admin_token.iter().flat_map(|tokens| tokens.iter()).collect();
    for (index, system) in systems.iter().enumerate() {
        for key in system.api_key.iter().flat_map(Secrets::iter) {
            let problem = if key.len() < MIN_API_KEY_CHARS || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
                "must be at least 24 ASCII characters with no space: try `openssl rand -hex 24`"
            } else if seen.contains(&key) {
                "is also another key, or the admin_token: give each its own"
            } else {
                seen.push(key);
                continue;
            };
            return Err(Invalid::new(format!("systems[{index}].api_key"), problem));
        }
    }
    Ok(())
}

fn signing_keys(secrets: &Secrets) -> Result<(), Invalid> {
    if secrets.iter().all(|secret| standard_key(secret).is_some()) {
        return Ok(());
    }
    Err(Invalid::new("secret", "what follows whsec_ must be base64: fix it, or drop the prefix"))
}

fn method(name: &Method, channels: &[Method]) -> Result<(), String> {
    if name.as_str() == crate::usecases::checkout::CHOOSE_ON_PAGE || registry::find(name.as_str()).is_some() {
        return Err("this name is taken: choose another".to_owned());
    }
    match channels.iter().find(|channel| registry::find(channel.as_str()).is_none()) {
        Some(unknown) => Err(account::no_such_channel(unknown)),
        None if channels.is_empty() => Err("must list at least one channel".to_owned()),
        None => Ok(()),
    }
}

fn allowed_origin(text: String) -> Result<String, Invalid> {
    let url = url::Url::parse(&text).ok().filter(|url| matches!(url.path(), "" | "/") && url.query().is_none());
    url.as_ref()
        .map(origin_of)
        .ok_or_else(|| Invalid::new("", "must be an origin with no path, such as https://shop.example.com"))
}
