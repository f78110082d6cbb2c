//! Checking the ledger against a channel's statement.

pub mod checking;
pub mod closing;
mod findings;
pub mod matching;
mod repairs;
pub mod run;
