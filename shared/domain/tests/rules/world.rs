//! A table in memory, a clock, and short ways to act on them.

use std::collections::BTreeMap;

use paylatch_domain::{
    Commit, Draft, Halt, Moment, Snapshot, Versioned, decide,
    rules::{
        billing::subscribing::{self, Signup},
        checkout::{NewOrder, Opened, catalogue, routing::Choice},
        refunds::requested::{self, RefundRequest},
    },
};
use strum::VariantArray;

use crate::prelude::*;

pub const START: Timestamp = Timestamp(1_000_000);
pub const SECOND: Duration = Duration::from_secs(1);
pub const HOUR: Duration = Duration::from_hours(1);
/// Gives a backoff with no jitter.
const MIDDLE: u64 = 25;

#[derive(Clone)]
pub struct World {
    pub policy: Policy,
    pub now: Timestamp,
    pub random: u64,
    pub table: BTreeMap<Key, Versioned>,
    /// Of the last decision.
    pub reads: usize,
    pub commit: Commit,
    pub rulings: Vec<Ruling>,
    pub serial: u64,
}

pub fn choice(method: &str) -> Choice {
    Choice::of(id(method))
}

pub fn new_order(order_no: &str) -> NewOrder {
    let purchase = Purchase { system: Some(id("shop")), ..Purchase::of(id("pro_year")) };
    NewOrder { order_no: id(order_no), purchase, expected_minor: None }
}

/// For so many cents of `pl_1`, or with 0 for all that is left.
pub fn refund_request(biz_ref: &str, minor: u64) -> RefundRequest {
    let amount_minor = minor.try_into().ok();
    RefundRequest {
        order_no: id("pl_1"),
        system: Some(id("shop")),
        biz_ref: biz_ref.into(),
        amount_minor,
        currency: Some(id("USD")),
        reason: None,
    }
}

pub fn opened(session: &str) -> Opened {
    Opened {
        reference: id(session),
        render: Render::Redirect { url: format!("https://pay/{session}") },
        expires_at: None,
    }
}

impl World {
    /// Two accounts at a channel like Clink, and one at a plain channel that can close a session and nothing else.
    pub fn new() -> Self {
        let account = |name, currencies: &[&str], traits| {
            Account::new(source(name), currencies.iter().map(|code| id(code)).collect(), traits)
        };
        let plain = Traits {
            answers_queries: false,
            closes_sessions: true,
            several_attempts: false,
            keeps_refund_status: false,
            ..Traits::default()
        };
        let policy = Policy {
            order_prefix: id("pl"),
            region: id("global"),
            timing: Timing::default(),
            accounts: vec![
                account("main", &["USD", "JPY"], Traits::default()),
                account("other", &["USD"], Traits::default()),
                account("plain", &["USDT", "USD"], plain),
            ],
            methods: BTreeMap::new(),
            routing: Routing::default(),
            systems: [(id("shop"), WebhookPolicy { topics: Topic::VARIANTS.to_vec(), max_tries: 20 })].into(),
            billing: Billing::default(),
            has_desk: true,
            has_pager: true,
        };
        let (table, commit, rulings) = Default::default();
        let mut world = Self { policy, now: START, random: MIDDLE, table, reads: 0, commit, rulings, serial: 0 };
        world.stock(&["19.99 USD", "2900 JPY", "20 USDT"], true);
        world
    }

    /// With order `pl_1` open in session `S1`.
    pub fn with_order() -> Self {
        let mut world = Self::new();
        world.open("pl_1", "S1");
        world
    }

    /// The same, paid by attempt `A`.
    pub fn paid() -> Self {
        let mut world = Self::with_order();
        world.hears([succeeded("A", 3)]);
        world
    }

    pub fn traits(&mut self) -> &mut Traits {
        &mut self.policy.accounts[0].traits
    }

    pub fn stock(&mut self, prices: &[&str], active: bool) {
        let product =
            Product::new(id("pro_year"), "Pro".into(), prices.iter().map(|price| money(price)).collect(), active);
        let products = [product.unwrap()];
        self.run(|draft| catalogue::stock(draft, &products)).unwrap();
    }

