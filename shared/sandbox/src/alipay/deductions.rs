//! The calls that concern an agreement once it is signed, and the payer's own unsigning.

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    routing::{get, post},
};
use rust_decimal::Decimal;
use serde_json::{Value, json};

use super::{
    Alipay, Trade,
    agreements::{AgreementState, PRODUCTS},
};
use crate::{DeclineCode, MAX_KEPT, Simulator, new_number, now_ms};

const TRADE_LIFE_MS: i64 = 86_400_000;

type Answer = Result<Value, &'static str>;

pub(super) fn routes() -> Router<Alipay> {
    let list = async |State(alipay): State<Alipay>| Json(alipay.books().agreements.clone());
    let unsign = async |State(alipay): State<Alipay>, Path(no): Path<String>| {
        on_agreement(&alipay, "unsign", &json!({ "agreement_no": no })).map(Json).map_err(|_| StatusCode::NOT_FOUND)
    };
    Router::new().route("/agreements", get(list)).route("/agreements/{no}/unsign", post(unsign))
}

pub(super) fn on_agreement(alipay: &Alipay, action: &str, business: &Value) -> Answer {
    let mut books = alipay.books();
    let missing = if action == "query" { "USER_AGREEMENT_NOT_EXIST" } else { "AGREEMENT_NOT_EXIST" };
    let agreement = books.agreements.iter_mut().rfind(|one| one.is_meant(business)).ok_or(missing)?;
    match action {
        "query" => return Ok(agreement.answer()),
        "unsign" => alipay.dispatch(vec![agreement.turn(AgreementState::Unsigned)]),
        "executionplan.modify" => agreement.postpone(&business["deduct_time"])?,
        _ => return Err("isv.invalid-method"),
    }
    Ok(json!({}))
}

/// A deduction that is declined leaves its trade open, which is the worst that Alipay is thought to do. With the decline
/// code `try_again_later` it is pending, until somebody pays it in the dashboard.
pub(super) fn deduct(alipay: &Alipay, business: &Value, amount: Decimal, notify_url: Option<&String>) -> Answer {
    let switches = *alipay.switches();
    let mut books = alipay.books();
    let (out_trade_no, subject) =
        business["out_trade_no"].as_str().zip(business["subject"].as_str()).ok_or("ACQ.INVALID_PARAMETER")?;
    if !PRODUCTS.iter().any(|product| business["product_code"] == *product) || books.trades.len() >= MAX_KEPT {
        return Err("ACQ.ACCESS_FORBIDDEN");
    }
    if let Some(earlier) = books.trade(out_trade_no) {
        return Err(if earlier.paid_at_ms.is_some() { "ACQ.TRADE_HAS_SUCCESS" } else { "ACQ.TRADE_STATUS_ERROR" });
    }
    let is_named = |one: &&mut super::Agreement| one.is_meant(&business["agreement_params"]);
    let agreement = books.agreements.iter_mut().rfind(is_named).ok_or("ACQ.AGREEMENT_NOT_EXIST")?;
    agreement.allows(amount)?;
    agreement.trade = Some(out_trade_no.to_owned());
    let mut trade = Trade {
        out_trade_no: out_trade_no.to_owned(),
        trade_no: Some(new_number("20260101")),
        app_id: alipay.settings.app_id.clone(),
        method: "alipay.trade.pay".to_owned(),
        subject: subject.to_owned(),
        amount,
        notify_url: notify_url.cloned(),
        expires_at_ms: now_ms() + TRADE_LIFE_MS,
        ..Trade::default()
    };
    if switches.decline_charges.is_none() {
        let notice = trade.pay(amount);
        alipay.dispatch(Vec::from_iter(notify_url.map(|_| notice)));
        agreement.follow_payment();
    }
    let answer = json!({ "out_trade_no": out_trade_no, "trade_no": trade.trade_no });
    books.trades.push(trade);
    match switches.decline_charges {
        Some(DeclineCode("try_again_later")) => Ok(json!({ "code": "10003" })),
        Some(_) => Err("ACQ.BUYER_BALANCE_NOT_ENOUGH"),
        None if switches.lose_charge_replies => Ok(json!({ "code": "20000", "sub_code": "isp.unknow-error" })),
        None => Ok(answer),
    }
}
