//! All that a coddy elsewhere is given: the task, the child's limits, and the files.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use coddy_catalog::{HandedCapabilities, HandedRole, Page};
use coddy_config::{Config, PermissionMode};
use coddy_store::{ChangeSet, Grant, Part, Purpose, RunSpec, Stop, Usage};
use coddy_tools::landing::{blocking, merge_with_markers};
use coddy_tools::parcel::{Parcel, Revision};
use coddy_tools::sandbox;

use super::Fault;
use super::message::{Assignment, Consent};
use crate::Session;
use crate::runs::budget::Budget;
use crate::runs::isolation;
use crate::runs::placement::{Placement, withheld};
use crate::runs::plan::Plan;
use crate::session::{Conversation, Leeway, recovery};
use crate::turn::guidance;

/// What the plan settles.
pub(super) struct Draft {
    pub config: Arc<Config>,
    project: PathBuf,
    subfolder: PathBuf,
    spec: RunSpec,
    attachments: Vec<Part>,
    role: HandedRole,
    parents_model: String,
    instructions: Vec<Page>,
    capabilities: HandedCapabilities,
    verify_needs_sandbox: bool,
}

impl Draft {
    pub async fn of(plan: &Plan, placement: &Placement, child: &Session) -> Self {
        let Plan { spec, terms, config, .. } = plan;
        let (definition, budget) = (&terms.definition, Budget::of(plan, Usage::default()));
        let place = plan.isolation.as_ref().map(|it| it.place.clone());
        let (project, subfolder) =
            place.and_then(|it| Some((it.copy_of?, it.subfolder))).unwrap_or_default();
        let attached = plan.attached.iter().flat_map(|file| {
            let text = Part::Attachment {
                uri: file.read.name.clone(),
                text: file.read.outcome.text.clone(),
            };
            [text].into_iter().chain(file.read.outcome.image.clone().map(Part::Image))
        });
        let was_judged_for_sandbox =
            plan.verify.is_some() && child.permission_mode() != PermissionMode::Bypass;
        Self {
            config: config.clone(),
            project,
            subfolder,
            spec: RunSpec {
                purpose: if spec.purpose == Purpose::Direct {
                    Purpose::Direct
                } else {
                    Purpose::Delegated
                },
                prompt: spec.prompt.clone(),
                context: spec.context.clone(),
                sender: spec.sender.clone(),
                phase: spec.phase.clone(),
                output_schema: spec.output_schema.clone(),
                verify: plan.verify.as_ref().map(|verify| verify.line.clone()),
                token_budget: budget.tokens,
                cost_budget: budget.dollars,
                isolated: true,
                ..RunSpec::default()
            },
            attachments: spec.attachments.iter().cloned().chain(attached).collect(),
            role: HandedRole {
                name: definition.name.clone(),
                scope: definition.scope,
                role: definition.role.clone(),
                model: placement.model.clone(),
                fallback_models: definition.fallback_models.clone(),
                reasoning: placement.reasoning.clone().or(plan.reasoning.clone()),
                always_asks: !child.takes_standing_choice(),
                max_turns: plan.max_turns(),
            },
            parents_model: plan.model.clone(),
            instructions: terms.guidance.standing.clone(),
            capabilities: HandedCapabilities::of(&terms.capabilities),
            verify_needs_sandbox: was_judged_for_sandbox && sandbox::probe(config).await.is_ok(),
        }
    }

    /// The project's files as they were at some time after `since`.
    pub async fn pack(
        &self,
        placement: &Placement,
        child: &Session,
        since: Instant,
    ) -> Result<Arc<Parcel>, Fault> {
        let (run, config) = (child.run().ok_or(Fault::Ours(Stop::Cancelled))?, child.config());
        let config = config.map_err(|error| failed(error.to_string()))?;
        let source = withheld::source(&placement.settings, &run.parent, &config);
        let packer = &child.root().notes.packer;
        packer.pack((&self.project, run.parent.id(), since), source, &config).await.map_err(failed)
    }

    /// Adds what holds now. The parcel gets all that the assignment names by a digest.
    pub async fn complete(
        mut self,
        placement: &Placement,
        child: &Session,
        parcel: &Parcel,
    ) -> Result<Assignment, Fault> {
        let (run, config) = (child.run().ok_or(Fault::Ours(Stop::Cancelled))?, child.config());
        let config = config.map_err(|error| failed(error.to_string()))?;
        let mut told = Vec::new();
        let (mut transcript, mut carried) = (None, Vec::new());
        if child.bundle.has_messages() {
            recovery::mend(child, &mut Conversation::default())?;
            let (path, project) = (child.bundle.transcript_path(), self.project.clone());
            let (unlanded, store) =
                (ChangeSet::unlanded(&run.parent.bundle, run.task.id)?, parcel.store.clone());
            let packing = blocking(move || {
                let merged = unlanded.map(|changes| merge_with_markers(&project, &changes));
                let (changes, conflicts) = merged.unzip();
                let carried = Revision::all_of(&changes.unwrap_or_default(), &store)?;
                io::Result::Ok((store.keep(&std::fs::read(path)?)?, carried, conflicts))
            });
            let packed = packing
                .await
                .map_err(|it| failed(it.to_string()))?
                .map_err(|it| failed(it.to_string()))?;
            (transcript, carried) = (Some(packed.0), packed.1);
            told = isolation::news_for_remote(child, run, packed.2.as_deref());
        } else {
            told.push(format!(
                "You work on another machine, in a copy with no git history. A path under {} means \
             the same file in your workspace.",
                self.project.join(&self.subfolder).components().as_path().display()
            ));
            told.extend(isolation::about_withheld(&parcel.withheld));
        }
        self.spec.context.splice(..0, told);
        let Self {
            project,
            subfolder,
            mut spec,
            mut attachments,
            role,
            parents_model,
            instructions,
            capabilities,
            verify_needs_sandbox,
            ..
        } = self;
        let texts = attachments.iter_mut().filter_map(|part| match part {
            Part::Text(text) | Part::Attachment { text, .. } => Some(text),
            Part::Image(_) => None,
        });
        texts
            .chain(&mut spec.context)
            .chain([&mut spec.prompt])
            .for_each(|text| config.secrets.redact_in_place(text));
        Ok(Assignment {
            files: parcel.label(placement.settings.setup.clone()),
            rules: guidance::load_rules(child, &config).to_hand(&config),
            leeway: Leeway::of(&config),
            consent: consent(child),
            project,
            subfolder,
            transcript,
            carried,
            spec,
            attachments,
            role,
            parents_model,
            instructions,
            capabilities,
            verify_needs_sandbox,
        })
    }
}

fn failed(why: String) -> Fault {
    Fault::Ours(Stop::Failed(format!("cannot send the project: {why}")))
}

/// A grant for a path or a folder means nothing on another machine.
pub(super) fn consent(child: &Session) -> Consent {
    let (grants, chat) = (child.grants(), child.root().workspace());
    let travels = |grant: &&Grant| match grant {
        Grant::Programs { workspace, .. } => workspace == chat.root(),
        grant => **grant == Grant::SandboxedCopies,
    };
    Consent {
        mode: child.permission_mode(),
        grants: grants.iter().filter(travels).cloned().collect(),
    }
}
