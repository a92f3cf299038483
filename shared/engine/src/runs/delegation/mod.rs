//! A child whose work a coddy on another machine does. This is the parent's end, and
//! `workflows::deputy` the other.

mod assignment;
mod follower;
pub(crate) mod line;
pub(crate) mod message;
mod mirror;

use std::sync::Arc;
use std::time::{Duration, Instant};

use coddy_store::Stop;
use futures_util::FutureExt;

use self::assignment::Draft;
use self::follower::Follower;
use self::line::Line;
use self::message::Message;
use super::placement::Placement;
use super::plan::Plan;
use super::relay::Asker;
use super::runner::{Ending, Runner};
use super::transport::{self, Transport};
use crate::Session;
use crate::session::{Conversation, recovery};
use crate::turn::output::Output;

/// A runner that took longer to answer was in a queue, and gets the files of the moment it left that.
const MAX_PARCEL_AGE: Duration = Duration::from_secs(2);

pub(super) struct Remote(pub Placement);

/// Why a run gave no result.
enum Fault {
    /// The runner did this, and another try may fare better.
    Lost(String),
    Refused(String),
    Ours(Stop),
}

impl From<coddy_store::StoreError> for Fault {
    fn from(error: coddy_store::StoreError) -> Self {
        Self::Ours(error.into())
    }
}

struct Errand {
    placement: Placement,
    child: Arc<Session>,
    asker: Asker,
    output: Option<Arc<Output>>,
}

#[async_trait::async_trait]
impl Runner for Remote {
    async fn run(&self, plan: &Plan, child: &Arc<Session>) -> Ending {
        let draft = Draft::of(plan, &self.0, child).await;
        let (placement, output) = (self.0.clone(), plan.output.clone());
        let errand =
            Errand { placement, child: child.clone(), asker: Asker::new(plan, child), output };
        // A task of its own, since this future is dropped at the time limit, and the work done
        // by then is still to be brought back.
        let (ended, ending) = tokio::sync::oneshot::channel();
        child.spawn(async move { _ = ended.send(Box::pin(errand.run(draft)).await) });
        ending.await.unwrap_or_else(|_| Ending::Stopped(Stop::Failed("coddy panicked".into())))
    }
}

impl Errand {
    async fn run(self, draft: Draft) -> Ending {
        let (runner, config) = (&self.placement.settings, draft.config.clone());
        let opened = transport::connector(&self.child.engine).and_then(|connector| {
            // Not in the project, which could bring a file that the command acts on.
            Ok((connector, Transport::open(runner, (&config.home.dir, None), connector, &config)?))
        });
        let (connector, (transport, pipes)) = match opened {
            Ok(opened) => opened,
            Err(why) => return Ending::Stopped(Stop::Failed(why)),
        };
        let paused = self.child.pause_clocks();
        let opened = Instant::now();
        let greeting = async {
            let line = Line::new(connector.greet_coddy(pipes).await?);
            Ok::<_, String>((
                line,
                if opened.elapsed() > MAX_PARCEL_AGE { Instant::now() } else { opened },
            ))
        };
        // The packer keeps the result, so packing takes no time of its own behind a slow connection.
        let packing = Box::pin(draft.pack(&self.placement, &self.child, opened)).map(Ok);
        let greeted = async { tokio::try_join!(greeting, packing).map(|it| it.0) };
        let greeted = self.child.closing.run_until_cancelled(greeted).await;
        let ends_by_itself = greeted.is_some();
        let ended = match greeted {
            Some(Ok((line, since))) => self.attend(line, draft, since, paused).await,
            Some(Err(why)) => Err(Fault::Lost(format!("could not be used: {why}"))),
            None => Ok(Stop::Cancelled),
        };
        if let (Ok(stop), false) = (&ended, self.child.closing.is_cancelled()) {
            // The work is here, so the parent need not wait while the far end tidies up.
            self.child.engine.work.spawn(async move { transport.close(true, &config).await });
            return Ending::Stopped(stop.clone());
        }
        let last_words = transport.close(ends_by_itself, &config).await;
        if ended.is_err() && self.child.bundle.has_messages() {
            crate::error::or_warn(recovery::mend(&self.child, &mut Conversation::default()));
        }
        match ended {
            Ok(stop) | Err(Fault::Ours(stop)) => Ending::Stopped(stop),
            Err(_) if self.child.closing.is_cancelled() => Ending::Stopped(Stop::Cancelled),
            Err(Fault::Lost(what)) => Ending::Lost(transport::failure(runner, &what, last_words)),
            Err(Fault::Refused(why)) => Ending::Stopped(Stop::Failed(transport::failure(
                runner,
                &format!("refused the work: {why}"),
                None,
            ))),
        }
    }

    async fn attend(
        &self,
        mut line: Line,
        draft: Draft,
        since: Instant,
        paused: Vec<crate::session::tasks::Pause>,
    ) -> Result<Stop, Fault> {
        let parcel = draft.pack(&self.placement, &self.child, since).await?;
        let assignment = draft.complete(&self.placement, &self.child, &parcel).await?;
        let lost = |why| Fault::Lost(format!("was lost before the work began: {why}"));
        line.send(Message::Start(Box::new(assignment))).await.map_err(lost)?;
        let waiting = async {
            loop {
                match line.next().await.map_err(lost)? {
                    Message::Want(digests) => {
                        line.supply(&digests, &parcel.store).await.map_err(lost)?
                    }
                    Message::Waiting(what) => follower::log(&self.child, &what),
                    Message::Begun { machine, model } => return Ok((machine, model)),
                    Message::Refused { why, may_pass: true } => {
                        return Err(lost(follower::safe(&self.child, &why)));
                    }
                    Message::Refused { why, .. } => {
                        return Err(Fault::Refused(follower::safe(&self.child, &why)));
                    }
                    _ => return Err(lost("it spoke out of turn".into())),
                }
            }
        };
        let begun = self.child.closing.run_until_cancelled(waiting).await;
        let Some(begun) = begun.transpose()? else { return Ok(Stop::Cancelled) };
        drop(paused);
        Follower::new(self, &mut line).run(begun, parcel).await
    }
}
