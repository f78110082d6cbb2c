//! What a seed decides at the start: how the gateway is set up, and how often things go wrong.

use std::{collections::BTreeMap, num::NonZeroU32, ops::Range, time::Duration};

use paylatch_domain::model::*;
use strum::VariantArray;

use crate::world::{HOUR, MINUTE, SECOND, id, money};

/// Room for one order.
pub const DAILY_CAP_MINOR: u64 = 3000;
pub const INDEX_LAG: Duration = MINUTE;
const DAILY: Books = Books { daily_after: Some(Duration::from_hours(2)), states_refunds: true };

/// The rates are in percent.
pub struct Weather {
    pub rough: bool,
    pub callbacks_lost: u32,
    pub messages_lost: u32,
    pub deaths: u32,
    pub errors: u32,
    /// The channel's clock counts in steps of this many milliseconds, so that events can tie.
    pub tick_ms: i64,
    pub receiver_down: Downtime,
    pub channel_down: Downtime,
    /// The only channel that goes down. With `None`, they all do.
    pub failing_channel: Option<Method>,
    /// The channel answers its probe while everything else fails, so its outage cannot be told from single faults.
    pub probe_passes: bool,
}

pub struct Downtime {
    pub times: Range<Timestamp>,
    /// Calls time out, where otherwise they are refused.
    pub hangs: bool,
}

impl Downtime {
    fn draw(rng: &mut fastrand::Rng, one_in: u8) -> Self {
        let within = if rng.u8(..4) == 0 { 2 * DAY } else { HOUR };
        let start = Timestamp(rng.i64(0..within.as_millis() as i64) >> rng.u8(..8));
        let length = [10 * SECOND, 20 * MINUTE, 5 * HOUR, DAY, 3 * DAY][rng.usize(..5)];
        Self { times: start..start + if rng.u8(..one_in) == 0 { length } else { Duration::ZERO }, hangs: rng.bool() }
    }
}

impl Weather {
    pub fn draw(rng: &mut fastrand::Rng) -> Self {
        let rough = rng.u8(..4) == 0;
        let receiver_down = Downtime::draw(rng, 6);
        let channel_down = Downtime::draw(rng, 3);
        let failing_channel = rng.bool().then(|| id("cards"));
        let probe_passes = rough && rng.bool();
        let mut one_of = |rates: &[u32]| rates[rng.usize(..rates.len())];
        Self {
            rough,
            callbacks_lost: one_of(&[0, 10, 50, 100]),
            messages_lost: one_of(&[0, 10, 50]),
            deaths: one_of(&[0, 1, if rough { 5 } else { 2 }]),
            errors: one_of(&[0, 5]),
            tick_ms: one_of(&[1, 1000, 60_000]).into(),
            receiver_down,
            channel_down,
            failing_channel,
            probe_passes,
        }
    }
}

pub fn draw_policy(rng: &mut fastrand::Rng, rough: bool) -> Policy {
    let books = (rng.u8(..3) == 0).then_some(DAILY);
    let account = |channel, account, currency, traits| {
        let source = Source { channel: id(channel), account: id(account) };
        Account { books, ..Account::new(source, vec![id(currency)], traits) }
    };
    let cards = Traits {
        shared: rng.u8(..8) == 0,
        mixed_funding: rough && rng.u8(..10) == 0,
        shows_disputes: rng.bool(),
        ..Traits::default()
    };
    let wallet = Traits {
        closes_sessions: true,
        sends_refunds: rng.bool(),
        several_attempts: false,
        attempts_resume: true,
        keeps_refund_status: false,
        ..Traits::default()
    };
    let share = Share { max_daily: vec![money(DAILY_CAP_MINOR, id("USD"))], ..Share::default() };
    let capped =
        Account { share, enabled: rng.bool(), ..account("cards", "capped", "USD", Traits { shared: false, ..cards }) };
    let mut accounts =
        vec![account("cards", "cards", "USD", cards), account("wallet", "wallet", "JPY", wallet), capped];
    if rng.u8(..4) == 0 {
        let chain =
            Traits { answers_queries: false, sends_refunds: false, keeps_refund_status: false, ..Traits::default() };
        let render_types = vec![RenderType::CryptoAddress];
        let matching = if rng.bool() { Matching::Amount } else { Matching::Address };
        // A transfer to an address that is no longer in use is found only by the daily check.
        let books = books.or((matching == Matching::Address).then_some(DAILY));
        accounts.push(Account {
            pool: Some(pool(matching)),
            render_types,
            books,
            ..account("chain", "chain", "USDT", chain)
        });
    }
    let strategy = [Strategy::Ordered, Strategy::RoundRobin, Strategy::Weighted, Strategy::LimitAware][rng.usize(..4)];
    Policy {
        routing: Routing { strategy, ..Routing::default() },
        order_prefix: id("pl"),
        region: id("global"),
        timing: Timing { order_ttl: 30 * MINUTE, ..Timing::default() },
        billing: Billing::default(),
        accounts,
        methods: BTreeMap::new(),
        systems: [(id("shop"), WebhookPolicy { topics: Topic::VARIANTS.to_vec(), max_tries: DEFAULT_DELIVERY_TRIES })]
            .into(),
        has_desk: true,
        has_pager: true,
    }
}

/// Two amounts or two addresses, so that buyers compete for them.
fn pool(matching: Matching) -> Pool {
    Pool {
        matching,
        addresses: if matching == Matching::Amount { vec![id("T1")] } else { vec![id("T1"), id("T2")] },
        retired: Vec::new(),
        step_minor: NonZeroU32::MIN,
        steps: NonZeroU32::MIN.saturating_add(1),
        hold: DAY,
        index_lag: INDEX_LAG,
    }
}
