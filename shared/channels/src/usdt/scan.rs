//! Finding transactions. TronGrid's list is an index that lags and holds all sorts, so it only says which receipts
//! to fetch.

use std::collections::{BTreeMap, BTreeSet};

use paylatch_domain::model::*;
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use super::{Usdt, address::TronAddress};
use crate::{
    http::Http,
    json::{Object, unreadable},
};

const PAGE_SIZE: &str = "200";
/// For each address, in one scan.
const MAX_PAGES: usize = 5;
const MAX_RECEIPTS: usize = 12;

impl Usdt {
    pub(super) async fn read_chain(&self, http: &Http, request: &ScanRequest) -> Result<Scan, Failure> {
        let block = self.call(http, self.base_url.at(&["walletsolidity", "getnowblock"]), Some(json!({}))).await?;
        let head =
            block.part("block_header").part("raw_data").time("timestamp").ok_or_else(|| unreadable("timestamp"))?;
        let (mut listed, mut cuts) = (BTreeMap::new(), BTreeSet::new());
        for address in self.watched() {
            cuts.extend(self.list(http, address, request.from, head, &mut listed).await?);
        }
        listed.retain(|reference, at| !request.known.contains(reference) && cuts.first().is_none_or(|cut| *at <= *cut));
        let mut listed: Vec<_> = listed.into_iter().map(|(reference, at)| (at, reference)).collect();
        listed.sort();
        cuts.extend(listed.get(MAX_RECEIPTS).map(|(at, _)| *at));

        let mut transactions = Vec::new();
        for (at, reference) in listed.into_iter().take(MAX_RECEIPTS) {
            let url = self.base_url.at(&["walletsolidity", "gettransactioninfobyid"]);
            let receipt = self.call(http, url, Some(json!({ "value": reference }))).await?;
            let transfers = self.read_receipt(&reference, &receipt);
            transactions.push(Transaction { reference, at, transfers });
        }
        Ok(Scan { transactions, head, more_from: cuts.pop_first() })
    }

    /// Adds the address's transactions to `listed`. Gives the time that it got to, if there were too many.
    async fn list(
        &self,
        http: &Http,
        address: &TronAddress,
        from: Timestamp,
        head: Timestamp,
        listed: &mut BTreeMap<TransactionRef, Timestamp>,
    ) -> Result<Option<Timestamp>, Failure> {
        let (mut fingerprint, mut reached) = (None::<String>, from);
        for _ in 0..MAX_PAGES {
            let mut url = self.base_url.at(&["v1", "accounts", address.as_str(), "transactions", "trc20"]);
            url.query_pairs_mut()
                .extend_pairs([("only_confirmed", "true"), ("only_to", "true"), ("limit", PAGE_SIZE)])
                .extend_pairs([("contract_address", self.contract.as_str()), ("order_by", "block_timestamp,asc")])
                // A millisecond early, in case the bound is exclusive.
                .append_pair("min_timestamp", &(from.0 - 1).to_string())
                .extend_pairs(fingerprint.iter().map(|fingerprint| ("fingerprint", fingerprint)));
            let page = self.call(http, url, None).await?;
            let rows: Vec<Box<serde_json::value::RawValue>> = page.get("data").ok_or_else(|| unreadable("data"))?;
            for row in rows.iter().filter_map(|row| Object::parse(row.get().as_bytes())) {
                let at = row.time("block_timestamp").unwrap_or(reached);
                let id = row.id("transaction_id").filter(|_| at <= head && self.may_be_money(&row, address));
                listed.extend(id.map(|id| (id, at)));
                reached = reached.max(at.min(head));
            }
            fingerprint = page.part("meta").text("fingerprint");
            if fingerprint.is_none() {
                return Ok(None);
            }
        }
        if reached > from { Ok(Some(reached)) } else { Err(unreadable("too_many_rows_in_one_block")) }
    }

    /// Spares a call for approvals, other tokens and dust. A row that lacks a field gets the benefit of the doubt.
    fn may_be_money(&self, row: &Object, address: &TronAddress) -> bool {
        row.text("transaction_id").is_some_and(|id| id.len() == 64 && hex::decode(&id).is_ok())
            && !row.is("type", "Approval")
            && row.text("to").is_none_or(|to| !to.starts_with('T') || to == address.as_str())
            && row.part("token_info").text("address").is_none_or(|token| token == self.contract.as_str())
            && row.id("value").is_none_or(|minor| !self.is_dust(minor))
    }

    /// Throttling can come as a 200 with an error inside, and must not read as an empty answer.
    async fn call(&self, http: &Http, url: Url, body: Option<Value>) -> Result<Object, Failure> {
        let reply = http.send(if body.is_some() { Method::POST } else { Method::GET }, url, |request| {
            let request =
                self.api_key.iter().fold(request, |request, key| request.header("tron-pro-api-key", key.expose()));
            body.iter().fold(request, |request, body| request.json(body))
        });
        let reply = reply.await?;
        match Object::parse(&reply.body) {
            _ if !reply.status.is_success() => Err(FailureName::HttpStatus.with_code(reply.status.as_u16())),
            Some(object) if object.raw("Error").is_none() && object.get("success") != Some(false) => Ok(object),
            Some(_) => Err(FailureName::ChannelRefused.into()),
            None => Err(unreadable("body")),
        }
    }
}
