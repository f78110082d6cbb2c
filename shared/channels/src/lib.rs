//! The ways to be paid. A channel's quirks end at its module: beyond it there are only facts and answers.

mod channel;
mod clink;
mod fake;
pub mod http;
pub mod registry;
pub mod settings;
pub mod signature;

pub use channel::*;
