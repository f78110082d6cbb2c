//! What the gateway can be asked to do. Each use case is a method of [`Gateway`](crate::Gateway).

pub(crate) mod acting;
pub(crate) mod buyer;
pub(crate) mod callbacks;
pub(crate) mod catalogue;
pub(crate) mod checkout;
pub mod closing;
pub(crate) mod codes;
pub mod erasure;
pub(crate) mod ledger;
pub(crate) mod operator;
pub(crate) mod outages;
pub mod overview;
pub(crate) mod purchases;
pub(crate) mod reconciliation;
pub(crate) mod refunds;
pub mod search;
pub(crate) mod setup;
pub(crate) mod statements;
pub(crate) mod subscriptions;
pub(crate) mod sweep;
pub(crate) mod tasks;
