//! What `paylatch doctor` is told.

use paylatch_domain::model::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The running configuration, without its secrets.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SetupView {
    pub public_url: Option<String>,
    pub accounts: Vec<AccountSetup>,
    pub systems: Vec<SystemName>,
    pub has_desk: bool,
    pub has_pager: bool,
    pub warnings: Vec<String>,
    /// What is losing payments now, such as an account that is in use and has left the config.
    #[serde(default)]
    pub failures: Vec<String>,
    /// Those that an enabled account takes.
    #[serde(default)]
    pub currencies: Vec<Currency>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AccountSetup {
    pub id: AccountId,
    pub channel: Method,
    pub enabled: bool,
    /// Null for a channel that sends no callbacks.
    pub callback_url: Option<String>,
    /// The events to subscribe to at the channel. If there are none, there is nothing to enter there.
    pub events: Vec<String>,
    /// The id by which a statement's file shows that it is this account's.
    pub merchant_id: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ProbeView {
    /// Why the call failed, or null if it succeeded.
    pub error: Option<String>,
    /// For an account whose call succeeded, the problems that will make it fail later.
    #[serde(default)]
    pub failures: Vec<String>,
    /// What may fail later, or could not be checked.
    #[serde(default)]
    pub warnings: Vec<String>,
}
