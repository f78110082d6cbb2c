//! The trait for a channel that can give a day's statement.

use std::time::Duration;

use async_trait::async_trait;
use paylatch_domain::model::*;

use crate::{statements::sheet::SheetError, transport::http::Http};

#[async_trait]
pub trait Statements: Send + Sync {
    /// How long after a day ends its statement is first asked for.
    fn ready_after(&self) -> Duration;

    /// The id by which a statement's file shows whose it is.
    fn merchant_id(&self) -> Option<&str> {
        None
    }

    /// Whether each part has a balance.
    fn gives_balance(&self) -> bool {
        false
    }

    /// The part of the day's statement from `place` on. A failure must be an error, and never an empty day.
    async fn fetch(&self, http: &Http, day: Day, place: Option<&str>) -> Result<Part, Unfetched>;
}

pub struct Part {
    /// The rows, which are read as they are taken. An error, even after the last row, invalidates the whole statement.
    pub rows: Box<dyn Iterator<Item = Result<Movement, SheetError>> + Send>,
    pub next: Option<String>,
    /// What this part shows of the merchant's balance.
    pub balance: Option<Balance>,
}

impl Part {
    pub fn of(rows: Vec<Movement>, next: Option<String>) -> Self {
        Self { rows: Box::new(rows.into_iter().map(Ok)), next, balance: None }
    }
}

#[derive(Debug)]
pub enum Unfetched {
    /// The call failed, and is worth trying again.
    Failed(Failure),
    /// The statement came, and cannot be trusted.
    Refused(SheetError),
    /// The channel has none and no longer will, and does not say whether that is because the day had no trade.
    Absent,
}

impl<F: Into<Failure>> From<F> for Unfetched {
    fn from(failure: F) -> Self {
        Self::Failed(failure.into())
    }
}
