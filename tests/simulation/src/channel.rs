//! A truthful channel whose callbacks are lost, doubled, late and out of order.

use std::{collections::BTreeMap, time::Duration};

use paylatch_auditor::{Charge, Finding};
use paylatch_domain::{model::*, rules::checkout::Opened};

use crate::{
    calls::{Call, Opening},
    payouts::Payment,
    tally::Mark,
    world::{HOUR, MINUTE, SECOND, Step, World, id, money},
};

const SESSION_LIFE: Duration = HOUR;

#[derive(Default)]
pub struct Channel {
    sessions: BTreeMap<SessionRef, Checkout>,
    tries: BTreeMap<AttemptRef, Try>,
}

#[derive(Clone)]
struct Checkout {
    source: Source,
    origin: Origin,
    price: Money,
    ending: Option<EndingKind>,
    tries: Vec<AttemptRef>,
    /// False if another application on the account made it.
    ours: bool,
}

#[derive(Clone)]
struct Try {
    session: SessionRef,
    created_at: Timestamp,
    status: Status,
    slow: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    Paid,
    Declined,
    /// The buyer never answers the bank's challenge.
    Abandoned,
    /// A method that takes days.
    Slow,
}

#[derive(Debug)]
pub enum ChannelStep {
    Callback(Box<Event>),
    Conclude(AttemptRef, bool),
    Expire(SessionRef),
    ExpireAnyway(SessionRef),
    AnotherApplicationSells,
}

impl World {
    fn channel_time(&self) -> Timestamp {
        Timestamp(self.now.0 - self.now.0 % self.weather.tick_ms)
    }

    fn new_session(&mut self, source: Source, order_no: OrderNo, price: Money, ours: bool) -> SessionRef {
        let reference = self.lasting_session(source, order_no, price, ours);
        self.after(SESSION_LIFE, Step::Channel(ChannelStep::Expire(reference.clone())));
        reference
    }

    /// A session that never expires by itself.
    pub fn lasting_session(&mut self, source: Source, order_no: OrderNo, price: Money, ours: bool) -> SessionRef {
        let reference: SessionRef = id(&format!("S{}", self.serial()));
        let origin = Origin { order_no: Some(order_no), session_no: None, session_ref: Some(reference.clone()) };
        self.channel
            .sessions
            .insert(reference.clone(), Checkout { source, origin, price, ending: None, tries: Vec::new(), ours });
        reference
    }

    pub fn open_session(&mut self, mut opening: Opening, order: &Order, no: SessionNo) {
        let opened = match &order[no].slot {
            Some(slot) => Ok(self.open_on_chain(order, &order[no], slot)),
            None => self.open_checkout(order, &order[no]),
        };
        let longest = if self.chance(self.weather.deaths) { 10 * MINUTE } else { 5 * SECOND };
        opening.tried.push(no);
        let call = match opened {
            Ok(opened) => Call::RecordOpening(opening.buyer, opening.caller, order.no.clone(), no, Ok(opened)),
            Err(error) => {
                let failure = OpeningFailure { error, kind: FailureKind::Temporary, request: opening.caller.id() };
                Call::FallBack(opening, order.no.clone(), failure)
            }
        };
        self.within(longest, Step::Invoke(call.into()));
    }

    /// An answer that is lost leaves an orphan session at the channel.
    fn open_checkout(&mut self, order: &Order, session: &Session) -> Result<Opened, Failure> {
        let target = Target::Account(session.source.clone());
        self.outage_of(&target).map_or(Ok(()), Err)?;
        let reference = self.new_session(session.source.clone(), order.no.clone(), session.price, true);
        self.perhaps_time_out(Some(&target)).map_or(Ok(()), Err)?;
        let render = Render::Redirect { url: reference.to_string() };
        Ok(Opened { render, expires_at: Some(self.now + SESSION_LIFE), reference })
    }

