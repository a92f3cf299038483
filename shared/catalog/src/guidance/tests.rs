use super::*;

struct Tree {
    dir: tempfile::TempDir,
    config: Config,
}

impl Tree {
    /// `h/` is the home and `w/` the workspace. Text that starts with `->` makes a link.
    fn of(files: &[(&str, &str)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = dir.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            match text.strip_prefix("->") {
                Some(target) => std::os::unix::fs::symlink(dir.path().join(target), path).unwrap(),
                None => std::fs::write(path, text).unwrap(),
            }
        }
        let mut config = Config::default();
        config.home.dir = dir.path().join("h");
        Self { dir, config }
    }

    fn may_read(&self, path: &Path) -> Result<(), String> {
        let workspace = self.dir.path().join("w").canonicalize().unwrap();
        let is_inside = path.canonicalize().is_ok_and(|path| path.starts_with(workspace));
        if is_inside { Ok(()) } else { Err("it is a link that leaves the workspace".into()) }
    }

    fn load(&self) -> Guidance {
        self.load_in("w")
    }

    fn load_in(&self, folder: &str) -> Guidance {
        Guidance::load(&self.config, &self.dir.path().join(folder), &|path| self.may_read(path))
    }

    fn for_file(&self, file: &str) -> Vec<String> {
        let file = self.dir.path().join("w").join(file);
        texts(self.load().for_file(&file, &self.config, &|path| self.may_read(path), &|_| false).0)
    }
}

fn texts(pages: Vec<Page>) -> Vec<String> {
    pages.into_iter().map(|page| page.text).collect()
}

#[test]
fn each_rule_applies_when_its_header_says() {
    let tree = Tree::of(&[
        ("h/AGENTS.md", "home"),
        ("w/AGENTS.md", "\u{feff}project\r\n"),
        ("h/rules/style.md", "replaced"),
        ("w/.cursor/rules/style.md", "style"),
        ("w/.cursor/rules/ts.mdc", "---\r\nglobs: *.{ts,tsx}, lib/*.js\r\n---\r\ntyped"),
        ("w/.cursor/rules/manual.mdc", "---\ndescription: x\n---\nmanual"),
        ("w/.claude/rules/later.md", "not the first folder"),
        ("w/src/AGENTS.md", "nested"),
        ("w/vendor/AGENTS.md", "foreign"),
    ]);
    assert_eq!(texts(tree.load().standing), ["home", "project", "style"]);
    assert_eq!(tree.for_file("src/deep/a.tsx"), ["nested", "typed"]);
    assert_eq!(tree.for_file("vendor/lib/a.js"), [""; 0]);
    assert_eq!(texts(tree.load().mentioned_in("Follow @manual, and @manual.")), ["manual"]);
}

#[test]
fn what_is_broken_or_linked_from_outside_is_named_and_the_rest_works() {
    let tree = Tree::of(&[
        ("secret", "key"),
        ("w/AGENTS.md", "->secret"),
        ("w/.coddy/rules/bad.md", "---\npaths: ['[']\n---\nx"),
        ("w/.coddy/skills/mute/SKILL.md", "---\nname: mute\n---"),
        (
            "w/.coddy/skills/deploy/SKILL.md",
            "---\nname: Ship It\ndescription: Ships: fast\n---\nsteps",
        ),
        ("w/.coddy/skills/deploy/notes.md", "not a skill"),
        ("h/skills/old.md", "---\ndescription: d\n---\nx"),
        ("h/skills/.disabled", "OLD\n"),
    ]);
    let guidance = tree.load();
    assert_eq!(guidance.standing, []);
    assert_eq!(guidance.problems.len(), 3, "{:?}", guidance.problems);
    let deploy = guidance.skill("deploy").unwrap();
    assert_eq!((&*deploy.description, guidance.skill("old")), ("Ships: fast", None));
    assert_eq!(deploy.file("notes.md", &|_| Ok(())).unwrap(), "not a skill");
    assert!(deploy.file("../../../../secret", &|_| Ok(())).is_err());
}

#[test]
fn what_is_past_a_limit_is_left_out_and_named() {
    let sized = |header: &str, bytes| header.to_owned() + &"x".repeat(bytes - header.len());
    let skill = "---\ndescription: d\n---\n";
    for (count, path, text, cause) in [
        (1, "rules/N.md", sized("", (256 << 10) + 1), "it is larger than 256 KiB"),
        (3, "rules/N.md", sized("", 256 << 10), "may total 512 KiB"),
        (65, "skills/N.md", sized(skill, 256 << 10), "16 MiB of instructions, rules and skills"),
        (2_001, "rules/N.txt", String::new(), "only its first 2000 entries"),
        (1, "rules/N.md", format!("---\nglobs: {}\n---", "a,".repeat(101)), "than 100 patterns"),
        // Three skills are built in.
        (998, "skills/N.md", skill.into(), "there are 1000 skills already"),
        (1, &format!("skills/{}.md", "a".repeat(81)), skill.into(), "may hold 80 letters"),
    ] {
        let names = (0..count).map(|n| format!("h/{}", path.replace('N', &n.to_string())));
        let names = Vec::from_iter(names);
        let files = Vec::from_iter(names.iter().map(|name| (&**name, &*text)));
        let problems = Tree::of(&files).load().problems;
        assert!(problems.len() == 1 && problems[0].contains(cause), "{cause}: {problems:?}");
    }
}

