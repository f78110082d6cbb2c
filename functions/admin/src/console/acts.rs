//! The console's actions. Each has a page that says what it will do, and only that page's form does it.

use std::num::NonZeroU64;

use askama::Template;
use axum::{
    extract::{Path, rejection::PathRejection},
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use paylatch_domain::{model::*, rules::billing::ending::When};
use paylatch_gateway::{
    Gateway,
    api::{
        Line,
        requests::{CreateRefund, ResolveCase},
    },
    http::{pages, requests::check_note, web::ApiError},
};

use super::{
    Console, SignedIn,
    act::Act,
    done::Done,
    forms::{self, Sent, field, optional},
    question::{Fields, Input, Question},
    questions::{account_and_day, customer_of, product_named, question, target_named, task_named},
};
use crate::{api::subscriptions, auth::Read};

#[derive(Template)]
#[template(path = "confirm.html")]
struct Confirm<'a> {
    console: &'a Console,
    fields: &'a Fields,
    question: &'a Question,
    problem: Option<&'a str>,
}

type Named = Result<Path<String>, PathRejection>;

/// The action that the path names, if this operator may take it.
fn permitted(console: &Console, name: Named) -> Result<Act, ApiError> {
    let act: Act = name.ok().and_then(|Path(name)| name.parse().ok()).ok_or_else(ApiError::not_found)?;
    console.require(act.permission()).map(|()| act)
}

pub async fn confirm(SignedIn(console, _): SignedIn<Read>, name: Named, query: Sent<Fields>) -> Response {
    let page = async {
        let act = permitted(&console, name)?;
        let mut fields = Fields { target: forms::read(query)?.target, ..Fields::default() };
        let question = question(&console, act, &fields).await?;
        // After Back, a full amount that is filled in would be one click from a second refund.
        if let [Input::Amount(left), Input::Reason] = &question.asks[..] {
            fields.amount = left.major().to_string();
        }
        Ok(pages::page(Confirm { console: &console, fields: &fields, question: &question, problem: None }))
    };
    console.answer(page.await)
}

pub async fn carry_out(SignedIn(console, _): SignedIn<Read>, name: Named, form: Sent<Fields>) -> Response {
    let page = async {
        let act = permitted(&console, name)?;
        let fields = forms::read(form)?;
        console.check_form(&fields.seal)?;
        let ask_again = |question: &Question, error: Option<ApiError>| {
            let problem = error.as_ref().map(|error| error.message.as_str());
            let page = pages::page(Confirm { console: &console, fields: &fields, question, problem });
            (error.as_ref().map_or(StatusCode::OK, |error| error.status), page).into_response()
        };
        let asked = question(&console, act, &fields).await;
        // This comes second, so that it also sees a refund that the same form has made meanwhile.
        if let Some(repeat) = repeat_of_refund(&console, act, &fields).await? {
            return Ok(repeat);
        }
        let question = match asked {
            // The order that was typed will not do, so it is asked for again.
            Err(error) if !fields.order_no.is_empty() => {
                let without_order = Fields { target: fields.target.clone(), ..Fields::default() };
                return Ok(ask_again(&question(&console, act, &without_order).await?, Some(error)));
            }
            asked => asked?,
        };
        // A case is resolved only with the effect that the operator has been shown.
        if act.on_case().is_some() && (question.once.is_empty() || question.once != fields.once) {
            let changed = console.t(
                "Something has changed, and nothing was done. Read this again.",
                "情况有变，未执行任何操作。请重新确认。",
            );
            return Ok(ask_again(&question, (!fields.once.is_empty()).then(|| conflict(changed))));
        }
        Ok(match perform(&console, act, &fields, &question).await {
            Ok((done, path)) => Redirect::to(&done.after(path.as_ref().unwrap_or(&question.back))).into_response(),
            Err(error) => ask_again(&question, Some(error)),
        })
    };
    console.answer(page.await)
}

fn conflict(message: &str) -> ApiError {
    ApiError::new(StatusCode::CONFLICT, "action_not_allowed", message)
}

/// The way back to the order, if this very form has made its refund before.
async fn repeat_of_refund(console: &Console, act: Act, fields: &Fields) -> Result<Option<Response>, ApiError> {
    if act != Act::Refund {
        return Ok(None);
    }
    let order = console.gateway.order(&field("order", &fields.target)?).await?;
    let path = format!("{}/orders/{}", console.base, order.no);
    Ok(order.operators_refund(&fields.once).map(|_| Redirect::to(&Done::RefundRepeated.after(&path)).into_response()))
}

