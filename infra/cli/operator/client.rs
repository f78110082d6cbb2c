//! Calling the operator API.

use std::{ops::ControlFlow, sync::LazyLock, time::Duration};

use anyhow::{Context, anyhow, bail};
use clap::Args;
use paylatch_channels::transport::http::Http;
use paylatch_gateway::{api::Paged, config::Endpoint};
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A little over what API Gateway allows.
static HTTP: LazyLock<Http> = LazyLock::new(|| Http::new(Duration::from_secs(35)));
/// Enough for ten million entries of the ledger.
const MAX_PAGES: usize = 10_000;
const THROTTLED_PAUSES_MS: [u64; 5] = [100, 200, 400, 800, 1600];

/// An error that the gateway returned.
#[derive(Debug, thiserror::Error)]
#[error("{message} ({code})")]
pub struct Refused {
    pub code: String,
    pub message: String,
}

#[derive(Args)]
#[command(next_help_heading = "The gateway")]
pub struct Client {
    #[arg(long, global = true, env = "PAYLATCH_URL", default_value = "http://127.0.0.1:8787",
          value_parser = |url: &str| Endpoint::try_from(url.to_owned()))]
    pub url: Endpoint,
    /// Your operator's token, or the config's admin_token
    #[arg(long, global = true, env = "PAYLATCH_ADMIN_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    pub json: bool,
    /// For a command that changes something and has no --note or --reason: why, for the audit trail
    #[arg(long, global = true, value_name = "TEXT")]
    pub why: Option<String>,
}

impl Client {
    pub async fn get(&self, path: &[&str]) -> anyhow::Result<Value> {
        Ok(self.call(Method::GET, path, &[], None).await?["data"].take())
    }

    pub async fn post(&self, path: &[&str], body: Value) -> anyhow::Result<Value> {
        Ok(self.call(Method::POST, path, &[], Some(body)).await?["data"].take())
    }

    /// The body with `--why` as its note.
    pub fn noted(&self, mut body: Value) -> Value {
        if let Some(why) = &self.why {
            body["note"] = why.as_str().into();
        }
        body
    }

    /// Posts an action that takes `--why`.
    pub async fn act(&self, path: &[&str], body: Value) -> anyhow::Result<Value> {
        self.post(path, self.noted(body)).await
    }

    /// Passes each page of a list to `take`, until that breaks off or the list ends.
    pub async fn pages<Row: DeserializeOwned>(
        &self,
        list: &str,
        query: &[(&str, &str)],
        mut take: impl FnMut(Vec<Row>) -> anyhow::Result<ControlFlow<()>>,
    ) -> anyhow::Result<()> {
        let mut cursor = String::new();
        for _ in 0..MAX_PAGES {
            let page =
                self.call(Method::GET, &["admin", list], &[query, &[("cursor", &cursor)]].concat(), None).await?;
            let Paged { data, next_cursor } = serde_json::from_value(page)?;
            match (take(data)?, next_cursor) {
                (ControlFlow::Continue(()), Some(next)) => cursor = next,
                _ => return Ok(()),
            }
        }
        bail!("there are over {MAX_PAGES} pages: ask for less")
    }

    /// `path` is under `/api/v2`.
    pub async fn call(
        &self,
        method: Method,
        path: &[&str],
        query: &[(&str, &str)],
        body: Option<Value>,
    ) -> anyhow::Result<Value> {
        let token = self
            .token
            .as_deref()
            .map(str::trim)
            .context("set PAYLATCH_ADMIN_TOKEN to your operator's token, or the config's admin_token")?;
        let base = self.url.url();
        let mut url = self.url.at(&[&["api", "v2"], path].concat());
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let send = async || {
            let sent = HTTP.send(method.clone(), url.clone(), |request| {
                body.iter().fold(request.bearer_auth(token), |request, body| request.json(body))
            });
            sent.await.map_err(|failure| {
                anyhow!("no answer from {base} ({failure}): is PAYLATCH_URL right, and the gateway running?")
            })
        };
        // A throttled request never reached a function, so any may be sent again.
        let mut reply = send().await?;
        let mut pauses = THROTTLED_PAUSES_MS.into_iter();
        while reply.status == StatusCode::TOO_MANY_REQUESTS {
            let pause = pauses.next().with_context(|| format!("{base} is throttling requests: try again later"))?;
            tokio::time::sleep(Duration::from_millis(pause)).await;
            reply = send().await?;
        }
        let answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        match (answer["error"]["code"].as_str(), answer["error"]["message"].as_str()) {
            _ if reply.status.is_success() && answer.get("data").is_some() => Ok(answer),
            (Some("unauthorized"), _) => bail!("{base} refused the token: check PAYLATCH_ADMIN_TOKEN, or --token"),
            (Some(code), Some(message)) => Err(Refused { code: code.to_owned(), message: message.to_owned() }.into()),
            _ => bail!("{base} answered {}, and not as paylatch would: is PAYLATCH_URL right?", reply.status),
        }
    }
}
