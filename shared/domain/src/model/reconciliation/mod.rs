//! A channel's statement, and the run that checks the ledger against it.

mod balance;
mod run;
mod statement;

pub use balance::*;
pub use run::*;
pub use statement::*;
