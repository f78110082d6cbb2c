//! What an operator is shown and can do: resolve a case, retry or dismiss tasks, and erase a customer.

pub mod auditing;
mod correcting;
pub mod dismissing;
pub mod erasing;
pub mod identity;
pub mod previews;
pub mod resolving;
pub mod resuming;
pub mod retrying;
pub mod summary;
pub mod verifying;
