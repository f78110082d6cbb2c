//! Giving a store's purchase to a customer.

use paylatch_domain::model::Owner;
use paylatch_gateway::{
    api::purchases::{AssignPurchase, PurchaseRow},
    http::{
        extractors::JsonBody,
        web::{self, Reply},
    },
};

use crate::auth::Operator;

pub async fn assign(Operator(gateway): Operator, JsonBody(request): JsonBody<AssignPurchase>) -> Reply<PurchaseRow> {
    let AssignPurchase { key, system, customer } = request;
    let owner = Owner::customer(system, customer.id.0, customer.email.map(|line| line.0));
    web::data(PurchaseRow::from(&gateway.assign_purchase(&key, &owner).await?))
}
