//! Reading Apple's transactions into the core's types.

use paylatch_domain::model::*;

use crate::transport::json::Object;

/// `revocationPercentage` counts to this.
const WHOLE: u64 = 100_000;

/// Xcode's local purchases have neither, and are never taken.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Environment {
    Production,
    Sandbox,
}

impl Environment {
    pub(super) fn named(name: &str) -> Option<Self> {
        [Self::Production, Self::Sandbox].into_iter().find(|one| format!("{one:?}") == name)
    }

    pub(super) fn of(signed: &Object) -> Option<Self> {
        Self::named(&signed.text("environment")?)
    }

    /// The two environments can give out the same id.
    pub(super) fn qualify<T: std::str::FromStr>(self, id: &str) -> Option<T> {
        format!("{self:?}:{id}").parse().ok()
    }

    /// The reverse of [`Self::qualify`].
    pub(super) fn split(qualified: &str) -> Option<(Self, &str)> {
        let (name, id) = qualified.split_once(':')?;
        Some((Self::named(name)?, id))
    }
}

/// A verified transaction of our app.
pub(super) struct Transaction {
    pub environment: Environment,
    pub original_id: ShortName,
    pub fields: Object,
}

impl Transaction {
    pub(super) fn is_of_subscription(&self) -> bool {
        self.fields.is("type", "Auto-Renewable Subscription")
    }

    pub(super) fn is_shared(&self) -> bool {
        self.fields.is("inAppOwnershipType", "FAMILY_SHARED")
    }

    pub(super) fn is_revoked(&self) -> bool {
        self.fields.raw("revocationDate").is_some()
    }

    /// `transactionId` will not do, because a restore can change it.
    pub(super) fn charge_id(&self) -> Option<SessionRef> {
        let period = || self.fields.id::<ShortName>("webOrderLineItemId");
        let id = match (self.is_of_subscription(), self.is_shared()) {
            (false, _) => self.original_id.to_string(),
            (true, false) => format!("period:{}", period()?),
            // It may repeat the id of the purchaser's period.
            (true, true) => format!("period:{}:{}", period()?, self.original_id),
        };
        self.environment.qualify(&id)
    }

    pub(super) fn hint(&self) -> Option<Hint> {
        let charge = if self.is_of_subscription() { Some(self.charge_id()?) } else { None };
        Some(Hint { purchase: self.environment.qualify(self.original_id.as_str())?, charge })
    }

    pub(super) fn charge(&self) -> Option<SourceCharge> {
        let fields = &self.fields;
        let id = self.charge_id()?;
        let priced = match fields.raw("currency") {
            Some(_) => amount(fields, "price")?,
            None => Money::zero("USD".parse().ok()?),
        };
        let amount = if self.is_shared() { Money::zero(priced.currency()) } else { priced };
        let paid_at = fields.time("purchaseDate")?;
        let share = if self.is_revoked() { fields.get("revocationPercentage").unwrap_or(WHOLE).min(WHOLE) } else { 0 };
        let token = fields.id::<uuid::Uuid>("appAccountToken").filter(|_| !self.is_shared());
        let quantity = fields.get("quantity").unwrap_or(1);
        Some(SourceCharge {
            attempt: id.as_str().parse().ok()?,
            id,
            account_token: token.and_then(|token| token.to_string().parse().ok()),
            lines: vec![SourceLine { product: fields.id("productId")?, quantity, total_minor: amount.minor() }],
            amount,
            paid_at,
            period: if self.is_of_subscription() { Some((paid_at, fields.time("expiresDate")?)) } else { None },
            is_trial: fields.is("offerDiscountType", "FREE_TRIAL"),
            refunded_minor: Some((u128::from(amount.minor()) * u128::from(share) / u128::from(WHOLE)) as u64),
        })
    }
}

/// Apple counts thousandths of the currency. They are rounded to its minor unit, and a price that is absent is zero.
pub(super) fn amount(signed: &Object, field: &str) -> Option<Money> {
    let currency: Currency = signed.id("currency")?;
    let thousandths: u64 = signed.raw(field).map_or(Some(0), |_| signed.get(field))?;
    Money::new(thousandths.checked_mul(10_u64.pow(currency.places()))?.checked_add(500)? / 1000, currency).ok()
}