    pub fn try_to_pay(&mut self, session: &SessionRef, outcome: Outcome) {
        if self.chain.has_session(session) {
            if outcome == Outcome::Paid {
                self.send_transfers(session);
            }
            return;
        }
        let checkout = self.channel.sessions[session].clone();
        let several = self.policy.traits(&checkout.source).several_attempts;
        let resumed = checkout.tries.first().filter(|_| !several);
        let busy = resumed.is_some_and(|only| !matches!(self.channel.tries[only].status, Status::Failed(_)));
        if checkout.ending.is_some() || busy {
            return;
        }
        let attempt = resumed.cloned().unwrap_or_else(|| {
            let (attempt, created_at): (AttemptRef, _) = (id(&format!("A{}", self.serial())), self.channel_time());
            let new = Try { session: session.clone(), created_at, status: Status::Pending, slow: false };
            self.channel.tries.insert(attempt.clone(), new);
            self.checkout_mut(session).tries.push(attempt.clone());
            let fact = AttemptFact {
                origin: checkout.origin.clone(),
                attempt: attempt.clone(),
                created_at: Some(created_at),
                report: None,
                ending: None,
            };
            self.emit(&checkout.source, Fact::Attempt(fact));
            attempt
        });
        self.try_mut(&attempt).slow = outcome == Outcome::Slow;
        let challenged = outcome == Outcome::Abandoned || (outcome != Outcome::Slow && self.chance(25));
        if challenged || resumed.is_some() {
            self.set_status(&attempt, if challenged { Status::ActionRequired } else { Status::Pending });
        }
        let pays = outcome == Outcome::Paid || (outcome == Outcome::Slow && self.chance(80));
        let conclude = Step::Channel(ChannelStep::Conclude(attempt, pays));
        match outcome {
            Outcome::Abandoned => {}
            Outcome::Slow if self.weather.rough && self.chance(50) => {}
            Outcome::Slow => self.within(5 * DAY, conclude),
            _ => self.within(if challenged { 10 * MINUTE } else { 2 * SECOND }, conclude),
        }
    }

    pub fn is_open(&self, session: &SessionRef) -> bool {
        self.channel.sessions[session].ending.is_none()
    }

    pub fn close_quietly(&mut self, session: &SessionRef) {
        self.checkout_mut(session).ending = Some(EndingKind::Expired);
    }

    pub fn only_attempt(&self, session: &SessionRef) -> Option<AttemptAnswer> {
        self.channel.sessions[session].tries.first().map(|attempt| self.answer_about(attempt))
    }

    /// The one try of a prepared charge. Now and then a success takes hours.
    pub fn try_off_session(&mut self, session: &SessionRef, pays: bool) -> Finding {
        let attempt: AttemptRef = id(&format!("A{}", self.serial()));
        let new =
            Try { session: session.clone(), created_at: self.channel_time(), status: Status::Pending, slow: true };
        self.channel.tries.insert(attempt.clone(), new);
        self.checkout_mut(session).tries.push(attempt.clone());
        let conclude = ChannelStep::Conclude(attempt, pays);
        if pays && self.chance(5) {
            self.within(DAY, Step::Channel(conclude));
            return Ok(());
        }
        self.channel_acts(conclude)
    }

    fn checkout_mut(&mut self, session: &SessionRef) -> &mut Checkout {
        self.channel.sessions.get_mut(session).expect("sessions are never removed")
    }

    fn try_mut(&mut self, attempt: &AttemptRef) -> &mut Try {
        self.channel.tries.get_mut(attempt).expect("attempts are never removed")
    }

    fn checkout_of(&self, attempt: &AttemptRef) -> Checkout {
        self.channel.sessions[&self.channel.tries[attempt].session].clone()
    }

    fn set_status(&mut self, attempt: &AttemptRef, status: Status) {
        self.try_mut(attempt).status = status;
        let (AttemptAnswer { origin, attempt, created_at, status, .. }, at) =
            (self.answer_about(attempt), self.channel_time());
        let source = self.checkout_of(&attempt).source;
        self.emit(
            &source,
            Fact::Attempt(AttemptFact {
                origin,
                attempt,
                created_at,
                report: status.map(|status| Report { status, at }),
                ending: None,
            }),
        );
    }

