//! Alipay's mainland open platform, over `gateway.do` with RSA2. Our reference for a session is its `out_trade_no`,
//! and the attempt is its `trade_no`.

mod agreements;
mod api;
mod bill;
mod deductions;
mod notices;
mod refunds;
mod trades;

use async_trait::async_trait;
use paylatch_domain::{model::*, rules::checkout::Opened};
use serde::Deserialize;
use url::Url;

use crate::{
    Acknowledgement, Callback, Capabilities, Channel, Closing, Mandates, Queries, Refunds, Rejection, SessionRequest,
    Verified,
    channel::{
        browser::{Browser, InBrowser},
        checkup::{self, Checkup, Problem},
        refusal,
    },
    statements::fetching::Statements,
    transport::{
        china,
        http::Http,
        keys::{Certificates, PrivateKey, PublicKey},
        settings::{Endpoint, Invalid, Several},
    },
};

pub(crate) use self::bill::read as read_bill;

const MAX_FEN: u64 = 10_000_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Alipay {
    base_url: Endpoint,
    app_id: ShortName,
    seller_id: Option<ShortName>,
    private_key: PrivateKey,
    /// Keys or certificates. A notice names no key, so each is tried.
    alipay_public_keys: Several<PublicKey>,
    /// Giving these two turns on certificate mode.
    app_cert: Option<Certificates>,
    alipay_root_cert: Option<Certificates>,
    #[serde(default)]
    qr_product: QrProduct,
    /// With this, a subscription signs an agreement, under which we charge its renewals.
    agreements: Option<agreements::Terms>,
}

#[derive(Default, Deserialize, serde::Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum QrProduct {
    #[default]
    FaceToFacePayment,
    QrCodeOffline,
}

#[async_trait]
impl Channel for Alipay {
    fn capabilities(&self) -> Capabilities {
        let render_types = &[RenderType::Qr, RenderType::Redirect, RenderType::SdkHandoff];
        Capabilities { utc_offset_hours: china::UTC_OFFSET_HOURS, ..Capabilities::of(render_types) }
    }

    fn check_settings(&self) -> Result<(), Invalid> {
        let own = self.alipay_public_keys.0.iter().any(|key| self.private_key.pairs_with(key));
        Invalid::unless(!own, "alipay_public_keys", "holds your application's own public key: give Alipay's")?;
        self.agreements.iter().try_for_each(agreements::Terms::check)?;
        match (&self.app_cert, &self.alipay_root_cert) {
            (None, None) => Ok(()),
            (Some(own), Some(roots)) => {
                Invalid::unless(own.is_of(&self.private_key), "app_cert", "is not the certificate of private_key")?;
                let are_roots = roots.0.iter().any(|root| root.signed_with_rsa) && !roots.is_of(&self.private_key);
                Invalid::unless(are_roots, "alipay_root_cert", "is not Alipay's root bundle, alipayRootCert.crt")
            }
            _ => Err(Invalid::new("app_cert", "goes with alipay_root_cert: give both, or neither")),
        }
    }

    fn takes(&self, currency: Currency) -> bool {
        currency == china::yuan()
    }

    fn check_price(&self, price: Money) -> Result<(), &'static str> {
        if price.minor() <= MAX_FEN { Ok(()) } else { Err("keep it to 100 million yuan") }
    }

    fn chargeable(&self, currency: Currency) -> Chargeable {
        Chargeable { max_minor: MAX_FEN, ..Chargeable::any(currency) }
    }

    async fn open_session(&self, http: &Http, request: &SessionRequest<'_>) -> Result<Opened, Failure> {
        match self.agreements.as_ref().filter(|_| request.session.price.minor() == 0) {
            Some(terms) => self.open_signing(terms, request),
            None => self.create_trade(http, request).await,
        }
    }

    fn failure_kind(&self, failure: &Failure) -> FailureKind {
        let code = failure.code.as_ref().map_or("", ErrorCode::as_str).trim_start_matches("unsigned.");
        // The second is Alipay's own spelling.
        let passing = ["SYSTEM_ERROR", "unknow-error", "call-limited"];
        match code {
            "ACQ.TOTAL_FEE_EXCEED" => FailureKind::AmountTooLarge,
            _ if code.starts_with("isp.") || passing.iter().any(|end| code.ends_with(end)) => FailureKind::Temporary,
            _ if code.starts_with("isv.") => FailureKind::Permanent,
            _ => refusal::usual_kind(failure),
        }
    }

    fn verify(&self, callback: &Callback<'_>) -> Option<Verified> {
        self.authenticate(callback).ok()
    }

    fn authenticate(&self, callback: &Callback<'_>) -> Result<Verified, Rejection> {
        self.verify_notice(callback.body)
    }

    /// With any other body, Alipay sends the notice again.
    fn acknowledge(&self, _: &str) -> Acknowledgement {
        Acknowledgement { content_type: "text/plain", body: "success".to_owned() }
    }

    fn rejection(&self) -> Option<Acknowledgement> {
        Some(Acknowledgement { content_type: "text/plain", body: "fail".to_owned() })
    }

    fn in_browser(&self) -> &dyn InBrowser {
        self
    }

    fn checkup(&self) -> Option<&dyn Checkup> {
        Some(self)
    }

    fn queries(&self) -> Option<&dyn Queries> {
        Some(self)
    }

    fn statements(&self) -> Option<&dyn Statements> {
        Some(self)
    }

    fn closing(&self) -> Option<&dyn Closing> {
        Some(self)
    }

    fn mandates(&self) -> Option<&dyn Mandates> {
        self.agreements.as_ref().map(|_| self as _)
    }

    fn refunds(&self) -> Option<&dyn Refunds> {
        Some(self)
    }
}

impl InBrowser for Alipay {
    /// WeChat blocks Alipay's links.
    fn works_in(&self, browser: Browser, render_type: RenderType) -> bool {
        browser != Browser::Wechat && matches!(render_type, RenderType::Qr | RenderType::Redirect)
    }

    /// The cashier for desktops is itself mostly a QR code. One that signs an agreement has no other form.
    fn is_for_desktop(&self, render: &Render) -> bool {
        let suits_phone = |url: &String| url.contains("method=alipay.trade.wap.pay") || url.contains("sign_scene");
        !matches!(render, Render::Redirect { url } if suits_phone(url))
    }

    fn code_works_on_own_screen(&self) -> bool {
        true
    }
}

#[async_trait]
impl Checkup for Alipay {
    fn test_setting(&self) -> Option<&'static str> {
        checkup::test_host(&self.base_url, &["alipaydev.com"])
    }

    async fn examine(&self, http: &Http, _: &Account, _: &Url) -> Vec<Problem> {
        let Some(terms) = &self.agreements else { return Vec::new() };
        let failure = self.agreement_by_our_number(http, terms, "Pdoctor").await.err();
        let problem =
            |failure| format!("agreements cannot be looked up ({failure}): check the contract and its three codes");
        failure.map(problem).map(Problem::Failure).into_iter().collect()
    }
}

impl Alipay {
    fn signed_by_alipay(&self, message: &[u8], signature: &[u8]) -> bool {
        self.alipay_public_keys.0.iter().any(|key| key.verifies(message, signature))
    }
}
