//! How the pay page is laid out: its message about the money, and under it what the buyer can do.

use askama::Template;
use paylatch_domain::model::*;
use paylatch_gateway::{browser::Browser, config::Config};

use super::{
    buyer::Buyer,
    message::{Message, Tone},
    promotion,
    summary::Summary,
    terms,
    ways::{self, Way},
    words::{Words, figure, with_amount},
};

/// How soon a page that is confirming a payment reloads. Each reload asks the channel again.
const CONFIRM_AGAIN_SECONDS: u32 = 3;
/// The same for a transfer, which takes minutes. The script sees it arrive without a reload.
const CONFIRM_TRANSFER_AGAIN_SECONDS: u32 = 60;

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
    view: &'a BuyerView,
    buyer: &'a Buyer,
    now: Timestamp,
    headline: String,
    message: Message,
    panel: Panel,
    /// The session on offer, if the buyer can pay it in this browser.
    offer: Option<ShownOffer<'a>>,
    /// Empty if no other session may be opened.
    ways: Vec<Way>,
}

/// What is shown under the message.
#[derive(PartialEq)]
enum Panel {
    Methods,
    Session,
    /// How to leave WeChat's browser.
    AnotherBrowser,
    Nothing,
}

struct ShownOffer<'a> {
    session: &'a Session,
    render: Render,
    title: String,
    seconds_left: u64,
}

impl<'a> Screen<'a> {
    pub fn new(config: &'a Config, order: &'a Order, view: &'a BuyerView, buyer: &'a Buyer, now: Timestamp) -> Self {
        let words = buyer.words;
        let message = Message::new(words, order, view);
        let is_open = view.next_session != NextSession::Closed;
        let may_choose = is_open && view.next_session != NextSession::UsedUp;
        let ways = if may_choose { ways::all(config, order, buyer) } else { Vec::new() };
        // While money is on its way, the session that it came through is not offered again.
        let on_offer =
            order.offer(now).zip(order.newest_session()).filter(|(_, session)| is_open && !session.is_processing());
        // An exact amount is the whole price, which a buyer who has paid a part must not be asked for.
        let on_offer = on_offer.filter(|(_, session)| {
            view.part_paid.is_none() || session.slot.is_none() || session.smallest_part.is_some()
        });
        let is_blocked = on_offer.as_ref().is_some_and(|(offer, _)| {
            buyer.browser == Browser::Wechat && matches!(offer.render, Render::Redirect { .. } | Render::Qr { .. })
        });
        let offer = on_offer.filter(|(offer, session)| ways::can_pay(config, buyer, &session.source, &offer.render));
        let offer = offer.map(|(Offer { render, expires_at }, session)| ShownOffer {
            title: session_title(config, words, session, &render),
            seconds_left: expires_at.since(now).as_secs(),
            session,
            render,
        });

        let asks_for_methods = ["choose", "problem", "failed"].iter().any(|flag| buyer.asked(flag));
        let panel = if !is_open {
            Panel::Nothing
        } else if buyer.asked("browser") && buyer.browser == Browser::Wechat {
            Panel::AnotherBrowser
        } else if may_choose && (asks_for_methods || (view.status == BuyerStatus::Failed && !buyer.asked("go"))) {
            Panel::Methods
        } else if offer.is_some() || message.tone == Tone::Busy {
            Panel::Session
        } else if is_blocked && order.newest_session().is_none_or(|session| way_here(&ways, session).is_none()) {
            Panel::AnotherBrowser
        } else if may_choose {
            Panel::Methods
        } else {
            Panel::Nothing
        };
        let headline = match (view.status, &panel, &offer) {
            (BuyerStatus::Unpaid, Panel::Session, Some(offer)) => words.pay_with.replace("{}", &offer.title),
            (BuyerStatus::Unpaid, Panel::AnotherBrowser, _) => words.open_in_browser.to_owned(),
            (BuyerStatus::Unpaid, Panel::Nothing, _) => words.cannot_pay.to_owned(),
            _ => message.headline.to_owned(),
        };
        Self { config, words, order, view, buyer, now, headline, message, panel, offer, ways }
    }

    /// This page's address. `query` adds parameters, such as `&choose=1`.
    fn link(&self, query: &str) -> String {
        self.buyer.link(self.config, &self.order.no, query)
    }

    fn whole_link(&self, query: &str) -> String {
        let url = self.config.own_url(&["pay", self.order.no.as_str()]).map(String::from).unwrap_or_default();
        format!("{url}?lang={}{query}", self.words.code)
    }

    /// The query keeps a web view from showing an earlier session's picture.
    fn code_url(&self, offer: &ShownOffer<'_>) -> String {
        format!("{}/pay/{}/code.png?session={}", self.config.base_path(), self.order.no, offer.session.no)
    }

