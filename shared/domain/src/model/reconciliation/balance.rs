//! What has moved in the merchant's balance at a channel that converts and pays out. It covers the whole account there.

use serde::{Deserialize, Serialize};

use crate::model::values::{Currency, Day, Major, ShortName};

/// A day's reconciliation lists this many. The totals hold them all.
const MAX_PAYOUTS_A_DAY: usize = 50;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Balance {
    /// One for each currency that the channel settles in.
    #[serde(rename = "settled")]
    pub settled: Vec<Settled>,
    #[serde(rename = "payouts")]
    pub payouts: Vec<BankPayout>,
}

/// Money going out is negative.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Settled {
    #[serde(rename = "currency")]
    pub currency: Currency,
    #[serde(rename = "gross")]
    pub gross: Major,
    #[serde(rename = "refunds")]
    pub refunds: Major,
    /// A dispute's money leaves when it opens, and comes back if it is won.
    #[serde(rename = "disputes")]
    pub disputes: Major,
    #[serde(rename = "fees")]
    pub fees: Major,
    #[serde(rename = "other")]
    pub other: Major,
    /// The sum of those five.
    #[serde(rename = "net")]
    pub net: Major,
    #[serde(rename = "paid_out")]
    pub paid_out: Major,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct BankPayout {
    #[serde(rename = "id")]
    pub id: ShortName,
    #[serde(rename = "date")]
    pub date: Day,
    /// It is negative, unless the payout has come back.
    #[serde(rename = "amount")]
    pub amount: Major,
    #[serde(rename = "currency")]
    pub currency: Currency,
}

/// What a change of the balance is for.
pub enum BalanceChange {
    Payment,
    Refund,
    Dispute,
    Fee,
    Payout(ShortName, Day),
    Other,
}

impl Balance {
    /// `fee` is what the channel has taken beside the amount.
    pub fn add(&mut self, change: BalanceChange, amount: Major, fee: Major, currency: Currency) {
        let settled = self.settled_in(currency);
        settled.fees += -fee;
        settled.net += -fee;
        let total = match change {
            BalanceChange::Payment => &mut settled.gross,
            BalanceChange::Refund => &mut settled.refunds,
            BalanceChange::Dispute => &mut settled.disputes,
            BalanceChange::Fee => &mut settled.fees,
            BalanceChange::Other => &mut settled.other,
            BalanceChange::Payout(id, date) => {
                settled.paid_out += amount;
                return self.payouts.push(BankPayout { id, date, amount, currency });
            }
        };
        *total += amount;
        settled.net += amount;
    }

    pub fn merge(&mut self, other: &Self) {
        for theirs in &other.settled {
            let ours = self.settled_in(theirs.currency);
            ours.gross += theirs.gross;
            ours.refunds += theirs.refunds;
            ours.disputes += theirs.disputes;
            ours.fees += theirs.fees;
            ours.other += theirs.other;
            ours.net += theirs.net;
            ours.paid_out += theirs.paid_out;
        }
        self.payouts.extend_from_slice(&other.payouts);
    }

    /// The same, for another part of the same day.
    pub(crate) fn merge_part(&mut self, other: &Self) {
        self.merge(other);
        self.payouts.truncate(MAX_PAYOUTS_A_DAY);
    }

    fn settled_in(&mut self, currency: Currency) -> &mut Settled {
        let place = self.settled.binary_search_by_key(&currency.code(), |settled| settled.currency.code());
        let place = place.unwrap_or_else(|place| {
            let zero = Major::zero(currency);
            let nothing = Settled {
                currency,
                gross: zero,
                refunds: zero,
                disputes: zero,
                fees: zero,
                other: zero,
                net: zero,
                paid_out: zero,
            };
            self.settled.insert(place, nothing);
            place
        });
        &mut self.settled[place]
    }
}
