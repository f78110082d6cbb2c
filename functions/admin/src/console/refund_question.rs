//! What the console asks before it refunds an order's payment.

use paylatch_domain::model::*;
use paylatch_gateway::{OrderFile, http::web::ApiError};

use super::{
    Console,
    language::say,
    question::{Input, Question},
};

pub async fn ask(console: &Console, order_no: &OrderNo) -> Result<Question, ApiError> {
    let OrderFile { order, items, .. } = console.gateway.order_file(order_no).await?;
    let preview = console.gateway.preview_refund(order_no).await?;
    let mut question = Question {
        title: say!(console, "Refund order {order_no}?", "为订单 {order_no} 退款？"),
        effect: console.t(
            "The channel is asked to refund the order's payment. Once it has, the business system gets a webhook. This cannot be undone.",
            "将请求渠道退还此订单的付款，成功后会通知业务系统。此操作无法撤销。",
        ).to_owned(),
        button: console.t("Refund", "退款"),
        back: format!("{}/orders/{order_no}", console.base),
        asks: vec![Input::Amount(preview.left), Input::Reason],
        // The same for one operator until the order has another refund, so a form that is sent twice makes one.
        once: format!("console-{}-{}", console.operator.name, order.refunds.len()),
        warnings: Vec::new(),
        is_by_hand: preview.is_by_hand,
    };
    if preview.is_by_hand {
        question.button = console.t("Set the amount aside", "预留退款金额");
        question.effect = console.t(
            "Nothing is sent: this channel cannot refund. The amount is set aside, and a case is opened. You then make the transfer yourself, and record it there.",
            "不会转出任何款项：此渠道无法自动退款。系统将预留该金额并生成工单，请自行转账后在工单中登记。",
        ).to_owned();
    }
    let mut warn = |text: String, link| question.warnings.push((text, link));
    if preview.is_whole_only {
        warn(say!(console, "The store refunds only the whole amount.", "应用商店只支持全额退款。"), None);
    }
    if let Some(link) = &order.billing {
        let text =
            say!(console, "A refund does not cancel the order's subscription.", "退款不会取消此订单所属的订阅。");
        let path = format!("{}/subscriptions/{}", console.base, link.subscription_no);
        warn(text, Some((console.t("Go to the subscription", "前往订阅"), path)));
    }
    for (attempt, held) in order.held_surplus() {
        let holds_it = |case: &&Case| matches!(&case.matter, Some(CaseTarget::Surplus(_, its)) if its == attempt);
        let case = items.iter().filter_map(Case::within).filter(holds_it).max_by_key(|case| case.opened_at);
        let text = say!(
            console,
            "This refunds the payment that bought the goods. The buyer has also paid an extra {held}. If that is what should go back, refund it from its case.",
            "这里退还的是用于购买商品的那笔付款。买家另外多付了 {held}，如果要退的是那一笔，请在其工单中退款。",
        );
        warn(text, case.map(|case| (console.t("Go to the surplus", "前往多付款工单"), console.case_path(&case.key))));
    }
    let is_earlier = |refund: &&Refund| order.is_paid_by(refund.session, &refund.attempt) && !refund.has_failed();
    for Refund { amount, started_at, .. } in order.refunds.iter().filter(is_earlier) {
        let at = console.zoned(started_at);
        warn(
            say!(
                console,
                "A refund of {amount} was already started at {at}.",
                "已于 {at} 发起过一笔 {amount} 的退款。"
            ),
            None,
        );
    }
    if let Some(limit) =
        Money::find(console.operator.max_refund.as_deref().unwrap_or_default(), preview.left.currency())
    {
        warn(
            say!(
                console,
                "Your limit is {limit} for all of an order's refunds.",
                "你的退款上限是每个订单合计 {limit}。"
            ),
            None,
        );
    }
    question.asks.extend(order.refunds.iter().any(|refund| is_earlier(&refund)).then_some(Input::Another));
    Ok(question)
}
