//! What the pay page says about money. All of it comes from here, and depends on the order's state alone.

#[cfg(test)]
mod tests;

use paylatch_domain::model::*;

use super::words::{Words, with_amount};

#[derive(Debug, PartialEq)]
pub struct Message {
    pub headline: &'static str,
    pub tone: Tone,
    /// Sentences under the headline.
    pub notes: Vec<String>,
    /// The buyer may need a person, so the page says whom to contact.
    pub names_contact: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tone {
    /// The next step is the buyer's.
    Open,
    /// The next step is ours or the channel's.
    Busy,
    Done,
    /// The order has ended without a simple payment, or is waiting for a person.
    Other,
}

impl Message {
    pub fn new(words: &Words, order: &Order, view: &BuyerView) -> Self {
        use BuyerStatus::*;
        let role = order.billing.as_ref().map(|link| link.role);
        let (headline, tone, explanation) = match view.status {
            Unpaid => (words.choose, Tone::Open, None),
            Unfinished => (words.unfinished, Tone::Open, Some(words.unfinished_more)),
            PartPaid => (words.part_paid, Tone::Open, None),
            Failed => (words.failed, Tone::Open, Some(words.failed_more)),
            NotReceived => (words.not_received, Tone::Open, Some(words.not_received_more)),
            Confirming => (words.confirming, Tone::Busy, Some(words.confirming_more)),
            Unconfirmed => (words.unconfirmed, Tone::Busy, Some(words.unconfirmed_more)),
            Processing => (words.processing, Tone::Busy, Some(words.processing_more)),
            InReview => (words.in_review, Tone::Other, None),
            Closing => (words.closing, Tone::Other, Some(words.closed_more)),
            Expired => (words.expired, Tone::Other, Some(words.closed_more)),
            Canceled => (words.canceled, Tone::Other, Some(words.closed_more)),
            Paid => (words.paid, Tone::Done, None),
            Free if role == Some(OrderRole::Trial) => (words.plans.trial_begun, Tone::Done, None),
            Free if role == Some(OrderRole::NewMandate) => (words.plans.card_saved, Tone::Done, None),
            Free => (words.free, Tone::Done, None),
            PartlyRefunded => (words.partly_refunded, Tone::Done, None),
            Refunded => (words.refunded, Tone::Other, None),
            Disputed => (words.disputed, Tone::Other, None),
            ChargedBack => (words.charged_back, Tone::Other, None),
        };
        let of_dispute = if view.status == ChargedBack { words.amount_charged_back } else { words.amount_disputed };
        let of_payment = [
            (of_dispute, view.disputed),
            (words.amount_refunded, view.refunded),
            (words.amount_refunding, view.refunding),
            (words.amount_received, view.part_paid.map(|part| part.received)),
            (words.amount_owed, view.part_paid.map(|part| part.owed).filter(|_| view.status == PartPaid)),
        ];
        let of_payment = of_payment.into_iter().filter_map(|(sentence, amount)| Some((sentence, amount?)));
        let of_surplus = view.surplus.iter().map(|(state, amount)| (surplus_sentence(words, *state), *amount));
        let amounts = of_payment.chain(of_surplus).map(|(sentence, amount)| with_amount(sentence, &amount));

        let may_have_sent = |is_of_kind: fn(&Session) -> bool| {
            order.payment.is_none()
                && view.surplus.is_empty()
                && order.sessions.iter().any(is_of_kind)
                && (order.newest_session().is_some_and(is_of_kind) || view.next_session == NextSession::Closed)
        };
        // A transfer of another amount belongs to no order, so we cannot know whether this buyer sent one.
        let may_have_sent_wrongly = view.part_paid.is_none()
            && may_have_sent(|session| session.slot.is_some() && session.smallest_part.is_none());
        let part_session = order.part_payment.as_ref().filter(|_| view.status == PartPaid).map(|(no, _)| &order[*no]);
        let adds_up = part_session.is_some_and(|session| session.smallest_part.is_some());
        let shows_address = order.newest_session().is_some_and(|newest| newest.smallest_part.is_some());
        let needs_shop_for_rest = view.status == PartPaid && !adds_up;
        let is_used_up = view.next_session == NextSession::UsedUp;
        let advice = [
            (view.is_processing && view.status == Canceled, words.processing_after_cancel),
            (view.is_processing && !matches!(view.status, Processing | Canceled), words.also_processing),
            (view.earlier_is_unconfirmed, words.earlier_unconfirmed),
            (adds_up && shows_address, words.send_the_rest),
            (adds_up && !shows_address, words.back_to_the_address),
            (needs_shop_for_rest, words.ask_about_the_rest),
            (view.status == PartPaid, words.others_charge_all),
            (view.status == Expired && may_have_sent(|session| session.slot.is_some()), words.late_transfer),
            (may_have_sent_wrongly, words.wrong_amount),
            (is_used_up, words.used_up),
        ];
        let advice = advice.into_iter().filter(|(applies, _)| *applies).map(|(_, sentence)| sentence.to_owned());
        Self {
            headline,
            tone,
            notes: explanation.map(str::to_owned).into_iter().chain(amounts).chain(advice).collect(),
            names_contact: !view.surplus.is_empty()
                || may_have_sent_wrongly
                || needs_shop_for_rest
                || is_used_up
                || matches!(
                    view.status,
                    NotReceived | Unconfirmed | Closing | Expired | Canceled | Disputed | ChargedBack
                ),
        }
    }
}

fn surplus_sentence(words: &Words, state: SurplusState) -> &'static str {
    match state {
        SurplusState::InReview => words.surplus_in_review,
        SurplusState::Kept => words.surplus_kept,
        SurplusState::Refunding => words.surplus_refunding,
        SurplusState::Refunded => words.surplus_refunded,
        SurplusState::Disputed => words.surplus_disputed,
    }
}
