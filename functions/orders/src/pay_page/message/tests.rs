//! Builds an order for every combination of what can have happened to it, and holds the page's words to the facts.

use std::collections::BTreeSet;

use paylatch_domain::model::*;
use strum::VariantArray;

use super::{Message, Tone};
use crate::pay_page::words::{CHINESE, ENGLISH};

const NOW: Timestamp = Timestamp(1_000_000_000);

macro_rules! choices {
    ($($name:ident { $($variant:ident),* })*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, VariantArray)]
        enum $name { $($variant),* }
    )*};
}

choices! {
    End { OnSale, UsedUp, PastDeadline, Expired, Canceled }
    Shown { Nothing, Page, Code, Address }
    Try { None, Created, Pending, Challenged, Declined, Doubted, PolledProcessing }
    Said { Nothing, JustNow, AndAnswered, AndWaiting, AndWaitedLong, OnlySwitching }
    Earlier { None, Declined, Challenged, Debit }
    Extra { None, Held, Dismissed, Refunding, HalfRefunded, Refunded, Disputed }
    Back { None, Failed, Bounced, Reserved, Part, PartAndReserved, All, FoundRefunded }
    Bank { None, Open, Lost, Won, WonLate }
}

#[derive(Debug, Clone, Copy)]
struct Facts {
    end: End,
    shown: Shown,
    newest: Try,
    said: Said,
    earlier: Earlier,
    /// Of 7.00 USD that did not pay the order.
    surplus: Extra,
    /// Of a payment of 20.00 USD.
    payment: Option<(Back, Bank)>,
}

const BLANK: Facts = Facts {
    end: End::OnSale,
    shown: Shown::Nothing,
    newest: Try::None,
    said: Said::Nothing,
    earlier: Earlier::None,
    surplus: Extra::None,
    payment: None,
};

fn id<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

fn usd(cents: u64) -> Money {
    Money::new(cents, id("USD")).unwrap()
}

/// Adds a session, which has one attempt of this name unless `status` is `None`.
fn add_session<'a>(order: &'a mut Order, name: &str, status: Option<Option<Status>>) -> &'a mut Session {
    let attempt = |status| Attempt {
        reference: id(name),
        created_at: Some(NOW),
        status,
        status_at: None,
        doubted: false,
        refunded_at_channel: false,
        part_of: None,
    };
    order.sessions.push(Session {
        no: SessionNo(order.sessions.len() as u8 + 1),
        source: Source { channel: id("channel"), account: id("account") },
        price: usd(2000),
        started_at: NOW,
        stage: Stage::Opened { reference: id(name), expires_at: order.expires_at, render: None },
        watch: PollState::Polling,
        ending: None,
        attempts: status.map(attempt).into_iter().collect(),
        seen: 0,
        confirmed: None,
        usage: None,
        slot: None,
        smallest_part: None,
        failure: None,
        purpose: Purpose::OneTime,
        ends_at: None,
        buyer_check: None,
    });
    order.sessions.last_mut().unwrap()
}

fn add_money(order: &mut Order, name: &str, cents: u64, refunds: &[(u64, RefundState)], bank: Bank) -> SessionNo {
    let success = Status::Succeeded(Success { priced: None, collected: usd(cents), paid_at: None });
    let session = add_session(order, name, Some(Some(success))).no;
    order.refunds.extend(refunds.iter().map(|(cents, state)| Refund {
        no: id("refund"),
        session,
        attempt: id(name),
        reference: None,
        amount: usd(*cents),
        state: state.clone(),
        started_by: Starter::Desk,
        reason: None,
        operator: None,
        started_at: NOW,
    }));
    let outcome = match bank {
        Bank::None => return session,
        Bank::Open => None,
        Bank::Lost => Some(DisputeOutcome::Lost),
        Bank::Won | Bank::WonLate => Some(DisputeOutcome::Won),
    };
    let reversed = bank == Bank::WonLate;
    order.disputes.push(Dispute { outcome, reversed, ..Dispute::new(id(name), id(name), usd(300)) });
    session
}

