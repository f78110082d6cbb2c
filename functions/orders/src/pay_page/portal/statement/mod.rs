//! What the portal says of a subscription. All of it comes from here, and depends on the subscription's state alone.

#[cfg(test)]
mod tests;

use paylatch_domain::model::{billing::Subscription, *};

use crate::pay_page::words::{PlanWords, with_amount};

pub struct Statement {
    pub headline: &'static str,
    pub sentences: Vec<String>,
    /// What canceling would do, if it can be canceled.
    pub if_canceled: Option<String>,
    pub can_resume: bool,
}

fn dated(sentence: &str, at: Timestamp) -> String {
    sentence.replace("{date}", &Day::of(at, 0).to_string())
}

impl Statement {
    pub fn new(words: &PlanWords, subscription: &Subscription, billing: &Billing, now: Timestamp) -> Self {
        let status = subscription.status(now);
        let is_ending = subscription.cancel_at_period_end && status != SubscriptionStatus::Ended;
        let headline = match status {
            _ if is_ending => words.ending,
            SubscriptionStatus::Incomplete => words.incomplete,
            SubscriptionStatus::Trialing => words.trialing,
            SubscriptionStatus::Active => words.active,
            SubscriptionStatus::PastDue => words.past_due,
            SubscriptionStatus::Ended => words.ended,
        };
        let outlook = Outlook::of(subscription, &billing.retry_after, billing.end_after, now);
        let next = match outlook {
            Outlook::NotStarted => words.start_by_paying.to_owned(),
            Outlook::NoRenewal => words.will_not_renew.to_owned(),
            Outlook::Free(at) => dated(words.next_is_free, at),
            Outlook::WillCharge(at) if subscription.has_window() => dated(words.will_charge_from, at),
            Outlook::WillCharge(at) => dated(words.will_charge, at),
            Outlook::Charging => words.is_being_charged.to_owned(),
            Outlook::WillRetry(at) => dated(words.will_try_again, at),
            Outlook::Declined => words.was_declined.to_owned(),
            Outlook::PayBy(at) => dated(words.pay_by, at),
            Outlook::Overdue => words.is_overdue.to_owned(),
            Outlook::SourceRenews(at) => dated(words.source_renews, at),
            Outlook::SourceOverdue => words.source_overdue.to_owned(),
        };
        let card = subscription.mandate.held().and_then(|mandate| mandate.label.as_deref()).unwrap_or(words.your_card);
        let next = with_amount(&next, &subscription.next_amount()).replace("{card}", card);
        // While all is well, the grace is left unsaid, so that nobody takes it for the date to pay by.
        let shows_access = outlook == Outlook::NoRenewal || status == SubscriptionStatus::PastDue;
        let access = subscription.access_until().filter(|_| shows_access);
        let access =
            access.map(|until| dated(if now < until { words.access_until } else { words.access_ended }, until));
        let opens_at = subscription
            .remind_at(billing.remind_before)
            .filter(|at| now < *at && matches!(outlook, Outlook::PayBy(_)));
        let opens = opens_at.map(|at| dated(words.pay_from, at));
        let is_changing = matches!(subscription.open_order, Some((_, OrderRole::Change)));
        let change = is_changing.then(|| words.change_is_open.to_owned());
        let paid_ahead = subscription.paid_through().filter(|end| now < *end);
        let cancel_later = if subscription.has_window() { words.cancel_and_unsign } else { words.cancel_later };
        let if_canceled = match &subscription.mirror {
            Some(mirror) => (mirror.cancels != Cancels::Never).then(|| words.cancel_at_source.to_owned()),
            None => Some(paid_ahead.map_or(words.cancel_now.to_owned(), |end| dated(cancel_later, end))),
        };
        Self {
            headline,
            sentences: [next].into_iter().chain(opens).chain(access).chain(change).collect(),
            if_canceled: if_canceled.filter(|_| outlook != Outlook::NoRenewal),
            can_resume: is_ending && subscription.mirror.is_none(),
        }
    }
}
