//! What the console asks before each action: what the action will do, and what the operator must enter.

use paylatch_domain::model::*;
use paylatch_gateway::{
    api::{Time, requests::RetryTasks},
    http::{requests::Retried, web::ApiError},
};
use serde::Deserialize;

use super::{Console, escaped, spaced};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Act {
    CaseAccept,
    CaseAttach,
    CaseRefund,
    CaseRecord,
    CaseRelease,
    CaseDismiss,
    CaseReopen,
    Refund,
    Retry,
    RetryAll,
    TaskDismiss,
    Redeliver,
    Ask,
    Reconcile,
    Revoke,
    PromotionStop,
    PromotionStart,
    CancelAtPeriodEnd,
    CancelNow,
    FreeDays,
}

#[derive(Default)]
pub struct Question {
    pub title: String,
    pub effect: String,
    pub button: &'static str,
    /// Where to go afterwards, or on cancelling.
    pub back: String,
    pub asks: Vec<&'static str>,
    /// What is left to refund.
    pub left: Option<Money>,
    /// The currency of a refund that is to be recorded.
    pub recorded_in: Option<Currency>,
}

pub fn field<T: std::str::FromStr<Err: std::fmt::Display>>(name: &str, text: &str) -> Result<T, ApiError> {
    text.trim().parse().map_err(|error| ApiError::bad_request(format!("{name}: {error}")))
}

pub fn account_and_day(target: &str) -> Result<(AccountId, Day), ApiError> {
    let (account, day) = target.split_once('/').unwrap_or_default();
    Ok((field("account", account)?, field("date", day)?))
}

/// Reads `account:ID` or `system:NAME`.
pub fn target_named(policy: &Policy, text: &str) -> Result<Target, ApiError> {
    let system = text.strip_prefix("system:").map(|name| field("system", name)).transpose()?;
    let account = text.strip_prefix("account:").map(|id| field("account", id)).transpose()?;
    match (RetryTasks { key: None, system, account }).checked(policy)? {
        Retried::All(target) => Ok(target),
        Retried::Task(_) => Err(ApiError::not_found()),
    }
}

