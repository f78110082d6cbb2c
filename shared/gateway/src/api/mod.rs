//! The shapes of the HTTP API. The same types read requests, write replies and generate the OpenAPI description.

pub mod books;
pub mod codes;
pub mod ledger_csv;
pub mod operator;
pub mod owner;
pub mod product_csv;
pub mod purchases;
pub mod requests;
pub mod subscriptions;
pub mod team;
pub mod views;
pub(crate) mod webhooks;

use std::{borrow::Cow, fmt};

use paylatch_domain::model::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

pub use crate::compat::api::*;

/// Written as RFC 3339, and shown to people in UTC to the second.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Time(pub Timestamp);

impl From<Time> for String {
    fn from(Time(time): Time) -> Self {
        rfc3339(time)
    }
}

impl TryFrom<String> for Time {
    type Error = &'static str;

    /// A bare date is its midnight in UTC.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        let time = text.parse::<jiff::Timestamp>().or_else(|_| format!("{text}T00:00:00Z").parse());
        time.map(|time| Self(Timestamp(time.as_millisecond())))
            .map_err(|_| "must be a time such as 2026-01-31T00:00:00Z, or a date")
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(rfc3339(self.0).replace('T', " ").split('.').next().unwrap_or_default())
    }
}

impl JsonSchema for Time {
    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "format": "date-time" })
    }
}

/// One line of at most `MAX` characters.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Line<const MAX: usize>(pub String);

impl<const MAX: usize> TryFrom<String> for Line<MAX> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let fits = !text.trim().is_empty() && text.chars().count() <= MAX && !text.contains(char::is_control);
        if fits { Ok(Self(text)) } else { Err(format!("must be 1 to {MAX} characters on one line")) }
    }
}

impl<const MAX: usize> JsonSchema for Line<MAX> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Line{MAX}").into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "minLength": 1, "maxLength": MAX })
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Data<T> {
    pub data: T,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Paged<T> {
    pub data: Vec<T>,
    /// Pass it as `cursor` until it is null. A page may be short or empty.
    pub next_cursor: Option<String>,
}

/// In UTC, to the millisecond.
pub fn rfc3339(time: Timestamp) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(time.0).unwrap_or(jiff::Timestamp::MAX))
}
