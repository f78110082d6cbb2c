//! Subscriptions. Those that a store or a channel runs get their periods from `rules/mirroring`.
//!
//! Each paid period is an order, so refunds, disputes, surplus and the ledger work as for any other. The commit that pays
//! one also grants its period, in `effects/periods.rs`. All that time brings about is done by one task for each
//! subscription, in `renewing.rs`. It looks at the present state, so it is right however late or often it runs.

pub mod changing;
pub(crate) mod charging;
pub mod ending;
mod following;
pub mod gifts;
pub mod mandates;
pub(crate) mod orders;
pub(crate) mod renewing;
pub mod subscribing;
