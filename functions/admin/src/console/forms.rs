//! Reading what an operator has typed, and sending a file back.

use std::{fmt::Display, str::FromStr};

use axum::{
    Form,
    extract::rejection::FormRejection,
    http::header::{CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use paylatch_gateway::http::web::ApiError;

/// A form's fields, or for a GET the query's.
pub type Sent<Fields> = Result<Form<Fields>, FormRejection>;

pub fn read<Fields>(form: Sent<Fields>) -> Result<Fields, ApiError> {
    Ok(form.map_err(|_| ApiError::bad_request("The form or the address cannot be read."))?.0)
}

pub fn field<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<T, ApiError> {
    text.trim().parse().map_err(|error| ApiError::bad_request(format!("{name}: {error}")))
}

/// The same, unless it is blank.
pub fn optional<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<Option<T>, ApiError> {
    (!text.trim().is_empty()).then(|| field(name, text)).transpose()
}

/// `name` must be our own text.
pub fn csv_file(name: &str, body: impl IntoResponse) -> Response {
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.csv\"")),
        (CACHE_CONTROL, "no-store".to_owned()),
    ];
    (headers, body).into_response()
}
