//! All that happened to an order, as rows in the order of time.

use paylatch_domain::model::*;
use paylatch_gateway::{OrderFile, api::operator::*, case_status, task_status};

use super::{Console, act::Act, language::say};

pub struct Moment {
    pub at: Timestamp,
    pub what: String,
    pub status: String,
    /// Ids, codes and notes.
    pub details: Vec<String>,
    /// A label and a path.
    pub link: Option<(&'static str, String)>,
}

pub fn moment(
    at: Timestamp,
    what: String,
    status: impl ToString,
    details: impl IntoIterator<Item = Option<String>>,
) -> Moment {
    Moment { at, what, status: status.to_string(), details: details.into_iter().flatten().collect(), link: None }
}

fn text(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}

pub fn of_order(console: &Console, OrderFile { order, items, .. }: &OrderFile, view: &OrderFileView) -> Vec<Moment> {
    let mut moments = vec![moment(order.created_at, say!(console, "Order created", "订单已创建"), "", [])];
    for (session, shown) in order.sessions.iter().zip(&view.sessions) {
        moments.push(session_moment(console, session, shown));
        let attempts = session.attempts.iter().zip(&shown.attempts);
        moments.extend(attempts.map(|(attempt, shown)| attempt_moment(console, order, session, attempt, shown)));
    }
    for EventView { id, type_name, account, status, received_at, .. } in &view.events {
        let name = text(type_name.as_ref()).unwrap_or_default();
        let what = say!(console, "Event {name} from {account}", "来自 {account} 的事件 {name}");
        moments.push(moment(received_at.0, what, status, [Some(id.to_string())]));
    }
    moments.extend(order.refunds.iter().map(|refund| refund_moment(console, order, refund)));
    moments.extend(order.disputes.iter().flat_map(|dispute| dispute_moments(console, order, dispute, items)));
    moments.extend(items.iter().filter_map(|item| filed_moment(console, item)));
    moments.sort_by_key(|moment| moment.at);
    moments
}

fn session_moment(console: &Console, session: &Session, shown: &SessionView) -> Moment {
    let slot = session.slot.as_ref().map(|slot| format!("{} → {}", slot.amount, slot.address));
    let folded = Some(shown.attempts_folded).filter(|count| *count > 0);
    let folded = folded.map(|count| say!(console, "{count} earlier attempts not kept", "更早的 {count} 次尝试未保留"));
    let error = session.failure.as_ref().map(|failure| console.cause(&failure.error));
    let (no, account, price) = (session.no, &shown.account, session.price);
    let what = say!(console, "Session {no} at {account} for {price}", "会话 {no}：{account}，{price}");
    moment(session.started_at, what, &shown.state, [text(session.reference()), error, slot, folded])
}

fn attempt_moment(
    console: &Console,
    order: &Order,
    session: &Session,
    attempt: &Attempt,
    shown: &AttemptView,
) -> Moment {
    let at = attempt.success().and_then(|success| success.paid_at).or(attempt.status_at).or(attempt.created_at);
    let is_whole = |amount| {
        attempt.part_of.is_none()
            && order.is_paid_by(session.no, &attempt.reference)
            && session.collected_by(&attempt.reference) == Some(amount)
    };
    let what = match attempt.success().map(|success| success.collected) {
        Some(amount) if shown.surplus => say!(console, "Surplus of {amount}", "多付款 {amount}"),
        Some(amount) if is_whole(amount) => say!(console, "Payment of {amount}", "付款 {amount}"),
        Some(amount) => say!(console, "Part payment of {amount}", "分次付款 {amount}"),
        None => say!(console, "Attempt", "支付尝试"),
    };
    let at = at.unwrap_or(session.started_at).max(session.started_at);
    moment(at, what, shown.status, [Some(shown.reference.to_string()), text(shown.failure_code.as_ref())])
}

/// Which money a refund or a dispute is of.
fn of_what(console: &Console, order: &Order, attempt: &AttemptRef) -> String {
    if order.surplus().any(|(_, surplus, _)| surplus == attempt) {
        say!(console, "of the surplus {attempt}", "针对多付款 {attempt}")
    } else {
        say!(console, "of the payment {attempt}", "针对付款 {attempt}")
    }
}

fn refund_moment(console: &Console, order: &Order, refund: &Refund) -> Moment {
    let (amount, of_what) = (refund.amount, of_what(console, order, &refund.attempt));
    let came_back = if refund.was_reversed() { console.t(", which came back", "，已被退回") } else { "" };
    let by = match (&refund.operator, &refund.started_by) {
        (Some(name), _) => Some(say!(console, "by {name}", "操作员 {name}")),
        (None, Starter::Channel) => Some(say!(console, "made at the channel", "在渠道发起")),
        _ => None,
    };
    let reason = refund.reason.as_ref().map(|reason| say!(console, "reason: {reason}", "原因：{reason}"));
    let ids = [
        Some(refund.no.to_string()),
        text(refund.biz_ref()),
        text(refund.reference.as_ref()),
        text(refund.failure_code()),
    ];
    let what = say!(console, "Refund of {amount}{came_back}", "退款 {amount}{came_back}");
    moment(refund.started_at, what, refund.status(), [Some(of_what), by, reason].into_iter().chain(ids))
}

/// A row for its opening, and one for its outcome. Their times are those of the tasks that told of each.
fn dispute_moments(console: &Console, order: &Order, dispute: &Dispute, items: &[Item]) -> Vec<Moment> {
    let tasks = || items.iter().filter_map(Task::within);
    let is_report = |task: &&Task| matches!(&task.work, Work::ReportDispute { context, .. } if context.get("dispute_ref") == Some(dispute.reference.as_str()));
    let paid_at = order.payment.as_ref().map_or(order.created_at, |payment| payment.paid_at);
    let opened_at = tasks().find(is_report).map_or(paid_at, |task| task.since);
    let told_at = |task: &Task| match &task.work {
        Work::Deliver {
            announcement:
                WebhookEvent {
                    created_at, news: WebhookPayload::Dispute(told) | WebhookPayload::DisputeReversed(told), ..
                },
            ..
        } => (told.reference == dispute.reference).then_some(*created_at),
        _ => None,
    };
    let Dispute { amount, reference, .. } = dispute;
    let due = dispute
        .evidence_due_at
        .map(|at| console.time(at))
        .map(|at| say!(console, "evidence due {at}", "举证截止 {at}"));
    let details = [Some(of_what(console, order, &dispute.attempt)), due, Some(reference.to_string())];
    let opened = moment(
        opened_at,
        say!(console, "Dispute of {amount} opened", "{amount} 的争议已发起"),
        dispute.stage(),
        details,
    );
    let closed = dispute.outcome.map(|outcome| {
        let at = tasks().filter_map(told_at).max().unwrap_or(opened_at).max(opened_at);
        let reversed = dispute.reversed.then(|| say!(console, "lost at first", "曾判败诉"));
        moment(
            at,
            say!(console, "Dispute of {amount} closed", "{amount} 的争议已结束"),
            outcome,
            [reversed, Some(reference.to_string())],
        )
    });
    [opened].into_iter().chain(closed).collect()
}

/// A row for a case, a task or an operator's action, if it is worth one.
pub fn filed_moment(console: &Console, item: &Item) -> Option<Moment> {
    match item {
        Item::Task(task) => task_moment(console, task),
        Item::Case(case) => {
            let reason = console.name(case.reason);
            let resolved = |one: &Resolution| {
                let by = one.operator.as_ref().map(|name| say!(console, "by {name}", "操作员 {name}"));
                [Some(format!("{}: {}", console.name(one.action), one.note)), by]
            };
            let details = case.earlier_resolutions.iter().chain(&case.resolution).flat_map(resolved);
            let row =
                moment(case.opened_at, say!(console, "Case: {reason}", "工单：{reason}"), case_status(case), details);
            Some(Moment { link: Some((console.t("Open", "打开"), console.case_path(&case.key))), ..row })
        }
        // A refund and a resolution have rows of their own.
        Item::Audit(entry)
            if console.administers() && !matches!(entry.action, AuditAction::Refund | AuditAction::ResolveCase) =>
        {
            Some(moment(
                entry.at,
                format!("{}: {}", entry.operator, console.name(entry.action)),
                "",
                [entry.note.clone()],
            ))
        }
        _ => None,
    }
}

/// A row for a webhook, or for any other task that is failing.
fn task_moment(console: &Console, task: &Task) -> Option<Moment> {
    let (at, what) = match &task.work {
        Work::Deliver { announcement: webhook, .. } => {
            let topic = webhook.news.topic();
            (webhook.created_at, say!(console, "Webhook {topic}", "通知 {topic}"))
        }
        Work::DeliverSubscription { event } => {
            let (topic, code) =
                (event.topic, event.decline_code.as_ref().map(|code| format!(" ({code})")).unwrap_or_default());
            (event.created_at, say!(console, "Webhook {topic}{code}", "通知 {topic}{code}"))
        }
        _ if task.note.is_some() || (!task.is_finished() && task.last_error.is_some()) => {
            let kind = console.name(task.work.kind());
            (task.since, say!(console, "Task: {kind}", "任务：{kind}"))
        }
        _ => return None,
    };
    let tries = task.tries;
    let result = match task.state {
        // Tries are counted afresh after each wait, such as for an outage.
        TaskState::Succeeded(at) => {
            let (at, which) = (console.time(at), say!(console, " on try {tries}", "（第 {tries} 次）"));
            let which = if task.waits > 0 { "" } else { &which };
            say!(console, "accepted {at}{which}", "{at} 已接受{which}")
        }
        TaskState::Due(_) if task.waits > 0 && tries == 0 => say!(console, "held up", "暂缓"),
        TaskState::Withdrawn(_) if let Some(note) = &task.note => say!(console, "dismissed: {note}", "已放弃：{note}"),
        TaskState::Parked => say!(console, "waiting for an earlier webhook", "等待更早的通知"),
        _ => say!(console, "tries: {tries}", "已尝试 {tries} 次"),
    };
    let error = task
        .last_error
        .as_ref()
        .map(|error| console.cause(error))
        .map(|cause| say!(console, "last error: {cause}", "上次错误：{cause}"));
    let next = task.due_at().map(|at| console.time(at)).map(|at| say!(console, "next try {at}", "下次尝试 {at}"));
    let row = moment(at, what, task_status(task), [task.work.event_id(), Some(result), error, next]);
    Some(Moment { link: action_on(console, task), ..row })
}

/// The label and the path for running the task again, unless it is running or is waiting for another.
pub fn action_on(console: &Console, task: &Task) -> Option<(&'static str, String)> {
    match task.state {
        TaskState::Leased { .. } | TaskState::Parked => None,
        TaskState::Due(_) | TaskState::Failed => {
            Some((console.t("Retry now", "立即重试"), console.offer(Act::Retry, task.work.key())?))
        }
        _ => Some((console.t("Send again", "重新发送"), console.offer(Act::Redeliver, task.work.event_id()?)?)),
    }
}
