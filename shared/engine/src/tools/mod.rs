//! The tools that a model can call. A new one is a row in `coddy_catalog::tool_table!`:
//!
//! ```text
//! weather { Weather = "weather" in Agent | Plan | Ask, Read; }
//! ```
//!
//! and the file that the row names, `weather.rs`, without which the engine does not compile:
//!
//! ```ignore
//! /// Say what the weather is like.
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! pub(super) struct Weather {
//!     /// With its country
//!     city: String,
//! }
//!
//! impl super::Unasked for Weather {
//!     const SUBJECT: &str = "city";
//!
//!     async fn run(self, _: &crate::turn::Call<'_>) -> Result<coddy_store::Outcome, String> {
//!         Ok(coddy_store::Outcome::success(format!("It rains in {}.", self.city)))
//!     }
//! }
//! ```
//!
//! The model is sent those doc comments. A tool that may need a person's yes implements
//! [`BuiltIn`] in place of [`Unasked`]. An unknown argument refuses the call, and
//! `arguments::names` says how a type declares the others that it takes.

mod built_in;
mod mcp;
mod schema;

use std::sync::{Arc, OnceLock};

use coddy_catalog::Tool;
use coddy_store::{RunSpec, TaskRecord, ToolSpec};
use schemars::JsonSchema;

use self::built_in::{BuiltIn, Named, Prepared, Unasked};
pub(crate) use self::command::LiveOutput;
use self::schema::Specs;
use crate::mcp::McpTool;
use crate::turn::{Call, Condition, Offer, Toolbox, Tools, Turn};

struct Entry {
    schema: fn(&mut schemars::SchemaGenerator) -> schemars::Schema,
    offer: Condition,
    prepare: fn(&Call<'_>) -> Prepared,
}

macro_rules! register {
    ($($module:ident {
        $($tool:ident = $name:literal in $($mode:ident)|+, $pace:ident $(, $listing:ident)?;)+
    })+) => {
        $(mod $module;)+

        $($(impl Named for $module::$tool {
            const TOOL: Tool = Tool::$tool;
        })+)+

        /// In the order of `Tool`.
        const ENTRIES: &[Entry] = &[$($(Entry {
            schema: $module::$tool::json_schema,
            offer: <$module::$tool as BuiltIn>::OFFER,
            prepare: built_in::prepare::<$module::$tool>,
        },)+)+];
    };
}

coddy_catalog::tool_table!(register);

pub(crate) struct AllTools;

impl Tools for AllTools {
    fn offer(&self, tool: Tool, toolbox: &Toolbox) -> Offer {
        (ENTRIES[tool as usize].offer)(toolbox)
    }

    fn advertised(&self, tool: Tool) -> Arc<ToolSpec> {
        specs(tool).advertised.clone()
    }

    fn accepted(&self, tool: Tool) -> &'static ToolSpec {
        &specs(tool).accepted
    }

    fn prepare(&self, tool: Tool, call: &Call<'_>) -> Prepared {
        (ENTRIES[tool as usize].prepare)(call)
    }

    fn spec_of_calls(&self, runs: &[TaskRecord], turn: &Turn) -> Option<RunSpec> {
        spawn::spec_of_calls(runs, turn)
    }

    fn prepare_mcp(&self, tool: Arc<McpTool>, call: &Call<'_>) -> Prepared {
        mcp::prepare(tool, call.arguments, call.turn)
    }
}

/// Derived when the tool is first offered.
fn specs(tool: Tool) -> &'static Specs {
    static SPECS: [OnceLock<Specs>; ENTRIES.len()] = [const { OnceLock::new() }; _];
    SPECS[tool as usize].get_or_init(|| Specs::derive(tool, ENTRIES[tool as usize].schema))
}
