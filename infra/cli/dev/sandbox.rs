//! The simulated channels and the demo shop, wired to one gateway, with the config that joins them.

use std::path::{Path, PathBuf};

use anyhow::Context;
use axum::{Router, response::Redirect, routing::get};
use clap::Args;
use paylatch_gateway::config::Config;
use paylatch_sandbox::{
    Rsa, Simulator,
    alipay::{self, Alipay},
    clink::{self, Clink},
    purchases::{self, Source},
    shop::{self, Credentials},
    stripe::{self, Stripe},
    tron::{self, Tron},
    wallet,
    wechatpay::{self, WechatPay},
};

use crate::dev::{
    local::{self, Port},
    simulated,
    stores::{self, Stores},
};

/// These and the secrets in `sandbox.toml` are public, which is why a sandbox listens on loopback only.
pub const ADMIN_TOKEN: &str = "sandbox-admin-token";
pub const API_KEY: &str = "sandbox-shop-api-key-0000";

#[derive(Args)]
pub struct Options {
    /// The gateway's base URL
    #[arg(long, value_parser = local::loopback_url, value_name = "URL")]
    gateway: String,
    #[arg(long, default_value_t = 8787)]
    port: u16,
    /// Where to write the config that the gateway needs
    #[arg(long, value_name = "FILE")]
    write_config: PathBuf,
    /// Give the config an account at the App Store and one at Google Play
    #[arg(long)]
    stores: bool,
}

pub struct Sandbox {
    /// The simulators and the shop.
    pub router: Router,
    pub simulators: Router,
    /// The config for the gateway, as TOML.
    pub config: String,
    pub clink: Clink,
    pub stripe: Stripe,
    pub alipay: Alipay,
    pub wechatpay: WechatPay,
    pub tron: Tron,
    pub stores: Stores,
}

/// The merchant's RSA key, and the one that Alipay and WeChat Pay both sign with here.
pub struct Keys {
    pub merchant: Rsa,
    pub channel: Rsa,
}

impl Keys {
    pub fn generate() -> Self {
        Self { merchant: Rsa::generate(), channel: Rsa::generate() }
    }
}

impl Sandbox {
    /// A sandbox that will be served at `url`.
    pub fn new(url: &str, gateway_url: &str, keys: &Keys) -> Self {
        let callback_url = |channel| format!("{gateway_url}/api/v2/callback/{channel}/{channel}-sandbox");
        let clink = Clink::new(clink::Settings {
            url: format!("{url}/clink"),
            secret_key: "sk_test_sandbox".into(),
            webhook_secret: "whsec_sandbox".into(),
            webhook_url: callback_url("clink"),
        });
        let stripe = Stripe::new(stripe::Settings {
            url: format!("{url}/stripe"),
            secret_key: "sk_test_sandbox".into(),
            webhook_secrets: vec!["whsec_rolled".into(), "whsec_sandbox".into()],
            webhook_url: callback_url("stripe"),
        });
        let alipay = Alipay::new(alipay::Settings {
            url: format!("{url}/alipay"),
            app_id: "2021000000000001".into(),
            merchant_key: keys.merchant.clone(),
            own_key: keys.channel.clone(),
            cert_sns: None,
        });
        let wechatpay = WechatPay::new(wechatpay::Settings {
            url: format!("{url}/wechatpay"),
            mch_id: "1900000001".into(),
            merchant_key: keys.merchant.clone(),
            merchant_serial: "5A11DB0C".into(),
            api_v3_key: "sandbox0sandbox0sandbox0sandbox0".into(),
            own_key: keys.channel.clone(),
            own_serial: "PUB_KEY_ID_0000000001".into(),
        });
        let tron = Tron::new(tron::Settings { url: format!("{url}/tron"), api_key: "sandbox-tron-key".into() });
        let shop = shop::router(shop::Settings {
            url: format!("{url}/shop"),
            gateway_url: gateway_url.to_owned(),
            credentials: Credentials { system: "shop".into(), secret: "sandbox-shop-secret".into() },
            admin_token: ADMIN_TOKEN.to_owned(),
            api_key: API_KEY.to_owned(),
        });
        let stores = Stores::new(url, gateway_url, &keys.merchant, &keys.channel);
        let simulators = stores
            .router()
            .nest("/wallet", wallet::router(url, gateway_url))
            .nest("/clink", clink.router().merge(purchases::router(&clink)))
            .nest("/stripe", stripe.router())
            .nest("/alipay", alipay.router())
            .nest("/wechatpay", wechatpay.router())
            .nest("/tron", tron.router());
        let router = simulators.clone().route("/", get(async || Redirect::to("/shop"))).nest("/shop", shop);
        let blanks = [
            ("{api_key}", API_KEY),
            ("{gateway_url}", gateway_url),
            ("{url}", url),
            ("{admin_token}", ADMIN_TOKEN),
            ("{merchant_key}", &keys.merchant.private_text()),
            ("{channel_key}", &keys.channel.public_text()),
            ("{app_secret}", wechatpay::APP_SECRET),
            ("{address}", &tron::address(0xaa)),
            ("{contract}", tron::CONTRACT),
        ];
        let fill = |config: String, (blank, value): (&str, &str)| config.replace(blank, value);
        let config = blanks.into_iter().fold(include_str!("sandbox.toml").to_owned(), fill);
        Self { router, simulators, config, clink, stripe, alipay, wechatpay, tron, stores }
    }

    pub fn with_stores(self) -> Self {
        Self { config: self.config + &self.stores.config, ..self }
    }

    /// Gives the simulators that keep a catalogue the products that the config's accounts name there.
    pub fn stock(&self, config: &Config) {
        self.clink.purchases().catalogue = stores::catalogue(config, "clink");
        self.stores.apple.purchases().catalogue = stores::catalogue(config, "apple");
        self.stores.google_play.purchases().catalogue = stores::catalogue(config, "google_play");
    }

    /// Adds the `fake` channel, which a deployed stack would refuse.
    pub fn with_fake(self) -> Self {
        let fake = "\n[[accounts]]\nid = \"fake\"\nchannel = \"fake\"\ncurrencies = [\"USDT\", \"USD\"]\n";
        Self { config: self.config + fake, ..self }
    }
}

pub(crate) fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let port = Port::bind(options.port).await?;
    let sandbox = Sandbox::new(&port.url, &options.gateway, &Keys::generate());
    let sandbox = if options.stores { sandbox.with_stores() } else { sandbox };
    if options.stores {
        sandbox.stock(&simulated::demo(&sandbox.config)?);
    }
    write(&options.write_config, &sandbox.config)?;
    println!("Run the gateway with the config {}, then open {}/shop", options.write_config.display(), port.url);
    port.serve(sandbox.router);
    Ok(tokio::signal::ctrl_c().await?)
}
