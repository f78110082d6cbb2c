//! What the mainland channels share: the yuan, and Beijing time.

use jiff::tz::Offset;
use paylatch_domain::model::{Currency, Timestamp};

pub(crate) const UTC_OFFSET_HOURS: i8 = 8;
const BEIJING: Offset = jiff::tz::offset(UTC_OFFSET_HOURS);

pub(crate) fn yuan() -> Currency {
    "CNY".parse().expect("an ISO 4217 code")
}

pub(crate) fn write_time(time: Timestamp, format: &str) -> String {
    let time = jiff::Timestamp::from_millisecond(time.0).unwrap_or_default();
    BEIJING.to_datetime(time).strftime(format).to_string()
}

/// `2025-06-01 08:00:00`, perhaps with a fraction, and with no zone.
pub(crate) fn read_time(text: &str) -> Option<Timestamp> {
    crate::json::checked_time(BEIJING.to_timestamp(text.parse().ok()?).ok()?.as_millisecond())
}
