//! Charging under an agreement. A charge keeps one `out_trade_no`, which Alipay pays at most once, and its trade is looked
//! up before it is made and after.

use std::time::Duration;

use async_trait::async_trait;
use paylatch_domain::model::*;
use serde_json::json;
use url::Url;

use super::{
    Alipay,
    agreements::{self, DATE},
    api::{MAX_TEXT_BYTES, Rejected},
};
use crate::{
    Closing, Mandates,
    transport::{china, http::Http, json::unreadable},
};

const MIN_DAYS: u16 = 7;
/// How long after a payment its agreement is still looked for.
const SIGNING_LAG: Duration = Duration::from_hours(1);
/// How long a deduction that may have been sent can take to show.
const TRADE_LAG: Duration = Duration::from_hours(1);
/// Alipay closes a deduction that it has been unable to make for this long.
const TRADE_LIFE: &str = "1d";

fn decline(kind: DeclineKind, code: &str) -> Decline {
    Decline { kind, code: code.to_lowercase().parse().ok() }
}

/// `None` for a refusal that is our own fault, or that leaves the outcome open.
fn decline_of(Rejected(code): &Rejected) -> Option<Decline> {
    let code = code.trim_start_matches("ACQ.");
    let kind = match code {
        "BUYER_BALANCE_NOT_ENOUGH"
        | "BUYER_BANKCARD_BALANCE_NOT_ENOUGH"
        | "NO_PAYMENT_INSTRUMENTS_AVAILABLE"
        | "PAYMENT_FAIL" => DeclineKind::Soft,
        "AGREEMENT_NOT_EXIST"
        | "AGREEMENT_INVALID"
        | "AGREEMENT_STATUS_NOT_NORMAL"
        | "CYCLE_PAY_TOTAL_FEE_EXCEED"
        | "CYCLE_PAY_TOTAL_TIMES_EXCEED" => DeclineKind::Hard,
        "CYCLE_PAY_DATE_NOT_MATCH" => DeclineKind::NeedsBuyer,
        _ => return None,
    };
    Some(decline(kind, code))
}

fn start_of(date: &str) -> Option<Timestamp> {
    china::read_time(&format!("{} 00:00:00", date.get(..10)?))
}

impl Alipay {
    /// Moves a date that has passed, as it has after free days or a free period. Gives the new one, unless Alipay refuses.
    async fn postpone(&self, http: &Http, agreement_no: &MandateRef) -> Result<Option<Timestamp>, Failure> {
        let date = agreements::monthly_date(http.now());
        let business =
            json!({ "agreement_no": agreement_no, "deduct_time": date, "memo": "The paid period was extended" });
        let moved = self.call(http, "alipay.user.agreement.executionplan.modify", &business, &[]).await?;
        Ok(moved.ok().and_then(|_| start_of(&date)))
    }

    async fn deduct(
        &self,
        http: &Http,
        charge: &PreparedCharge,
        notify_url: &Url,
    ) -> Result<Option<Rejected>, Failure> {
        let ChargeRequest { mandate, order_no, amount, subject, .. } = &*charge.request;
        let subject = china::plain_text(&subject.replace(['/', '=', '&'], " "), MAX_TEXT_BYTES);
        let business = json!({
            "out_trade_no": charge.session.reference,
            "total_amount": amount.major().to_string(),
            "subject": subject.unwrap_or(order_no.to_string()),
            "product_code": self.terms()?.product_code,
            "agreement_params": { "agreement_no": mandate.reference },
            "timeout_express": TRADE_LIFE,
        });
        match self.call(http, "alipay.trade.pay", &business, &[("notify_url", notify_url.as_str())]).await {
            Err(failure) if failure == FailureName::ChannelRefused.with_code("10003") => Ok(None),
            answer => Ok(answer?.err()),
        }
    }
}

#[async_trait]
impl Mandates for Alipay {
    fn limits(&self) -> Option<MandateLimits> {
        Some(MandateLimits { max_charge: self.agreements.as_ref()?.max_charge()?, min_days: MIN_DAYS })
    }