impl Facts {
    fn order(self) -> Order {
        let on_sale = matches!(self.end, End::OnSale | End::UsedUp);
        let deadline = if on_sale { NOW + DAY } else { NOW };
        let mut order =
            Order::new(id("pl_1"), "Pro".to_owned(), vec![usd(2000)], Purchase::of(id("pro")), NOW..deadline);
        order.closure = match self.end {
            End::Expired => Some(Closure::Expired),
            End::Canceled => Some(Closure::Canceled(FencingToken(1))),
            _ => None,
        };
        self.add_past(&mut order);
        self.add_newest(&mut order);
        while self.end == End::UsedUp && order.sessions.len() < MAX_SESSIONS {
            add_session(&mut order, "unopened", None).stage = Stage::Failed;
        }
        order
    }

    fn add_past(self, order: &mut Order) {
        use RefundState::{Booked, Confirmed, Failed, Reserved, Reversed};
        let earlier = match self.earlier {
            Earlier::None => None,
            Earlier::Declined => Some(Status::Failed(None)),
            Earlier::Challenged => Some(Status::ActionRequired),
            Earlier::Debit => Some(Status::Pending),
        };
        if let Some(status) = earlier {
            add_session(order, "earlier", Some(Some(status)));
        }
        let refunds: &[_] = match self.surplus {
            Extra::Refunding => &[(700, Reserved)],
            Extra::HalfRefunded => &[(250, Confirmed)],
            Extra::Refunded => &[(700, Confirmed)],
            _ => &[],
        };
        if self.surplus != Extra::None {
            add_money(
                order,
                "surplus",
                700,
                refunds,
                if self.surplus == Extra::Disputed { Bank::Open } else { Bank::None },
            );
        }
        let Some((back, bank)) = self.payment else { return };
        let refunds: &[_] = match back {
            Back::None | Back::FoundRefunded => &[],
            Back::Failed => &[(500, Failed(None))],
            Back::Bounced => &[(500, Reversed(None))],
            Back::Reserved => &[(400, Reserved)],
            Back::Part => &[(500, Booked)],
            Back::PartAndReserved => &[(500, Confirmed), (400, Reserved)],
            Back::All => &[(500, Confirmed), (1500, Booked)],
        };
        order.payment = Some(Payment {
            session: add_money(order, "payment", 2000, refunds, bank),
            attempt: id("payment"),
            collected: usd(2000),
            paid_at: NOW,
            fulfillment: Fulfillment::None,
            found_refunded: back == Back::FoundRefunded,
        });
    }

    fn add_newest(self, order: &mut Order) {
        let render = match self.shown {
            Shown::Nothing => return,
            Shown::Page => Render::Redirect { url: String::new() },
            Shown::Code => Render::Qr { content: String::new() },
            Shown::Address => {
                Render::CryptoAddress { address: String::new(), amount: usd(2001), provider_ref: id("s") }
            }
        };
        let status = match self.newest {
            Try::None | Try::PolledProcessing => None,
            Try::Created => Some(None),
            Try::Pending => Some(Some(Status::Pending)),
            Try::Challenged => Some(Some(Status::ActionRequired)),
            Try::Declined | Try::Doubted => Some(Some(Status::Failed(None))),
        };
        let (soon, long_ago) = (Some(NOW + DAY), Some(NOW - DAY));
        let (confirming_until, unanswered_since) = match self.said {
            Said::Nothing => (None, None),
            Said::JustNow => (soon, None),
            Said::AndAnswered => (long_ago, None),
            Said::AndWaiting => (long_ago, Some(NOW)),
            Said::AndWaitedLong => (long_ago, long_ago),
            Said::OnlySwitching => (None, Some(NOW)),
        };
        let session = add_session(order, "newest", status);
        session.stage = Stage::Opened { reference: id("s"), expires_at: NOW + DAY, render: Some(render) };
        session.slot = (self.shown == Shown::Address).then(|| Slot { address: id("T"), amount: usd(2001) });
        session.watch = if self.newest == Try::PolledProcessing { PollState::Processing } else { PollState::Polling };
        session.attempts.iter_mut().for_each(|attempt| attempt.doubted = self.newest == Try::Doubted);
        session.buyer_check = Some(BuyerCheck { confirming_until, unanswered_since, paced_until: None });
    }

