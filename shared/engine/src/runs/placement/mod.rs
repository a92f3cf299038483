//! The runner that a child is to work on.

pub(super) mod obstacles;
pub(super) mod withheld;

use std::sync::Arc;
use std::time::Instant;

use coddy_catalog::Definition;
use coddy_config::{Config, RunnerSettings};
use coddy_store::{OnRunner, RunSpec, SessionMeta};

use super::delegation::Remote;
use super::guest::OnGuest;
use super::runner::Runner;
use crate::Session;
use crate::session::tasks::{Claim, Claimed};

#[derive(Clone)]
pub(super) struct Placement {
    pub settings: RunnerSettings,
    /// Wishes, which only the runner can judge.
    pub model: Option<String>,
    pub reasoning: Option<String>,
    pub admitted: Instant,
}

impl Placement {
    /// A resumed child stays where it was. The spec's model and level move in here.
    pub fn of(
        spec: &mut RunSpec,
        definition: &Definition,
        resumes: Option<&SessionMeta>,
        parent: &Session,
        config: &Config,
    ) -> Result<Option<Self>, String> {
        let name = match resumes.map(|meta| meta.subagent_runner.as_ref().map(|it| &it.name)) {
            // The coddy that sent it has placed it.
            _ if parent.deputy().is_some() => None,
            None => spec.runner.as_ref().or(definition.runner.as_ref()),
            Some(was) => {
                let is_same = |named: &String| was.is_some_and(|it| it.eq_ignore_ascii_case(named));
                if !spec.runner.iter().all(is_same) {
                    return Err("cannot resume that run on another runner; leave runner out, or \
                                start a new subagent"
                        .into());
                }
                was
            }
        };
        let Some(settings) = name.map(|name| config.runner(name)).transpose()?.cloned() else {
            return Ok(None);
        };
        spec.runner = Some(settings.name.clone());
        let earlier = resumes.and_then(|meta| meta.subagent_runner.as_ref()?.model.clone());
        let model = spec.model.take().or(earlier).or(definition.model.clone());
        let reasoning = spec.reasoning.take().or(definition.reasoning.clone());
        Ok(Some(Self { settings, model, reasoning, admitted: Instant::now() }))
    }

    /// Its copy is made on another machine, and only its work comes here.
    pub fn is_remote(&self) -> bool {
        self.settings.is_coddy()
    }

    pub fn runner(&self) -> Arc<dyn Runner> {
        match self.is_remote() {
            true => Arc::new(Remote(self.clone())),
            false => Arc::new(OnGuest(self.clone())),
        }
    }

    pub fn claim(&self, parent: &Session) -> Claimed {
        let slots = parent
            .engine
            .runner_slots
            .lock()
            .entry(self.settings.name.clone())
            .or_default()
            .clone();
        slots.claim(Claim::for_runner(parent.id(), &self.settings))
    }

    pub fn to_store(&self, resumes: Option<&SessionMeta>) -> OnRunner {
        OnRunner {
            name: self.settings.name.clone(),
            is_remote: self.is_remote(),
            model: self.model.clone(),
            session: resumes.and_then(|meta| meta.subagent_runner.as_ref()?.session.clone()),
        }
    }
}
