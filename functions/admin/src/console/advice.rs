//! What each reason for a case means to the person who must decide it.

use paylatch_domain::model::Reason::{self, *};

pub fn on(reason: &Reason) -> &'static str {
    match reason {
        AmountMismatch => "Too little was paid, or in another currency. Refund it, or accept it as the payment.",
        DuplicatePayment => "A paid order was paid again. Refund the second payment.",
        PaidAfterCancel => "A canceled order was paid. Refund it, or accept it and have the order fulfilled.",
        UnmatchedTransfer => {
            "A transfer fits no reserved amount. Find whose it is, then accept or refund it on that order, or count it as one of several parts. A transaction id shows that somebody paid, not who."
        }
        SurplusRefundFailed => "The channel refused to refund a surplus. Fix the cause, then refund it again.",
        RefundByHand => {
            "This refund must be made by a person. Ask the buyer where to send it, make the transfer, then record it here."
        }
        RefundStalled => {
            "The channel accepted this refund and cannot deliver it. Settle it at the channel: its result will still reach us, and closes this case."
        }
        SuccessChanged | SuccessDenied | AnswerMismatch | OwnedElsewhere => {
            "The channel has contradicted itself about a payment. The first report was kept. Look it up at the channel."
        }
        PaymentStuck => {
            "A payment is still processing two weeks past the deadline, and polling has stopped. Ask the channel."
        }
        ForeignSession | WrongAccount => {
            "An event names this order with a session or an account that isn't its own, so nothing was recorded. Check the callback URLs and secrets, and who else uses the account."
        }
        EndingConflict => "A session was reported as completed and as expired at the same time. No money is affected.",
        MalformedEvent => {
            "A signed event could not be used. Look it up at the channel: polling still finds a payment, but not a refund."
        }
        RefundConflict | RefundInvalid | RefundExceedsPayment | RefundUnaccounted => {
            "The channel reported a refund that does not fit our records, so they were not changed. See at the channel what was paid out. Record a refund that we lack, or release one that was never made."
        }
        RefundOnMixedFunding | LimitReached => {
            "This could not be booked on the order. If it is a refund, record the cash that the channel paid out."
        }
        DisputeConflict => {
            "A dispute was reported with another outcome or attempt. If the channel shows that outcome, record it. Refund nothing meanwhile."
        }
        MissingFromBooks => {
            "The channel's statement lists this, and asking the channel did not bring it into our books. Look it up there. If other applications use the account, mark it shared."
        }
        MissingFromStatement => {
            "Our books have this, and no statement that was read lists it. Look it up at the channel: goods may have gone out for money that never came."
        }
        StatementDiffers => {
            "The channel's record has another amount than our books, or refunds that we never heard of. Our books were not changed. Record any refund that they lack."
        }
        DuplicateSubscription => {
            "A customer pays for two subscriptions in one group, and both give access. Ask which they want, have the other canceled, and dismiss this."
        }
        UnclaimedPurchase => {
            "No customer has claimed this purchase, and the store will refund it. If you know whose it is, run `paylatch purchases assign` with its purchase_key."
        }
        UnknownProduct => {
            "A buyer has paid for a product that the account maps to no sku, or to one of the wrong kind. Fix the config: the purchase is then booked within the hour, which closes this case."
        }
        UnreadableTransaction => {
            "A transaction to one of your addresses has no readable receipt. Look it up in a block explorer."
        }
    }
}
