//! The two caps on tasks, and the slots that count against them.
//!
//! A claim that does not fit is refused, unless a run of its own batch holds a slot: then it
//! waits, and takes over that slot. Nobody who holds a slot waits for a stranger, so waits cannot
//! form a cycle.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use coddy_config::{Config, RunnerSettings};
use coddy_store::SessionId;
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::oneshot;

const MAX_WAITING: usize = 4096;

/// The foreground spawns of one message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct BatchId(u64);

impl Default for BatchId {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// The caps travel with the claim, so a changed configuration applies to the next one.
#[derive(Debug, Clone)]
pub(crate) struct Claim {
    pub session: SessionId,
    /// `tools.background.max_concurrent`, `max_commands`, or the cap of its kind of run.
    pub session_cap: usize,
    /// For a claim that runs a model: `subagents.max_concurrent`, or the cap of its runner or kind.
    pub agent_cap: Option<usize>,
    pub batch: Option<BatchId>,
    /// Waits for anyone. Only for a claimant that holds no slot which others could be waiting for.
    pub queues: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub(crate) enum Full {
    #[error(
        "{0} subagent runs are already in flight, which is the limit (subagents.max_concurrent); \
         wait for one with background_wait or background_list, and try again"
    )]
    Agents(usize),
    #[error(
        "this session already runs {0} subagents, which is the limit \
         (tools.background.max_concurrent); wait for one with background_wait or stop one with \
         background_stop, and try again"
    )]
    Session(usize),
    #[error(
        "{MAX_WAITING} spawns are already waiting for a slot, which is the limit; try again later"
    )]
    Queue,
}

#[derive(Default, Clone)]
pub(crate) struct Slots(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    agents: usize,
    by_session: HashMap<SessionId, usize>,
    by_batch: HashMap<BatchId, usize>,
    waiting: VecDeque<(Claim, oneshot::Sender<Result<Slot, Full>>)>,
}

/// Given back when dropped.
pub(crate) struct Slot {
    slots: Slots,
    claim: Claim,
}

/// A claim's fate: known at once, or to be waited for. Dropping it gives its place up.
pub(crate) enum Claimed {
    Decided(Result<Slot, Full>),
    Waiting(oneshot::Receiver<Result<Slot, Full>>),
}

impl Claim {
    pub fn for_command(session: &SessionId, config: &Config) -> Self {
        let session_cap = config.tools.background.max_commands;
        Self { session: session.clone(), session_cap, agent_cap: None, batch: None, queues: false }
    }

    pub fn for_agent(session: &SessionId, config: &Config) -> Self {
        Self {
            session_cap: config.tools.background.max_concurrent,
            agent_cap: Some(config.subagents.max_concurrent),
            ..Self::for_command(session, config)
        }
    }

    /// Among the slots of that runner. Its children spawn nothing, so any session may wait for one.
    pub fn for_runner(session: &SessionId, runner: &RunnerSettings) -> Self {
        Self {
            session: session.clone(),
            session_cap: usize::MAX,
            agent_cap: Some(runner.max_concurrent),
            batch: None,
            queues: true,
        }
    }

    /// A detached session is nobody's task.
    pub fn for_detached(config: &Config) -> Self {
        Self::for_agent(&SessionId::mint(), config)
    }
}

impl Claimed {
    /// For a claim that never waits.
    pub fn now(self) -> Result<Slot, String> {
        self.slot().now_or_never().unwrap_or_else(|| Err(Full::Queue.to_string()))
    }

    pub async fn slot(self) -> Result<Slot, String> {
        let decision = match self {
            Self::Decided(decision) => decision,
            Self::Waiting(decision) => decision.await.unwrap_or(Err(Full::Queue)),
        };
        decision.map_err(|full| full.to_string())
    }
}

impl Slots {
    pub fn claim(&self, claim: Claim) -> Claimed {
        let mut state = self.0.lock();
        match state.decide(&claim, self) {
            Some(decision) => Claimed::Decided(decision),
            None if state.waiting.len() >= MAX_WAITING => Claimed::Decided(Err(Full::Queue)),
            None => {
                let (reply, decision) = oneshot::channel();
                state.waiting.push_back((claim, reply));
                Claimed::Waiting(decision)
            }
        }
    }

    /// Whether no slot is held and nobody waits.
    #[cfg(test)]
    pub fn are_all_free(&self) -> bool {
        let state = self.0.lock();
        state.agents + state.by_session.len() + state.by_batch.len() + state.waiting.len() == 0
    }
}