pub async fn question(console: &Console, act: Act, target: &str) -> Result<Question, ApiError> {
    let to_order = |order_no: &OrderNo| format!("{}/orders/{order_no}", console.base);
    let mut question = Question::default();
    (question.title, question.effect, question.button) = match act {
        Act::CaseAccept
        | Act::CaseAttach
        | Act::CaseRefund
        | Act::CaseRecord
        | Act::CaseRelease
        | Act::CaseDismiss
        | Act::CaseReopen => {
            return about_case(console, act, target).await;
        }
        Act::CancelAtPeriodEnd | Act::CancelNow | Act::FreeDays => {
            return about_subscription(console, act, target).await;
        }
        Act::RetryAll => {
            let name = match target_named(&console.gateway.config.policy, target)? {
                Target::Account(source) => source.account.to_string(),
                Target::System(name) => name.to_string(),
            };
            question.back = format!("{}/tasks", console.base);
            (
                format!("Retry all the tasks of {name}?"),
                "Each that is waiting or has failed runs now, oldest first.".to_owned(),
                "Retry all",
            )
        }
        Act::TaskDismiss => {
            let task = console.gateway.task(&field("task", target)?).await?;
            question.back = task.order_no.as_ref().map_or(format!("{}/tasks", console.base), to_order);
            question.asks = vec!["note"];
            let kind = task.work.kind();
            (format!("Dismiss {}?", spaced(kind)), effect_of_dismissing(kind).to_owned(), "Dismiss")
        }
        Act::Refund => {
            let order = console.gateway.order(&field("order", target)?).await?;
            question.left = Some(order.left_to_refund().ok_or(Refusal::OrderNotPaid)?);
            question.back = to_order(&order.no);
            (
                format!("Refund order {}?", order.no),
                "The buyer is refunded, and the business system gets a webhook. This cannot be undone.".to_owned(),
                "Refund",
            )
        }
        Act::Retry => {
            let task = console.gateway.task(&field("task", target)?).await?;
            question.back = task.order_no.as_ref().map_or(format!("{}/tasks", console.base), to_order);
            (
                format!("Retry {}?", spaced(task.work.kind())),
                format!("{target} runs now. If it has failed, it gets all its tries again."),
                "Retry",
            )
        }
        Act::Redeliver => {
            let task = console.gateway.delivery(target).await?;
            question.back = task.order_no.as_ref().map_or(format!("{}/tasks", console.base), to_order);
            (
                "Send this webhook again?".to_owned(),
                format!("It goes with the same body and the same id, {target}."),
                "Send again",
            )
        }
        Act::Reconcile => {
            let (account, day) = account_and_day(target)?;
            question.back = format!("{}/books/{account}/{day}", console.base);
            (format!("Check {day} at {account}?"), "The day's statement is fetched and compared with the ledger. Missing money is booked, with its webhook. Each difference opens a case.".to_owned(), "Check now")
        }
        Act::Revoke => {
            let batch = console.gateway.code_batch(&field("batch", target)?).await?;
            question.back = format!("{}/codes", console.base);
            (
                format!("Revoke the codes of {}?", batch.no),
                "Those not yet redeemed are refused from now on. Orders that the others have paid stay paid. This cannot be undone.".to_owned(),
                "Revoke",
            )
        }
        Act::PromotionStop | Act::PromotionStart => {
            let code: PromotionCode = field("code", target)?;
            question.back = format!("{}/promotions", console.base);
            let (button, effect) = if act == Act::PromotionStop {
                ("Switch off", "New orders cannot use it. Orders that have it keep their discount.")
            } else {
                ("Switch on", "New orders can use it, within its times and its limits.")
            };
            (format!("{button} {code}?"), effect.to_owned(), button)
        }
        Act::Ask => {
            question.back = to_order(&field("order", target)?);
            (
                "Ask the channel now?".to_owned(),
                format!(
                    "Every session of {target} is looked up again. If a payment is found, it is booked and its webhook is sent."
                ),
                "Ask now",
            )
        }
    };
    Ok(question)
}

async fn about_subscription(console: &Console, act: Act, target: &str) -> Result<Question, ApiError> {
    let subscription = console.gateway.subscription(&field("subscription", target)?, None).await?;
    let paid_ahead = subscription.paid_through().filter(|end| console.gateway.now() < *end);
    let (button, effect) = match (act, paid_ahead) {
        (Act::FreeDays, _) => (
            "Give free days",
            "They follow the last period, or start now if access has lapsed. The next renewal moves to their end, and any open order is canceled.".to_owned(),
        ),
        (Act::CancelAtPeriodEnd, Some(end)) => {
            ("Cancel at period end", format!("It is not renewed, and access lasts until {} UTC. Nothing is refunded.", Time(end)))
        }
        _ => ("End now", "Access ends at once, and any saved card is released. Nothing is refunded. This cannot be undone.".to_owned()),
    };
    Ok(Question {
        title: format!("{button}: {}", subscription.no),
        effect,
        button,
        back: format!("{}/subscriptions/{}", console.base, subscription.no),
        asks: Vec::from_iter((act == Act::FreeDays).then_some("days")),
        ..Question::default()
    })
}

