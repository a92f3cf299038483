//! Gathers what a checkout declares, kind by kind.

use std::path::Path;

use coddy_catalog::{Catalog, Definition, Guidance, HookTrust, Hooks, JobTrust, Jobs};
use coddy_catalog::{McpCatalog, McpState, ProjectSettings, Rules, Scope, Skipped, Workflows};
use coddy_config::text::some_of;
use coddy_config::{Config, ProjectTrust};
use coddy_tools::{Access, Workspace};
use serde_json::Value;

use super::{Checkout, CheckoutItem, ItemState, seen_from};
use crate::ReceiptKind;
use crate::files::mcp;

const MAX_NAMED: usize = 30;

struct Inventory<'a> {
    checkout: &'a mut Checkout,
    config: &'a Config,
    cwd: &'a Path,
}

pub(super) fn add_items(checkout: &mut Checkout, config: &Config, cwd: &Path) {
    let mut inventory = Inventory { checkout, config, cwd };
    inventory.definitions();
    inventory.workflows();
    inventory.servers();
    inventory.hooks();
    inventory.jobs();
    inventory.settings();
}

pub(super) fn add_the_rest(checkout: &mut Checkout, config: &Config, cwd: &Path) {
    let rules = Rules::load(config, &[cwd], &mut Default::default());
    let mut inventory = Inventory { checkout, config, cwd };
    inventory.guidance(&rules);
    inventory.restrictions(&rules);
    checkout.unusable.extend(Hooks::load(config, cwd).problems());
    checkout.unusable.extend(McpCatalog::load(config, cwd).problems);
    checkout.unusable.extend(rules.problems);
}

