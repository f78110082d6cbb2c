//! Starting and reading refunds.

use paylatch_domain::{
    model::*,
    rules::{
        billing::ending,
        refunds::requested::{self, RefundRequest},
    },
};

use super::acting::Deed;
use crate::{Error, Gateway};

impl Gateway {
    pub async fn start_refund(&self, caller: &Caller, request: &RefundRequest) -> Result<Refund, Error> {
        self.act(&self.refund_deed(request), |draft| requested::request(draft, caller, request)).await
    }

    /// The same, and ends the order's subscription in the same commit.
    pub async fn refund_and_end(&self, caller: &Caller, request: &RefundRequest) -> Result<Refund, Error> {
        self.act(&self.refund_deed(request), |draft| ending::refund_and_end(draft, caller, request)).await
    }

    fn refund_deed(&self, request: &RefundRequest) -> Deed {
        let deed = self.deed(AuditAction::Refund, &request.order_no).of(Subject::Order(request.order_no.clone()));
        deed.because(request.reason.as_deref())
    }

    pub async fn refund(&self, refund_no: &RefundNo) -> Result<Refund, Error> {
        let Some(Claim { holder: Holder::Ours(order_no, _), .. }) =
            self.table.record(&ClaimKey::refund_no(refund_no)).await?
        else {
            return Err(Refusal::RefundNotFound.into());
        };
        Ok(self.order(&order_no).await?.refund(refund_no).cloned().ok_or(Refusal::RefundNotFound)?)
    }
}
