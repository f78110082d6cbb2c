//! The `paylatch` command. It is a library too, so that the end-to-end tests run the very same local stack.

pub mod config;
pub mod demo;
pub mod dev;
pub mod local;
pub mod sandbox;
