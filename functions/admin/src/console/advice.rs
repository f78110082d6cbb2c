//! What each reason for a case means to the person who must decide it.

use paylatch_domain::model::Reason::{self, *};

use super::language::Language;

pub fn on(language: Language, reason: Reason) -> &'static str {
    let (english, chinese) = match reason {
        AmountMismatch => (
            "Too little was paid, or in another currency. Refund it, or accept it as the payment.",
            "支付金额不足，或币种不符。请退款，或接受为该订单的付款。",
        ),
        DuplicatePayment => {
            ("A paid order was paid again. Refund the second payment.", "已支付的订单被再次支付。请退还第二笔。")
        }
        PaidAfterCancel => (
            "A canceled order was paid. Refund it, or accept it and have the order fulfilled.",
            "已取消的订单收到了付款。请退款，或接受并履约。",
        ),
        UnmatchedTransfer => (
            "A transfer fits no reserved amount. Find whose it is, then accept or refund it on that order, or count it as one of several parts. A transaction id shows that somebody paid, not who.",
            "一笔转账与任何预留金额都不符。请先查明付款人，再在其订单上接受、退款，或计为分次付款之一。交易号只能证明有人付了款，不能证明是谁。",
        ),
        SurplusRefundFailed => (
            "The channel refused to refund a surplus. Fix the cause, then refund it again.",
            "渠道拒绝退还多付款。请排除原因后再次退款。",
        ),
        RefundByHand => (
            "This refund must be made by a person. Ask the buyer where to send it, make the transfer, then record it here.",
            "这笔退款必须人工完成。请向买家确认收款地址，转账后在此登记。",
        ),
        RefundStalled => (
            "The channel accepted this refund and cannot deliver it. Settle it at the channel: its result will still reach us, and closes this case.",
            "渠道已受理这笔退款但无法送达。请在渠道后台处理，结果仍会通知我们并关闭此工单。",
        ),
        SuccessChanged | SuccessDenied | AnswerMismatch | OwnedElsewhere => (
            "The channel has contradicted itself about a payment. The first report was kept. Look it up at the channel.",
            "渠道对同一笔支付给出了矛盾的结果，已保留最初的结果。请在渠道后台核实。",
        ),
        PaymentStuck => (
            "A payment is still processing two weeks past the deadline, and polling has stopped. Ask the channel.",
            "一笔支付在截止两周后仍在处理中，轮询已停止。请联系渠道。",
        ),
        ForeignSession | WrongAccount => (
            "An event names this order with a session or an account that isn't its own, so nothing was recorded. Check the callback URLs and secrets, and who else uses the account.",
            "某个事件指向此订单，但会话或账户不属于它，因此未入账。请检查回调地址、密钥，以及还有谁在使用该账户。",
        ),
        EndingConflict => (
            "A session was reported as completed and as expired at the same time. No money is affected.",
            "同一会话被同时报告为完成和过期。不影响资金。",
        ),
        MalformedEvent => (
            "A signed event could not be used. Look it up at the channel: polling still finds a payment, but not a refund.",
            "一个签名有效的事件无法使用。请在渠道后台核实：轮询仍能发现支付，但发现不了退款。",
        ),
        RefundConflict | RefundInvalid | RefundExceedsPayment | RefundUnaccounted => (
            "The channel reported a refund that does not fit our records, so they were not changed. See at the channel what was paid out. Record a refund that we lack, or release one that was never made.",
            "渠道报告的退款与我方记录不符，记录未作更改。请在渠道确认实际退了多少：我方缺失的请补记，从未发生的请释放。",
        ),
        RefundOnMixedFunding | LimitReached => (
            "This could not be booked on the order. If it is a refund, record the cash that the channel paid out.",
            "这笔款项无法记入订单。如果是退款，请补记渠道实际退出的现金。",
        ),
        DisputeConflict => (
            "A dispute was reported with another outcome or attempt. If the channel shows that outcome, record it. Refund nothing meanwhile.",
            "渠道报告的争议结果或交易与之前不同。如渠道确实显示该结果，请登记；在此之前不要退款。",
        ),
        MissingFromBooks => (
            "The channel's statement lists this, and asking the channel did not bring it into our books. Look it up there. If other applications use the account, mark it shared.",
            "渠道对账单上有这一笔，但向渠道查询后仍未能入账。请在渠道后台核实。如有其他应用共用该账户，请将其标记为 shared。",
        ),
        MissingFromStatement => (
            "Our books have this, and no statement that was read lists it. Look it up at the channel: goods may have gone out for money that never came.",
            "我方账上有这一笔，但已读取的对账单中都没有。请在渠道后台核实：可能已发货却没有收到钱。",
        ),
        StatementDiffers => (
            "The channel's record has another amount than our books, or refunds that we never heard of. Our books were not changed. Record any refund that they lack.",
            "渠道记录的金额与我方不同，或有我方不知道的退款。我方账目未作更改，请补记缺失的退款。",
        ),
        DuplicateSubscription => (
            "A customer pays for two subscriptions in one group, and both give access. Ask which they want, have the other canceled, and dismiss this.",
            "一位客户在同一组中为两个订阅付费，两者都有效。请询问其想保留哪个，取消另一个后忽略此工单。",
        ),
        UnclaimedPurchase => (
            "No customer has claimed this purchase, and the store will refund it. If you know whose it is, run `paylatch purchases assign` with its purchase_key.",
            "没有客户认领这笔购买，应用商店将会退款。如果知道属于谁，请用其 purchase_key 运行 `paylatch purchases assign`。",
        ),
        UnknownProduct => (
            "A buyer has paid for a product that the account maps to no sku, or to one of the wrong kind. Fix the config: the purchase is then booked within the hour, which closes this case.",
            "买家购买的商品没有对应的 sku，或对应的类型不对。请修正配置，之后一小时内会入账并关闭此工单。",
        ),
        UnreadableTransaction => (
            "A transaction to one of your addresses has no readable receipt. Look it up in a block explorer.",
            "转入你的地址的一笔交易没有可解析的回执。请在区块浏览器中核实。",
        ),
    };
    language.t(english, chinese)
}
