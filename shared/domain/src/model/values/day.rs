//! A calendar day, as a channel counts it.

use std::{fmt, ops::Range, str::FromStr};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{DAY, Timestamp};

const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(extend("format" = "date"))]
pub struct Day(i64);

impl Day {
    pub fn of(time: Timestamp, utc_offset_hours: i8) -> Self {
        Self((time.0 + i64::from(utc_offset_hours) * HOUR_MS).div_euclid(DAY_MS))
    }

    pub fn on(year: i16, month: i8, day: i8) -> Option<Self> {
        let date = Date::new(year, month, day).ok().filter(|_| (2000..3000).contains(&year))?;
        Some(Self(date.duration_since(jiff::civil::date(1970, 1, 1)).as_hours() / 24))
    }

    /// The first and the last day of a month such as `2026-01`.
    pub fn month(text: &str) -> Result<(Self, Self), &'static str> {
        let first: Self = format!("{text}-01").parse().map_err(|_| "must be a month such as 2026-01")?;
        Ok(first.whole_month())
    }

    /// The first and the last day of its month.
    pub fn whole_month(self) -> (Self, Self) {
        let date =
            jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::from_millisecond(self.0 * DAY_MS).unwrap_or_default());
        let first = self.plus(1 - i64::from(date.day()));
        (first, first.plus(i64::from(date.days_in_month()) - 1))
    }

    pub fn plus(self, days: i64) -> Self {
        Self(self.0 + days)
    }

    pub fn times(self, utc_offset_hours: i8) -> Range<Timestamp> {
        let start = Timestamp(self.0 * DAY_MS - i64::from(utc_offset_hours) * HOUR_MS);
        start..start + DAY
    }
}

impl FromStr for Day {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let date = Date::strptime("%Y-%m-%d", text).ok();
        date.and_then(|date| Self::on(date.year(), date.month(), date.day())).ok_or("must be a date such as 2026-01-31")
    }
}

impl TryFrom<String> for Day {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Day {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        jiff::Timestamp::from_millisecond(self.0 * DAY_MS).unwrap_or_default().strftime("%Y-%m-%d").fmt(formatter)
    }
}

impl From<Day> for String {
    fn from(day: Day) -> Self {
        day.to_string()
    }
}
