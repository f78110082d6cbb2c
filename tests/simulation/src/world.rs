//! The clock, the agenda, and everything that a run holds.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Debug,
    str::FromStr,
    time::Duration,
};

use paylatch_auditor::{Auditor, Finding};
use paylatch_domain::{Versioned, model::*};

use crate::{
    Tally,
    apps::AppStep,
    buyers::{Buyer, BuyerStep},
    calls::Call,
    chain::Chain,
    channel::{Channel, ChannelStep},
    functions::Invocation,
    mandates::Cards,
    operators::OperatorStep,
    payouts::{PayoutStep, Payouts},
    statements::Statements,
    store::{Store, StoreStep},
    subscribers::SubscriberStep,
    tally::Mark,
    weather::{Weather, draw_policy},
    workers::WorkerStep,
};

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_mins(1);
pub const HOUR: Duration = Duration::from_hours(1);
/// No run that comes to rest takes nearly so many.
const MAX_STEPS: u32 = 1_000_000;

#[derive(Debug)]
pub enum Step {
    Buyer(usize, BuyerStep),
    Subscriber(SubscriberStep),
    App(AppStep),
    Store(StoreStep),
    Channel(ChannelStep),
    Function(Box<Invocation>),
    Worker(WorkerStep),
    /// A function is called.
    Invoke(Box<Call>),
    AskForRefunds(OrderNo, Money),
    Operator(OperatorStep),
    Payout(PayoutStep),
    Dispute(Dispute),
    Lie,
}

pub struct World {
    pub rng: fastrand::Rng,
    pub now: Timestamp,
    pub weather: Weather,
    pub policy: Policy,
    pub table: BTreeMap<Key, Versioned>,
    pub channel: Channel,
    pub cards: Cards,
    pub store: Store,
    /// In a run that sells subscriptions, when it stops doing so.
    pub plans_until: Option<Timestamp>,
    pub chain: Chain,
    pub payouts: Payouts,
    pub disputes: BTreeMap<DisputeRef, Dispute>,
    pub statements: Statements,
    /// The targets whose last call failed, as a warm worker knows them.
    pub suspects: Vec<Target>,
    /// Idle tasks whose messages have been held back.
    pub asleep: BTreeSet<TaskKey>,
    /// The `refund_by_hand` cases that an operator has taken up.
    pub transfers_considered: BTreeSet<CaseKey>,
    pub buyers: Vec<Buyer>,
    pub auditor: Auditor,
    pub tally: Tally,
    pub trace: Option<Vec<String>>,
    agenda: BTreeMap<(Timestamp, u64), Step>,
    serial: u64,
}

pub fn id<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().expect("the simulation makes only valid ids")
}

pub fn money(minor: u64, currency: Currency) -> Money {
    Money::new(minor, currency).expect("the simulation's amounts are small")
}

impl World {
    pub fn new(seed: u64, traced: bool) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut weather, is_in_app) = (Weather::draw(&mut rng), seed % 20 == 4);
        if is_in_app {
            weather = Weather { rough: false, probe_passes: false, failing_channel: None, ..weather };
        }
        let prices = vec![money(1999, id("USD")), money(2900, id("JPY")), money(20_000_000, id("USDT"))];
        let product = Item::from(Product::new(id("pro"), "Pro".to_owned(), prices, true).expect("a valid product"));
        let mut world = Self {
            policy: draw_policy(&mut rng, weather.rough),
            auditor: Auditor::new(weather.rough),
            table: [(product.key(), Versioned { version: 1, item: product })].into(),
            now: Timestamp(0),
            channel: Channel::default(),
            cards: Cards::default(),
            store: Store::default(),
            plans_until: None,
            chain: Chain::default(),
            payouts: Payouts::default(),
            disputes: BTreeMap::new(),
            statements: Statements::default(),
            suspects: Vec::new(),
            asleep: BTreeSet::new(),
            transfers_considered: BTreeSet::new(),
            buyers: Vec::new(),
            tally: Tally::default(),
            trace: traced.then(Vec::new),
            agenda: BTreeMap::new(),
            serial: 0,
            rng,
            weather,
        };
        if is_in_app {
            world.sell_in_app();
            return world;
        }
        if seed % 10 == 9 {
            world.cards.have_window = seed % 70 == 59;
            world.sell_plans(if seed % 250 == 9 { 2 * 365 * DAY } else { 40 * DAY });
        }
        for account in world.policy.accounts.clone().into_iter().filter(|account| account.books.is_some()) {
            world.invoke(Call::KeepDaily(Box::new(account)));
        }
        for _ in 0..world.rng.u8(1..=2) {
            world.add_buyer();
        }
        if world.chance(25) && world.plans_until.is_none() {
            world.offer_codes();
        }
        if world.policy.accounts[0].traits.shared {
            world.within(HOUR, Step::Channel(ChannelStep::AnotherApplicationSells));
        }
        for _ in 0..if world.weather.rough { world.rng.u8(..6) } else { 0 } {
            let delay = world.rng.u32(..3000) * MINUTE;
            world.after(delay, Step::Lie);
            world.within(HOUR, Step::Lie);
        }
        world
    }

    pub fn run(&mut self) -> Finding {
        self.tally.count(Mark::Total("runs"));
        for _ in 0..if self.sells_in_app() { MAX_STEPS / 20 } else { MAX_STEPS } {
            let Some(((at, _), step)) = self.agenda.pop_first() else { return self.audit_at_rest() };
            self.now = at;
            self.note(|| format!("{step:?}"));
            match step {
                Step::Buyer(buyer, step) => self.buyer_acts(buyer, step),
                Step::Subscriber(step) => self.subscriber_acts(step),
                Step::App(step) => self.app_acts(step)?,
                Step::Store(step) => self.store_acts(step)?,
                Step::Channel(step) => self.channel_acts(step)?,
                Step::Function(invocation) => self.proceed(*invocation)?,
                Step::Worker(step) => self.worker_acts(step)?,
                Step::Invoke(call) => self.invoke(*call),
                Step::AskForRefunds(order_no, collected) => self.ask_for_refunds(&order_no, collected),
                Step::Operator(step) => self.operator_acts(step)?,
                Step::Dispute(dispute) => self.dispute_moves(dispute),
                Step::Payout(step) => self.payout_acts(step)?,
                Step::Lie => self.lie(),
            }
        }
        Err("it never comes to rest".to_owned())
    }

    pub fn note(&mut self, line: impl FnOnce() -> String) {
        if let Some(trace) = &mut self.trace {
            trace.push(format!("{:>12} {}", self.now.0, line()));
        }
    }

    pub fn serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub fn pick<T: Clone>(&mut self, from: &[T]) -> Option<T> {
        self.rng.choice(from).cloned()
    }

    pub fn after(&mut self, delay: Duration, step: Step) {
        let place = (self.now + delay, self.serial());
        self.agenda.insert(place, step);
    }

    /// At some time up to `longest` from now. Each order of magnitude is about as likely, so steps often collide.
    pub fn within(&mut self, longest: Duration, step: Step) {
        let longest_ms = longest.as_millis() as u64;
        let delay_ms = self.rng.u64(..=longest_ms) >> self.rng.u32(..=longest_ms.ilog2().saturating_sub(4));
        self.after(Duration::from_millis(delay_ms), step);
    }

    pub fn stored<R: Record>(&self, id: &R::Id) -> Option<&R> {
        R::within(&self.table.get(&R::key_of(id))?.item)
    }

    pub fn all<'a, R: Record + 'a>(&'a self) -> impl Iterator<Item = &'a R> {
        self.table.values().filter_map(|stored| R::within(&stored.item))
    }
}
