//! Holds calls, searches and attachments to the deny and ask rules.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_catalog::{Effect, Rule, Rules, Tool};
use coddy_config::Config;
use coddy_store::{Card, Input, Part};
use coddy_tools::shell::Listing;
use coddy_tools::{Context, PathFilter, Relocation, Workspace, paths_below};
use reqwest::Url;
use serde_json::Value;

use super::{Need, Verdict, folders};

/// A line whose folders hold more than this asks instead.
const MAX_PATHS_BELOW: usize = 20_000;

/// `None` leaves the call to the gate.
pub(crate) fn judge(
    rules: &Rules,
    card: &Card,
    need: Need<'_>,
    arguments: &str,
    context: &Context,
) -> Option<Verdict> {
    let (workspace, config) = (&*context.workspace, &*context.config);
    let arguments: Value = arguments.parse().unwrap_or_default();
    let tool = Tool::named(&card.tool);
    let url = Url::parse(&card.subject).ok();
    let name = match tool {
        Some(Tool::WebFetch) => url.as_ref().and_then(Url::host_str),
        Some(Tool::LoadSkill) => {
            arguments["name"].as_str().map(|it| it.trim().trim_start_matches('/'))
        }
        // The card has the name also when the call has only `resume`.
        Some(Tool::RunWorkflow) => Some(card.subject.as_str()),
        Some(Tool::SpawnAgent) => {
            let named = arguments["agent"].as_str().filter(|name| !name.trim().is_empty());
            named.or(arguments["resume"].is_null().then_some("general"))
        }
        _ => None,
    };
    let mut findings = Findings { rules, workspace, strictest: None };
    findings.add(rules.on_call(&card.tool, name), "");
    match (need, tool) {
        (need @ (Need::Read(path, _) | Need::Write(path, _)), Some(tool)) => {
            let written =
                arguments["path"].as_str().map(|path| config.home.locate(path, workspace.root()));
            for path in written.as_deref().into_iter().chain([path]) {
                findings.path(tool, path);
            }
            if matches!(need, Need::Write(..)) {
                findings.change_of_rules(path);
            }
        }
        (Need::Relocate(call), Some(tool)) => {
            for written in ["path", "src", "dst"].iter().filter_map(|it| arguments[it].as_str()) {
                findings.path(tool, &config.home.locate(written, workspace.root()));
            }
            findings.relocation(tool, call);
        }
        (Need::Command { line, cwd, .. }, _) => findings.line(line, cwd, config),
        _ => {}
    }
    let (effect, reason) = findings.strictest?;
    let reason = config.secrets.redact(&reason).into_owned();
    Some(match effect {
        Effect::Deny => Verdict::Refuse(reason),
        Effect::Unclear | Effect::Ask => Verdict::Ask { reason: Some(reason), offers: Vec::new() },
    })
}

struct Findings<'a> {
    rules: &'a Rules,
    workspace: &'a Workspace,
    strictest: Option<(Effect, String)>,
}