    fn translated(&self) -> String {
        let kept = ["choose", "browser"].into_iter().filter(|flag| self.buyer.asked(flag));
        let kept: String = kept.map(|flag| format!("&{flag}=1")).collect();
        format!("{}/pay/{}?lang={}{kept}", self.config.base_path(), self.order.no, self.words.other_code)
    }

    /// A summary of the order's state. The script reloads the page when the order's view no longer matches it.
    fn fingerprint(&self) -> String {
        let order = self.order;
        let parts = [
            order.status().to_string(),
            order.payment_status().to_string(),
            order.payment_in_progress().to_string(),
            order.offer(self.now).is_some().to_string(),
            order.surplus().count().to_string(),
            order.newest_session().map_or(0, |session| session.no.0).to_string(),
            order.part_paid().map_or(0, |part| part.received.minor()).to_string(),
            order.price().minor().to_string(),
        ];
        parts.join(" ")
    }

    /// Whether more money may still come, so that the script keeps asking.
    fn follows_order(&self) -> bool {
        let is_watched = |session: &Session| session.watch != PollState::Done && !session.took_money();
        self.order.payment.is_none() || self.order.sessions.iter().any(is_watched)
    }

    fn reload_after(&self) -> Option<u32> {
        let is_transfer = self.order.newest_session().is_some_and(|session| session.slot.is_some());
        let seconds = if is_transfer { CONFIRM_TRANSFER_AGAIN_SECONDS } else { CONFIRM_AGAIN_SECONDS };
        (self.view.status == BuyerStatus::Confirming && self.panel != Panel::Methods).then_some(seconds)
    }

    /// Beside an address, only the exact amount is shown, or a buyer might send the round one.
    fn price(&self) -> Money {
        let is_exact = |session: &Session| session.slot.is_some() && session.smallest_part.is_none();
        if let Some(payment) = self.order.payment.as_ref().filter(|_| self.order.paying_session().is_some_and(is_exact))
        {
            return payment.collected;
        }
        match &self.offer {
            Some(ShownOffer { render: Render::CryptoAddress { amount, .. }, session, .. })
                if self.panel == Panel::Session && is_exact(session) =>
            {
                *amount
            }
            _ => self.order.price(),
        }
    }

    /// What the amount on show has on top of the order's price, if it is an exact amount to be sent.
    fn identifying_digits(&self) -> Option<Money> {
        let (shown, price) = (self.price(), self.order.price());
        let is_slot = |session: &Session| session.slot.as_ref().is_some_and(|slot| slot.amount == shown);
        let extra = shown.minor().checked_sub(price.minor()).filter(|extra| *extra > 0)?;
        Money::new(extra, shown.currency()).ok().filter(|_| self.order.sessions.iter().any(is_slot))
    }

    fn summary(&self) -> Summary {
        Summary::new(self.order, self.words)
    }

    /// What paying a subscription's order commits the buyer to.
    fn terms(&self) -> Vec<String> {
        let saves = |way: &Way| {
            let account = self.config.policy.account(&way.sources[0]);
            account.is_some_and(|account| way.choice.purpose_at(account, self.order) != Purpose::OneTime)
        };
        let saving: Vec<_> = self.buttons().into_iter().filter(|(way, _)| saves(way)).map(|(_, label)| label).collect();
        let on_buttons = self.ways.iter().filter(|_| self.panel == Panel::Methods).map(|way| way.price.currency());
        let currencies: Vec<_> = on_buttons.chain([self.order.price().currency()]).collect();
        let has_others = saving.len() < self.ways.len();
        terms::of(self.order, &self.words.plans, &terms::Choices { saving, has_others, currencies })
    }

    /// A buyer is sent on to the shop only if there is nothing here to read.
    fn leaves_for_shop(&self) -> bool {
        matches!(self.view.status, BuyerStatus::Paid | BuyerStatus::Free) && self.message.notes.is_empty()
    }

    fn shop_url(&self) -> Option<&String> {
        let Purchase { return_url, cancel_url, .. } = &self.order.purchase;
        cancel_url.as_ref().filter(|_| self.order.payment.is_none()).or(return_url.as_ref())
    }

    fn contact(&self) -> String {
        let name = self.config.pay_page.name.as_ref().map_or(self.words.the_shop, |name| &name.0);
        self.words.contact.replace("{}", name)
    }

    /// Whether asking the channel could change what the page says.
    fn offers_have_paid(&self) -> bool {
        use BuyerStatus::*;
        self.order.newest_session().is_some_and(|session| session.watch != PollState::Done)
            && matches!(
                self.view.status,
                Unpaid | Unfinished | PartPaid | Failed | NotReceived | Unconfirmed | Processing | Closing
            )
    }

