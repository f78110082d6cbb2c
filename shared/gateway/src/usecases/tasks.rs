//! Running one task: claim it, make its call under a lease, commit the result.

use std::time::Duration;

use paylatch_domain::{
    Draft, Snapshot,
    model::*,
    rules::outbox::{self, Claimed, Lease},
};
use paylatch_store::Message;
use tokio::time::{sleep, timeout};

use crate::{Error, Gateway, runtime::metrics::Metric};

/// SQS delays in whole seconds, and clocks differ a little. If a message is no earlier than this, the worker waits.
const MAX_EARLY: Duration = Duration::from_millis(1100);
/// How long a worker waits at a gate. A charge whose turn is further off goes back to the queue.
const MAX_AT_GATE: Duration = Duration::from_secs(2);
/// A worker that wakes later than this has missed its turn. It goes on anyway after missing so many.
const TURN_LASTS: Duration = Duration::from_millis(80);
const MAX_TURNS: usize = 3;

impl Gateway {
    /// Runs the task that the message names. An error means that SQS should deliver the message again.
    #[tracing::instrument(name = "task", skip_all, fields(task = %message.task))]
    pub async fn run_task(&self, message: &Message) -> Result<(), Error> {
        let Some(job) = self.claim(message).await? else { return Ok(()) };
        // If the claim was slow, its lease may already have run out. So the lease is renewed before any call is made.
        let slow = self.now().since(job.claimed_at) >= self.renewal_gap();
        let reply = if slow && self.renew(&job).await == Lease::Lost {
            None
        } else {
            tokio::select! {
                reply = self.perform(&job.errand, message.hops) => Some(reply),
                () = self.hold_lease(&job) => None,
            }
        };
        if let Some(reply) = &reply {
            self.note_reply(&job, reply);
        }
        let lease = match reply {
            Some(reply) => {
                let finish = |draft: &mut Draft<'_>| outbox::finish_job(draft, &job, &reply);
                self.transact_in_task(message.hops, Snapshot::new(), finish).await?
            }
            None => Lease::Lost,
        };
        if lease == Lease::Lost {
            tracing::warn!("the lease was lost; nothing written");
        }
        Ok(())
    }

    fn note_reply(&self, job: &Job, reply: &Reply) {
        if let Reply::Failed(error) = reply {
            tracing::warn!(%error, "the call failed");
            Metric::FailedCalls.count();
        }
        match (&job.target, reply) {
            (Some(target), Reply::Failed(error)) if error.may_be_outage() => self.suspects.add(target),
            (None, _) | (_, Reply::NoTurn) => {}
            (Some(target), _) => self.suspects.clear(target),
        }
    }

    async fn claim(&self, message: &Message) -> Result<Option<Box<Job>>, Error> {
        let token = FencingToken(rand::random());
        let rule =
            |draft: &mut Draft<'_>| outbox::claim_with_suspects(draft, &message.task, token, &self.suspects.all());
        let claim = || self.transact_in_task(message.hops, Snapshot::new(), rule);
        let mut claimed = claim().await?;
        if let Claimed::NotDue(at) = claimed
            && at.since(self.now()) <= MAX_EARLY
        {
            sleep(at.since(self.now()) + Duration::from_millis(1)).await;
            claimed = claim().await?;
        }
        Ok(if let Claimed::Job(job) = claimed { Some(job) } else { None })
    }

    async fn perform(&self, call: &OutboundCall, hops: u8) -> Reply {
        if let Some((source, gate)) = call.gate()
            && !self.pass_gate(source, gate).await
        {
            return Reply::NoTurn;
        }
        let reply = match call {
            OutboundCall::Reconcile(day) => self.continue_reconciliation(day, hops).await.map(|()| Reply::Accepted),
            OutboundCall::Resume(resumption) => {
                self.resume(resumption, hops).await.map(Reply::Resumed).map_err(Failure::from)
            }
            call => self.call_out(call).await,
        };
        reply.unwrap_or_else(Reply::Failed)
    }

    /// Waits for the call's turn. Gives false if it has none.
    ///
    /// Workers that were all held up would make their calls together, so one that has missed its turn takes another.
    async fn pass_gate(&self, source: &Source, gate: Lane) -> bool {
        let (lane, gap) = (gate.at(&source.account), gate.gap(self.config.policy.billing.charges_per_second));
        let latest = self.now() + MAX_AT_GATE;
        for _ in 0..MAX_TURNS {
            let turn = self.table.take_turn(&lane, self.now(), gap, latest).await;
            let Ok(Some(turn)) = turn.inspect_err(|error| tracing::warn!(%error, "no turn was taken")) else {
                return false;
            };
            sleep(turn.since(self.now())).await;
            if self.now().since(turn) <= TURN_LASTS {
                break;
            }
        }
        true
    }

    fn renewal_gap(&self) -> Duration {
        self.config.policy.timing.lease / 3
    }

    /// Renews the lease again and again, and returns only if it is lost. The call's own time-out bounds this.
    async fn hold_lease(&self, job: &Job) {
        sleep(self.renewal_gap()).await;
        while self.renew(job).await == Lease::Held {
            sleep(self.renewal_gap()).await;
        }
    }

    /// A lease that cannot be renewed in time counts as lost.
    async fn renew(&self, job: &Job) -> Lease {
        let renewal = self.transact(|draft| outbox::renew_lease(draft, job));
        timeout(self.renewal_gap() * 2, renewal).await.ok().and_then(Result::ok).unwrap_or(Lease::Lost)
    }
}
