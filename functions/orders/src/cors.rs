//! Lets pages on `allowed_origins` call the public routes. No cookie is ever involved.

use axum::{
    extract::Request,
    http::{HeaderValue, Method, StatusCode, header::*},
    middleware::Next,
    response::{IntoResponse, Response},
};
use paylatch_gateway::Gateway;

pub async fn allow_listed_origins(gateway: Gateway, request: Request, next: Next) -> Response {
    let listed = |origin: &&HeaderValue| gateway.config.allowed_origins.iter().any(|allowed| allowed == *origin);
    let origin = request.headers().get(ORIGIN).filter(listed).cloned();
    let mut response = if request.method() == Method::OPTIONS {
        let allowed = [
            (ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"),
            (ACCESS_CONTROL_ALLOW_HEADERS, "content-type, idempotency-key"),
            (ACCESS_CONTROL_MAX_AGE, "600"),
        ];
        (StatusCode::NO_CONTENT, allowed).into_response()
    } else {
        next.run(request).await
    };
    let headers = response.headers_mut();
    headers.extend(
        [(VARY, "origin"), (CACHE_CONTROL, "no-store")].map(|(name, value)| (name, HeaderValue::from_static(value))),
    );
    headers.extend(origin.map(|origin| (ACCESS_CONTROL_ALLOW_ORIGIN, origin)));
    response
}