    fn end(&mut self, session: &SessionRef, kind: EndingKind) {
        let checkout = self.checkout_mut(session);
        checkout.ending = Some(kind);
        let Checkout { source, origin, .. } = checkout.clone();
        self.emit(&source, Fact::Ending(EndingFact { origin, kind, at: self.channel_time() }));
    }

    pub fn event(&mut self, source: &Source, fact: Fact) -> Event {
        let (id, source, received_at) = (id(&format!("E{}", self.serial())), source.clone(), self.now);
        Event {
            source,
            id,
            type_name: None,
            fact,
            received_at,
            order_no: None,
            state: EventState::Received,
            body: [].into(),
        }
    }

    /// Sends a callback about something that the gateway will ask about anyway.
    pub fn emit(&mut self, source: &Source, fact: Fact) {
        self.emit_unprompted(source, fact, true);
    }

    /// In normal weather a callback is lost only if the gateway has another way to find what it reports.
    pub fn emit_unprompted(&mut self, source: &Source, fact: Fact, can_be_found: bool) {
        if (self.weather.rough || can_be_found) && self.chance(self.weather.callbacks_lost) {
            return self.tally.count(Mark::Total("callbacks lost"));
        }
        let event = self.event(source, fact);
        if self.chance(20) {
            let copy = if self.chance(25) { self.event(source, event.fact.clone()) } else { event.clone() };
            self.within(HOUR, Step::Channel(ChannelStep::Callback(copy.into())));
        }
        let longest = if self.chance(10) { 17 * HOUR } else { 5 * SECOND };
        self.within(longest, Step::Channel(ChannelStep::Callback(event.into())));
    }

    pub fn send_again(&mut self, event: Event) {
        self.within(10 * MINUTE, Step::Channel(ChannelStep::Callback(event.into())));
    }

    pub fn channel_acts(&mut self, step: ChannelStep) -> Finding {
        match step {
            ChannelStep::Callback(event) => self.invoke(Call::Receive(*event)),
            ChannelStep::Conclude(attempt, true) => self.collect(&attempt)?,
            ChannelStep::Conclude(attempt, false) => self.set_status(&attempt, Status::Failed(Some(id("declined")))),
            ChannelStep::Expire(session) if self.channel.sessions[&session].ending.is_none() => {
                self.end(&session, EndingKind::Expired)
            }
            // Like Clink, it may expire a session that was paid.
            ChannelStep::Expire(session)
                if self.channel.sessions[&session].ending == Some(EndingKind::Completed) && self.chance(30) =>
            {
                self.after(MINUTE, Step::Channel(ChannelStep::ExpireAnyway(session)));
            }
            ChannelStep::Expire(_) => {}
            ChannelStep::ExpireAnyway(session) => self.end(&session, EndingKind::Expired),
            ChannelStep::AnotherApplicationSells => {
                let session = self.new_session(
                    self.policy.accounts[0].source.clone(),
                    id("shop_77"),
                    money(500, id("USD")),
                    false,
                );
                self.try_to_pay(&session, Outcome::Paid);
            }
        }
        Ok(())
    }

    fn collect(&mut self, attempt: &AttemptRef) -> Finding {
        let checkout = self.checkout_of(attempt);
        // No channel charges nothing, so the smallest price cannot be paid short.
        let short = self.chance(3) && checkout.price.minor() > 1;
        let session = self.channel.tries[attempt].session.clone();
        if checkout.price.minor() == 0 {
            let saved = Success { priced: None, collected: checkout.price, paid_at: Some(self.channel_time()) };
            self.set_status(attempt, Status::Succeeded(saved));
            if checkout.ending.is_none() {
                self.end(&session, EndingKind::Completed);
            }
            return Ok(());
        }
        if let Some(order_no) = checkout.origin.order_no.as_ref().filter(|_| self.cards.is_charge(&session)) {
            self.report_mandate_charged(order_no)?;
        }
        let (priced, collected) = match checkout.price {
            price if short => (None, money(price.minor() - 1, price.currency())),
            price if self.chance(20) => (Some(price), money(166_117, id("INR"))),
            price => (Some(price), price),
        };
        if let Some(order_no) = checkout.origin.order_no.as_ref().filter(|_| checkout.ours) {
            self.tally.count(Mark::Total("charges"));
            let (attempt, minor, currency) = (attempt.to_string(), collected.minor(), collected.currency().to_string());
            self.auditor.channel_took(order_no.as_str(), Charge { attempt, minor, currency, refunded_minor: 0 }, short);
        }
        self.set_status(attempt, Status::Succeeded(Success { priced, collected, paid_at: Some(self.channel_time()) }));
        if checkout.ending.is_none() {
            self.end(&session, EndingKind::Completed);
        }
        let order_no = checkout.origin.order_no.clone();
        let row = MovementKind::Payment { attempt: attempt.clone(), order_no, refunded: None, settled: true };
        self.state(&checkout.source, row, collected);
        self.perhaps_dispute(attempt, collected);
        let payment = Payment {
            source: checkout.source,
            order_no: checkout.origin.order_no.filter(|_| checkout.ours),
            collected,
        };
        self.follow_payment(attempt, payment);
        Ok(())
    }