impl State {
    /// `None` means that the claim waits.
    fn decide(&mut self, claim: &Claim, slots: &Slots) -> Option<Result<Slot, Full>> {
        let in_session = self.by_session.get(&claim.session).copied().unwrap_or(0);
        let full = match claim.agent_cap {
            Some(cap) if self.agents >= cap => Full::Agents(cap),
            _ if in_session >= claim.session_cap => Full::Session(claim.session_cap),
            _ => {
                self.count(claim, 1);
                return Some(Ok(Slot { slots: slots.clone(), claim: claim.clone() }));
            }
        };
        let has_sibling = claim.batch.is_some_and(|batch| self.by_batch.contains_key(&batch));
        (!has_sibling && !claim.queues).then_some(Err(full))
    }

    fn count(&mut self, claim: &Claim, change: isize) {
        fn adjust<K: Eq + Hash + Clone>(counts: &mut HashMap<K, usize>, key: &K, change: isize) {
            let count = counts.remove(key).unwrap_or(0).saturating_add_signed(change);
            counts.extend((count > 0).then(|| (key.clone(), count)));
        }
        if claim.agent_cap.is_some() {
            self.agents = self.agents.saturating_add_signed(change);
        }
        adjust(&mut self.by_session, &claim.session, change);
        if let Some(batch) = &claim.batch {
            adjust(&mut self.by_batch, batch, change);
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut state = self.slots.0.lock();
        state.count(&self.claim, -1);
        let mut decided = Vec::new();
        // Siblings first, or a batch could lose its last slot to a stranger and refuse itself.
        for siblings_only in [true, false] {
            for (claim, reply) in std::mem::take(&mut state.waiting) {
                let has_turn = !siblings_only || claim.batch == self.claim.batch;
                match has_turn.then(|| state.decide(&claim, &self.slots)).flatten() {
                    Some(decision) => decided.push((reply, decision)),
                    None if reply.is_closed() => {}
                    None => state.waiting.push_back((claim, reply)),
                }
            }
        }
        // Unlocked first: a slot that nobody awaits any more is dropped, and comes back here.
        drop(state);
        for (reply, decision) in decided {
            drop(reply.send(decision));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(session: &str, agent_cap: usize, batch: Option<BatchId>) -> Claim {
        Claim {
            session: session.parse().unwrap(),
            session_cap: 3,
            agent_cap: Some(agent_cap),
            batch,
            queues: false,
        }
    }

    fn at_once(slots: &Slots, claim: Claim) -> Result<Slot, Full> {
        let Claimed::Decided(decision) = slots.claim(claim) else { panic!("it should not wait") };
        decision
    }

    #[test]
    fn each_cap_refuses_under_its_own_name_and_a_lowered_one_stops_nobody() {
        let slots = Slots::default();
        let held: Vec<_> = (0..3).map(|_| at_once(&slots, claim("a", 9, None)).unwrap()).collect();
        assert_eq!(at_once(&slots, claim("a", 9, None)).err(), Some(Full::Session(3)));
        assert_eq!(
            at_once(&slots, claim("b", 2, Some(BatchId::default()))).err(),
            Some(Full::Agents(2))
        );
        drop(held);
        assert!(at_once(&slots, claim("b", 1, None)).is_ok());
    }

    #[test]
    fn a_slot_passes_to_a_sibling_before_an_earlier_stranger() {
        let slots = Slots::default();
        let (ours, theirs) =
            (claim("a", 2, Some(BatchId::default())), claim("b", 2, Some(BatchId::default())));
        let (first, _other) = (at_once(&slots, ours.clone()), at_once(&slots, theirs.clone()));
        let stranger = slots.claim(theirs);
        drop(slots.claim(ours.clone()));
        let sibling = slots.claim(ours);
        drop(first);
        let second = sibling.slot().now_or_never();
        assert!(matches!(second, Some(Ok(_))) && stranger.slot().now_or_never().is_none());
        drop((second, _other));
        assert!(slots.are_all_free());
    }

    #[test]
    fn only_so_many_claims_wait() {
        let (slots, queued) = (Slots::default(), Claim { queues: true, ..claim("a", 0, None) });
        let waiting = Vec::from_iter((0..4096).map(|_| slots.claim(queued.clone())));
        assert!(waiting.iter().all(|claimed| matches!(claimed, Claimed::Waiting(_))));
        assert_eq!(at_once(&slots, queued).err(), Some(Full::Queue));
    }
}