    fn has_money_on_its_way(self) -> bool {
        self.earlier == Earlier::Debit || matches!(self.newest, Try::Pending | Try::Doubted | Try::PolledProcessing)
    }
}

fn every_combination() -> Vec<Facts> {
    fn times<T: VariantArray + Copy>(facts: Vec<Facts>, set: impl Fn(Facts, T) -> Option<Facts>) -> Vec<Facts> {
        facts
            .into_iter()
            .flat_map(|one| T::VARIANTS.iter().filter_map(|choice| set(one, *choice)).collect::<Vec<_>>())
            .collect()
    }
    let all = times(vec![BLANK], |facts, end| Some(Facts { end, ..facts }));
    let all = times(all, |facts, surplus| Some(Facts { surplus, ..facts }));
    let all = times(all, |facts, earlier| Some(Facts { earlier, ..facts }));
    let all = times(all, |facts, shown| Some(Facts { shown, ..facts }));
    let has_session = |facts: Facts| facts.shown != Shown::Nothing;
    let all =
        times(all, |facts, newest| (has_session(facts) || newest == Try::None).then_some(Facts { newest, ..facts }));
    let unpaid =
        times(all, |facts, said| (has_session(facts) || said == Said::Nothing).then_some(Facts { said, ..facts }));
    // A paid order is tried with each kind of other session, and with one thing that the buyer may have said.
    let others = unpaid.iter().filter(|facts| {
        facts.shown == Shown::Nothing || (facts.shown, facts.said) == (Shown::Address, Said::AndWaiting)
    });
    let paid =
        times(others.copied().collect(), |facts, back| Some(Facts { payment: Some((back, Bank::None)), ..facts }));
    let paid = times(paid, |facts, bank| Some(Facts { payment: facts.payment.map(|(back, _)| (back, bank)), ..facts }));
    // An earlier session is earlier only if there is a later one.
    let unpaid = unpaid.into_iter().filter(|facts| has_session(*facts) || facts.earlier == Earlier::None);
    unpaid.chain(paid).collect()
}

fn check_payment(facts: Facts, says: impl Fn(&str) -> bool) {
    let (back, bank) = facts.payment.unwrap_or((Back::None, Bank::None));
    let stands = facts.payment.is_some() && matches!(bank, Bank::None | Bank::Won | Bank::WonLate);
    let is_part = matches!(back, Back::Part | Back::PartAndReserved);
    let is_all = matches!(back, Back::All | Back::FoundRefunded);
    assert_eq!(says("Paid. Thank you"), stands && !is_part && !is_all);
    assert_eq!(says("Paid, and partly refunded"), stands && is_part);
    assert_eq!(says("This order was refunded"), stands && is_all);
    assert_eq!(says("Refunded: 5.00 USD"), is_part);
    assert_eq!(says("Refunded: 20.00 USD"), is_all);
    assert_eq!(says("A refund of 4.00 USD has been started"), matches!(back, Back::Reserved | Back::PartAndReserved));
    assert_eq!(says("charged back") && says("3.00 USD was taken back"), bank == Bank::Lost);
    assert_eq!(says("in dispute") && says("dispute over 3.00 USD"), bank == Bank::Open);
}

