//! Acting in an operator's name, so that each change is audited.

use paylatch_domain::{
    Draft, Halt,
    model::*,
    rules::operations::auditing::{self, Act},
};

use crate::{Error, Gateway};

/// One request's action. `None` unless an operator has made the request.
pub(crate) struct Deed(Option<Act>);

impl Deed {
    pub fn of(mut self, subject: Subject) -> Self {
        self.0.iter_mut().for_each(|act| act.subject = Some(subject.clone()));
        self
    }

    /// For an action that has a note of its own.
    pub fn because(mut self, note: Option<&str>) -> Self {
        self.0.iter_mut().for_each(|act| act.note = note.map(str::to_owned).or(act.note.take()));
        self
    }
}

impl Gateway {
    pub fn acting_as(self, operator: Operator) -> Self {
        Self { operator: Some(operator.into()), ..self }
    }

    /// Gives the operator's reason for what they are about to do.
    pub fn because(self, note: Option<String>) -> Self {
        Self { note: note.map(Into::into), ..self }
    }

    pub(crate) fn deed(&self, action: AuditAction, about: impl ToString) -> Deed {
        Deed(self.operator.as_deref().cloned().map(|operator| Act {
            operator,
            action,
            about: about.to_string(),
            note: self.note.as_deref().map(str::to_owned),
            subject: None,
            token: FencingToken(rand::random()),
        }))
    }

    /// The same as `transact`, with the audit entry in the commit.
    pub(crate) async fn act<T>(
        &self,
        deed: &Deed,
        rule: impl Fn(&mut Draft<'_>) -> Result<T, Halt>,
    ) -> Result<T, Error> {
        let audited = |draft: &mut Draft<'_>| match &deed.0 {
            Some(act) => auditing::carry_out(draft, act, &rule),
            None => rule(draft),
        };
        self.transact(audited).await
    }

    pub async fn sign_out(&self, session: &str, expires_at: Timestamp) -> Result<(), Error> {
        self.transact(|draft| auditing::sign_out(draft, session, expires_at)).await
    }

    pub async fn is_signed_out(&self, session: &str) -> Result<bool, Error> {
        self.transact(|draft| auditing::is_signed_out(draft, session)).await
    }
}

/// A commit holds 100 items, and one is the audit entry.
pub(crate) const MAX_AUDITED_ITEMS: usize = 99;

/// The subject of an action on several things.
pub(crate) fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.collect::<Vec<_>>().join(", ")
}
