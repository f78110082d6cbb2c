//! Purchases and subscriptions that a store or a channel runs. No rule here knows which source it follows.
//!
//! A notification or a receipt is only a hint. It wakes the purchase's one `read_purchase` task, which asks the source
//! for the whole of its present state, in `reading.rs`. So the result does not depend on which hints came, or in what order.

pub mod assigning;
mod booking;
mod owners;
pub(crate) mod reading;
pub mod receipts;
mod refunding;
pub(crate) mod requests;
mod subscribed;
