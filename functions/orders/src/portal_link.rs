//! The link to a buyer's portal. It holds what it allows, signed with the system's secret, so nothing is stored.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use paylatch_domain::model::{SubscriptionNo, SystemName, Timestamp};
use paylatch_gateway::{
    config::Config,
    http::signing::{same, seal},
};
use serde::{Deserialize, Serialize};

pub const LIFE: Duration = Duration::from_hours(1);
const PURPOSE: &str = "portal link";

#[derive(Serialize, Deserialize)]
pub struct PortalLink {
    pub system: SystemName,
    pub subscription_no: SubscriptionNo,
    pub expires_at: Timestamp,
    pub return_url: Option<String>,
}

impl PortalLink {
    /// The last part of the link's path.
    pub fn token(&self, config: &Config) -> Option<String> {
        let secret = config.system(self.system.as_str())?.secret.iter().next()?;
        let content = URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).ok()?);
        Some(format!("{content}.{}", seal(secret, PURPOSE, &content)))
    }

    /// `None` unless we made the token. It may have expired.
    pub fn read(config: &Config, token: &str) -> Option<Self> {
        let (content, given) = token.split_once('.')?;
        let link: Self = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(content).ok()?).ok()?;
        let is_ours = config
            .system(link.system.as_str())?
            .secret
            .iter()
            .any(|secret| same(seal(secret, PURPOSE, content), given));
        is_ours.then_some(link)
    }
}
