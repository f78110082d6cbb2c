//! The order, which holds its sessions, refunds and disputes, and what is derived from it.

mod awaited;
mod basket;
mod billing;
mod buyer_view;
mod label;
mod order;
mod status;
mod topic;

pub use awaited::*;
pub use basket::*;
pub use billing::*;
pub use buyer_view::*;
pub use label::*;
pub use order::*;
pub use status::*;
pub use topic::*;
