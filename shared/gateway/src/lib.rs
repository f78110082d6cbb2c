//! Carries requests, callbacks and tasks to the core, and its decisions to the table, the queue and the outside world.
//!
//! - [`Deployment`] is what a function holds between invocations. It gives a [`Gateway`] with the current
//!   [`config::Config`].
//! - [`Gateway`] has a method for each use case. Each reads items, has the core decide, commits, and wakes workers.
//! - [`Error`] is how a use case fails, and [`http::web::ApiError`] is how that is sent to a caller.
//!
//! A module imports only from those before it in this list: [`api`], [`config`], [`runtime`], [`outbound`],
//! [`usecases`], [`http`].

pub mod api;
mod compat;
pub mod config;
pub mod http;
pub mod outbound;
pub mod runtime;
pub mod usecases;

pub use compat::root::*;
pub use paylatch_channels::{Acknowledgement, Client, browser};
pub use paylatch_store::{Figure, Message, OrderFile, Page, StatusIndex, case_status, event_status, task_status};
pub use runtime::{
    commit::Error,
    deployment::{Deployment, Unavailable},
    gateway::Gateway,
};
pub use usecases::{
    callbacks::CallbackError,
    catalogue::{preview_from_file, stock, stock_from_file},
    checkout::Opening,
    codes::Issued,
    outages::missing_accounts,
    reconciliation::keep_daily,
    sweep::Swept,
};
