//! What time brings about for a subscription that a source runs. We charge nothing and end nothing: we ask.

use std::time::Duration;

use crate::{
    Draft, Halt,
    model::{billing::Subscription, *},
    rules::effects::{mirrors, subscriptions::News},
};

const SHORTEST_GAP: Duration = Duration::from_mins(1);

/// Sends the reminder, and once the period is over has the source read, whether or not a notification comes.
pub(super) fn advance(draft: &mut Draft<'_>, subscription: &mut Subscription, key: &MirrorKey) -> Result<News, Halt> {
    let Some(paid_through) = subscription.paid_through() else { return Ok(News::default()) };
    let is_due = paid_through <= draft.now;
    if is_due {
        mirrors::ask_about(draft, key)?;
        // The gaps double up to a day. The source is also read as access runs out.
        let next = draft.now + draft.now.since(paid_through).clamp(SHORTEST_GAP, DAY);
        let access_ends = subscription.access_until().filter(|until| draft.now < *until);
        subscription.renewal.look_again_at = Some(access_ends.map_or(next, |until| until.min(next)));
    }
    let is_time_to_remind = subscription.remind_at(draft.policy.billing.remind_before) <= Some(draft.now);
    if subscription.renewal.is_reminded || subscription.cancel_at_period_end || !is_time_to_remind {
        return Ok(News::default());
    }
    subscription.renewal.is_reminded = true;
    Ok(if is_due { News::default() } else { News::of(Topic::SubscriptionRenewalDue, None) })
}
