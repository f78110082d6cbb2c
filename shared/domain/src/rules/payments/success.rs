//! Deciding whether a successful attempt is the order's payment, a repeat, or surplus such as a double payment.

use crate::{
    Draft, Halt,
    model::*,
    rules::effects::{cases, deliveries, periods, scheduling},
};

/// Applies the channel's report that one of the session's attempts succeeded.
pub(crate) fn apply_success(
    draft: &mut Draft<'_>,
    order: &mut Order,
    no: SessionNo,
    attempt: &AttemptRef,
    success: &Success,
    refunded: Refunded,
) -> Result<Outcome, Halt> {
    let evidence = cases::about(&order[no], attempt)
        .with("price", &order[no].price)
        .with_status(Some(&Status::Succeeded(*success)));
    let claim = ClaimKey::attempt(&order[no].source.channel, attempt);

    let rival = if order.payment.is_none() { periods::rival(draft, order)? } else { None };
    let has_lapsed = order.payment.is_none() && periods::has_lapsed(draft, order)?;
    let surplus = surplus_reason(order, no, success, has_lapsed).or(rival.as_ref().map(|_| Reason::DuplicatePayment));
    let evidence = evidence.with_any("other_subscription_no", rival.as_ref());
    let is_surplus = surplus.is_some() && !order.is_paid_by(no, attempt);
    if let Some(stored) = order[no].attempt_mut(attempt).filter(|_| is_surplus) {
        stored.refunded_at_channel |= refunded > Refunded::Nothing;
    }
    if let Some(first) = order[no].success_of(attempt) {
        let prices_agree = first.priced.zip(success.priced).is_none_or(|(first, again)| first == again);
        if prices_agree && first.collected == success.collected {
            return Ok(Outcome::Duplicate);
        }
        let evidence =
            evidence.with("first_collected", &first.collected).with_any("first_priced", first.priced.as_ref());
        return Ok(cases::open(
            draft,
            Reason::SuccessChanged,
            &[claim.as_str(), &success.collected.to_string()],
            evidence,
        ));
    }

    if surplus.is_some() && order.attempts().filter(|attempt| attempt.success().is_some()).count() >= MAX_SUCCESSES {
        return Ok(cases::open(draft, Reason::LimitReached, &[claim.as_str()], evidence));
    }
    if let Some(attempt) = order[no].attempt_mut(attempt) {
        attempt.status = Some(Status::Succeeded(*success));
    }
    match surplus {
        // A mandate that nobody wants any more is no money, and needs no person.
        Some(_)
            if order[no].purpose == Purpose::SavesMandate
                && order[no].price.minor() == 0
                && success.collected.minor() == 0 =>
        {
            scheduling::queue(draft, Work::FetchMandate { order_no: order.no.clone(), session: no });
            Ok(Outcome::Ignored)
        }
        None => accept(draft, order, no, attempt, success, refunded).map(|()| Outcome::Applied),
        // The money is real, so it is recorded. Only a person can say whose it is.
        Some(reason) => {
            // An agreement that was signed beside it would stay in the buyer's app.
            let has_signed =
                draft.policy.account(&order[no].source).is_some_and(|account| account.mandate_limits.is_some());
            if has_signed && order[no].purpose == Purpose::SavesMandate {
                scheduling::queue(draft, Work::FetchMandate { order_no: order.no.clone(), session: no });
            }
            let paid_by = order.payment.as_ref().map(|payment| &payment.attempt);
            let evidence = evidence.with_any("payment_attempt_ref", paid_by);
            let target = CaseTarget::Surplus(no, attempt.clone());
            Ok(cases::open_about(draft, reason, &[claim.as_str()], evidence, Some(target)))
        }
    }
}

/// Whether the order's subscription has no use for a payment, although the order has not been canceled.
pub(crate) fn is_unwanted(draft: &mut Draft<'_>, order: &Order) -> Result<bool, Halt> {
    Ok(periods::has_lapsed(draft, order)? || periods::rival(draft, order)?.is_some())
}

/// Why a success cannot pay the order, if it cannot. The first reason is a double payment.
fn surplus_reason(order: &Order, no: SessionNo, success: &Success, has_lapsed: bool) -> Option<Reason> {
    if order.payment.is_some() {
        Some(Reason::DuplicatePayment)
    } else if order.status() == OrderStatus::Canceled || has_lapsed {
        Some(Reason::PaidAfterCancel)
    } else if !success.covers(order[no].price) {
        Some(Reason::AmountMismatch)
    } else {
        None
    }
}

/// Makes the success the order's payment, and queues `payment.succeeded` in the same commit.
pub(crate) fn accept(
    draft: &mut Draft<'_>,
    order: &mut Order,
    no: SessionNo,
    attempt: &AttemptRef,
    success: &Success,
    refunded: Refunded,
) -> Result<(), Halt> {
    let collected = order[no].collected_by(attempt).unwrap_or(success.collected);
    order.part_payment.take_if(|(_, first)| first == attempt);
    let paid_at = success.paid_at.unwrap_or(draft.now);
    // A refund leaves a subscription running, whether we hear of it before its payment or after.
    periods::grant(draft, order, Some(no), paid_at)?;
    let found_refunded = refunded == Refunded::Fully;
    let mut fulfillment = Fulfillment::None;
    if found_refunded {
        draft.note(Ruling::FoundRefunded);
        // If the refund's callback is lost too, the daily check finds it.
        let books = draft.policy.account(&order[no].source).and_then(|account| account.books);
        let patience = books.and_then(|books| books.daily_after).map_or(DAY, |after| after + 2 * DAY);
        scheduling::queue_at(draft, Work::AccountForRefund { order_no: order.no.clone() }, draft.now + patience);
    } else {
        // A watched account's orders expire some time after their deadline, so for those the block's time decides.
        let late = order.closure == Some(Closure::Expired) || (order[no].slot.is_some() && paid_at > order.expires_at);
        draft.note(if late { Ruling::PaidLate } else { Ruling::Paid });
        if order.newest_session().is_some_and(|newest| newest.no > no) {
            draft.note(Ruling::PaidOnSupersededSession);
        }
        let price = order[no].price;
        let channel = order[no].source.channel.clone();
        let payload = WebhookPayload::PaymentSucceeded { price, collected, channel, paid_at, late };
        fulfillment = deliveries::queue_payment(draft, order, payload)?;
    }
    order.payment =
        Some(Payment { session: no, attempt: attempt.clone(), collected, paid_at, fulfillment, found_refunded });
    Ok(())
}

/// Pays an order whose total is zero. `how` is `free` or `code`, and is the channel in its webhook.
pub(crate) fn pay_with_nothing(draft: &mut Draft<'_>, order: &mut Order, how: &str) -> Result<(), Halt> {
    let nothing = Money::zero(order.prices[0].currency());
    let paid_at = draft.now;
    periods::grant(draft, order, None, paid_at)?;
    let payload = WebhookPayload::PaymentSucceeded {
        price: nothing,
        collected: nothing,
        channel: Method(how.into()),
        paid_at,
        late: false,
    };
    let fulfillment = deliveries::queue_payment(draft, order, payload)?;
    let attempt = AttemptRef(how.into());
    order.payment = Some(Payment {
        session: SessionNo::NONE,
        attempt,
        collected: nothing,
        paid_at,
        fulfillment,
        found_refunded: false,
    });
    Ok(())
}
