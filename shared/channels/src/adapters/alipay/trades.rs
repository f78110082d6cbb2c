//! Opening, querying and closing a trade.

use std::time::Duration;

use async_trait::async_trait;
use paylatch_domain::{model::*, rules::checkout::Opened};
use serde_json::json;

use super::{
    Alipay, agreements,
    api::{self, Rejected, TIME},
};
use crate::{
    Closing, Queries, SessionRequest, origin_of,
    transport::{
        china,
        http::Http,
        json::{Object, unreadable},
    },
};

const SHORTEST: Duration = Duration::from_mins(2);
const LONGEST_QR: Duration = Duration::from_hours(2);
const LONGEST: Duration = Duration::from_hours(14 * 24);
/// How long after its `time_expire` we still look for a trade that does not exist.
const MARGIN: Duration = Duration::from_mins(5);
const MAX_QUIT_URL_BYTES: usize = 400;
pub(super) const NO_TRADE: &str = "ACQ.TRADE_NOT_EXIST";

impl Alipay {
    pub(super) async fn create_trade(&self, http: &Http, request: &SessionRequest<'_>) -> Result<Opened, Failure> {
        let on_phone = request.client.is_on(&agreements::PHONES);
        let terms = self.agreements.as_ref().filter(|_| request.session.purpose == Purpose::SavesMandate);
        let (method, product, longest) = match request.render_type {
            RenderType::Qr => ("alipay.trade.precreate", json!(self.qr_product), LONGEST_QR),
            RenderType::SdkHandoff => ("alipay.trade.app.pay", json!("QUICK_MSECURITY_PAY"), LONGEST),
            // The cashier for phones cannot sign an agreement.
            _ if on_phone && terms.is_none() => ("alipay.trade.wap.pay", json!("QUICK_WAP_WAY"), LONGEST),
            _ => ("alipay.trade.page.pay", json!("FAST_INSTANT_TRADE_PAY"), LONGEST),
        };
        let reference = request.own_reference();
        let expires_at = request.deadline_within(SHORTEST, longest);
        let name = request.order.subject.replace(['/', '=', '&'], " ");
        let mut business = json!({
            "out_trade_no": reference,
            "total_amount": request.session.price.major().to_string(),
            "subject": china::subject(&name, request.order, api::MAX_TEXT_BYTES),
            "product_code": product,
            "time_expire": china::write_time(expires_at, TIME),
        });
        if let Some(terms) = terms {
            business["agreement_sign_params"] = terms.to_sign(request, &agreements::number_beside(&reference))?;
            business["agreement_sign_params"]["sign_notify_url"] = request.callback_url.as_str().into();
        }
        // Without it, a buyer on a phone who does not pay has no way back.
        if method == "alipay.trade.wap.pay" && request.cancel_url.len() <= MAX_QUIT_URL_BYTES {
            business["quit_url"] = request.cancel_url.into();
        }
        let notify_url = ("notify_url", request.callback_url.as_str());
        let render = match request.render_type {
            RenderType::Qr => {
                Render::Qr { content: self.call(http, method, &business, &[notify_url]).await??.token("qr_code")? }
            }
            RenderType::SdkHandoff => {
                let order_string = api::encode(&self.signed(method, &business, &[notify_url]));
                Render::SdkHandoff {
                    sdk: "alipay".to_owned(),
                    params: [("order_string".to_owned(), order_string)].into(),
                }
            }
            _ => {
                let parameters = self.signed(method, &business, &[notify_url, ("return_url", request.return_url)]);
                Render::Redirect { url: self.gateway_with(&parameters).into() }
            }
        };
        Ok(Opened { reference: reference.parse().map_err(unreadable)?, render, expires_at: Some(expires_at) })
    }

    /// `None` until the buyer scans or logs in, and for a while after that, when Alipay gives a status and no number.
    pub(super) async fn trade(&self, http: &Http, field: &str, id: &str) -> Result<Option<AttemptAnswer>, Failure> {
        if agreements::is_signing_alone(id) {
            return self.signing(http, id).await;
        }
        match self.call(http, "alipay.trade.query", &json!({ field: id }), &[]).await? {
            Err(Rejected(code)) if code == NO_TRADE => Ok(None),
            Ok(found) if found.text("trade_no").is_none() && is_unpaid(&found) => Ok(None),
            found => answer(&found?).map(Some).map_err(unreadable),
        }
    }
}

