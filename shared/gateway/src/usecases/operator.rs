//! What an operator can look up and do.

use paylatch_domain::{
    model::*,
    rules::{
        forecast::{self, Forecast},
        operations::{
            dismissing,
            previews::{self, CaseEffect, RefundPreview},
            resolving::{self, Resolve},
            retrying, verifying,
        },
    },
};
use paylatch_store::{OrderFile, Page, StatusIndex};

use crate::{Error, Gateway};

/// An order's view shows this many of its newest events, tasks and cases.
const MAX_FILED: usize = 1000;

impl Gateway {
    pub async fn resolve_case(&self, request: &Resolve) -> Result<Case, Error> {
        if request.action == Action::Accept {
            self.ask_whether_refunded(&request.case).await?;
        }
        if matches!(request.action, Action::Record | Action::Release)
            && let Some(verification) = self.transact(|draft| verifying::before_correcting(draft, request)).await?
        {
            verification.check(&self.call_out(&verification.call).await.unwrap_or_else(Reply::Failed))?;
        }
        let deed = self.deed(AuditAction::ResolveCase, &request.case).because(Some(&request.note));
        let resolve = || self.act(&deed, |draft| resolving::resolve(draft, request));
        match resolve().await {
            // Another operator may have acted between our reads of the case and of its order. A refusal commits nothing,
            // so only reading again shows that.
            Err(Error::Refused(refusal)) if refusal != Refusal::CaseResolved => resolve().await,
            result => result,
        }
    }

    /// Goods must not go out for money that has been refunded in the channel's dashboard, with its callback lost.
    async fn ask_whether_refunded(&self, key: &CaseKey) -> Result<(), Error> {
        let question = self.transact(|draft| resolving::question_before_accepting(draft, key)).await?;
        let Some((source, attempt)) = question else { return Ok(()) };
        let answer = match self.call_out(&OutboundCall::QueryAttempt(source.clone(), attempt)).await {
            Ok(Reply::Attempt(Some(answer))) => answer,
            other => {
                let error = other.err().map(|failure| failure.to_string());
                tracing::warn!(account = %source.account, error, "the channel did not confirm the surplus");
                let why = "the channel did not say whether this money has been refunded: try again when it answers";
                return Err(Refusal::ActionNotAllowed(why).into());
            }
        };
        self.transact(|draft| resolving::note_refund_status(draft, key, answer.refunded)).await
    }

    pub async fn reopen_case(&self, key: &CaseKey) -> Result<Case, Error> {
        self.act(&self.deed(AuditAction::ReopenCase, key), |draft| resolving::reopen(draft, key)).await
    }

    /// The currency in which a refund is recorded on the case.
    pub async fn currency_of_case(&self, case: &Case) -> Result<Option<Currency>, Error> {
        self.transact(|draft| resolving::currency_of(draft, case)).await
    }

    pub async fn dismiss_task(&self, key: &TaskKey, note: &str) -> Result<Task, Error> {
        self.act(&self.deed(AuditAction::DismissTask, key).because(Some(note)), |draft| {
            dismissing::dismiss(draft, key, note)
        })
        .await
    }

    /// The task that delivers the webhook with this id.
    pub async fn delivery(&self, event_id: &str) -> Result<Task, Error> {
        self.transact(|draft| retrying::delivery_of(draft, event_id)).await
    }

    pub async fn retry_task(&self, key: &TaskKey) -> Result<Task, Error> {
        self.act(&self.deed(AuditAction::RetryTask, key), |draft| retrying::retry(draft, key)).await
    }

    pub async fn redeliver(&self, event_id: &str) -> Result<Task, Error> {
        self.act(&self.deed(AuditAction::Redeliver, event_id), |draft| retrying::redeliver(draft, event_id)).await
    }

    pub async fn ask_channel(&self, order_no: &OrderNo) -> Result<usize, Error> {
        self.act(&self.deed(AuditAction::AskChannel, order_no), |draft| retrying::ask_channel(draft, order_no)).await
    }

    pub async fn case(&self, key: &CaseKey) -> Result<Case, Error> {
        Ok(self.table.record(key).await?.ok_or(Refusal::CaseNotFound)?)
    }

    /// The case, with the actions that could resolve it now.
    pub async fn case_with_actions(&self, key: &CaseKey) -> Result<(Case, Vec<Action>), Error> {
        self.transact(|draft| resolving::allowed_actions(draft, key)).await
    }

    pub async fn task(&self, key: &TaskKey) -> Result<Task, Error> {
        Ok(self.table.record(key).await?.ok_or(Refusal::TaskNotFound)?)
    }

    pub async fn order_file(&self, order_no: &OrderNo) -> Result<OrderFile, Error> {
        let order = self.order(order_no).await?;
        Ok(self.table.order_file(order, MAX_FILED).await?)
    }

    pub async fn list(&self, indexes: &[StatusIndex], cursor: Option<&str>, limit: usize) -> Result<Page, Error> {
        Ok(self.table.list(indexes, cursor, limit).await?)
    }

    pub async fn preview_refund(&self, order_no: &OrderNo) -> Result<RefundPreview, Error> {
        self.transact(|draft| previews::refund(draft, order_no, self.operator.as_deref())).await
    }

    pub async fn preview_resolution(
        &self,
        operator: &Operator,
        key: &CaseKey,
        action: Action,
        order_no: Option<&OrderNo>,
    ) -> Result<CaseEffect, Error> {
        self.transact(|draft| previews::resolution(draft, operator, key, action, order_no)).await
    }

    pub async fn preview_retry(&self, key: &TaskKey) -> Result<Forecast, Error> {
        self.transact(|draft| forecast::of_retry(draft, key)).await
    }
}
