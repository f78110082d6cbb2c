//! Opening a session for the method that the buyer has chosen.

use paylatch_domain::model::*;
use paylatch_gateway::{Client, Error, Gateway, Opening};
use serde::Deserialize;

use super::{
    buyer::Buyer,
    next::Next,
    ways::{self, Way},
};

#[derive(Deserialize)]
pub struct Chosen {
    pub method: Method,
    /// How many sessions the order had when the form was drawn.
    pub seen: u8,
    /// The buyer has accepted that they may pay twice.
    #[serde(default)]
    pub force: bool,
    /// The buyer has been told not to go on if they have paid already.
    #[serde(default)]
    pub warned: bool,
}

pub fn way_for(gateway: &Gateway, order: &Order, buyer: &Buyer, chosen: &Chosen) -> Option<Way> {
    ways::all(&gateway.config, order, buyer).into_iter().find(|way| way.choice.method == chosen.method)
}

/// Gives the new session, or the page to show in its place.
pub async fn open(gateway: &Gateway, order: &Order, way: Way, client: Client, chosen: &Chosen) -> Result<Offer, Next> {
    // A double click, or the form sent again, is the same request. Another device's or another payer's is not.
    let device = [&client.platform, &client.openid].map(|field| field.as_ref().map_or("", ShortName::as_str));
    let key = Digest::of([
        "pay page",
        order.no.as_str(),
        &chosen.seen.to_string(),
        chosen.method.as_str(),
        device[0],
        device[1],
    ]);
    let caller = Caller {
        token: FencingToken(rand::random()),
        nonce: None,
        idempotency: Some(Idempotency { body: key.clone(), key }),
    };
    let opening = Opening { caller, choice: way.choice, client, from_pay_page: true };
    match gateway.retry(&order.no, &opening, chosen.force).await {
        Ok(RequestResult::Offered(_, offer)) => Ok(offer),
        Ok(RequestResult::Overtaken(_)) | Err(Error::Refused(Refusal::RequestInProgress)) => Err(Next::Session),
        Ok(RequestResult::Paid(_)) => Err(Next::Order),
        Ok(RequestResult::ChannelFailed(_)) => Err(Next::ChannelFailed(opening.caller.id())),
        Err(Error::Refused(Refusal::PaymentInProgress | Refusal::OrderNotPending | Refusal::TooManySessions)) => {
            Err(Next::Methods)
        }
        _ => Err(Next::Problem),
    }
}
