//! The whole gateway, through HTTP and the real AWS SDK, on the embedded engines.

mod callbacks;
mod command;
mod config;
mod operator;
mod orders;
mod outbox;
mod races;
mod rig;
mod table;
