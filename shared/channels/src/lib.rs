//! The payment channels. A channel's quirks stay inside its adapter, and the rest of paylatch sees only facts and
//! answers.
//!
//! - [`Channel`] is one account at one channel. [`Queries`], [`Refunds`], [`Disputes`], [`Closing`], [`Mandates`] and
//!   [`Watching`] are what only some can do, as are those in [`mirrors`].
//! - [`registry`] builds a channel from its name and its config.
//! - [`transport`] has the HTTP client, signatures and settings, and [`statements`] reads a channel's daily record.

mod adapters;
mod channel;
mod compat;
pub mod registry;
pub mod statements;
pub mod transport;

pub use channel::{refusal::Rejection, *};
pub use compat::*;
