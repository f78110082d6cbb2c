//! The `admin` function: the operator API and the console, both behind operators' tokens. [`routes`] serves both, and
//! [`api`] lists the API's routes.

mod api;
mod auth;
mod console;

use axum::Router;
use paylatch_gateway::Deployment;

pub use self::api::api;

/// The operator API and the console.
pub fn routes() -> Router<Deployment> {
    api(Router::new()).merge(console::routes())
}
