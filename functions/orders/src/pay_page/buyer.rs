//! Who is looking at the page: their language and device, and so the ways in which they can pay.

use std::{collections::BTreeMap, convert::Infallible};

use axum::{extract::FromRequestParts, http::request::Parts};
use paylatch_domain::{
    model::*,
    rules::routing::{self, Choice},
};
use paylatch_gateway::Client;

use super::words::{CHINESE, ENGLISH, Words};

pub struct Buyer {
    pub words: &'static Words,
    pub client: Client,
    on_phone: bool,
    query: BTreeMap<String, String>,
}

/// One method, as this buyer would get it.
pub struct Way {
    pub choice: Choice,
    pub price: Money,
    sources: Vec<Source>,
}

impl<S: Sync> FromRequestParts<S> for Buyer {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let query: BTreeMap<_, _> =
            url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let header = |name| parts.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let wanted = query.get("lang").map(String::as_str).into_iter().chain(header("accept-language").split(','));
        let mut known = wanted.filter_map(|tag| {
            [&ENGLISH, &CHINESE].into_iter().find(|words| tag.trim().to_lowercase().starts_with(words.code))
        });
        let (words, on_phone) = (known.next().unwrap_or(&ENGLISH), header("user-agent").contains("Mobi"));
        let client = Client {
            platform: on_phone.then(|| "mobile".parse().ok()).flatten(),
            // API Gateway puts the caller's address last.
            ip: header("x-forwarded-for").rsplit(',').next().and_then(|address| address.trim().parse().ok()),
            openid: None,
            locale: words.code.parse().ok(),
        };
        Ok(Self { words, client, on_phone, query })
    }
}

impl Buyer {
    pub fn asked(&self, flag: &str) -> bool {
        self.query.contains_key(flag)
    }

    /// In the order's first currency where the method takes it. A phone cannot scan its own screen, so it would
    /// rather be redirected.
    pub fn ways(&self, policy: &Policy, order: &Order) -> Vec<Way> {
        let mut renders = [RenderType::Qr, RenderType::CryptoAddress, RenderType::Redirect];
        renders.rotate_right(self.on_phone.into());
        let way = |method: &Method| {
            let wishes = [Some(order.prices[0].currency()), None]
                .into_iter()
                .flat_map(|currency| renders.map(|render| (currency, render)));
            wishes.into_iter().find_map(|(currency, render)| {
                let choice = Choice {
                    currency,
                    render_type: Some(render),
                    client: self.client.fields(),
                    ..Choice::of(method.clone())
                };
                let candidates = routing::candidates(policy, &choice, order).ok()?;
                let (price, sources) =
                    (candidates[0].1, candidates.iter().map(|(account, _)| account.source.clone()).collect());
                // The buyer is charged the price that the button shows, whichever account takes it.
                Some(Way { choice: Choice { currency: Some(price.currency()), ..choice }, price, sources })
            })
        };
        routing::menu(policy).into_iter().filter_map(way).collect()
    }
}

impl Way {
    /// Whether the session on offer is already this.
    pub fn is_open(&self, order: &Order, now: Timestamp) -> bool {
        order.offer(now).zip(order.newest_session()).is_some_and(|(offer, session)| {
            self.sources.contains(&session.source)
                && session.price == self.price
                && self.choice.render_type == Some((&offer.render).into())
        })
    }
}
