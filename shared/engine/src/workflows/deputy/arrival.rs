//! Moves a child from another machine into its copy here, and then lets it run as any other.

use std::sync::Arc;

use coddy_catalog::Tool;
use coddy_store::{Card, ChangeSet, Content, Cursor, Stop};
use coddy_tools::parcel::Depot;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::Session;
use crate::runs::plan::Plan;
use crate::runs::relay::{Asker, Wish};
use crate::runs::runner::{Ending, InProcess, Runner};

/// The child, and where its transcript goes on from what the parent has.
pub(super) type Arrived = (Arc<Session>, Cursor);

pub(super) struct Arrival {
    /// Held until the copy is made.
    waiting: Mutex<Option<(Depot, oneshot::Sender<Arrived>)>>,
    carried: ChangeSet,
    transcript: Option<Content>,
    verify_needs_sandbox: bool,
}

impl Arrival {
    pub fn new(
        depot: Depot,
        carried: ChangeSet,
        transcript: Option<Content>,
        verify_needs_sandbox: bool,
    ) -> (Self, oneshot::Receiver<Arrived>) {
        let (announce, arrived) = oneshot::channel();
        (
            Self {
                waiting: Some((depot, announce)).into(),
                carried,
                transcript,
                verify_needs_sandbox,
            },
            arrived,
        )
    }

    async fn settle(&self, plan: &Plan, child: &Arc<Session>) -> Result<(), String> {
        let (depot, announce) = self.waiting.lock().take().ok_or("it has run already")?;
        drop(depot);
        let copy = child.copy().ok_or("it has no copy")?;
        if !self.carried.is_empty() {
            copy.apply(&self.carried).await?;
        }
        if let Some(transcript) = &self.transcript {
            let file = coddy_config::atomic::open_private_log(&child.bundle.transcript_path());
            file.and_then(|mut file| transcript.write_to(&mut file))
                .map_err(|error| error.to_string())?;
        }
        _ = announce.send((child.clone(), self.transcript.as_ref().map_or(0, Content::size)));
        let unsealed = self.verify_needs_sandbox && !copy.sandbox().is_sealed();
        let Some(verify) = plan.verify.as_ref().filter(|_| unsealed) else { return Ok(()) };
        let wish = Wish {
            id: "verify".into(),
            card: Card {
                tool: Tool::RunCommand.name().into(),
                subject: verify.line.clone(),
                location: None,
            },
            reason: "it is the subagent's verify, and that machine has no sandbox".into(),
            ..Wish::default()
        };
        Asker::new(plan, child).ask(wish, std::future::pending()).await.into_answer()
    }
}

#[async_trait::async_trait]
impl Runner for Arrival {
    async fn run(&self, plan: &Plan, child: &Arc<Session>) -> Ending {
        match self.settle(plan, child).await {
            Ok(()) => InProcess.run(plan, child).await,
            Err(why) => Ending::Stopped(Stop::Failed(why)),
        }
    }
}
