//! Agreements for periodic deductions, under the rules from before 2026: at most 100 yuan, once a period, and from five
//! days before the agreed date up to that date.

use jiff::{Span, civil::Date};
use rust_decimal::Decimal;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{beijing, new_number, now_ms};

const WINDOW_DAYS: i64 = 5;
const MAX_YUAN: i64 = 100;
const INVALID: &str = "ACQ.INVALID_PARAMETER";
pub(super) const PRODUCTS: [&str; 2] = ["GENERAL_WITHHOLDING", "CYCLE_PAY_AUTH"];

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AgreementState {
    Offered,
    Signed,
    Unsigned,
}

#[derive(Debug, Clone, Serialize)]
pub struct Agreement {
    pub agreement_no: String,
    pub external_no: String,
    pub state: AgreementState,
    #[serde(skip)]
    pub(super) signed_at_ms: i64,
    /// The trade whose payment signs it, or else the deduction that was last begun.
    #[serde(skip)]
    pub(super) trade: Option<String>,
    #[serde(skip)]
    pub(super) return_url: Option<String>,
    /// What its notices repeat, with where they go. That is also taken for the application's gateway address.
    #[serde(skip)]
    common: Value,
    #[serde(skip)]
    period: Span,
    #[serde(skip)]
    due: Date,
    #[serde(skip)]
    single_amount: Decimal,
}

fn today() -> Date {
    beijing(now_ms()).date()
}

fn date_for(period: Span, text: &Value) -> Option<Date> {
    text.as_str()?.parse().ok().filter(|date: &Date| *date >= today() && (period.get_months() == 0 || date.day() <= 28))
}

impl Agreement {
    pub(super) fn offer(app_id: &str, asked: &Value, notify_url: Option<&str>) -> Result<Self, &'static str> {
        let rule = &asked["period_rule_params"];
        let count = rule["period"].as_i64().filter(|count| (1..=3660).contains(count)).ok_or(INVALID)?;
        let period = match rule["period_type"].as_str() {
            Some("DAY") if count >= 7 => Span::new().days(count),
            Some("MONTH") => Span::new().months(count),
            _ => return Err(INVALID),
        };
        let is_plain = |no: &&str| (1..=32).contains(&no.len()) && no.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let external_no = asked["external_agreement_no"].as_str().filter(is_plain).ok_or(INVALID)?;
        let single_amount: Decimal =
            rule["single_amount"].as_str().and_then(|text| text.parse().ok()).ok_or(INVALID)?;
        let is_sound = asked["personal_product_code"] == "CYCLE_PAY_AUTH_P"
            && asked["sign_scene"].as_str().is_some_and(|scene| scene.starts_with("INDUSTRY|"))
            && asked["access_params"]["channel"].is_string()
            && single_amount > Decimal::ZERO
            && single_amount <= MAX_YUAN.into();
        Ok(Self {
            agreement_no: new_number("2026"),
            external_no: external_no.to_owned(),
            state: AgreementState::Offered,
            signed_at_ms: 0,
            trade: None,
            return_url: None,
            common: json!({
                "notify_url": asked["sign_notify_url"].as_str().or(notify_url),
                "app_id": app_id,
                "personal_product_code": asked["personal_product_code"],
                "sign_scene": asked["sign_scene"],
            }),
            due: date_for(period, &rule["execute_time"]).filter(|_| is_sound).ok_or(INVALID)?,
            period,
            single_amount,
        })
    }

    /// Gives the notice.
    pub(super) fn turn(&mut self, state: AgreementState) -> Value {
        self.state = state;
        let (kind, status, time_field) = match state {
            AgreementState::Signed => ("dut_user_sign", "NORMAL", "sign_time"),
            _ => ("dut_user_unsign", "UNSIGN", "unsign_time"),
        };
        self.signed_at_ms = now_ms();
        let time = beijing(now_ms()).strftime("%Y-%m-%d %H:%M:%S").to_string();
        let mut notice = self.common.clone();
        let fields = [
            ("notify_id", new_number("2026010100222")),
            ("notify_type", kind.into()),
            ("notify_time", time.clone()),
            (time_field, time),
            ("status", status.into()),
            ("charset", "GBK".into()),
            ("agreement_no", self.agreement_no.clone()),
            ("external_agreement_no", self.external_no.clone()),
        ];
        fields.into_iter().for_each(|(name, value)| notice[name] = value.into());
        notice
    }

    pub(super) fn is_meant(&self, by: &Value) -> bool {
        let is_by_ours = by["external_agreement_no"] == self.external_no
            && ["personal_product_code", "sign_scene"].iter().all(|field| by[field] == self.common[field]);
        self.state == AgreementState::Signed && (by["agreement_no"] == self.agreement_no || is_by_ours)
    }

    pub(super) fn answer(&self) -> Value {
        json!({
            "agreement_no": self.agreement_no,
            "external_agreement_no": self.external_no,
            "status": "NORMAL",
            "sign_time": beijing(self.signed_at_ms).strftime("%Y-%m-%d %H:%M:%S").to_string(),
            "single_quota": self.single_amount.to_string(),
            "next_deduct_time": self.due.to_string(),
        })
    }

    pub(super) fn postpone(&mut self, date: &Value) -> Result<(), &'static str> {
        self.due = date_for(self.period, date).filter(|date| *date > self.due).ok_or("INVALID_PARAMETER")?;
        Ok(())
    }

    pub(super) fn allows(&self, amount: Decimal) -> Result<(), &'static str> {
        if amount > self.single_amount {
            return Err("ACQ.CYCLE_PAY_SINGLE_FEE_EXCEED");
        }
        let window = self.due.saturating_sub(Span::new().days(WINDOW_DAYS))..=self.due;
        if window.contains(&today()) { Ok(()) } else { Err("ACQ.CYCLE_PAY_DATE_NOT_MATCH") }
    }

    /// Its trade has been paid. Gives the notice, if that signs it.
    pub(super) fn follow_payment(&mut self) -> Option<Value> {
        self.trade = None;
        if self.state == AgreementState::Offered {
            return Some(self.turn(AgreementState::Signed));
        }
        self.due = self.due.saturating_add(self.period);
        None
    }
}
