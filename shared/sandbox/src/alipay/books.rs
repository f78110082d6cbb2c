//! The simulator's record of trades, and their notices.

use rust_decimal::Decimal;
use serde_json::{Value, json};

use super::agreements::Agreement;
use crate::{beijing, new_number, now_ms};

#[derive(Debug, Default)]
pub struct Books {
    pub trades: Vec<Trade>,
    pub agreements: Vec<Agreement>,
    /// Every new refund is refused with this `sub_code`.
    pub refund_refusal: Option<&'static str>,
    /// Replies are signed before their `/` is escaped, and not after.
    pub signs_unescaped: bool,
    /// Bills head the column of refund numbers 退款批次号.
    pub short_refund_column: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Trade {
    pub out_trade_no: String,
    /// `None` until the buyer scans or logs in. Until then Alipay knows no such trade.
    pub trade_no: Option<String>,
    pub app_id: String,
    pub method: String,
    pub subject: String,
    pub amount: Decimal,
    pub notify_url: Option<String>,
    pub return_url: Option<String>,
    /// Where a buyer on a phone goes who leaves without paying.
    pub quit_url: Option<String>,
    pub expires_at_ms: i64,
    pub paid_at_ms: Option<i64>,
    pub closed: bool,
    /// Until it is paid, answers give its status and no `trade_no`.
    pub numberless: bool,
    /// By request number, with their times.
    pub refunds: Vec<(String, Decimal, i64)>,
}

pub(super) fn time(ms: i64) -> String {
    beijing(ms).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

pub(super) fn yuan(amount: Decimal) -> String {
    format!("{amount:.2}")
}

impl Books {
    /// By either of its numbers.
    pub fn trade(&mut self, id: &str) -> Option<&mut Trade> {
        self.trades.iter_mut().rfind(|trade| trade.out_trade_no == id || trade.trade_no.as_deref() == Some(id))
    }
}

impl Trade {
    pub(super) fn is_payable(&self) -> bool {
        self.paid_at_ms.is_none() && !self.closed && now_ms() < self.expires_at_ms
    }

    pub(super) fn refunded(&self) -> Decimal {
        self.refunds.iter().map(|(_, amount, _)| amount).sum()
    }

    pub(super) fn status(&self) -> Option<&'static str> {
        self.trade_no.as_ref().map(|_| match self.paid_at_ms {
            Some(_) if self.refunded() < self.amount => "TRADE_SUCCESS",
            None if self.is_payable() => "WAIT_BUYER_PAY",
            _ => "TRADE_CLOSED",
        })
    }

    pub(super) fn pay(&mut self, amount: Decimal) -> Value {
        self.amount = amount;
        self.paid_at_ms = Some(now_ms());
        self.notice()
    }

    /// Its notice looks like the payment's, and gives only the running total.
    pub(super) fn refund(&mut self, request: &str, amount: Decimal) -> Result<Value, &'static str> {
        if self.status() != Some("TRADE_SUCCESS") {
            return Err("ACQ.TRADE_STATUS_ERROR");
        }
        if amount <= Decimal::ZERO || amount.normalize().scale() > 2 || amount > self.amount - self.refunded() {
            return Err("ACQ.REFUND_AMT_NOT_EQUAL_TOTAL");
        }
        self.refunds.push((request.to_owned(), amount, now_ms()));
        let mut notice = self.notice();
        notice["out_biz_no"] = request.into();
        notice["refund_fee"] = yuan(self.refunded()).into();
        notice["gmt_refund"] = format!("{}.320", time(now_ms())).into();
        Ok(notice)
    }

    /// With the URL that it goes to. Null fields are left out.
    pub fn notice(&self) -> Value {
        json!({
            "notify_url": self.notify_url,
            "notify_id": new_number("2026010100222"),
            "notify_type": "trade_status_sync",
            "notify_time": time(now_ms()),
            "charset": "utf-8",
            "version": "1.0",
            "app_id": self.app_id,
            "seller_id": "2088000000000001",
            "buyer_logon_id": "buy***@example.com",
            "out_trade_no": self.out_trade_no,
            "trade_no": self.trade_no,
            "trade_status": self.status(),
            "subject": self.subject,
            "body": "",
            "total_amount": yuan(self.amount),
            // As if Alipay had given a discount.
            "buyer_pay_amount": yuan(self.amount.trunc()),
            // It comes on notices that are about no refund too.
            "refund_fee": "0.00",
            "gmt_payment": self.paid_at_ms.map(time),
        })
    }
}
