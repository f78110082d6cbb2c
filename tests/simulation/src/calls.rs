//! The calls that the gateway's functions serve: the rule that each runs, and what its caller does with the result.

use paylatch_domain::{
    Draft, Halt,
    model::*,
    rules::{
        billing::gifts,
        checkout::{
            self, NewOrder, Opened, Started, pricing::Basket, promotions, redemption::Redemption, routing::Choice,
        },
        intake,
        operations::{
            dismissing,
            resolving::{self, Resolve},
            resuming, retrying,
        },
        outbox::{self, Claimed},
        payments::buyer::{self, Answer, Prompt, Question},
        reconciliation::{matching::Matched, run},
        refunds::requested::{self, RefundRequest},
    },
};

use crate::{
    apps::AppRequest,
    statements::CheckStep,
    subscribers::Request,
    workers::Worker,
    world::{MINUTE, Step, World},
};

pub const PAY_PAGE: &str = "page";

#[derive(Debug, Clone)]
pub enum Call {
    Create(usize, Caller, Box<(NewOrder, Basket)>, Choice),
    EnterCode(OrderNo, &'static str),
    Redeem(Caller, Redemption),
    Billing(Request),
    App(AppRequest),
    Retry(usize, Caller, OrderNo, Choice, bool),
    RecordOpening(usize, Caller, OrderNo, SessionNo, Result<Opened, OpeningFailure>),
    FallBack(Opening, OrderNo, OpeningFailure),
    Cancel(OrderNo),
    BeginCheck(OrderNo, Prompt),
    FinishCheck(OrderNo, Vec<(Question, Answer)>),
    Refund(Caller, RefundRequest),
    Resolve(Resolve),
    Reopen(CaseKey),
    RetryTask(TaskKey),
    DismissTask(TaskKey),
    KeepDaily(Box<Account>),
    Redeliver(String),
    AskChannel(OrderNo),
    Receive(Event),
    SetAside(Event),
    Claim { task: TaskKey, token: FencingToken, suspects: Vec<Target>, hops: u8 },
    Renew(Box<Job>),
    Reconcile { worker: Worker, seen: Box<Reconciliation>, step: CheckStep },
    Resume { worker: Worker, resumption: Resumption, task: TaskKey, rest: Vec<TaskKey> },
    Finish { worker: Worker, reply: Reply },
}

/// A request for a session, between its commits.
#[derive(Debug, Clone)]
pub struct Opening {
    pub buyer: usize,
    pub caller: Caller,
    pub choice: Choice,
    pub tried: Vec<SessionNo>,
}

#[derive(Debug)]
pub enum Returned {
    Started(Started),
    RequestResult(RequestResult),
    ToPay(OrderNo),
    Claimed(Claimed),
    Questions(Vec<Question>),
    Matched(Matched),
    Done,
    Refused(Refusal),
    /// The function died, or gave up.
    Nothing,
}

impl Call {
    pub fn rule(&self, draft: &mut Draft<'_>) -> Result<Returned, Halt> {
        match self {
            Self::Create(_, caller, order, _) if order.1.takes_code => {
                checkout::create_basket_for_page(draft, caller, (&order.0, &order.1), None, PAY_PAGE)
                    .map(Returned::RequestResult)
            }
            Self::Create(_, caller, order, choice) => {
                checkout::create_basket(draft, caller, &order.0, &order.1, choice).map(Returned::Started)
            }
            Self::EnterCode(order_no, typed) => promotions::enter(draft, order_no, typed).map(|_| Returned::Done),
            Self::Redeem(caller, request) => gifts::redeem(draft, caller, request).map(|_| Returned::Done),
            Self::Billing(request) => {
                request.rule(draft).map(|order_no| order_no.map_or(Returned::Done, Returned::ToPay))
            }
            Self::App(request) => request.rule(draft),
            Self::Retry(_, caller, no, choice, force) => {
                checkout::retry(draft, caller, no, choice, *force).map(Returned::Started)
            }
            Self::RecordOpening(_, caller, order_no, no, opened) => {
                let receipt = checkout::record_opening(draft, caller, order_no, *no, opened.as_ref().ok())?;
                checkout::record_cause(draft, order_no, *no, opened.as_ref().err())?;
                Ok(Returned::RequestResult(receipt))
            }
            Self::FallBack(Opening { caller, tried, choice, .. }, order_no, failure) => {
                let next = checkout::fall_back(draft, caller, order_no, tried, choice)?;
                checkout::record_cause(draft, order_no, tried[tried.len() - 1], Some(failure))?;
                Ok(next.map_or(Returned::Done, Returned::Started))
            }
            Self::Cancel(order_no) => checkout::cancel_order(draft, order_no, FencingToken(0)).map(|_| Returned::Done),
            Self::BeginCheck(order_no, prompt) => buyer::begin(draft, order_no, *prompt).map(Returned::Questions),
            Self::FinishCheck(order_no, answers) => buyer::finish(draft, order_no, answers).map(|()| Returned::Done),
            Self::Refund(caller, request) => requested::request(draft, caller, request).map(|_| Returned::Done),
            Self::Resolve(request) => resolving::resolve(draft, request).map(|_| Returned::Done),
            Self::Reopen(case) => resolving::reopen(draft, case).map(|_| Returned::Done),
            Self::DismissTask(task) => dismissing::dismiss(draft, task, "never made").map(|_| Returned::Done),
            Self::KeepDaily(account) => run::keep_daily(draft, account).map(|()| Returned::Done),
            Self::RetryTask(task) => retrying::retry(draft, task).map(|_| Returned::Done),
            Self::Redeliver(event_id) => retrying::redeliver(draft, event_id).map(|_| Returned::Done),
            Self::AskChannel(order_no) => retrying::ask_channel(draft, order_no).map(|_| Returned::Done),
            Self::Receive(event) => intake::receive(draft, event).map(|_| Returned::Done),
            Self::SetAside(event) => intake::set_aside(draft, event).map(|_| Returned::Done),
            Self::Claim { task, token, suspects, .. } => {
                outbox::claim_with_suspects(draft, task, *token, suspects).map(Returned::Claimed)
            }
            Self::Renew(job) => outbox::renew_lease(draft, job).map(|_| Returned::Done),
            Self::Reconcile { seen, step, .. } => step.rule(draft, seen).map(Returned::Matched),
            Self::Resume { resumption, task, .. } => {
                resuming::resume_task(draft, resumption, task).map(|()| Returned::Done)
            }
            Self::Finish { worker, reply } => outbox::finish_job(draft, &worker.job, reply).map(|_| Returned::Done),
        }
    }

