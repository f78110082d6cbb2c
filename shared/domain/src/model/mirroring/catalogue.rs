//! What an account sells in its source's own catalogue.

use crate::model::{
    billing::{Cancels, RecurringKind},
    orders::{Order, OrderRole},
    values::{ProductRef, Sku},
};

#[derive(Debug, Clone, PartialEq)]
pub struct Mirroring {
    /// `StoreManaged` or `GatewayScheduled`.
    pub kind: RecurringKind,
    pub products: Vec<SourceProduct>,
    pub cancels: Cancels,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SourceProduct {
    pub id: ProductRef,
    pub sku: Sku,
    /// It begins with the plan's trial.
    pub is_trial: bool,
}

impl Mirroring {
    pub fn is_store(&self) -> bool {
        self.kind == RecurringKind::StoreManaged
    }

    pub fn sku_of(&self, id: &ProductRef) -> Option<&Sku> {
        self.products.iter().find(|product| product.id == *id).map(|product| &product.sku)
    }

    /// A store decides for itself who gets a trial.
    pub fn product(&self, sku: &Sku, is_trial: bool) -> Option<&SourceProduct> {
        self.products.iter().find(|product| product.sku == *sku && (product.is_trial == is_trial || self.is_store()))
    }

    /// The source's product for the order, or why the source cannot sell it.
    pub fn product_for(&self, order: &Order) -> Result<&SourceProduct, &'static str> {
        let role = order.billing.as_ref().map(|link| link.role);
        match role {
            None if !self.is_store() => Err("it sells only plans"),
            Some(role) if !matches!(role, OrderRole::First | OrderRole::Trial) => {
                Err("it cannot pay for a subscription that has already begun")
            }
            Some(_) if order.purchase.quantity > 1 => Err("it sells one of a plan at a time"),
            _ if order.discount.is_some() || order.terms.is_custom_total => {
                Err("it sets its own prices, so it takes no basket, open amount or promotion")
            }
            _ => self
                .product(&order.purchase.sku, role == Some(OrderRole::Trial))
                .ok_or("the account's `products` has no id for this sku"),
        }
    }
}
