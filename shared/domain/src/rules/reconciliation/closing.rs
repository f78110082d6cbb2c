//! Adding up a period of the ledger, and saying which of its days are not yet to be trusted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::*;

/// Each list is sorted by currency, and then by name. The totals of two parts of a period can be merged.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PeriodTotals {
    pub currencies: Vec<Totals>,
    pub accounts: Vec<Totals>,
    /// By account, the part of those totals whose rows or fees were booked only after the period had ended.
    pub booked_late: Vec<Totals>,
    pub products: Vec<Sales>,
    pub systems: Vec<Sales>,
}

/// In major units. Money going out is negative, and each total is net of its reversals.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    pub currency: Currency,
    /// Null for all accounts together.
    pub account: Option<AccountId>,
    /// Payments and surplus.
    pub gross: Major,
    /// The part of `gross` that has paid no order.
    pub surplus: Major,
    pub refunds: Major,
    /// Only those that are lost.
    pub disputes: Major,
    /// A fee counts in its own currency, which may not be its payment's.
    pub fees: Major,
    pub net: Major,
}

/// Payments, before any refund or fee.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sales {
    pub currency: Currency,
    /// A sku, or a system's name. Null for orders that no system has signed.
    pub name: Option<String>,
    pub payments: u64,
    pub amount: Major,
}

impl PeriodTotals {
    /// `basket` is the entry's order, if that has several lines. `end` is the period's.
    pub fn add(&mut self, entry: &Entry, basket: Option<&Order>, end: Timestamp) {
        let currency = entry.amount.currency();
        let amount = Major::new(entry.signed_minor(), currency.places());
        let is_late = entry.booked_at >= Some(end);
        let mut moved = Totals { net: amount, ..Totals::zero(currency, Some(entry.source.account.clone())) };
        match entry.kind {
            EntryKind::Payment => moved.gross = amount,
            EntryKind::Surplus => (moved.gross, moved.surplus) = (amount, amount),
            EntryKind::Refund | EntryKind::RefundReversed => moved.refunds = amount,
            EntryKind::DisputeLost | EntryKind::DisputeReversed => moved.disputes = amount,
        }
        self.count(&moved, is_late);
        if entry.kind != EntryKind::Payment {
            return;
        }
        let sale = |name: Option<String>, amount| Sales { currency, name, payments: 1, amount };
        add_sales(&mut self.systems, &sale(entry.system.as_ref().map(ToString::to_string), amount));
        let shares = basket.map(|order| shares(order, entry.amount));
        for (sku, minor) in shares.unwrap_or_else(|| vec![(entry.sku.clone(), entry.amount.minor())]) {
            let amount = Major::new(minor.cast_signed(), currency.places());
            add_sales(&mut self.products, &sale(sku.map(|sku| sku.to_string()), amount));
        }
    }

    /// Adds the entry's fee, if that was known by `as_of`.
    pub fn add_fee(&mut self, entry: &Entry, stated: &StatementMatch, as_of: Timestamp, end: Timestamp) {
        if let Some((fees, currency)) = stated.fee_as_of(as_of).and_then(Fee::as_outgoing) {
            let moved = Totals { fees, net: fees, ..Totals::zero(currency, Some(entry.source.account.clone())) };
            self.count(&moved, entry.booked_at >= Some(end) || stated.fee_as_of(end).is_none());
        }
    }

    fn count(&mut self, moved: &Totals, is_late: bool) {
        add_totals(&mut self.currencies, &Totals { account: None, ..moved.clone() });
        add_totals(&mut self.accounts, moved);
        if is_late {
            add_totals(&mut self.booked_late, moved);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.currencies.iter().for_each(|totals| add_totals(&mut self.currencies, totals));
        other.accounts.iter().for_each(|totals| add_totals(&mut self.accounts, totals));
        other.booked_late.iter().for_each(|totals| add_totals(&mut self.booked_late, totals));
        other.products.iter().for_each(|sales| add_sales(&mut self.products, sales));
        other.systems.iter().for_each(|sales| add_sales(&mut self.systems, sales));
    }
}

impl Totals {
    fn zero(currency: Currency, account: Option<AccountId>) -> Self {
        let zero = Major::zero(currency);
        Self { currency, account, gross: zero, surplus: zero, refunds: zero, disputes: zero, fees: zero, net: zero }
    }
}

fn add_totals(list: &mut Vec<Totals>, more: &Totals) {
    let place =
        list.binary_search_by_key(&(more.currency.code(), &more.account), |one| (one.currency.code(), &one.account));
    let place = place.unwrap_or_else(|place| {
        list.insert(place, Totals::zero(more.currency, more.account.clone()));
        place
    });
    let totals = &mut list[place];
    totals.gross += more.gross;
    totals.surplus += more.surplus;
    totals.refunds += more.refunds;
    totals.disputes += more.disputes;
    totals.fees += more.fees;
    totals.net += more.net;
}

fn add_sales(list: &mut Vec<Sales>, more: &Sales) {
    match list.binary_search_by_key(&(more.currency.code(), &more.name), |one| (one.currency.code(), &one.name)) {
        Ok(place) => {
            list[place].payments += more.payments;
            list[place].amount += more.amount;
        }
        Err(place) => list.insert(place, more.clone()),
    }
}

/// Shares what was paid among a basket's lines in proportion to their prices, so a discount falls on them all. What
/// rounding leaves over goes to the first.
fn shares(order: &Order, paid: Money) -> Vec<(Option<Sku>, u64)> {
    let lines = order.itemized(order.price().currency()).items;
    let whole: u128 = lines.iter().map(|line| u128::from(line.total_minor)).sum();
    let share = |line: &PricedLine| (u128::from(paid.minor()) * u128::from(line.total_minor) / whole.max(1)) as u64;
    let mut shares: Vec<_> = lines.iter().map(|line| (Some(line.sku.clone()), share(line))).collect();
    shares[0].1 += paid.minor() - shares.iter().map(|(_, minor)| minor).sum::<u64>();
    shares
}

/// Why a day's totals may still change, or may be wrong.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Unreconciled {
    NotChecked,
    Unfinished,
    Refused,
    /// It was checked before it had ended.
    Partial,
    /// It has a difference whose case is open.
    Differs,
    /// It was checked by a release that did not read the balance.
    LacksBalance,
}

/// `resolved` is how many of the check's cases are resolved. `gives_balance` is whether its channel's statement does.
pub fn doubt_about(check: Option<&Reconciliation>, resolved: usize, gives_balance: bool) -> Option<Unreconciled> {
    let Some(check) = check else { return Some(Unreconciled::NotChecked) };
    match check.phase {
        Phase::Refused(_) => Some(Unreconciled::Refused),
        Phase::Done if check.tally.differing > resolved => Some(Unreconciled::Differs),
        Phase::Done if check.is_partial() => Some(Unreconciled::Partial),
        Phase::Done => (gives_balance && check.balance.is_none()).then_some(Unreconciled::LacksBalance),
        _ => Some(Unreconciled::Unfinished),
    }
}
