//! WeChat Pay's trade bill: CSV in yuan, with a backtick before each cell and a summary in its last two rows.

use std::{fs::File, time::Duration};

use async_trait::async_trait;
use aws_lc_rs::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY};
use paylatch_domain::model::*;

use super::WechatPay;
use crate::{
    origin_of,
    statements::{
        bill::{self, Bill, Expected, Layout},
        fetching::{Part, Statements, Unfetched},
        sheet::{self, Row, Sheet, SheetError},
    },
    transport::{
        http::{Http, Repeat},
        settings::Endpoint,
    },
};

const TIME: &str = "交易时间";
const MERCHANT: &str = "商户号";
const TRANSACTION: &str = "微信订单号";
const REFERENCE: &str = "商户订单号";
const STATE: &str = "交易状态";
const REFUND: &str = "微信退款单号";
const REQUEST: &str = "商户退款单号";
/// The amounts before coupons, which lower the others. The second name is of the earlier 24-column layout.
const AMOUNT: [&str; 2] = ["订单金额", "总金额"];
const REFUND_AMOUNT: &str = "申请退款金额";
/// The later layout has this column too, and there coupons lower it.
const OLD_REFUND_AMOUNT: &str = "退款金额";
const REFUND_STATE: &str = "退款状态";
const FEE: &str = "手续费";
const COUNT: &str = "总交易单数";

#[async_trait]
impl Statements for WechatPay {
    fn ready_after(&self) -> Duration {
        Duration::from_mins(10 * 60 + 30)
    }

    fn merchant_id(&self) -> Option<&str> {
        Some(self.mch_id.as_str())
    }

    async fn fetch(&self, http: &Http, day: Day, _: Option<&str>) -> Result<Part, Unfetched> {
        let mut url = self.url(&["bill", "tradebill"]);
        url.query_pairs_mut().append_pair("bill_date", &day.to_string()).append_pair("bill_type", "ALL");
        let found = match self.call(http, Repeat::Safe, url, None).await? {
            Err(rejected) if rejected.is("NO_STATEMENT_EXIST") => return Ok(Part::of(Vec::new(), None)),
            Err(rejected) if rejected.is("STATEMENT_CREATING") => return Err(FailureName::StatementNotReady.into()),
            found => found?,
        };
        let link = Endpoint::try_from(found.token("download_url")?)
            .map_err(|_| crate::transport::json::unreadable("download_url"))?;
        let authorization = self.authorization(&reqwest::Method::GET, link.url(), "");
        let mut hash = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
        let signed =
            |request: reqwest::RequestBuilder| request.header("authorization", authorization).header("accept", "*/*");
        let file = http.download(link.url().clone(), signed, |piece| hash.update(piece)).await?;
        // The file is not signed, but the reply that gave its hash was.
        let checked = match found.token("hash_value")?.eq_ignore_ascii_case(&hex::encode(hash.finish())) {
            true => read(file, &Expected { merchant_id: self.merchant_id(), day: Some(day) }),
            false => bill::refuse("does not have the hash that WeChat Pay gave for it"),
        };
        Ok(Part { rows: Box::new(checked.map_err(Unfetched::Refused)?), next: None, balance: None })
    }
}

pub(crate) fn read(file: File, expected: &Expected<'_>) -> Result<Bill, SheetError> {
    let sheet =
        bill::open_sheet(file, &[TIME, MERCHANT, TRANSACTION, REFERENCE, STATE, REFUND, REQUEST, REFUND_STATE])?;
    if sheet.column("退款申请时间").is_some() {
        return bill::refuse("lists only refunds: download the bill of all trades");
    }
    let amount = sheet.one_of(&AMOUNT)?;
    let refund_amount = sheet.one_of(&[if amount == AMOUNT[0] { REFUND_AMOUNT } else { OLD_REFUND_AMOUNT }])?;
    let merchant_id = expected.merchant_id.map(str::to_owned);
    Ok(Bill::new(sheet, Summary { merchant_id, amount, refund_amount, column: None, count: None }, expected.day))
}

struct Summary {
    merchant_id: Option<String>,
    /// This bill's names for the two columns.
    amount: &'static str,
    refund_amount: &'static str,
    /// The column of the count, once the summary's header has been read.
    column: Option<usize>,
    count: Option<usize>,
}

impl Layout for Summary {
    fn read(&mut self, sheet: &Sheet<'_>, row: &Row) -> Result<Option<(Movement, String)>, SheetError> {
        if let Some(column) = self.column.take() {
            let count =
                row.cell(Some(column)).trim_start_matches(['`', '\'']).split('.').next().unwrap_or_default().parse();
            self.count = Some(count.map_err(|_| row.fault(COUNT, "is not a whole number"))?);
            return Ok(None);
        }
        self.column = row.cells.iter().position(|cell| cell == COUNT);
        if self.column.is_some() || sheet.is_header(row) {
            return Ok(None);
        }
        let attempt = bill::id(sheet, row, TRANSACTION)?;
        let named = bill::text(sheet, row, MERCHANT);
        sheet::intact_id(named).map_err(|problem| row.fault(MERCHANT, problem))?;
        if let Some(own) = self.merchant_id.as_ref().filter(|own| *own != named) {
            return Err(row.fault(
                MERCHANT,
                format_args!("is {:.40}, and this account's is {own}", named.escape_debug().to_string()),
            ));
        }
        let order_no = origin_of(Some(bill::text(sheet, row, REFERENCE))).order_no;
        let (what, amount) = match bill::text(sheet, row, STATE).to_uppercase().as_str() {
            "SUCCESS" => (MovementKind::Payment { attempt, order_no, refunded: None, settled: true }, self.amount),
            // A payment at a till was called off. We take no such payments, and it leaves no money to book.
            "REVOKED" => {
                (MovementKind::Payment { attempt, order_no, refunded: None, settled: false }, self.refund_amount)
            }
            "REFUND" => {
                let notice = RefundNotice {
                    order_no,
                    attempt,
                    refund: bill::id(sheet, row, REFUND)?,
                    request: Some(bill::id(sheet, row, REQUEST)?),
                };
                (
                    MovementKind::Refund {
                        lead: notice,
                        settled: bill::text(sheet, row, REFUND_STATE).eq_ignore_ascii_case("SUCCESS"),
                    },
                    self.refund_amount,
                )
            }
            _ => return Err(row.fault(STATE, "is not SUCCESS, REFUND or REVOKED")),
        };
        if bill::text(sheet, row, amount).starts_with('-') {
            return Err(row.fault(amount, "must not be negative"));
        }
        let fee = bill::fee(sheet, row, FEE, amount == self.refund_amount);
        let amount = bill::yuan(sheet, row, amount)?;
        Ok(Some((Movement { what, amount, fee }, bill::text(sheet, row, TIME).to_owned())))
    }

    fn promised(&self) -> Option<usize> {
        self.count
    }
}
