//! The `paylatch` command. It is a library too, so that the end-to-end tests run the very same local stack.

pub mod config;
pub mod demo;
pub mod dev;
pub mod init;
pub mod local;
pub mod operator;
pub mod sandbox;
pub mod trigger;
