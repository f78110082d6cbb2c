//! Which account takes a session, and in which currency.

use super::slots;
use crate::{Draft, Halt, model::*, rules::effects::caps};

/// How the buyer wants to pay.
#[derive(Debug, Clone)]
pub struct Choice {
    pub method: Method,
    pub currency: Option<Currency>,
    pub region: Option<Region>,
    pub render_type: Option<RenderType>,
    /// What the request says of the buyer's device.
    pub client: Vec<ClientField>,
    /// The round-robin counter. It grows by one with each request for the same choice.
    pub turn: u64,
    /// The only accounts that may take it. With `None`, any may.
    pub accounts: Option<Vec<AccountId>>,
    /// The accounts whose calls have just failed. They are tried after the others that offer the same price.
    pub failing: Vec<AccountId>,
}

impl Choice {
    pub fn of(method: Method) -> Self {
        Self {
            method,
            currency: None,
            region: None,
            render_type: None,
            client: Vec::new(),
            turn: 0,
            accounts: None,
            failing: Vec::new(),
        }
    }

    /// A source sells what is in its catalogue. Otherwise a subscription's order saves a mandate, where the channel's own
    /// page can ask for the buyer's consent.
    pub fn purpose_at(&self, account: &Account, order: &Order) -> Purpose {
        if account.mirroring.as_ref().is_some_and(|mirroring| mirroring.product_for(order).is_ok()) {
            return Purpose::Mirrored;
        }
        if self.render_type_at(account).is_ok_and(|render_type| account.saves_mandate_for(order, render_type)) {
            Purpose::SavesMandate
        } else {
            Purpose::OneTime
        }
    }

    /// The first of the account's render types that suits this choice.
    pub fn render_type_at(&self, account: &Account) -> Result<RenderType, Refusal> {
        let mut refusal = Refusal::UnsupportedRenderType;
        for offered in account.render_types.iter().filter(|offered| self.render_type.is_none_or(|one| one == **offered))
        {
            match account.needs.iter().find(|(of, field)| of == offered && !self.client.contains(field)) {
                Some((_, field)) => refusal = Refusal::ClientNeeded(*field),
                None => return Ok(*offered),
            }
        }
        Err(refusal)
    }
}

pub(crate) struct Route {
    pub source: Source,
    pub price: Money,
    pub usage: Option<UsageKey>,
    pub slot: Option<Slot>,
    pub smallest_part: Option<Money>,
    pub purpose: Purpose,
}

/// The accounts behind a method, in order of preference, disabled ones included.
pub fn accounts_of<'a>(policy: &'a Policy, method: &Method) -> Vec<&'a Account> {
    let channels = policy.methods.get(method).map_or(std::slice::from_ref(method), Vec::as_slice);
    let of = |channel| policy.accounts.iter().filter(move |account| account.source.channel == channel);
    channels.iter().cloned().flat_map(of).collect()
}

/// The accounts that could serve the choice, in order of preference, each with its price. Caps are not checked here.
pub fn candidates<'a>(
    policy: &'a Policy,
    choice: &Choice,
    order: &Order,
) -> Result<Vec<(&'a Account, Money)>, Refusal> {
    let mut priced = priced_accounts(policy, choice, order)?;
    // A product's own price is left to the channel, whose minimum may be lower than the one that we know.
    let obstacle = |(account, price): &(&Account, Money)| {
        if order.part_paid().is_some() && account.pool.as_ref().is_some_and(|pool| pool.matching == Matching::Amount) {
            return Some(Refusal::ActionNotAllowed(
                "method: the order is paid in part, and this would ask for all of it",
            ));
        }
        let needs_mandate = order.billing.as_ref().is_some_and(|link| link.role == OrderRole::NewMandate);
        if needs_mandate && choice.purpose_at(account, order) != Purpose::SavesMandate {
            return Some(Refusal::ActionNotAllowed("method: it cannot be saved for later charges"));
        }
        if let Some(store) = account.mirroring.as_ref().filter(|_| account.is_store()) {
            return store.product_for(order).err().map(|why| Refusal::BadOrder(format!("method: {why}")));
        }
        check_total(account, *price).err().filter(|_| order.terms.is_custom_total)
    };
    let first = obstacle(&priced[0]);
    priced.retain(|candidate| obstacle(candidate).is_none());
    match first {
        Some(refusal) if priced.is_empty() => Err(refusal),
        _ => Ok(priced),
    }
}

