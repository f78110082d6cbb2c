//! What the page that follows an action says of it.

use paylatch_domain::rules::forecast::Forecast;

use super::language::Language;

#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Done {
    Saved,
    Resolved,
    RefundStarted,
    RefundAwaitsYou,
    RefundRepeated,
    Queued,
    AlreadyRunning,
    BehindAnother,
    AwaitsRecovery,
    NotDue,
    Asked,
    NothingToAsk,
    CancelAsked,
    Erased,
    ErasedInPart,
    ErasedButCallbacks,
}

impl From<Forecast> for Done {
    fn from(forecast: Forecast) -> Self {
        match forecast {
            Forecast::Runs => Self::Queued,
            Forecast::IsRunning => Self::AlreadyRunning,
            Forecast::IsBehindAnother => Self::BehindAnother,
            Forecast::AwaitsRecovery => Self::AwaitsRecovery,
            Forecast::NotBefore(_) => Self::NotDue,
        }
    }
}

impl Done {
    pub fn after(self, path: &str) -> String {
        format!("{path}{}done={self}", if path.contains('?') { '&' } else { '?' })
    }

    pub fn in_query(query: Option<&str>) -> Option<Self> {
        query?.split('&').find_map(|pair| pair.strip_prefix("done=")?.parse().ok())
    }

    /// A notice's class, and its text.
    pub fn notice(self, language: Language) -> (&'static str, &'static str) {
        let (english, chinese) = match self {
            Self::Saved => ("Saved. A list may take a few seconds to show it.", "已保存。列表可能需要几秒才会更新。"),
            Self::Resolved => ("The case is resolved.", "工单已处理。"),
            Self::RefundStarted => (
                "The refund is queued for the channel. Its result will show on the order.",
                "退款已排队等待发往渠道，结果会显示在订单上。",
            ),
            Self::RefundAwaitsYou => (
                "Nothing has been sent. The amount is set aside until a person makes the transfer.",
                "尚未转出任何款项。该金额已预留，需人工转账。",
            ),
            Self::RefundRepeated => (
                "This form had already made its refund. No further one was made.",
                "此表单已发起过退款，本次没有再次退款。",
            ),
            Self::Queued => {
                ("It is queued to run now. Reload to see its result.", "已排队，即将执行。刷新页面可查看结果。")
            }
            Self::AlreadyRunning => {
                ("Nothing was changed: the task is running already.", "未做任何更改：该任务正在执行。")
            }
            Self::BehindAnother => (
                "Nothing is sent yet: it waits for an earlier webhook of its order. Retry that one.",
                "暂不会发送：它在等待该订单更早的通知，请先重试那一条。",
            ),
            Self::AwaitsRecovery => (
                "Nothing is sent yet: its account or system is down. It goes on when that answers again.",
                "暂不会发送：其账户或系统仍有故障，恢复后会自动继续。",
            ),
            Self::NotDue => (
                "Nothing runs now: the task has no work before its next time.",
                "现在不会执行：该任务在下次到期前无事可做。",
            ),
            Self::Asked => (
                "The questions to the channel are queued. Reload to see what they find.",
                "已排队向渠道查询。刷新页面可查看结果。",
            ),
            Self::NothingToAsk => {
                ("This order has no session that a channel can be asked about.", "此订单没有可向渠道查询的会话。")
            }
            Self::CancelAsked => (
                "Its source has been asked to cancel it, and has not confirmed that yet.",
                "已请求来源方取消，对方尚未确认。",
            ),
            Self::Erased => ("The customer is erased.", "客户信息已删除。"),
            Self::ErasedInPart => (
                "Only some of their orders are erased so far. Erase the customer again, from an order that still names them.",
                "目前只删除了部分订单中的信息。请从仍显示该客户的订单再次删除。",
            ),
            Self::ErasedButCallbacks => (
                "The customer is erased. There were too many callbacks to look through, so one that belongs to no order may name them for up to 90 days.",
                "客户信息已删除。回调数量过多，未能全部检查；不属于任何订单的回调在 90 天内仍可能含有其信息。",
            ),
        };
        let is_final = matches!(self, Self::Saved | Self::Resolved | Self::Erased);
        (if is_final { "good" } else { "" }, language.t(english, chinese))
    }
}
