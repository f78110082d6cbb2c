//! Giving a store's purchase to a customer.

use paylatch_domain::model::Owner;
use paylatch_gateway::{
    api::purchases::{AssignPurchase, PurchaseRow},
    http::web::{self, Reply},
};

use super::noted::Noted;
use crate::auth::{Administer, May};

pub async fn assign(
    May(gateway, _): May<Administer>,
    Noted(request, note): Noted<AssignPurchase>,
) -> Reply<PurchaseRow> {
    let AssignPurchase { key, system, customer } = request;
    let owner = Owner::customer(system, customer.id.0, customer.email.map(|line| line.0));
    web::data(PurchaseRow::from(&gateway.because(note).assign_purchase(&key, &owner).await?))
}
