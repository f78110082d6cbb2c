//! What the console asks before it resolves a case. Each amount in it is the one that the core would use.

use paylatch_domain::{model::*, rules::operations::previews::CaseEffect};
use paylatch_gateway::http::web::ApiError;

use super::{
    Console,
    language::say,
    question::{Input, Question},
};

/// `order_no` is the order that the operator has named for an unmatched transfer.
pub async fn ask(
    console: &Console,
    key: &CaseKey,
    action: Action,
    order_no: Option<&OrderNo>,
) -> Result<Question, ApiError> {
    let case = console.gateway.case(key).await?;
    let reason = console.name(case.reason);
    let mut question = Question {
        title: say!(console, "Resolve this case: {reason}", "处理工单：{reason}"),
        back: console.case_path(key),
        ..Question::default()
    };
    if let Some(CaseTarget::Transfer(_, transfer)) =
        case.matter.as_ref().filter(|_| action != Action::Dismiss && case.resolution.is_none())
    {
        question.asks.push(Input::OrderNo);
        if order_no.is_none() {
            let amount = transfer.to.amount;
            question.effect = say!(
                console,
                "Which order was this transfer of {amount} meant for? The next page shows what would follow, before anything is done.",
                "这笔 {amount} 的转账是为哪个订单支付的？下一页会先说明后果，确认后才执行。",
            );
            return Ok(Question { button: console.t("Continue", "继续"), ..question });
        }
    }
    let effect = console.gateway.preview_resolution(&console.operator, key, action, order_no).await?;
    question.once = Digest::of([format!("{effect:?}")]).to_string();
    question.is_by_hand = matches!(effect, CaseEffect::Refunds { is_by_hand: true, .. });
    question.warnings.extend(warning(console, &effect).map(|text| (text, None)));
    (question.button, question.effect) = words(console, &case, action, &effect);
    question.asks.extend(matches!(effect, CaseEffect::BooksTransfer(_)).then_some(Input::TransferId));
    if action == Action::Record && case.reason != Reason::DisputeConflict {
        question.asks.extend(console.gateway.currency_of_case(&case).await?.map(Input::ChannelRefund));
    }
    question.asks.push(Input::RequiredNote);
    Ok(question)
}

fn warning(console: &Console, effect: &CaseEffect) -> Option<String> {
    Some(match effect {
        CaseEffect::Counts { shortfall: Some(short), is_paid: true, .. } => say!(
            console,
            "That is {short} short of the price. The goods go out in full, and the rest is never asked for.",
            "比价格少 {short}。商品将全部交付，差额不会再收取。",
        ),
        CaseEffect::Counts { total, price, .. } if total.currency() != price.currency() => {
            say!(console, "The money is in another currency than the price.", "这笔款项的币种与价格不同。")
        }
        CaseEffect::Keeps(amount) => say!(
            console,
            "You keep {amount} of the buyer's, for which they get nothing. It is neither refunded nor counted toward any order.",
            "你将留下买家的 {amount}，而买家不会得到任何商品。这笔钱既不退还，也不计入任何订单。",
        ),
        _ => return None,
    })
}

/// The button's label, and what pressing it does.
fn words(console: &Console, case: &Case, action: Action, effect: &CaseEffect) -> (&'static str, String) {
    let pay = match action {
        Action::Attach => console.t("Count toward the order", "计入订单"),
        Action::Release => console.t("Fulfil the order", "履行订单"),
        _ => console.t("Accept", "接受"),
    };
    match effect {
        CaseEffect::Counts { order_no, total, price, is_paid: true, .. } => (
            pay,
            say!(
                console,
                "Order {order_no} costs {price}. {total} becomes its payment, and the business system is told to fulfil it.",
                "订单 {order_no} 的价格是 {price}。{total} 将作为其付款，并通知业务系统履约。",
            ),
        ),
        CaseEffect::Counts { order_no, total, price, shortfall: Some(short), .. } => (
            pay,
            say!(
                console,
                "Order {order_no} costs {price}. {total} will then have come for it, which is {short} short, so this does not pay it.",
                "订单 {order_no} 的价格是 {price}。计入后共收到 {total}，还差 {short}，因此不会完成支付。",
            ),
        ),
        CaseEffect::Counts { order_no, total, price, .. } => (
            pay,
            say!(
                console,
                "Order {order_no} costs {price}, and can take no payment now. {total} is held on it as surplus.",
                "订单 {order_no} 的价格是 {price}，但目前无法接受付款。{total} 将作为其多付款保留。",
            ),
        ),
        CaseEffect::Refunds { order_no, amount, is_by_hand: false } => (
            console.t("Refund", "退款"),
            say!(
                console,
                "The channel is asked to refund {amount}, which is all that is left of this surplus on order {order_no}. This cannot be undone.",
                "将请求渠道退还 {amount}，即订单 {order_no} 这笔多付款的全部余额。此操作无法撤销。",
            ),
        ),
        CaseEffect::Refunds { order_no, amount, is_by_hand: true } => (
            console.t("Set the amount aside", "预留退款金额"),
            say!(
                console,
                "Nothing is sent: this channel cannot refund. {amount} is set aside on order {order_no}, and another case is opened. You then make the transfer yourself, and record it there.",
                "不会转出任何款项：此渠道无法自动退款。将在订单 {order_no} 上预留 {amount} 并生成新工单，请自行转账后在其中登记。",
            ),
        ),
        CaseEffect::BooksTransfer(amount) => (
            console.t("Record the transfer", "登记转账"),
            say!(
                console,
                "{amount} is booked as refunded. Nothing is sent: you must have made the transfer.",
                "{amount} 将记为已退款。系统不会转账，你必须已自行转出。",
            ),
        ),
        CaseEffect::FailsRefund(amount) => (
            console.t("Fail the refund", "将退款记为失败"),
            say!(
                console,
                "The refund of {amount} fails, and its amount can be refunded again. First make sure that it was not paid out.",
                "{amount} 的退款将记为失败，该金额可再次退款。请先确认款项确实没有退出。",
            ),
        ),
        CaseEffect::ReversesRefund(amount) => (
            console.t("Reverse the refund", "冲销退款"),
            say!(
                console,
                "The refund of {amount} is reversed in our books, and its amount can be refunded again. First see at the channel that it was not paid out.",
                "{amount} 的退款将在账上冲销，该金额可再次退款。请先在渠道确认款项没有退出。",
            ),
        ),
        CaseEffect::Records if case.reason == Reason::DisputeConflict => {
            let outcome = console.name(case.evidence.get("outcome").unwrap_or_default());
            (
                console.t("Record the outcome", "登记结果"),
                say!(
                    console,
                    "The dispute is booked as {outcome}. First see that the channel shows the same.",
                    "争议将记为“{outcome}”。请先确认渠道显示的结果相同。",
                ),
            )
        }
        CaseEffect::Records => (
            console.t("Record the refund", "补记退款"),
            say!(
                console,
                "A refund that the channel has made is booked. Nothing is sent to the buyer. If it is of the order's payment, the business system gets a webhook.",
                "补记一笔渠道已完成的退款，不会再向买家付款。如果退的是订单的付款，会通知业务系统。",
            ),
        ),
        CaseEffect::Keeps(_) | CaseEffect::Nothing => (
            console.t("Dismiss", "忽略"),
            say!(console, "The case is closed, and no money moves.", "工单将关闭，不会有资金变动。",),
        ),
    }
}