    /// The CSS class of the session's button. The button is less prominent while a payment is being confirmed.
    fn emphasis(&self) -> &'static str {
        if self.message.tone == Tone::Open { "main" } else { "wide" }
    }

    fn warns(&self) -> bool {
        matches!(self.view.next_session, NextSession::MayHavePaid | NextSession::MayPayTwice)
    }

    /// Why the method that the buyer has just chosen opened no session, with the channel's code.
    fn problem(&self) -> Option<(&'static str, Option<String>)> {
        let request = self.buyer.parameter("failed").and_then(|request| request.parse().ok());
        if let Some(failure) = request.and_then(|request| self.order.failure_of(&request)) {
            return Some((self.sentence_for(failure.kind), failure.error.code.as_ref().map(ErrorCode::to_string)));
        }
        // Only a number is taken from the address, so that a link cannot put words on the page.
        match self.buyer.parameter("refused").and_then(|code| code.parse::<i32>().ok()) {
            Some(code) => Some((self.words.sign_in_refused, Some(code.to_string()))),
            None => (self.buyer.asked("failed") || self.buyer.asked("problem")).then_some((self.words.problem, None)),
        }
    }

    fn sentence_for(&self, kind: FailureKind) -> &'static str {
        match kind {
            FailureKind::Temporary => self.words.problem,
            FailureKind::AmountTooSmall => self.words.too_small,
            FailureKind::AmountTooLarge => self.words.too_large,
            _ => self.words.refused,
        }
    }

    /// Why the way's button is switched off, if it is.
    fn obstacle(&self, way: &Way) -> Option<&'static str> {
        let is_too_small = way.refusal_of_amount(self.order)? == FailureKind::AmountTooSmall;
        Some(if is_too_small { self.words.under_minimum } else { self.words.over_maximum })
    }

    /// Each way with its label. Two that would read the same are numbered.
    fn buttons(&self) -> Vec<(&Way, String)> {
        let titles: Vec<_> = self.ways.iter().map(|way| self.words.title(self.config, &way.choice.method)).collect();
        let label = |index: usize| match titles[..index].iter().filter(|earlier| **earlier == titles[index]).count() {
            0 => titles[index].clone(),
            earlier => self.words.option.replace("{no}", &(earlier + 1).to_string()).replace("{}", &titles[index]),
        };
        self.ways.iter().enumerate().map(|(index, way)| (way, label(index))).collect()
    }

    /// The same channel in a form that suits a phone, for a session that was opened on a desktop.
    fn way_for_phone(&self, offer: &ShownOffer<'_>) -> Option<&Way> {
        let is_wrong = ways::is_on_wrong_device(self.config, self.buyer, &offer.session.source, &offer.render);
        way_here(&self.ways, offer.session).filter(|way| is_wrong && way.choice.render_type != Some(RenderType::Qr))
    }

    /// How to pay a code on the phone that shows it, and the link that opens its app, where there is one.
    fn on_own_screen<'c>(&self, offer: &ShownOffer<'_>, content: &'c str) -> Option<(String, Option<&'c str>)> {
        let works = ways::in_browser(self.config, &offer.session.source)?.code_works_on_own_screen();
        let advice = if works { self.words.save_and_scan } else { self.words.save_and_show };
        let is_link = url::Url::parse(content).is_ok_and(|url| matches!(url.scheme(), "https" | "http"));
        (self.buyer.browser != Browser::Desktop)
            .then(|| (advice.replace("{}", &offer.title), (works && is_link).then_some(content)))
    }

    /// In the sandbox, the page that stands in for the buyer's app or wallet.
    fn simulator_link(&self, offer: &ShownOffer<'_>) -> Option<String> {
        let mut url = self.config.pay_page.simulator_url.as_ref()?.at(&[offer.session.source.channel.as_str()]);
        let (address, amount) = match &offer.render {
            Render::Redirect { .. } => return None,
            Render::CryptoAddress { address, amount, .. } => (address.as_str(), *amount),
            _ => ("", offer.session.price),
        };
        url.query_pairs_mut().extend_pairs([
            ("session", offer.session.reference()?.as_str()),
            ("address", address),
            ("amount", &amount.major().to_string()),
            ("currency", amount.currency().code()),
            ("back", &self.whole_link("")),
        ]);
        Some(url.into())
    }
}

/// The way that would reach the session's channel in this browser.
fn way_here<'a>(ways: &'a [Way], session: &Session) -> Option<&'a Way> {
    let reaches_channel = |way: &Way| way.sources.iter().any(|source| source.channel == session.source.channel);
    ways.iter().find(|way| !way.needs_another_browser && reaches_channel(way))
}

/// What to call the session. A redirect has the name that its button had, and a QR code must name the app that can scan
/// it.
fn session_title(config: &Config, words: &Words, session: &Session, render: &Render) -> String {
    let channel = &session.source.channel;
    let mut names = config.policy.methods.iter().filter(|(_, channels)| channels.contains(channel));
    let own_name = names.next().filter(|_| matches!(render, Render::Redirect { .. })).map(|(name, _)| name);
    words.title(config, own_name.unwrap_or(channel))
}
