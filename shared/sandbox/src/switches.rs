//! Ways for a simulated channel to misbehave.

use serde::{Deserialize, Deserializer, Serialize, de::Error};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Switches {
    pub drop_callbacks: bool,
    pub double_callbacks: bool,
    /// The callbacks of one action go last first.
    pub reorder_callbacks: bool,
    pub delay_callbacks_ms: u16,
    /// API calls get a 500, and do nothing.
    pub fail_calls: bool,
    /// API calls do their work, and then never answer.
    pub hang_calls: bool,
    /// API calls are told to slow down, and do nothing.
    pub throttle_calls: bool,
    /// As if the merchant's balance were too low.
    pub refuse_refunds: bool,
    /// Refunds are accepted and then stick, where the channel has such a state.
    pub stall_refunds: bool,
    /// How long after a refund the payment's own status shows it.
    pub refund_lag_ms: u16,
    /// A statement that is a file is not ready yet.
    pub withhold_statements: bool,
    /// Only its first half arrives.
    pub cut_statements: bool,
    /// Every charge of a saved card is declined with this code. So is every renewal that a store or a channel makes.
    #[serde(deserialize_with = "decline_code")]
    pub decline_charges: Option<DeclineCode>,
    /// A charge of a saved card is made, and its reply is lost.
    pub lose_charge_replies: bool,
}

/// One of the reasons that Stripe gives for a decline.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct DeclineCode(pub &'static str);

const DECLINE_CODES: &str = "approve_with_id authentication_required call_issuer card_declined card_not_supported \
    card_velocity_exceeded currency_not_supported do_not_honor do_not_try_again duplicate_transaction expired_card \
    fraudulent generic_decline highest_risk_level incorrect_cvc incorrect_number insufficient_funds invalid_account \
    invalid_amount issuer_not_available lost_card merchant_blacklist new_account_information_available no_action_taken \
    not_permitted pickup_card processing_error reenter_transaction restricted_card revocation_of_all_authorizations \
    revocation_of_authorization security_violation service_not_allowed stolen_card stop_payment_order \
    transaction_not_allowed try_again_later withdrawal_count_limit_exceeded";

/// A form sends an empty text for none.
fn decline_code<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<DeclineCode>, D::Error> {
    let given = Option::<String>::deserialize(deserializer)?.filter(|text| !text.is_empty());
    let known = |text: String| DECLINE_CODES.split(' ').find(|code| *code == text).map(DeclineCode);
    let unknown =
        || D::Error::custom("must be one of Stripe's decline codes, such as insufficient_funds or stolen_card");
    given.map(|text| known(text).ok_or_else(unknown)).transpose()
}

impl Switches {
    /// A statement's file, as it is to be served.
    pub(crate) fn damage(self, mut file: Vec<u8>) -> Vec<u8> {
        file.truncate(if self.cut_statements { file.len() / 2 } else { file.len() });
        file
    }

    /// The callbacks of one action, as they are to be sent.
    pub(crate) fn disorder<T: Clone>(self, mut callbacks: Vec<T>) -> Vec<T> {
        if self.drop_callbacks {
            callbacks.clear();
        }
        if self.reorder_callbacks {
            callbacks.reverse();
        }
        if self.double_callbacks {
            callbacks.extend(callbacks.clone());
        }
        callbacks
    }
}
