//! DynamoDB and SQS. This crate carries items and messages, and decides nothing.
//!
//! - [`Table`] reads items consistently, and writes a commit whole or not at all.
//! - [`StatusIndex`] names a list of items of one kind and status, which is read a [`Page`] at a time.
//! - [`Queue`] sends the [`Message`]s that wake a worker.
//!
//! Each call to the SDK is boxed. Its future is large and deeply nested, and would otherwise be part of every caller's,
//! which takes a handler past the compiler's recursion limit.

mod clients;
mod codec;
mod compat;
mod compression;
mod creating;
mod error;
mod index;
mod lists;
mod overdue;
mod queue;
pub mod schema;
mod table;
mod turns;

pub use clients::{from_environment, in_lambda, loopback};
pub use compat::*;
pub use error::StoreError;
pub use index::{Figure, LEDGER, OUTAGES, StatusIndex, case_status, cursor_after, event_status, task_status};
pub use lists::{OrderFile, Page};
pub use overdue::Overdue;
pub use queue::{Message, Queue};
pub use table::{Committed, Table};
