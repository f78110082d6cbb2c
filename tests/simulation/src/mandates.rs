//! The channel's saved cards. It remembers no idempotency key, so each call to prepare a charge makes a new one.

use std::collections::{BTreeMap, BTreeSet};

use paylatch_auditor::Finding;
use paylatch_domain::model::*;

use crate::world::{World, id};

#[derive(Default)]
pub struct Cards {
    /// They are agreements, which are charged before the period ends.
    pub have_window: bool,
    /// Those that a paid session has saved, and that have not been released.
    saved: BTreeSet<MandateRef>,
    released: BTreeSet<MandateRef>,
    /// Those that have had a hard decline.
    blocked: BTreeSet<MandateRef>,
    /// Each prepared charge's card, and its decline once it has one.
    charges: BTreeMap<SessionRef, (MandateRef, Option<Decline>)>,
}

impl Cards {
    pub fn is_charge(&self, session: &SessionRef) -> bool {
        self.charges.contains_key(session)
    }

    pub fn all_released(&self) -> Finding {
        self.saved.first().map_or(Ok(()), |card| Err(format!("{card} was never released")))
    }
}

fn decline(kind: DeclineKind) -> Decline {
    Decline { kind, code: Some(id("declined")) }
}

impl World {
    pub fn fetch_mandate(&mut self, source: &Source, session: &SessionHandle) -> Reply {
        let reference: MandateRef = id(&format!("M{}", session.reference));
        if self.cards.released.contains(&reference) {
            return Reply::Mandate(None);
        }
        self.cards.saved.insert(reference.clone());
        let window_ms = self.cards.have_window.then_some(5 * DAY.as_millis() as u64);
        Reply::Mandate(Some(Mandate { source: source.clone(), reference, holder: None, label: None, window_ms }))
    }

    pub fn release_mandate(&mut self, mandate: &Mandate) -> Reply {
        self.cards.saved.remove(&mandate.reference);
        self.cards.released.insert(mandate.reference.clone());
        Reply::Accepted
    }

    pub fn prepare_charge(&mut self, request: &ChargeRequest) -> Reply {
        let card = &request.mandate.reference;
        if !self.cards.saved.contains(card) || self.chance(1) {
            return Reply::Charge(ChargeAnswer::Declined(decline(DeclineKind::Hard), None));
        }
        if self.cards.have_window && self.chance(20) {
            let opens_at = self.now + self.rng.u32(1..5) * DAY;
            return Reply::Charge(ChargeAnswer::Declined(decline(DeclineKind::TooEarly(opens_at)), None));
        }
        let session =
            self.lasting_session(request.mandate.source.clone(), request.order_no.clone(), request.amount, true);
        self.cards.charges.insert(session.clone(), (card.clone(), None));
        Reply::Prepared(session)
    }

    pub fn make_charge(&mut self, charge: &PreparedCharge) -> Result<Reply, String> {
        let session = &charge.session.reference;
        let (card, _) = self.cards.charges[session].clone();
        if self.only_attempt(session).is_none() {
            if !charge.is_wanted || !self.is_open(session) {
                self.close_quietly(session);
                return Ok(Reply::Charge(ChargeAnswer::Void));
            }
            if self.cards.blocked.contains(&card) && !self.weather.rough {
                return Err(format!("{card} was charged again after a hard decline"));
            }
            let kind = match self.rng.u8(..100) {
                ..20 => Some(DeclineKind::Soft),
                20..23 => Some(DeclineKind::NeedsBuyer),
                23..26 => Some(DeclineKind::Hard),
                _ => None,
            };
            self.cards.blocked.extend((kind == Some(DeclineKind::Hard)).then(|| card.clone()));
            self.cards.charges.insert(session.clone(), (card, kind.map(decline)));
            self.try_off_session(session, kind.is_none())?;
        }
        let attempt = self.only_attempt(session).ok_or("the charge has no attempt")?;
        Ok(Reply::Charge(match self.cards.charges[session].1.clone() {
            Some(decline) => ChargeAnswer::Declined(decline, Some(attempt)),
            None => ChargeAnswer::Made(attempt),
        }))
    }
}
