//! Builds a subscription for every combination of what can have happened to it, and holds the portal's words to the facts.

use std::collections::BTreeSet;

use paylatch_domain::model::{billing::Subscription, *};

use super::Statement;
use crate::pay_page::words::{CHINESE, ENGLISH, PlanWords};

const NOW: Timestamp = Timestamp(10_000_000_000);

fn id<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

fn usd(cents: u64) -> Money {
    Money::new(cents, id("USD")).unwrap()
}

fn unpaid() -> Subscription {
    let (name, names) = Default::default();
    Subscription {
        no: id("sub_1"),
        purchase: Purchase::of(id("pro")),
        terms: Terms::default(),
        allowed_currencies: Vec::new(),
        group: id("pro"),
        created_at: NOW,
        plan: Plan { sku: id("pro"), name, names, quantity: 1, every: id("30 days"), totals: vec![usd(900)] },
        benefit: None,
        method: id("card"),
        currency: id("USD"),
        mandate: MandateState::None,
        periods: Vec::new(),
        grace_ms: (3 * DAY).as_millis() as u64,
        open_order: None,
        renewal: Renewal::default(),
        charge: None,
        charges: 0,
        cancel_at_period_end: false,
        ended: None,
        access_ended_at: None,
        sequence: 0,
        announced: (SubscriptionStatus::Incomplete, Digest::of([""])),
        mirror: None,
    }
}

fn every_combination() -> Vec<Subscription> {
    fn times<T: Clone>(all: Vec<Subscription>, choices: &[T], set: fn(&mut Subscription, T)) -> Vec<Subscription> {
        let with = |mut one: Subscription, choice: &T| {
            set(&mut one, choice.clone());
            one
        };
        all.iter().flat_map(|one| choices.iter().map(|choice| with(one.clone(), choice))).collect()
    }
    let source = Source { channel: id("card"), account: id("main") };
    let card = Mandate { source, reference: id("pm"), holder: None, label: Some("Visa 4242".into()), window_ms: None };
    let mandates = [
        MandateState::None,
        MandateState::Awaited(id("pl_1"), SessionNo(1)),
        MandateState::Usable(card.clone()),
        MandateState::Refused(card),
    ];
    let ends = [None, Some(NOW + 20 * DAY), Some(NOW + DAY), Some(NOW), Some(NOW - DAY), Some(NOW - 10 * DAY)];
    let all = times(vec![unpaid()], &ends, |one, end| {
        let dates = end.map(|end| Dates { start: end - 30 * DAY, end, anchor: end - 30 * DAY, cycle: 1 });
        let period = |dates| Period {
            order_no: id("pl_1"),
            sku: id("pro"),
            quantity: 1,
            is_trial: false,
            credited: Vec::new(),
            dates,
        };
        one.periods.extend(dates.map(period));
    });
    let all =
        times(all, &[false, true], |one, is_trial| one.periods.iter_mut().for_each(|held| held.is_trial = is_trial));
    let all = times(all, &mandates, |one, mandate| one.mandate = mandate);
    let all = times(all, &[0, 1, 4], |one, count| {
        one.renewal.declines = one.paid_through().filter(|end| *end <= NOW).map_or(Vec::new(), |end| vec![end; count]);
    });
    let all = times(all, &[false, true], |one, is_left| one.renewal.is_left_to_buyer = is_left);
    let all = times(all, &[false, true], |one, is_canceled| one.cancel_at_period_end = is_canceled);
    let all = times(all, &[None, Some(OrderRole::Renewal), Some(OrderRole::Change)], |one, role| {
        one.open_order = role.map(|role| (id("pl_2"), role));
    });
    let all = times(all, &[0, 200, 900], |one, off| {
        one.benefit =
            Some(Benefit { code: id("OFF"), amounts: vec![usd(off)], covers: (id("pro"), 1), periods_left: 1 });
    });
    let all = times(all, &[None, Some(Cancels::Never), Some(Cancels::AnyTime)], |one, cancels| {
        let source = Source { channel: id("store"), account: id("main") };
        let mirrored =
            |cancels| Mirrored { key: id("main:1"), source, cancels, is_test: false, store_access_until: None };
        one.mirror = cancels.filter(|_| one.mandate == MandateState::None && !one.periods.is_empty()).map(mirrored);
    });
    times(all, &[false, true], |one, has_ended| {
        one.ended = has_ended.then_some((NOW, EndReason::Refunded));
        one.access_ended_at = one.paid_through().filter(|_| has_ended).map(|end| end.min(NOW));
    })
}

