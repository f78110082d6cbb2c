//! The configuration. All of it is checked before any of it is used.

mod account;
mod amounts;
mod billing;
mod document;
mod file;
mod operators;
mod pay_page;
mod product;
mod webhook_key;
mod zone;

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
    operators::Credential,
    pay_page::{MethodLabel, PayPage},
    zone::Zone,
};

/// API Gateway gives a request 30 seconds, and opening a session must fit in them.
const MAX_DEPLOYED_HTTP_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Config {
    pub policy: Policy,
    /// `None` only until a local run has filled it in.
    pub public_url: Option<Endpoint>,
    pub allow_unsigned_orders: bool,
    pub allowed_origins: Vec<String>,
    pub admin_token: Option<Secrets>,
    /// With `admin`, if there is an `admin_token`.
    pub operators: Vec<Credential>,
    /// For the console, and by default for a report.
    pub time_zone: Zone,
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
        distinct("operators", "name", file.operators.iter().map(|operator| operator.name.as_str()))?;
        let admin = file.admin_token.clone().map(Credential::of_admin);
        let operators = each("operators", file.operators, |operator| operator.read(admin.as_ref()))?;
        check_tokens(&systems, &operators, file.admin_token.as_ref())?;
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
            operators: admin.into_iter().chain(operators).collect(),
            time_zone: file.time_zone,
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

    /// A warning for each operator whose token could be guessed.
    pub fn weak_tokens(&self) -> Vec<String> {
        let warning = |Credential { operator, .. }: &Credential| {
            let whose = match operator.name.as_str() {
                "admin" if self.admin_token.is_some() => "admin_token".to_owned(),
                name => format!("the token of {name}"),
            };
            format!("{whose} is short or repetitive, and could be guessed: make one with `openssl rand -hex 24`")
        };
        self.operators.iter().filter(|one| one.tokens.iter().any(operators::is_weak)).map(warning).collect()
    }

    /// The currencies that an enabled account takes.
    pub fn currencies(&self) -> Vec<Currency> {
        let enabled = self.policy.accounts.iter().filter(|one| one.enabled);
        let mut currencies: Vec<_> = enabled.flat_map(|one| one.currencies.iter().copied()).collect();
        currencies.sort_by_key(|currency| currency.code());
        currencies.dedup();
        currencies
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

/// A key names its system and a token its operator, so no two may share one. The error must not show it.
fn check_tokens(systems: &[System], operators: &[Credential], admin_token: Option<&Secrets>) -> Result<(), Invalid> {
    let mut seen: Vec<_> = admin_token.iter().flat_map(|tokens| tokens.iter()).collect();
    let keys = (0..).zip(systems).map(|(index, system)| (format!("systems[{index}].api_key"), system.api_key.as_ref()));
    let tokens = (0..).zip(operators).map(|(index, one)| (format!("operators[{index}].token"), Some(&one.tokens)));
    for (place, secrets) in keys.chain(tokens) {
        for secret in secrets.into_iter().flat_map(Secrets::iter) {
            let problem =
                if secret.len() < operators::MIN_TOKEN_CHARS || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
                    "must be at least 24 ASCII characters with no space: try `openssl rand -hex 24`"
                } else if seen.contains(&secret) {
                    "is also another key, or the admin_token: give each its own"
                } else {
                    seen.push(secret);
                    continue;
                };
            return Err(Invalid::new(place, problem));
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
