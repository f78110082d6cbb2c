//! What the order is for, at the top of the page.

use paylatch_domain::model::*;

use super::words::Words;

/// Its amounts are in the currency of the order's price.
pub struct Summary {
    /// `None` if the lines say it all.
    pub title: Option<String>,
    /// Each line's name and quantity, with its total. There are none for one product at its own price.
    pub lines: Vec<(String, Money)>,
    pub discount: Option<(PromotionCode, Money)>,
}

impl Summary {
    pub fn new(order: &Order, words: &Words) -> Self {
        let currency = order.price().currency();
        let amount = |amounts: &[Money]| Money::find(amounts, currency).unwrap_or(Money::zero(currency));
        let line = |line: &OrderLine| {
            let name = order.billing.as_ref().map_or(line.name_in(words.code), |link| link.plan.name_in(words.code));
            let label = if line.quantity > 1 { format!("{name} × {}", line.quantity) } else { name.to_owned() };
            (label, amount(&line.totals))
        };
        let mut lines: Vec<_> = order.lines().iter().map(line).collect();
        let discount = order.discount.as_ref().map(|discount| (discount.code.clone(), amount(&discount.amounts)));
        // A trial is free, and its promotion begins afterwards.
        let discount = discount.filter(|(_, amount)| amount.minor() > 0 || order.billing.is_none());
        let title = if order.terms.has_own_subject {
            Some(order.subject.clone())
        } else if lines.len() == 1 && discount.is_none() {
            lines.pop().map(|(label, _)| label)
        } else {
            None
        };
        Self { title, lines, discount }
    }
}
