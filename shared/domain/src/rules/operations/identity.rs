//! The texts by which a customer can be recognised, and taking them out of other texts.

use std::collections::BTreeSet;

use crate::model::*;

const ERASED: &str = "[erased]";
/// A shorter id, such as `42`, stands in many texts by chance.
const MIN_DISTINCTIVE_BYTES: usize = 6;

/// Whom an operator asks to have erased.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Customer {
    Email(String),
    Id(SystemName, String),
}

impl Customer {
    /// By their id if a system vouches for it, and otherwise by their email address.
    pub fn of(order: &Order) -> Option<Self> {
        let Purchase { system, customer_id, customer_email, .. } = order.purchase.clone();
        system.zip(customer_id).map(|(system, id)| Self::Id(system, id)).or(customer_email.map(Self::Email))
    }

    /// The text of their orders' labels.
    pub fn text(&self) -> &str {
        let (Self::Email(text) | Self::Id(_, text)) = self;
        text
    }

    pub fn has_placed(&self, order: &Order) -> bool {
        self.is(&Owner::of(order))
    }

    pub(super) fn is(&self, Owner { system, customer_id, customer_email, .. }: &Owner) -> bool {
        match self {
            Self::Email(email) => customer_email.as_deref().map(Label::digest) == Some(Label::digest(email)),
            Self::Id(own_system, id) => system.as_ref() == Some(own_system) && customer_id.as_ref() == Some(id),
        }
    }

    /// The other name under which one of their orders knows them. An unsigned order proves nothing, since anyone could
    /// have given any id.
    pub fn alias_in(&self, order: &Order) -> Option<Self> {
        let system = order.purchase.system.clone()?;
        match self {
            Self::Email(_) => Some(Self::Id(system, order.purchase.customer_id.clone()?)),
            Self::Id(..) => order.purchase.customer_email.clone().map(Self::Email),
        }
    }

    /// Whether an order that an alias has placed is theirs too. Two accounts can share an email address.
    pub fn extends_to(&self, order: &Order) -> bool {
        match self {
            Self::Email(_) => true,
            Self::Id(system, _) => {
                order.purchase.customer_id.is_none() && order.purchase.system.as_ref() == Some(system)
            }
        }
    }
}

/// All in lower case.
#[derive(Debug, Clone, Default)]
pub struct Identity {
    /// Their ids and their email addresses.
    names: BTreeSet<String>,
    /// Our numbers and the channels' ids for their orders.
    references: BTreeSet<String>,
}

impl Identity {
    pub fn of(customer: &Customer, orders: &[Order]) -> Self {
        let mut names = vec![customer.text()];
        let mut references = Vec::new();
        for order in orders {
            names.extend(
                [&order.purchase.customer_id, &order.purchase.customer_email].into_iter().flatten().map(String::as_str),
            );
            references.push(order.no.as_str());
            references.extend(order.sessions.iter().filter_map(Session::reference).map(SessionRef::as_str));
            references.extend(order.attempts().map(|attempt| attempt.reference.as_str()));
        }
        let folded = |texts: Vec<&str>| texts.into_iter().map(|text| text.trim().to_ascii_lowercase()).collect();
        Self { names: folded(names), references: folded(references) }
    }

    /// Whether a callback names them, or one of their orders.
    pub fn is_in(&self, body: &[u8]) -> bool {
        let body = String::from_utf8_lossy(body).to_ascii_lowercase().replace("%40", "@");
        self.names.iter().chain(&self.references).any(|text| !places_of(text, &body).is_empty())
    }

    pub fn redacted(&self, text: &str) -> String {
        if self.names.contains(&text.trim().to_ascii_lowercase()) {
            return ERASED.to_owned();
        }
        let mut text = text.to_owned();
        // An email address can hold an id, so the longer goes first.
        let mut names: Vec<_> = self.names.iter().collect();
        names.sort_by_key(|name| std::cmp::Reverse(name.len()));
        for name in names {
            for start in places_of(name, &text.to_ascii_lowercase()).into_iter().rev() {
                text.replace_range(start..start + name.len(), ERASED);
            }
        }
        text
    }
}

/// Where the name stands in the text, other than as part of a longer word.
fn places_of(name: &str, text: &str) -> Vec<usize> {
    let is_in_word = |character: char| character.is_ascii_alphanumeric();
    let stands_alone =
        |start: &usize| !text[..*start].ends_with(is_in_word) && !text[start + name.len()..].starts_with(is_in_word);
    let places = text.match_indices(name).map(|(start, _)| start);
    places.filter(|_| name.len() >= MIN_DISTINCTIVE_BYTES).filter(stands_alone).collect()
}