    pub fn hops(&self) -> u8 {
        match self {
            Self::Claim { hops, .. } => *hops,
            Self::Reconcile { worker, .. } | Self::Resume { worker, .. } | Self::Finish { worker, .. } => worker.hops,
            _ => 0,
        }
    }
}

impl World {
    pub fn returned(&mut self, call: Call, returned: Returned) {
        match (call, returned) {
            (
                Call::Create(buyer, caller, _, choice) | Call::Retry(buyer, caller, _, choice, _),
                Returned::Started(Started::Opening(order, no)),
            ) => self.open_session(Opening { buyer, caller, choice, tried: Vec::new() }, &order, no),
            (Call::FallBack(opening, ..), Returned::Started(Started::Opening(order, no))) => {
                self.open_session(opening, &order, no)
            }
            (Call::FallBack(Opening { buyer, caller, tried, .. }, order_no, failure), Returned::Done) => {
                self.invoke(Call::RecordOpening(buyer, caller, order_no, tried[tried.len() - 1], Err(failure)));
            }
            (Call::FallBack(Opening { buyer, .. }, ..), returned) => self.buyer_hears(buyer, returned),
            (Call::Create(buyer, ..) | Call::Retry(buyer, ..) | Call::RecordOpening(buyer, ..), returned) => {
                self.buyer_hears(buyer, returned);
            }
            (Call::Billing(request), returned) => self.request_returned(request, returned),
            (Call::App(request), returned) => self.app_request_returned(request, returned),
            (Call::BeginCheck(order_no, _), Returned::Questions(questions)) => self.ask_for_buyer(order_no, questions),
            (Call::Receive(event) | Call::SetAside(event), Returned::Done) => {
                self.auditor.callback_acknowledged(event.id.as_str())
            }
            (Call::Receive(event), _) if self.chance(50) => self.invoke(Call::SetAside(event)),
            (Call::Receive(event) | Call::SetAside(event), _) => self.send_again(event),
            (Call::Claim { hops, .. }, Returned::Claimed(Claimed::Job(job))) => self.start_job(job, hops),
            (Call::Reconcile { worker, seen, .. }, Returned::Matched(Matched::Advanced)) => {
                self.continue_check(worker, &Reconciliation::id(&seen.source.account, seen.day));
            }
            (Call::Reconcile { worker, .. }, Returned::Matched(Matched::AwaitingAnswer)) => {
                self.finish(worker, Reply::Failed(FailureName::StillWaiting.into()));
            }
            (Call::Resume { worker, resumption, rest, .. }, Returned::Done) => {
                self.resume_next(worker, resumption, rest)
            }
            (
                call @ (Call::Refund(..) | Call::Resolve(_) | Call::RetryTask(_) | Call::KeepDaily(_)),
                Returned::Nothing,
            ) => self.within(MINUTE, Step::Invoke(call.into())),
            _ => {}
        }
    }
}
