//! A task is work that is owed to the outside world. It is written in the same commit as its cause.

use serde::{Deserialize, Serialize};

use super::{ResumeScope, Work};
use crate::model::values::{Failure, FencingToken, OrderNo, Subject, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    #[serde(rename = "work")]
    pub work: Work,
    /// The order that the task concerns, if that is known.
    #[serde(rename = "order_no")]
    pub order_no: Option<OrderNo>,
    #[serde(rename = "state")]
    pub state: TaskState,
    /// How many tries it has had since it last got an answer.
    #[serde(rename = "tries")]
    pub tries: u32,
    /// How many answers have left the work unfinished. The gap before the next run grows with this.
    #[serde(rename = "waits")]
    pub waits: u32,
    /// How many times it has been started again after it ended.
    #[serde(rename = "round")]
    pub round: u32,
    /// When this round began.
    #[serde(rename = "since")]
    pub since: Timestamp,
    #[serde(rename = "last_error", default, skip_serializing_if = "Option::is_none")]
    pub last_error: Option<Failure>,
    /// When it last ran out of tries. A failed task without this was failed by a release that knew nothing of outages.
    #[serde(rename = "failed_at", default, skip_serializing_if = "Option::is_none")]
    pub failed_at: Option<Timestamp>,
    /// Why an operator dismissed it.
    #[serde(rename = "note", default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// When it had been due, until its lease is first renewed.
    #[serde(rename = "was_due_at", default, skip_serializing_if = "Option::is_none")]
    pub was_due_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum TaskState {
    #[serde(rename = "due")]
    Due(Timestamp),
    /// It has no due time. The commit that it is waiting for will wake it.
    #[serde(rename = "parked")]
    Parked,
    #[serde(rename = "leased")]
    Leased {
        #[serde(rename = "token")]
        token: FencingToken,
        #[serde(rename = "until")]
        until: Timestamp,
    },
    #[serde(rename = "succeeded")]
    Succeeded(Timestamp),
    #[serde(rename = "failed")]
    Failed,
    #[serde(rename = "withdrawn")]
    Withdrawn(Timestamp),
}

impl Task {
    /// A task with no subject, which is queued at `since`.
    pub fn new(work: Work, since: Timestamp, due_at: Timestamp) -> Self {
        Self {
            work,
            order_no: None,
            state: TaskState::Due(due_at),
            tries: 0,
            waits: 0,
            round: 0,
            since,
            last_error: None,
            failed_at: None,
            note: None,
            was_due_at: None,
        }
    }

    /// `None` for work that concerns a whole account, or whose order is not known yet.
    pub fn subject(&self) -> Option<Subject> {
        self.work.subscription_no().cloned().map(Subject::Subscription).or(self.order_no.clone().map(Subject::Order))
    }

    /// When a worker may next claim it.
    pub fn due_at(&self) -> Option<Timestamp> {
        match self.state {
            TaskState::Due(at) | TaskState::Leased { until: at, .. } => Some(at),
            _ => None,
        }
    }

    /// From when the sweeper sends messages for it. Taking a lease does not move this, which saves two index writes. A
    /// message that comes during the lease does nothing.
    pub fn swept_from(&self) -> Option<Timestamp> {
        self.was_due_at.filter(|_| matches!(self.state, TaskState::Leased { .. })).or(self.due_at())
    }

    /// Whether nothing more is owed. A failed task is not finished, because it can be retried.
    pub fn is_finished(&self) -> bool {
        matches!(self.state, TaskState::Succeeded(_) | TaskState::Withdrawn(_))
    }

    pub(crate) fn is_leased_to(&self, holder: FencingToken) -> bool {
        matches!(self.state, TaskState::Leased { token, .. } if token == holder)
    }
}

impl ResumeScope {
    pub fn includes(self, task: &Task) -> bool {
        match (task.state, self) {
            (TaskState::Due(_) | TaskState::Failed, Self::All) => true,
            (TaskState::Due(_), _) => task.last_error.is_some(),
            (TaskState::Failed, Self::Interrupted) => task.last_error.as_ref().is_some_and(Failure::may_be_outage),
            _ => false,
        }
    }
}
