//! A shop with plans of 30 days, one customer, and channels that answer every task. `clink` saves cards, and `plain` does not.

use std::collections::VecDeque;

use paylatch_domain::rules::{
    billing::{
        changing::{self, PlanChange, Quote},
        ending, gifts, mandates,
        subscribing::{self, Signup},
    },
    checkout::{catalogue, promotions, routing::Choice},
};

use super::prelude::*;

pub const MINUTE: Duration = Duration::from_mins(1);

pub fn day(count: u32) -> Timestamp {
    START + count * DAY
}

/// The time since the start, such as `30d1h`.
pub fn stamp(at: Timestamp) -> String {
    let mut left = at.since(START).as_millis();
    let mut text = String::new();
    for (unit, length) in [("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", SECOND), ("ms", SECOND / 1000)] {
        let count = left / length.as_millis();
        left %= length.as_millis();
        if count > 0 || unit == "d" {
            text += &format!("{count}{unit}");
        }
    }
    text
}

/// What the channel does with a charge.
#[derive(Clone, Copy)]
pub enum Card {
    Pays,
    Declines(DeclineKind),
    Processes,
    /// It succeeds for less than the price.
    PaysShort,
    /// The answer is about another order.
    NamesAnother,
}

pub const SOFT: Card = Card::Declines(DeclineKind::Soft);

#[derive(Clone)]
pub struct Shop {
    pub world: World,
    pub no: SubscriptionNo,
    /// For the next charges. After these, the card pays.
    pub card: VecDeque<Card>,
    /// The window of each mandate that is fetched.
    pub window: Option<Duration>,
    /// The kinds of task whose calls fail.
    pub failing: Vec<TaskKind>,
    pub events: Vec<SubscriptionEvent>,
    timeline: Vec<String>,
}

impl Shop {
    pub fn new() -> Self {
        let mut world = World::new();
        world.policy.accounts.remove(1);
        world.traits().keeps_mandates = true;
        world.traits().closes_sessions = true;
        world.policy.accounts[1].traits.answers_queries = true;
        let (card, failing, events, timeline) = Default::default();
        let mut shop = Self { world, no: id("sub_0"), card, window: None, failing, events, timeline };
        shop.stock("basic", &["10 USD", "1500 JPY"], "app", None);
        shop.stock("pro", &["30 USD", "4500 JPY"], "app", None);
        shop.stock("tried", &["10 USD", "1500 JPY"], "app", Some("7 days"));
        shop.stock("yen", &["3000 JPY"], "app", None);
        shop.stock("storage", &["5 USD"], "storage", None);
        shop
    }

    /// With the plan's first order paid at the start, and an empty timeline.
    pub fn paying(plan: &str, method: &str) -> Self {
        let mut shop = Self::new();
        let signup = shop.signup(plan);
        shop.start(&signup, &choice(method));
        shop
    }

    pub fn by_card() -> Self {
        Self::paying("basic", "clink")
    }

    pub fn by_hand() -> Self {
        Self::paying("basic", "plain")
    }

    pub fn stock(&mut self, sku: &str, prices: &[&str], group: &str, trial: Option<&str>) {
        let product = Product::new(id(sku), sku.into(), prices.iter().map(|price| money(price)).collect(), true);
        let recurrence = Some(Recurrence { every: id("30 days"), trial: trial.map(id), group: id(group) });
        let products = [Product { recurrence, ..product.unwrap() }];
        self.world.run(|draft| catalogue::stock(draft, &products)).unwrap();
    }

    pub fn promote(&mut self, code: &str, reduction: Reduction, periods: u32) {
        let promotions = [Promotion { periods: periods.try_into().ok(), ..Promotion::new(id(code), reduction) }];
        self.world.run(|draft| promotions::put(draft, &promotions)).unwrap();
    }

    pub fn order_no(&mut self) -> OrderNo {
        id(&format!("pl_{}", self.world.token().0))
    }

    pub fn signup(&mut self, plan: &str) -> Signup {
        let purchase = Purchase { system: Some(id("shop")), customer_id: Some("c1".into()), ..Purchase::of(id(plan)) };
        Signup {
            subscription_no: id(&format!("sub_{}", self.world.token().0)),
            order_no: self.order_no(),
            purchase,
            wants_trial: true,
            allowed_methods: Vec::new(),
            allowed_currencies: Vec::new(),
            promotion_code: None,
        }
    }

    /// Gives the first order, with its session open if it needs one.
    pub fn subscribe(&mut self, signup: &Signup, choice: &Choice) -> Result<Order, Refusal> {
        let caller = self.world.caller();
        let started = self.world.run(|draft| subscribing::subscribe(draft, &caller, signup, choice, None))?;
        let order = self.record(&started);
        self.no = order.billing.as_ref().unwrap().subscription_no.clone();
        Ok(order)
    }

