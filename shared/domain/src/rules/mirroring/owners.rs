//! Whose a purchase is. An account token says so first, then the purchase that it replaces, and last the first receipt.

use super::subscribed;
use crate::{
    Draft, Halt,
    model::*,
    rules::effects::{mirrors, ownership},
};

/// A subscription needs a customer. A purchase that is made once can also belong to a bare order.
fn can_own(owner: &Owner, reading: &Reading) -> bool {
    owner.is_customer() || reading.renewal.is_none()
}

/// The order and the session that the charge's account token names.
pub(super) fn named_by(
    draft: &mut Draft<'_>,
    source: &Source,
    charge: &SourceCharge,
) -> Result<Option<(Order, SessionNo)>, Halt> {
    let Some(token) = &charge.account_token else { return Ok(None) };
    let Some(Holder::Ours(order_no, no)) = ownership::holder(draft, &ClaimKey::session(&source.channel, token))? else {
        return Ok(None);
    };
    let order = draft.order(&order_no)?;
    Ok((order[no].source == *source && order[no].purpose == Purpose::Mirrored).then_some((order, no)))
}

/// Gives an owner to a purchase that has none, if one can be found.
pub(super) fn find(draft: &mut Draft<'_>, mirror: &mut Mirror, reading: &Reading) -> Result<(), Halt> {
    let mut with_tokens: Vec<_> = reading.charges.iter().collect();
    with_tokens.dedup_by_key(|charge| &charge.account_token);
    for charge in with_tokens {
        let named = named_by(draft, &mirror.source, charge)?.map(|(order, _)| Owner::of(&order));
        if let Some(owner) = named.filter(|owner| can_own(owner, reading)) {
            mirror.owner = Some(owner);
            return Ok(());
        }
    }
    if let Some(earlier) = &reading.replaces {
        mirror.owner = mirrors::read_or_new(draft, &mirror.source, earlier)?.owner;
    }
    if mirror.owner.is_none() && !reading.is_revoked {
        mirror.owner = mirror.claimants.iter().find(|claimant| can_own(claimant, reading)).cloned();
        mirror.owner.iter().for_each(|_| draft.note(Ruling::PurchaseClaimed));
    }
    Ok(())
}

/// A charge with a token that is new to the purchase makes it that customer's. They have paid for it, through an order of
/// their own.
pub(super) fn follow_token(
    draft: &mut Draft<'_>,
    mirror: &mut Mirror,
    reading: &Reading,
    charge: &SourceCharge,
) -> Result<(), Halt> {
    if charge.account_token == mirror.account_token {
        return Ok(());
    }
    let named = named_by(draft, &mirror.source, charge)?.map(|(order, _)| Owner::of(&order));
    let Some(named) = named.filter(|owner| can_own(owner, reading)) else { return Ok(()) };
    if mirror.owner.as_ref().is_some_and(|owner| !owner.is(&named)) {
        draft.note(Ruling::PurchaseMoved);
        subscribed::detach(draft, mirror)?;
        mirror.order_no = None;
    }
    mirror.owner = Some(named);
    mirror.account_token = charge.account_token.clone();
    Ok(())
}

/// Ends the grant of the purchase that this one replaces. The same customer's subscription goes on under this one.
pub(super) fn replace(draft: &mut Draft<'_>, mirror: &mut Mirror, earlier: &PurchaseRef) -> Result<(), Halt> {
    let mut earlier = mirrors::read_or_new(draft, &mirror.source, earlier)?;
    if earlier.is_replaced || earlier.key() == mirror.key() {
        return Ok(());
    }
    draft.note(Ruling::PurchaseReplaced);
    earlier.is_replaced = true;
    let is_same_owner = earlier.owner.as_ref().zip(mirror.owner.as_ref()).is_some_and(|(then, now)| then.is(now));
    if is_same_owner && mirror.subscription_no.is_none() {
        subscribed::hand_over(draft, &earlier, mirror)?;
        mirror.account_token = earlier.account_token.clone();
    } else {
        subscribed::end_if_following(draft, &earlier)?;
    }
    draft.put(earlier);
    Ok(())
}
