//! The page that confirms an action: what it says, and what the operator enters there.

use paylatch_domain::model::{Currency, Money};
use serde::Deserialize;

#[derive(Default)]
pub struct Question {
    pub title: String,
    pub effect: String,
    /// Each with the label and the path of a link, if it has one.
    pub warnings: Vec<(String, Option<(&'static str, String)>)>,
    pub button: &'static str,
    /// Where to go afterwards, or on cancelling.
    pub back: String,
    pub asks: Vec<Input>,
    /// The page puts this in its form. It stands for what the operator has been shown.
    pub once: String,
    /// It starts a refund that a person must send.
    pub is_by_hand: bool,
}

#[derive(PartialEq)]
pub enum Input {
    /// Of what is left to refund.
    Amount(Money),
    /// That this refund is meant to be a further one.
    Another,
    Days,
    OrderNo,
    TransferId,
    /// The id and the amount of a refund that the channel has made.
    ChannelRefund(Currency),
    Note,
    RequiredNote,
    /// A short one, which goes to the channel too.
    Reason,
}

/// An action's inputs. They come from the query when its page is first shown, and then from its form.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    /// A case's or a task's key, a webhook's id, the number of an order, a subscription or a batch, a promotion's
    /// code, a sku, or `account/date`.
    pub target: String,
    pub seal: String,
    pub once: String,
    pub another: String,
    pub note: String,
    pub reference: String,
    pub order_no: String,
    pub amount: String,
    pub days: String,
}