fn check_total(account: &Account, total: Money) -> Result<(), Refusal> {
    let Chargeable { min, max_minor, step_minor } = account.chargeable_in(total.currency());
    if total.minor() == 0 {
        Ok(())
    } else if !total.covers(min) {
        Err(Refusal::UnderMinimum { total, min })
    } else if total.minor() > max_minor {
        Err(Refusal::OverMaximum(total))
    } else if !total.minor().is_multiple_of(step_minor) {
        Err(Refusal::OddTotal { total, step_minor })
    } else {
        Ok(())
    }
}

/// The same as [`candidates`], whether or not each can charge its price. It is never empty.
fn priced_accounts<'a>(
    policy: &'a Policy,
    choice: &Choice,
    order: &Order,
) -> Result<Vec<(&'a Account, Money)>, Refusal> {
    if order.terms.fixes_region && choice.region.is_some() && choice.region != order.purchase.region {
        return Err(Refusal::BadOrder("region: this order's region is fixed".to_owned()));
    }
    let region = choice.region.as_ref().or(order.purchase.region.as_ref()).unwrap_or(&policy.region);
    let mut accounts = accounts_of(policy, &choice.method);
    accounts.first().ok_or(Refusal::UnknownMethod)?;
    if !order.terms.methods.is_empty() {
        let allowed: Vec<_> = order.terms.methods.iter().flat_map(|method| accounts_of(policy, method)).collect();
        accounts.retain(|account| allowed.iter().any(|one| one.source == account.source));
        accounts
            .first()
            .ok_or_else(|| Refusal::BadOrder("method: is not among the order's allowed_methods".to_owned()))?;
    }
    accounts.retain(|account| account.enabled && account.region.as_ref().is_none_or(|own| own == region));
    accounts.retain(|account| choice.accounts.as_ref().is_none_or(|only| only.contains(&account.source.account)));
    let first = *accounts.first().ok_or(Refusal::NoAccount)?;
    accounts.retain(|account| choice.render_type_at(account).is_ok());
    choice.render_type_at(accounts.first().unwrap_or(&first))?;

    let price_at = |account: &Account| {
        let is_wanted = |currency: Currency| choice.currency.is_none_or(|wanted| wanted == currency);
        // Any of our prices stands in until the store says what it has charged.
        if account.is_store() {
            return order.prices.iter().copied().find(|price| is_wanted(price.currency()));
        }
        let allowed = account.currencies.iter().filter(|taken| is_wanted(**taken));
        allowed.filter_map(|taken| order.prices.iter().find(|price| price.currency() == *taken)).next().copied()
    };
    let mut priced: Vec<_> = accounts.into_iter().filter_map(|account| Some((account, price_at(account)?))).collect();
    // The first account sets the currency for all that take it, so that a strategy never changes the price.
    let (_, usual) = *priced.first().ok_or(Refusal::UnsupportedCurrency)?;
    for (_, price) in priced.iter_mut().filter(|(account, _)| account.currencies.contains(&usual.currency())) {
        *price = usual;
    }
    priced.sort_by_key(|(_, price)| *price != usual);
    Ok(priced)
}

/// Every method that a buyer might choose: the merchant's own names, and the channels that none of them covers. A store is
/// never among them.
pub fn menu(policy: &Policy) -> Vec<&Method> {
    let mut menu = Vec::new();
    for Account { source, .. } in policy.accounts.iter().filter(|account| !account.is_store()) {
        let names: Vec<_> = policy.methods.iter().filter(|(_, channels)| channels.contains(&source.channel)).collect();
        let own = names.is_empty().then_some(&source.channel);
        for method in names.into_iter().map(|(name, _)| name).chain(own) {
            if !menu.contains(&method) {
                menu.push(method);
            }
        }
    }
    menu
}

