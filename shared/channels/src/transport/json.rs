//! A channel's JSON. Any field may be absent, null or of another type, so each is kept raw and read on demand.

use std::{collections::BTreeMap, str::FromStr};

use paylatch_domain::model::*;
use serde::Deserialize;
use serde_json::value::RawValue;

/// Times beyond the year 9999 cannot be written as RFC 3339.
const LATEST_MS: i64 = 253_000_000_000_000;
const MAX_URL_BYTES: usize = 2048;

#[derive(Default, Deserialize)]
pub(crate) struct Object(BTreeMap<String, Box<RawValue>>);

impl Object {
    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }

    pub(crate) fn raw(&self, field: &str) -> Option<&str> {
        self.0.get(field).map(|raw| raw.get()).filter(|raw| *raw != "null")
    }

    pub(crate) fn get<T: serde::de::DeserializeOwned>(&self, field: &str) -> Option<T> {
        serde_json::from_str(self.raw(field)?).ok()
    }

    /// The object in this field. If there is none it is empty, so its fields read as absent.
    pub(crate) fn part(&self, field: &str) -> Self {
        self.get(field).unwrap_or_default()
    }

    /// The objects in this field. There are none if it is absent.
    pub(crate) fn list(&self, field: &str) -> Result<Vec<Self>, Failure> {
        self.raw(field).map_or(Ok(Vec::new()), |_| self.get(field).ok_or_else(|| unreadable(field)))
    }

    /// A missing reference is sometimes written as the word `null`, or as a space.
    pub(crate) fn text(&self, field: &str) -> Option<String> {
        self.get::<String>(field).filter(|text| text != "null" && !text.trim().is_empty())
    }

    pub(crate) fn is(&self, field: &str, word: &str) -> bool {
        self.text(field).is_some_and(|text| text == word)
    }

    pub(crate) fn id<T: FromStr>(&self, field: &str) -> Option<T> {
        self.text(field)?.parse().ok()
    }

    /// Unix milliseconds, or RFC 3339.
    pub(crate) fn time(&self, field: &str) -> Option<Timestamp> {
        let from_text = || Some(self.id::<jiff::Timestamp>(field)?.as_millisecond());
        self.get::<i64>(field).or_else(from_text).and_then(checked_time)
    }

    pub(crate) fn seconds(&self, field: &str) -> Option<Timestamp> {
        checked_time(self.get::<i64>(field)?.checked_mul(1000)?)
    }

    /// Major units, as a JSON number or a string. The digits never pass through a float.
    pub(crate) fn major(&self, field: &str, currency: Option<Currency>) -> Result<Money, Flaw> {
        let read = || Money::from_major(&self.text(field).or(self.raw(field).map(str::to_owned))?, currency?).ok();
        read().ok_or(Flaw::InvalidAmount)
    }

    /// A page that a buyer may be sent to.
    pub(crate) fn web_page(&self, field: &str) -> Result<url::Url, Failure> {
        let fit = |url: &url::Url| matches!(url.scheme(), "https" | "http") && url.as_str().len() <= MAX_URL_BYTES;
        self.id(field).filter(fit).ok_or_else(|| unreadable(field))
    }

    /// Text that is handed on to the buyer's client.
    pub(crate) fn token(&self, field: &str) -> Result<String, Failure> {
        self.text(field).filter(|text| text.len() <= MAX_URL_BYTES).ok_or_else(|| unreadable(field))
    }

    pub(crate) fn digest(&self, type_name: &str) -> Digest {
        Digest::of(self.0.iter().flat_map(|(field, raw)| [field.as_str(), raw.get()]).chain([type_name]))
    }
}

pub(crate) fn checked_time(ms: i64) -> Option<Timestamp> {
    (1..LATEST_MS).contains(&ms).then_some(Timestamp(ms))
}

/// The failure for a reply that lacks `what`.
pub(crate) fn unreadable(what: impl ToString) -> Failure {
    FailureName::UnreadableReply.with_code(what)
}
