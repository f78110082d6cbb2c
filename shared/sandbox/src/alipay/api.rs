//! The simulator's `gateway.do`. Like Alipay, it answers every failure with HTTP 200, and in GBK.

use std::collections::BTreeMap;

use axum::{
    Router,
    extract::{Path, RawQuery, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Redirect, Response},
    routing::{any, get},
};
use encoding_rs::{GBK, UTF_8};
use jiff::civil::DateTime;
use rust_decimal::Decimal;
use serde_json::{Value, json};
use url::form_urlencoded;

use super::{
    Agreement, Alipay, Trade,
    books::{time, yuan},
    deductions,
};
use crate::{MAX_KEPT, Simulator, fits_three_bytes, now_ms, simulator::pages, wall_ms};

const DAY_MS: i64 = 86_400_000;
const INVALID: &str = "ACQ.INVALID_PARAMETER";

type Parameters = BTreeMap<String, String>;
type Answer = Result<Value, &'static str>;

pub(super) fn routes() -> Router<Alipay> {
    Router::new().route("/gateway.do", any(serve)).route("/bills/{date}", get(download))
}

/// In GBK the last two characters end in the bytes of `\` and `}`.
pub(super) fn error(code: &str, sub_code: &str) -> Value {
    json!({ "code": code, "msg": "Business Failed", "sub_code": sub_code, "sub_msg": "业务处理失败 乗亇" })
}

pub(super) fn respond(alipay: &Alipay, method: &str, answer: &Value) -> Response {
    let encoding = if answer["code"] == "10000" { UTF_8 } else { GBK };
    let inner = answer.to_string().replace('/', "\\/");
    let signed = if alipay.books().signs_unescaped { answer.to_string() } else { inner.clone() };
    let sign = alipay.settings.own_key.sign(&encoding.encode(&signed).0);
    let body = format!("{{\"{}_response\":{inner},\"sign\":\"{sign}\"}}", method.replace('.', "_"));
    ([("content-type", format!("text/html;charset={}", encoding.name()))], encoding.encode(&body).0.into_owned())
        .into_response()
}

fn read_time(text: &str) -> Option<i64> {
    let time = DateTime::strptime("%Y-%m-%d %H:%M:%S", text).ok()?;
    Some(jiff::tz::offset(8).to_timestamp(time).ok()?.as_millisecond())
}

fn admit(alipay: &Alipay, query: &str, parameters: &Parameters) -> Result<(), &'static str> {
    let get = |name| parameters.get(name).map_or("", String::as_str);
    let settings = &alipay.settings;
    let signed: Vec<_> =
        parameters.iter().filter(|(name, _)| *name != "sign").map(|(name, value)| format!("{name}={value}")).collect();
    let certified =
        settings.cert_sns.as_ref().is_none_or(|sns| *sns == [get("app_cert_sn"), get("alipay_root_cert_sn")]);
    let checks = [
        (get("app_id") == settings.app_id, "isv.invalid-app-id"),
        (query.to_lowercase().contains("charset=utf-8"), "isv.invalid-charset"),
        (get("sign_type") == "RSA2", "isv.invalid-signature-type"),
        (read_time(get("timestamp")).is_some_and(|at| at.abs_diff(wall_ms()) < 900_000), "isv.invalid-timestamp"),
        (certified, "isv.app-cert-not-exist"),
        (settings.merchant_key.signed(signed.join("&").as_bytes(), get("sign")), "isv.invalid-signature"),
    ];
    checks.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, sub_code)| Err(sub_code))
}

async fn serve(State(alipay): State<Alipay>, RawQuery(query): RawQuery, headers: HeaderMap, body: String) -> Response {
    let query = query.unwrap_or_default();
    let parameters: Parameters = form_urlencoded::parse(format!("{query}&{body}").as_bytes()).into_owned().collect();
    let method = parameters.get("method").map_or("error", String::as_str);
    if let Err(sub_code) = admit(&alipay, &query, &parameters) {
        return respond(&alipay, method, &error("40002", sub_code));
    }
    let business: Value =
        parameters.get("biz_content").and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let pay_page = format!("{}/pay/{}", alipay.url(), business["out_trade_no"].as_str().unwrap_or_default());
    let answer = match method.strip_prefix("alipay.trade.").unwrap_or(method) {
        "alipay.data.dataservice.bill.downloadurl.query" => find_bill(&alipay, &business),
        "precreate" => invite(&alipay, &parameters, &business)
            .map(|()| json!({ "out_trade_no": business["out_trade_no"], "qr_code": pay_page })),
        // An app's order string comes here too, as the SDK on the phone would bring it.
        "page.pay" | "wap.pay" | "app.pay" => {
            return match invite(&alipay, &parameters, &business) {
                _ if pages::is_in_wechat(&headers) => pages::refusal(Alipay::NAME, "WeChat blocks links to Alipay."),
                Ok(()) => Redirect::to(&pay_page).into_response(),
                Err(sub_code) => pages::refusal(Alipay::NAME, sub_code),
            };
        }
        "alipay.user.agreement.page.sign" => return open_signing(&alipay, &parameters, &business),
        "pay" => amount(&business["total_amount"])
            .and_then(|amount| deductions::deduct(&alipay, &business, amount, parameters.get("notify_url"))),
        _ if let Some(action) = method.strip_prefix("alipay.user.agreement.") => {
            deductions::on_agreement(&alipay, action, &business)
        }
        action => on_trade(&alipay, action, &business),
    };
    let accepted = |mut answer: Value| {
        answer["code"] = answer.get("code").cloned().unwrap_or("10000".into());
        answer["msg"] = "Success".into();
        answer
    };
    respond(&alipay, method, &answer.map_or_else(|sub_code| error("40004", sub_code), accepted))
}

