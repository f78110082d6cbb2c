//! A day of Stripe's balance transactions, in UTC. Their own amounts are in the settlement currency, so each is read
//! from its expanded source.

use std::time::Duration;

use async_trait::async_trait;
use paylatch_domain::model::*;

use super::{Stripe, amounts, wire};
use crate::{
    statements::{
        fetching::{Part, Statements, Unfetched},
        sheet::SheetError,
    },
    transport::{
        http::Http,
        json::{Object, unreadable},
    },
};

#[async_trait]
impl Statements for Stripe {
    /// A charge gets its balance transaction a little after it succeeds.
    fn ready_after(&self) -> Duration {
        Duration::from_hours(2)
    }

    fn gives_balance(&self) -> bool {
        true
    }

    async fn fetch(&self, http: &Http, day: Day, place: Option<&str>) -> Result<Part, Unfetched> {
        let [from, to] = [day, day.plus(1)].map(|day| (day.times(0).start.0 / 1000).to_string());
        let query = [
            ("created[gte]", from),
            ("created[lt]", to),
            ("limit", "100".to_owned()),
            ("expand[]", "data.source".to_owned()),
        ];
        let query: Vec<_> = query.into_iter().chain(place.map(|last| ("starting_after", last.to_owned()))).collect();
        let page = self.get(http, &["balance_transactions"], &query).await??;
        let transactions: Vec<Object> = page.get("data").ok_or_else(|| unreadable("data"))?;
        let next = match page.get("has_more").ok_or_else(|| unreadable("has_more"))? {
            true => Some(transactions.last().and_then(|last| last.text("id")).ok_or_else(|| unreadable("id"))?),
            false => None,
        };
        let mut rows = Vec::new();
        let mut balance = Balance::default();
        for transaction in &transactions {
            let row = add_to_balance(&mut balance, transaction, day).and_then(|()| movement(transaction));
            rows.extend(row.map_err(|flaw| {
                let id = transaction.id::<ShortName>("id").map(|id| id.to_string()).unwrap_or_default();
                Unfetched::Refused(SheetError(format!("balance transaction {id} cannot be read: {flaw}")))
            })?);
        }
        Ok(Part { balance: Some(balance), ..Part::of(rows, next) })
    }
}

/// A balance in a currency that we cannot count is left out.
fn add_to_balance(balance: &mut Balance, transaction: &Object, day: Day) -> Result<(), Flaw> {
    let counted = transaction.id("currency").and_then(|currency| Some((currency, amounts::places(currency)?)));
    let Some((currency, places)) = counted else { return Ok(()) };
    let read = |field| transaction.get(field).map(|minor| Major::new(minor, places)).ok_or(Flaw::InvalidAmount);
    let change = match transaction.text("reporting_category").unwrap_or_default().as_str() {
        "charge" | "charge_failure" | "partial_capture_reversal" => BalanceChange::Payment,
        "refund" | "refund_failure" => BalanceChange::Refund,
        "dispute" | "dispute_reversal" => BalanceChange::Dispute,
        "fee" => BalanceChange::Fee,
        "payout" | "payout_reversal" => BalanceChange::Payout(
            transaction.part("source").id("id").or(transaction.id("id")).ok_or(Flaw::MissingId)?,
            day,
        ),
        _ => BalanceChange::Other,
    };
    balance.add(change, read("amount")?, read("fee")?, currency);
    Ok(())
}

/// `None` for payouts, fees, whatever else has no PaymentIntent, and money in a currency that we never charge.
fn movement(transaction: &Object) -> Result<Option<Movement>, Flaw> {
    let source = transaction.part("source");
    let category = transaction.text("reporting_category").unwrap_or_default();
    let is_ours = ["charge", "refund", "refund_failure", "dispute", "dispute_reversal"].contains(&category.as_str());
    if is_ours && source.text("id").is_none() {
        return Err(Flaw::MissingId);
    }
    let Some(attempt) = wire::link(&source, "payment_intent").filter(|_| is_ours) else { return Ok(None) };
    if amounts::is_foreign(&source) {
        return Ok(None);
    }
    let what = match category.as_str() {
        "charge" => MovementKind::Payment {
            attempt,
            order_no: source.part("metadata").id("paylatch_order"),
            refunded: None,
            // A bank debit is listed before it clears.
            settled: !source.is("status", "pending") && !source.is("status", "failed"),
        },
        "refund" | "refund_failure" => {
            let RefundFact { refund, result, .. } = wire::refund(&source)?;
            MovementKind::Refund {
                lead: RefundNotice { order_no: None, attempt, refund, request: None },
                settled: result == RefundResult::Succeeded,
            }
        }
        _ => MovementKind::Dispute(wire::dispute(&source)?),
    };
    let fee = || {
        let currency = transaction.id("currency")?;
        let amount = rust_decimal::Decimal::new(transaction.get("fee")?, amounts::places(currency)?);
        Some(Fee { amount: amount.normalize().to_string().parse().ok()?, currency })
    };
    Ok(Some(Movement { what, amount: amounts::read(&source, "amount")?, fee: fee() }))
}
