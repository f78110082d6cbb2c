//! The catalogue: the only source of prices.

use serde::{Deserialize, Serialize};

use crate::model::{
    orders::Names,
    values::{Currency, Group, Interval, Money, Sku},
};

pub const MAX_NAME_CHARS: usize = 127;
const MAX_LANGUAGES: usize = 4;
const MAX_PRICES: usize = 32;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Product {
    #[serde(rename = "sku")]
    pub sku: Sku,
    #[serde(rename = "name")]
    pub name: String,
    #[serde(rename = "prices")]
    pub prices: Vec<Money>,
    #[serde(rename = "active")]
    pub active: bool,
    #[serde(rename = "names", default, skip_serializing_if = "Names::is_empty")]
    pub names: Names,
    /// It is left out of the public list, and can still be ordered.
    #[serde(rename = "unlisted", default, skip_serializing_if = "std::ops::Not::not")]
    pub unlisted: bool,
    /// The currencies in which a business system may name the price.
    #[serde(rename = "open_price", default, skip_serializing_if = "Vec::is_empty")]
    pub open_price: Vec<PriceRange>,
    /// With this it is a plan, and is sold only by subscription.
    #[serde(rename = "recurrence", default, skip_serializing_if = "Option::is_none")]
    pub recurrence: Option<Recurrence>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recurrence {
    #[serde(rename = "every")]
    pub every: Interval,
    #[serde(rename = "trial")]
    pub trial: Option<Interval>,
    #[serde(rename = "group")]
    pub group: Group,
}

/// A product's entry in the config file, as it was when it was last written to the catalogue.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileEntry {
    #[serde(rename = "sku")]
    pub sku: Sku,
    #[serde(rename = "product")]
    pub product: Product,
}

/// Both ends are included, and are in one currency.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PriceRange {
    #[serde(rename = "min")]
    pub min: Money,
    #[serde(rename = "max")]
    pub max: Money,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidProduct {
    #[error("name must be 1 to {MAX_NAME_CHARS} characters on one line")]
    Name,
    #[error("prices must hold 1 to {MAX_PRICES} currencies")]
    PriceCount,
    #[error("the price in {0} must be above zero")]
    Free(Currency),
    #[error("prices name {0} twice")]
    Repeated(Currency),
    #[error(
        "names must hold at most {MAX_LANGUAGES} languages, each with 1 to {MAX_NAME_CHARS} characters on one line"
    )]
    Names,
    #[error("open_price must name {0} once, with a min above zero and a max no lower")]
    Range(Currency),
    #[error("every: a plan must have prices, and no open_price")]
    OpenPlan,
    #[error("trial and group are for a plan, which needs every")]
    NoInterval,
}

impl Recurrence {
    /// `None` for a product that is sold once. The group is by default the sku.
    pub fn of(
        sku: &Sku,
        every: Option<Interval>,
        trial: Option<Interval>,
        group: Option<Group>,
    ) -> Result<Option<Self>, InvalidProduct> {
        match every {
            Some(every) => Ok(Some(Self { every, trial, group: group.unwrap_or_else(|| sku.clone().into()) })),
            None if trial.is_some() || group.is_some() => Err(InvalidProduct::NoInterval),
            None => Ok(None),
        }
    }
}

impl Product {
    /// A listed product with fixed prices and one name.
    pub fn new(sku: Sku, name: String, prices: Vec<Money>, active: bool) -> Result<Self, InvalidProduct> {
        Self {
            sku,
            name,
            prices,
            active,
            names: Names::new(),
            unlisted: false,
            open_price: Vec::new(),
            recurrence: None,
        }
        .checked()
    }

    pub fn checked(self) -> Result<Self, InvalidProduct> {
        let Self { name, names, prices, open_price, .. } = &self;
        if self.recurrence.is_some() && !open_price.is_empty() {
            return Err(InvalidProduct::OpenPlan);
        }
        if !is_name(name) {
            return Err(InvalidProduct::Name);
        }
        if names.len() > MAX_LANGUAGES || !names.values().all(|name| is_name(name)) {
            return Err(InvalidProduct::Names);
        }
        if !(1..=MAX_PRICES).contains(&prices.len().max(open_price.len())) {
            return Err(InvalidProduct::PriceCount);
        }
        for (index, price) in prices.iter().enumerate() {
            if price.minor() == 0 {
                return Err(InvalidProduct::Free(price.currency()));
            }
            if Money::find(&prices[..index], price.currency()).is_some() {
                return Err(InvalidProduct::Repeated(price.currency()));
            }
        }
        for (index, PriceRange { min, max }) in open_price.iter().enumerate() {
            let is_repeated = open_price[..index].iter().any(|earlier| earlier.min.currency() == min.currency());
            if min.minor() == 0 || !max.covers(*min) || is_repeated {
                return Err(InvalidProduct::Range(min.currency()));
            }
        }
        Ok(self)
    }
}

fn is_name(text: &str) -> bool {
    !text.trim().is_empty() && text.chars().count() <= MAX_NAME_CHARS && !text.contains(char::is_control)
}
