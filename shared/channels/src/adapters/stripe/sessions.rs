//! Opening, querying and closing a Checkout Session or a bare PaymentIntent.

use std::time::Duration;

use async_trait::async_trait;
use paylatch_domain::{model::*, rules::checkout::Opened};

use super::{Stripe, amounts, wire};
use crate::{
    Closing, Queries, SessionRequest,
    transport::{
        http::Http,
        json::{Object, unreadable},
    },
};

/// Stripe allows 30 minutes to 24 hours. These leave slack for retries and for our clock.
const SHORTEST_CHECKOUT: Duration = Duration::from_mins(35);
const LONGEST_CHECKOUT: Duration = Duration::from_mins(24 * 60 - 5);

fn is_intent(session: &SessionHandle) -> bool {
    session.reference.as_str().starts_with("pi_")
}

pub(super) fn amount(money: Money) -> Result<u64, Failure> {
    amounts::write(money).map_err(|_| FailureName::ChannelRefused.with_code("invalid_amount"))
}

fn payment_fields(request: &SessionRequest<'_>) -> Result<Vec<(&'static str, String)>, Failure> {
    let SessionRequest { order, session, .. } = request;
    amount(session.price)?;
    let (unit, quantity) = request.line();
    let mut fields = vec![
        ("mode", "payment".to_owned()),
        // If this were left to the dashboard's setting, Stripe could charge in another currency.
        ("adaptive_pricing[enabled]", "false".to_owned()),
        // Some accounts have it on unless each Checkout opts out. It would add tax, and forbids the line above.
        ("managed_payments[enabled]", "false".to_owned()),
        ("line_items[0][quantity]", quantity.to_string()),
        ("line_items[0][price_data][currency]", session.price.currency().code().to_lowercase()),
        ("line_items[0][price_data][unit_amount]", amount(unit)?.to_string()),
        ("line_items[0][price_data][product_data][name]", order.subject.clone()),
        ("payment_intent_data[metadata][paylatch_order]", order.no.to_string()),
        ("payment_intent_data[metadata][paylatch_session]", session.no.to_string()),
        ("payment_intent_data[metadata][paylatch_via]", "checkout".to_owned()),
    ];
    if session.purpose == Purpose::SavesMandate {
        fields.push(("payment_intent_data[setup_future_usage]", "off_session".to_owned()));
    }
    Ok(fields)
}

/// A Checkout that only saves the card. Its SetupIntent has no currency, so the metadata says what it is zero of.
fn setup_fields(SessionRequest { order, session, .. }: &SessionRequest<'_>) -> Vec<(&'static str, String)> {
    let currency = session.price.currency();
    vec![
        ("mode", "setup".to_owned()),
        ("currency", currency.code().to_lowercase()),
        ("metadata[paylatch_currency]", currency.to_string()),
        ("setup_intent_data[metadata][paylatch_currency]", currency.to_string()),
        ("setup_intent_data[metadata][paylatch_order]", order.no.to_string()),
        ("setup_intent_data[metadata][paylatch_session]", session.no.to_string()),
        ("setup_intent_data[metadata][paylatch_via]", "checkout".to_owned()),
    ]
}

/// What the buyer agrees to by saving the card. Stripe shows it beside the button.
fn consent(link: &BillingLink, currency: Currency) -> String {
    let total = Money::find(&link.plan.totals, currency).unwrap_or(Money::zero(currency));
    let trial = if link.role == OrderRole::Trial { format!("Free for {}. ", link.length) } else { String::new() };
    format!(
        "{trial}This card is saved, and is charged {total} {}, less any discount, until you cancel. You can cancel at any time in your account at the shop.",
        link.plan.every.every()
    )
}

impl Stripe {
    pub(super) async fn create_checkout(&self, http: &Http, request: &SessionRequest<'_>) -> Result<Opened, Failure> {
        let order = request.order;
        let session = request.session;
        let expires_at = request.deadline_within(SHORTEST_CHECKOUT, LONGEST_CHECKOUT);
        let mut form = vec![
            ("success_url", request.return_url.to_owned()),
            ("cancel_url", request.cancel_url.to_owned()),
            ("client_reference_id", order.no.to_string()),
            ("expires_at", (expires_at.0 / 1000).to_string()),
            ("metadata[paylatch_order]", order.no.to_string()),
            ("metadata[paylatch_session]", session.no.to_string()),
        ];
        form.extend(if session.price.minor() == 0 { setup_fields(request) } else { payment_fields(request)? });
        if let Some(link) = order.billing.as_ref().filter(|_| session.purpose == Purpose::SavesMandate) {
            form.extend([
                ("customer_creation", "always".to_owned()),
                ("allowed_payment_method_types[]", "card".to_owned()),
                ("custom_text[submit][message]", consent(link, session.price.currency())),
            ]);
        }
        let created = self.post(http, &["checkout", "sessions"], Some(&request.own_reference()), &form).await??;
        Ok(Opened {
            reference: created.id("id").ok_or_else(|| unreadable("id"))?,
            render: Render::Redirect { url: created.web_page("url")?.into() },
            expires_at: Some(expires_at),
        })
    }

