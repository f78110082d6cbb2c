//! What surrounds the functions: the engines, a secret that holds the sandbox's config, Clink and a shop.

use std::{
    fs::File,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use axum::{
    Router,
    extract::Request,
    middleware::{self, Next},
};
use paylatch::dev::{
    local::{NAME, Port, Storage, engines},
    sandbox::{ADMIN_TOKEN, API_KEY, Keys, Sandbox},
};
use paylatch_domain::model::OrderNo;
use paylatch_gateway::config::{Config, Document};
use paylatch_sandbox::{Simulator, clink::Try};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

use crate::runtime::{Function, request};

/// The floor, reading only the system's bundle of root certificates, as our functions do.
pub const LEAN_FLOOR: &str = "floor with one read of the roots";
/// Near enough to get a wake-up message, as by default, and too far to fall due while something else is being measured.
const DISTANT_POLL: Duration = Duration::from_mins(14);
/// Batches that one [`Stack::drain`] takes at most.
const MAX_BATCHES: usize = 10_000;

pub struct Stack {
    pub sandbox: Sandbox,
    pub storage: Storage,
    /// When each webhook reached the shop.
    pub webhooks: Mutex<mpsc::UnboundedReceiver<Instant>>,
    /// The URLs that functions started from now on are given.
    pub dynamodb: String,
    pub sqs: String,
    secrets: String,
    log: tempfile::NamedTempFile,
}

pub struct Placed {
    pub no: OrderNo,
    pub session: String,
}

impl Placed {
    pub fn from_reply(created: &Value) -> anyhow::Result<Self> {
        let session = created["session"]["payload"]["url"].as_str().and_then(|url| url.rsplit('/').next());
        let no = created["order_no"].as_str().with_context(|| format!("no order in {created}"))?.parse()?;
        Ok(Self { no, session: session.context("no session")?.to_owned() })
    }
}

impl Stack {
    pub async fn start() -> anyhow::Result<Self> {
        let port = Port::bind(0).await?;
        let sandbox = Sandbox::new(&port.url, "https://gateway.example.com", &Keys::generate());
        let (arrived, webhooks) = mpsc::unbounded_channel();
        let note_arrival = move |request: Request, next: Next| {
            if request.uri().path() == "/shop/events" {
                arrived.send(Instant::now()).ok();
            }
            next.run(request)
        };
        port.serve(sandbox.router.clone().layer(middleware::from_fn(note_arrival)));
        let config = Config::new(&Document::from_toml(&sandbox.config, Path::new(""))?)?;
        let secrets = serve_secret(&sandbox, DISTANT_POLL).await?;

        let (dynamodb, sqs) = (engines::dynamodb(None).await?, engines::sqs().await?);
        let storage = Storage::prepare(&dynamodb, &sqs).await?;
        paylatch_gateway::stock(&storage.table, &config.policy, &config.products).await?;
        Ok(Self {
            sandbox,
            storage,
            webhooks: Mutex::new(webhooks),
            dynamodb,
            sqs,
            secrets,
            log: tempfile::NamedTempFile::new()?,
        })
    }

    /// For the functions that are started from now on.
    pub async fn poll_after(&mut self, delay: Duration) -> anyhow::Result<()> {
        self.secrets = serve_secret(&self.sandbox, delay).await?;
        Ok(())
    }

    /// One of the five, `floor`, `bare-read`, `floor in Node` or [`LEAN_FLOOR`], with so many processes.
    pub async fn function(&self, name: &'static str, processes: usize) -> anyhow::Result<Function> {
        let variable =
            |name| std::env::var_os(name).with_context(|| format!("{name} is not set: run scripts/benchmark"));
        let mut command = match name {
            "floor in Node" => Command::new(variable("BENCH_NODE")?),
            _ => Command::new(
                PathBuf::from(variable("BENCH_FUNCTIONS")?).join(name.replace(LEAN_FLOOR, "floor")).join("bootstrap"),
            ),
        };
        command.args((name == "floor in Node").then_some("tests/floor/floor.mjs")).env_clear().envs([
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", "local"),
            ("AWS_SECRET_ACCESS_KEY", "local"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ENDPOINT_URL_DYNAMODB", &self.dynamodb),
            ("AWS_ENDPOINT_URL_SQS", &self.sqs),
            ("AWS_ENDPOINT_URL_SECRETS_MANAGER", &self.secrets),
            ("PAYLATCH_TABLE", NAME),
            ("PAYLATCH_QUEUE_URL", &self.storage.queue_url),
            ("PAYLATCH_SECRET", "config"),
            ("PAYLATCH_METRICS", NAME),
        ]);
        if name == LEAN_FLOOR {
            command
                .env("SSL_CERT_FILE", openssl_probe::probe().cert_file.context("the system has no bundle of roots")?);
        }
        command.stderr(File::options().append(true).open(&self.log)?);
        let mut function = Function::new(name, command).await?;
        (0..processes).try_for_each(|_| function.start())?;
        Ok(function)
    }

    pub fn log_bytes(&self) -> anyhow::Result<u64> {
        Ok(self.log.as_file().metadata()?.len())
    }

    pub async fn place(&self, orders: &Function) -> anyhow::Result<Placed> {
        Placed::from_reply(&orders.ask(&new_order()).await?.0["data"])
    }

    /// A buyer's try, as the requests that Clink makes for it. A payment is three.
    pub fn callbacks(&self, order: &Placed, outcome: Try) -> anyhow::Result<Vec<Value>> {
        let tried = self.sandbox.clink.books().try_to_pay(&order.session, outcome);
        tried.context("it cannot be paid")?.1.iter().map(|event| self.callback(event)).collect()
    }

    pub fn callback(&self, event: &Value) -> anyhow::Result<Value> {
        let letter = self.sandbox.clink.seal(event).context("it cannot be signed")?;
        Ok(request("POST", "/api/v2/callback/clink/clink-sandbox", &letter.headers, str::from_utf8(&letter.body)?))
    }

    /// Hands the worker what is in the queue until nothing comes for two seconds. Gives the number of messages.
    pub async fn drain(&self, worker: &Function) -> anyhow::Result<usize> {
        let mut count = 0;
        for _ in 0..MAX_BATCHES {
            match self.feed(worker).await? {
                0 => break,
                more => count += more,
            }
        }
        Ok(count)
    }

    /// Waits up to two seconds for one batch, and has the worker run it. Gives the number of messages.
    pub async fn feed(&self, worker: &Function) -> anyhow::Result<usize> {
        let Storage { sqs, queue_url, .. } = &self.storage;
        let receive = sqs.receive_message().queue_url(queue_url).max_number_of_messages(10).wait_time_seconds(2);
        let messages = receive.send().await?.messages.unwrap_or_default();
        if messages.is_empty() {
            return Ok(0);
        }
        let records: Vec<_> =
            messages.iter().map(|one| json!({ "messageId": one.message_id, "body": one.body })).collect();
        let (answer, _) = worker.invoke(&json!({ "Records": records })).await?;
        ensure!(answer["batchItemFailures"] == json!([]), "the worker left messages: {answer}");
        for message in messages {
            sqs.delete_message().queue_url(queue_url).set_receipt_handle(message.receipt_handle).send().await?;
        }
        Ok(records.len())
    }
}

async fn serve_secret(sandbox: &Sandbox, poll_after: Duration) -> anyhow::Result<String> {
    let text = sandbox.config.replace(r#"poll_after = "5s""#, &format!(r#"poll_after = "{}s""#, poll_after.as_secs()));
    let secret = json!({ "SecretString": Document::from_toml(&text, Path::new(""))?.to_secret()? }).to_string();
    Ok(Port::bind(0).await?.serve(Router::new().fallback(async || secret)))
}

/// With an API key, an idempotency key, a reference and a buyer's email: all that a careful shop sends.
pub fn new_order() -> Value {
    let id = fastrand::u64(..);
    let (biz_ref, customer) = (format!("basket-{id}"), json!({ "email": format!("{id}@example.com") }));
    let body = json!({ "sku": "pro_year", "method": "clink", "biz_ref": biz_ref, "customer": customer });
    as_shop("POST", "/api/v2/orders", &body.to_string())
}

pub fn as_shop(method: &str, target: &str, body: &str) -> Value {
    let headers = [("authorization", format!("Bearer {API_KEY}")), ("idempotency-key", fastrand::u64(..).to_string())];
    request(method, target, &headers, body)
}

pub fn as_operator(method: &str, target: &str, body: &str) -> Value {
    request(method, target, &[("authorization", format!("Bearer {ADMIN_TOKEN}"))], body)
}

/// Sends a callback, which must be applied there and then. Gives how long it took.
pub async fn settle(intake: &Function, callback: &Value) -> anyhow::Result<Duration> {
    let (answer, took) = intake.ask(callback).await?;
    ensure!(answer["result"] == "processed", "a usual callback got {answer}");
    Ok(took)
}
