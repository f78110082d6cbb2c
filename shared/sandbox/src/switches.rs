//! Ways for a simulated channel to misbehave.

use serde::{Deserialize, Serialize};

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
