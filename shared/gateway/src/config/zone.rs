//! The time zone in which people read times and count days.

use std::{fmt, ops::Range, str::FromStr};

use jiff::{civil::Date, tz::TimeZone};
use paylatch_domain::model::{Day, Timestamp};
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone {
    rules: TimeZone,
    name: String,
}

impl Default for Zone {
    fn default() -> Self {
        Self { rules: TimeZone::UTC, name: "UTC".to_owned() }
    }
}

impl FromStr for Zone {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let rules = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(text);
        let rules = rules.map_err(|_| "must be like UTC, Asia/Shanghai or +08:00")?;
        Ok(Self { name: rules.iana_name().unwrap_or(text).to_owned(), rules })
    }
}

impl TryFrom<String> for Zone {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl Zone {
    pub fn rules(&self) -> TimeZone {
        self.rules.clone()
    }

    fn local(&self, time: Timestamp) -> jiff::civil::DateTime {
        self.rules.to_datetime(jiff::Timestamp::from_millisecond(time.0).unwrap_or(jiff::Timestamp::MAX))
    }

    /// To the second, without the zone's name.
    pub fn show(&self, time: Timestamp) -> String {
        self.local(time).strftime("%Y-%m-%d %H:%M:%S").to_string()
    }

    pub fn day_of(&self, time: Timestamp) -> Day {
        let date = self.local(time);
        Day::on(date.year(), date.month(), date.day()).unwrap_or(Day::of(time, 0))
    }

    pub fn start_of(&self, day: Day) -> Timestamp {
        let midnight = day.to_string().parse::<Date>().and_then(|date| date.to_zoned_datetime(self.rules()));
        midnight.map_or(day.times(0).start, |midnight| Timestamp(midnight.timestamp().as_millisecond()))
    }

    /// Both days are included.
    pub fn times(&self, first: Day, last: Day) -> Range<Timestamp> {
        self.start_of(first)..self.start_of(last.plus(1))
    }
}
