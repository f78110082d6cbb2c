//! `paylatch dev`: every function in one process, or the engines and triggers that `cargo lambda watch` lacks.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};
use clap::Args;
use paylatch_domain::rules::checkout::catalogue::Stocking;
use paylatch_gateway::{
    Deployment,
    api::Time,
    config::{Config, Document},
};

use crate::{
    dev::{
        control::{self, SandboxClock},
        local::{self, Functions, Gate, Port, Storage, engines},
        sandbox::{self, Keys, Sandbox},
        simulated,
    },
    stocking,
};

/// Where `--watch` leaves the files that `cargo lambda watch` reads.
const WATCH_FOLDER: &str = ".paylatch";
/// From 2020 to 2100.
const CLOCK_RANGE_MS: std::ops::Range<i64> = 1_577_836_800_000..4_102_444_800_000;

#[derive(Args, Default)]
pub struct Options {
    /// Without one, the sandbox runs: simulated channels, products and a demo shop
    #[arg(long, env = "PAYLATCH_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Run the config's products and systems on simulated channels, in place of its accounts
    #[arg(long, conflicts_with = "watch")]
    simulators: bool,
    /// Start the clock here: an RFC 3339 time, or a date. Every account must be simulated
    #[arg(long, value_parser = |text: &str| Time::try_from(text.to_owned()), value_name = "TIME", conflicts_with = "watch")]
    clock: Option<Time>,
    /// On 127.0.0.1; 0 picks a free one
    #[arg(long, default_value_t = 8787)]
    port: u16,
    /// Keep the embedded database here, instead of in memory
    #[arg(long, value_name = "DIR", conflicts_with = "dynamodb_url")]
    data_dir: Option<PathBuf>,
    /// Leave plain orders uncompressed, so that release 0.1 can still read them
    #[arg(long = "keep-format-1", conflicts_with = "watch")]
    keeps_format_1: bool,
    /// Use this local DynamoDB instead of the embedded one
    #[arg(long, value_parser = local::engine_url, value_name = "URL")]
    dynamodb_url: Option<String>,
    /// Use this local SQS instead of the embedded one
    #[arg(long, value_parser = local::engine_url, value_name = "URL")]
    sqs_url: Option<String>,
    /// Leave the functions to `cargo lambda watch` at this URL, and supply their table, queue and schedule
    #[arg(long, value_parser = local::loopback_url, value_name = "URL", num_args = 0..=1,
          default_missing_value = "http://127.0.0.1:9000")]
    watch: Option<String>,
}

impl Options {
    fn is_simulated(&self) -> bool {
        self.simulators || self.config.is_none()
    }
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let url = start(&options).await?;
    let gateway_url = options.watch.as_ref().unwrap_or(&url);
    if options.watch.is_some() {
        println!(
            "Now run:  cargo lambda watch --invoke-address 127.0.0.1 --concurrency 4 --env-file {WATCH_FOLDER}/watch.env"
        );
    }
    println!("paylatch is at {gateway_url}");
    if options.config.is_none() {
        println!("  Open the demo shop:   {url}/shop");
        println!("  The console:          {gateway_url}/admin, with the token {}", sandbox::ADMIN_TOKEN);
        println!("  The shop's API key:   {}", sandbox::API_KEY);
    }
    if options.config.is_some() {
        println!("  The console:          {gateway_url}/admin");
    }
    if options.is_simulated() {
        println!(
            "  The simulators:       {url}/clink/dashboard, and likewise stripe, alipay, wechatpay, tron, apple and google_play"
        );
    }
    if options.is_simulated() && options.watch.is_none() {
        println!("  Pay an order:         curl -X POST {url}/sandbox/orders/ORDER_NO/pay");
    }
    Ok(tokio::signal::ctrl_c().await?)
}

