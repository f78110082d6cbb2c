//! Charging a saved card. The intent is created unconfirmed and then confirmed by its id. An intent succeeds only once,
//! so a repeat is safe even after Stripe has forgotten every idempotency key.

use async_trait::async_trait;
use paylatch_domain::model::*;
use url::Url;

use super::{Stripe, api::Rejected, sessions::amount, wire};
use crate::{
    Mandates,
    transport::{
        http::Http,
        json::{Object, unreadable},
    },
};

/// The card networks forbid another try after most of these, and the rest cannot succeed.
const NEVER_AGAIN: [&str; 12] = [
    "expired_card",
    "fraudulent",
    "highest_risk_level",
    "incorrect_number",
    "invalid_account",
    "lost_card",
    "pickup_card",
    "revocation_of_all_authorizations",
    "revocation_of_authorization",
    "stolen_card",
    "stop_payment_order",
    "transaction_not_allowed",
];
const AUTHENTICATION_REQUIRED: &str = "authentication_required";

fn decline_of(error: &Object) -> Decline {
    let says = |code: &str| error.is("decline_code", code) || error.is("code", code);
    // Mastercard's 03 and 21 mean stop.
    let is_told_to_stop = error.is("advice_code", "do_not_try_again")
        || ["03", "21"].iter().any(|code| error.is("network_advice_code", code));
    let kind = if says(AUTHENTICATION_REQUIRED) {
        DeclineKind::NeedsBuyer
    } else if is_told_to_stop || NEVER_AGAIN.into_iter().any(says) {
        DeclineKind::Hard
    } else if error.is("advice_code", "confirm_card_data") {
        DeclineKind::NeedsBuyer
    } else {
        DeclineKind::Soft
    };
    Decline { kind, code: error.id("decline_code").or(error.id("code")) }
}

fn label_of(card: &Object) -> Option<String> {
    let (brand, last4): (ErrorCode, ErrorCode) = (card.id("brand")?, card.id("last4")?);
    Some(format!("{} {last4}", brand.as_str().to_uppercase()))
}

impl Stripe {
    async fn is_detached(&self, http: &Http, card: &str) -> Result<bool, Failure> {
        Ok(self.get(http, &["payment_methods", card], &[]).await??.raw("customer").is_none())
    }

    /// Stripe has no code for a card that was detached, so the card is looked up. Any other refusal is our own fault.
    async fn explain(&self, http: &Http, rejected: Rejected, card: &str) -> Result<Decline, Failure> {
        if !self.is_detached(http, card).await? {
            return Err(rejected.into());
        }
        Ok(Decline { kind: DeclineKind::Hard, code: "payment_method_detached".parse().ok() })
    }

    async fn known_intent(&self, http: &Http, id: &str) -> Result<Object, Failure> {
        self.intent(http, id).await?.ok_or(FailureName::ChannelRefused.with_code(404))
    }

    /// It is refused if the intent has gone ahead meanwhile, and the next try then sees that.
    async fn cancel(&self, http: &Http, id: &str) -> Result<(), Failure> {
        Ok(self.post(http, &["payment_intents", id, "cancel"], None, &[]).await?.map(drop)?)
    }
}

#[async_trait]
impl Mandates for Stripe {
    async fn saved_by(
        &self,
        http: &Http,
        source: &Source,
        session: &SessionHandle,
    ) -> Result<Option<Mandate>, Failure> {
        let (_, intent) = self.look_up(http, session).await?;
        let saved = intent.filter(|intent| intent.is("status", "succeeded"));
        let Some(id) = saved.and_then(|intent| wire::link::<MandateRef>(&intent, "payment_method")) else {
            return Ok(None);
        };
        let method = self.get(http, &["payment_methods", id.as_str()], &[]).await??;
        let holder = wire::link(&method, "customer");
        Ok(holder.is_some().then(|| Mandate {
            source: source.clone(),
            reference: id,
            holder,
            label: label_of(&method.part("card")),
            window_ms: None,
        }))
    }

    async fn prepare(&self, http: &Http, request: &ChargeRequest) -> Result<Result<SessionRef, Decline>, Failure> {
        let ChargeRequest { mandate, order_no, serial, .. } = request;
        let form = [
            ("amount", amount(request.amount)?.to_string()),
            ("currency", request.amount.currency().code().to_lowercase()),
            ("customer", mandate.holder.as_ref().ok_or_else(|| unreadable("customer"))?.to_string()),
            ("payment_method", mandate.reference.to_string()),
            ("allowed_payment_method_types[]", "card".to_owned()),
            ("description", request.subject.clone()),
            ("metadata[paylatch_order]", order_no.to_string()),
        ];
        match self.post(http, &["payment_intents"], Some(&format!("{order_no}_charge_{serial}")), &form).await? {
            Ok(created) => created.id("id").map(Ok).ok_or_else(|| unreadable("id")),
            Err(rejected) => self.explain(http, rejected, mandate.reference.as_str()).await.map(Err),
        }
    }

    async fn charge(&self, http: &Http, charge: &PreparedCharge, _: &Url) -> Result<ChargeAnswer, Failure> {
        let id = charge.session.reference.as_str();
        let mut intent = self.known_intent(http, id).await?;
        let mut rejected = None;
        if intent.is("status", "requires_confirmation") && charge.is_wanted {
            let form = [("off_session", "true".to_owned())];
            // A decline is a 402, and so is some other trouble. The intent says which it was.
            rejected = self.post(http, &["payment_intents", id, "confirm"], None, &form).await?.err();
            intent = self.known_intent(http, id).await?;
        }
        let attempt = wire::attempt_answer(&intent).map_err(unreadable)?;
        Ok(match (intent.text("status").unwrap_or_default().as_str(), rejected) {
            ("succeeded" | "processing", _) => ChargeAnswer::Made(attempt),
            // It has lost its card, so it cannot be confirmed again. Canceling it could erase the decline.
            ("requires_payment_method", _) => {
                ChargeAnswer::Declined(decline_of(&intent.part("last_payment_error")), Some(attempt))
            }
            ("requires_action", _) => {
                self.cancel(http, id).await?;
                let code = AUTHENTICATION_REQUIRED.parse().ok();
                let attempt = AttemptAnswer { status: Some(Status::Failed(code.clone())), ..attempt };
                ChargeAnswer::Declined(Decline { kind: DeclineKind::NeedsBuyer, code }, Some(attempt))
            }
            ("requires_confirmation", Some(rejected)) => {
                let card: String = wire::link(&intent, "payment_method").ok_or_else(|| unreadable("payment_method"))?;
                let decline = self.explain(http, rejected, &card).await?;
                self.cancel(http, id).await.map(|()| ChargeAnswer::Declined(decline, None))?
            }
            ("requires_confirmation", None) => self.cancel(http, id).await.map(|()| ChargeAnswer::Void)?,
            ("canceled", _) => ChargeAnswer::Void,
            _ => return Err(unreadable("status")),
        })
    }

    async fn release(&self, http: &Http, mandate: &Mandate) -> Result<(), Failure> {
        let card = mandate.reference.as_str();
        match self.post(http, &["payment_methods", card, "detach"], None, &[]).await? {
            Ok(_) => Ok(()),
            Err(rejected) => self.explain(http, rejected, card).await.map(drop),
        }
    }
}
