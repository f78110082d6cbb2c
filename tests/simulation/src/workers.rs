//! The queue, the sweeper, and workers that stall. Also those they call: the receiver, the desk and the pager.

use std::time::Duration;

use paylatch_auditor::Finding;
use paylatch_domain::{WakeUp, model::*};

use crate::{
    calls::Call,
    reporting,
    tally::Mark,
    world::{MINUTE, SECOND, Step, World},
};

/// Where Lambda would cut a chain of messages, and the longest delay that SQS takes.
const LAMBDA_HOPS: u8 = 16;
const SQS_DELAY: Duration = Duration::from_secs(900);

#[derive(Debug)]
pub enum WorkerStep {
    Message(TaskKey, u8),
    /// The sweeper meets this version of a task in its index.
    Sweep(Key, u64),
    MakeCall(Worker),
}

/// A worker that has claimed a task.
#[derive(Debug, Clone)]
pub struct Worker {
    pub job: Box<Job>,
    /// How many messages led to this one.
    pub hops: u8,
}

impl World {
    pub fn send_wake_ups(&mut self, wake_ups: Vec<WakeUp>) -> Finding {
        for WakeUp { task, delay, hops } in wake_ups {
            if hops > LAMBDA_HOPS / 2 || delay > SQS_DELAY {
                return Err(format!("{task} is woken after {hops} hops, {delay:?} ahead"));
            }
            if self.chance(5) {
                self.within(10 * MINUTE, Step::Worker(WorkerStep::Message(task.clone(), hops)));
            }
            if !self.chance(self.weather.messages_lost) {
                self.after(delay, Step::Worker(WorkerStep::Message(task, hops)));
            }
        }
        Ok(())
    }

    /// The first sweep to see the task is on the minute after it is due, or the next if the index lags.
    pub fn index(&mut self, key: Key, version: u64, due_at: Timestamp) {
        let minute = due_at.max(self.now).0 / 60_000 + 1 + i64::from(self.chance(10));
        self.after(Timestamp(minute * 60_000).since(self.now), Step::Worker(WorkerStep::Sweep(key, version)));
    }

    pub fn start_job(&mut self, job: Box<Job>, hops: u8) {
        if self.chance(5) {
            self.within(2 * MINUTE, Step::Invoke(Call::Renew(job.clone()).into()));
        }
        self.perhaps_after_a_stall(Step::Worker(WorkerStep::MakeCall(Worker { job, hops })));
    }

    fn perhaps_after_a_stall(&mut self, step: Step) {
        if self.chance(self.weather.deaths) {
            let stall = self.rng.u32(60..600) * SECOND;
            self.tally.count(Mark::Total("stalls"));
            self.after(stall, step);
        } else {
            self.within(2 * SECOND, step);
        }
    }

    pub fn worker_acts(&mut self, step: WorkerStep) -> Finding {
        match step {
            WorkerStep::Message(task, _) if self.lets_sleep(&task) => {}
            WorkerStep::Message(task, hops) => {
                let token = FencingToken(self.serial());
                let suspects = if self.chance(80) { self.suspects.clone() } else { Vec::new() };
                self.invoke(Call::Claim { task, token, suspects, hops });
            }
            WorkerStep::Sweep(key, version) => {
                let unchanged = self.table.get(&key).filter(|stored| stored.version == version);
                let task = unchanged.and_then(|stored| Task::within(&stored.item)).map(|task| task.work.key());
                if let Some(task) = task.filter(|task| !self.lets_sleep(task)) {
                    self.send_wake_ups(vec![WakeUp { task, delay: Duration::ZERO, hops: 1 }])?;
                    self.index(key, version, self.now);
                }
            }
            WorkerStep::MakeCall(worker) => match worker.job.errand.clone() {
                OutboundCall::Reconcile(day) => self.continue_check(worker, &day),
                OutboundCall::Resume(resumption) => self.begin_resuming(worker, &resumption),
                call if call.gate().is_some() && self.chance(5) => self.finish(worker, Reply::NoTurn),
                call => {
                    let reply = self.call(&call, worker.job.target.as_ref())?;
                    let reply = self.perhaps_time_out(worker.job.target.as_ref()).map_or(reply, Reply::Failed);
                    self.finish(worker, reply);
                }
            },
        }
        Ok(())
    }

    pub fn finish(&mut self, worker: Worker, reply: Reply) {
        self.note_reply(&worker.job, &reply);
        self.perhaps_after_a_stall(Step::Invoke(Call::Finish { worker, reply }.into()));
    }

    pub fn call(&mut self, call: &OutboundCall, target: Option<&Target>) -> Result<Reply, String> {
        let failure = target.and_then(|target| self.outage_of(target));
        Ok(match (call, failure) {
            (OutboundCall::Deliver(_) | OutboundCall::DeliverSubscription(_), None) if self.sells_in_app() => {
                self.app_webhook(call).map(|()| Reply::Accepted)?
            }
            (_, Some(failure)) if self.sells_in_app() => Reply::Failed(failure),
            (OutboundCall::Deliver(delivery), failure) => {
                self.auditor.webhook_arrived(reporting::webhook(delivery), failure.is_none())?;
                if failure.is_none() {
                    self.system_accepted(delivery);
                }
                failure.map_or(Reply::Accepted, Reply::Failed)
            }
            (OutboundCall::DeliverSubscription(delivery), failure) => {
                self.report_subscription_event(delivery, failure.is_none())?;
                if failure.is_none() {
                    self.subscription_event_accepted(delivery);
                }
                failure.map_or(Reply::Accepted, Reply::Failed)
            }
            (OutboundCall::TellDesk(_), _) => Reply::Accepted,
            (OutboundCall::TellPager(alert), _) => self.alert_arrived(alert).map(|()| Reply::Accepted)?,
            (OutboundCall::Probe(_), _) if self.weather.probe_passes => Reply::Accepted,
            (_, Some(failure)) => Reply::Failed(failure),
            (_, None) if self.sells_in_app() => self.store_answers(call)?,
            (_, None) => {
                let reply = self.channel_answers(call)?;
                self.perhaps_garble(reply)
            }
        })
    }
}