/// Whether the sentence is this one with its blanks filled in.
fn is_from(sentence: &str, pattern: &str) -> bool {
    let parts = pattern.split('{').map(|part| part.rsplit('}').next().unwrap());
    parts.into_iter().all(|part| sentence.contains(part))
}

/// Each sentence that can be said, with whether it would be true.
fn claims(words: &PlanWords, one: &Subscription) -> Vec<(&'static str, bool)> {
    let (end, renewal) = (one.paid_through(), &one.renewal);
    let is_due = end.is_some_and(|end| end <= NOW);
    let renews = one.ended.is_none() && !one.cancel_at_period_end && end.is_some();
    let (is_mirrored, renews) = (renews && one.mirror.is_some(), renews && one.mirror.is_none());
    let owes = renews && one.benefit.as_ref().unwrap().amounts != [usd(900)];
    let has_card = matches!(one.mandate, MandateState::Usable(_) | MandateState::Awaited(..));
    let charges = has_card && !renewal.is_left_to_buyer && renewal.declines.len() < 4;
    vec![
        (words.start_by_paying, end.is_none() && one.ended.is_none()),
        (words.will_not_renew, one.ended.is_some() || one.cancel_at_period_end),
        (words.next_is_free, renews && !owes),
        (words.will_charge, owes && charges && !is_due),
        (words.is_being_charged, owes && charges && is_due),
        (words.will_try_again, owes && charges && !renewal.declines.is_empty()),
        (words.was_declined, owes && !charges && !renewal.declines.is_empty()),
        (words.pay_by, owes && !charges && !is_due),
        (words.is_overdue, owes && !charges && is_due),
        (words.pay_from, owes && !charges && end > Some(NOW + 3 * DAY)),
        (words.access_until, one.gives_access(NOW)),
        (words.access_ended, end.is_some() && !one.gives_access(NOW)),
        (words.change_is_open, one.open_order == Some((id("pl_2"), OrderRole::Change))),
        (words.cancel_later, one.ended.is_none() && one.mirror.is_none() && end > Some(NOW)),
        (words.cancel_now, one.ended.is_none() && one.mirror.is_none() && end <= Some(NOW)),
        (words.source_renews, is_mirrored && !is_due),
        (words.source_overdue, is_mirrored && is_due),
        (words.cancel_at_source, is_mirrored && one.mirror.as_ref().unwrap().cancels != Cancels::Never),
    ]
}

#[test]
fn the_words_are_true_of_every_subscription() {
    for words in [&ENGLISH.plans, &CHINESE.plans] {
        let mut said = BTreeSet::new();
        for one in every_combination() {
            let statement = Statement::new(words, &one, &Billing::default(), NOW);
            let claims = claims(words, &one);
            for sentence in statement.sentences.iter().chain(&statement.if_canceled) {
                let fitting = claims.iter().filter(|(pattern, _)| is_from(sentence, pattern));
                let (pattern, is_true) = fitting.max_by_key(|(pattern, _)| pattern.len()).unwrap();
                assert!(*is_true && !sentence.contains('{'), "{sentence} of {one:#?}");
                let amount = if one.benefit.as_ref().unwrap().amounts == [usd(200)] { "7.00 USD" } else { "9.00 USD" };
                assert_eq!(sentence.contains(amount), pattern.contains("{}"), "{sentence}");
                said.insert(*pattern);
            }
            let has_lapsed = one.ended.is_some() || one.paid_through().is_some_and(|end| end <= NOW);
            assert_eq!(statement.can_resume, one.cancel_at_period_end && !has_lapsed && one.mirror.is_none());
            assert!(!has_lapsed || ![words.active, words.trialing].contains(&statement.headline));
        }
        assert_eq!(said.len(), claims(words, &every_combination()[0]).len());
    }
}
