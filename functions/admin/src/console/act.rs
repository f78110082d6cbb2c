//! The actions that have a page of their own to confirm them, and who may take each.

use paylatch_domain::model::{Action, Permission};

#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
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
    ProductWithdraw,
    ProductRestore,
    CancelAtPeriodEnd,
    CancelNow,
    FreeDays,
    Erase,
}

impl Act {
    pub fn permission(self) -> Permission {
        use Act::*;
        match self {
            CaseAccept | CaseAttach | CaseRefund | CaseRecord | CaseRelease | CaseDismiss | CaseReopen | Refund
            | Retry | RetryAll | Redeliver | Ask | CancelAtPeriodEnd | CancelNow => Permission::Support,
            Reconcile => Permission::KeepBooks,
            TaskDismiss | Revoke | PromotionStop | PromotionStart | ProductWithdraw | ProductRestore | FreeDays
            | Erase => Permission::Administer,
        }
    }

    /// The action with which it resolves a case, if it does.
    pub fn on_case(self) -> Option<Action> {
        Some(match self {
            Self::CaseAccept => Action::Accept,
            Self::CaseAttach => Action::Attach,
            Self::CaseRefund => Action::Refund,
            Self::CaseRecord => Action::Record,
            Self::CaseRelease => Action::Release,
            Self::CaseDismiss => Action::Dismiss,
            _ => return None,
        })
    }
}
