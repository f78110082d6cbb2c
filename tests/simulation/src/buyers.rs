//! Buyers, and the shop that makes and repeats their requests.

use paylatch_domain::{
    model::*,
    rules::{
        checkout::{NewOrder, Started, routing::Choice},
        payments::buyer::{Answer, Prompt, Question},
    },
};

use crate::{
    calls::{Call, PAY_PAGE, Returned},
    channel::Outcome,
    codes::PROMOTION,
    tally::Mark,
    world::{HOUR, MINUTE, SECOND, Step, World, id},
};

pub struct Buyer {
    order_no: Option<OrderNo>,
    /// The sessions that it has been shown.
    sessions: Vec<SessionRef>,
    actions_left: u8,
    /// The last request, to be repeated if no answer comes.
    request: Option<Call>,
}

#[derive(Debug)]
pub enum BuyerStep {
    Act,
    Repeat,
}

impl World {
    pub fn add_buyer(&mut self) {
        let actions_left = self.rng.u8(1..8);
        self.buyers.push(Buyer { order_no: None, sessions: Vec::new(), actions_left, request: None });
        self.within(MINUTE, Step::Buyer(self.buyers.len() - 1, BuyerStep::Act));
    }

    /// A buyer who has been given an order's link. With several tries, most of them pay.
    pub fn add_buyer_of(&mut self, order_no: OrderNo) {
        self.add_buyer();
        let actions_left = self.rng.u8(1..12);
        self.buyers
            .last_mut()
            .into_iter()
            .for_each(|buyer| (buyer.order_no, buyer.actions_left) = (Some(order_no.clone()), actions_left));
    }

    pub fn buyer_acts(&mut self, index: usize, step: BuyerStep) {
        let buyer = &mut self.buyers[index];
        if let (BuyerStep::Repeat, Some(request)) = (step, buyer.request.clone()) {
            return self.request(index, request);
        }
        let Some(left) = buyer.actions_left.checked_sub(1) else { return };
        buyer.actions_left = left;
        let (order_no, sessions) = (buyer.order_no.clone(), buyer.sessions.clone());
        let is_watched = self.policy.accounts.iter().any(|account| account.pool.is_some());
        let method = match self.rng.u8(..100) {
            ..60 if is_watched => "chain",
            ..70 => "cards",
            _ => "wallet",
        };
        let choice = Choice { turn: self.rng.u64(..), ..Choice::of(id(method)) };
        let key = Digest::of([self.serial().to_be_bytes()]);
        let caller =
            Caller { token: FencingToken(0), nonce: None, idempotency: Some(Idempotency { body: key.clone(), key }) };
        let Some(order_no) = order_no else {
            self.tally.count(Mark::Total("purchases begun"));
            let basket = self.draw_basket();
            return self.request(index, Call::Create(index, caller, Box::new((new_order(), basket)), choice));
        };
        if self.stored::<Order>(&order_no).is_some_and(|order| order.terms.code_tries_left.is_some()) {
            let typed = if self.chance(70) { PROMOTION } else { "WRONG" };
            self.invoke(Call::EnterCode(order_no.clone(), typed));
        }
        if self.chance(40) {
            let prompt = if self.chance(60) { Prompt::SaysPaid } else { Prompt::Switches };
            self.within(MINUTE, Step::Invoke(Call::BeginCheck(order_no.clone(), prompt).into()));
        }
        // Mostly the newest page, but an old tab may still be open.
        let session = if self.chance(80) { sessions.last().cloned() } else { self.pick(&sessions) };
        match (self.rng.u8(..100), session) {
            (0..8, _) => self.invoke(Call::Cancel(order_no)),
            (8..25, _) | (_, None) => {
                let force = self.chance(50);
                return self.request(index, Call::Retry(index, caller, order_no, choice, force));
            }
            (25, Some(session)) if !self.weather.rough => {
                (0..40).for_each(|_| self.try_to_pay(&session, Outcome::Declined));
            }
            (roll, Some(session)) => {
                let outcome = match roll {
                    ..55 => Outcome::Declined,
                    55..58 => Outcome::Abandoned,
                    58..62 => Outcome::Slow,
                    _ => Outcome::Paid,
                };
                self.try_to_pay(&session, outcome);
            }
        }
        self.within(HOUR, Step::Buyer(index, BuyerStep::Act));
    }

    /// The pay page asks the channel, and commits what it hears a little later.
    pub fn ask_for_buyer(&mut self, order_no: OrderNo, questions: Vec<Question>) {
        let answer = |question: Question| {
            let target = Target::Account(question.source.clone());
            if self.is_down(&target) {
                return None;
            }
            let mut ask = |call| self.call(&call, Some(&target)).expect("a question changes nothing at the channel");
            let Reply::Session(session) =
                ask(OutboundCall::QuerySession(question.source.clone(), question.session.clone()))
            else {
                return None;
            };
            let attempt = match session
                .current_attempt
                .clone()
                .map(|named| ask(OutboundCall::QueryAttempt(question.source.clone(), named)))
            {
                Some(Reply::Attempt(attempt)) => {
                    attempt.filter(|one| Some(&one.attempt) == session.current_attempt.as_ref())
                }
                Some(_) => return None,
                None => None,
            };
            Some((question, Answer { session, attempt }))
        };
        let answers: Vec<_> = questions.into_iter().filter_map(answer).collect();
        if !answers.is_empty() {
            self.tally.count(Mark::Total("buyers' checks answered"));
            self.within(4 * SECOND, Step::Invoke(Call::FinishCheck(order_no, answers).into()));
        }
    }

    /// Each try is a new invocation, with a token of its own and a new order number.
    fn request(&mut self, index: usize, mut call: Call) {
        if let Call::Create(_, caller, ..) | Call::Retry(_, caller, ..) = &mut call {
            caller.token = FencingToken(self.serial());
        }
        if let Call::Create(_, _, order, _) = &mut call {
            let random = self.serial().into();
            order.0.order_no = self.policy.order_prefix.order_no(random);
        }
        self.buyers[index].request = Some(call.clone());
        self.invoke(call);
    }

    pub fn buyer_hears(&mut self, index: usize, returned: Returned) {
        let buyer = &mut self.buyers[index];
        match returned {
            Returned::Nothing | Returned::Refused(Refusal::RequestInProgress) => {
                return self.after(5 * SECOND, Step::Buyer(index, BuyerStep::Repeat));
            }
            Returned::RequestResult(receipt) | Returned::Started(Started::Repeat(receipt)) => {
                if let RequestResult::Offered(order_no, _)
                | RequestResult::ChannelFailed(order_no)
                | RequestResult::Paid(order_no)
                | RequestResult::Overtaken(order_no) = &receipt
                {
                    buyer.order_no = Some(order_no.clone());
                }
                if let RequestResult::Offered(_, Offer { render, .. }) = receipt {
                    buyer.sessions.extend(match render {
                        Render::Redirect { url } if url != PAY_PAGE => Some(id(&url)),
                        Render::CryptoAddress { provider_ref, .. } => Some(provider_ref),
                        _ => None,
                    });
                }
            }
            _ => {}
        }
        self.within(HOUR, Step::Buyer(index, BuyerStep::Act));
    }
}

fn new_order() -> NewOrder {
    let purchase = Purchase { system: Some(id("shop")), ..Purchase::of(id("pro")) };
    NewOrder { order_no: id("unset"), purchase, expected_minor: None }
}
