//! The `[billing]` table.

use paylatch_channels::transport::settings::{Invalid, LongSpan};
use paylatch_domain::model::Billing;
use serde::Deserialize;

/// The card networks limit how often a declined card may be tried.
const MAX_RETRIES: usize = 7;
const MAX_CHARGES_PER_SECOND: u32 = 100;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BillingFile {
    remind_before: Option<LongSpan>,
    grace: Option<LongSpan>,
    retry_after: Option<Vec<LongSpan>>,
    end_after: Option<LongSpan>,
    charges_per_second: Option<u32>,
}

impl BillingFile {
    pub fn read(self) -> Result<Billing, Invalid> {
        let default = Billing::default();
        let billing = Billing {
            remind_before: self.remind_before.map_or(default.remind_before, |span| span.0),
            grace: self.grace.map_or(default.grace, |span| span.0),
            retry_after: self
                .retry_after
                .map_or(default.retry_after, |spans| spans.iter().map(|span| span.0).collect()),
            end_after: self.end_after.map_or(default.end_after, |span| span.0),
            charges_per_second: self.charges_per_second.unwrap_or(default.charges_per_second),
        };
        let gaps = &billing.retry_after;
        let (key, problem) = if gaps.len() > MAX_RETRIES
            || !gaps.is_sorted_by(|earlier, later| earlier < later)
            || gaps.iter().any(|gap| gap.is_zero())
        {
            (
                "retry_after",
                "must be at most 7 times, each counted from the first decline and later than the one before",
            )
        } else if billing.end_after.is_zero() || billing.end_after < billing.grace {
            ("end_after", "must be above zero, and at least as long as grace")
        } else if !(1..=MAX_CHARGES_PER_SECOND).contains(&billing.charges_per_second) {
            ("charges_per_second", "must be from 1 to 100")
        } else {
            return Ok(billing);
        };
        Err(Invalid::new(format!("billing.{key}"), problem))
    }
}
