//! The decisions, in a folder for each subject. A folder imports only from those above it in this table.
//!
//! | Folder | Decides |
//! |---|---|
//! | `effects` | What any decision may leave behind: tasks, cases, webhooks, alerts, ledger entries, claims and outages |
//! | [`payments`] | Whether an order is paid. `success.rs` tells the payment from a double payment |
//! | [`refunds`] | Refunds and disputes. `requested.rs` reserves a refund's amount |
//! | [`checkout`] | Creating and canceling orders, and opening their sessions |
//! | [`billing`] | Subscriptions: starting, renewing, charging, changing and ending them |
//! | [`mirroring`] | Purchases and subscriptions that a store or a channel runs: whose each is, and booking its charges |
//! | [`intake`] | What becomes of each callback, and of each transfer on a chain |
//! | [`reconciliation`] | Whether the ledger agrees with a channel's statement |
//! | [`operations`] | What an operator may do |
//! | [`outbox`] | What each kind of task does next |
//! | [`forecast`] | What would come of retrying a task |

pub mod billing;
pub mod checkout;
mod effects;
pub mod forecast;
pub mod intake;
pub mod mirroring;
pub mod operations;
pub mod outbox;
pub mod payments;
pub mod reconciliation;
pub mod refunds;

pub use crate::compat::rules::*;
