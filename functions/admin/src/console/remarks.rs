//! The words for what the core says of an order: what has happened, and what to do.

use paylatch_domain::{
    model::*,
    rules::operations::summary::{self, PaidBy, Remark, Told},
};

use super::{Console, advice, language::say};

pub struct Notice {
    /// Its class.
    pub tone: &'static str,
    pub text: String,
    /// A label and a path.
    pub link: Option<(&'static str, String)>,
}

pub fn on(console: &Console, order: &Order, filed: &[Item]) -> Vec<Notice> {
    let remarks = summary::of(order, filed);
    let system = order.purchase.system.as_ref().map_or("", SystemName::as_str);
    let is_all_well = summary::is_all_well(&remarks);
    let notice = |remark: &Remark| {
        let link = match remark {
            Remark::OpenCase(key, _) => Some((console.t("Open the case", "打开工单"), console.case_path(key))),
            Remark::RefundByHand(_, key) => {
                Some((console.t("Record the transfer", "登记转账"), console.case_path(key)))
            }
            _ => None,
        };
        let mut text = words(console, remark, system);
        if is_all_well && matches!(remark, Remark::Paid(_, Told::Accepted)) {
            text += &say!(
                console,
                " If the buyer has nothing, look in {system}.",
                "如果买家没有收到商品，请在 {system} 中排查。"
            );
        }
        let tone = match remark {
            _ if is_all_well => "good",
            _ if remark.needs_a_person() => "bad",
            Remark::Paid(_, Told::Accepted) => "neutral",
            _ => "",
        };
        Notice { tone, text, link }
    };
    remarks.iter().map(notice).collect()
}

fn words(console: &Console, remark: &Remark, system: &str) -> String {
    match remark {
        Remark::OpenCase(_, reason) => {
            let (name, advice) = (console.name(reason), advice::on(console.language, *reason));
            say!(console, "A case is open: {name}. {advice}", "有未处理的工单：{name}。{advice}")
        }
        Remark::Disputed { amount, stage, evidence_due_at } => {
            let what = match stage {
                DisputeStage::Inquiry => say!(
                    console,
                    "The buyer's bank has asked about {amount}. No money has moved.",
                    "买家的银行对 {amount} 发起了调单，资金尚未变动。"
                ),
                DisputeStage::Chargeback => say!(
                    console,
                    "{amount} is disputed, and the bank is holding it.",
                    "{amount} 正在争议中，款项已被银行扣留。"
                ),
            };
            match evidence_due_at.map(|at| (at > console.gateway.now(), console.zoned(at))) {
                Some((true, at)) => say!(
                    console,
                    "{what} Send your evidence in the channel's dashboard by {at}.",
                    "{what}请在 {at} 前于渠道后台提交证据。"
                ),
                Some((false, at)) => {
                    say!(console, "{what} The deadline for evidence passed at {at}.", "{what}举证已于 {at} 截止。")
                }
                None => say!(console, "{what} Answer it in the channel's dashboard.", "{what}请在渠道后台应诉。"),
            }
        }
        Remark::ChargedBack(amount) => say!(
            console,
            "{amount} was charged back: the dispute is lost, and the buyer has the money. Do not refund it. Take back what it paid for, if you can.",
            "{amount} 已被拒付：争议败诉，款项已退回买家。请勿再退款；如有可能，请收回对应商品。",
        ),
        Remark::Surplus(amount) => say!(
            console,
            "{amount} came that did not pay this order, and you still hold it.",
            "另收到 {amount}，未用于支付此订单，目前仍未退还。"
        ),
        Remark::SurplusRefunded(amount) => say!(
            console,
            "{amount} came that did not pay this order, and has been refunded.",
            "曾收到 {amount}，未用于支付此订单，现已退还。"
        ),
        Remark::RefundByHand(amount, _) => say!(
            console,
            "A refund of {amount} has not been sent. Make the transfer to the buyer yourself, then record it.",
            "{amount} 的退款尚未转出。请自行转账给买家，然后登记。",
        ),
        Remark::Refunding(amount) => say!(
            console,
            "A refund of {amount} is under way, and has no result yet.",
            "{amount} 的退款正在处理，尚无结果。"
        ),
        Remark::RefundFailed(amount) => say!(
            console,
            "A refund of {amount} failed or came back, so the buyer does not have it. Refund it again if it is still owed.",
            "{amount} 的退款失败或被退回，买家没有收到。如仍应退款，请重新发起。",
        ),
        Remark::TaskFailing { kind, topic, error, has_given_up } => {
            let (kind, cause) = (console.name(kind), console.cause(error));
            let what = match topic {
                Some(topic) => say!(
                    console,
                    "{system} has not accepted the webhook {topic} ({cause}).",
                    "{system} 尚未接受通知 {topic}（{cause}）。"
                ),
                None => say!(console, "The task “{kind}” is failing ({cause}).", "任务“{kind}”失败（{cause}）。"),
            };
            if *has_given_up {
                say!(
                    console,
                    "{what} It is no longer tried. Fix the cause, then retry it below.",
                    "{what}已停止重试。请排除原因后在下方重试。"
                )
            } else {
                say!(console, "{what} It is still being tried.", "{what}仍在重试。")
            }
        }
        Remark::Refunded { amount, is_in_full: true } => {
            say!(console, "Refunded in full: {amount}.", "已全额退款：{amount}。")
        }
        Remark::Refunded { amount, .. } => say!(console, "Refunded in part: {amount}.", "已部分退款：{amount}。"),
        Remark::Paid(by, told) => payment(console, *by, told, system),
        Remark::PartPaid(PartPaid { received, owed }) => say!(
            console,
            "{received} has come, and {owed} is still owed. If the order ends like this, a case is opened.",
            "已收到 {received}，还差 {owed}。如果订单就此结束，将生成工单。",
        ),
        Remark::InProgress => say!(
            console,
            "A payment is under way at the channel, and has no result yet.",
            "渠道正在处理一笔支付，尚无结果。"
        ),
        Remark::Unpaid { by_transfer: true } => say!(
            console,
            "The order is not paid. A transfer of another amount would be among the cases: search for its transaction id.",
            "订单未支付。金额不符的转账会出现在工单中，可搜索其交易号。",
        ),
        Remark::Unpaid { .. } => say!(
            console,
            "The order is not paid. If the buyer says otherwise, ask the channel now.",
            "订单未支付。如果买家称已付款，请立即向渠道查询。",
        ),
    }
}

fn payment(console: &Console, by: PaidBy, told: &Told, system: &str) -> String {
    let paid = match by {
        PaidBy::Money(amount) => say!(console, "Paid with {amount}", "已支付 {amount}"),
        PaidBy::TestPurchase => say!(console, "A test purchase, for no real money", "测试购买，不涉及真实资金"),
        PaidBy::MovedPurchase => {
            say!(console, "An operator moved a purchase to this customer", "操作员将一笔购买转给了该客户")
        }
        PaidBy::Trial => say!(console, "A free trial began", "免费试用已开始"),
        PaidBy::FreeDays => say!(console, "An operator gave free days", "操作员赠送了天数"),
        PaidBy::Promotion => say!(console, "Made free by a promotion", "使用优惠后免费"),
        PaidBy::Code => say!(console, "Paid with a redemption code", "已用兑换码支付"),
        PaidBy::SavedCard => {
            return say!(console, "The buyer saved a card, and paid nothing.", "买家保存了支付方式，没有付款。");
        }
    };
    let cause = |error: &Option<Failure>| {
        error.as_ref().map_or(console.t("no answer yet", "尚无应答").to_owned(), |error| console.cause(error))
    };
    match told {
        Told::Accepted => say!(console, "{paid}, and {system} accepted the webhook.", "{paid}，{system} 已接受通知。"),
        Told::Trying(error) => {
            let cause = cause(error);
            say!(
                console,
                "{paid}, but {system} has not accepted the webhook ({cause}). It is still being tried.",
                "{paid}，但 {system} 尚未接受通知（{cause}），仍在重试。"
            )
        }
        Told::GivenUp(error) => {
            let cause = cause(error);
            say!(
                console,
                "{paid}, but {system} never accepted the webhook ({cause}). Fix the receiver, then retry the webhook.",
                "{paid}，但 {system} 始终未接受通知（{cause}）。请修复接收端后重试通知。",
            )
        }
        Told::Dismissed => say!(
            console,
            "{paid}, and an operator dismissed the webhook, so {system} has not accepted it.",
            "{paid}，但操作员放弃了通知，{system} 未接受。"
        ),
        Told::FoundRefunded => say!(
            console,
            "It had been refunded in full when we learned of it, so nobody was told.",
            "得知这笔付款时它已全额退款，因此没有发送通知。"
        ),
        Told::NotOwed => say!(
            console,
            "{paid}. Nobody was told: the order is unsigned, or its system takes no payment.succeeded.",
            "{paid}。没有发送通知：订单未签名，或其系统不接收 payment.succeeded。",
        ),
    }
}
