//! The whole gateway, through HTTP and the real AWS SDK, on the embedded engines.

mod actions;
mod callbacks;
mod channels;
mod chaos;
mod command;
mod config;
mod disorder;
mod docs;
mod operator;
mod orders;
mod outbox;
mod parsers;
mod races;
mod refunds;
mod rig;
mod routing;
mod table;
