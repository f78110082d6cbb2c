//! Refunds at Alipay. It gives a refund no id, so ours for it is the trade's number and the request's.

use async_trait::async_trait;
use paylatch_domain::model::*;
use serde_json::json;
use url::Url;

use super::{Alipay, trades::NO_TRADE};
use crate::{Refunds, china, http::Http, json::unreadable};

const REFUSALS: [&str; 8] = [
    "ACQ.SELLER_BALANCE_NOT_ENOUGH",
    "ACQ.REFUND_AMT_NOT_EQUAL_TOTAL",
    "ACQ.REASON_TRADE_REFUND_FEE_ERR",
    "ACQ.TRADE_HAS_FINISHED",
    "ACQ.TRADE_HAS_CLOSE",
    "ACQ.TRADE_STATUS_ERROR",
    "ACQ.TRADE_NOT_ALLOW_REFUND",
    "ACQ.INVALID_PARAMETER",
];

pub(super) fn reference(trade: &AttemptRef, request: &str) -> Option<RefundRef> {
    format!("{trade}:{request}").parse().ok()
}

fn succeeded(trade: &AttemptRef, request: &str, amount: Money) -> Result<RefundFact, Failure> {
    let refund = reference(trade, request).ok_or_else(|| unreadable("out_request_no"))?;
    let (attempt, refund_no) = (trade.clone(), request.parse().ok());
    Ok(RefundFact { attempt, refund, refund_no, amount, result: RefundResult::Succeeded })
}

impl Alipay {
    /// `None` may mean that it was never received, that it failed, or that it is too early to tell.
    async fn look_up(&self, http: &Http, trade: &AttemptRef, request: &str) -> Result<Option<RefundFact>, Failure> {
        let business = json!({ "trade_no": trade, "out_request_no": request });
        let found = self.call(http, "alipay.trade.fastpay.refund.query", &business, &[]).await??;
        if !found.is("refund_status", "REFUND_SUCCESS") {
            return Ok(None);
        }
        succeeded(trade, request, found.major("refund_amount", Some(china::yuan())).map_err(unreadable)?).map(Some)
    }
}

#[async_trait]
impl Refunds for Alipay {
    async fn send(&self, http: &Http, payout: &Payout, _: &Url) -> Result<RefundAnswer, Failure> {
        let Refund { attempt, no, amount, .. } = &payout.refund;
        let mut business =
            json!({ "trade_no": attempt, "out_request_no": no, "refund_amount": amount.major().to_string() });
        if let Some(reason) = &payout.reason {
            business["refund_reason"] = reason.as_str().into();
        }
        let reply = self.call(http, "alipay.trade.refund", &business, &[]).await?;
        // Its `refund_fee` is the trade's running total, so the amount is the one that we asked for.
        if reply.as_ref().is_ok_and(|reply| reply.is("fund_change", "Y")) {
            return succeeded(attempt, no.as_str(), *amount).map(RefundAnswer::Made);
        }
        match (self.look_up(http, attempt, no.as_str()).await?, reply) {
            (Some(made), _) => Ok(RefundAnswer::Made(made)),
            // A query may not show a refund for ten seconds, so a refusal could be the work of our own last try.
            (None, Err(rejected))
                if REFUSALS.contains(&rejected.0.as_str()) && (payout.tried_for.is_none() || payout.has_had_time()) =>
            {
                Ok(RefundAnswer::Refused(rejected.0.parse().ok()))
            }
            (None, Err(rejected)) => Err(rejected.into()),
            (None, Ok(_)) => Err(FailureName::RefundUnconfirmed.into()),
        }
    }

    async fn find(&self, http: &Http, lead: &RefundLead) -> Result<RefundFact, Failure> {
        let request = lead.request.as_ref().map_or("", RefundRef::as_str);
        match self.look_up(http, &lead.attempt, request).await {
            Err(failure) if failure == FailureName::ChannelRefused.with_code(NO_TRADE) => {
                Err(FailureName::RefundUnconfirmed.into())
            }
            found => Ok(found?.ok_or(FailureName::RefundUnconfirmed)?),
        }
    }
}
