//! Turning `admin_token` and the `[[operators]]` tables into those who may sign in.

use std::collections::BTreeSet;

use paylatch_channels::transport::settings::{Invalid, Secrets};
use paylatch_domain::model::*;
use serde::Deserialize;

use super::amounts::Amounts;

pub(super) const MIN_TOKEN_CHARS: usize = 24;
/// Random hex of the least length has about twelve different characters.
const MIN_DIFFERENT_CHARS: usize = 7;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OperatorFile {
    pub name: OperatorName,
    role: Role,
    token: Secrets,
    max_refund: Option<Amounts>,
}

/// An operator, and the tokens by which they are known.
pub struct Credential {
    pub operator: Operator,
    pub tokens: Secrets,
}

impl Credential {
    pub(super) fn of_admin(tokens: Secrets) -> Self {
        let name = "admin".parse().expect("a valid name");
        Self { operator: Operator { name, role: Role::Admin, max_refund: None }, tokens }
    }
}

impl OperatorFile {
    pub fn read(self, admin: Option<&Credential>) -> Result<Credential, Invalid> {
        if admin.is_some_and(|admin| admin.operator.name == self.name) {
            return Err(Invalid::new("name", "`admin` is the operator who has the admin_token: choose another"));
        }
        if self.max_refund.is_some() && !self.role.may(Permission::Support) {
            return Err(Invalid::new("max_refund", format!("the role {} makes no refunds: remove it", self.role)));
        }
        let max_refund = self.max_refund.map(|limits| limits.read("max_refund", |_| Ok(()))).transpose()?;
        Ok(Credential { operator: Operator { name: self.name, role: self.role, max_refund }, tokens: self.token })
    }
}

/// Whether it could be guessed.
pub(super) fn is_weak(token: &str) -> bool {
    token.len() < MIN_TOKEN_CHARS || token.chars().collect::<BTreeSet<_>>().len() < MIN_DIFFERENT_CHARS
}
