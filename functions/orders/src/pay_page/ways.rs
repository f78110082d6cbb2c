//! The ways in which this buyer can pay, in the browser that they have.

use paylatch_domain::{
    model::*,
    rules::checkout::routing::{self, Choice},
};
use paylatch_gateway::{
    browser::{Browser, InBrowser},
    config::Config,
};

use super::{buyer::Buyer, payer};

/// One method, as this buyer would get it.
pub struct Way {
    pub choice: Choice,
    pub price: Money,
    /// The accounts that could take it, the preferred one first.
    pub sources: Vec<Source>,
    /// It does not work in this browser, and would in the phone's own.
    pub needs_another_browser: bool,
}

pub fn in_browser<'a>(config: &'a Config, source: &Source) -> Option<&'a dyn InBrowser> {
    Some(config.channel(source).ok()?.in_browser())
}

pub fn all(config: &Config, order: &Order, buyer: &Buyer) -> Vec<Way> {
    let way = |method: &Method| {
        find(config, order, buyer, method, buyer.browser).or_else(|| {
            let elsewhere = find(config, order, buyer, method, Browser::Phone)?;
            (buyer.browser == Browser::Wechat).then_some(Way { needs_another_browser: true, ..elsewhere })
        })
    };
    routing::menu(&config.policy).into_iter().filter_map(way).collect()
}

/// How this browser would pay by the method, in the order's first currency if the method takes it. Only a desktop
/// prefers a QR code.
fn find(config: &Config, order: &Order, buyer: &Buyer, method: &Method, browser: Browser) -> Option<Way> {
    use RenderType::{CryptoAddress, NativePay, Qr, Redirect};
    // A code could take the payment, but not the agreement for later ones.
    let signs = |account: &&Account| account.mandate_limits.is_some() && account.saves_mandate_for(order, Redirect);
    let render_types = match browser {
        _ if routing::accounts_of(&config.policy, method).iter().any(signs) => [Redirect, NativePay, Qr, CryptoAddress],
        Browser::Desktop => [Qr, CryptoAddress, Redirect, NativePay],
        _ => [NativePay, Redirect, Qr, CryptoAddress],
    };
    // The OAuth step supplies the `openid`, where one is needed.
    let client = [buyer.client.fields(), vec![ClientField::Openid]].concat();
    let currencies = [Some(order.prices[0].currency()), None];
    currencies.into_iter().flat_map(|currency| render_types.map(|render| (currency, render))).find_map(
        |(currency, render)| {
            let choice =
                Choice { currency, render_type: Some(render), client: client.clone(), ..Choice::of(method.clone()) };
            let mut candidates = routing::candidates(&config.policy, &choice, order).ok()?;
            candidates.retain(|(account, _)| {
                in_browser(config, &account.source).is_some_and(|it| it.works_in(browser, render))
            });
            let (first, price) = *candidates.first()?;
            if render == NativePay {
                let app_of = |account: &Account| Some(in_browser(config, &account.source)?.sign_in()?.app_id().clone());
                candidates.retain(|(account, _)| app_of(account) == app_of(first));
            }
            let sources: Vec<_> = candidates.iter().map(|(account, _)| account.source.clone()).collect();
            let accounts = Some(sources.iter().map(|source| source.account.clone()).collect());
            // The buyer is charged the price that the button shows, whichever account takes it.
            let choice = Choice { currency: Some(price.currency()), accounts, ..choice };
            Some(Way { choice, price, sources, needs_another_browser: false })
        },
    )
}

/// Whether the buyer can pay this session in the browser that they have.
pub fn can_pay(config: &Config, buyer: &Buyer, source: &Source, render: &Render) -> bool {
    let works = in_browser(config, source).is_some_and(|channel| channel.works_in(buyer.browser, render.into()));
    works && (RenderType::from(render) != RenderType::NativePay || payer::is_payer(buyer, render))
}

/// Whether the session was made for a desktop, and is being looked at on a phone.
pub fn is_on_wrong_device(config: &Config, buyer: &Buyer, source: &Source, render: &Render) -> bool {
    buyer.browser != Browser::Desktop
        && in_browser(config, source).is_some_and(|channel| channel.is_for_desktop(render))
}

impl Way {
    /// Whether the session on offer is already this, so that choosing it again would gain nothing.
    pub fn is_open(&self, config: &Config, order: &Order, buyer: &Buyer, now: Timestamp) -> bool {
        let Some((Offer { render, .. }, session)) = order.offer(now).zip(order.newest_session()) else { return false };
        let render_type = RenderType::from(&render);
        self.sources.contains(&session.source)
            && session.price == self.price
            && self.choice.render_type == Some(render_type)
            && can_pay(config, buyer, &session.source, &render)
            && (render_type == RenderType::Qr || !is_on_wrong_device(config, buyer, &session.source, &render))
    }

    /// Whether the amount is too small or too large, if every account that could take it has refused it.
    pub fn refusal_of_amount(&self, order: &Order) -> Option<FailureKind> {
        let refusal_at = |source: &Source| {
            let tries = order.sessions.iter().filter(|one| one.source == *source && one.price == self.price);
            let mut kinds = tries.filter_map(|session| Some(session.failure.as_ref()?.kind));
            kinds.find(|kind| matches!(kind, FailureKind::AmountTooSmall | FailureKind::AmountTooLarge))
        };
        self.sources.iter().map(refusal_at).collect::<Option<Vec<_>>>()?.pop()
    }
}