fn check_surplus(facts: Facts, says: impl Fn(&str) -> bool) {
    let of = |amount: &str, then: &str| {
        says(&format!("We received {amount} USD that could not be applied to this order. {then}"))
    };
    assert_eq!(says("We received"), facts.surplus != Extra::None);
    assert_eq!(of("7.00", "It is being reviewed"), facts.surplus == Extra::Held);
    assert_eq!(
        of("4.50", "It is being reviewed") && of("2.50", "It has been refunded"),
        facts.surplus == Extra::HalfRefunded
    );
    assert_eq!(of("7.00", "The shop has looked at it"), facts.surplus == Extra::Dismissed);
    assert_eq!(of("7.00", "Its refund has been started"), facts.surplus == Extra::Refunding);
    assert_eq!(of("7.00", "It has been refunded"), facts.surplus == Extra::Refunded);
    assert_eq!(of("7.00", "Your bank has disputed it"), facts.surplus == Extra::Disputed);
}

fn check_unpaid(facts: Facts, view: &BuyerView, message: &Message) {
    let in_review = matches!(facts.surplus, Extra::Held | Extra::HalfRefunded);
    let awaits_answer = matches!(facts.said, Said::AndWaiting | Said::AndWaitedLong);
    let is_on_sale = matches!(facts.end, End::OnSale | End::UsedUp);
    assert_eq!(message.headline.contains("received your money"), in_review);
    // The page waits exactly while money may be coming that could pay the order.
    let is_paying_too_late = facts.end == End::Canceled && facts.has_money_on_its_way();
    let may_be_paying = facts.has_money_on_its_way() || awaits_answer || facts.said == Said::JustNow;
    assert_eq!(message.tone == Tone::Busy, may_be_paying && !in_review && !is_paying_too_late);
    assert!(message.headline.contains("canceled") || in_review || !is_paying_too_late);
    let shows_failure = facts.newest == Try::Declined && is_on_sale && !in_review && !may_be_paying;
    assert_eq!(message.headline.contains("failed"), shows_failure);
    assert!(!message.headline.contains("expired") || facts.end == End::Expired);
    assert!(!message.headline.contains("canceled") || facts.end == End::Canceled);

    let may_have_paid = may_be_paying
        || matches!(facts.newest, Try::Created | Try::Challenged)
        || facts.said == Said::OnlySwitching
        || matches!(facts.shown, Shown::Code | Shown::Address);
    match view.next_session {
        NextSession::Closed => assert!(!is_on_sale || in_review),
        NextSession::UsedUp => assert!(facts.end == End::UsedUp && !in_review),
        NextSession::Free => assert!(facts.end == End::OnSale && !in_review && !may_have_paid),
        NextSession::MayHavePaid => assert!(facts.end == End::OnSale && !in_review && !facts.has_money_on_its_way()),
        NextSession::MayPayTwice => assert!(facts.end == End::OnSale && !in_review),
    }
}

#[test]
fn the_words_are_true_of_every_order() {
    let mut reached = BTreeSet::new();
    for facts in every_combination() {
        let order = facts.order();
        let dismissed = Vec::from_iter((facts.surplus == Extra::Dismissed).then(|| id("surplus")));
        let view = BuyerView::of(&order, &dismissed, NOW);
        let (message, chinese) = (Message::new(&ENGLISH, &order, &view), Message::new(&CHINESE, &order, &view));
        let text = format!("{} {}", message.headline, message.notes.join(" "));
        let says = |words: &str| text.contains(words);
        let checked = std::panic::catch_unwind(|| {
            check_payment(facts, says);
            check_surplus(facts, says);
            match facts.payment {
                None => check_unpaid(facts, &view, &message),
                Some(_) => assert_eq!(view.next_session, NextSession::Closed),
            }
            assert_eq!(says("on its way") || says("still being processed"), facts.has_money_on_its_way());
            assert!(order.payment_in_progress() || !facts.has_money_on_its_way());
            let has_sent_nothing_known = facts.payment.is_none() && facts.surplus == Extra::None;
            assert_eq!(says("Sent a different amount?"), facts.shown == Shown::Address && has_sent_nothing_known);
            assert_eq!(says("quarter of an hour"), says("Sent a different amount?") && says("has expired"));
            assert_eq!(says("too many times"), view.next_session == NextSession::UsedUp);
            assert!(
                message.names_contact || !(says("We received") || says("transaction id") || says("too many times"))
            );
            for promise in ["not charged", "not been charged", "will still be counted", "{}"] {
                assert!(!says(promise));
            }
            let digits = |notes: &[String]| notes.concat().matches(char::is_numeric).collect::<String>();
            assert_eq!((chinese.notes.len(), digits(&chinese.notes)), (message.notes.len(), digits(&message.notes)));
        });
        assert!(checked.is_ok(), "{facts:?}\n{view:?}\n{text}");
        reached.insert(view.status);
    }
    // The two tests below have these.
    reached.extend([BuyerStatus::PartPaid, BuyerStatus::Free]);
    assert_eq!(Vec::from_iter(reached), BuyerStatus::VARIANTS);
}