async fn about_case(console: &Console, act: Act, target: &str) -> Result<Question, ApiError> {
    let case = console.gateway.case(&field("case", target)?).await?;
    let money = case.evidence.get("collected").or(case.evidence.get("amount")).unwrap_or("The money");
    let by_hand = matches!(case.matter, Some(CaseTarget::RefundByHand(_)));
    let records_refund = act == Act::CaseRecord && case.reason != Reason::DisputeConflict;
    let (button, effect) = match act {
        Act::CaseReopen => ("Open again", "The case is open again, and keeps its earlier resolution.".to_owned()),
        Act::CaseRecord if records_refund => (
            "Record the refund",
            "A refund that the channel has made is booked. Nothing is sent to the buyer. If it is of the order's payment, the business system gets a webhook.".to_owned(),
        ),
        Act::CaseRecord => {
            let outcome = case.evidence.get("outcome").unwrap_or("reported");
            ("Record the outcome", format!("The dispute is booked as {outcome}. First see that the channel shows the same."))
        }
        Act::CaseRelease if case.reason == Reason::RefundUnaccounted => (
            "Fulfil the order",
            "The payment counts as not refunded in full, and the business system is told to fulfil the order.".to_owned(),
        ),
        Act::CaseRelease => (
            "Release the refund",
            "The refund fails, or is reversed if it was booked, and its amount can be refunded again. First see at the channel that it was not paid out.".to_owned(),
        ),
        Act::CaseAccept => {
            ("Accept", format!("{money} becomes the order's payment, and the business system is told to fulfil it."))
        }
        Act::CaseAttach => (
            "Count toward the order",
            format!("{money} is added to the order's other transfers. The order is paid, and the business system is told, only once they reach its price."),
        ),
        Act::CaseRefund if by_hand => (
            "Record the transfer",
            format!("{money} is booked as refunded. Nothing is sent: you must have made the transfer."),
        ),
        Act::CaseRefund => ("Refund", format!("{money} is refunded to the buyer. This cannot be undone.")),
        _ if by_hand => ("Fail the refund", format!("The refund of {money} fails, and its amount is free again.")),
        _ => ("Dismiss", "The case is closed, and nothing else changes. You can open it again.".to_owned()),
    };
    let more = match (&case.matter, act) {
        (_, Act::CaseDismiss | Act::CaseReopen) => None,
        (Some(CaseTarget::Transfer(..)), _) => Some("order_no"),
        _ => by_hand.then_some("reference"),
    };
    let title =
        format!("{} this case: {}", if act == Act::CaseReopen { "Reopen" } else { "Resolve" }, spaced(case.reason));
    let back = format!("{}/cases/{}", console.base, escaped(target));
    let asks = more.into_iter().chain((act != Act::CaseReopen).then_some("note")).collect();
    let recorded_in = if records_refund { console.gateway.currency_of_case(&case).await? } else { None };
    Ok(Question { title, effect, button, back, asks, left: None, recorded_in })
}

/// What else changes when a task of this kind is dismissed.
fn effect_of_dismissing(kind: TaskKind) -> &'static str {
    match kind {
        TaskKind::Deliver => {
            "The webhook is not sent, and the order's later ones go ahead. You can still send it for 90 days."
        }
        TaskKind::SendRefund => {
            "The refund fails, and its amount can be refunded again. First see at the channel that it was not made."
        }
        TaskKind::ConfirmRefund => "The refund is taken as confirmed, and its webhook is sent.",
        TaskKind::PollSession => {
            "The session is no longer polled, and its order can expire. A callback would still pay it."
        }
        TaskKind::ReprocessEvent => "The channel's event is closed without being applied.",
        TaskKind::ChargeMandate => {
            "The card is not charged again for this period, and the buyer must pay by hand. A charge that was made is still found."
        }
        TaskKind::FetchMandate => "The subscription goes on without the saved card, and the buyer renews by hand.",
        TaskKind::ReleaseMandate => "The card stays saved at the channel, and is never charged. Remove it there.",
        TaskKind::DeliverSubscription => "The webhook is not sent. You can still send it for 90 days.",
        TaskKind::Reconcile => "The day stays unchecked until you check it again.",
        TaskKind::WatchOutage => "The outage is closed with no all-clear. The next call that fails opens another.",
        _ => "The task is not run again, and nothing else changes.",
    }
}
