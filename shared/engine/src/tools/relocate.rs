//! `mv` and `rm` as actions. Their arguments stand with their work, in `coddy_tools`.

use coddy_config::text::printable;
use coddy_store::{Card, Diff, Outcome};
use coddy_tools::Relocation;
pub(super) use coddy_tools::{Move, Remove};

use super::file::{for_changing, unless_given_up};
use super::{BuiltIn, Named, Prepared};
use crate::permission::Need;
use crate::turn::{Action, Call};

impl BuiltIn for Move {
    const REDACTS: bool = true;

    fn prepare(self, call: &Call<'_>) -> Prepared {
        Ok(Box::new(self.prepare(&call.context)?))
    }
}

impl BuiltIn for Remove {
    const REDACTS: bool = true;

    fn prepare(self, call: &Call<'_>) -> Prepared {
        Ok(Box::new(self.prepare(&call.context)?))
    }
}

#[async_trait::async_trait]
impl Action for Relocation {
    fn card(&self) -> Card {
        let subject = printable(&self.subject()).replace('\n', "\\n");
        if self.moves() { Move::card_about(subject) } else { Remove::card_about(subject) }
    }

    async fn arrange(&mut self, call: &Call<'_>) {
        self.survey(&call.context).await;
    }

    fn need(&self) -> Need<'_> {
        Need::Relocate(self)
    }

    async fn preview(&self, call: &Call<'_>) -> Result<Option<Diff>, String> {
        self.preview(&for_changing(call)).await
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        let context = for_changing(call);
        unless_given_up(Relocation::run(*self, &context), true, call).await?
    }
}
