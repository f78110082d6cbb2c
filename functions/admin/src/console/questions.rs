//! What the console asks before each action: what the action will do, and what the operator must enter.

use paylatch_domain::{
    model::*,
    rules::{forecast::Forecast, operations::identity::Customer},
};
use paylatch_gateway::{
    api::requests::RetryTasks,
    http::{requests::Retried, web::ApiError},
};

use super::{
    Console,
    act::Act,
    case_question,
    done::Done,
    forms::{field, optional},
    language::say,
    question::{Fields, Input, Question},
    refund_question,
};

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

/// The task that a retry or a redelivery is of.
pub async fn task_named(console: &Console, act: Act, target: &str) -> Result<Task, ApiError> {
    let gateway = &console.gateway;
    Ok(if act == Act::Redeliver {
        gateway.delivery(target).await?
    } else {
        gateway.task(&field("task", target)?).await?
    })
}

pub async fn product_named(console: &Console, sku: &str) -> Result<Product, ApiError> {
    let products = console.gateway.products_by_sku([field::<Sku>("sku", sku)?].iter()).await?;
    let missing = || ApiError::bad_request(console.t("No product has this sku.", "没有使用此 sku 的商品。"));
    products.into_iter().next().ok_or_else(missing)
}

pub async fn customer_of(console: &Console, order_no: &str) -> Result<Customer, ApiError> {
    let order = console.gateway.order(&field("order", order_no)?).await?;
    let nobody = || ApiError::bad_request(console.t("This order names no customer.", "此订单没有客户信息。"));
    Customer::of(&order).ok_or_else(nobody)
}

pub async fn question(console: &Console, act: Act, fields: &Fields) -> Result<Question, ApiError> {
    let (target, base) = (fields.target.as_str(), &console.base);
    if let Some(action) = act.on_case() {
        let order_no = optional("order_no", &fields.order_no)?;
        return case_question::ask(console, &field("case", target)?, action, order_no.as_ref()).await;
    }
    let plain = |title: String, effect: String, button, back| Question {
        title,
        effect,
        button,
        back,
        asks: vec![Input::Note],
        ..Question::default()
    };
    Ok(match act {
        Act::Refund => refund_question::ask(console, &field("order", target)?).await?,
        Act::CancelAtPeriodEnd | Act::CancelNow | Act::FreeDays => {
            about_subscription(console, act, target, &fields.once).await?
        }
        Act::Retry | Act::Redeliver | Act::TaskDismiss => about_task(console, act, target).await?,
        Act::RetryAll => {
            let name = match target_named(&console.gateway.config.policy, target)? {
                Target::Account(source) => source.account.to_string(),
                Target::System(name) => name.to_string(),
            };
            plain(
                say!(console, "Retry all the tasks of {name}?", "重试 {name} 的所有任务？"),
                say!(
                    console,
                    "Each that is waiting or has failed is queued, oldest first.",
                    "等待中或已失败的任务将按先后顺序排队执行。"
                ),
                console.t("Retry all", "全部重试"),
                format!("{base}/tasks"),
            )
        }
        Act::Reconcile => {
            let (account, day) = account_and_day(target)?;
            let is_checked = !console.gateway.reconciliations_of(&account, &[day]).await?.is_empty();
            plain(
                say!(console, "Check {day} at {account}?", "核对 {account} 在 {day} 的账目？"),
                say!(
                    console,
                    "The day's statement is fetched and compared with the ledger. Missing money is booked, with its webhook. Each difference opens a case.",
                    "将获取当日对账单并与账簿比对。缺失的款项会补记并发送通知，每项差异都会生成工单。",
                ),
                console.t("Check now", "立即对账"),
                if is_checked { format!("{base}/books/{account}/{day}") } else { format!("{base}/books") },
            )
        }
        Act::Revoke => {
            let no = console.gateway.code_batch(&field("batch", target)?).await?.no;
            plain(
                say!(console, "Revoke the codes of {no}?", "作废批次 {no} 的兑换码？"),
                say!(
                    console,
                    "Those not yet redeemed are refused from now on. Orders that the others have paid stay paid. This cannot be undone.",
                    "尚未使用的兑换码将立即失效，已兑换的订单不受影响。此操作无法撤销。",
                ),
                console.t("Revoke", "作废"),
                format!("{base}/codes"),
            )
        }
        Act::PromotionStop | Act::PromotionStart => {
            let code: PromotionCode = field("code", target)?;
            let (button, effect) = if act == Act::PromotionStop {
                (
                    console.t("Switch off", "停用"),
                    say!(
                        console,
                        "New orders cannot use it. Orders that have it keep their discount.",
                        "新订单将无法使用，已使用的订单保留折扣。"
                    ),
                )
            } else {
                (
                    console.t("Switch on", "启用"),
                    say!(
                        console,
                        "New orders can use it, within its times and its limits.",
                        "新订单可在其有效期和次数限制内使用。"
                    ),
                )
            };
            plain(say!(console, "{button} {code}?", "{button} {code}？"), effect, button, format!("{base}/promotions"))
        }
        Act::ProductWithdraw | Act::ProductRestore => {
            let sku = product_named(console, target).await?.sku;
            let (button, effect) = if act == Act::ProductWithdraw {
                (
                    console.t("Withdraw", "下架"),
                    say!(
                        console,
                        "No new order or subscription can have it. Open orders can still be paid, and subscriptions go on renewing.",
                        "新订单和新订阅将无法使用该商品。未支付的订单仍可支付，已有订阅继续续费。",
                    ),
                )
            } else {
                (console.t("Put on sale", "上架"), say!(console, "It can be ordered again.", "该商品将可再次下单。"))
            };
            plain(say!(console, "{button}: {sku}", "{button}：{sku}"), effect, button, format!("{base}/products"))
        }
        Act::Ask => {
            let order_no: OrderNo = field("order", target)?;
            plain(
                say!(console, "Ask the channel now?", "立即向渠道查询？"),
                say!(
                    console,
                    "Every session of {order_no} is looked up again. If a payment is found, it is booked and its webhook is sent.",
                    "将重新查询 {order_no} 的每个会话。如发现付款，会入账并发送通知。",
                ),
                console.t("Ask now", "立即查询"),
                format!("{base}/orders/{order_no}"),
            )
        }
        Act::Erase => {
            let customer = customer_of(console, target).await?;
            let who = customer.text();
            let question = plain(
                say!(console, "Erase the customer {who}?", "删除客户 {who} 的信息？"),
                say!(
                    console,
                    "Their id, email and metadata are removed from all their orders, subscriptions and stored callbacks. The money stays. This cannot be undone, and backups keep them for up to 35 days. It is refused while they have a live subscription.",
                    "将从其所有订单、订阅和已存回调中删除客户 ID、邮箱和元数据，资金记录保留。此操作无法撤销；备份中的数据最多保留 35 天。客户仍有生效中的订阅时无法删除。",
                ),
                console.t("Erase", "删除"),
                format!("{base}/orders/{}", target.trim()),
            );
            Question { asks: vec![Input::RequiredNote], ..question }
        }
        _ => plain(
            say!(console, "Reopen this case?", "重新打开此工单？"),
            say!(
                console,
                "The case is open again, and keeps its earlier resolution.",
                "工单将重新打开，并保留之前的处理记录。"
            ),
            console.t("Open again", "重新打开"),
            console.case_path(console.gateway.case(&field("case", target)?).await?.key),
        ),
    })
}

