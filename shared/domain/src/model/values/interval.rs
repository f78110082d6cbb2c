//! A length of calendar time, such as one month.

use std::{fmt, str::FromStr};

use jiff::{Span, tz::Offset};
use serde::{Deserialize, Serialize};

use super::{Timestamp, named_enum};

named_enum! {
    pub enum CalendarUnit {
        Day = "day",
        Week = "week",
        Month = "month",
        Year = "year",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Interval {
    pub count: u16,
    pub unit: CalendarUnit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("must be a count and day, week, month or year, such as \"1 month\", of at most five years")]
pub struct InvalidInterval;

impl Interval {
    pub fn new(count: u16, unit: CalendarUnit) -> Result<Self, InvalidInterval> {
        let interval = Self { count, unit };
        (count > 0 && u32::from(count) <= 5 * interval.units_in_year()).then_some(interval).ok_or(InvalidInterval)
    }

    /// The time so many intervals after the anchor, in UTC. A month that lacks the anchor's day ends on its last.
    pub fn after(self, anchor: Timestamp, times: u32) -> Timestamp {
        let count = i64::from(self.count) * i64::from(times);
        let span = match self.unit {
            CalendarUnit::Day => Span::new().try_days(count),
            CalendarUnit::Week => Span::new().try_weeks(count),
            CalendarUnit::Month => Span::new().try_months(count),
            CalendarUnit::Year => Span::new().try_years(count),
        };
        let later = || {
            let start = Offset::UTC.to_datetime(jiff::Timestamp::from_millisecond(anchor.0).ok()?);
            Offset::UTC.to_timestamp(start.checked_add(span.ok()?).ok()?).ok()
        };
        Timestamp(later().unwrap_or(jiff::Timestamp::MAX).as_millisecond())
    }

    /// What an amount for each interval comes to in an average month, rounded down.
    pub fn monthly(self, minor: u64) -> u64 {
        let yearly = u128::from(minor) * u128::from(self.units_in_year());
        (yearly / (12 * u128::from(self.count))) as u64
    }

    /// Such as "every month", or "every 3 months".
    pub fn every(self) -> String {
        if self.count == 1 { format!("every {}", self.unit) } else { format!("every {self}") }
    }

    fn units_in_year(self) -> u32 {
        match self.unit {
            CalendarUnit::Day => 365,
            CalendarUnit::Week => 52,
            CalendarUnit::Month => 12,
            CalendarUnit::Year => 1,
        }
    }
}

impl FromStr for Interval {
    type Err = InvalidInterval;

    fn from_str(text: &str) -> Result<Self, InvalidInterval> {
        let text = text.trim().to_lowercase();
        let (count, unit) = text.split_once(' ').ok_or(InvalidInterval)?;
        let unit = unit.trim().strip_suffix('s').unwrap_or(unit.trim());
        Self::new(count.parse().map_err(|_| InvalidInterval)?, unit.parse().map_err(|_| InvalidInterval)?)
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}{}", self.count, self.unit, if self.count == 1 { "" } else { "s" })
    }
}

impl TryFrom<String> for Interval {
    type Error = InvalidInterval;

    fn try_from(text: String) -> Result<Self, InvalidInterval> {
        text.parse()
    }
}

impl From<Interval> for String {
    fn from(interval: Interval) -> Self {
        interval.to_string()
    }
}