    /// The loop that the gateway runs.
    pub fn run<T>(&mut self, rule: impl Fn(&mut Draft<'_>) -> Result<T, Halt>) -> Result<T, Refusal> {
        let mut snapshot = Snapshot::new();
        for _ in 0..200 {
            let unread = match decide(&self.policy, &snapshot, Moment { now: self.now, random: self.random }, &rule) {
                Err(Halt::Refused(refusal)) => return Err(refusal),
                Err(Halt::Unread(key)) => vec![key],
                Ok(decision) => {
                    let moved = self.apply(&decision.commit);
                    if moved.is_empty() {
                        (self.reads, self.commit, self.rulings) = (snapshot.len(), decision.commit, decision.rulings);
                        return Ok(decision.result);
                    }
                    moved
                }
            };
            snapshot.extend(unread.into_iter().map(|key| (key.clone(), self.table.get(&key).cloned())));
        }
        panic!("the decision never settled");
    }

    /// Gives the keys that have moved, and writes only if there are none.
    pub fn apply(&mut self, commit: &Commit) -> Vec<Key> {
        assert!(commit.writes.len() <= 100);
        let moved =
            commit.writes.iter().filter(|write| write.expected != self.table.get(&write.key).map(|held| held.version));
        let moved: Vec<_> = moved.map(|write| write.key.clone()).collect();
        for write in commit.writes.iter().filter(|_| moved.is_empty()) {
            if let Some(item) = write.item.clone() {
                self.table.insert(write.key.clone(), Versioned { version: write.next_version(), item });
            }
        }
        moved
    }

    pub fn pass(&mut self, time: Duration) {
        self.now = self.now + time;
    }

    pub fn token(&mut self) -> FencingToken {
        self.serial += 1;
        FencingToken(self.serial)
    }

    pub fn caller(&mut self) -> Caller {
        Caller { token: self.token(), nonce: None, idempotency: None }
    }

    pub fn create(&mut self, order: &NewOrder, choice: &Choice) -> Result<Started, Refusal> {
        let caller = self.caller();
        self.run(|draft| checkout::create(draft, &caller, order, choice))
    }

    /// Starts `sub_1` for this plan, with its first order `pl_1` open in session `S1`.
    pub fn sign_up(&mut self, plan: Product, purchase: Purchase) {
        let products = [plan];
        self.run(|draft| catalogue::stock(draft, &products)).unwrap();
        let signup = Signup {
            subscription_no: id("sub_1"),
            order_no: id("pl_1"),
            purchase,
            wants_trial: false,
            allowed_methods: Vec::new(),
            allowed_currencies: Vec::new(),
            promotion_code: None,
        };
        let caller = self.caller();
        let started =
            self.run(|draft| subscribing::subscribe(draft, &caller, &signup, &choice("clink"), None)).unwrap();
        self.record(&started, Some(opened("S1")));
    }

    pub fn begin_retry(&mut self, method: &str, force: bool) -> Result<Started, Refusal> {
        let caller = self.caller();
        self.run(|draft| checkout::retry(draft, &caller, &id("pl_1"), &choice(method), force))
    }

    pub fn record(&mut self, started: &Started, opened: Option<Opened>) -> RequestResult {
        let (Started::Opening(order, no), caller) = (started, self.caller()) else { panic!("{started:?}") };
        self.run(|draft| checkout::record_opening(draft, &caller, &order.no, *no, opened.as_ref())).unwrap()
    }

    pub fn open(&mut self, order_no: &str, session: &str) -> RequestResult {
        let started = self.create(&new_order(order_no), &choice("clink")).unwrap();
        self.record(&started, Some(opened(session)))
    }

    pub fn retry(&mut self, method: &str, session: &str) -> RequestResult {
        let started = self.begin_retry(method, true).unwrap();
        self.record(&started, Some(opened(session)))
    }

    pub fn cancel(&mut self) -> bool {
        let token = self.token();
        self.run(|draft| checkout::cancel_order(draft, &id("pl_1"), token)).unwrap() == checkout::Cancellation::Canceled
    }

    pub fn request_refund(&mut self, request: &RefundRequest) -> Result<Refund, Refusal> {
        let caller = self.caller();
        self.run(|draft| requested::request(draft, &caller, request))
    }

    pub fn refund(&mut self, biz_ref: &str, minor: u64) -> Result<Refund, Refusal> {
        self.request_refund(&refund_request(biz_ref, minor))
    }

    /// Lets `pl_1` reach its deadline with its session open and unpaid.
    pub fn expire(&mut self) {
        self.now = self.order().expires_at;
        self.answer(PollSession, still_open());
        assert_eq!(self.order().status(), OrderStatus::Expired);
    }

    pub fn event(&mut self, said: Said) -> Event {
        let id = said.event_id.unwrap_or_else(|| id(&format!("event_{:05}", self.token().0)));
        let (received_at, state, body) = (self.now, EventState::Received, [].into());
        Event { source: said.source, id, type_name: None, fact: said.fact, received_at, order_no: None, state, body }
    }

    pub fn hear(&mut self, said: Said) -> Outcome {
        let event = self.event(said);
        self.run(|draft| intake::receive(draft, &event)).unwrap()
    }

    pub fn hears(&mut self, all: impl IntoIterator<Item = Said>) {
        all.into_iter().for_each(|said| drop(self.hear(said)));
    }

    /// However often it is heard, it makes exactly one case and one task to report it, and its events are closed.
    pub fn hear_case(&mut self, said: Said, reason: Reason) -> Case {
        let (before, waiting) = (self.all::<Case>(), self.waiting_events());
        assert_eq!(self.hear(said.clone()), Outcome::Case(reason));
        self.hear(said);
        let new: Vec<_> = self.all::<Case>().into_iter().filter(|case| !before.contains(case)).collect();
        assert_eq!(new.iter().map(|case| case.reason).collect::<Vec<_>>(), [reason]);
        assert_eq!((self.tasks(OpenCase).len(), self.waiting_events()), (before.len() + 1, waiting));
        new[0].clone()
    }

    pub fn all<R: Record>(&self) -> Vec<R> {
        self.table.values().filter_map(|held| R::within(&held.item).cloned()).collect()
    }

    pub fn get<R: Record>(&self, id: &R::Id) -> R {
        R::within(&self.table[&R::key_of(id)].item).unwrap().clone()
    }

    pub fn order(&self) -> Order {
        self.get(&id("pl_1"))
    }

    pub fn attempt(&self, name: &str) -> Attempt {
        self.order().attempts().find(|attempt| attempt.reference == id(name)).unwrap().clone()
    }

    pub fn reasons(&self) -> Vec<Reason> {
        self.all::<Case>().iter().map(|case| case.reason).collect()
    }

    pub fn waiting_events(&self) -> usize {
        self.all::<Event>().iter().filter(|event| !event.is_closed()).count()
    }

    pub fn tasks(&self, kind: TaskKind) -> Vec<Task> {
        self.all::<Task>().into_iter().filter(|task| task.work.kind() == kind).collect()
    }

    /// The only task of its kind.
    pub fn task(&self, kind: TaskKind) -> Task {
        let [task] = self.tasks(kind).try_into().unwrap();
        task
    }

    pub fn next(&self, kind: TaskKind) -> Option<Task> {
        self.tasks(kind).into_iter().filter(|task| task.due_at().is_some()).min_by_key(Task::due_at)
    }

    pub fn due_in(&self, kind: TaskKind) -> Duration {
        self.next(kind).and_then(|task| task.due_at()).expect("nothing of this kind is due").since(self.now)
    }

    pub fn claim_key(&mut self, key: &TaskKey) -> Claimed {
        let token = self.token();
        self.run(|draft| outbox::claim(draft, key, token)).unwrap()
    }

    /// Waits for the next task of this kind, and claims it.
    pub fn claim(&mut self, kind: TaskKind) -> Claimed {
        self.pass(self.due_in(kind));
        self.claim_key(&self.next(kind).unwrap().work.key())
    }

    pub fn job(&mut self, kind: TaskKind) -> Job {
        match self.claim(kind) {
            Claimed::Job(job) => *job,
            other => panic!("{kind} made no call: {other:?}"),
        }
    }

    /// Runs a task that needs no outside call.
    pub fn turn(&mut self, kind: TaskKind) {
        assert_eq!(self.claim(kind), Claimed::Ran);
    }

    pub fn finish(&mut self, job: &Job, reply: Reply) -> bool {
        self.run(|draft| outbox::finish_job(draft, job, &reply)).unwrap() == outbox::Lease::Held
    }

    pub fn answer(&mut self, kind: TaskKind, reply: Reply) -> OutboundCall {
        let job = self.job(kind);
        assert!(self.finish(&job, reply));
        job.errand
    }

    /// Gives the same reply until tasks of this kind stop asking. Returns how often they asked.
    pub fn answer_always(&mut self, kind: TaskKind, reply: &Reply) -> usize {
        let mut asked = 0;
        for _ in 0..2000 {
            if self.next(kind).is_none() {
                return asked;
            }
            if let Claimed::Job(job) = self.claim(kind) {
                asked += usize::from(self.finish(&job, reply.clone()));
            }
        }
        panic!("{kind} never stops");
    }

    pub fn drain(&mut self, kind: TaskKind) {
        assert_eq!(self.answer_always(kind, &error()), 0, "{kind} made a call");
    }

    /// Accepts deliveries until none is due, and gives them as they came.
    pub fn deliver(&mut self) -> Vec<WebhookPayload> {
        let mut news = Vec::new();
        for _ in 0..200 {
            if self.next(Deliver).is_none() {
                return news;
            }
            if let Claimed::Job(job) = self.claim(Deliver) {
                let OutboundCall::Deliver(delivery) = &job.errand else { panic!("{job:?}") };
                news.push(delivery.announcement.news.clone());
                self.finish(&job, Reply::Accepted);
            }
        }
        panic!("deliveries never stop");
    }

    pub fn topics(&mut self) -> Vec<&'static str> {
        self.deliver().iter().map(|news| news.topic().into()).collect()
    }
}
