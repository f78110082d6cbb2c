//! Signing an agreement: beside a payment, or alone for an order of zero.
//!
//! Our number for it may hold only letters and digits. One that is signed alone begins with `S`, and is also the session's
//! reference and its attempt's. One that is signed beside a payment begins with `P`.

use std::time::Duration;

use paylatch_domain::{model::*, rules::checkout::Opened};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Alipay, api::Rejected};
use crate::{
    SessionRequest, origin_of,
    transport::{
        china,
        http::Http,
        json::{Object, unreadable},
        settings::{Invalid, Span},
    },
};

pub(super) const DATE: &str = "%Y-%m-%d";
pub(super) const PHONES: [&str; 5] = ["mobile", "ios", "android", "h5", "wap"];
const SHORTEST_SIGNING: Duration = Duration::from_mins(2);
const LAST_DAY_OF_EVERY_MONTH: u32 = 28;

/// What the merchant's contract with Alipay says.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Terms {
    sign_scene: String,
    personal_product_code: ShortName,
    pub product_code: ShortName,
    /// How long before its date a deduction may be made.
    pub window: Span,
    /// The most that one may take, in yuan.
    max_charge: String,
}

fn number(kind: char, reference: &str) -> String {
    format!("{kind}{}", &Digest::of([reference]).as_str()[1..])
}

pub(super) fn number_beside(out_trade_no: &str) -> String {
    number('P', out_trade_no)
}

pub(super) fn is_signing_alone(reference: &str) -> bool {
    reference.starts_with('S') && !reference.contains('_')
}

/// To the core, a signing is a payment of nothing.
pub(super) fn as_payment(number: &str, paid_at: Option<Timestamp>) -> Result<AttemptAnswer, Flaw> {
    let status = Some(Status::Succeeded(Success { priced: None, collected: Money::zero(china::yuan()), paid_at }));
    let attempt = number.parse().map_err(|_| Flaw::MissingId)?;
    Ok(AttemptAnswer {
        origin: origin_of(Some(number)),
        attempt,
        created_at: Some(Timestamp(0)),
        status,
        refunded: Refunded::Nothing,
    })
}

/// The first date from this time on that every month has.
pub(super) fn monthly_date(mut time: Timestamp) -> String {
    while china::write_time(time, "%d").parse().is_ok_and(|day: u32| day > LAST_DAY_OF_EVERY_MONTH) {
        time = time + DAY;
    }
    china::write_time(time, DATE)
}

pub(super) fn is_gone(Rejected(code): &Rejected) -> bool {
    code.ends_with("AGREEMENT_NOT_EXIST") && !code.contains("MERCHANT")
}

impl Terms {
    pub(super) fn max_charge(&self) -> Option<Money> {
        Money::from_major(&self.max_charge, china::yuan()).ok().filter(|amount| amount.minor() > 0)
    }

    pub(super) fn check(&self) -> Result<(), Invalid> {
        let has_scene = self.sign_scene.contains('|') && self.sign_scene != "DEFAULT|DEFAULT";
        Invalid::unless(has_scene, "agreements.sign_scene", "must be your contract's, such as INDUSTRY|DIGITAL_MEDIA")?;
        Invalid::unless(
            self.max_charge().is_some(),
            "agreements.max_charge",
            "must be an amount of yuan, such as \"100\"",
        )
    }

    /// The first deduction is dated at the end of the time that this order pays for.
    pub(super) fn to_sign(&self, request: &SessionRequest<'_>, number: &str) -> Result<Value, Failure> {
        let link = request.order.billing.as_ref().ok_or(FailureName::NotConfigured.with_code("plan"))?;
        let price =
            Money::find(&link.plan.totals, china::yuan()).ok_or(FailureName::NotConfigured.with_code("price"))?;
        let start = link.follows.map_or(request.now, |end| end.max(request.now));
        let first = if link.role == OrderRole::NewMandate { start } else { link.length.after(start, 1) };
        let Interval { count, unit } = link.plan.every;
        let (period_type, period, date) = match unit {
            CalendarUnit::Day => ("DAY", count, china::write_time(first, DATE)),
            CalendarUnit::Week => ("DAY", 7 * count, china::write_time(first, DATE)),
            CalendarUnit::Month => ("MONTH", count, monthly_date(first)),
            CalendarUnit::Year => ("MONTH", 12 * count, monthly_date(first)),
        };
        let in_app = request.render_type == RenderType::SdkHandoff || request.client.is_on(&PHONES);
        Ok(json!({
            "product_code": self.product_code,
            "personal_product_code": self.personal_product_code,
            "sign_scene": self.sign_scene,
            "external_agreement_no": number,
            "access_params": { "channel": if in_app { "ALIPAYAPP" } else { "QRCODE" } },
            "period_rule_params": {
                "period_type": period_type,
                "period": period,
                "execute_time": date,
                "single_amount": price.major().to_string(),
            },
        }))
    }
}

impl Alipay {
    pub(super) fn terms(&self) -> Result<&Terms, Failure> {
        self.agreements.as_ref().ok_or(FailureName::NotConfigured.with_code("agreements"))
    }

    pub(super) fn open_signing(&self, terms: &Terms, request: &SessionRequest<'_>) -> Result<Opened, Failure> {
        let (number, expires_at) =
            (number('S', &request.own_reference()), request.deadline_within(SHORTEST_SIGNING, DAY));
        let mut business = terms.to_sign(request, &number)?;
        business["effect_time"] = expires_at.since(request.now).as_secs().into();
        let urls = [("notify_url", request.callback_url.as_str()), ("return_url", request.return_url)];
        let url = self.gateway_with(&self.signed("alipay.user.agreement.page.sign", &business, &urls)).into();
        Ok(Opened {
            reference: number.parse().map_err(unreadable)?,
            render: Render::Redirect { url },
            expires_at: Some(expires_at),
        })
    }

    /// `None` unless it is in force. Alipay does not tell one that was never signed from one that has been unsigned.
    pub(super) async fn agreement(&self, http: &Http, by: &Value) -> Result<Option<Object>, Failure> {
        match self.call(http, "alipay.user.agreement.query", by, &[]).await? {
            Err(rejected) if is_gone(&rejected) => Ok(None),
            found => Ok(Some(found?).filter(|agreement| agreement.is("status", "NORMAL"))),
        }
    }

    pub(super) async fn agreement_by_our_number(
        &self,
        http: &Http,
        terms: &Terms,
        number: &str,
    ) -> Result<Option<Object>, Failure> {
        let (product, scene) = (&terms.personal_product_code, &terms.sign_scene);
        self.agreement(
            http,
            &json!({ "personal_product_code": product, "sign_scene": scene, "external_agreement_no": number }),
        )
        .await
    }

    pub(super) async fn signing(&self, http: &Http, number: &str) -> Result<Option<AttemptAnswer>, Failure> {
        let agreement = self.agreement_by_our_number(http, self.terms()?, number).await?;
        let signed_at = |agreement: Object| china::read_time(&agreement.text("sign_time")?);
        agreement.map(|agreement| as_payment(number, signed_at(agreement)).map_err(unreadable)).transpose()
    }
}