fn open_signing(alipay: &Alipay, parameters: &Parameters, business: &Value) -> Response {
    let notify_url = parameters.get("notify_url").map(String::as_str);
    let mut agreement = match Agreement::offer(&alipay.settings.app_id, business, notify_url) {
        Ok(agreement) => agreement,
        Err(sub_code) => return pages::refusal(Alipay::NAME, sub_code),
    };
    agreement.return_url = Some(parameters.get("return_url").cloned().unwrap_or_default());
    let (page, mut books) = (format!("{}/pay/{}", alipay.url(), agreement.external_no), alipay.books());
    if books.agreements.len() < MAX_KEPT
        && books.agreements.iter().all(|other| other.external_no != agreement.external_no)
    {
        books.agreements.push(agreement);
    }
    Redirect::to(&page).into_response()
}

fn find_bill(alipay: &Alipay, business: &Value) -> Answer {
    let date =
        business["bill_date"].as_str().filter(|_| business["bill_type"] == "trade").ok_or("INVAILID_ARGUMENTS")?;
    if alipay.switches().withhold_statements {
        return Err("isp.bill_not_exist");
    }
    let books = alipay.books();
    match books.bill(date) {
        Some(_) => Ok(json!({ "bill_download_url": format!("{}/bills/{date}?at={}", alipay.url(), now_ms()) })),
        // Alipay has both ways of saying that a day had no trade.
        None if books.trades.is_empty() => Err("NO_BILL_DATA"),
        None => Ok(json!({ "bill_file_code": "EMPTY_DATA_WITH_BILL_FILE" })),
    }
}

/// A link lasts 30 seconds.
async fn download(
    State(alipay): State<Alipay>,
    Path(date): Path<String>,
    RawQuery(query): RawQuery,
) -> Result<Vec<u8>, StatusCode> {
    let made_at = query.and_then(|query| query.strip_prefix("at=")?.parse::<i64>().ok());
    made_at.filter(|at| now_ms().saturating_sub(*at) < 30_000).ok_or(StatusCode::FORBIDDEN)?;
    let detail = alipay.books().bill(&date).ok_or(StatusCode::NOT_FOUND)?;
    Ok(alipay.switches().damage(super::zipped(&detail).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?))
}

fn amount(value: &Value) -> Result<Decimal, &'static str> {
    let amount = value.as_str().and_then(|text| text.parse::<Decimal>().ok());
    amount.filter(|amount| amount.scale() <= 2 && *amount > Decimal::ZERO).ok_or(INVALID)
}

fn is_plain_text(text: &str) -> bool {
    text.len() <= 256 && fits_three_bytes(text)
}

