//! A session is one invitation to pay an order, at one account.

use serde::{Deserialize, Serialize};

use super::{Attempt, BuyerCheck, Render, Slot, Status, Success};
use crate::model::values::{
    AttemptRef, Digest, Failure, FencingToken, Money, OrderNo, SessionNo, SessionRef, Source, Timestamp, UsageKey,
    named_enum,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Session {
    #[serde(rename = "no")]
    pub no: SessionNo,
    #[serde(rename = "source")]
    pub source: Source,
    #[serde(rename = "price")]
    pub price: Money,
    #[serde(rename = "started_at")]
    pub started_at: Timestamp,
    #[serde(rename = "stage")]
    pub stage: Stage,
    #[serde(rename = "watch")]
    pub watch: PollState,
    #[serde(rename = "ending", default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    #[serde(rename = "attempts", default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,
    /// How many attempts it has had, including any that were dropped to save space.
    #[serde(rename = "seen")]
    pub seen: u32,
    /// The attempt that the channel named as the current one. A new attempt clears this.
    #[serde(rename = "confirmed", default, skip_serializing_if = "Option::is_none")]
    pub confirmed: Option<AttemptRef>,
    /// The day's total that its price counts toward, on an account with a daily cap.
    #[serde(rename = "usage", default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<UsageKey>,
    /// The address and exact amount reserved for it, on a watched account.
    #[serde(rename = "slot", default, skip_serializing_if = "Option::is_none")]
    pub slot: Option<Slot>,
    /// If the address is this order's alone, so that its transfers add up: the smallest transfer that is seen.
    #[serde(rename = "smallest_part", default, skip_serializing_if = "Option::is_none")]
    pub smallest_part: Option<Money>,
    #[serde(rename = "purpose", default, skip_serializing_if = "Purpose::is_one_time")]
    pub purpose: Purpose,
    /// Its own deadline, if that is not its order's.
    #[serde(rename = "ends_at", default, skip_serializing_if = "Option::is_none")]
    pub ends_at: Option<Timestamp>,
    /// Why the channel did not open it, where that is known.
    #[serde(rename = "failure", default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<OpeningFailure>,
    /// What the buyer has had us ask the channel, while this was the order's newest session.
    #[serde(rename = "buyer_check", default, skip_serializing_if = "Option::is_none")]
    pub buyer_check: Option<BuyerCheck>,
}

named_enum! {
    #[derive(Default)]
    pub enum Purpose {
        #[default]
        OneTime = "one_time",
        /// The buyer also agrees to later charges. With a price of zero, that is all that they do.
        SavesMandate = "saves_mandate",
        /// We charge a mandate, and no buyer sees the session.
        Charge = "charge",
        /// A source keeps the record of what is bought, and only a reading of that record pays the order.
        Mirrored = "mirrored",
    }
}

impl Purpose {
    fn is_one_time(&self) -> bool {
        *self == Self::OneTime
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OpeningFailure {
    #[serde(rename = "error")]
    pub error: Failure,
    #[serde(rename = "kind")]
    pub kind: FailureKind,
    /// The [`Caller::id`](crate::model::Caller::id) of the request that tried to open the session.
    #[serde(rename = "request")]
    pub request: Digest,
}

impl OpeningFailure {
    /// Whether other orders may fail at this account too.
    pub fn may_be_outage(&self) -> bool {
        self.error.may_be_outage() && !matches!(self.kind, FailureKind::AmountTooSmall | FailureKind::AmountTooLarge)
    }
}

named_enum! {
    /// What a channel's failure to open a session means for the next try.
    #[non_exhaustive]
    pub enum FailureKind {
        /// The same request may succeed later.
        Temporary = "temporary",
        AmountTooSmall = "amount_too_small",
        AmountTooLarge = "amount_too_large",
        /// It fails until a person changes the request, or how the account is set up.
        Permanent = "permanent",
    }
}

/// How far opening a session has got.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// The channel is being called, by the request that holds `token`.
    #[serde(rename = "opening")]
    Opening {
        #[serde(rename = "token")]
        token: FencingToken,
        #[serde(rename = "deadline")]
        deadline: Timestamp,
    },
    /// The call failed or its answer was lost. The channel may have the session, but no buyer has seen it.
    #[serde(rename = "failed")]
    Failed,
    #[serde(rename = "opened")]
    Opened {
        #[serde(rename = "ref")]
        reference: SessionRef,
        #[serde(rename = "expires_at")]
        expires_at: Timestamp,
        /// What the buyer needs in order to pay. It is dropped when the session is no longer on offer.
        #[serde(rename = "render", default, skip_serializing_if = "Option::is_none")]
        render: Option<Render>,
    },
}

named_enum! {
    /// What polling last learned. An order expires only when every session is `Clear` or `Done`.
    pub enum PollState {
        Polling = "polling",
        /// The channel says that money is on its way.
        Processing = "processing",
        /// The channel was asked after the order's deadline, and no money was on its way.
        Clear = "clear",
        Done = "done",
    }
}

/// How a session ended. It says nothing about money.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    #[serde(rename = "kind")]
    pub kind: EndingKind,
    /// `None` if we learned of it from a query, since an answer has no time.
    #[serde(rename = "at")]
    pub at: Option<Timestamp>,
}

named_enum! {
    pub enum EndingKind {
        Completed = "completed",
        Expired = "expired",
    }
}

impl Session {
    /// A one-time session with no attempt.
    pub fn new(no: SessionNo, source: Source, price: Money, started_at: Timestamp, stage: Stage) -> Self {
        Self {
            no,
            source,
            price,
            started_at,
            stage,
            watch: PollState::Polling,
            ending: None,
            attempts: Vec::new(),
            seen: 0,
            confirmed: None,
            usage: None,
            slot: None,
            smallest_part: None,
            purpose: Purpose::OneTime,
            ends_at: None,
            failure: None,
            buyer_check: None,
        }
    }

    pub fn reference(&self) -> Option<&SessionRef> {
        match &self.stage {
            Stage::Opened { reference, .. } => Some(reference),
            _ => None,
        }
    }

    pub fn is_opening(&self, now: Timestamp) -> bool {
        matches!(self.stage, Stage::Opening { deadline, .. } if now < deadline)
    }

    pub fn attempt(&self, reference: &AttemptRef) -> Option<&Attempt> {
        self.attempts.iter().find(|attempt| attempt.reference == *reference)
    }

    pub(crate) fn attempt_mut(&mut self, reference: &AttemptRef) -> Option<&mut Attempt> {
        self.attempts.iter_mut().find(|attempt| attempt.reference == *reference)
    }

    pub fn success_of(&self, reference: &AttemptRef) -> Option<&Success> {
        self.attempt(reference)?.success()
    }

    /// What the attempt collected, with its later parts. `None` if it did not succeed.
    pub fn collected_by(&self, reference: &AttemptRef) -> Option<Money> {
        let parts = self.attempts.iter().filter(|attempt| attempt.part_of.as_ref() == Some(reference));
        let more: u64 = parts.filter_map(Attempt::success).map(|part| part.collected.minor()).sum();
        let first = self.success_of(reference)?.collected;
        Some(first.plus(more).unwrap_or(first))
    }

    /// The first part of the payment that the attempt belongs to. For a payment in one piece, that is the attempt itself.
    pub(crate) fn first_part<'a>(&'a self, attempt: &'a AttemptRef) -> &'a AttemptRef {
        self.attempt(attempt).and_then(|stored| stored.part_of.as_ref()).unwrap_or(attempt)
    }

    /// Records an ending that has no time, unless an ending is already stored.
    pub(crate) fn end(&mut self, kind: Option<EndingKind>) {
        self.ending = self.ending.or(kind.map(|kind| Ending { kind, at: None }));
    }

    pub fn took_money(&self) -> bool {
        self.attempts.iter().any(|attempt| attempt.success().is_some())
    }

    /// Whether, as far as we know, the channel would still take a payment on it.
    pub(crate) fn is_payable(&self) -> bool {
        self.ending.is_none() && (self.smallest_part.is_some() || !self.took_money())
    }

    /// Whether the channel says that the buyer has done their part, and has yet to give the result.
    pub fn is_processing(&self) -> bool {
        let is_submitted = |attempt: &Attempt| match attempt.status {
            _ if attempt.doubted => attempt.is_under_way(),
            // Once the channel has called the session over and unpaid, this is an attempt that the buyer abandoned.
            Some(Status::Pending) => self.watch != PollState::Done,
            None | Some(Status::ActionRequired | Status::Failed(_) | Status::Succeeded(_)) => false,
        };
        let awaits_result = match self.purpose {
            Purpose::Charge => self.watch != PollState::Done,
            Purpose::OneTime | Purpose::SavesMandate | Purpose::Mirrored => self.watch == PollState::Processing,
        };
        (awaits_result && !self.took_money()) || self.has_live_attempt(is_submitted)
    }

    /// Whether it is processing, or has an attempt that may be and whose status we have yet to learn.
    pub(crate) fn may_be_processing(&self) -> bool {
        self.is_processing()
            || (self.watch != PollState::Done && self.has_live_attempt(|attempt| attempt.status.is_none()))
    }

    /// Whether the current attempt passes the test, or any attempt if we cannot tell which is current.
    pub(crate) fn has_live_attempt(&self, test: impl Fn(&Attempt) -> bool) -> bool {
        match self.current_attempt() {
            Some(attempt) => test(attempt),
            None => self.attempts.iter().any(test),
        }
    }

    /// Ends the wait at once if the payment that the last poll found processing has since failed.
    pub(crate) fn stop_processing_if_failed(&mut self) {
        if self.watch == PollState::Processing && self.attempts.iter().all(Attempt::has_failed) {
            self.watch = PollState::Polling;
        }
    }

    /// Records that the channel has answered a question that was asked at this time.
    pub(crate) fn note_answer(&mut self, asked_at: Timestamp) {
        if let Some(check) = &mut self.buyer_check {
            check.unanswered_since.take_if(|since| *since <= asked_at);
        }
    }

    /// The attempt that the channel confirmed, or else the one that is provably the newest.
    pub fn current_attempt(&self) -> Option<&Attempt> {
        if let Some(confirmed) = &self.confirmed {
            return self.attempt(confirmed);
        }
        let newest = self.attempts.iter().max_by_key(|attempt| attempt.created_at)?;
        let rivals = |attempt: &&Attempt| attempt.created_at.is_none() || attempt.created_at == newest.created_at;
        (newest.created_at.is_some() && self.attempts.iter().filter(rivals).count() == 1).then_some(newest)
    }
}

/// An opened session, with our reference for it and the channel's.
#[derive(Debug, Clone, PartialEq)]
pub struct SessionHandle {
    pub order_no: OrderNo,
    pub no: SessionNo,
    pub reference: SessionRef,
    pub expires_at: Timestamp,
}

/// A session's attempts, and its confirmed one, at the moment when the channel was asked.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct AttemptsWhenAsked(Vec<Attempt>, Option<AttemptRef>);

impl AttemptsWhenAsked {
    pub(crate) fn of(session: &Session) -> Self {
        Self(session.attempts.clone(), session.confirmed.clone())
    }
}
