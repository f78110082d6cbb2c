//! Receiving a channel's callback. No outside call is made but for a public key, and the channel is acknowledged only
//! after the commit.

use std::time::Duration;

use axum::http::HeaderMap;
use paylatch_channels::{Acknowledgement, Callback, Channel, Verified};
use paylatch_domain::{model::*, rules::intake};
use tracing::Instrument;

use crate::{
    Error, Gateway,
    runtime::{clock, metrics::Metric},
};

/// After this long the event is stored unapplied and left to a task, so that the channel gets its answer in time.
const SETTLE_WITHIN: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub enum CallbackError {
    #[error("no account is configured for this channel under this id")]
    NoAccount,
    #[error("the signature is missing, wrong or more than five minutes off")]
    Forged(Option<Acknowledgement>),
    #[error(transparent)]
    Failed(#[from] Error),
}

struct Verifier<'a> {
    source: &'a Source,
    channel: &'a dyn Channel,
    verified: Verified,
}

impl Gateway {
    /// Verifies and applies a callback. With no `account`, every account of the channel is tried, even a disabled one.
    pub async fn callback(
        &self,
        channel: &str,
        account: Option<&str>,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<Acknowledgement, CallbackError> {
        let callback = Callback { headers, body, now: clock::now() };
        let Verifier { source, channel, verified } = self.verify(channel, account, &callback).await?;
        let Verified { id, type_name, fact } = verified;
        let span = tracing::info_span!("callback", account = %source.account, event_id = %id);
        let event = Event {
            source: source.clone(),
            id,
            type_name,
            fact,
            received_at: self.now(),
            order_no: None,
            state: EventState::Received,
            body: body.into(),
        };
        let result = self.settle(&event).instrument(span.clone()).await.map(word)?;
        span.in_scope(|| tracing::info!(result, "acknowledged"));
        Ok(channel.acknowledge(result))
    }

    async fn verify(
        &self,
        channel: &str,
        account: Option<&str>,
        callback: &Callback<'_>,
    ) -> Result<Verifier<'_>, CallbackError> {
        let named = |source: &&Source| {
            source.channel.as_str() == channel && account.is_none_or(|id| source.account.as_str() == id)
        };
        let sources: Vec<_> = self.config.policy.accounts.iter().map(|account| &account.source).filter(named).collect();
        let first = self.config.channel(sources.first().ok_or(CallbackError::NoAccount)?).ok();
        let mut verifiers = Vec::new();
        let mut rejections = Vec::new();
        for source in sources {
            let Ok(channel) = self.config.channel(source) else { continue };
            channel.fetch_keys(&self.http, callback).await;
            match channel.authenticate(callback) {
                Ok(verified) => verifiers.push(Verifier { source, channel, verified }),
                Err(cause) => rejections.push((source, cause)),
            }
        }
        // Accounts can share a key. Then the callback belongs to the one that opened its session.
        if let [first, _, ..] = verifiers.as_slice()
            && let Some(owner) = self.owner_of(&first.source.channel, &first.verified.fact).await?
        {
            verifiers.sort_by_key(|verifier| *verifier.source != owner);
        }
        verifiers.into_iter().next().ok_or_else(|| {
            Metric::RejectedCallbacks.count();
            for (source, cause) in &rejections {
                tracing::warn!(account = %source.account, %cause, "callback rejected");
            }
            let reply = first.zip(rejections.first()).and_then(|(channel, (_, cause))| channel.rejection_for(cause));
            CallbackError::Forged(reply)
        })
    }

    async fn owner_of(&self, channel: &Method, fact: &Fact) -> Result<Option<Source>, Error> {
        let Some(key) = fact.claim(channel) else { return Ok(None) };
        let Some(Claim { holder: Holder::Ours(order_no, no), .. }) = self.table.record(&key).await? else {
            return Ok(None);
        };
        Ok(Some(self.order(&order_no).await?[no].source.clone()))
    }

    async fn settle(&self, event: &Event) -> Result<Outcome, Error> {
        match tokio::time::timeout(SETTLE_WITHIN, self.transact(|draft| intake::receive(draft, event))).await {
            Ok(Ok(outcome)) => return Ok(outcome),
            Ok(Err(error)) => tracing::warn!(%error, "setting the event aside"),
            Err(_) => tracing::warn!(error = "timed out", "setting the event aside"),
        }
        self.transact(|draft| intake::set_aside(draft, event)).await
    }
}

fn word(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Applied => "processed",
        Outcome::Duplicate => "duplicate",
        Outcome::Ignored => "ignored",
        Outcome::Waiting(Awaited::Order) => "not_found",
        Outcome::Waiting(_) | Outcome::Doubted => "deferred",
        Outcome::Case(Reason::AmountMismatch) => "amount_mismatch",
        Outcome::Case(_) => "manual_review",
    }
}
