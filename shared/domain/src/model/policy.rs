//! The part of the configuration that the rules depend on. It holds no secret and no URL.

use std::{collections::BTreeMap, time::Duration};

use super::{
    billing::RecurringKind,
    checkout::{Chargeable, ClientField, Routing, Share},
    mirroring::Mirroring,
    orders::{Order, Plan, Topic},
    payments::{Pool, RenderType},
    values::{CalendarUnit, Currency, DAY, Method, Money, OrderPrefix, Region, Source, SystemName},
};

/// How long a payment or a refund may be processing. A bank debit takes about a working week.
pub(crate) const MAX_PROCESSING_TIME: Duration = Duration::from_hours(14 * 24);

#[derive(Debug, Clone)]
pub struct Policy {
    pub order_prefix: OrderPrefix,
    pub region: Region,
    pub timing: Timing,
    pub billing: Billing,
    /// The accounts, in order of preference.
    pub accounts: Vec<Account>,
    /// The merchant's own names, each for a list of channels in order of preference.
    pub methods: BTreeMap<Method, Vec<Method>>,
    pub routing: Routing,
    pub systems: BTreeMap<SystemName, WebhookPolicy>,
    pub has_desk: bool,
    pub has_pager: bool,
}

impl Policy {
    /// With the default timing, and no account, business system, desk or pager.
    pub fn new(order_prefix: OrderPrefix, region: Region) -> Self {
        Self {
            order_prefix,
            region,
            timing: Timing::default(),
            billing: Billing::default(),
            accounts: Vec::new(),
            methods: BTreeMap::new(),
            routing: Routing::default(),
            systems: BTreeMap::new(),
            has_desk: false,
            has_pager: false,
        }
    }

    /// An account that is no longer in the configuration gets the defaults, so its queries are still tried. They fail,
    /// which is an outage. Skipping them would lose money with no warning.
    pub fn traits(&self, source: &Source) -> Traits {
        self.account(source).map(|account| account.traits).unwrap_or_default()
    }

    pub fn is_store(&self, source: &Source) -> bool {
        self.account(source).is_some_and(Account::is_store)
    }

    pub fn account(&self, source: &Source) -> Option<&Account> {
        self.accounts.iter().find(|account| account.source == *source)
    }
}

/// How subscriptions are renewed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Billing {
    pub remind_before: Duration,
    pub grace: Duration,
    /// When a soft decline is tried again, counted from the first.
    pub retry_after: Vec<Duration>,
    /// Counted from the end of the last paid period.
    pub end_after: Duration,
    /// For each account.
    pub charges_per_second: u32,
}