fn invite(alipay: &Alipay, parameters: &Parameters, business: &Value) -> Result<(), &'static str> {
    let text = |field: &str| business[field].as_str().ok_or(INVALID);
    let out_trade_no = text("out_trade_no")?;
    let subject = text("subject")?;
    let method = &parameters["method"];
    let amount = amount(&business["total_amount"])?;
    let mut books = alipay.books();
    if let Some(earlier) = books.trade(out_trade_no) {
        return match earlier.status() {
            Some("TRADE_SUCCESS") => Err("ACQ.TRADE_HAS_SUCCESS"),
            Some("TRADE_CLOSED") => Err("ACQ.TRADE_HAS_CLOSE"),
            _ if earlier.amount != amount => Err("ACQ.CONTEXT_INCONSISTENT"),
            _ => Ok(()),
        };
    }
    if amount > Decimal::from(100_000_000) {
        return Err("ACQ.TOTAL_FEE_EXCEED");
    }
    let products: &[&str] = match method.as_str() {
        "alipay.trade.page.pay" => &["FAST_INSTANT_TRADE_PAY"],
        "alipay.trade.wap.pay" => &["QUICK_WAP_WAY"],
        "alipay.trade.app.pay" => &["QUICK_MSECURITY_PAY"],
        _ => &["FACE_TO_FACE_PAYMENT", "QR_CODE_OFFLINE"],
    };
    let expires_at_ms = text("time_expire").map_or(Some(now_ms() + DAY_MS), read_time).ok_or(INVALID)?;
    let sound = products.contains(&text("product_code")?)
        && (1..=64).contains(&out_trade_no.len())
        && out_trade_no.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !subject.contains(['/', '=', '&'])
        && !subject.trim().is_empty()
        && is_plain_text(subject)
        && parameters.get("notify_url").is_none_or(|url| !url.contains('?'))
        && (now_ms()..now_ms() + 15 * DAY_MS).contains(&expires_at_ms)
        && books.trades.len() < MAX_KEPT;
    if !sound {
        return Err(INVALID);
    }
    if let Some(asked) = business.get("agreement_sign_params") {
        let can_sign = method.ends_with("page.pay") || method.ends_with("app.pay");
        let mut agreement =
            Agreement::offer(&alipay.settings.app_id, asked, None).ok().filter(|_| can_sign).ok_or(INVALID)?;
        agreement.trade = Some(out_trade_no.to_owned());
        books.agreements.push(agreement);
    }
    books.trades.push(Trade {
        out_trade_no: out_trade_no.to_owned(),
        app_id: alipay.settings.app_id.clone(),
        method: method.clone(),
        subject: subject.to_owned(),
        amount,
        notify_url: parameters.get("notify_url").cloned(),
        return_url: parameters.get("return_url").cloned(),
        quit_url: text("quit_url").ok().map(str::to_owned),
        // A code can be scanned for two hours at most.
        expires_at_ms: if method.ends_with("precreate") {
            expires_at_ms.min(now_ms() + DAY_MS / 12)
        } else {
            expires_at_ms
        },
        ..Trade::default()
    });
    Ok(())
}

fn on_trade(alipay: &Alipay, action: &str, business: &Value) -> Answer {
    let switches = *alipay.switches();
    let mut books = alipay.books();
    let refusal = books.refund_refusal.or(switches.refuse_refunds.then_some("ACQ.SELLER_BALANCE_NOT_ENOUGH"));
    let trade = books.trade(business["trade_no"].as_str().or(business["out_trade_no"].as_str()).ok_or(INVALID)?);
    let trade = trade.filter(|trade| trade.trade_no.is_some()).ok_or("ACQ.TRADE_NOT_EXIST")?;
    let request = business["out_request_no"].as_str().unwrap_or(&trade.out_trade_no).to_owned();
    let earlier = trade.refunds.iter().find(|(number, ..)| *number == request).cloned();
    let mut answer = json!({});
    let mut notice = None;
    match (action, earlier) {
        ("query", _) => {
            answer = json!({ "trade_status": trade.status(), "total_amount": yuan(trade.amount), "receipt_amount": yuan(trade.amount.trunc()) });
            trade.paid_at_ms.into_iter().for_each(|at| answer["send_pay_date"] = time(at).into());
        }
        ("close", _) if trade.is_payable() => {
            trade.closed = true;
            notice = (trade.method.ends_with("wap.pay") || trade.method.ends_with("app.pay")).then(|| trade.notice());
        }
        ("close", _) => return Err("ACQ.TRADE_STATUS_ERROR"),
        ("refund", Some((_, first, _))) if amount(&business["refund_amount"])? != first => {
            return Err("ACQ.DISCORDANT_REPEAT_REQUEST");
        }
        ("refund", _) if !business["refund_reason"].as_str().is_none_or(is_plain_text) => return Err(INVALID),
        ("refund", None) if let Some(sub_code) = refusal => return Err(sub_code),
        ("refund", earlier) => {
            if earlier.is_none() {
                notice = Some(trade.refund(&request, amount(&business["refund_amount"])?)?);
            }
            answer = json!({ "fund_change": if earlier.is_none() { "Y" } else { "N" }, "refund_fee": yuan(trade.refunded()) });
        }
        ("fastpay.refund.query", Some((_, amount, at))) if now_ms() >= at + i64::from(switches.refund_lag_ms) => {
            answer =
                json!({ "out_request_no": request, "refund_amount": yuan(amount), "refund_status": "REFUND_SUCCESS" });
        }
        ("fastpay.refund.query", _) => {}
        _ => return Err("isv.invalid-method"),
    }
    alipay.dispatch(notice.into_iter().filter(|notice| !notice["notify_url"].is_null()).collect());
    answer["trade_no"] = json!(trade.trade_no);
    answer["out_trade_no"] = json!(trade.out_trade_no);
    if trade.numberless && trade.paid_at_ms.is_none() {
        answer["trade_no"].take();
    }
    Ok(answer)
}