    pub fn start(&mut self, signup: &Signup, choice: &Choice) {
        let order = self.subscribe(signup, choice).unwrap();
        if order.is_pending() {
            self.pay(&order.no);
        }
        self.settle();
    }

    fn record(&mut self, started: &Started) -> Order {
        let order_no = match started {
            Started::Opening(order, _) => order.no.clone(),
            Started::Repeat(RequestResult::Paid(order_no)) => return self.order(order_no),
            other => panic!("{other:?}"),
        };
        let session = format!("S{}", self.world.token().0);
        self.world.record(started, Some(opened(&session)));
        self.order(&order_no)
    }

    pub fn open_session(&mut self, order_no: &OrderNo, choice: &Choice) {
        let caller = self.world.caller();
        let started = self.world.run(|draft| checkout::retry(draft, &caller, order_no, choice, true)).unwrap();
        self.record(&started);
    }

    /// The channel reports on the order's newest session.
    pub fn report(&mut self, order_no: &OrderNo, status: impl FnOnce(Money) -> Status) -> Outcome {
        let order = self.order(order_no);
        let session = order.sessions.last().unwrap();
        let reference = order.handle(session.no).unwrap().reference;
        let said = reported(&format!("A{reference}"), status(session.price), self.world.now.0);
        self.world.hear(said.on(order_no.as_str(), reference.as_str()).via(session.source.account.as_str()))
    }

    pub fn pay(&mut self, order_no: &OrderNo) -> Outcome {
        self.report(order_no, paid)
    }

    /// The buyer pays the open order by this method.
    pub fn pay_by(&mut self, method: &str) -> OrderNo {
        let order_no = self.open_order().no;
        self.open_session(&order_no, &choice(method));
        self.pay(&order_no);
        order_no
    }

    pub fn dispute(&mut self, order_no: &OrderNo, minor: u64, outcome: Option<DisputeOutcome>) {
        let order = self.order(order_no);
        let (payment, source) = (order.payment.clone().unwrap(), order.paying_session().unwrap().source.clone());
        let amount = Money::new(minor, payment.collected.currency()).unwrap();
        let dispute = Dispute { outcome, ..Dispute::new(id(&format!("D{order_no}")), payment.attempt, amount) };
        self.world.hear(Said::new(Fact::Dispute(dispute)).via(source.account.as_str()));
    }

    pub fn order(&self, order_no: &OrderNo) -> Order {
        self.world.get(order_no)
    }

    pub fn subscription(&self) -> Subscription {
        self.world.get(&self.no)
    }

    pub fn standing(&self) -> Standing {
        Standing::of(&self.subscription(), self.world.now)
    }

    pub fn open_order(&self) -> Order {
        self.order(&self.subscription().open_order.expect("no order is open").0)
    }

    /// The order of the last period.
    pub fn last_paid(&self) -> OrderNo {
        self.subscription().periods.last().unwrap().order_no.clone()
    }

    /// Each period that is held, as `plan start..end`.
    pub fn periods(&self) -> Vec<String> {
        let text =
            |period: &Period| format!("{} {}..{}", period.sku, stamp(period.dates.start), stamp(period.dates.end));
        self.subscription().periods.iter().map(text).collect()
    }

    pub fn cancel(&mut self, when: When) -> Result<Subscription, Refusal> {
        self.world.run(|draft| ending::cancel(draft, &self.no, Some(&id("shop")), when))
    }

    pub fn resume(&mut self) -> Result<Subscription, Refusal> {
        self.world.run(|draft| ending::resume(draft, &self.no, None))
    }

    pub fn request(&mut self, plan: &str, when: When) -> PlanChange {
        let (subscription_no, order_no) = (self.no.clone(), self.order_no());
        PlanChange { subscription_no, system: Some(id("shop")), plan: id(plan), quantity: None, when, order_no }
    }

    pub fn send(&mut self, request: &PlanChange) -> Result<Quote, Refusal> {
        self.world.run(|draft| changing::change(draft, request))
    }

    pub fn change(&mut self, plan: &str, when: When) -> Result<Quote, Refusal> {
        let request = self.request(plan, when);
        self.send(&request)
    }

    pub fn give(&mut self, length: &str) -> Result<Subscription, Refusal> {
        let order_no = self.order_no();
        self.world.run(|draft| gifts::give_free_time(draft, &self.no, id(length), &order_no))
    }

    pub fn collect(&mut self) -> Result<OrderNo, Refusal> {
        let order_no = self.order_no();
        self.world.run(|draft| mandates::collect(draft, &self.no, &order_no)).map(|()| order_no)
    }

    pub fn change_card(&mut self) {
        let order_no = self.collect().unwrap();
        self.open_session(&order_no, &choice("clink"));
        self.pay(&order_no);
    }

    /// Runs what is due now.
    pub fn settle(&mut self) -> Vec<String> {
        self.until(self.world.now)
    }

