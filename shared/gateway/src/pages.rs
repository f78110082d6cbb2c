//! What the pay page and the console share: their headers, and the look of their parts.

use axum::{
    http::header::*,
    response::{Html, IntoResponse, Response},
};

pub const THEME_CSS: &str = include_str!("theme.css");

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub fn page(html: impl ToString) -> Response {
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        // The address holds an order's number, which is the right to view the order.
        (REFERRER_POLICY, "no-referrer"),
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, Html(html.to_string())).into_response()
}

pub fn asset(content_type: &'static str, parts: &[&str]) -> Response {
    let headers = [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "max-age=300"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (headers, parts.concat()).into_response()
}