#[test]
fn a_project_that_uses_up_the_total_turns_no_skill_on() {
    let skill = "---\ndescription: Ships\n---\n";
    let large = format!("{skill}{}", "x".repeat(255 << 10));
    let names = Vec::from_iter((0..66).map(|n| format!("w/.coddy/skills/{n}.md")));
    let mut files = vec![("h/skills/old.md", skill), ("h/skills/.disabled", "old")];
    files.extend(names.iter().map(|name| (&**name, &*large)));
    let guidance = Tree::of(&files).load();
    assert!(guidance.problems[0].contains("16 MiB") && guidance.skill("old").is_none());
}

#[test]
fn deep_rules_are_not_seen_and_a_skills_parts_are_bounded() {
    let tree = Tree::of(&[
        ("h/rules/1/2/3/4/5/6/7/a.md", "seen"),
        ("h/rules/1/2/3/4/5/6/7/8/a.md", "too deep"),
        ("h/skills/a/SKILL.md", &format!("---\ndescription: {}\n---", "x".repeat(4_001))),
        ("h/skills/a/large.txt", &"x".repeat((256 << 10) + 1)),
    ]);
    let guidance = tree.load();
    let skill = guidance.skill("a").unwrap();
    assert_eq!(skill.description, "x".repeat(3_999) + "…");
    assert_eq!(
        skill.file("large.txt", &|_| Ok(())),
        Err("large.txt: it is larger than 256 KiB".into())
    );
    assert_eq!(texts(guidance.standing), ["seen"]);
}

#[test]
fn guidance_starts_at_the_root_of_a_repository_that_is_no_home() {
    let mut tree = Tree::of(&[
        ("AGENTS.md", "above"),
        ("w/.git/HEAD", ""),
        ("w/AGENTS.md", "root"),
        ("w/CLAUDE.md", "beside AGENTS.md"),
        ("w/.claude/rules/web.md", "---\npaths: apps/web/*.ts\n---\ntyped"),
        ("w/apps/.claude/CLAUDE.md", "apps"),
        ("w/apps/web/AGENTS.md", ""),
        ("w/apps/web/CLAUDE.md", "web"),
    ]);
    let guidance = tree.load_in("w/apps/web");
    let file = tree.dir.path().join("w/apps/web/a.ts");
    assert_eq!(texts(guidance.for_file(&file, &tree.config, &|_| Ok(()), &|_| false).0), ["typed"]);
    assert_eq!(texts(guidance.standing), ["root", "apps", "web"]);
    for home in ["w", "w/me"] {
        tree.config.home.user = Some(tree.dir.path().join(home));
        assert_eq!(texts(tree.load_in("w/apps/web").standing), ["web"]);
    }
}

#[test]
fn imports_come_once_from_prose_and_within_their_limits() {
    let root = "See @docs/1.md, **@a\\ b.md#top** and @alice.\n\n`x @no.md` me@no.md <!-- @no.md -->\n\
                \n```\n@no.md\n```\n\n@AGENTS.md @same.md @.git/config @../out.md";
    let tree = Tree::of(&[
        ("out.md", "outside"),
        ("w/.git/config", "password"),
        ("w/AGENTS.md", root),
        ("w/no.md", "no"),
        ("w/a b.md", "blank"),
        ("w/same.md", "->w/a b.md"),
        ("w/docs/1.md", "@2.md"),
        ("w/docs/2.md", "@1.md @3.md"),
        ("w/docs/3.md", "@4.md"),
        ("w/docs/4.md", "@5.md"),
        ("w/docs/5.md", "too deep"),
        ("w/api/CLAUDE.md", "@../docs/1.md @../no.md"),
        ("w/many/CLAUDE.md", &("@nobody ".repeat(1_000) + "@../no.md")),
    ]);
    let Guidance { standing, problems, .. } = tree.load();
    assert_eq!(texts(standing), [root, "@2.md", "blank", "@1.md @3.md", "@4.md", "@5.md"]);
    let causes = ["git's own data", "outside the repository", "4 files deep"];
    assert_eq!(problems.len(), causes.len(), "{problems:?}");
    assert!(problems.iter().zip(causes).all(|(it, cause)| it.contains(cause)), "{problems:?}");
    assert_eq!(tree.for_file("api/a.rs"), ["@../docs/1.md @../no.md", "no"]);
    assert_eq!(tree.for_file("many/a.rs").len(), 1);
}

#[test]
fn claudes_skills_and_commands_take_only_free_names() {
    let mut tree = Tree::of(&[
        ("u/.claude/skills/a/SKILL.md", "user's"),
        ("w/.claude/skills/a/SKILL.md", "project's"),
        ("w/.claude/skills/b", "->w/tools/b"),
        ("w/tools/b/SKILL.md", "linked"),
        ("w/.claude/commands/b.md", "command"),
        ("w/.claude/skills/c/SKILL.md", "borrowed"),
        ("h/skills/c.md", "own"),
        ("w/.claude/commands/crossreview.md", "\u{feff}# Mine\r\n"),
        (
            "w/.claude/commands/git/Fix.md",
            "---\nname: x\ndescription: >\n  Mends\n  it\nargument-hint: [a] [b]\n---\n<$ARGUMENTS>",
        ),
    ]);
    tree.config.home.user = Some(tree.dir.path().join("u"));
    let guidance = tree.load();
    let described = ["a", "b", "c", "claude:crossreview", "git:fix"]
        .map(|name| &*guidance.skill(name).unwrap().description);
    assert_eq!(described, ["user's", "linked", "own", "Mine", "Mends it"]);
    assert_eq!(guidance.skill("crossreview").unwrap().path, None);
    assert_eq!(guidance.skill("git:fix").unwrap().hint, "[a] [b]");
    assert_eq!(texts(guidance.mentioned_in("/git:fix 1\n2")), ["<1\n2>"]);
    assert_eq!(texts(guidance.mentioned_in("Do /claude:git:fix 1\n2")), ["<1>"]);
}
