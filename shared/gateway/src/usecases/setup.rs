//! Finding what is wrong with how the gateway and its accounts are set up.

use paylatch_channels::checkup::Problem;
use paylatch_domain::model::*;

use crate::{Error, Gateway, StatusIndex, config::is_loopback};

/// Shorter than this, a secret can be guessed.
const MIN_SECRET_BYTES: usize = 16;
/// How many recent events are searched for an account's latest.
const EVENTS_SEARCHED: usize = 50;

impl Gateway {
    /// What looks wrong in the config and the catalogue.
    pub(crate) fn warnings(&self, products: &[Product]) -> Vec<String> {
        let config = &self.config;
        let policy = &self.config.policy;
        let secrets = config.admin_token.iter().chain(config.systems.iter().map(|system| &system.secret));
        let is_weak = secrets.flat_map(|secrets| secrets.iter()).any(|secret| secret.len() < MIN_SECRET_BYTES);
        let is_local = config.public_url.as_ref().is_none_or(|url| is_loopback(url.url()));
        let is_taken =
            |price: &Money| policy.accounts.iter().any(|one| one.enabled && one.currencies.contains(&price.currency()));
        let is_in_a_store = |sku: &Sku| {
            let mut sources = policy.accounts.iter().filter(|one| one.enabled).filter_map(|one| one.mirroring.as_ref());
            sources.any(|source| source.is_store() && source.product(sku, false).is_some())
        };
        let unsellable: Vec<_> = products
            .iter()
            .filter(|product| !product.prices.iter().any(is_taken) && !is_in_a_store(&product.sku))
            .filter(|product| !product.open_price.iter().any(|range| is_taken(&range.min)))
            .take(5)
            .map(|product| product.sku.as_str())
            .collect();
        let checks = [
            (is_local, "public_url is on this machine, where no real channel can call back".to_owned()),
            (
                !policy.has_desk && !policy.has_pager,
                "[alerts] has no URL, so nobody is told of a case, a failed task, a dispute or an outage: set desk_url and pager_url".to_owned(),
            ),
            (
                policy.has_desk && !policy.has_pager,
                "[alerts] has no pager_url, so nobody is told of a failed task: set it, with its pager_format"
                    .to_owned(),
            ),
            (
                !policy.has_desk && policy.has_pager,
                "[alerts] has no desk_url, so nobody is told of a new dispute: set it, with its desk_format".to_owned(),
            ),
            (config.systems.is_empty(), "there is no [[systems]] table, so nobody is told of a payment".to_owned()),
            (config.allow_unsigned_orders, "allow_unsigned_orders is on, so anyone can create orders".to_owned()),
            (is_weak, format!("admin_token or a system's secret is under {MIN_SECRET_BYTES} characters")),
            (
                !is_local && config.pay_page.support_url.is_none() && config.pay_page.support_email.is_none(),
                "[pay_page] has no support_url or support_email, so a buyer with a problem cannot reach you".to_owned(),
            ),
            (products.is_empty(), "the catalogue has no active product".to_owned()),
            (!unsellable.is_empty(), format!("no enabled account takes any currency of {}", unsellable.join(", "))),
        ];
        let general = checks.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning);
        let in_public = policy.accounts.iter().filter(|account| account.enabled && !is_local);
        let general = general.chain(policy.accounts.iter().flat_map(|account| unknown_skus(account, products)));
        general.chain(in_public.flat_map(|account| self.warnings_in_public(account))).collect()
    }

    /// What is wrong with the account only because real buyers can reach the gateway.
    fn warnings_in_public(&self, account: &Account) -> Vec<String> {
        let checkup = self.config.channel(&account.source).ok().and_then(|channel| channel.checkup());
        let Some((checkup, public_url)) = checkup.zip(self.config.public_url.as_ref()) else { return Vec::new() };
        let id = &account.source.account;
        let for_testing = checkup.test_setting().map(|setting| {
            format!("the {setting} of {id} is for testing, so anyone can pay an order with no real money")
        });
        let objection = checkup.objection_to(account, public_url.url()).map(|objection| format!("{id}: {objection}"));
        for_testing.into_iter().chain(objection).collect()
    }

    /// What would fail later at an account whose credentials work.
    pub(crate) async fn examine(&self, account: &Account) -> Result<Vec<Problem>, Error> {
        let checkup = self.config.channel(&account.source).ok().and_then(|channel| channel.checkup());
        let Some((checkup, callback_url)) = checkup.zip(self.config.callback_url(&account.source).ok()) else {
            return Ok(Vec::new());
        };
        let mut problems = checkup.examine(&self.http, account, &callback_url).await;
        let recent =
            self.list(&[StatusIndex { kind: Kind::Event, status: "processed" }], None, EVENTS_SEARCHED).await?;
        let latest = recent.items.iter().filter_map(Event::within).find(|event| event.source == account.source);
        let shown = latest.and_then(|event| checkup.problem_with_event(event.type_name.as_ref()?));
        problems.extend(shown.map(|detail| Problem::Failure(detail.to_owned())).filter(|one| !problems.contains(one)));
        Ok(problems)
    }
}

/// A purchase of such a product would be paid for, and could not be booked.
fn unknown_skus(account: &Account, products: &[Product]) -> Option<String> {
    let skus = account.mirroring.as_ref()?.products.iter().map(|mapped| &mapped.sku);
    let unknown: Vec<_> =
        skus.filter(|sku| products.iter().all(|product| product.sku != **sku)).map(Sku::as_str).take(5).collect();
    let id = &account.source.account;
    (!unknown.is_empty())
        .then(|| format!("{id} maps a product to {}, which is not an active product", unknown.join(", ")))
}
