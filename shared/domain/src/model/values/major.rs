//! A total in major units. Unlike `Money` it can be negative, and finer than its currency, as fees are.

use std::{
    fmt,
    ops::{AddAssign, Neg},
    str::FromStr,
};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{Currency, MoneyError};

/// An exact decimal number, such as `-19.99`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Major(#[schemars(with = "String")] Decimal);

impl Major {
    /// `minor` is in units of so many decimal places.
    pub fn new(minor: i64, places: u32) -> Self {
        Self(Decimal::new(minor, places))
    }

    pub fn zero(currency: Currency) -> Self {
        Self::new(0, currency.places())
    }

    pub fn is_zero(self) -> bool {
        self.0.is_zero()
    }
}

impl AddAssign for Major {
    /// The sum keeps the decimal places of the finer.
    fn add_assign(&mut self, other: Self) {
        let places = self.0.scale().max(other.0.scale());
        self.0 = self.0.saturating_add(other.0);
        self.0.rescale(places);
    }
}

impl Neg for Major {
    type Output = Self;

    fn neg(self) -> Self {
        if self.is_zero() { self } else { Self(-self.0) }
    }
}

impl FromStr for Major {
    type Err = MoneyError;

    fn from_str(text: &str) -> Result<Self, MoneyError> {
        Decimal::from_str_exact(text).map(Self).map_err(|_| MoneyError::NotANumber)
    }
}

impl TryFrom<String> for Major {
    type Error = MoneyError;

    fn try_from(text: String) -> Result<Self, MoneyError> {
        text.parse()
    }
}

impl fmt::Display for Major {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl From<Major> for String {
    fn from(major: Major) -> Self {
        major.to_string()
    }
}
