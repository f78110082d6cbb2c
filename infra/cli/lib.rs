//! The `paylatch` command. [`deploy`] writes and pushes a config, [`dev`] runs the gateway on this machine, and
//! [`operator`] calls a running gateway. It is also a library, so that the end-to-end tests run the same local stack.

mod compat;
pub mod deploy;
pub mod dev;
mod files;
pub mod operator;
mod stocking;
pub mod terminal;

pub use compat::*;