async fn about_task(console: &Console, act: Act, target: &str) -> Result<Question, ApiError> {
    let task = task_named(console, act, target).await?;
    let back = match task.subject() {
        Some(Subject::Order(no)) => format!("{}/orders/{no}", console.base),
        Some(Subject::Subscription(no)) => format!("{}/subscriptions/{no}", console.base),
        None => format!("{}/tasks", console.base),
    };
    let what = task.work.topic().map_or_else(|| console.name(task.work.kind()), |topic| topic.to_string());
    if act == Act::TaskDismiss {
        return Ok(Question {
            title: say!(console, "Dismiss {what}?", "放弃任务“{what}”？"),
            effect: effect_of_dismissing(console, task.work.kind()).to_owned(),
            button: console.t("Dismiss", "放弃"),
            back,
            asks: vec![Input::RequiredNote],
            ..Question::default()
        });
    }
    let (button, effect) = if act == Act::Redeliver {
        (
            console.t("Send again", "重新发送"),
            say!(console, "It is queued again under the same id, {target}.", "将以相同的 ID（{target}）重新排队发送。"),
        )
    } else {
        (
            console.t("Retry", "重试"),
            say!(
                console,
                "{target} is made due now. If it has failed, it gets all its tries again.",
                "{target} 将立即到期；如已失败，会重新获得全部重试次数。"
            ),
        )
    };
    let forecast =
        Some(console.gateway.preview_retry(&task.work.key()).await?).filter(|forecast| *forecast != Forecast::Runs);
    let warnings =
        Vec::from_iter(forecast.map(|forecast| (Done::from(forecast).notice(console.language).1.to_owned(), None)));
    Ok(Question {
        title: say!(console, "{button}: {what}", "{button}：{what}"),
        effect,
        button,
        back,
        warnings,
        asks: vec![Input::Note],
        ..Question::default()
    })
}

