//! Making the call that a task asks for.

use paylatch_channels::{
    Mandates, Queries, Refunds,
    mirrors::{Mirrors, Store},
};
use paylatch_domain::model::*;

use crate::{Gateway, api::requests::AlertTarget, outbound::webhooks::Webhook};

impl Gateway {
    /// Makes any call but `Reconcile` and `Resume`, which are use cases of their own.
    pub(crate) async fn call_out(&self, call: &OutboundCall) -> Result<Reply, Failure> {
        let http = &self.http;
        Ok(match call {
            OutboundCall::Deliver(delivery) => {
                self.tell(
                    delivery.purchase.system.as_ref().map_or("", SystemName::as_str),
                    Webhook::for_delivery(delivery),
                )
                .await?
            }
            OutboundCall::DeliverSubscription(delivery) => {
                let webhook = Webhook::for_subscription(delivery, &|order_no| self.config.pay_url(order_no));
                self.tell(delivery.purchase.system.as_ref().map_or("", SystemName::as_str), webhook).await?
            }
            OutboundCall::PrepareCharge(request) => {
                match self.mandates(&request.mandate.source)?.prepare(http, request).await? {
                    Ok(reference) => Reply::Prepared(reference),
                    Err(decline) => Reply::Charge(ChargeAnswer::Declined(decline, None)),
                }
            }
            OutboundCall::Charge(source, charge) => {
                Reply::Charge(self.mandates(source)?.charge(http, charge, &self.config.callback_url(source)?).await?)
            }
            OutboundCall::FetchMandate(source, session) => {
                Reply::Mandate(self.mandates(source)?.saved_by(http, source, session).await?)
            }
            OutboundCall::ReleaseMandate(mandate) => {
                self.mandates(&mandate.source)?.release(http, mandate).await.map(|()| Reply::Accepted)?
            }
            OutboundCall::ReadPurchase(source, query) => {
                Reply::Purchase(self.mirrors(source)?.read(http, query).await?)
            }
            OutboundCall::FindPurchase(source, session) => {
                Reply::PurchaseOfSession(self.mirrors(source)?.started_by(http, session).await?)
            }
            OutboundCall::CancelPurchase { source, purchase, at_once } => {
                self.mirrors(source)?.cancel(http, purchase, *at_once).await.map(|()| Reply::Accepted)?
            }
            OutboundCall::AcknowledgePurchase(source, query) => {
                self.store(source)?.acknowledge(http, query).await.map(|()| Reply::Accepted)?
            }
            OutboundCall::ReadStoreRecord(source, query) => {
                Reply::StoreRecord(self.store(source)?.record(http, query).await?)
            }
            OutboundCall::TellDesk(alert) => self.alert(AlertTarget::Desk, alert).await?,
            OutboundCall::TellPager(alert) => self.alert(AlertTarget::Pager, alert).await?,
            OutboundCall::QueryAttempt(source, attempt) => {
                Reply::Attempt(self.queries(source)?.attempt(http, attempt).await?)
            }
            OutboundCall::QuerySession(source, session) => {
                Reply::Session(self.queries(source)?.session(http, session).await?)
            }
            OutboundCall::ListAttempts(source, session) => {
                Reply::Attempts(self.queries(source)?.attempts(http, session).await?)
            }
            OutboundCall::SendRefund(source, instruction) => {
                Reply::Refund(self.refunds(source)?.send(http, instruction, &self.config.callback_url(source)?).await?)
            }
            OutboundCall::QueryRefund(source, notice) => {
                Reply::Refund(RefundAnswer::Made(self.refunds(source)?.find(http, notice).await?))
            }
            OutboundCall::QueryDispute(source, dispute) => {
                let disputes = self.config.channel(source)?.disputes().ok_or(FailureName::NotConfigured)?;
                Reply::Dispute(disputes.dispute(http, dispute).await?)
            }
            OutboundCall::Scan(source, request) => {
                let watching = self.config.channel(source)?.watching().ok_or(FailureName::NotConfigured)?;
                Reply::Scan(watching.scan(http, request).await?)
            }
            OutboundCall::Probe(source) => self.config.channel(source)?.probe(http).await.map(|()| Reply::Accepted)?,
            OutboundCall::Reconcile(_) | OutboundCall::Resume(_) => return Err(FailureName::NotConfigured.into()),
            OutboundCall::CloseSession(source, session) => {
                self.config.channel(source)?.closing().ok_or(FailureName::NotConfigured)?.close(http, session).await?;
                Reply::Accepted
            }
        })
    }

    pub(crate) fn queries(&self, source: &Source) -> Result<&dyn Queries, Failure> {
        Ok(self.config.channel(source)?.queries().ok_or(FailureName::NotConfigured)?)
    }

    fn mandates(&self, source: &Source) -> Result<&dyn Mandates, Failure> {
        Ok(self.config.channel(source)?.mandates().ok_or(FailureName::NotConfigured)?)
    }

    pub(crate) fn mirrors(&self, source: &Source) -> Result<&dyn Mirrors, Failure> {
        Ok(self.config.channel(source)?.mirrors().ok_or(FailureName::NotConfigured)?)
    }

    pub(crate) fn store(&self, source: &Source) -> Result<&dyn Store, Failure> {
        Ok(self.config.channel(source)?.store().ok_or(FailureName::NotConfigured)?)
    }

    fn refunds(&self, source: &Source) -> Result<&dyn Refunds, Failure> {
        Ok(self.config.channel(source)?.refunds().ok_or(FailureName::NotConfigured)?)
    }

    pub(crate) async fn tell(&self, name: &str, webhook: Webhook) -> Result<Reply, Failure> {
        let system = self.config.system(name).ok_or_else(|| FailureName::NotConfigured.with_code(name))?;
        webhook.post(&self.http, &system.callback_url, name, Some(&system.secret), system.ack).await
    }
}