    fn answer_about(&self, attempt: &AttemptRef) -> AttemptAnswer {
        let Try { session, created_at, status, .. } = &self.channel.tries[attempt];
        let Checkout { source, origin, .. } = &self.channel.sessions[session];
        let created_at = (!self.policy.traits(source).several_attempts).then_some(*created_at);
        AttemptAnswer {
            origin: origin.clone(),
            attempt: attempt.clone(),
            created_at,
            status: Some(status.clone()),
            refunded: self.payouts.shown(attempt),
        }
    }

    pub fn channel_answers(&mut self, call: &OutboundCall) -> Result<Reply, String> {
        Ok(match call {
            OutboundCall::QueryAttempt(_, attempt) => {
                Reply::Attempt(self.channel.tries.contains_key(attempt).then(|| self.answer_about(attempt)))
            }
            OutboundCall::ListAttempts(_, session) => Reply::Attempts(
                self.channel.sessions[&session.reference]
                    .tries
                    .iter()
                    .map(|attempt| self.answer_about(attempt))
                    .collect(),
            ),
            OutboundCall::QuerySession(_, session) => {
                let Checkout { origin, ending, tries, .. } = &self.channel.sessions[&session.reference];
                let find =
                    |wanted: fn(&Try) -> bool| tries.iter().find(|attempt| wanted(&self.channel.tries[*attempt]));
                let paid = find(|one| one.status.success().is_some());
                let progress = match (paid, find(|one| one.slow && one.status == Status::Pending)) {
                    (Some(_), _) => Progress::Paid,
                    (None, Some(_)) => Progress::Processing,
                    (None, None) => Progress::Unpaid,
                };
                let current_attempt = paid.or(tries.last()).cloned();
                Reply::Session(SessionAnswer { origin: origin.clone(), ending: *ending, progress, current_attempt })
            }
            OutboundCall::CloseSession(_, session) => {
                self.channel_acts(ChannelStep::Expire(session.reference.clone()))?;
                Reply::Accepted
            }
            OutboundCall::SendRefund(_, instruction) => self.take_refund(&instruction.refund)?,
            OutboundCall::QueryRefund(_, notice) => match self.payouts.refund(&notice.refund) {
                Some(refund) => Reply::Refund(RefundAnswer::Made(refund.clone())),
                None => Reply::Failed(FailureName::RefundUnconfirmed.into()),
            },
            OutboundCall::QueryDispute(_, dispute) => Reply::Dispute(self.disputes[dispute].clone()),
            OutboundCall::Scan(_, request) => Reply::Scan(self.chain.scan(request, self.now)),
            OutboundCall::FetchMandate(source, session) => self.fetch_mandate(source, session),
            OutboundCall::PrepareCharge(request) => self.prepare_charge(request),
            OutboundCall::Charge(_, charge) => self.make_charge(charge)?,
            OutboundCall::ReleaseMandate(mandate) => self.release_mandate(mandate),
            OutboundCall::Probe(_) => Reply::Accepted,
            other => return Err(format!("the channel was sent {other:?}")),
        })
    }
}