impl Inventory<'_> {
    fn definitions(&mut self) {
        let catalog = Catalog::load(self.config, self.cwd);
        for (definition, is_trusted) in catalog.with_trust() {
            let Definition { name, digest, scope, description, .. } = &**definition;
            if *scope != Scope::Project {
                continue;
            }
            let mut details = vec![description.clone(), self.file(definition.path.as_deref())];
            details.extend(definition.shown_tools().map(|it| format!("tools: {}", it.join(", "))));
            details.extend(definition.model.as_ref().map(|model| format!("model: {model}")));
            details.extend(definition.permission_mode.map(|it| format!("permission_mode: {it}")));
            details.extend(definition.warnings.iter().map(|it| format!("warning: {it}")));
            self.add(ReceiptKind::Subagent, name, digest, state(is_trusted), details);
        }
        self.skipped(&catalog.skipped);
    }

    fn workflows(&mut self) {
        let all = Workflows::load(self.config, self.cwd);
        let foremost = all.with_trust().filter_map(|(each, _)| all.foremost(&each.name));
        for it in foremost.filter(|it| it.scope == Scope::Project) {
            let details = vec![it.description.clone(), self.file(it.path.as_deref())];
            let state = state(all.is_trusted(it));
            self.add(ReceiptKind::Workflow, &it.name, &it.digest, state, details);
        }
        self.skipped(&all.skipped);
    }

    fn servers(&mut self) {
        for row in McpCatalog::load(self.config, self.cwd).servers.into_iter().map(mcp::row) {
            let state = match row.state {
                McpState::Trusted => ItemState::Trusted,
                McpState::NeedsApproval => ItemState::NeedsApproval,
                McpState::Denied => ItemState::Denied,
                McpState::Disabled => continue,
            };
            if let Some(declaration) = &row.declaration {
                self.add(ReceiptKind::Mcp, &row.name, &row.digest, state, fields(declaration));
            }
        }
    }

    fn hooks(&mut self) {
        let files = Hooks::load(self.config, self.cwd).files;
        for file in files.iter().filter(|file| !file.hooks.is_empty()) {
            let state = match file.trust {
                HookTrust::Approved | HookTrust::Allowed => ItemState::Trusted,
                HookTrust::NeedsApproval => ItemState::NeedsApproval,
                HookTrust::Denied => ItemState::Denied,
                HookTrust::User => continue,
            };
            let commands = file.hooks.iter().map(|hook| {
                let when = format!("{} {}", hook.event.name(), hook.matcher);
                let args = hook.args.as_ref().map(|args| format!(" {args:?}")).unwrap_or_default();
                format!("{}: {}{args}", when.trim_end(), hook.command)
            });
            let script = |path| format!("script: {}", seen_from(self.cwd, path));
            let details = commands.chain(file.scripts.iter().map(|it| script(it))).collect();
            self.add(ReceiptKind::Hooks, &file.name, &file.digest, state, details);
        }
    }

    fn jobs(&mut self) {
        let all = Jobs::load(self.config, self.cwd);
        for job in all.jobs.iter().filter(|job| job.scope == Scope::Project) {
            let state = match job.trust {
                JobTrust::Trusted => ItemState::Trusted,
                JobTrust::NeedsApproval => ItemState::NeedsApproval,
                JobTrust::Denied => ItemState::Denied,
            };
            let mut details = fields(&serde_json::json!(job.spec));
            details.extend(job.prompt.lines().map(|line| format!("> {line}")));
            self.add(ReceiptKind::Job, &job.id, &job.digest, state, details);
        }
        self.skipped(&all.skipped);
    }

    fn settings(&mut self) {
        for file in ProjectSettings::load(self.config, self.cwd).files {
            let name = seen_from(self.cwd, &file.path());
            self.checkout.unusable.extend(file.problems.iter().map(|it| format!("{name}: {it}")));
            let state = match self.config.tools.project_trust {
                ProjectTrust::Deny => ItemState::Denied,
                _ => state(file.is_trusted),
            };
            if !file.widens.is_empty() {
                self.add(ReceiptKind::Settings, &name, &file.digest, state, file.widens);
            }
        }
    }

    fn guidance(&mut self, rules: &Rules) {
        let Ok(repository) = Workspace::new(self.top(), self.config) else { return };
        let may_read = |path: &Path| match rules.on_content(path) {
            Some(rule) => Err(rule.to_string()),
            None if repository.reading(path) == Access::Ordinary => Ok(()),
            None => Err("it is a secret file, or lies outside the repository".into()),
        };
        let guidance = Guidance::load(self.config, self.cwd, &may_read);
        let pages = guidance.standing.iter().filter(|page| self.is_projects(&page.path));
        let pages = Vec::from_iter(pages.map(|page| seen_from(self.cwd, &page.path)));
        let skills = guidance.skills.iter();
        let skills = skills.filter(|it| it.path.as_ref().is_some_and(|it| self.is_projects(it)));
        let skills = Vec::from_iter(skills.map(|skill| format!("/{}", skill.name)));
        self.in_force("instructions", pages);
        self.in_force("skills and commands", skills);
        self.checkout.unusable.extend(guidance.problems);
    }

    fn restrictions(&mut self, rules: &Rules) {
        for (file, texts) in rules.of_projects() {
            let title = format!("deny and ask rules of {}", seen_from(self.cwd, file));
            self.in_force(&title, texts);
        }
        for file in ProjectSettings::load(self.config, self.cwd).files {
            let title = format!("limits of {}", seen_from(self.cwd, &file.path()));
            self.in_force(&title, file.narrows);
        }
    }

    fn add(
        &mut self,
        kind: ReceiptKind,
        name: &str,
        digest: &str,
        state: ItemState,
        mut details: Vec<String>,
    ) {
        details.retain(|line| !line.is_empty());
        let (name, digest) = (name.to_owned(), digest.to_owned());
        self.checkout.items.push(CheckoutItem { kind, name, digest, state, details });
    }

    fn in_force(&mut self, title: &str, names: Vec<String>) {
        if !names.is_empty() {
            let names = some_of(names.into_iter(), MAX_NAMED);
            self.checkout.in_force.push(format!("{title}: {names}"));
        }
    }

    fn skipped(&mut self, all: &[Skipped]) {
        for Skipped { path, cause } in all {
            if self.is_projects(path) {
                self.checkout.unusable.push(format!("{}: {cause}", seen_from(self.cwd, path)));
            }
        }
    }

    fn file(&self, path: Option<&Path>) -> String {
        path.map(|path| format!("file: {}", seen_from(self.cwd, path))).unwrap_or_default()
    }

    fn top(&self) -> &Path {
        coddy_config::project_top(self.cwd, &self.config.home)
    }

    fn is_projects(&self, path: &Path) -> bool {
        let home = &self.config.home;
        let is_at_home = home.user.iter().any(|user| coddy_config::canonical(user) == self.top());
        path.starts_with(self.top()) && !path.starts_with(&home.dir) && !is_at_home
    }
}

fn state(is_trusted: bool) -> ItemState {
    if is_trusted { ItemState::Trusted } else { ItemState::NeedsApproval }
}

/// A line for each field of `object` that holds something.
fn fields(object: &Value) -> Vec<String> {
    let all = object.as_object().into_iter().flatten().map(|(key, it)| (key, it.to_string()));
    let set = all.filter(|(_, value)| !["null", "\"\"", "[]", "{}", "false"].contains(&&**value));
    set.map(|(key, value)| format!("{key}: {value}")).collect()
}
