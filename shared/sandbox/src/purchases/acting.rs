//! What a buyer, or the source's own staff, can do.

use rust_decimal::Decimal;
use serde::Deserialize;

use super::{
    Purchases,
    books::{Ending, Item, News, Notice, Purchase, Stage, new_digits},
};
use crate::{MAX_KEPT, now_ms};

const MAX_QUANTITY: u32 = 10;

/// What an app asks its store for.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Buy {
    pub product_id: String,
    pub account_token: Option<String>,
    pub quantity: Option<u32>,
    /// By default, the product's first.
    pub currency: Option<String>,
    /// Whether the buyer gets the product's trial, if it has one.
    pub trial: bool,
    pub test: bool,
    pub shared: bool,
    pub pending: bool,
    /// The store's API knows nothing of it for this many seconds.
    pub shown_after: u16,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum Deed {
    /// These two end a pending purchase.
    Complete,
    Abandon,
    Cancel,
    Resume,
    Upgrade {
        product_id: String,
    },
    /// From the next renewal.
    Downgrade {
        product_id: String,
    },
    Resubscribe,
    Restore,
    /// Payments count from 0. By default it is all of the latest.
    Refund {
        payment: Option<usize>,
        percent: Option<u8>,
    },
    ReverseRefund,
    StopSharing,
}

impl Deed {
    fn name(&self) -> String {
        format!("{self:?}").split(' ').next().unwrap_or_default().to_owned()
    }
}

type Refusal = &'static str;

fn require(is_so: bool, otherwise: Refusal) -> Result<(), Refusal> {
    if is_so { Ok(()) } else { Err(otherwise) }
}

impl Purchases {
    /// An app names a subscription, and may leave out which of its base plans.
    pub(crate) fn item(&self, id: &str) -> Result<&Item, Refusal> {
        let is_meant =
            |item: &&Item| item.id == id || item.id.split_once(':').is_some_and(|(product, _)| product == id);
        self.catalogue.iter().find(is_meant).ok_or("the catalogue has no such product")
    }

    /// Gives the new purchase's id.
    pub(crate) fn buy(&mut self, buy: Buy) -> Result<(String, Vec<Notice>), Refusal> {
        let item = self.item(&buy.product_id)?.clone();
        let quantity = buy.quantity.unwrap_or(1);
        let most = if item.every.is_some() { 1 } else { MAX_QUANTITY };
        require((1..=most).contains(&quantity), "quantity is 1 to 10, and 1 for a subscription")?;
        require(self.all.len() < MAX_KEPT, "the simulator is full: restart it")?;
        require(!(buy.shared && self.habits.lacks.contains(&"StopSharing")), "there is no family sharing here")?;
        require(!(buy.pending && self.habits.lacks.contains(&"Complete")), "no purchase is pending here")?;
        let price = item.prices.iter().find(|(_, one)| buy.currency.as_ref().is_none_or(|wanted| one == wanted));
        let mut purchase = Purchase {
            id: new_digits(),
            quantity,
            currency: price.ok_or("the product has no price in this currency")?.1.clone(),
            account_token: buy.account_token.filter(|_| !buy.shared),
            is_test: buy.test,
            is_shared: buy.shared,
            shown_at_ms: now_ms() + i64::from(buy.shown_after) * 1000,
            stage: Stage::Pending,
            canceled_at_ms: None,
            payments: Vec::new(),
            is_acknowledged: false,
            is_consumed: false,
            follows: None,
            restores: Vec::new(),
            anchor: (0, 0),
            item,
        };
        if !buy.pending {
            purchase.begin(now_ms(), purchase.item.trial.filter(|_| buy.trial));
        }
        self.all.push(purchase.clone());
        Ok((purchase.id.clone(), Vec::from_iter((!buy.pending).then_some((News::Bought, purchase)))))
    }

