//! The answers that `paylatch doctor` gets: what the gateway is set up with, and whether the other ends respond.

use paylatch_channels::checkup::Problem;
use paylatch_domain::model::*;
use serde_json::json;

use crate::{
    Error, Gateway,
    api::{
        Time,
        operator::{AccountSetup, ProbeView, SetupView},
        requests::Probe,
    },
    outbound::webhooks::Webhook,
};

impl Gateway {
    pub async fn setup(&self) -> Result<SetupView, Error> {
        let config = &self.config;
        let policy = &self.config.policy;
        let account = |account: &Account| {
            let channel = config.channel(&account.source).ok();
            let events = channel.map(|channel| channel.capabilities().events).unwrap_or_default();
            AccountSetup {
                id: account.source.account.clone(),
                channel: account.source.channel.clone(),
                enabled: account.enabled,
                callback_url: config
                    .callback_url(&account.source)
                    .ok()
                    .filter(|_| account.pool.is_none())
                    .map(String::from),
                merchant_id: channel.and_then(|channel| Some(channel.statements()?.merchant_id()?.to_owned())),
                events: events.iter().map(|event| (*event).to_owned()).collect(),
            }
        };
        Ok(SetupView {
            public_url: config.public_url.as_ref().map(|url| url.url().to_string()),
            accounts: policy.accounts.iter().map(account).collect(),
            currencies: config.currencies(),
            systems: config.systems.iter().map(|system| system.name.clone()).collect(),
            has_desk: policy.has_desk,
            has_pager: policy.has_pager,
            warnings: self.warnings(&self.active_products().await?),
            failures: crate::missing_accounts(&self.table, policy).await?,
        })
    }

    /// Probes the other end. An account that answers is then examined for what would fail later.
    pub async fn diagnose(&self, probe: Probe) -> Result<ProbeView, Error> {
        let account = match &probe {
            Probe::Account(id) => self.config.policy.accounts.iter().find(|account| account.source.account == *id),
            Probe::System(_) | Probe::Alerts(_) => None,
        };
        let error = self.probe(probe).await.err().map(|failure| failure.to_string());
        let mut view = ProbeView { error, failures: Vec::new(), warnings: Vec::new() };
        let Some(account) = account.filter(|_| view.error.is_none()) else { return Ok(view) };
        for problem in self.examine(account).await? {
            match problem {
                Problem::Failure(detail) => view.failures.push(detail),
                Problem::Warning(detail) => view.warnings.push(detail),
            }
        }
        Ok(view)
    }

    pub async fn probe(&self, probe: Probe) -> Result<(), Failure> {
        let id = format!("ping_{:016x}", rand::random::<u64>());
        match probe {
            Probe::Account(named) => {
                let account = self.config.policy.accounts.iter().find(|account| account.source.account == named);
                self.config.channel(&account.ok_or(FailureName::NotConfigured)?.source)?.probe(&self.http).await
            }
            Probe::System(name) => {
                let body = json!({ "id": id, "event_type": "ping", "created_at": Time(self.now()) }).to_string().into();
                self.tell(name.as_str(), Webhook { id, event: "ping", body }).await.map(drop)
            }
            Probe::Alerts(target) => {
                let alert = Alert {
                    key: id,
                    title: "A test from paylatch. Nothing is wrong".to_owned(),
                    context: Evidence::default(),
                };
                self.alert(target, &alert).await.map(drop)
            }
        }
    }
}
