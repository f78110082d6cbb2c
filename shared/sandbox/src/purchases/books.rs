//! What a source has sold from its own catalogue.

use jiff::{Span, tz::TimeZone};
use rust_decimal::Decimal;
use serde::Serialize;

pub(crate) const DAY_MS: i64 = 86_400_000;

/// A product, as it would be set up in the source's console.
#[derive(Debug, Clone)]
pub struct Item {
    pub id: String,
    /// Amounts with their currencies. A store charges the first.
    pub prices: Vec<(Decimal, String)>,
    /// With this it is a subscription.
    pub every: Option<Span>,
    pub trial: Option<Span>,
}

/// Where the sources differ.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Habits {
    /// How long the buyer keeps access after a renewal has failed, and how long the source tries again, daily.
    pub grace_days: i64,
    pub retry_days: i64,
    /// A purchase that the merchant has not acknowledged by then is refunded.
    pub acknowledge_days: Option<i64>,
    /// Whether an upgrade, or a return after the end, is a purchase with a new id.
    pub starts_afresh: bool,
    /// Whether a refund of the latest payment takes away what it bought.
    pub refund_revokes: bool,
    /// The actions that the source does not have.
    pub lacks: &'static [&'static str],
}

#[derive(Debug, Clone, Serialize)]
pub struct Payment {
    pub id: String,
    pub product_id: String,
    #[serde(serialize_with = "as_text")]
    pub amount: Decimal,
    pub at_ms: i64,
    pub period: Option<(i64, i64)>,
    pub is_trial: bool,
    #[serde(serialize_with = "as_text")]
    pub refunded: Decimal,
    pub refunded_at_ms: Option<i64>,
    /// The refund was the merchant's own, and left the buyer what they had.
    pub is_goodwill: bool,
    /// A dearer plan took its place.
    pub is_upgraded: bool,
}

fn as_text<S: serde::Serializer>(amount: &Decimal, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(amount)
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The buyer has yet to pay, in cash at a shop for one.
    Pending,
    Active,
    /// A renewal has failed this many times.
    Retrying(i64),
    Ended(Ending, i64),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    NeverPaid,
    Canceled,
    Unpaid,
    Revoked,
    Replaced,
}

#[derive(Debug, Clone, Serialize)]
pub struct Purchase {
    pub id: String,
    /// What the next renewal is for.
    #[serde(skip)]
    pub item: Item,
    pub quantity: u32,
    pub currency: String,
    pub account_token: Option<String>,
    pub is_test: bool,
    /// Somebody else in the family has paid for it.
    pub is_shared: bool,
    /// Until then the API says that it does not know the purchase.
    pub shown_at_ms: i64,
    pub stage: Stage,
    pub canceled_at_ms: Option<i64>,
    pub payments: Vec<Payment>,
    pub is_acknowledged: bool,
    pub is_consumed: bool,
    /// The purchase that this one follows, and whether that had already ended.
    pub follows: Option<(String, bool)>,
    /// The ids that restores have given its latest payment.
    pub restores: Vec<String>,
    /// Periods are counted from this time, and so many have begun.
    #[serde(skip)]
    pub anchor: (i64, i64),
}

/// Seventeen digits.
pub(super) fn new_digits() -> String {
    (10_u64.pow(16) + rand::random::<u64>() % 10_u64.pow(16)).to_string()
}

fn after(ms: i64, span: Span, times: i64) -> i64 {
    let from = jiff::Timestamp::from_millisecond(ms).unwrap_or_default().to_zoned_datetime(TimeZone::UTC);
    from.saturating_add(span * times).timestamp().as_millisecond()
}

impl Purchase {
    pub fn is_subscription(&self) -> bool {
        self.item.every.is_some()
    }

    pub fn is_live(&self) -> bool {
        matches!(self.stage, Stage::Active | Stage::Retrying(_))
    }

    pub fn will_renew(&self) -> bool {
        self.is_live() && self.canceled_at_ms.is_none()
    }

    pub fn paid_through_ms(&self) -> Option<i64> {
        Some(self.payments.last()?.period?.1)
    }

    pub fn price(&self) -> Decimal {
        let price = self.item.prices.iter().find(|(_, currency)| *currency == self.currency);
        price.map_or(Decimal::ZERO, |(amount, _)| amount * Decimal::from(self.quantity))
    }

    /// Takes the money, for a period that begins now.
    pub(super) fn begin(&mut self, at_ms: i64, trial: Option<Span>) {
        self.canceled_at_ms = None;
        self.anchor = (at_ms, 0);
        match trial {
            Some(trial) => {
                self.anchor.0 = after(at_ms, trial, 1);
                self.take(at_ms, Some((at_ms, self.anchor.0)), true);
            }
            None => self.renew(at_ms),
        }
    }

    /// Takes the money, for the period that follows the last.
    pub(super) fn renew(&mut self, at_ms: i64) {
        let (anchor, begun) = self.anchor;
        let period = self.item.every.map(|every| (after(anchor, every, begun), after(anchor, every, begun + 1)));
        self.anchor.1 += 1;
        self.take(at_ms, period, false);
    }

    fn take(&mut self, at_ms: i64, period: Option<(i64, i64)>, is_trial: bool) {
        self.stage = Stage::Active;
        self.restores.clear();
        self.payments.push(Payment {
            id: if self.payments.is_empty() { self.id.clone() } else { new_digits() },
            product_id: self.item.id.clone(),
            amount: if is_trial { Decimal::ZERO } else { self.price() },
            at_ms,
            period,
            is_trial,
            refunded: Decimal::ZERO,
            refunded_at_ms: None,
            is_goodwill: false,
            is_upgraded: false,
        });
    }

    /// Brings what has been refunded of a payment up to this amount.
    pub(crate) fn refund(&mut self, payment: usize, amount: Decimal, revokes: bool, at_ms: i64) {
        (self.payments[payment].refunded, self.payments[payment].refunded_at_ms) = (amount, Some(at_ms));
        if revokes && self.is_live() {
            self.stage = Stage::Ended(Ending::Revoked, at_ms);
        }
    }
}

/// What a source has to tell the merchant of.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum News {
    Bought,
    Resubscribed,
    Renewed,
    Recovered,
    Declined,
    GraceEnded,
    Canceled,
    Resumed,
    Upgraded,
    ChangeScheduled,
    Ended,
    /// Each names a payment by its place.
    Refunded(usize),
    RefundReversed(usize),
}

/// The news, with the purchase as it then was.
pub(crate) type Notice = (News, Purchase);
