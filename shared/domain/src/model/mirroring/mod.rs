//! Purchases that a store or a channel keeps the record of. That store or channel is their *source*, and our copy of one
//! is a *mirror*.

mod catalogue;
mod mirror;
mod reading;
mod receipt;

pub use catalogue::*;
pub use mirror::*;
pub use reading::*;
pub use receipt::*;