    /// Runs every task that falls due until this time, and gives what has happened since the last call.
    pub fn until(&mut self, end: Timestamp) -> Vec<String> {
        for _ in 0..3000 {
            let place = |task: &Task| match &task.work {
                Work::DeliverSubscription { event } => (task.due_at(), event.sequence),
                _ => (task.due_at(), u32::MAX),
            };
            let due = self.world.all::<Task>().into_iter().filter(|task| task.due_at().is_some_and(|at| at <= end));
            let Some(task) = due.min_by_key(place) else {
                self.world.now = end;
                return std::mem::take(&mut self.timeline);
            };
            self.world.now = self.world.now.max(task.due_at().unwrap());
            self.run(&task);
        }
        panic!("the tasks never rest");
    }

    /// Runs the next task of this kind, and no other.
    pub fn step(&mut self, kind: TaskKind) {
        self.world.pass(self.world.due_in(kind));
        self.run(&self.world.next(kind).unwrap());
    }

    fn run(&mut self, task: &Task) {
        // Each new order gets another number, and a backoff still has no jitter.
        self.world.random += 51;
        if let Claimed::Job(job) = self.world.claim_key(&task.work.key()) {
            let is_failing = self.failing.contains(&task.work.kind())
                || (matches!(job.errand, OutboundCall::Probe(_)) && !self.failing.is_empty());
            let reply = if is_failing { error() } else { self.answer(&job.errand) };
            assert!(self.world.finish(&job, reply));
        }
    }

    fn log(&mut self, what: &str) {
        self.timeline.push(format!("{} {what}", stamp(self.world.now)));
    }

    fn answer(&mut self, call: &OutboundCall) -> Reply {
        match call {
            OutboundCall::DeliverSubscription(delivery) => {
                let topic = <&str>::from(delivery.event.topic).trim_start_matches("subscription.");
                self.log(&format!("{topic}: {}", delivery.event.standing.status));
                self.events.push(delivery.event.clone());
            }
            OutboundCall::ReleaseMandate(_) => self.log("card released"),
            OutboundCall::QuerySession(..) => return still_open(),
            OutboundCall::ListAttempts(..) => return Reply::Attempts(Vec::new()),
            OutboundCall::QueryAttempt(..) | OutboundCall::SendRefund(..) => return error(),
            OutboundCall::FetchMandate(source, session) => {
                let (source, reference) = (source.clone(), id(&format!("card_{}", session.reference)));
                return Reply::Mandate(Some(Mandate {
                    source,
                    reference,
                    holder: None,
                    label: None,
                    window_ms: self.window.map(|window| window.as_millis() as u64),
                }));
            }
            OutboundCall::PrepareCharge(request) => return Reply::Prepared(id(&format!("C{}", request.serial))),
            OutboundCall::Charge(_, charge) => return Reply::Charge(self.charge(charge)),
            _ => {}
        }
        Reply::Accepted
    }

    fn charge(&mut self, PreparedCharge { session, is_wanted, .. }: &PreparedCharge) -> ChargeAnswer {
        if !is_wanted {
            self.log("charge voided");
            return ChargeAnswer::Void;
        }
        let price = self.order(&session.order_no)[session.no].price;
        let attempt = |order_no: &str, status| AttemptAnswer {
            origin: origin(order_no, session.reference.as_str()),
            ..row(&format!("A{}", session.reference), status)
        };
        let own = |status| attempt(session.order_no.as_str(), status);
        let (what, answer) = match self.card.pop_front().unwrap_or(Card::Pays) {
            Card::Pays => ("charged", ChargeAnswer::Made(own(paid(price)))),
            Card::PaysShort => ("charged under", ChargeAnswer::Made(own(paid(money("1 USD"))))),
            Card::Processes => ("processing", ChargeAnswer::Made(own(Status::Pending))),
            Card::NamesAnother => ("another's", ChargeAnswer::Made(attempt("pl_other", paid(price)))),
            Card::Declines(kind) => {
                ("declined", ChargeAnswer::Declined(Decline { kind, code: Some(id("why")) }, Some(own(declined()))))
            }
        };
        self.log(&format!("{what} {} {}", price.minor(), price.currency()));
        answer
    }
}

fn paid(price: Money) -> Status {
    Status::Succeeded(Success { priced: Some(price), collected: price, paid_at: None })
}

pub fn in_yen(method: &str) -> Choice {
    Choice { currency: Some(id("JPY")), ..choice(method) }
}

/// Asserts that it was refused as a change that is not possible, for a reason with these words.
#[track_caller]
pub fn not_possible<T: std::fmt::Debug>(result: Result<T, Refusal>, words: &str) {
    assert!(matches!(&result, Err(Refusal::ChangeNotPossible(why)) if why.contains(words)), "{result:?}");
}

pub const NOTHING: [&str; 0] = [];
