//! A truthful app store, which renews, declines and refunds by itself. Its notifications are lost, doubled and late, and
//! it keeps a record of them all.

use std::{collections::BTreeMap, time::Duration};

use paylatch_auditor::{Finding, MirrorAuditor};
use paylatch_domain::model::*;

use crate::{
    tally::Mark,
    world::{HOUR, MINUTE, Step, World, id, money},
};

const PERIOD: Duration = Duration::from_hours(7 * 24);
const GRACE: Duration = Duration::from_hours(2 * 24);
const MAX_DECLINES: u32 = 5;
const ACKNOWLEDGE_WITHIN: Duration = Duration::from_hours(3 * 24);
const RECORD_PAGE: usize = 3;
pub const PLANS: [&str; 2] = ["basic", "plus"];
/// The account has no sku for it.
pub const UNLISTED: &str = "unlisted";

#[derive(Default)]
pub struct Store {
    /// In a run that sells in an app, when the store stops renewing.
    pub until: Option<Timestamp>,
    pub purchases: BTreeMap<PurchaseRef, Bought>,
    /// Every notification, sent or not.
    pub record: Vec<(Timestamp, PurchaseRef)>,
    pub auditor: MirrorAuditor,
}

#[derive(Clone)]
pub struct Bought {
    product: ProductRef,
    token: Option<SessionRef>,
    charges: Vec<SourceCharge>,
    will_renew: bool,
    declines: u32,
    pub ended: Option<(Timestamp, EndReason)>,
    replaces: Option<PurchaseRef>,
    is_acknowledged: bool,
    /// Whether the gateway has been told whose it is.
    pub has_owner: bool,
    pub changed_at: Timestamp,
}

#[derive(Debug)]
pub enum StoreStep {
    Renew(PurchaseRef),
    /// The buyer, or the store's staff, does something.
    Meddle(PurchaseRef),
    RefundIfUnacknowledged(PurchaseRef),
}

pub fn source() -> Source {
    Source { channel: id("store"), account: id("store") }
}

impl Bought {
    pub fn is_plan(&self) -> bool {
        PLANS.contains(&self.product.as_str())
    }

    fn paid_through(&self) -> Option<Timestamp> {
        Some(self.charges.last()?.period?.1)
    }

    pub fn entitled_until(&self, now: Timestamp) -> Option<Timestamp> {
        let grace = if self.declines > 0 { GRACE } else { Duration::ZERO };
        self.paid_through().map(|end| end + grace).filter(|until| self.ended.is_none() && now < *until)
    }

    fn reading(&self, now: Timestamp) -> Reading {
        let renewal = SourceRenewal {
            will_renew: self.will_renew,
            entitled_until: self.entitled_until(now),
            ended: self.ended,
            ..SourceRenewal::default()
        };
        let needs_acknowledging = !self.is_acknowledged && self.ended.is_none();
        Reading {
            charges: self.charges.clone(),
            renewal: self.is_plan().then_some(renewal),
            is_revoked: matches!(self.ended, Some((_, EndReason::Refunded))),
            replaces: self.replaces.clone(),
            needs_acknowledging,
            acknowledge_by: needs_acknowledging.then(|| self.charges[0].paid_at + ACKNOWLEDGE_WITHIN),
            ..Reading::default()
        }
    }
}

impl World {
    pub fn buy_at_store(
        &mut self,
        product: &str,
        token: Option<SessionRef>,
        replaces: Option<PurchaseRef>,
    ) -> PurchaseRef {
        let purchase: PurchaseRef = id(&format!("P{}", self.serial()));
        let has_owner =
            token.is_some() || replaces.as_ref().is_some_and(|earlier| self.store.purchases[earlier].has_owner);
        let mut bought = Bought {
            product: id(product),
            token,
            charges: Vec::new(),
            will_renew: true,
            declines: 0,
            ended: None,
            replaces,
            is_acknowledged: false,
            has_owner,
            changed_at: self.now,
        };
        self.charge_at_store(&purchase, &mut bought, self.now);
        self.after(ACKNOWLEDGE_WITHIN, Step::Store(StoreStep::RefundIfUnacknowledged(purchase.clone())));
        self.publish(&purchase, bought);
        purchase
    }