/// Starts everything in the background, and gives the URL that it listens at.
pub(crate) async fn start(options: &Options) -> anyhow::Result<String> {
    if let Some(Time(time)) = options.clock {
        ensure!(options.is_simulated(), "--clock needs --simulators, so that no real channel is given a false time");
        ensure!(CLOCK_RANGE_MS.contains(&time.0), "--clock must be from the year 2020 to 2099");
        paylatch_sandbox::clock::set_ms(time.0);
    }
    let port = Port::bind(options.port).await?;
    let gateway_url = options.watch.as_ref().unwrap_or(&port.url).clone();
    let new_sandbox = || Sandbox::new(&port.url, &gateway_url, &Keys::generate()).with_stores().with_fake();
    let (config, sandbox) = match &options.config {
        Some(path) if !options.simulators => (Document::load(path, Some(&gateway_url))?.1, None),
        Some(path) => {
            let sandbox = new_sandbox();
            (
                simulated::with_own(path, &sandbox.config)?,
                Some(Sandbox { router: sandbox.simulators.clone(), ..sandbox }),
            )
        }
        None => {
            let sandbox = new_sandbox();
            (simulated::demo(&sandbox.config)?, Some(sandbox))
        }
    };
    sandbox.iter().for_each(|sandbox| sandbox.stock(&config));
    let engines = Engines::start(options).await?;
    let storage = engines.prepare(&config, options.keeps_format_1).await?;
    let sweep_every = config.sweep_every;
    let (table, queue) = (storage.table.clone(), storage.queue.clone());
    let gate = Gate::default();
    let mut routes = sandbox.as_ref().map(|sandbox| sandbox.router.clone()).unwrap_or_default();
    let functions = if options.watch.is_some() {
        let config_path = options.config.clone().unwrap_or(Path::new(WATCH_FOLDER).join("sandbox.toml"));
        sandbox.iter().try_for_each(|sandbox| write_for_watch(&config_path, &sandbox.config))?;
        write_watch_env(&config_path, &gateway_url, &storage, engines)?;
        Functions::Watched(gateway_url, paylatch_sandbox::http_client())
    } else {
        let deployment = match &sandbox {
            Some(sandbox) => {
                let deployment = Deployment::fixed_with_clock(config, table.clone(), queue, Arc::new(SandboxClock));
                routes =
                    routes.merge(control::router(&port.url, sandbox, deployment.gateway().await?, table, gate.clone()));
                deployment
            }
            None => Deployment::fixed(config, table, queue),
        };
        routes = routes.merge(local::api(deployment.clone()));
        Functions::InProcess(deployment)
    };
    functions.trigger_behind(gate, &storage, sweep_every);
    Ok(port.serve(routes))
}

struct Engines {
    dynamodb_url: String,
    sqs_url: String,
}

impl Engines {
    async fn start(options: &Options) -> anyhow::Result<Self> {
        let dynamodb_url = match &options.dynamodb_url {
            Some(url) => url.clone(),
            None => engines::dynamodb(options.data_dir.as_deref()).await?,
        };
        let sqs_url = match &options.sqs_url {
            Some(url) => url.clone(),
            None => engines::sqs().await?,
        };
        Ok(Self { dynamodb_url, sqs_url })
    }

    /// Does for the table what `config push` does.
    async fn prepare(&self, config: &Config, keeps_format_1: bool) -> anyhow::Result<Storage> {
        let mut storage = Storage::prepare(&self.dynamodb_url, &self.sqs_url).await?;
        if keeps_format_1 {
            storage.table = storage.table.keeping_format_1();
        }
        let stocked = paylatch_gateway::stock_from_file(&storage.table, &config.policy, &config.products).await;
        let mut stocked = stocked.context("cannot store the products")?;
        stocked.retain(|stocking| !matches!(stocking, Stocking::Written { before: None, .. }));
        stocked.iter().filter_map(stocking::change).for_each(|change| eprintln!("{change}"));
        paylatch_gateway::keep_daily(&storage.table, &config.policy).await.context("cannot queue the daily tasks")?;
        let missing = paylatch_gateway::missing_accounts(&storage.table, &config.policy).await;
        for warning in missing.context("cannot read the unfinished tasks")? {
            eprintln!("Warning: {warning}.");
        }
        Ok(storage)
    }
}

fn write_watch_env(config_path: &Path, gateway_url: &str, storage: &Storage, engines: Engines) -> anyhow::Result<()> {
    let variables = [
        ("PAYLATCH_CONFIG", std::path::absolute(config_path)?.display().to_string()),
        ("PAYLATCH_URL", gateway_url.to_owned()),
        ("PAYLATCH_TABLE", local::NAME.to_owned()),
        ("PAYLATCH_QUEUE_URL", storage.queue_url.clone()),
        ("AWS_ENDPOINT_URL_DYNAMODB", engines.dynamodb_url),
        ("AWS_ENDPOINT_URL_SQS", engines.sqs_url),
        ("AWS_REGION", "us-east-1".to_owned()),
        ("AWS_ACCESS_KEY_ID", "local".to_owned()),
        ("AWS_SECRET_ACCESS_KEY", "local".to_owned()),
        ("AWS_EC2_METADATA_DISABLED", "true".to_owned()),
    ];
    let lines = variables.map(|(name, value)| format!("{name}={value}\n"));
    write_for_watch(&Path::new(WATCH_FOLDER).join("watch.env"), &lines.concat())
}

fn write_for_watch(path: &Path, text: &str) -> anyhow::Result<()> {
    std::fs::create_dir_all(WATCH_FOLDER).with_context(|| format!("cannot create {WATCH_FOLDER}"))?;
    sandbox::write(path, text)
}
