//! Alipay's notices: a form, signed over its decoded bytes, which may be GBK.

use std::collections::BTreeMap;

use encoding_rs::{Encoding, UTF_8};
use paylatch_domain::model::*;
use percent_encoding::percent_decode;

use super::{Alipay, agreements, refunds};
use crate::{Rejection, Verified, origin_of, transport::china};

/// A real notice has about forty fields.
const MAX_FIELDS: usize = 200;

struct Notice(BTreeMap<Vec<u8>, Vec<u8>>);

impl Notice {
    /// Gives `None` if a field is repeated, since the signature check and the reader might then see different values.
    /// Anyone can send a body, so one with too many fields is refused before any is decoded.
    fn parse(body: &[u8]) -> Option<Self> {
        if body.split(|byte| *byte == b'&').nth(MAX_FIELDS).is_some() {
            return None;
        }
        let decode = |bytes: &[u8]| {
            let spaced: Vec<_> = bytes.iter().map(|byte| if *byte == b'+' { b' ' } else { *byte }).collect();
            percent_decode(&spaced).collect::<Vec<_>>()
        };
        let mut fields = BTreeMap::new();
        for pair in body.split(|byte| *byte == b'&') {
            let equals = pair.iter().position(|byte| *byte == b'=')?;
            fields.insert(decode(&pair[..equals]), decode(&pair[equals + 1..])).is_none().then_some(())?;
        }
        Some(Self(fields))
    }

    fn joined(&self, wanted: impl Fn(&[u8]) -> bool) -> Vec<u8> {
        let pairs = self.0.iter().filter(|(name, _)| wanted(name));
        pairs.map(|(name, value)| [name.as_slice(), value].join(&b'=')).collect::<Vec<_>>().join(&b'&')
    }

    fn text(&self, name: &str) -> Option<String> {
        let encoding = self.0.get(&b"charset"[..]).and_then(|label| Encoding::for_label(label)).unwrap_or(UTF_8);
        let bytes = self.0.get(name.as_bytes()).filter(|bytes| !bytes.is_empty())?;
        Some(encoding.decode_without_bom_handling(bytes).0.into_owned())
    }

    fn time(&self, name: &str) -> Option<Timestamp> {
        china::read_time(&self.text(name)?)
    }

    /// A refund's notice looks like a payment's, whose `refund_fee` may be there too, as `0.00`.
    fn is_of_refund(&self) -> bool {
        match self.text("refund_fee") {
            Some(total) => !Money::from_major(&total, china::yuan()).is_ok_and(|total| total.minor() == 0),
            None => self.text("gmt_refund").or(self.text("out_biz_no")).is_some(),
        }
    }
}

impl Alipay {
    /// Alipay resends a notice unchanged for a day, so its age is not checked.
    pub(super) fn verify_notice(&self, body: &[u8]) -> Result<Verified, Rejection> {
        let mut notice = Notice::parse(body).ok_or(Rejection::NoSignature)?;
        let mut take = |name: &[u8]| notice.0.remove(name).ok_or(Rejection::NoSignature);
        let sign = take(b"sign")?;
        let sign_type = take(b"sign_type")?;
        Rejection::BadSignature
            .unless(sign_type == b"RSA2" && self.signed_by_alipay(&notice.joined(|_| true), &sign))?;
        // Alipay's key also signs other merchants' notices, and they can choose any `out_trade_no`.
        let is_ours = notice.text("app_id").is_some_and(|named| named == self.app_id.as_str())
            && self.seller_id.as_ref().zip(notice.text("seller_id")).is_none_or(|(own, named)| own.as_str() == named);
        Rejection::AnotherMerchant.unless(is_ours)?;
        let is_refund = notice.is_of_refund();
        let origin = origin_of(notice.text("out_trade_no").as_deref());
        let fact = fact(&notice, &origin, is_refund).unwrap_or_else(|flaw| {
            let content = Digest::of([notice.joined(|name| !name.starts_with(b"notify_"))]);
            let attempt = notice.text("trade_no").and_then(|text| text.parse().ok());
            Fact::Malformed(Malformed { flaw, origin, attempt, names_its_order: true, content })
        });
        let id = notice.text("notify_id").and_then(|id| id.parse().ok()).unwrap_or_else(|| Digest::of([body]).into());
        let type_name = if is_refund {
            Some("REFUND".to_owned())
        } else {
            notice.text("trade_status").or(notice.text("notify_type"))
        };
        Ok(Verified { id, type_name: type_name.and_then(|name| name.parse().ok()), fact })
    }
}

fn fact(notice: &Notice, origin: &Origin, is_refund: bool) -> Result<Fact, Flaw> {
    let Some(trade_status) = notice.text("trade_status") else { return agreement_fact(notice) };
    let attempt = notice.text("trade_no").and_then(|text| text.parse().ok()).ok_or(Flaw::MissingId)?;
    if is_refund {
        // Only a full refund can lack a request number, and then Alipay files it under the trade's number.
        let in_full = || notice.text("out_trade_no").filter(|_| trade_status == "TRADE_CLOSED");
        let Some(request) = notice.text("out_biz_no").or_else(in_full) else { return Ok(Fact::Unhandled) };
        let refund = refunds::reference(&attempt, &request).ok_or(Flaw::MissingId)?;
        return Ok(Fact::RefundLead(RefundNotice {
            order_no: origin.order_no.clone(),
            attempt,
            refund,
            request: request.parse().ok(),
        }));
    }
    let at = notice.time("notify_time").ok_or(Flaw::MissingTime)?;
    let paid_at = notice.time("gmt_payment");
    let (status, ending) = match trade_status.as_str() {
        "TRADE_SUCCESS" | "TRADE_FINISHED" => {
            let amount = notice.text("total_amount").and_then(|text| Money::from_major(&text, china::yuan()).ok());
            let success = Success { priced: None, collected: amount.ok_or(Flaw::InvalidAmount)?, paid_at };
            (Status::Succeeded(success), Some(EndingKind::Completed))
        }
        "TRADE_CLOSED" if paid_at.is_none() => (Status::Failed("closed".parse().ok()), Some(EndingKind::Expired)),
        "WAIT_BUYER_PAY" => (Status::ActionRequired, None),
        _ => return Ok(Fact::Unhandled),
    };
    let origin = origin.clone();
    let created_at = Some(Timestamp(0));
    let report = Some(Report { status, at });
    Ok(Fact::Attempt(AttemptFact { origin, attempt, created_at, report, ending }))
}

/// An agreement that is signed beside a payment is looked up once that has been made, so its own notice says nothing new.
fn agreement_fact(notice: &Notice) -> Result<Fact, Flaw> {
    let our_number = notice.text("external_agreement_no").filter(|number| agreements::is_signing_alone(number));
    Ok(match (notice.text("notify_type").as_deref(), our_number) {
        (Some("dut_user_unsign"), _) => {
            Fact::MandateRevoked(notice.text("agreement_no").and_then(|text| text.parse().ok()).ok_or(Flaw::MissingId)?)
        }
        (Some("dut_user_sign"), Some(number)) if notice.text("status").as_deref() == Some("NORMAL") => {
            let at = notice.time("notify_time").ok_or(Flaw::MissingTime)?;
            let AttemptAnswer { origin, attempt, created_at, status, .. } =
                agreements::as_payment(&number, notice.time("sign_time"))?;
            let report = status.map(|status| Report { status, at });
            Fact::Attempt(AttemptFact { origin, attempt, created_at, report, ending: Some(EndingKind::Completed) })
        }
        _ => Fact::Unhandled,
    })
}