/// The price to show before a method is chosen. It is the price of the first method that could take the order.
pub(crate) fn list_price(policy: &Policy, currency: Option<Currency>, order: &Order) -> Result<Money, Refusal> {
    let mut refusal = Refusal::NoAccount;
    for method in menu(policy) {
        match candidates(policy, &Choice { currency, ..Choice::of(method.clone()) }, order) {
            Ok(candidates) => return Ok(candidates[0].1),
            Err(unfit @ (Refusal::UnderMinimum { .. } | Refusal::OverMaximum(_) | Refusal::OddTotal { .. })) => {
                refusal = unfit
            }
            Err(Refusal::UnsupportedCurrency) if refusal == Refusal::NoAccount => {
                refusal = Refusal::UnsupportedCurrency
            }
            Err(_) => {}
        }
    }
    Err(refusal)
}

/// Picks the account for the order's next session, counts the session toward its cap, and reserves any address and
/// amount.
pub(crate) fn route(draft: &mut Draft<'_>, choice: &Choice, order: &Order, tried: &[Source]) -> Result<Route, Halt> {
    let mut candidates = candidates(draft.policy, choice, order)?;
    // A session for no money is of use only where it leads to later charges.
    candidates.retain(|(account, price)| price.minor() > 0 || choice.purpose_at(account, order) != Purpose::OneTime);
    let alike = candidates.iter().filter(|(_, price)| *price == candidates[0].1).count();
    rank(draft, choice, order, &mut candidates[..alike])?;
    candidates[..alike].sort_by_key(|(account, _)| choice.failing.contains(&account.source.account));
    let mut refusal = Refusal::OverCap;
    for (account, price) in candidates.into_iter().filter(|(account, _)| !tried.contains(&account.source)) {
        if !caps::has_room(draft, account, order, price)? {
            draft.note(Ruling::CapReached);
            continue;
        }
        let slot = match &account.pool {
            Some(pool) => slots::reserve(draft, &account.source, pool, order, price)?,
            None => None,
        };
        if slot.is_some() == account.pool.is_some() {
            let is_by_address = account.pool.as_ref().is_some_and(|pool| pool.matching == Matching::Address);
            return Ok(Route {
                source: account.source.clone(),
                price,
                usage: caps::take(draft, account, order, price)?,
                slot,
                purpose: choice.purpose_at(account, order),
                smallest_part: is_by_address.then(|| account.chargeable_in(price.currency()).min),
            });
        }
        refusal = Refusal::PoolFull;
    }
    Err(refusal.into())
}

fn rank(draft: &Draft<'_>, choice: &Choice, order: &Order, alike: &mut [(&Account, Money)]) -> Result<(), Halt> {
    let routing = &draft.policy.routing;
    match routing.methods.get(&choice.method).unwrap_or(&routing.strategy) {
        Strategy::Ordered => {}
        Strategy::RoundRobin => alike.rotate_left((choice.turn % alike.len() as u64) as usize),
        Strategy::Weighted => {
            // The draw comes from the order's number, so running the rule again gives the same account.
            let mut tickets = alike.iter().scan(0, |sum, (account, _)| {
                *sum += u64::from(account.share.weight.get());
                Some(*sum)
            });
            let total = tickets.clone().last().unwrap_or(1);
            let drawn = Digest::of([order.no.as_str(), &order.sessions.len().to_string()]).number() % total;
            let winner = tickets.position(|up_to| drawn < up_to).unwrap_or(0);
            alike.rotate_left(winner);
        }
        Strategy::LimitAware => {
            let used = |(account, price): &(&Account, Money)| {
                Ok((account.source.account.clone(), caps::millionths_used(draft, account, *price)?.unwrap_or(u64::MAX)))
            };
            let used = alike.iter().map(used).collect::<Result<std::collections::BTreeMap<_, _>, Halt>>()?;
            alike.sort_by_key(|(account, _)| used[&account.source.account]);
        }
    }
    Ok(())
}
