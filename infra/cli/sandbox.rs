//! The simulated channel and the demo shop, wired to one gateway, with the config that joins them.

use std::path::{Path, PathBuf};

use anyhow::Context;
use axum::{Router, response::Redirect, routing::get};
use clap::Args;
use paylatch_sandbox::{
    clink::{self, Clink},
    shop::{self, Credentials},
};

use crate::local::{self, Port};

// These are public, which is why a sandbox listens on loopback only.
pub const ADMIN_TOKEN: &str = "sandbox-admin-token";
const CLINK_KEY: &str = "sk_test_sandbox";
const CLINK_WEBHOOK_SECRET: &str = "whsec_sandbox";
const SHOP_SECRET: &str = "sandbox-shop-secret";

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
}

pub struct Sandbox {
    pub router: Router,
    /// As TOML.
    pub config: String,
}

impl Sandbox {
    /// For a router served at `url`.
    pub fn new(url: &str, gateway_url: &str) -> Self {
        let clink = Clink::new(clink::Settings {
            url: format!("{url}/clink"),
            secret_key: CLINK_KEY.to_owned(),
            webhook_secret: CLINK_WEBHOOK_SECRET.to_owned(),
            webhook_url: format!("{gateway_url}/api/v2/callback/clink/clink-sandbox"),
        });
        let shop = shop::router(shop::Settings {
            url: format!("{url}/shop"),
            gateway_url: gateway_url.to_owned(),
            credentials: Credentials { system: "shop".to_owned(), secret: SHOP_SECRET.to_owned() },
        });
        let front_door = get(async || Redirect::to("/shop"));
        let router = Router::new().route("/", front_door).nest("/clink", clink.router()).nest("/shop", shop);
        let config = format!(
            r#"public_url = "{gateway_url}"
allow_unsigned_orders = true
allowed_origins = ["{url}"]
admin_token = "{ADMIN_TOKEN}"

[timing]
poll_after = "5s"
sweep_every = "5s"

[[products]]
sku = "pro_year"
name = "Pro, one year"
prices = {{ USD = "19.99", JPY = "2900", USDT = "19.99" }}

[[systems]]
name = "shop"
secret = "{SHOP_SECRET}"
callback_url = "{url}/shop/events"

[[accounts]]
id = "clink-sandbox"
channel = "clink"
currencies = ["USD", "JPY"]
base_url = "{url}/clink/api"
secret_key = "{CLINK_KEY}"
webhook_secrets = ["{CLINK_WEBHOOK_SECRET}"]
"#
        );
        Self { router, config }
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
    let sandbox = Sandbox::new(&port.url, &options.gateway);
    write(&options.write_config, &sandbox.config)?;
    println!("Push {} to the gateway, then open {}/shop", options.write_config.display(), port.url);
    port.serve(sandbox.router);
    Ok(tokio::signal::ctrl_c().await?)
}
