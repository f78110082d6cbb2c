//! The commands that run the gateway and the simulators on this machine.

mod control;
pub mod demo;
mod demo_year;
pub mod local;
pub mod sandbox;
mod serve;
mod simulated;
pub mod stores;
pub mod trigger;

pub use serve::*;
