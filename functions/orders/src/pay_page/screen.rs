//! What the pay page shows for an order in each state.

use askama::Template;
use paylatch_domain::model::*;
use paylatch_gateway::config::Config;
use qrcode::{Color, QrCode};

use super::{
    buyer::{Buyer, Way},
    words::Words,
};

/// Blank modules around a QR code, which scanners need.
const QUIET_ZONE: usize = 4;

#[derive(Template)]
#[template(path = "trouble.html")]
pub struct Trouble<'a> {
    pub config: &'a Config,
    pub words: &'a Words,
    pub headline: &'a str,
}

#[derive(Template)]
#[template(path = "pay.html")]
pub struct Screen<'a> {
    config: &'a Config,
    words: &'a Words,
    order: &'a Order,
    buyer: &'a Buyer,
    headline: String,
    stage: Stage,
    /// The session on offer, if the page can show it, with its method's name and the seconds left.
    offer: Option<(Render, String, u64)>,
    ways: Vec<Way>,
    declined: bool,
    /// Paying another way could charge the buyer twice.
    risky: bool,
    /// The script reloads the page when the order's view no longer matches this.
    fingerprint: String,
}

#[derive(PartialEq)]
enum Stage {
    Choosing,
    Paying,
    Confirming,
    Ended,
}

impl<'a> Screen<'a> {
    pub fn new(config: &'a Config, order: &'a Order, buyer: &'a Buyer, now: Timestamp) -> Self {
        let (words, declined) = (buyer.words, order.payment_status() == PaymentStatus::PaymentFailed);
        let on_offer = order.offer(now);
        let fingerprint = format!(
            "{} {} {} {}",
            order.status(),
            order.payment_status(),
            order.payment_in_progress(),
            on_offer.is_some()
        );
        let shown = on_offer.filter(|offer| {
            matches!(offer.render, Render::Redirect { .. } | Render::Qr { .. } | Render::CryptoAddress { .. })
        });
        let offer = shown.zip(order.newest_session()).map(|(Offer { render, expires_at }, session)| {
            (render, words.title(&session.source.channel), expires_at.since(now).as_secs())
        });
        // A channel sends the buyer back with `order_no`, often before it has told us anything.
        let came_back = buyer.asked("order_no") && order.newest_session().is_some();
        let stage = match &offer {
            _ if !order.is_pending() => Stage::Ended,
            _ if !order.is_on_sale(now) => Stage::Confirming,
            _ if buyer.asked("choose") => Stage::Choosing,
            _ if order.payment_in_progress() || came_back => Stage::Confirming,
            Some(_) if !declined || buyer.asked("go") => Stage::Paying,
            _ => Stage::Choosing,
        };
        let headline = match (&stage, order.status(), &offer) {
            (Stage::Paying, _, Some((_, title, _))) => words.pay_with.replace("{}", title),
            (Stage::Confirming, ..) => words.confirming.to_owned(),
            (_, OrderStatus::Pending, _) => words.choose.to_owned(),
            (_, OrderStatus::Paid, _) => words.paid.to_owned(),
            (_, OrderStatus::Canceled, _) => words.canceled.to_owned(),
            (_, OrderStatus::Expired, _) => words.expired.to_owned(),
            (_, OrderStatus::PartiallyRefunded, _) => words.partly_refunded.to_owned(),
            (_, OrderStatus::Refunded, _) => words.refunded.to_owned(),
        };
        // Nothing tells us of a transfer until it is final.
        let risky = order.payment_in_progress()
            || buyer.asked("unsure")
            || matches!(offer, Some((Render::CryptoAddress { .. }, ..)));
        let ways = if order.is_on_sale(now) { buyer.ways(&config.policy, order) } else { Vec::new() };
        Self { config, words, order, buyer, headline, stage, offer, ways, declined, risky, fingerprint }
    }

    /// This page with another query.
    fn link(&self, lang: &str, flags: &[&str]) -> String {
        let flags: String = flags.iter().map(|flag| format!("&{flag}=1")).collect();
        format!("{}/pay/{}?lang={lang}{flags}", self.config.base_path(), self.order.no)
    }

    fn translated(&self) -> String {
        let kept: Vec<_> = ["choose", "order_no", "unsure"].into_iter().filter(|flag| self.buyer.asked(flag)).collect();
        self.link(self.words.other_code, &kept)
    }

    fn to_choose(&self) -> String {
        self.link(self.words.code, if self.stage == Stage::Confirming { &["choose", "unsure"] } else { &["choose"] })
    }

    /// Beside an address, only the exact amount is shown, or a buyer might send the round one.
    fn price(&self) -> Money {
        match &self.offer {
            Some((Render::CryptoAddress { amount, .. }, ..)) if self.stage != Stage::Choosing => *amount,
            _ => self.order.price(),
        }
    }

    fn shop_url(&self) -> Option<&String> {
        let Purchase { return_url, cancel_url, .. } = &self.order.purchase;
        cancel_url.as_ref().filter(|_| self.order.payment.is_none()).or(return_url.as_ref())
    }
}

/// Without the zeros that a six-place currency would trail.
fn figure(money: &Money) -> String {
    let mut major = money.major().normalize();
    major.rescale(major.scale().max(money.currency().places().min(2)));
    major.to_string()
}

/// The side of the code, and its dark modules as an SVG path.
fn qr(content: &str) -> (usize, String) {
    let Ok(code) = QrCode::new(content) else { return (0, String::new()) };
    let (width, colors) = (code.width(), code.to_colors());
    let dark = colors.iter().enumerate().filter(|(_, color)| **color == Color::Dark);
    let path = dark.map(|(index, _)| format!("M{} {}h1v1h-1z", index % width + QUIET_ZONE, index / width + QUIET_ZONE));
    (width + 2 * QUIET_ZONE, path.collect())
}
