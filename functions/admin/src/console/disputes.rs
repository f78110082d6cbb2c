//! The disputes, with the open ones first by their deadlines.

use askama::Template;
use axum::response::Response;
use paylatch_domain::model::{Dispute, Order};
use paylatch_gateway::http::pages;

use super::{Console, SignedIn, tone};
use crate::auth::Read;

#[derive(Template)]
#[template(path = "disputes.html")]
struct Disputes<'a> {
    console: &'a Console,
    disputes: Vec<(Order, Dispute)>,
}

impl Disputes<'_> {
    fn is_overdue(&self, dispute: &Dispute) -> bool {
        dispute.outcome.is_none() && dispute.evidence_due_at.is_some_and(|at| at <= self.console.gateway.now())
    }
}

pub async fn show(SignedIn(console, _): SignedIn<Read>) -> Response {
    let page = |disputes| pages::page(Disputes { console: &console, disputes });
    console.answer(console.gateway.disputes().await.map(page).map_err(Into::into))
}