impl Default for Billing {
    fn default() -> Self {
        Self {
            remind_before: 3 * DAY,
            grace: 3 * DAY,
            retry_after: vec![DAY, 3 * DAY, 7 * DAY],
            end_after: 14 * DAY,
            charges_per_second: 10,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Timing {
    pub order_ttl: Duration,
    pub poll_after: Duration,
    pub retry_base: Duration,
    pub retry_cap: Duration,
    pub lease: Duration,
    pub http_timeout: Duration,
    /// How far our time for a movement may be from the time in a statement.
    pub day_edge: Duration,
    /// How long an account may be unreachable, or a webhook undelivered, before a person is told.
    pub alert_after: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            order_ttl: Duration::from_hours(2),
            poll_after: Duration::from_secs(30),
            retry_base: Duration::from_secs(1),
            retry_cap: Duration::from_hours(1),
            lease: Duration::from_secs(60),
            http_timeout: Duration::from_secs(10),
            day_edge: Duration::from_hours(1),
            alert_after: Duration::from_mins(10),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Account {
    pub source: Source,
    pub enabled: bool,
    /// The region that it serves. `None` means every region.
    pub region: Option<Region>,
    /// The currencies that it takes, in order of preference.
    pub currencies: Vec<Currency>,
    /// What its channel is known to be able to charge, for each currency that has a rule.
    pub chargeable: Vec<Chargeable>,
    /// The render types that it offers, in order of preference.
    pub render_types: Vec<RenderType>,
    /// The details of the buyer's device that a render type requires.
    pub needs: &'static [(RenderType, ClientField)],
    pub traits: Traits,
    pub share: Share,
    /// The addresses and amounts that it gives out, if it is a watched account.
    pub pool: Option<Pool>,
    /// How it is reconciled. `None` if the channel has no record to compare with ours.
    pub books: Option<Books>,
    /// The zone in which the channel counts its days.
    pub utc_offset_hours: i8,
    /// What it sells from its source's own catalogue, if anything.
    pub mirroring: Option<Mirroring>,
    /// Which plans its mandates can pay for, if not every one.
    pub mandate_limits: Option<MandateLimits>,
}

/// For a mandate that states the plan's price and its period.
#[derive(Debug, Clone, PartialEq)]
pub struct MandateLimits {
    pub max_charge: Money,
    pub min_days: u16,
}

impl MandateLimits {
    fn allow(&self, plan: &Plan) -> bool {
        let price = Money::find(&plan.totals, self.max_charge.currency());
        let is_too_short = plan.every.unit == CalendarUnit::Day && plan.every.count < self.min_days;
        !is_too_short && price.is_some_and(|price| price.minor() <= self.max_charge.minor())
    }
}

impl Account {
    /// Whether it is an app store, which sells only its own catalogue, at its own prices.
    pub fn is_store(&self) -> bool {
        self.mirroring.as_ref().is_some_and(Mirroring::is_store)
    }

    /// Whether a subscription that is paid here can renew without the buyer.
    pub fn saves_mandates(&self) -> bool {
        self.traits.keeps_mandates && self.render_types.contains(&RenderType::Redirect)
    }

    /// Whether a session of this order, with this render type, would save a mandate. Only the channel's own page or its own
    /// app can ask for the buyer's consent.
    pub fn saves_mandate_for(&self, order: &Order, render_type: RenderType) -> bool {
        let Some(link) = order.billing.as_ref().filter(|_| self.traits.keeps_mandates) else { return false };
        match (&self.mandate_limits, render_type) {
            (None, _) => render_type == RenderType::Redirect,
            (Some(limits), RenderType::Redirect) => limits.allow(&link.plan),
            (Some(limits), RenderType::SdkHandoff) => limits.allow(&link.plan) && order.prices[0].minor() > 0,
            (Some(_), _) => false,
        }
    }

    /// Who renews a subscription that is paid here, at best.
    pub fn recurring_kind(&self) -> RecurringKind {
        let ours = if self.saves_mandates() { RecurringKind::TokenOffsession } else { RecurringKind::None };
        self.mirroring.as_ref().map_or(ours, |mirroring| mirroring.kind)
    }

    /// An account that is enabled in every region, has no caps, and offers redirects.
    pub fn new(source: Source, currencies: Vec<Currency>, traits: Traits) -> Self {
        let render_types = vec![RenderType::Redirect];
        let share = Share::default();
        Self {
            source,
            enabled: true,
            region: None,
            currencies,
            chargeable: Vec::new(),
            render_types,
            needs: &[],
            traits,
            share,
            pool: None,
            books: None,
            utc_offset_hours: 0,
            mirroring: None,
            mandate_limits: None,
        }
    }

    pub fn chargeable_in(&self, currency: Currency) -> Chargeable {
        self.chargeable
            .iter()
            .copied()
            .find(|rule| rule.min.currency() == currency)
            .unwrap_or(Chargeable::any(currency))
    }
}

/// How a channel and an account behave, so that no rule needs a channel's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Traits {
    /// The channel can be asked about sessions and attempts.
    pub answers_queries: bool,
    pub closes_sessions: bool,
    /// The channel can be asked about a dispute.
    pub shows_disputes: bool,
    /// Refunds can be sent to the channel. If not, each is a case for a person to carry out.
    pub sends_refunds: bool,
    /// The channel can look a refund up by its own id alone.
    pub finds_refunds_by_id: bool,
    /// One session can hold several attempts.
    pub several_attempts: bool,
    /// A failed attempt can go on and succeed.
    pub attempts_resume: bool,
    /// The channel keeps a refund status on the attempt, which lags its refund events.
    pub keeps_refund_status: bool,
    /// Other applications take payments through the same account.
    pub shared: bool,
    /// Buyers can pay partly with a balance or points, so the cash part of a payment is unknown.
    pub mixed_funding: bool,
    /// Its own page can save a mandate, which we can then charge.
    pub keeps_mandates: bool,
}

impl Default for Traits {
    fn default() -> Self {
        Self {
            answers_queries: true,
            closes_sessions: false,
            shows_disputes: false,
            sends_refunds: true,
            finds_refunds_by_id: false,
            several_attempts: true,
            attempts_resume: false,
            keeps_refund_status: true,
            shared: false,
            mixed_funding: false,
            keeps_mandates: false,
        }
    }
}

/// About three days of tries at the default timing.
pub const DEFAULT_DELIVERY_TRIES: u32 = 84;

/// Which webhooks a business system wants, and how many times each is tried.
#[derive(Debug, Clone)]
pub struct WebhookPolicy {
    pub topics: Vec<Topic>,
    pub max_tries: u32,
}

/// What a reconciliation needs to know of an account.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Books {
    /// It is checked every day, this long after the day ends.
    pub daily_after: Option<std::time::Duration>,
    pub states_refunds: bool,
}
