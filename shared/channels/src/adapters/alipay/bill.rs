//! Alipay's trade bill: a zip that holds a detail and a summary, in GBK, with comments above and below the rows.

use std::{fs::File, time::Duration};

use async_trait::async_trait;
use paylatch_domain::model::*;
use serde_json::json;

use super::{Alipay, refunds};
use crate::{
    origin_of,
    statements::{
        bill::{self, Bill, Expected, Layout, refuse},
        fetching::{Part, Statements, Unfetched},
        sheet::{Row, Sheet, SheetError},
    },
    transport::{http::Http, settings::is_loopback},
};

const TRADE: &str = "支付宝交易号";
const REFERENCE: &str = "商户订单号";
const KIND: &str = "业务类型";
const TIME: &str = "完成时间";
const AMOUNT: &str = "订单金额（元）";
const REQUEST: &str = "退款批次号/请求号";
/// What some bills call [`REQUEST`].
const SHORT_REQUEST: &str = "退款批次号";
const FEE: &str = "服务费（元）";

#[async_trait]
impl Statements for Alipay {
    fn ready_after(&self) -> Duration {
        Duration::from_hours(10)
    }

    fn merchant_id(&self) -> Option<&str> {
        self.seller_id.as_ref().map(ShortName::as_str)
    }

    async fn fetch(&self, http: &Http, day: Day, _: Option<&str>) -> Result<Part, Unfetched> {
        let business = json!({ "bill_type": "trade", "bill_date": day });
        let found = match self.call(http, "alipay.data.dataservice.bill.downloadurl.query", &business, &[]).await? {
            Err(rejected) if rejected.0.to_uppercase().ends_with("NO_BILL_DATA") => {
                return Ok(Part::of(Vec::new(), None));
            }
            // Alipay says this both of a day with no trades and of a bill that is late. Once the next day has ended, we
            // stop waiting.
            Err(rejected) if rejected.0.to_uppercase().ends_with("BILL_NOT_EXIST") => {
                let is_old = http.now() >= day.plus(1).times(crate::transport::china::UTC_OFFSET_HOURS).end;
                return Err(if is_old { Unfetched::Absent } else { FailureName::StatementNotReady.into() });
            }
            found => found?,
        };
        if found.text("bill_download_url").is_none() && found.is("bill_file_code", "EMPTY_DATA_WITH_BILL_FILE") {
            return Ok(Part::of(Vec::new(), None));
        }
        // Alipay gives a plain http link to a file that nothing signs.
        let mut url = found.web_page("bill_download_url")?;
        if !is_loopback(&url) {
            url.set_scheme("https").map_err(|()| crate::transport::json::unreadable("bill_download_url"))?;
        }
        let file = http.download(url, |request| request, |_| {}).await?;
        let bill =
            read(file, &Expected { merchant_id: self.merchant_id(), day: Some(day) }).map_err(Unfetched::Refused)?;
        Ok(Part { rows: Box::new(bill), next: None, balance: None })
    }
}

/// The digits that follow `label`.
fn number_after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.split_once(label)?.1.split(|one: char| !one.is_ascii_digit()).find(|digits| !digits.is_empty())
}

pub(crate) fn read(file: File, expected: &Expected<'_>) -> Result<Bill, SheetError> {
    let sheet = bill::open_sheet(file, &[TRADE, REFERENCE, KIND, TIME, AMOUNT])?;
    let totals = Totals { request: sheet.one_of(&[REQUEST, SHORT_REQUEST])?, payments: None, refunds: None };
    // The account's number is the seller's id with the currency's code after it.
    match (expected.merchant_id, sheet.titles.iter().find_map(|title| number_after(title, "#账号"))) {
        (Some(own), Some(named)) if !named.starts_with(own) => {
            refuse(format_args!("is of the Alipay account {named}, not of {own}"))
        }
        (Some(_), None) => refuse("has lost the line #账号 at its top, which says whose it is"),
        _ => Ok(Bill::new(sheet, totals, expected.day)),
    }
}

struct Totals {
    /// This bill's name for the column of refund numbers.
    request: &'static str,
    payments: Option<usize>,
    refunds: Option<usize>,
}

impl Layout for Totals {
    fn read(&mut self, sheet: &Sheet<'_>, row: &Row) -> Result<Option<(Movement, String)>, SheetError> {
        if let Some(comment) = row.cells.iter().find(|cell| !cell.is_empty()).filter(|cell| cell.starts_with('#')) {
            let count = |label| number_after(comment, label)?.parse().ok();
            self.payments = self.payments.or(count("#交易合计"));
            self.refunds = self.refunds.or(count("#退款合计"));
            return Ok(None);
        }
        if sheet.is_header(row) {
            return Ok(None);
        }
        let attempt = bill::id(sheet, row, TRADE)?;
        let reference = bill::text(sheet, row, REFERENCE);
        let order_no = origin_of(Some(reference)).order_no;
        let is_negative = bill::text(sheet, row, AMOUNT).starts_with('-');
        let what = match bill::text(sheet, row, KIND) {
            "交易" if is_negative => return Err(row.fault(AMOUNT, "is negative, and the row is a payment")),
            "交易" => MovementKind::Payment { attempt, order_no, refunded: None, settled: true },
            "退款" => {
                let column = if bill::text(sheet, row, self.request).is_empty() { REFERENCE } else { self.request };
                let request: RefundRef = bill::id(sheet, row, column)?;
                let refund =
                    refunds::reference(&attempt, request.as_str()).ok_or_else(|| row.fault(column, "is too long"))?;
                MovementKind::Refund {
                    lead: RefundNotice { order_no, attempt, refund, request: Some(request) },
                    settled: true,
                }
            }
            _ => return Err(row.fault(KIND, "is neither 交易 nor 退款")),
        };
        let fee = bill::fee(sheet, row, FEE, matches!(what, MovementKind::Refund { .. }));
        Ok(Some((
            Movement { what, amount: bill::yuan(sheet, row, AMOUNT)?, fee },
            bill::text(sheet, row, TIME).to_owned(),
        )))
    }

    fn promised(&self) -> Option<usize> {
        self.payments?.checked_add(self.refunds?)
    }
}