    /// The payment and the agreement are separate results, and the buyer may have refused the second.
    async fn saved_by(
        &self,
        http: &Http,
        source: &Source,
        session: &SessionHandle,
    ) -> Result<Option<Mandate>, Failure> {
        let (terms, reference) = (self.terms()?, session.reference.as_str());
        let is_alone = agreements::is_signing_alone(reference);
        let number = if is_alone { reference.to_owned() } else { agreements::number_beside(reference) };
        if let Some(agreement) = self.agreement_by_our_number(http, terms, &number).await? {
            return Ok(Some(Mandate {
                source: source.clone(),
                reference: agreement.id("agreement_no").ok_or_else(|| unreadable("agreement_no"))?,
                holder: None,
                label: None,
                window_ms: Some(terms.window.0.as_millis() as u64),
            }));
        }
        let paid_at =
            self.trade(http, "out_trade_no", reference).await?.and_then(|trade| trade.status?.success()?.paid_at);
        match paid_at.is_some_and(|at| http.now() < at + SIGNING_LAG) {
            true => Err(FailureName::StillWaiting.with_code("agreement")),
            false => Ok(None),
        }
    }

    /// Alipay's own dates count, since they can be days away from ours.
    async fn prepare(&self, http: &Http, request: &ChargeRequest) -> Result<Result<SessionRef, Decline>, Failure> {
        let Mandate { reference, window_ms, .. } = &request.mandate;
        let Some(agreement) = self.agreement(http, &json!({ "agreement_no": reference })).await? else {
            return Ok(Err(decline(DeclineKind::Hard, "agreement_not_exist")));
        };
        let quota = agreement.major("single_quota", Some(china::yuan())).ok();
        if quota.is_some_and(|quota| quota.minor() < request.amount.minor()) {
            return Ok(Err(decline(DeclineKind::Hard, "above_agreed_amount")));
        }
        let today = start_of(&china::write_time(http.now(), DATE));
        let mut due = agreement.text("next_deduct_time").and_then(|date| start_of(&date)).or(today);
        if due < today {
            due = self.postpone(http, reference).await?;
        }
        Ok(match due.map(|due| due - Duration::from_millis(window_ms.unwrap_or_default())) {
            None => Err(decline(DeclineKind::NeedsBuyer, "window_missed")),
            Some(opens_at) if http.now() < opens_at => {
                Err(decline(DeclineKind::TooEarly(opens_at), "before_agreed_date"))
            }
            Some(_) => Ok(format!("{}_c{}", request.order_no, request.serial).parse().map_err(unreadable)?),
        })
    }

    async fn charge(&self, http: &Http, charge: &PreparedCharge, callback_url: &Url) -> Result<ChargeAnswer, Failure> {
        let look_up = async || self.trade(http, "out_trade_no", charge.session.reference.as_str()).await;
        let (mut trade, mut refusal) = (look_up().await?, None);
        if trade.is_none() && charge.is_wanted {
            refusal = self.deduct(http, charge, callback_url).await?;
            trade = look_up().await?;
        }
        // A refused deduction may leave its trade open, and that must not be paid once the buyer has been asked instead.
        let is_open = |trade: &AttemptAnswer| trade.status == Some(Status::ActionRequired);
        if trade.as_ref().is_some_and(is_open) && (refusal.is_some() || !charge.is_wanted) {
            self.close(http, &charge.session).await?;
            trade = look_up().await?;
        }
        match (trade, refusal) {
            (Some(trade), _) if is_open(&trade) => {
                Ok(ChargeAnswer::Made(AttemptAnswer { status: Some(Status::Pending), ..trade }))
            }
            (Some(trade), _) if !matches!(trade.status, Some(Status::Failed(_))) => Ok(ChargeAnswer::Made(trade)),
            (trade, Some(refusal)) => Ok(ChargeAnswer::Declined(decline_of(&refusal).ok_or(refusal)?, trade)),
            (None, None) if http.now() < charge.started_at + TRADE_LAG => {
                Err(FailureName::StillWaiting.with_code("trade"))
            }
            _ if !charge.is_wanted => Ok(ChargeAnswer::Void),
            (Some(closed), None) => {
                Ok(ChargeAnswer::Declined(decline(DeclineKind::Soft, "trade_closed"), Some(closed)))
            }
            (None, None) => Err(FailureName::SuccessUnconfirmed.into()),
        }
    }

    async fn release(&self, http: &Http, mandate: &Mandate) -> Result<(), Failure> {
        match self
            .call(http, "alipay.user.agreement.unsign", &json!({ "agreement_no": mandate.reference }), &[])
            .await?
        {
            Err(rejected) if !agreements::is_gone(&rejected) => Err(rejected.into()),
            _ => Ok(()),
        }
    }
}
