//! USDT on TRON, watched through TronGrid. It holds no key, so it cannot close an address or send a refund.

mod address;
mod receipts;
mod scan;
mod statement;
mod trongrid;

use std::{collections::BTreeSet, num::NonZeroU32, time::Duration};

use async_trait::async_trait;
use paylatch_domain::{model::*, rules::checkout::Opened};
use serde::Deserialize;

use self::{address::TronAddress, scan::Reading};
use crate::{
    Callback, Capabilities, Channel, SessionRequest, Verified, Watching,
    channel::checkup::{self, Checkup},
    statements::fetching::Statements,
    transport::{
        http::Http,
        json::unreadable,
        settings::{Endpoint, Invalid, Secret, Span},
    },
};

const MAINNET_HOST: &str = "api.trongrid.io";
const MAINNET_CONTRACT: &str = "TR7NHqjeKQxGTCi8q8ZY4pL8otSzgjLj6t";
/// Where orders are matched by address, a pass reads only those in use. Otherwise it reads them all, in one scan.
const MAX_OWN_ADDRESSES: usize = 1000;
/// The most that a buyer may be asked to add, to make the amount unique: 10 USDT.
const MAX_EXTRA_MINOR: u64 = 10_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Usdt {
    base_url: Endpoint,
    api_key: Option<Secret>,
    calls_per_second: Option<NonZeroU32>,
    /// Held while a call waits for its turn, so that a scan and a statement share one pace.
    #[serde(skip)]
    turn: tokio::sync::Mutex<()>,
    contract: TronAddress,
    #[serde(default)]
    matching: Matching,
    addresses: Vec<TronAddress>,
    /// Still watched, and no longer given out.
    #[serde(default)]
    retired_addresses: Vec<TronAddress>,
    amount_step: Option<Amount>,
    amount_steps: Option<NonZeroU32>,
    dust_below: Option<Amount>,
    hold: Option<Span>,
    index_lag: Option<Span>,
}

/// An amount of USDT, in minor units.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct Amount(NonZeroU32);

impl TryFrom<String> for Amount {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let read = || u32::try_from(Money::from_major(&text, Currency::Usdt).ok()?.minor()).ok()?.try_into().ok();
        read().map(Self).ok_or("must be an amount from \"0.000001\" to \"4000\"")
    }
}

impl Usdt {
    fn watched(&self) -> impl Iterator<Item = &TronAddress> {
        self.addresses.iter().chain(&self.retired_addresses)
    }

    fn smallest_minor(&self) -> u64 {
        self.dust_below.map_or(1_000_000, |dust| dust.0.get().into())
    }

    fn is_dust(&self, minor: u64) -> bool {
        minor < self.smallest_minor()
    }
}

#[async_trait]
impl Channel for Usdt {
    fn capabilities(&self) -> Capabilities {
        Capabilities { several_attempts: true, ..Capabilities::of(&[RenderType::CryptoAddress]) }
    }

    fn check_settings(&self) -> Result<(), Invalid> {
        let (watched, pool): (Vec<_>, _) = (self.watched().collect(), self.pool());
        let most = if self.matching == Matching::Address { MAX_OWN_ADDRESSES } else { ADDRESSES_PER_SCAN };
        Invalid::unless(
            !self.addresses.is_empty() && watched.len() <= most,
            "addresses",
            "must list 1 to 20 addresses, retired ones included, or up to 1,000 with matching = \"address\"",
        )?;
        let distinct = watched.iter().map(|address| address.as_str()).collect::<BTreeSet<_>>().len() == watched.len();
        Invalid::unless(distinct, "addresses", "names an address twice, retired ones included")?;
        Invalid::unless(
            !watched.contains(&&self.contract),
            "addresses",
            "holds the token's contract: give your wallets",
        )?;
        // Addresses look the same on every network, and test tokens are free, so the contract must match the network.
        let host = self.base_url.url().host_str().unwrap_or_default();
        let paired =
            !host.ends_with(".trongrid.io") || (host == MAINNET_HOST) == (self.contract.as_str() == MAINNET_CONTRACT);
        Invalid::unless(
            paired,
            "contract",
            &format!("is of another network than base_url: {MAINNET_HOST} goes with {MAINNET_CONTRACT}"),
        )?;
        let extra = u64::from(pool.step_minor.get()) * u64::from(pool.steps.get());
        Invalid::unless(
            extra <= MAX_EXTRA_MINOR,
            "amount_steps",
            "times amount_step must be at most 10 USDT: lower one",
        )
    }

    fn takes(&self, currency: Currency) -> bool {
        currency == Currency::Usdt
    }

    fn check_price(&self, price: Money) -> Result<(), &'static str> {
        if self.is_dust(price.minor()) { Err("raise it, or lower the account's dust_below") } else { Ok(()) }
    }

    fn chargeable(&self, currency: Currency) -> Chargeable {
        let any = Chargeable::any(currency);
        Chargeable { min: Money::new(self.smallest_minor(), currency).unwrap_or(any.min), ..any }
    }

    /// The commit that opened the session has reserved its slot, and there is nobody to call.
    async fn open_session(&self, _: &Http, request: &SessionRequest<'_>) -> Result<Opened, Failure> {
        let Slot { address, amount } = request.session.slot.clone().ok_or(FailureName::NotConfigured)?;
        let reference: SessionRef = request.own_reference().parse().map_err(unreadable)?;
        let render = Render::CryptoAddress { address: address.to_string(), amount, provider_ref: reference.clone() };
        Ok(Opened { reference, render, expires_at: Some(request.order.deadline_of(request.session)) })
    }

    fn verify(&self, _: &Callback<'_>) -> Option<Verified> {
        None
    }

    fn checkup(&self) -> Option<&dyn Checkup> {
        Some(self)
    }

    fn statements(&self) -> Option<&dyn Statements> {
        Some(self)
    }

    fn watching(&self) -> Option<&dyn Watching> {
        Some(self)
    }
}

impl Checkup for Usdt {
    fn test_setting(&self) -> Option<&'static str> {
        if self.contract.as_str() == MAINNET_CONTRACT {
            checkup::test_host(&self.base_url, &[])
        } else {
            Some("contract")
        }
    }
}

#[async_trait]
impl Watching for Usdt {
    fn pool(&self) -> Pool {
        Pool {
            matching: self.matching,
            addresses: self.addresses.iter().map(|address| address.text.clone()).collect(),
            retired: self.retired_addresses.iter().map(|address| address.text.clone()).collect(),
            step_minor: self.amount_step.map_or(const { NonZeroU32::new(100).unwrap() }, |step| step.0),
            steps: self.amount_steps.unwrap_or(const { NonZeroU32::new(999).unwrap() }),
            hold: self.hold.map_or(7 * DAY, |hold| hold.0),
            index_lag: self.index_lag.map_or(Duration::from_mins(1), |lag| lag.0),
        }
    }

    /// A scan that met a failure is still worth recording if it read something new. The next one meets the failure again.
    async fn scan(&self, http: &Http, request: &ScanRequest) -> Result<Scan, Failure> {
        let Reading { scan, failure, .. } = self.read_chain(http, request).await?;
        match failure {
            Some(failure) if scan.transactions.iter().all(|one| one.transfers.is_none()) => Err(failure),
            _ => Ok(scan),
        }
    }
}
