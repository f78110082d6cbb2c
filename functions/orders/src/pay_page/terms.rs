//! What the pay page says of a subscription before the buyer agrees: the trial, the amount, the interval and how to cancel.

use paylatch_domain::model::*;

use super::words::{PlanWords, with_amount};

/// What the page lets the buyer choose.
pub struct Choices {
    /// The labels of the methods that save a mandate.
    pub saving: Vec<String>,
    pub has_others: bool,
    pub currencies: Vec<Currency>,
}

pub fn of(order: &Order, words: &PlanWords, Choices { saving, has_others, currencies }: &Choices) -> Vec<String> {
    let Some(link) = &order.billing else { return Vec::new() };
    let currency = order.price().currency();
    let mut totals: Vec<_> = link.plan.totals.iter().filter(|total| currencies.contains(&total.currency())).collect();
    totals.sort_by_key(|total| total.currency() != currency);
    let totals: Vec<_> = totals.into_iter().map(|total| with_amount("{}", total)).collect();
    let credit = Money::new(link.credit_minor, currency).unwrap_or(Money::zero(currency));
    let opening = match link.role {
        OrderRole::Trial => Some(words.free_for.replace("{}", &words.length(link.length))),
        OrderRole::Change => Some(with_amount(words.credit_taken_off, &credit)),
        OrderRole::NewMandate => Some(words.only_saves.to_owned()),
        OrderRole::First | OrderRole::Renewal | OrderRole::Code | OrderRole::FreeDays => None,
    };
    let price = if order.discount.is_some() { words.price_before_discount } else { words.price };
    let price = price.replace("{}", &totals.join(" / ")).replace("{every}", &words.every(link.plan.every));
    let charged = (!saving.is_empty()).then(|| words.is_charged.replace("{}", &saving.join(" / ")));
    let by_hand = has_others
        .then(|| if saving.is_empty() { words.renews_by_hand } else { words.others_renew_by_hand }.to_owned());
    opening.into_iter().chain([price]).chain(charged).chain(by_hand).chain([words.how_to_cancel.to_owned()]).collect()
}
