//! Ledger entries. They are derived from the order whenever it is saved, so no rule can book money without one.

use std::time::Duration;

use crate::{Draft, Halt, model::*};

/// Adds an entry for each movement of money that `after` has and `before` lacks.
pub(crate) fn enter_changes(draft: &mut Draft<'_>, before: &Order, after: &Order) -> Result<(), Halt> {
    let known = movements(before, draft.now);
    for entry in movements(after, draft.now).into_iter().filter(|entry| !known.contains(entry)) {
        let entry = match draft.assume_absent::<Entry>(&entry.key) {
            // Surplus that becomes the payment, or finds its order, is the same movement and keeps its times.
            Some(first) => Entry {
                at: first.at,
                booked_at: first.booked_at,
                matched_at: first.matched_at.or(first.order_no.is_none().then_some(draft.now)),
                accepted_at: first.accepted_at.or((first.kind != entry.kind).then_some(draft.now)),
                ..entry
            },
            None if entry.kind == EntryKind::Refund => Entry { at: time_of_refund(draft, &entry)?, ..entry },
            None => entry,
        };
        draft.put(entry);
    }
    Ok(())
}

/// A refund is dated when it is booked. If an earlier day's statement has listed it, it takes that day's last moment,
/// which cannot be before its payment.
fn time_of_refund(draft: &Draft<'_>, entry: &Entry) -> Result<Timestamp, Halt> {
    let Some(stated) = draft.read_unchecked::<StatementMatch>(&entry.key)? else { return Ok(draft.now) };
    let utc_offset_hours = draft.policy.account(&entry.source).map_or(0, |account| account.utc_offset_hours);
    Ok(draft.now.min(stated.day.times(utc_offset_hours).end - Duration::from_millis(1)))
}

/// Enters a transfer that no order has, as surplus.
pub(crate) fn enter_unmatched(draft: &mut Draft<'_>, source: &Source, transfer: &Transfer) {
    let key = ClaimKey::attempt(&source.channel, &transfer.attempt());
    if draft.assume_absent::<Entry>(&key).is_none() {
        draft.put(Entry {
            key,
            kind: EntryKind::Surplus,
            at: transfer.at,
            amount: transfer.to.amount,
            source: source.clone(),
            provider_ref: transfer.attempt().to_string(),
            order_no: None,
            biz_ref: None,
            booked_at: Some(draft.now),
            system: None,
            sku: None,
            is_of_basket: false,
            matched_at: None,
            accepted_at: None,
        });
    }
}

pub(crate) fn movements(order: &Order, now: Timestamp) -> Vec<Entry> {
    let mut entries = Vec::new();
    let is_test =
        |session: &Session| order.is_test() && order.paying_session().is_some_and(|paid| paid.no == session.no);
    for session in order.sessions.iter().filter(|session| !is_test(session)) {
        let channel = &session.source.channel;
        let entry = |key, kind, amount, provider_ref: &str| Entry {
            key,
            kind,
            at: now,
            amount,
            source: session.source.clone(),
            provider_ref: provider_ref.to_owned(),
            order_no: Some(order.no.clone()),
            biz_ref: order.purchase.biz_ref.clone(),
            booked_at: Some(now),
            system: order.purchase.system.clone(),
            sku: Some(order.purchase.sku.clone()),
            is_of_basket: order.stored_lines.len() > 1,
            matched_at: None,
            accepted_at: None,
        };
        for (attempt, success) in session.attempts.iter().filter_map(|one| Some((&one.reference, one.success()?))) {
            let kind = if order.is_paid_by(session.no, attempt) { EntryKind::Payment } else { EntryKind::Surplus };
            let taken = entry(ClaimKey::attempt(channel, attempt), kind, success.collected, attempt.as_str());
            // A session that only saves a mandate succeeds with nothing.
            let is_money = session.price.minor() > 0 || success.collected.minor() > 0;
            entries.extend(is_money.then(|| Entry { at: success.paid_at.unwrap_or(now), ..taken }));

            let was_paid_out = |refund: &&Refund| refund.has_succeeded() || refund.was_reversed();
            for refund in order.refunds_of(session.no, attempt).filter(was_paid_out) {
                let Some(reference) = &refund.reference else { continue };
                let out =
                    entry(ClaimKey::refund(channel, reference), EntryKind::Refund, refund.amount, reference.as_str());
                entries.extend(refund.was_reversed().then(|| reversal(&out, EntryKind::RefundReversed)));
                entries.push(out);
            }

            let was_lost = |dispute: &&Dispute| dispute.attempt == *attempt && (dispute.is_lost() || dispute.reversed);
            for Dispute { reference, amount, reversed, .. } in order.disputes.iter().filter(was_lost) {
                let out =
                    entry(ClaimKey::dispute(channel, reference), EntryKind::DisputeLost, *amount, reference.as_str());
                entries.extend(reversed.then(|| reversal(&out, EntryKind::DisputeReversed)));
                entries.push(out);
            }
        }
    }
    entries
}

fn reversal(entry: &Entry, kind: EntryKind) -> Entry {
    Entry { key: entry.key.reversal(), kind, ..entry.clone() }
}
