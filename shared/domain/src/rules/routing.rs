//! Which account takes a session, and in which currency.

use crate::model::*;

/// How the buyer wants to pay.
#[derive(Debug, Clone)]
pub struct Choice {
    pub method: Method,
    pub currency: Option<Currency>,
    pub region: Option<Region>,
    pub render_type: Option<RenderType>,
}

/// The accounts behind a method, in order of preference, disabled ones included.
pub fn accounts_of<'a>(policy: &'a Policy, method: &Method) -> Vec<&'a Account> {
    let channels = policy.methods.get(method).map_or(std::slice::from_ref(method), Vec::as_slice);
    let of = |channel| policy.accounts.iter().filter(move |account| account.source.channel == channel);
    channels.iter().cloned().flat_map(of).collect()
}

/// The first account that can serve the choice, and the price there.
pub(super) fn route(policy: &Policy, choice: &Choice, order: &Order) -> Result<(Source, Money), Refusal> {
    let region = choice.region.as_ref().or(order.purchase.region.as_ref()).unwrap_or(&policy.region);
    let mut accounts = accounts_of(policy, &choice.method);
    let mut narrow = |refusal, keep: &dyn Fn(&Account) -> bool| {
        accounts.retain(|account| keep(account));
        if accounts.is_empty() { Err(refusal) } else { Ok(()) }
    };
    narrow(Refusal::UnknownMethod, &|_| true)?;
    narrow(Refusal::NoAccount, &|account| account.enabled && account.region.as_ref().is_none_or(|own| own == region))?;
    narrow(Refusal::UnsupportedRenderType, &|account| {
        choice.render_type.is_none_or(|wanted| account.render_types.contains(&wanted))
    })?;

    let price_at = |account: &Account| {
        let allowed = account.currencies.iter().filter(|taken| choice.currency.is_none_or(|wanted| wanted == **taken));
        allowed.filter_map(|taken| order.prices.iter().find(|price| price.currency() == *taken)).next().copied()
    };
    let routed = accounts.into_iter().find_map(|account| Some((account.source.clone(), price_at(account)?)));
    routed.ok_or(Refusal::UnsupportedCurrency)
}