fn text_of(order: &Order) -> (BuyerView, String) {
    let view = BuyerView::of(order, &[], NOW);
    let message = Message::new(&ENGLISH, order, &view);
    assert_eq!(Message::new(&CHINESE, order, &view).notes.len(), message.notes.len());
    (view, format!("{} {}", message.headline, message.notes.join(" ")))
}

#[test]
fn the_words_are_true_of_every_order_that_is_paid_in_part() {
    for facts in
        every_combination().into_iter().filter(|facts| facts.shown == Shown::Address && facts.newest == Try::None)
    {
        for adds_up in [true, false] {
            let mut order = facts.order();
            let no = order.newest_session().unwrap().no;
            let success = Status::Succeeded(Success { priced: None, collected: usd(1234), paid_at: None });
            order[no].attempts = add_session(&mut facts.order(), "part", Some(Some(success))).attempts.clone();
            order[no].smallest_part = adds_up.then(|| usd(100));
            order.part_payment = Some((no, id("part")));
            let (view, text) = text_of(&order);
            let is_pending = facts.payment.is_none() && !matches!(facts.end, End::Expired | End::Canceled);
            assert_eq!(text.contains("Received so far: 12.34 USD"), is_pending, "{facts:?} {text}");
            assert_eq!(
                text.contains("could not be applied"),
                !is_pending || facts.surplus != Extra::None,
                "{facts:?} {text}"
            );
            let asks = view.status == BuyerStatus::PartPaid;
            assert!(!asks || (is_pending && facts.end != End::PastDeadline), "{facts:?}");
            assert!(
                asks || facts.end != End::OnSale
                    || (facts.said, facts.earlier, facts.surplus, facts.payment)
                        != (Said::Nothing, Earlier::None, Extra::None, None)
            );
            assert_eq!(text.contains("Still owed: 7.66 USD"), asks, "{facts:?} {text}");
            assert_eq!(text.contains("Send the rest"), asks && adds_up, "{facts:?} {text}");
            assert_eq!(text.contains("charges the whole price"), asks, "{facts:?} {text}");
            if asks && order.sessions.len() < MAX_SESSIONS {
                add_session(&mut order, "card", None);
                let (_, text) = text_of(&order);
                assert!(
                    text.contains("choose the same method again") == adds_up && !text.contains("Send the rest"),
                    "{text}"
                );
            }
            assert_eq!(text.contains("Ask the shop"), asks && !adds_up, "{facts:?} {text}");
            assert!(
                !text.contains("Sent a different amount?") && view.next_session != NextSession::Free,
                "{facts:?} {text}"
            );
        }
    }
}

#[test]
fn an_order_that_cost_nothing_is_not_said_to_be_paid_or_refunded() {
    let mut order = Order { prices: vec![usd(0)], ..BLANK.order() };
    order.payment = Some(Payment {
        session: SessionNo::NONE,
        attempt: id("free"),
        collected: usd(0),
        paid_at: NOW,
        fulfillment: Fulfillment::None,
        found_refunded: false,
    });
    let (view, text) = text_of(&order);
    assert_eq!((view.status, text.trim()), (BuyerStatus::Free, "Done. There was nothing to pay"));
}