/// Gives the result, and the page to go to if that is not the one that the operator came from.
async fn perform(
    console: &Console,
    act: Act,
    fields: &Fields,
    question: &Question,
) -> Result<(Done, Option<String>), ApiError> {
    let (target, note) = (&fields.target, fields.note.trim());
    if !note.is_empty() || question.asks.contains(&Input::RequiredNote) {
        check_note(note)?;
    }
    let gateway = &console.gateway.clone().because(optional("note", note)?);
    if let Some(action) = act.on_case() {
        return resolve(console, action, fields, question).await;
    }
    let done = match act {
        Act::Refund => refund(console, fields, question).await?,
        Act::RetryAll => {
            gateway.retry_all(&target_named(&gateway.config.policy, target)?).await.map(|_| Done::Queued)?
        }
        Act::TaskDismiss => gateway.dismiss_task(&field("task", target)?, note).await.map(|_| Done::Saved)?,
        Act::Retry | Act::Redeliver => {
            let key = task_named(console, act, target).await?.work.key();
            let forecast = gateway.preview_retry(&key).await?;
            if act == Act::Retry {
                gateway.retry_task(&key).await?
            } else {
                gateway.redeliver(target).await?
            };
            forecast.into()
        }
        Act::Reconcile => {
            let (account, day) = account_and_day(target)?;
            gateway.reconcile(&account, day, FencingToken(rand::random()), None).await?;
            return Ok((Done::Queued, Some(format!("{}/books/{account}/{day}", console.base))));
        }
        Act::Revoke => gateway.revoke_codes(&field("batch", target)?).await.map(|_| Done::Saved)?,
        Act::PromotionStop | Act::PromotionStart => {
            let promotion = gateway.promotion(&field("code", target)?).await?.ok_or_else(ApiError::not_found)?;
            gateway
                .put_promotions(&[Promotion { active: act == Act::PromotionStart, ..promotion }])
                .await
                .map(|()| Done::Saved)?
        }
        Act::ProductWithdraw | Act::ProductRestore => {
            let product = product_named(console, target).await?;
            gateway.stock(&[Product { active: act == Act::ProductRestore, ..product }]).await.map(|()| Done::Saved)?
        }
        Act::CancelAtPeriodEnd => cancel(gateway, target, When::PeriodEnd).await?,
        Act::CancelNow => cancel(gateway, target, When::Now).await?,
        Act::FreeDays => {
            let length = subscriptions::days(fields.days.trim().parse().unwrap_or(0))?;
            let once: Line<128> = line("once", &fields.once)?;
            gateway.give_free_time(&field("subscription", target)?, length, &once.0).await.map(|_| Done::Saved)?
        }
        Act::Ask if gateway.ask_channel(&field("order", target)?).await? > 0 => Done::Asked,
        Act::Ask => Done::NothingToAsk,
        Act::Erase => match gateway.erase_customer(&customer_of(console, target).await?, note).await? {
            erased if erased.orders_left > 0 || erased.orders == 0 => Done::ErasedInPart,
            erased if !erased.has_searched_all_callbacks => Done::ErasedButCallbacks,
            _ => Done::Erased,
        },
        _ => gateway.reopen_case(&field("case", target)?).await.map(|_| Done::Saved)?,
    };
    Ok((done, None))
}

async fn cancel(gateway: &Gateway, target: &str, when: When) -> Result<Done, ApiError> {
    let subscription = gateway.cancel_subscription(&field("subscription", target)?, None, when).await?;
    let is_canceled = subscription.ended.is_some() || (subscription.cancel_at_period_end && when == When::PeriodEnd);
    Ok(if is_canceled { Done::Saved } else { Done::CancelAsked })
}

async fn refund(console: &Console, fields: &Fields, question: &Question) -> Result<Done, ApiError> {
    let order_no = field("order", &fields.target)?;
    // The box carries the state that it was shown for, so that one which the browser has ticked again does not count.
    if question.asks.contains(&Input::Another) && fields.another != question.once {
        return Err(conflict(console.t(
            "This order has had a refund. Nothing was done. If you mean to make a further one, tick the box.",
            "此订单已有退款，本次未执行任何操作。如确实要再退一笔，请勾选确认。",
        )));
    }
    let Some(Input::Amount(left)) = question.asks.first() else { return Err(Refusal::OrderNotPaid.into()) };
    let currency = left.currency();
    let refund = CreateRefund {
        order_no,
        biz_refund_ref: line("once", &fields.once)?,
        amount_minor: Some(amount_minor(&fields.amount, currency)?),
        currency: Some(currency),
        reason: optional::<String>("reason", &fields.note)?.map(|note| line("reason", &note)).transpose()?,
        end_subscription: None,
    };
    console.gateway.start_refund(&Caller::plain(FencingToken(rand::random())), &refund.by(None)?).await?;
    Ok(if question.is_by_hand { Done::RefundAwaitsYou } else { Done::RefundStarted })
}

async fn resolve(
    console: &Console,
    action: Action,
    fields: &Fields,
    question: &Question,
) -> Result<(Done, Option<String>), ApiError> {
    let recorded_in = question
        .asks
        .iter()
        .find_map(|input| if let Input::ChannelRefund(currency) = input { Some(*currency) } else { None });
    let request = ResolveCase {
        key: field("case", &fields.target)?,
        action,
        note: fields.note.clone(),
        reference: optional("reference", &fields.reference)?,
        amount_minor: recorded_in.map(|currency| amount_minor(&fields.amount, currency)).transpose()?,
        order_no: optional("order_no", &fields.order_no)?,
    };
    let case = console.gateway.resolve_case(&request.checked()?).await?;
    // A refund has only begun, and its order says what is left to do.
    let refunded = case.order_no.filter(|_| action == Action::Refund && !question.asks.contains(&Input::TransferId));
    let Some(order_no) = refunded else { return Ok((Done::Resolved, None)) };
    let done = if question.is_by_hand { Done::RefundAwaitsYou } else { Done::RefundStarted };
    Ok((done, Some(format!("{}/orders/{order_no}", console.base))))
}

fn line<const MAX: usize>(name: &str, text: &str) -> Result<Line<MAX>, ApiError> {
    Line::try_from(text.to_owned()).map_err(|problem| ApiError::bad_request(format!("{name}: {problem}")))
}

fn amount_minor(text: &str, currency: Currency) -> Result<NonZeroU64, ApiError> {
    let amount = Money::from_major(text.trim(), currency)
        .map_err(|error| ApiError::bad_request(format!("The amount {error}.")))?;
    NonZeroU64::new(amount.minor()).ok_or_else(|| ApiError::bad_request("The amount must be above zero."))
}
