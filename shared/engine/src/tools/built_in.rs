//! What a built-in tool says of itself, and how a call of it becomes an action.

use coddy_catalog::Tool;
use coddy_store::{Card, Outcome};
use coddy_tools::parse_arguments;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::permission::Need;
use crate::turn::{Action, Call, Condition, Offer};

pub(super) type Prepared = Result<Box<dyn Action>, String>;

/// Comes from the tool's row in the table.
pub(super) trait Named {
    const TOOL: Tool;

    fn card_about(subject: impl Into<String>) -> Card {
        Card { tool: Self::TOOL.name().into(), subject: subject.into(), location: None }
    }
}

/// A tool's arguments, which make an [`Action`]. That says what it needs leave for.
pub(super) trait BuiltIn: Named + DeserializeOwned + JsonSchema {
    const OFFER: Condition = |_| Offer::Yes;
    /// Secrets are taken out of the arguments before they are read.
    const REDACTS: bool = false;

    /// Touches nothing yet.
    fn prepare(self, call: &Call<'_>) -> Prepared;
}

/// The short form of [`BuiltIn`], for a tool that needs nobody's leave.
pub(super) trait Unasked:
    Named + DeserializeOwned + JsonSchema + Send + Sync + 'static
{
    const OFFER: Condition = |_| Offer::Yes;
    const REDACTS: bool = false;
    /// The argument that its card shows.
    const SUBJECT: &str = "";

    /// Returns soon after the turn is cancelled.
    fn run(self, call: &Call<'_>) -> impl Future<Output = Result<Outcome, String>> + Send;
}

pub(super) fn prepare<T: BuiltIn>(call: &Call<'_>) -> Prepared {
    let secrets = &call.turn.config.secrets;
    let arguments = if T::REDACTS { secrets.redact(call.arguments) } else { call.arguments.into() };
    let parsed = parse_arguments::<T>(T::TOOL.name(), &arguments);
    parsed.map_err(|problem| secrets.redact(&problem).into_owned())?.prepare(call)
}

impl<T: Unasked> BuiltIn for T {
    const OFFER: Condition = <T as Unasked>::OFFER;
    const REDACTS: bool = <T as Unasked>::REDACTS;

    fn prepare(self, call: &Call<'_>) -> Prepared {
        let arguments: Value = call.arguments.parse().unwrap_or_default();
        let card = T::card_about(arguments[T::SUBJECT].as_str().unwrap_or_default());
        Ok(Box::new(UnaskedCall { tool: self, card }))
    }
}

struct UnaskedCall<T> {
    tool: T,
    card: Card,
}

#[async_trait::async_trait]
impl<T: Unasked> Action for UnaskedCall<T> {
    fn card(&self) -> Card {
        self.card.clone()
    }

    fn need(&self) -> Need<'_> {
        Need::Nothing
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        self.tool.run(call).await
    }
}
