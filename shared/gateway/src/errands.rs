//! The outside calls that tasks make.

use paylatch_channels::{
    Queries, Refunds,
    http::HttpReply,
    settings::{Endpoint, Secrets},
};
use paylatch_domain::model::*;

use crate::{
    Gateway, clock,
    config::Ack,
    signing,
    webhooks::{self, Webhook},
};

impl Gateway {
    pub(crate) async fn perform(&self, errand: &Errand) -> Reply {
        self.try_to_perform(errand).await.unwrap_or_else(Reply::Failed)
    }

    async fn try_to_perform(&self, errand: &Errand) -> Result<Reply, Failure> {
        let (http, alerts) = (&self.http, &self.config.alerts);
        Ok(match errand {
            Errand::Deliver(delivery) => self.deliver(delivery).await?,
            Errand::TellDesk(alert) => self.alert(alerts.desk_url.as_ref(), alert).await?,
            Errand::TellPager(alert) => self.alert(alerts.pager_url.as_ref(), alert).await?,
            Errand::QueryAttempt(source, attempt) => {
                Reply::Attempt(self.queries(source)?.attempt(http, attempt).await?)
            }
            Errand::QuerySession(source, session) => {
                Reply::Session(self.queries(source)?.session(http, session).await?)
            }
            Errand::ListAttempts(source, session) => {
                Reply::Attempts(self.queries(source)?.attempts(http, session).await?)
            }
            Errand::SendRefund(source, payout) => {
                Reply::Refund(self.refunds(source)?.send(http, payout, &self.config.callback_url(source)?).await?)
            }
            Errand::QueryRefund(source, lead) => {
                Reply::Refund(RefundAnswer::Made(self.refunds(source)?.find(http, lead).await?))
            }
            Errand::Scan(source, request) => {
                let watching = self.config.channel(source)?.watching().ok_or(FailureName::NotConfigured)?;
                Reply::Scan(watching.scan(http, request).await?)
            }
            Errand::CloseSession(source, session) => {
                self.config.channel(source)?.closing().ok_or(FailureName::NotConfigured)?.close(http, session).await?;
                Reply::Accepted
            }
        })
    }

    fn queries(&self, source: &Source) -> Result<&dyn Queries, Failure> {
        Ok(self.config.channel(source)?.queries().ok_or(FailureName::NotConfigured)?)
    }

    fn refunds(&self, source: &Source) -> Result<&dyn Refunds, Failure> {
        Ok(self.config.channel(source)?.refunds().ok_or(FailureName::NotConfigured)?)
    }

    async fn deliver(&self, delivery: &Delivery) -> Result<Reply, Failure> {
        let name = delivery.purchase.system.as_ref().map_or("", SystemName::as_str);
        let system = self.config.system(name).ok_or_else(|| FailureName::NotConfigured.with_code(name))?;
        let reply =
            self.post(&system.callback_url, name, Some(&system.secret), webhooks::announcement(delivery)).await?;
        webhooks::accepted(system.ack, &reply)
    }

    async fn alert(&self, url: Option<&Endpoint>, alert: &Alert) -> Result<Reply, Failure> {
        let (url, secrets) = (url.ok_or(FailureName::NotConfigured)?, self.config.alerts.secret.as_ref());
        webhooks::accepted(Ack::Any2xx, &self.post(url, "paylatch", secrets, webhooks::alert(alert)).await?)
    }

    async fn post(
        &self,
        url: &Endpoint,
        system: &str,
        secrets: Option<&Secrets>,
        webhook: Webhook,
    ) -> Result<HttpReply, Failure> {
        let headers = signing::webhook_headers(system, secrets, &webhook, clock::now());
        let post = self.http.send(reqwest::Method::POST, url.url().clone(), |request| {
            let request = request.header("content-type", "application/json").body(webhook.body);
            headers.into_iter().fold(request, |request, (name, value)| request.header(name, value))
        });
        post.await
    }
}