impl Findings<'_> {
    fn note(&mut self, effect: Effect, reason: String) {
        if self.strictest.as_ref().is_none_or(|(known, _)| effect < *known) {
            self.strictest = Some((effect, reason));
        }
    }

    fn add(&mut self, rule: Option<&Rule>, detail: &str) {
        if let Some(rule) = rule {
            self.note(rule.effect, format!("{rule}{detail}"));
        }
    }

    fn path(&mut self, tool: Tool, path: &Path) {
        self.path_as(tool, path, |path| format!(" ({})", path.display()));
    }

    fn path_as(&mut self, tool: Tool, path: &Path, detail: impl Fn(&Path) -> String) {
        let resolved = self.workspace.resolve(path).ok().filter(|resolved| resolved != path);
        let original = self.workspace.original(resolved.as_deref().unwrap_or(path));
        for path in original.iter().chain(&resolved).map(PathBuf::as_path).chain([path]) {
            self.add(self.rules.on_path(tool, path).next(), &detail(path));
        }
    }

    fn relocation(&mut self, tool: Tool, call: &Relocation) {
        for touch in call.touches() {
            // The name of a denied file is not the model's to know.
            let detail = |path: &Path| match touch.is_inside {
                true => " (a file in the folder)".to_owned(),
                false => format!(" ({})", path.display()),
            };
            self.path_as(tool, &touch.path, detail);
            if touch.is_read {
                self.path_as(Tool::Read, &touch.path, detail);
            }
            self.change_of_rules(&touch.path);
        }
        // The tool is no way round a rule on the command of the same name.
        let named = call.touches().iter().filter(|touch| !touch.is_inside);
        let operands = Vec::from_iter(named.map(|touch| &*touch.shown)).join(" ");
        let is_deep = tool == Tool::Remove && call.is_of_folder();
        for flags in if is_deep { &["-r ", "-rf "][..] } else { &[""] } {
            self.add(self.rules.on_command(&format!("{} {flags}{operands}", tool.name())), "");
        }
    }

    fn change_of_rules(&mut self, path: &Path) {
        let resolved = self.workspace.resolve(path).ok();
        if let Some(file) = resolved.and_then(|path| self.rules.file_at(&path)) {
            self.note(Effect::Ask, format!("it could lift the rules in {}", file.display()));
        }
    }

    fn line(&mut self, line: &str, cwd: &Path, config: &Config) {
        let rules = self.rules;
        // A rule on reading that is not understood may be about any argument.
        self.add(
            rules.on_call(Tool::Read.name(), None).filter(|it| it.effect == Effect::Unclear),
            "",
        );
        let is_hidden = |path: &Path| rules.on_path(Tool::Grep, path).next().is_some();
        let is_hidden = rules.has_paths_for(Tool::Grep).then_some(&is_hidden as _);
        let listing = Listing::of(line, cwd, config.home.user.as_deref(), is_hidden);
        self.add(rules.on_line(line), "");
        for command in &listing.commands {
            self.add(rules.on_command(command), "");
        }
        // A word that names no file is most likely no path.
        let read = listing.read.iter().filter(|path| path.symlink_metadata().is_ok());
        for path in read.map(PathBuf::as_path).chain([cwd]) {
            self.path(Tool::Read, path);
        }
        for path in &listing.searched {
            let detail =
                format!(" (the search reaches {}; the grep tool skips it)", path.display());
            self.add(rules.on_path(Tool::Grep, path).next(), &detail);
        }
        for path in &listing.written {
            self.path(Tool::Write, path);
            self.change_of_rules(path);
        }
        let mut whole = folders::taken_whole(&listing);
        whole.retain(|(tool, _)| rules.has_paths_for(*tool));
        let mut below = whole.into_iter().flat_map(|(tool, folder)| {
            let folder = self.workspace.resolve(folder).unwrap_or_else(|_| folder.to_owned());
            paths_below(&folder).map(move |path| (tool, path))
        });
        let reached = below.by_ref().take(MAX_PATHS_BELOW).find_map(|(tool, path)| {
            let rule = rules.on_path(tool, &path).next()?;
            Some(format!("it may reach {}, which is under {}", path.display(), rule.source()))
        });
        let is_partial = listing.is_partial || reached.is_none() && below.next().is_some();
        drop(below);
        // It only asks, since an option such as `--exclude` may leave the file out.
        if let Some(reason) = reached {
            self.note(Effect::Ask, reason);
        }
        if let Some(rule) = rules.on_some_line().filter(|_| is_partial) {
            self.note(
                Effect::Unclear,
                format!("the line cannot be checked against {}", rule.source()),
            );
        }
    }
}

/// What a search leaves out. Rules that cover its start have been asked about.
pub(crate) fn hidden_from(rules: &Arc<Rules>, tool: &str, need: Need<'_>) -> Option<PathFilter> {
    let Need::Read(start, _) = need else { return None };
    let tool = Tool::named(tool).filter(|&tool| rules.has_paths_for(tool))?;
    let was_asked = rules.on_path(tool, start).next().is_some();
    let (rules, start) = (rules.clone(), start.to_owned());
    Some(Arc::new(move |path: &Path| {
        let is_allowed = was_asked && path.starts_with(&start);
        rules
            .on_path(tool, path)
            .next()
            .is_some_and(|rule| rule.effect == Effect::Deny || !is_allowed)
    }))
}

/// Takes the content out of denied attachments, and says so. Attaching answers an ask rule.
pub(crate) fn withhold(rules: &Rules, input: &mut Input) -> Vec<String> {
    let mut notices = Vec::new();
    for part in &mut input.parts {
        let Part::Attachment { uri, .. } = part else { continue };
        let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file");
        let path =
            url.and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| uri.as_str().into());
        let rule = path.is_absolute().then(|| rules.on_content(&path)).flatten();
        if let Some(rule) = rule.filter(|rule| rule.effect != Effect::Ask) {
            let notice = format!("The attachment {} is left out: {rule}.", path.display());
            *part = Part::Text(format!("[{notice}]"));
            notices.push(notice);
        }
    }
    notices
}
