//! Promotions, and batches of redemption codes.

use paylatch_domain::{
    model::*,
    rules::billing::gifts,
    rules::checkout::{
        promotions::{self, Entered},
        redemption::{self, CODES_PER_COMMIT, Redemption},
    },
};

use super::acting::{MAX_AUDITED_ITEMS, listed};
use crate::{Error, Gateway};

/// What came of asking for a batch.
pub struct Issued {
    pub batch_no: BatchNo,
    /// `None` if the request was a repeat, because the codes are not stored.
    pub codes: Option<Vec<SecretCode>>,
}

impl Gateway {
    pub async fn put_promotions(&self, promotions: &[Promotion]) -> Result<(), Error> {
        for some in promotions.chunks(MAX_AUDITED_ITEMS) {
            let deed = self.deed(AuditAction::PutPromotions, listed(some.iter().map(|one| one.code.as_str())));
            self.act(&deed, |draft| promotions::put(draft, some)).await?;
        }
        Ok(())
    }

    pub async fn promotion(&self, code: &PromotionCode) -> Result<Option<Promotion>, Error> {
        Ok(self.table.record(&code.folded()).await?)
    }

    /// Applies a code that the buyer has typed on the pay page.
    pub async fn enter_code(&self, order_no: &OrderNo, typed: &str) -> Result<Entered, Error> {
        self.transact(|draft| promotions::enter(draft, order_no, typed)).await
    }

    /// The sum of each list of counters, all read together.
    pub async fn uses(&self, counts: &[Vec<CounterKey>]) -> Result<Vec<u64>, Error> {
        let keys: Vec<_> = counts.iter().flatten().map(Counter::key_of).collect();
        let stored = self.table.snapshot(&keys).await?;
        let uses = |key: &CounterKey| Some(Counter::within(&stored.get(&Counter::key_of(key))?.as_ref()?.item)?.uses);
        Ok(counts.iter().map(|shards| shards.iter().filter_map(uses).sum()).collect())
    }

    /// Stores the codes and then the batch, so a request that dies half way has made no valid code.
    pub async fn issue_codes(&self, caller: &Caller, batch: &CodeBatch) -> Result<Issued, Error> {
        if let Some(batch_no) = self.transact(|draft| redemption::check_batch(draft, caller, batch)).await? {
            return Ok(Issued { batch_no, codes: None });
        }
        let codes: Vec<_> = (0..batch.count).map(|_| SecretCode::random(rand::random())).collect();
        for share in codes.chunks(CODES_PER_COMMIT) {
            self.transact(|draft| redemption::store_codes(draft, &batch.no, share)).await?;
        }
        let deed = self.deed(AuditAction::CreateCodes, &batch.no).because(batch.note.as_deref());
        let batch_no = self.act(&deed, |draft| redemption::open_batch(draft, caller, batch)).await?;
        Ok(Issued { codes: (batch_no == batch.no).then_some(codes), batch_no })
    }

    pub async fn code_batch(&self, batch_no: &BatchNo) -> Result<CodeBatch, Error> {
        Ok(self.table.record(batch_no).await?.ok_or(Refusal::BatchNotFound)?)
    }

    pub async fn revoke_codes(&self, batch_no: &BatchNo) -> Result<CodeBatch, Error> {
        self.act(&self.deed(AuditAction::RevokeCodes, batch_no), |draft| redemption::revoke(draft, batch_no)).await
    }

    pub async fn redeem(&self, caller: &Caller, redemption: &Redemption) -> Result<Order, Error> {
        self.transact(|draft| gifts::redeem(draft, caller, redemption)).await
    }
}
