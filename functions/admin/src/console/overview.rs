//! The console's front page.

use askama::Template;
use axum::response::Response;
use paylatch_gateway::{
    http::pages,
    usecases::overview::{CHURN_DAYS, OVERVIEW_DAYS, Overview, Rate},
};

use super::{Console, chart::Chart, lists::Tables, money};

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

fn span(rate: &Rate) -> String {
    match rate.span.as_secs() / 3600 {
        1 => "hour".to_owned(),
        24 => "day".to_owned(),
        hours => format!("{} days", hours / 24),
    }
}

pub async fn show(console: Console) -> Response {
    let page = |overview| pages::page(Front { console: &console, charts: Chart::all(&overview), overview });
    console.answer(console.gateway.overview().await.map(page).map_err(Into::into))
}
