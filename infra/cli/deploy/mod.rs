//! The commands that write a config, check it, and push it to a stack.

mod changes;
pub mod config;
pub mod init;
