//! Saying what the config file does to the catalogue.

use paylatch_domain::{model::*, rules::checkout::catalogue::Stocking};

use crate::terminal;

/// All of a product but its sku, on one line.
pub fn describe(product: &Product) -> String {
    let mut parts = vec![format!("\"{}\"", product.name)];
    parts.extend(product.names.iter().map(|(language, name)| format!("{language} \"{name}\"")));
    let mut prices = product.prices.clone();
    prices.sort_by_key(|price| price.currency().code());
    parts.extend(prices.iter().map(Money::to_string));
    parts.extend(product.open_price.iter().map(|range| format!("{} to {}", range.min, range.max)));
    if let Some(Recurrence { every, trial, group }) = &product.recurrence {
        parts.push(format!("every {every}"));
        parts.extend(trial.map(|trial| format!("trial {trial}")));
        parts.push(format!("group {group}"));
    }
    parts.extend(product.unlisted.then(|| "unlisted".to_owned()));
    parts.extend((!product.active).then(|| "inactive".to_owned()));
    terminal::line(&parts.join(", "))
}

/// `None` if the product stays as it is, and as the file has it.
pub fn change(stocking: &Stocking) -> Option<String> {
    Some(match stocking {
        Stocking::Unchanged => return None,
        Stocking::Written { before: None, after } => format!("+ product {}: {}", after.sku, describe(after)),
        Stocking::Written { before: Some(before), after } => {
            format!("~ product {}: {} -> {}", after.sku, describe(before), describe(after))
        }
        Stocking::Kept { stored, in_file } => format!(
            "= product {}: stays {}, as an operator has set it. The file still says {}",
            stored.sku,
            describe(stored),
            describe(in_file)
        ),
    })
}
