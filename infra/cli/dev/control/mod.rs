//! The `/sandbox` routes, through which a test plays the buyer, breaks a channel and moves the clock.

mod buyer;
mod channels;
mod clock;
mod sources;

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header::ORIGIN},
    middleware::{self, Next},
    response::Response,
    routing::{get, post},
};
pub(super) use clock::SandboxClock;
use paylatch_gateway::{
    Gateway,
    http::web::{self, ApiError},
};
use paylatch_store::Table;

use self::{
    channels::{Simulators, Taken},
    sources::Sources,
};
use super::{local::Gate, sandbox::Sandbox};

struct Control {
    /// Where the gateway and the simulators are served.
    url: String,
    gateway: Gateway,
    table: Table,
    gate: Gate,
    simulators: Simulators,
    sources: Sources,
    /// What the buyer has paid at the `fake` channel, which keeps no books.
    fake_charges: Mutex<Vec<Taken>>,
}

type Shared = State<Arc<Control>>;

pub(super) fn router(url: &str, sandbox: &Sandbox, gateway: Gateway, table: Table, gate: Gate) -> Router {
    let (simulators, sources) = (channels::of(sandbox), sources::of(sandbox));
    let control = Arc::new(Control {
        url: url.to_owned(),
        gateway,
        table,
        gate,
        simulators,
        sources,
        fake_charges: Mutex::default(),
    });
    Router::new()
        .route("/sandbox/orders/{order_no}/pay", post(buyer::pay))
        .route("/sandbox/switches", post(channels::set_switches))
        .route("/sandbox/charges", get(channels::charges))
        .route("/sandbox/clock", get(clock::show).post(clock::move_on))
        .method_not_allowed_fallback(web::wrong_method)
        .layer(middleware::from_fn_with_state(control.clone(), refuse_other_sites))
        .with_state(control)
}

/// These routes take no token, and any page that the developer has open can post to this machine.
async fn refuse_other_sites(control: Shared, request: Request, next: Next) -> Result<Response, ApiError> {
    let own = [control.url.clone(), control.url.replace("127.0.0.1", "localhost")];
    if request.headers().get(ORIGIN).is_some_and(|origin| !own.iter().any(|own| origin == own)) {
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "forbidden",
            "the sandbox takes no request from another site",
        ));
    }
    Ok(next.run(request).await)
}

fn conflict(message: impl ToString) -> ApiError {
    ApiError::new(StatusCode::CONFLICT, "action_not_allowed", message)
}
