//! Apple's App Store. A purchase is known by its environment and its `originalTransactionId`.

mod api;
mod notifications;
mod purchases;
mod signed;
mod wire;

use async_trait::async_trait;
use paylatch_domain::{model::*, rules::checkout::Opened};
use serde::Deserialize;
use url::Url;

use self::{api::ApiKey, signed::Roots, wire::Environment};
use crate::{
    Callback, Capabilities, Channel, Rejection, SessionRequest, Verified,
    channel::{
        checkup::{self, Checkup, Problem},
        mirrors::{Mirrors, Store, StoreProducts},
    },
    transport::{
        http::Http,
        settings::{Endpoint, Invalid, Several},
    },
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Apple {
    base_url: Endpoint,
    test_base_url: Option<Endpoint>,
    #[serde(default)]
    allow_test_purchases: bool,
    bundle_id: String,
    app_apple_id: u64,
    issuer_id: ShortName,
    key_id: ShortName,
    private_key: ApiKey,
    root_certificates: Several<Roots>,
    products: StoreProducts,
}

#[async_trait]
impl Channel for Apple {
    fn capabilities(&self) -> Capabilities {
        Capabilities { events: &["Version 2 notifications"], ..Capabilities::of(&[RenderType::IapReceipt]) }
    }

    fn check_settings(&self) -> Result<(), Invalid> {
        let has_host = !self.allow_test_purchases || self.test_base_url.is_some();
        Invalid::unless(has_host, "test_base_url", "is needed with allow_test_purchases: give Apple's sandbox host")
    }

    async fn open_session(&self, _: &Http, request: &SessionRequest<'_>) -> Result<Opened, Failure> {
        self.products.open(request.order, |id| id)
    }

    /// Production refuses every key until the app's first release, so the sandbox's answer counts too.
    async fn probe(&self, http: &Http) -> Result<(), Failure> {
        match self.try_key(http, Environment::Production).await {
            Err(failure) if self.may_be_unreleased(&failure) => self.try_key(http, Environment::Sandbox).await,
            result => result,
        }
    }

    fn verify(&self, callback: &Callback<'_>) -> Option<Verified> {
        self.authenticate(callback).ok()
    }

    fn authenticate(&self, callback: &Callback<'_>) -> Result<Verified, Rejection> {
        self.verify_body(callback.body)
    }

    fn checkup(&self) -> Option<&dyn Checkup> {
        Some(self)
    }

    fn mirrors(&self) -> Option<&dyn Mirrors> {
        Some(self)
    }

    fn store(&self) -> Option<&dyn Store> {
        Some(self)
    }
}

#[async_trait]
impl Checkup for Apple {
    fn test_setting(&self) -> Option<&'static str> {
        checkup::test_host(&self.base_url, &["sandbox"])
    }

    async fn examine(&self, http: &Http, _: &Account, _: &Url) -> Vec<Problem> {
        let mut problems = Vec::new();
        if self.test_setting().is_none() && !self.root_certificates.0.iter().any(Roots::has_apples) {
            problems.push(Problem::Failure(
                "root_certificates lacks Apple Root CA - G3, so every receipt is refused".into(),
            ));
        }
        if let Err(failure) = self.try_key(http, Environment::Production).await {
            let detail = format!("production refuses the key ({failure}), as it does until the app's first release");
            problems.push(Problem::Warning(detail));
        }
        if !self.allow_test_purchases {
            problems
                .push(Problem::Warning("allow_test_purchases is off, so App Review's purchases are refused".into()));
        } else if let Err(failure) = self.try_key(http, Environment::Sandbox).await {
            problems
                .push(Problem::Failure(format!("test_base_url fails ({failure}), so no test purchase is confirmed")));
        }
        problems
    }
}