    /// Gives the id of the purchase that the buyer then holds.
    pub(crate) fn act(&mut self, id: &str, deed: &Deed) -> Result<(String, Vec<Notice>), Refusal> {
        require(!self.habits.lacks.contains(&deed.name().as_str()), "there is no such action here")?;
        let item = match deed {
            Deed::Upgrade { product_id } | Deed::Downgrade { product_id } => Some(self.item(product_id)?.clone()),
            _ => None,
        };
        require(item.as_ref().is_none_or(|item| item.every.is_some()), "the product is not a subscription")?;
        let habits = self.habits;
        let purchase = self.find(id).ok_or("there is no such purchase")?;
        let before = purchase.clone();
        let news = purchase.undergo(deed, item, habits.refund_revokes)?;
        if !(habits.starts_afresh && matches!(news, Some(News::Upgraded | News::Resubscribed))) {
            return Ok((id.to_owned(), Vec::from_iter(news.map(|news| (news, purchase.clone())))));
        }
        let has_ended = !before.is_live();
        let (payments, follows) = (Vec::from_iter(purchase.payments.pop()), Some((id.to_owned(), has_ended)));
        let new = Purchase { id: new_digits(), payments, follows, is_acknowledged: false, ..purchase.clone() };
        *purchase =
            if has_ended { before } else { Purchase { stage: Stage::Ended(Ending::Replaced, now_ms()), ..before } };
        self.all.push(new.clone());
        Ok((new.id.clone(), vec![(News::Bought, new)]))
    }
}

impl Purchase {
    fn undergo(&mut self, deed: &Deed, item: Option<Item>, refund_revokes: bool) -> Result<Option<News>, Refusal> {
        let now = now_ms();
        let is_running = self.is_subscription() && self.is_live();
        let is_possible = match deed {
            Deed::Complete | Deed::Abandon => self.stage == Stage::Pending,
            Deed::Cancel | Deed::Downgrade { .. } => is_running && self.will_renew(),
            Deed::Resume => is_running && !self.will_renew(),
            Deed::Upgrade { .. } => is_running,
            Deed::Resubscribe => self.is_subscription() && matches!(self.stage, Stage::Ended(..)),
            Deed::Restore | Deed::Refund { .. } | Deed::ReverseRefund => !self.payments.is_empty(),
            Deed::StopSharing => self.is_shared && self.is_live(),
        };
        require(is_possible, "the purchase is not in a state for that")?;
        self.item = item.unwrap_or(self.item.clone());
        let last = self.payments.len().saturating_sub(1);
        Ok(Some(match deed {
            Deed::Complete | Deed::Resubscribe => {
                self.begin(now, None);
                if matches!(deed, Deed::Complete) { News::Bought } else { News::Resubscribed }
            }
            Deed::Abandon => {
                self.stage = Stage::Ended(Ending::NeverPaid, now);
                News::Ended
            }
            Deed::Cancel | Deed::Resume => {
                self.canceled_at_ms = matches!(deed, Deed::Cancel).then_some(now);
                if self.will_renew() { News::Resumed } else { News::Canceled }
            }
            Deed::Upgrade { .. } => {
                self.payments[last].is_upgraded = true;
                self.begin(now, None);
                News::Upgraded
            }
            Deed::Downgrade { .. } => News::ChangeScheduled,
            Deed::Restore => {
                require(self.restores.len() < 100, "it has been restored too often")?;
                self.restores.push(new_digits());
                return Ok(None);
            }
            Deed::Refund { payment, percent } => {
                let (index, percent) = (payment.unwrap_or(last), percent.unwrap_or(100));
                let payment = self.payments.get(index).ok_or("there is no such payment")?;
                let amount =
                    (payment.amount * Decimal::from(percent) / Decimal::ONE_HUNDRED).round_dp(payment.amount.scale());
                require(
                    percent <= 100 && amount > payment.refunded && !self.is_shared,
                    "that much is not left to refund",
                )?;
                let revokes = refund_revokes && index == last && (percent == 100 || self.is_subscription());
                self.refund(index, amount, revokes, now);
                News::Refunded(index)
            }
            Deed::ReverseRefund => {
                let index =
                    self.payments.iter().rposition(|one| one.refunded_at_ms.is_some()).ok_or("nothing is refunded")?;
                (self.payments[index].refunded, self.payments[index].refunded_at_ms) = (Decimal::ZERO, None);
                if matches!(self.stage, Stage::Ended(Ending::Revoked, _)) {
                    self.stage = Stage::Active;
                }
                News::RefundReversed(index)
            }
            Deed::StopSharing => {
                self.refund(last, Decimal::ZERO, true, now);
                News::Refunded(last)
            }
        }))
    }
}
