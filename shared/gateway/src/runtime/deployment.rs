//! What a function holds between invocations: its clients, and the configuration as last read.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use futures::FutureExt;
use paylatch_domain::model::Digest;
use paylatch_store::{Queue, StoreError, Table};
use tokio::{sync::Mutex, time::Instant};

use super::clock::{Clock, WallClock};
use crate::{
    Gateway,
    config::{Config, Document},
    runtime::roots::Roots,
};

const KEEP_CONFIG: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("this gateway has no configuration yet: run `paylatch config push`")]
    Unconfigured,
    #[error("this gateway cannot read its configuration: see its log, and run `paylatch config push`")]
    Unreadable,
}

#[derive(Clone)]
pub struct Deployment {
    pub(crate) table: Table,
    pub(crate) queue: Queue,
    pub(crate) clock: Arc<dyn Clock>,
    /// Whether a sweep of this process has had the failed tasks looked at.
    pub(crate) has_reviewed_failures: Arc<AtomicBool>,
    source: ConfigSource,
    roots: Option<Arc<[u8]>>,
}

#[derive(Clone)]
enum ConfigSource {
    Fixed(Gateway),
    Secret { client: aws_sdk_secretsmanager::Client, id: String, cached: Arc<Mutex<Option<Cached>>> },
}

struct Cached {
    read_at: Instant,
    /// A digest of the secret's text.
    digest: Digest,
    gateway: Gateway,
}

impl Deployment {
    /// With a configuration that never changes.
    pub fn fixed(config: Config, table: Table, queue: Queue) -> Self {
        Self::fixed_with_clock(config, table, queue, Arc::new(WallClock))
    }

    /// For a local run or a test that moves time.
    pub fn fixed_with_clock(config: Config, table: Table, queue: Queue, clock: Arc<dyn Clock>) -> Self {
        let gateway = Gateway::new(config, table.clone(), queue.clone(), clock.clone(), None);
        Self {
            table,
            queue,
            clock,
            has_reviewed_failures: Arc::default(),
            source: ConfigSource::Fixed(gateway),
            roots: None,
        }
    }

    /// From `PAYLATCH_TABLE`, `PAYLATCH_QUEUE_URL`, and either `PAYLATCH_CONFIG` (a file) or `PAYLATCH_SECRET`.
    pub async fn from_environment() -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let variable = |name| std::env::var(name).map_err(|_| format!("the environment variable {name} is not set"));
        let table_name = variable("PAYLATCH_TABLE")?;
        let queue_url = variable("PAYLATCH_QUEUE_URL")?;
        let (http, roots) = Roots::load().map(|roots| (roots.aws_client, roots.bundle)).unzip();
        let aws = paylatch_store::in_lambda(http).await;
        let mut table = Table::new(&aws, &table_name);
        if variable("PAYLATCH_KEEP_FORMAT_1").is_ok_and(|value| value == "true") {
            table = table.keeping_format_1();
        }
        let queue = Queue::new(&aws, &queue_url);
        if let Ok(path) = variable("PAYLATCH_CONFIG") {
            let (_, config) = Document::load(path.as_ref(), variable("PAYLATCH_URL").ok().as_deref())?;
            return Ok(Self::fixed(config, table, queue));
        }
        let client = aws_sdk_secretsmanager::Client::new(&aws);
        Ok(Self { roots, ..Self::with_secret(client, variable("PAYLATCH_SECRET")?, table, queue) })
    }

    pub fn with_secret(client: aws_sdk_secretsmanager::Client, id: String, table: Table, queue: Queue) -> Self {
        let source = ConfigSource::Secret { client, id, cached: Arc::default() };
        Self { table, queue, clock: Arc::new(WallClock), has_reviewed_failures: Arc::default(), source, roots: None }
    }

    /// Reads the configuration before the first invocation. If that fails, the invocation tries again and reports why.
    pub async fn preloaded(self) -> Self {
        drop(self.gateway().await);
        self
    }

    /// The gateway, with a configuration at most a minute old. If the secret cannot be read, the last good one is used.
    pub async fn gateway(&self) -> Result<Gateway, Unavailable> {
        let (client, id, mut cached) = match &self.source {
            ConfigSource::Fixed(gateway) => return Ok(gateway.clone()),
            ConfigSource::Secret { client, id, cached } => (client, id, cached.lock().await),
        };
        if let Some(cached) = cached.as_ref().filter(|cached| cached.read_at.elapsed() < KEEP_CONFIG) {
            return Ok(cached.gateway.clone());
        }
        let fetched = fetch(client, id).await.and_then(|text| match (Digest::of([&text]), &*cached) {
            // If the secret is unchanged, the gateway keeps its parsed keys and its open connections.
            (digest, Some(last)) if last.digest == digest => Ok((digest, last.gateway.clone())),
            (digest, _) => Ok((digest, self.gateway_with(parse(&text)?))),
        });
        let (digest, gateway) =
            fetched.or_else(|why| cached.take().map(|last| (last.digest, last.gateway)).ok_or(why))?;
        *cached = Some(Cached { read_at: Instant::now(), digest, gateway: gateway.clone() });
        Ok(gateway)
    }

    fn gateway_with(&self, config: Config) -> Gateway {
        Gateway::new(config, self.table.clone(), self.queue.clone(), self.clock.clone(), self.roots.clone())
    }
}

async fn fetch(client: &aws_sdk_secretsmanager::Client, id: &str) -> Result<String, Unavailable> {
    // Unboxed, the SDK's large future would be part of every request's.
    let secret = client.get_secret_value().secret_id(id).send().boxed().await;
    let secret = secret.map_err(|error| unreadable(StoreError::call("GetSecretValue", &error)))?;
    Ok(secret.secret_string.unwrap_or_else(|| "{}".to_owned()))
}

fn parse(secret: &str) -> Result<Config, Unavailable> {
    let document = Document::from_secret(secret).map_err(unreadable)?.ok_or(Unavailable::Unconfigured)?;
    Config::new(&document).and_then(|config| config.check_deployable().map(|()| config)).map_err(unreadable)
}

fn unreadable(error: impl std::error::Error) -> Unavailable {
    tracing::error!(%error, "the configuration cannot be read");
    Unavailable::Unreadable
}