fn is_unpaid(trade: &Object) -> bool {
    trade.is("trade_status", "WAIT_BUYER_PAY")
        || (trade.is("trade_status", "TRADE_CLOSED") && trade.text("send_pay_date").is_none())
}

fn answer(trade: &Object) -> Result<AttemptAnswer, Flaw> {
    let paid_at = trade.text("send_pay_date").and_then(|text| china::read_time(&text));
    // Discounts lower the other amounts, and refunds are counted against this one.
    let collected = trade.major("total_amount", Some(china::yuan()));
    let success = collected.map(|collected| Status::Succeeded(Success { priced: None, collected, paid_at }));
    let (status, refunded) = match trade.text("trade_status").as_deref() {
        Some("WAIT_BUYER_PAY") => (Some(Status::ActionRequired), Refunded::Nothing),
        Some("TRADE_SUCCESS" | "TRADE_FINISHED") => (Some(success?), Refunded::Nothing),
        // Closed means never paid, or paid and refunded in full. Only the time of payment tells which.
        Some("TRADE_CLOSED") if paid_at.is_some() => (Some(success?), Refunded::Fully),
        Some("TRADE_CLOSED") => (Some(Status::Failed("closed".parse().ok())), Refunded::Nothing),
        _ => (None, Refunded::Nothing),
    };
    let origin = origin_of(trade.text("out_trade_no").as_deref());
    let attempt = trade.id("trade_no").ok_or(Flaw::MissingId)?;
    Ok(AttemptAnswer { origin, attempt, created_at: Some(Timestamp(0)), status, refunded })
}

#[async_trait]
impl Queries for Alipay {
    async fn session(&self, http: &Http, session: &SessionHandle) -> Result<SessionAnswer, Failure> {
        let too_late = http.now() > session.expires_at + MARGIN;
        let trade = self.trade(http, "out_trade_no", session.reference.as_str()).await?;
        let (ending, progress) = match trade.as_ref().map(|trade| &trade.status) {
            Some(Some(Status::Succeeded(_))) => (Some(EndingKind::Completed), Progress::Paid),
            Some(Some(Status::Failed(_))) => (Some(EndingKind::Expired), Progress::Unpaid),
            Some(_) => (None, Progress::Unpaid),
            None => (too_late.then_some(EndingKind::Expired), Progress::Unpaid),
        };
        let (origin, current_attempt) = trade.map(|trade| (trade.origin, trade.attempt)).unzip();
        Ok(SessionAnswer { origin: origin.unwrap_or_default(), ending, progress, current_attempt })
    }

    async fn attempt(&self, http: &Http, attempt: &AttemptRef) -> Result<Option<AttemptAnswer>, Failure> {
        self.trade(http, "trade_no", attempt.as_str()).await
    }

    async fn attempts(&self, http: &Http, session: &SessionHandle) -> Result<Vec<AttemptAnswer>, Failure> {
        Ok(Vec::from_iter(self.trade(http, "out_trade_no", session.reference.as_str()).await?))
    }
}

#[async_trait]
impl Closing for Alipay {
    /// This must never use `alipay.trade.cancel`, which refunds a paid trade. A code that nobody has scanned cannot be
    /// closed, and stays payable until it expires.
    async fn close(&self, http: &Http, session: &SessionHandle) -> Result<(), Failure> {
        // Nor can an invitation to sign. An agreement that comes too late is unsigned.
        if agreements::is_signing_alone(session.reference.as_str()) {
            return Ok(());
        }
        match self.call(http, "alipay.trade.close", &json!({ "out_trade_no": session.reference }), &[]).await? {
            Err(rejected) if rejected.0 != NO_TRADE && self.session(http, session).await?.ending.is_none() => {
                Err(rejected.into())
            }
            _ => Ok(()),
        }
    }
}
