//! Purchases that a store or a channel keeps the record of: an app's receipt, and what the buyer or an operator asks of one.

use std::time::Duration;

use paylatch_domain::{
    model::{billing::Subscription, *},
    rules::{
        checkout::routing,
        mirroring::{
            assigning,
            receipts::{self, ReceiptOutcome, Submission},
        },
    },
};
use paylatch_store::Message;
use tokio::time::{sleep, timeout};

use crate::{Error, Gateway};

/// How long a request waits for a source. After that a worker finishes the task.
const WAIT_FOR_SOURCE: Duration = Duration::from_secs(12);
const LOOK_EVERY: Duration = Duration::from_millis(100);

impl Gateway {
    pub async fn receipt_for_order(
        &self,
        caller: &Caller,
        order_no: &OrderNo,
        receipt: &str,
    ) -> Result<ReceiptOutcome, Error> {
        let (source, claimant) = receipts::store_of(&self.config.policy, &self.order(order_no).await?)?;
        self.receive_receipt(caller, &[&source], claimant, receipt).await
    }

    /// `account` is needed only to choose among accounts that could each take the receipt.
    pub async fn receipt_for_customer(
        &self,
        caller: &Caller,
        (method, account): (&Method, Option<&AccountId>),
        claimant: Owner,
        receipt: &str,
    ) -> Result<ReceiptOutcome, Error> {
        let mut accounts = routing::accounts_of(&self.config.policy, method);
        accounts.retain(|one| account.is_none_or(|id| one.source.account == *id));
        accounts.first().ok_or(Refusal::UnknownMethod)?;
        let stores: Vec<_> = accounts.into_iter().filter(|one| one.is_store()).map(|one| &one.source).collect();
        self.receive_receipt(caller, &stores, claimant, receipt).await
    }

    async fn receive_receipt(
        &self,
        caller: &Caller,
        stores: &[&Source],
        claimant: Owner,
        text: &str,
    ) -> Result<ReceiptOutcome, Error> {
        let submission = self.inspect(stores, claimant, text.trim())?;
        let ticket = self.transact(|draft| receipts::submit(draft, caller, &submission)).await?;
        let read = async {
            loop {
                self.run_here(&ticket.task).await?;
                if !self.transact(|draft| receipts::is_being_read(draft, &submission, &ticket)).await? {
                    return Ok::<_, Error>(());
                }
                sleep(LOOK_EVERY).await;
            }
        };
        timeout(WAIT_FOR_SOURCE, read).await.unwrap_or(Ok(()))?;
        self.transact(|draft| receipts::outcome(draft, &submission)).await
    }

    /// The receipt goes to the store that has signed it, or else to the only one whose form it has.
    fn inspect(&self, stores: &[&Source], claimant: Owner, text: &str) -> Result<Submission, Refusal> {
        let mut refusal = Refusal::BadOrder("method: it is not an app store".to_owned());
        let mut fitting = Vec::new();
        for (source, store) in stores.iter().filter_map(|source| Some((*source, self.store(source).ok()?))) {
            match store.inspect(text) {
                Ok(receipt) => fitting.push((source.clone(), receipt)),
                Err(why) => refusal = Refusal::ReceiptInvalid(why),
            }
        }
        if fitting.len() > 1 && !fitting.iter().any(|(_, receipt)| receipt.is_signed) {
            return Err(Refusal::BadOrder(
                "account: the method has several that could take this receipt, so name one".to_owned(),
            ));
        }
        let (source, receipt) = fitting.into_iter().min_by_key(|(_, receipt)| !receipt.is_signed).ok_or(refusal)?;
        Ok(Submission { source, receipt, claimant })
    }

    /// Runs the task in this request, unless a worker has it.
    async fn run_here(&self, task: &TaskKey) -> Result<(), Error> {
        Box::pin(self.run_task(&Message { task: task.clone(), hops: 0 })).await
    }

    /// Waits a little for the source to take a cancellation that has been committed, and for the reading that follows it.
    pub(super) async fn wait_for_cancel(&self, Mirrored { key, source, .. }: &Mirrored) -> Result<(), Error> {
        let cancel = |at_once| Work::CancelPurchase { source: source.clone(), mirror: key.clone(), at_once }.key();
        let tasks =
            [cancel(true), cancel(false), Work::ReadPurchase { source: source.clone(), mirror: key.clone() }.key()];
        let settle = async {
            for key in &tasks {
                while self.table.record::<Task>(key).await?.is_some_and(|task| self.is_under_way(&task)) {
                    self.run_here(key).await?;
                    sleep(LOOK_EVERY / 4).await;
                }
            }
            Ok::<_, Error>(())
        };
        timeout(WAIT_FOR_SOURCE, settle).await.unwrap_or(Ok(()))
    }

    fn is_under_way(&self, task: &Task) -> bool {
        let is_running =
            matches!(task.state, TaskState::Leased { .. }) || task.due_at().is_some_and(|at| at <= self.now());
        is_running && task.last_error.is_none()
    }

    /// Where the buyer manages a subscription that a source runs. It can sign them in, so it is only for them. `None` if we
    /// run it, or the source does not answer.
    pub async fn manage_url(&self, subscription: &Subscription) -> Result<Option<String>, Error> {
        let Some(Mirrored { key, source, .. }) = &subscription.mirror else { return Ok(None) };
        let purchase = self.purchase(key).await?.purchase;
        let url = async { self.mirrors(source)?.manage_url(&self.http, &purchase).await };
        let url = url.await.inspect_err(|error| tracing::warn!(account = %source.account, %error, "the call failed"));
        Ok(url.ok().map(String::from))
    }

    /// Adds the place where the buyer can do what a business system has been refused.
    pub(super) async fn with_manage_url<T>(&self, no: &SubscriptionNo, result: Result<T, Error>) -> Result<T, Error> {
        if !matches!(result, Err(Error::Refused(Refusal::ManagedElsewhere { .. }))) {
            return result;
        }
        let subscription: Subscription = self.table.record(no).await?.ok_or(Refusal::SubscriptionNotFound)?;
        Err(Refusal::ManagedElsewhere { manage_url: self.manage_url(&subscription).await? }.into())
    }

    pub async fn purchase(&self, key: &MirrorKey) -> Result<Mirror, Error> {
        Ok(self.table.record(key).await?.ok_or(Refusal::PurchaseNotFound)?)
    }

    pub async fn assign_purchase(&self, key: &MirrorKey, owner: &Owner) -> Result<Mirror, Error> {
        self.act(&self.deed(AuditAction::AssignPurchase, key), |draft| assigning::assign(draft, key, owner)).await
    }
}
