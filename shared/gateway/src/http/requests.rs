//! Checking a request's fields against each other, and turning it into what the core takes.

use paylatch_domain::{
    model::*,
    rules::{
        operations::{identity::Customer, resolving::Resolve},
        refunds::requested::RefundRequest,
    },
};

use super::web::ApiError;
use crate::{
    Gateway,
    api::{
        requests::{CreateRefund, DismissTask, MAX_NOTE_CHARS, ResolveCase, RetryTasks},
        team::EraseCustomer,
    },
};

impl CreateRefund {
    /// `system` is `None` for an operator.
    pub async fn start(
        self,
        gateway: &Gateway,
        caller: &Caller,
        system: Option<SystemName>,
    ) -> Result<Refund, ApiError> {
        let ends_subscription = self.end_subscription == Some(true);
        let request = self.by(system)?;
        Ok(if ends_subscription {
            gateway.refund_and_end(caller, &request).await?
        } else {
            gateway.start_refund(caller, &request).await?
        })
    }

    pub fn by(self, system: Option<SystemName>) -> Result<RefundRequest, ApiError> {
        let Self { order_no, biz_refund_ref, amount_minor, currency, reason, end_subscription: _ } = self;
        // The buyer may have paid in a currency other than the price's, so an amount with no currency could be very
        // wrong.
        if amount_minor.is_some() && currency.is_none() {
            return Err(ApiError::bad_request(
                "currency: is needed with amount_minor, and must be the order's paid_currency",
            ));
        }
        let reason = reason.map(|line| line.0);
        Ok(RefundRequest { order_no, system, biz_ref: biz_refund_ref.0, amount_minor, currency, reason })
    }
}

impl ResolveCase {
    pub fn checked(self) -> Result<Resolve, ApiError> {
        let Self { key, action, note, reference, amount_minor, order_no } = self;
        check_note(&note)?;
        let amount_minor = amount_minor.map(u64::from);
        Ok(Resolve { case: key, action, note, reference, amount_minor, order_no, token: FencingToken(rand::random()) })
    }
}

impl DismissTask {
    pub fn checked(self) -> Result<Self, ApiError> {
        check_note(&self.note).map(|()| self)
    }
}

/// What a request to retry is about.
pub enum Retried {
    Task(TaskKey),
    All(Target),
}

impl RetryTasks {
    pub fn checked(self, policy: &Policy) -> Result<Retried, ApiError> {
        let unknown = |field| ApiError::bad_request(format!("{field}: the config has none by this name"));
        match (self.key, self.system, self.account) {
            (Some(key), None, None) => Ok(Retried::Task(key)),
            (None, Some(name), None) if policy.systems.contains_key(&name) => Ok(Retried::All(Target::System(name))),
            (None, Some(_), None) => Err(unknown("system")),
            (None, None, Some(id)) => {
                let account = policy.accounts.iter().find(|account| account.source.account == id);
                Ok(Retried::All(Target::Account(account.ok_or_else(|| unknown("account"))?.source.clone())))
            }
            _ => Err(ApiError::bad_request("give exactly one of key, system and account")),
        }
    }
}

impl EraseCustomer {
    pub fn customer(&self) -> Result<Customer, ApiError> {
        check_note(&self.note)?;
        match (&self.email, &self.customer_id, &self.system) {
            (Some(email), None, None) => Ok(Customer::Email(email.0.clone())),
            (None, Some(id), Some(system)) => Ok(Customer::Id(system.clone(), id.0.clone())),
            _ => Err(ApiError::bad_request("give either email, or customer_id with system")),
        }
    }
}

pub fn check_note(note: &str) -> Result<(), ApiError> {
    if note.trim().is_empty() || note.chars().count() > MAX_NOTE_CHARS {
        return Err(ApiError::bad_request("note: must say why, in 1 to 2000 characters"));
    }
    Ok(())
}

/// The size of a page of a list, unless the request names one, and the most that it may name.
pub const DEFAULT_LIMIT: usize = 50;
pub const MAX_LIMIT: usize = 200;

pub fn check_paging(cursor: Option<&str>, limit: usize, max_limit: usize) -> Result<(), ApiError> {
    if !(1..=max_limit).contains(&limit) {
        return Err(ApiError::bad_request(format!("limit: must be from 1 to {max_limit}")));
    }
    if cursor.is_some_and(|cursor| cursor.parse::<ShortName>().is_err()) {
        return Err(ApiError::bad_request("cursor: must be the next_cursor of an earlier page"));
    }
    Ok(())
}
