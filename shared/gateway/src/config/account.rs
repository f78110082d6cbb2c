//! Turning one `[[accounts]]` table into a channel's adapter, and into what the rules need to know of the account.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use paylatch_channels::{Channel, Refunds, Watching, mirrors::Mirrors, registry, transport::settings::Invalid};
use paylatch_domain::model::*;

use super::file::AccountFile;

/// If a channel has no statement, it is asked about a day's orders this long after the day ends.
const LIST_ORDERS_AFTER: Duration = Duration::from_hours(3);

pub(super) fn no_such_channel(name: &Method) -> String {
    let names: Vec<_> = registry::CHANNELS.iter().map(|entry| entry.name).collect();
    format!("there is no channel `{name}`: use one of {}", names.join(", "))
}

pub(super) fn build(file: AccountFile) -> Result<(Account, Arc<dyn Channel>), Invalid> {
    let entry = registry::find(file.channel.as_str());
    let entry = entry.ok_or_else(|| Invalid::new("channel", no_such_channel(&file.channel)))?;
    let channel = (entry.build)(file.channel_keys)?;
    if file.currencies.is_empty() && channel.store().is_none() {
        return Err(Invalid::new("currencies", "must name at least one currency, such as [\"USD\"]"));
    }
    if let Some(currency) = file.currencies.iter().find(|currency| !channel.takes(**currency)) {
        return Err(Invalid::new("currencies", format!("{} cannot charge in {currency}: remove it", file.channel)));
    }
    let capabilities = channel.capabilities();
    let render_types = file.render_types.unwrap_or_else(|| capabilities.render_types.to_vec());
    if render_types.is_empty() || !render_types.iter().all(|wanted| capabilities.render_types.contains(wanted)) {
        let offered = serde_json::json!(capabilities.render_types);
        return Err(Invalid::new("render_types", format!("must be some of {offered}")));
    }
    let taken = |cap: Money| match file.currencies.contains(&cap.currency()) {
        true => Ok(()),
        false => Err("is not one of the account's currencies".to_owned()),
    };
    let share = Share {
        weight: file.weight.unwrap_or(Share::default().weight),
        max_payment: file.max_payment.read("max_payment", taken)?,
        max_daily: file.max_daily.read("max_daily", taken)?,
    };
    let ready_after = channel.statements().map(|statements| statements.ready_after());
    let books = ready_after.or(channel.queries().map(|_| LIST_ORDERS_AFTER)).map(|after| Books {
        daily_after: file.reconcile_daily.then_some(after),
        states_refunds: ready_after.is_some(),
    });
    let account = Account {
        source: Source { channel: file.channel, account: file.id },
        enabled: file.enabled,
        region: file.region,
        chargeable: file.currencies.iter().map(|currency| channel.chargeable(*currency)).collect(),
        currencies: file.currencies,
        render_types,
        needs: capabilities.needs,
        traits: Traits {
            answers_queries: channel.queries().is_some(),
            closes_sessions: channel.closing().is_some(),
            shows_disputes: channel.disputes().is_some(),
            finds_refunds_by_id: channel.refunds().is_some_and(Refunds::finds_by_id),
            several_attempts: capabilities.several_attempts,
            attempts_resume: capabilities.attempts_resume,
            sends_refunds: channel.refunds().is_some() && !file.refund_by_hand,
            // The channel's own status would never show a transfer made elsewhere.
            keeps_refund_status: capabilities.keeps_refund_status && !file.refund_by_hand,
            shared: file.shared,
            mixed_funding: file.mixed_funding,
            keeps_mandates: channel.mandates().is_some(),
        },
        share,
        pool: channel.watching().map(Watching::pool),
        books,
        mandate_limits: channel.mandates().and_then(|mandates| mandates.limits()),
        mirroring: channel.mirrors().map(Mirrors::mirroring),
        utc_offset_hours: capabilities.utc_offset_hours,
    };
    Ok((account, channel))
}

/// Two accounts on one address could give two buyers the same amount.
pub(super) fn check_pools<'a>(accounts: impl Iterator<Item = &'a Account>) -> Result<(), Invalid> {
    let mut seen = BTreeSet::new();
    for (index, account) in accounts.enumerate() {
        if let Some(address) = account
            .pool
            .iter()
            .flat_map(|pool| pool.addresses.iter().chain(&pool.retired))
            .find(|address| !seen.insert(*address))
        {
            return Err(Invalid::new(format!("accounts[{index}].addresses"), format!("another account has {address}")));
        }
    }
    Ok(())
}
