//! The table and the queue. They carry items and messages, and decide nothing.

mod clients;
mod codec;
mod error;
mod index;
mod lists;
mod overdue;
mod queue;
pub mod schema;
mod table;

pub use clients::{from_environment, in_lambda, loopback};
pub use error::StoreError;
pub use index::{Figure, LEDGER, Shelf, case_status, event_status, task_status};
pub use lists::Page;
pub use overdue::Overdue;
pub use queue::{Message, Queue};
pub use table::{Committed, Table};
