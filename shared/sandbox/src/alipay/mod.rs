//! A simulator of Alipay's `gateway.do` and its notices.

mod agreements;
mod api;
mod bill;
mod books;
mod deductions;

use std::sync::{Arc, Mutex, MutexGuard};

pub use agreements::{Agreement, AgreementState};
use axum::{Router, response::Response};
pub use bill::zipped;
pub use books::{Books, Trade};
use encoding_rs::{Encoding, UTF_8};
use rust_decimal::Decimal;
use serde_json::Value;
use url::form_urlencoded::byte_serialize;

use crate::{Act, Charge, Letter, Line, Rsa, Sale, Sent, Simulator, lock, new_number};

#[derive(Debug, Clone)]
pub struct Settings {
    pub url: String,
    pub app_id: String,
    /// Only its public half is used.
    pub merchant_key: Rsa,
    pub own_key: Rsa,
    /// In certificate mode: the `app_cert_sn` and `alipay_root_cert_sn` that a request must bear.
    pub cert_sns: Option<[String; 2]>,
}

#[derive(Clone)]
pub struct Alipay {
    settings: Arc<Settings>,
    books: Arc<Mutex<Books>>,
    line: Line,
}

impl Alipay {
    pub fn new(settings: Settings) -> Self {
        Self { settings: settings.into(), books: Arc::default(), line: Line::default() }
    }

    /// What has really happened.
    pub fn books(&self) -> MutexGuard<'_, Books> {
        lock(&self.books)
    }
}

impl Simulator for Alipay {
    const NAME: &str = "Alipay";

    fn line(&self) -> &Line {
        &self.line
    }

    fn url(&self) -> &str {
        &self.settings.url
    }

    fn api(&self) -> Router<Self> {
        api::routes().merge(deductions::routes())
    }

    fn outage(&self, throttled: bool) -> Response {
        let (code, sub_code) =
            if throttled { ("40005", "isv.app-call-limited") } else { ("20000", "isp.unknow-error") };
        api::respond(self, "error", &api::error(code, sub_code))
    }

    fn sales(&self) -> Vec<Sale> {
        let sale = |trade: &Trade| Sale {
            id: trade.out_trade_no.clone(),
            reference: trade.out_trade_no.clone(),
            subject: trade.subject.clone(),
            amount: trade.amount,
            currency: "CNY".to_owned(),
            refunded: trade.refunded(),
            refund_ids: Vec::new(),
            status: trade.status().unwrap_or("not scanned").to_owned(),
            declined: false,
            acts: match trade.status() {
                Some("TRADE_SUCCESS") => vec![Act::Refund],
                _ if trade.is_payable() => vec![Act::Pay, Act::Underpay, Act::Decline, Act::Challenge],
                _ => Vec::new(),
            },
            success_url: trade.return_url.clone(),
            cancel_url: trade.quit_url.clone().or(trade.return_url.clone()),
        };
        let signing = |agreement: &Agreement| Sale {
            id: agreement.external_no.clone(),
            reference: agreement.external_no.clone(),
            subject: "Agreement for periodic deductions".to_owned(),
            currency: "CNY".to_owned(),
            status: format!("{:?}", agreement.state).to_lowercase(),
            acts: Vec::from_iter((agreement.state == AgreementState::Offered).then_some(Act::Pay)),
            success_url: agreement.return_url.clone(),
            ..Sale::default()
        };
        let books = self.books();
        let alone = books.agreements.iter().filter(|agreement| agreement.return_url.is_some());
        books.trades.iter().map(sale).chain(alone.map(signing)).collect()
    }

    fn charges(&self) -> Vec<Charge> {
        let charge = |trade: &Trade| Some(Charge::in_yuan(&trade.out_trade_no, trade.amount, trade.paid_at_ms?));
        self.books().trades.iter().filter_map(charge).collect()
    }

    /// A decline shows only in the buyer's app: the trade goes on waiting.
    fn carry_out(&self, sale: &Sale, act: Act, amount: Decimal) -> Option<Vec<Value>> {
        let mut books = self.books();
        let is_its = |one: &&mut Agreement| one.external_no == sale.id || one.trade.as_ref() == Some(&sale.id);
        let agreement = books.agreements.iter_mut().rfind(is_its).filter(|_| act == Act::Pay);
        let signed = Vec::from_iter(agreement.and_then(Agreement::follow_payment));
        let Some(trade) = books.trade(&sale.id) else { return Some(signed) };
        trade.trade_no.get_or_insert_with(|| new_number("20260101"));
        match act {
            Act::Pay => Some([vec![trade.pay(trade.amount)], signed].concat()),
            Act::Underpay => Some(vec![trade.pay((trade.amount / Decimal::TWO).trunc())]),
            Act::PayAmount => Some(vec![trade.pay(amount)]),
            Act::Refund => trade.refund(&new_number("dashboard"), amount).ok().map(|notice| vec![notice]),
            _ => Some(Vec::new()),
        }
    }

    /// In the notice's own `charset`.
    fn seal(&self, event: &Value) -> Option<Letter> {
        let charset = event["charset"].as_str()?;
        let encoding = Encoding::for_label(charset.as_bytes()).unwrap_or(UTF_8);
        let mut fields: Vec<_> = event.as_object()?.iter().filter(|(name, _)| *name != "notify_url").collect();
        fields.sort_by_key(|(name, _)| *name);
        let mut fields: Vec<_> =
            fields.into_iter().filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))).collect();
        let text = fields.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("&");
        let sign = self.settings.own_key.sign(&encoding.encode(&text).0);
        fields.extend([("sign_type", "RSA2"), ("sign", &sign)]);
        fields.reverse();
        let escaped = |value| byte_serialize(&encoding.encode(value).0).collect::<String>();
        let body =
            fields.iter().map(|(name, value)| format!("{name}={}", escaped(value))).collect::<Vec<_>>().join("&");
        let headers = vec![("Content-Type", format!("application/x-www-form-urlencoded; charset={charset}"))];
        Some(Letter { url: event["notify_url"].as_str()?.to_owned(), headers, body: body.into_bytes() })
    }

    fn is_acknowledged(sent: &Sent) -> bool {
        sent.status == 200 && sent.reply == "success"
    }
}