    fn charge_at_store(&mut self, purchase: &PurchaseRef, bought: &mut Bought, start: Timestamp) {
        self.tally.count(Mark::Total("charges at a store"));
        let (name, minor) = (format!("T{}", self.serial()), if self.chance(10) { 0 } else { self.rng.u64(500..600) });
        let period = bought.is_plan().then_some((start, start + PERIOD));
        bought.declines = 0;
        bought.charges.push(SourceCharge {
            id: id(&name),
            attempt: id(&name),
            account_token: bought.token.clone(),
            lines: vec![SourceLine { product: bought.product.clone(), quantity: 1, total_minor: minor }],
            amount: money(minor, id("USD")),
            paid_at: self.now,
            period,
            is_trial: false,
            refunded_minor: Some(0),
        });
        if let Some((_, end)) = period {
            self.after(end.since(self.now), Step::Store(StoreStep::Renew(purchase.clone())));
        }
        for _ in 0..self.rng.u8(..5).saturating_sub(2) {
            self.within(PERIOD, Step::Store(StoreStep::Meddle(purchase.clone())));
        }
    }

    /// Keeps the purchase as it now is, and notifies.
    fn publish(&mut self, purchase: &PurchaseRef, bought: Bought) {
        for charge in &bought.charges {
            let amounts = (charge.amount.minor(), charge.refunded_minor.unwrap_or_default());
            self.store.auditor.source_charged(charge.attempt.as_str(), amounts);
            if !bought.has_owner || bought.product.as_str() == UNLISTED {
                self.store.auditor.excuse(charge.attempt.as_str());
            }
        }
        self.store.purchases.insert(purchase.clone(), Bought { changed_at: self.now, ..bought });
        self.store.record.push((self.now, purchase.clone()));
        self.emit(&source(), Fact::Hint(Hint { purchase: purchase.clone(), charge: None }));
        self.rouse();
    }

    pub fn store_acts(&mut self, step: StoreStep) -> Finding {
        let (StoreStep::Renew(purchase) | StoreStep::Meddle(purchase) | StoreStep::RefundIfUnacknowledged(purchase)) =
            &step;
        let mut bought = self.store.purchases[purchase].clone();
        match step {
            StoreStep::Renew(_) if bought.ended.is_some() => return Ok(()),
            StoreStep::Renew(_) => self.renew_at_store(purchase, &mut bought),
            StoreStep::Meddle(_) => self.meddle(purchase, &mut bought),
            StoreStep::RefundIfUnacknowledged(_) if bought.is_acknowledged || bought.ended.is_some() => return Ok(()),
            StoreStep::RefundIfUnacknowledged(_) => {
                self.check_unacknowledged(purchase, &bought)?;
                bought.charges[0].refunded_minor = Some(bought.charges[0].amount.minor());
                bought.ended = Some((self.now, EndReason::Refunded));
            }
        }
        self.publish(purchase, bought);
        Ok(())
    }

    /// Only an outage, or a reversed refund, can keep the gateway from acknowledging what it knows the owner of.
    fn check_unacknowledged(&self, purchase: &PurchaseRef, bought: &Bought) -> Finding {
        let could_be = bought.token.is_some()
            && bought.product.as_str() != UNLISTED
            && bought.changed_at == bought.charges[0].paid_at
            && self.weather.channel_down.times.is_empty();
        if could_be { Err(format!("{purchase} was never acknowledged")) } else { Ok(()) }
    }

