//! The console's actions. Each has a page that says what it will do, and only that page's form does it.

use std::num::NonZeroU64;

use askama::Template;
use axum::{
    Form,
    extract::{
        Path,
        rejection::{FormRejection, PathRejection},
    },
    response::{IntoResponse, Redirect, Response},
};
use paylatch_domain::{model::*, rules::billing::ending::When};
use paylatch_gateway::{
    api::{
        Line,
        ledger_csv::major,
        requests::{CreateRefund, DismissTask, ResolveCase},
    },
    http::{pages, web::ApiError},
};
use serde::Deserialize;

use super::{
    Console, optional,
    questions::{Act, Question, account_and_day, field, question, target_named},
};
use crate::api::subscriptions;

/// An action's inputs. They come from the query when its page is first shown, and then from its form.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    /// A case's or a task's key, a webhook's id, the number of an order, a subscription or a batch, a promotion's
    /// code, or `account/date`.
    target: String,
    seal: String,
    /// A random reference, so that a form which is sent twice makes only one refund.
    once: String,
    note: String,
    reference: String,
    order_no: String,
    amount: String,
    days: String,
}

#[derive(Template)]
#[template(path = "confirm.html")]
struct Confirm<'a> {
    console: &'a Console,
    fields: &'a Fields,
    question: Question,
    problem: Option<String>,
}

type Named = Result<Path<Act>, PathRejection>;
type Sent = Result<Form<Fields>, FormRejection>;

fn read(act: Named, form: Sent) -> Result<(Act, Fields), ApiError> {
    Ok((
        act.map_err(|_| ApiError::not_found())?.0,
        form.map_err(|_| ApiError::bad_request("The form cannot be read."))?.0,
    ))
}

/// The notice for the page that an action leads back to.
pub fn done(query: Option<String>) -> Option<&'static str> {
    (query? == "done").then_some("Done. The result may take a few seconds to show.")
}

pub async fn confirm(console: Console, act: Named, query: Sent) -> Response {
    let page = async {
        let (act, Fields { target, .. }) = read(act, query)?;
        let question = question(&console, act, &target).await?;
        let amount = question.left.map(|left| major(left.minor().into(), left.currency())).unwrap_or_default();
        let fields = Fields { target, amount, once: format!("{:032x}", rand::random::<u128>()), ..Fields::default() };
        Ok(pages::page(Confirm { console: &console, fields: &fields, question, problem: None }))
    };
    console.answer(page.await)
}

pub async fn carry_out(console: Console, act: Named, form: Sent) -> Response {
    let page = async {
        let (act, fields) = read(act, form)?;
        console.check_form(&fields.seal)?;
        let question = question(&console, act, &fields.target).await?;
        Ok(match perform(&console, act, &fields, &question).await {
            Ok(()) => Redirect::to(&format!(
                "{}{}",
                question.back,
                if question.back.ends_with("/tasks") { "" } else { "?done" }
            ))
            .into_response(),
            Err(error) => (
                error.status,
                pages::page(Confirm { console: &console, fields: &fields, question, problem: Some(error.message) }),
            )
                .into_response(),
        })
    };
    console.answer(page.await)
}

async fn perform(
    Console { gateway, .. }: &Console,
    act: Act,
    fields: &Fields,
    question: &Question,
) -> Result<(), ApiError> {
    let target = &fields.target;
    let line = |text: &String| Line::try_from(text.clone()).map_err(ApiError::bad_request);
    let action = match act {
        Act::CaseAccept => Action::Accept,
        Act::CaseAttach => Action::Attach,
        Act::CaseRefund => Action::Refund,
        Act::CaseDismiss => Action::Dismiss,
        Act::CaseRecord => Action::Record,
        Act::CaseRelease => Action::Release,
        Act::CaseReopen => return Ok(gateway.reopen_case(&field("case", target)?).await.map(drop)?),
        Act::RetryAll => {
            return Ok(gateway.retry_all(&target_named(&gateway.config.policy, target)?).await.map(drop)?);
        }
        Act::TaskDismiss => {
            let DismissTask { key, note } =
                DismissTask { key: field("task", target)?, note: fields.note.clone() }.checked()?;
            return Ok(gateway.dismiss_task(&key, &note).await.map(drop)?);
        }
        Act::Retry => return Ok(gateway.retry_task(&field("task", target)?).await.map(drop)?),
        Act::Redeliver => return Ok(gateway.redeliver(target).await.map(drop)?),
        Act::Reconcile => {
            let (account, day) = account_and_day(target)?;
            return Ok(gateway.reconcile(&account, day, FencingToken(rand::random()), None).await.map(drop)?);
        }
        Act::Revoke => return Ok(gateway.revoke_codes(&field("batch", target)?).await.map(drop)?),
        Act::PromotionStop | Act::PromotionStart => {
            let promotion = gateway.promotion(&field("code", target)?).await?.ok_or_else(ApiError::not_found)?;
            return Ok(gateway
                .put_promotions(&[Promotion { active: act == Act::PromotionStart, ..promotion }])
                .await?);
        }
        Act::CancelAtPeriodEnd | Act::CancelNow => {
            let when = if act == Act::CancelNow { When::Now } else { When::PeriodEnd };
            return Ok(gateway.cancel_subscription(&field("subscription", target)?, None, when).await.map(drop)?);
        }
        Act::FreeDays => {
            let length = subscriptions::days(fields.days.trim().parse().unwrap_or(0))?;
            return Ok(gateway
                .give_free_time(&field("subscription", target)?, length, &line(&fields.once)?.0)
                .await
                .map(drop)?);
        }
        Act::Ask => return Ok(gateway.ask_channel(&field("order", target)?).await.map(drop)?),
        Act::Refund => {
            let currency = question.left.ok_or(Refusal::OrderNotPaid)?.currency();
            let amount_minor = Some(amount_minor(&fields.amount, currency)?);
            let refund = CreateRefund {
                order_no: field("order", target)?,
                biz_refund_ref: line(&fields.once)?,
                amount_minor,
                currency: Some(currency),
                reason: None,
                end_subscription: None,
            };
            return Ok(gateway
                .start_refund(&Caller::plain(FencingToken(rand::random())), &refund.by(None)?)
                .await
                .map(drop)?);
        }
    };
    let reference = optional("reference", &fields.reference)?;
    let order_no = optional("order_no", &fields.order_no)?;
    let amount_minor = question.recorded_in.map(|currency| amount_minor(&fields.amount, currency)).transpose()?;
    let request = ResolveCase {
        key: field("case", target)?,
        action,
        note: fields.note.clone(),
        reference,
        amount_minor,
        order_no,
    };
    Ok(gateway.resolve_case(&request.checked()?).await.map(drop)?)
}

fn amount_minor(text: &str, currency: Currency) -> Result<NonZeroU64, ApiError> {
    let amount = Money::from_major(text.trim(), currency)
        .map_err(|error| ApiError::bad_request(format!("The amount {error}.")))?;
    NonZeroU64::new(amount.minor()).ok_or_else(|| ApiError::bad_request("The amount must be above zero."))
}
