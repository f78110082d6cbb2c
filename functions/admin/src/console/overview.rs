//! The console's front page.

use askama::Template;
use axum::response::Response;
use paylatch_domain::model::Timestamp;
use paylatch_gateway::{
    http::pages,
    usecases::overview::{CHURN_DAYS, OVERVIEW_DAYS, Overview, Rate},
};

use super::{Console, SignedIn, chart::Chart, language::say, lists::Tables, money};
use crate::auth::Read;

#[derive(Template)]
#[template(path = "overview.html")]
struct Front<'a> {
    console: &'a Console,
    charts: Vec<Chart>,
    overview: Overview,
}

fn percent(part: &usize, whole: &usize) -> usize {
    (part * 200 / whole).div_ceil(2)
}

impl Front<'_> {
    fn next_deadline(&self) -> Option<Timestamp> {
        let mut deadlines = self.overview.open_disputes.iter().filter_map(|(_, dispute)| dispute.evidence_due_at);
        deadlines.find(|at| *at > self.console.gateway.now())
    }

    fn span(&self, rate: &Rate) -> String {
        match rate.span.as_secs() / 3600 {
            1 => say!(self.console, "hour", "1 小时"),
            24 => say!(self.console, "day", "1 天"),
            hours => format!("{} {}", hours / 24, self.console.t("days", "天")),
        }
    }
}

pub async fn show(SignedIn(console, _): SignedIn<Read>) -> Response {
    let zone = &console.gateway.config.time_zone;
    let page = |overview| pages::page(Front { console: &console, charts: Chart::all(&overview, zone), overview });
    console.answer(console.gateway.overview().await.map(page).map_err(Into::into))
}