    fn renew_at_store(&mut self, purchase: &PurchaseRef, bought: &mut Bought) {
        if !bought.will_renew || self.store.until <= Some(self.now) {
            bought.ended = Some((self.now, EndReason::Canceled));
        } else if !self.chance(if bought.declines > 0 { 70 } else { 20 }) {
            let start = bought.paid_through().filter(|end| self.now <= *end + GRACE).unwrap_or(self.now);
            self.charge_at_store(purchase, bought, start);
        } else if bought.declines == MAX_DECLINES {
            bought.ended = Some((self.now, EndReason::Unpaid));
        } else {
            bought.declines += 1;
            self.after(DAY, Step::Store(StoreStep::Renew(purchase.clone())));
        }
    }

    fn meddle(&mut self, purchase: &PurchaseRef, bought: &mut Bought) {
        let (index, is_running) = (self.rng.usize(..bought.charges.len()), bought.is_plan() && bought.ended.is_none());
        let (minor, is_last) = (bought.charges[index].amount.minor(), index + 1 == bought.charges.len());
        match self.rng.u8(..5) {
            0 if is_running => bought.will_renew ^= true,
            1 if is_running && bought.is_acknowledged => {
                bought.ended = Some((self.now, EndReason::Replaced));
                let (plan, token) = (PLANS[self.rng.usize(..2)], bought.token.clone());
                self.buy_at_store(plan, token, Some(purchase.clone()));
            }
            2 | 3 if minor > 0 => {
                let refunded = if self.rng.bool() { minor } else { minor / 3 };
                bought.charges[index].refunded_minor = Some(refunded).max(bought.charges[index].refunded_minor);
                if is_last && refunded == minor && bought.ended.is_none() {
                    bought.ended = Some((self.now, EndReason::Refunded));
                }
                if self.chance(30) {
                    self.within(HOUR, Step::Store(StoreStep::Meddle(purchase.clone())));
                }
            }
            // A refund is reversed. A subscription that it had ended goes on, if there is time left of it.
            _ => {
                bought.charges.iter_mut().for_each(|charge| charge.refunded_minor = Some(0));
                if bought.declines == 0 && bought.paid_through().is_none_or(|end| self.now + MINUTE < end) {
                    bought.ended.take_if(|(_, reason)| *reason == EndReason::Refunded);
                }
            }
        }
    }

    pub fn store_answers(&mut self, call: &OutboundCall) -> Result<Reply, String> {
        Ok(match call {
            OutboundCall::ReadPurchase(_, query) => Reply::Purchase(match self.store.purchases.get(&query.purchase) {
                Some(bought) => PurchaseAnswer::Found(bought.reading(self.now).into()),
                None => PurchaseAnswer::Unknown,
            }),
            OutboundCall::AcknowledgePurchase(_, query) => {
                self.store.purchases.get_mut(&query.purchase).ok_or("nothing to acknowledge")?.is_acknowledged = true;
                Reply::Accepted
            }
            OutboundCall::CancelPurchase { purchase, .. } => {
                let bought = self.store.purchases.get(purchase).ok_or("nothing to cancel")?.clone();
                self.publish(purchase, Bought { will_renew: false, ..bought });
                Reply::Accepted
            }
            OutboundCall::ReadStoreRecord(_, query) => Reply::StoreRecord(self.store.page(query)),
            OutboundCall::Probe(_) => Reply::Accepted,
            other => return Err(format!("the store was sent {other:?}")),
        })
    }
}

impl Store {
    fn page(&self, query: &RecordQuery) -> RecordPage {
        let skipped = query.cursor.as_deref().map_or(0, id);
        let within = self.record.iter().enumerate().filter(|(_, (at, _))| (query.from..query.until).contains(at));
        let hint = |(place, (_, purchase)): (usize, &(Timestamp, PurchaseRef))| {
            (id(&format!("record{place}")), Hint { purchase: purchase.clone(), charge: None })
        };
        let mut hints: Vec<_> = within.skip(skipped).take(RECORD_PAGE + 1).map(hint).collect();
        let next = (hints.len() > RECORD_PAGE).then(|| (skipped + RECORD_PAGE).to_string());
        hints.truncate(RECORD_PAGE);
        RecordPage { hints, next }
    }
}
