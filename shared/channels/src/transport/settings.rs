//! Configuration values that check themselves, with errors that name the key and never show a secret.

use std::time::Duration;

use paylatch_domain::model::DAY;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use url::{Host, Url};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{key}{}{problem}", if key.is_empty() { "" } else { ": " })]
pub struct Invalid {
    pub key: String,
    pub problem: String,
}

impl Invalid {
    pub fn new(key: impl Into<String>, problem: impl ToString) -> Self {
        Self { key: key.into(), problem: problem.to_string() }
    }

    pub(crate) fn unless(sound: bool, key: &str, problem: &str) -> Result<(), Self> {
        if sound { Ok(()) } else { Err(Self::new(key, problem)) }
    }

    /// The same problem, with its key prefixed by the name of the table that holds it.
    pub fn within(self, table: &str) -> Self {
        Self { key: if self.key.is_empty() { table.to_owned() } else { format!("{table}.{}", self.key) }, ..self }
    }
}

pub fn read<T: DeserializeOwned>(value: Value) -> Result<T, Invalid> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let key = error.path().iter().next().map(|_| error.path().to_string()).unwrap_or_default();
        let problem = error.into_inner().to_string();
        // serde quotes the offending value, which may be a secret under the wrong key.
        match problem.rsplit_once(", expected ").filter(|_| problem.starts_with("invalid ")) {
            Some((_, expected)) => Invalid::new(key, format!("must be {expected}")),
            None => Invalid::new(key, problem),
        }
    })
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Secret(SecretString);

impl Secret {
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl TryFrom<String> for Secret {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.is_empty() || text.trim() != text || text.contains(char::is_control) {
            return Err("must not be empty, span lines, or start or end with a space");
        }
        Ok(Self(text.into()))
    }
}

/// One value, or several while it is being rotated. It is never empty.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value", bound = "T: TryFrom<String, Error = &'static str>")]
pub struct Several<T>(pub(crate) Vec<T>);

pub type Secrets = Several<Secret>;

impl Secrets {
    pub fn first(&self) -> &str {
        self.0[0].expose()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(Secret::expose)
    }
}

impl<T: TryFrom<String, Error = &'static str>> TryFrom<Value> for Several<T> {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        const SHAPE: &str = "must be a string, or a list of 1 to 8 strings";
        let values = match value {
            Value::Array(values) if (1..=8).contains(&values.len()) => values,
            single => vec![single],
        };
        let one = |value| if let Value::String(text) = value { T::try_from(text) } else { Err(SHAPE) };
        values.into_iter().map(one).collect::<Result<_, _>>().map(Self)
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub struct Span(pub Duration);

impl TryFrom<Value> for Span {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        duration_of(&value).filter(|span| (Duration::from_millis(1)..=30 * DAY).contains(span)).map(Self).ok_or(
            "must be a whole number and ms, s, m, h or d, or several, such as \"30s\" or \"1h 30m\", from 1ms to 720h",
        )
    }
}

/// A duration of up to a year, which may be zero.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub struct LongSpan(pub Duration);

impl TryFrom<Value> for LongSpan {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let span = duration_of(&value).filter(|span| *span <= 366 * DAY);
        span.map(Self).ok_or("must be a whole number and s, m, h or d, such as \"3d\", of at most 366d")
    }
}

fn duration_of(value: &Value) -> Option<Duration> {
    let span: jiff::Span = value.as_str()?.to_lowercase().parse().ok()?;
    span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

/// A URL that we call or are called at: `https`, or plain `http` on loopback.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Endpoint(Url);

impl Endpoint {
    pub fn url(&self) -> &Url {
        &self.0
    }

    /// The URL with these path segments added, each escaped.
    pub fn at(&self, segments: &[&str]) -> Url {
        let mut url = self.0.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }
}

impl TryFrom<String> for Endpoint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&text).map_err(|_| "must be a whole URL, such as https://example.com/path")?;
        match url.scheme() {
            "https" => Ok(Self(url)),
            "http" if is_loopback(&url) => Ok(Self(url)),
            _ => Err("must start with https:// (plain http is for 127.0.0.1 and localhost only)"),
        }
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