    /// An intent never expires. It is canceled when its order stops offering it.
    pub(super) async fn create_intent(&self, http: &Http, request: &SessionRequest<'_>) -> Result<Opened, Failure> {
        let order = request.order;
        let session = request.session;
        let form = [
            ("amount", amount(session.price)?.to_string()),
            ("currency", session.price.currency().code().to_lowercase()),
            ("description", order.subject.clone()),
            ("automatic_payment_methods[enabled]", "true".to_owned()),
            ("metadata[paylatch_order]", order.no.to_string()),
            ("metadata[paylatch_session]", session.no.to_string()),
        ];
        let created = self.post(http, &["payment_intents"], Some(&request.own_reference()), &form).await??;
        let publishable =
            self.publishable_key.iter().map(|key| ("publishable_key".to_owned(), key.expose().to_owned()));
        let params = publishable.chain([("client_secret".to_owned(), created.token("client_secret")?)]).collect();
        let reference = created.id("id").ok_or_else(|| unreadable("id"))?;
        Ok(Opened { reference, render: Render::SdkHandoff { sdk: "stripe".to_owned(), params }, expires_at: None })
    }

    /// The intent with its charge, which shows when it was paid and whether it has been refunded. A SetupIntent
    /// comes with its card.
    pub(super) async fn intent(&self, http: &Http, id: &str) -> Result<Option<Object>, Failure> {
        let (kind, expanded) = if id.starts_with("seti_") {
            ("setup_intents", "payment_method")
        } else {
            ("payment_intents", "latest_charge")
        };
        match self.get(http, &[kind, id], &[("expand[]", expanded.to_owned())]).await? {
            Err(rejected) if rejected.status == 404 => Ok(None),
            found => Ok(Some(found?)),
        }
    }

    /// The session's own object, and its intent once somebody has tried to pay.
    pub(super) async fn look_up(
        &self,
        http: &Http,
        session: &SessionHandle,
    ) -> Result<(Option<Object>, Option<Object>), Failure> {
        let reference = session.reference.as_str();
        let checkout = match is_intent(session) {
            true => None,
            false => Some(self.get(http, &["checkout", "sessions", reference], &[]).await??),
        };
        let intent = match checkout.as_ref().map_or(Some(reference.to_owned()), wire::intent_of) {
            Some(id) => Some(self.intent(http, &id).await?.ok_or(FailureName::ChannelRefused.with_code(404))?),
            None => None,
        };
        Ok((checkout, intent))
    }
}

#[async_trait]
impl Queries for Stripe {
    /// Money is judged by the intent: a Checkout whose delayed payment has failed reads like one that is processing.
    async fn session(&self, http: &Http, session: &SessionHandle) -> Result<SessionAnswer, Failure> {
        let (checkout, intent) = self.look_up(http, session).await?;
        let own = checkout.as_ref().or(intent.as_ref()).ok_or_else(|| unreadable("id"))?;
        let ending = match own.text("status").as_deref() {
            Some("complete" | "succeeded") => Some(EndingKind::Completed),
            Some("expired" | "canceled") => Some(EndingKind::Expired),
            _ => None,
        };
        let progress = match intent.as_ref().and_then(|intent| intent.text("status")).as_deref() {
            Some("succeeded") => Progress::Paid,
            _ if own.is("payment_status", "paid") => Progress::Paid,
            Some("processing" | "requires_capture") => Progress::Processing,
            Some("requires_action") if ending == Some(EndingKind::Completed) || wire::awaits_offline_payment(own) => {
                Progress::Processing
            }
            _ => Progress::Unpaid,
        };
        let current_attempt =
            intent.as_ref().filter(|intent| wire::was_tried(intent)).and_then(|intent| intent.id("id"));
        Ok(SessionAnswer { origin: wire::origin(own), ending, progress, current_attempt })
    }

    /// A charge's id starts with `py_` if it was not paid by card.
    async fn attempt_known_as(&self, http: &Http, id: &str) -> Result<Option<AttemptRef>, Failure> {
        if !id.starts_with("ch_") && !id.starts_with("py_") || id.parse::<ShortName>().is_err() {
            return Ok(None);
        }
        Ok(self.get(http, &["charges", id], &[]).await?.ok().and_then(|charge| wire::link(&charge, "payment_intent")))
    }

    async fn attempt(&self, http: &Http, attempt: &AttemptRef) -> Result<Option<AttemptAnswer>, Failure> {
        self.intent(http, attempt.as_str())
            .await?
            .map(|intent| wire::attempt_answer(&intent).map_err(unreadable))
            .transpose()
    }

    async fn attempts(&self, http: &Http, session: &SessionHandle) -> Result<Vec<AttemptAnswer>, Failure> {
        let (_, intent) = self.look_up(http, session).await?;
        intent.iter().map(|intent| wire::attempt_answer(intent).map_err(unreadable)).collect()
    }
}

#[async_trait]
impl Closing for Stripe {
    async fn close(&self, http: &Http, session: &SessionHandle) -> Result<(), Failure> {
        let reference = session.reference.as_str();
        let path: &[&str] = match is_intent(session) {
            true => &["payment_intents", reference, "cancel"],
            false => &["checkout", "sessions", reference, "expire"],
        };
        let Err(rejected) = self.post(http, path, None, &[]).await? else { return Ok(()) };
        // The buyer may have paid just before the session was closed.
        let answer = self.session(http, session).await?;
        if answer.ending.is_some() || answer.progress != Progress::Unpaid { Ok(()) } else { Err(rejected.into()) }
    }
}
