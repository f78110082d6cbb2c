//! Taking in facts: callbacks, answers about refunds, and scans of a chain.

pub(crate) mod callbacks;
pub(crate) mod chain_scans;
mod malformed;
pub(crate) mod refund_queries;
pub(crate) mod store_records;

pub use callbacks::{receive, set_aside};