/// A form that is shown again keeps its `once`, since its days may have been given although it got an error.
async fn about_subscription(console: &Console, act: Act, target: &str, once: &str) -> Result<Question, ApiError> {
    let subscription = console.gateway.subscription(&field("subscription", target)?, None).await?;
    let paid_ahead = subscription.paid_through().filter(|end| console.gateway.now() < *end);
    let (button, effect) = match (act, paid_ahead.map(|end| console.zoned(end))) {
        (Act::FreeDays, _) => (
            console.t("Give free days", "赠送天数"),
            say!(
                console,
                "They follow the last period, or start now if access has lapsed. The next renewal moves to their end, and any open order is canceled.",
                "赠送的天数接在最后一期之后；若权益已中断，则从现在开始。下次续费顺延，未支付的订单将被取消。",
            ),
        ),
        (Act::CancelAtPeriodEnd, Some(end)) => (
            console.t("Cancel at period end", "到期后取消"),
            say!(
                console,
                "It is not renewed, and access lasts until {end}. Nothing is refunded.",
                "不再续费，权益保留至 {end}。不会退款。",
            ),
        ),
        _ => (
            console.t("End now", "立即终止"),
            say!(
                console,
                "Access ends at once, and any saved card is released. Nothing is refunded. This cannot be undone.",
                "权益立即终止，已保存的支付方式将被解除。不会退款，且无法撤销。",
            ),
        ),
    };
    let no = &subscription.no;
    Ok(Question {
        title: say!(console, "{button}: {no}", "{button}：{no}"),
        effect,
        button,
        back: format!("{}/subscriptions/{no}", console.base),
        asks: (act == Act::FreeDays).then_some(Input::Days).into_iter().chain([Input::Note]).collect(),
        once: if once.is_empty() { format!("{:032x}", rand::random::<u128>()) } else { once.to_owned() },
        ..Question::default()
    })
}

/// What else changes when a task of this kind is dismissed.
fn effect_of_dismissing(console: &Console, kind: TaskKind) -> &'static str {
    let (english, chinese) = match kind {
        TaskKind::Deliver => (
            "The webhook is not sent, and the order's later ones go ahead. You can still send it for 90 days.",
            "不再发送此通知，该订单后续的通知照常发送。90 天内仍可手动重发。",
        ),
        TaskKind::SendRefund => (
            "The refund fails, and its amount can be refunded again. First see at the channel that it was not made.",
            "退款将记为失败，该金额可再次退款。请先在渠道确认退款没有发生。",
        ),
        TaskKind::ConfirmRefund => {
            ("The refund is taken as confirmed, and its webhook is sent.", "退款将视为已确认，并发送通知。")
        }
        TaskKind::PollSession => (
            "The session is no longer polled, and its order can expire. A callback would still pay it.",
            "不再轮询此会话，订单可能过期。如收到回调，仍会入账。",
        ),
        TaskKind::ReprocessEvent => {
            ("The channel's event is closed without being applied.", "渠道的事件将被关闭，不再处理。")
        }
        TaskKind::ChargeMandate => (
            "The card is not charged again for this period, and the buyer must pay by hand. A charge that was made is still found.",
            "本期不再自动扣款，买家需手动支付。已发生的扣款仍会入账。",
        ),
        TaskKind::FetchMandate => (
            "The subscription goes on without the saved card, and the buyer renews by hand.",
            "订阅继续，但不保存支付方式，买家需手动续费。",
        ),
        TaskKind::ReleaseMandate => (
            "The card stays saved at the channel, and is never charged. Remove it there.",
            "支付方式仍保存在渠道，但不会再被扣款。请在渠道后台删除。",
        ),
        TaskKind::DeliverSubscription => {
            ("The webhook is not sent. You can still send it for 90 days.", "不再发送此通知。90 天内仍可手动重发。")
        }
        TaskKind::Reconcile => {
            ("The day stays unchecked until you check it again.", "该日将保持未对账状态，直到你再次对账。")
        }
        TaskKind::WatchOutage => (
            "The outage is closed with no all-clear. The next call that fails opens another.",
            "故障记录将关闭，且不发送恢复提醒。再有调用失败时会重新记录。",
        ),
        _ => ("The task is not run again, and nothing else changes.", "该任务不再执行，其他不变。"),
    };
    console.t(english, chinese)
}
