use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use coddy_store::{Change, ChangeSet, Content, FileKind, Version};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::transaction::Transaction;
use super::{Merge, disk, merge_with_markers, text};

/// Files by path. A text that starts with `->` is a link, and one with `#!` is executable.
pub(super) type Files = BTreeMap<String, String>;

/// From `path=text` pairs with `|` between them.
pub(super) fn files(list: &str) -> Files {
    let pairs = list.split('|').filter_map(|pair| pair.split_once('='));
    pairs.map(|(path, text)| (path.into(), text.into())).collect()
}

pub(super) fn changes(before: &Files, after: &Files) -> ChangeSet {
    let version = |text: &String| {
        let (kind, text) = match text.strip_prefix("->") {
            Some(target) => (FileKind::Link, target),
            None if text.starts_with("#!") => (FileKind::Executable, &text[2..]),
            None => (FileKind::File, &**text),
        };
        Version::new(kind, Content::new(text.as_bytes()))
    };
    let change = |path: &String| Change {
        path: path.into(),
        before: before.get(path).map(version),
        after: after.get(path).map(version),
    };
    before.keys().chain(after.keys()).map(change).collect()
}

pub(super) struct Fixture {
    _dir: tempfile::TempDir,
    pub root: PathBuf,
    pub sessions: PathBuf,
}

impl Fixture {
    pub fn with(files: &Files) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let [root, sessions] = ["root", "sessions"].map(|name| dir.path().join(name));
        [&root, &sessions].iter().for_each(|folder| fs::create_dir(folder).unwrap());
        for (path, text) in files {
            let path = root.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            if let Some(target) = text.strip_prefix("->") {
                symlink(target, path).unwrap();
                continue;
            }
            fs::write(&path, text.trim_start_matches("#!")).unwrap();
            let mode = if text.starts_with("#!") { 0o755 } else { 0o644 };
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        }
        Self { _dir: dir, root, sessions }
    }

    /// An empty folder shows as a file named `folder/`.
    pub fn files(&self) -> Files {
        let (mut found, mut folders) = (Files::new(), vec![PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            let entries = Vec::from_iter(fs::read_dir(self.root.join(&folder)).unwrap().flatten());
            if entries.is_empty() && folder != Path::new("") {
                found.insert(format!("{}/", folder.display()), String::new());
            }
            for path in entries.iter().map(|entry| folder.join(entry.file_name())) {
                let Some(Version { kind, content, .. }) = disk::version(&self.root, &path).unwrap()
                else {
                    folders.push(path);
                    continue;
                };
                let mark = match kind {
                    FileKind::File => "",
                    FileKind::Executable => "#!",
                    FileKind::Link => "->",
                };
                let text = String::from_utf8(content.read().unwrap()).unwrap();
                found.insert(path.display().to_string(), format!("{mark}{text}"));
            }
        }
        found
    }

    fn commit(&self, changes: &ChangeSet) {
        let transaction = Transaction::begin(&self.sessions).unwrap();
        assert_eq!(transaction.commit((&self.root, &self.root), changes, Vec::new()), Ok(()));
    }

    /// Returns what each child changed, or `None` for one that conflicts.
    fn land(&self, base: &Files, children: &[Files]) -> Vec<Option<ChangeSet>> {
        let mut merge = Merge::onto(&self.root);
        let steps = children.iter().map(|child| merge.add(&changes(base, child)).ok()).collect();
        self.commit(&merge.changes());
        steps
    }
}

#[test]
fn every_kind_of_change_lands_beside_the_users_and_can_be_taken_back() {
    // The base, the user's files, the child's, and the result.
    for [base, user, child, expected] in [
        ["a=1\n2\n3\n", "a=U\n2\n3\n", "a=1\n2\nC\n", "a=U\n2\nC\n"],
        ["a=1\n2\n3", "a=U\n2\n3", "a=1\n2\nC", "a=U\n2\nC"],
        ["a=1\r\n2\r\n3\r\n", "a=U\r\n2\r\n3\r\n", "a=1\r\n2\r\nC\r\n", "a=U\r\n2\r\nC\r\n"],
        ["a=1\n2\n3\n", "a=1\r\n2\r\n3\r\n", "a=1\n2\nC\n", "a=1\r\n2\r\nC\r\n"],
        ["a=1\n2\n3\n", "a=\u{feff}1\n2\n3\n", "a=C\n2\n3\n", "a=\u{feff}C\n2\n3\n"],
        ["a=1\n", "a=U\n", "a=#!1\n", "a=#!U\n"],
        ["a=\0one", "a=#!\0one", "a=\0two", "a=#!\0two"],
        ["a=->x|b=1", "a=->x|b=1", "a=->y|b=->a", "a=->y|b=->a"],
        ["a=1", "a=1", "a/b/c=2", "a/b/c=2"],
        ["a/b/c=1|a/d=2", "a/b/c=1|a/d=2", "a=3", "a=3"],
        ["a=->d|d/x=1", "a=->d|d/x=1", "a/x=2|d/x=1", "a/x=2|d/x=1"],
        ["a/b/c=1|z=", "a/b/c=1|z=", "z=", "z="],
        ["readme=1", "readme=1", "README=1", "README=1"],
        ["a=1\n2\n3\n", "a=U\n2\n3\n", "d/b=1\n2\nC\n", "d/b=U\n2\nC\n"],
        ["z=", "z=|n=same", "z=|n=same", "z=|n=same"],
    ] {
        let fixture = Fixture::with(&files(user));
        let step = fixture.land(&files(base), &[files(child)]).remove(0);
        assert_eq!(fixture.files(), files(expected), "{child:?}");
        fixture.commit(&Merge::onto(&fixture.root).add(&step.unwrap().reversed()).unwrap());
        assert_eq!(fixture.files(), files(user), "{child:?}");
    }
}

#[test]
fn a_conflict_names_its_path_and_changes_nothing() {
    for [base, user, child, expected] in [
        ["a=1\n", "a=U\n", "a=C\n|b=new", "a: both sides changed the same lines"],
        ["a=1\n", "", "a=C\n", "a: it was deleted or moved meanwhile"],
        ["a=1\n", "a=U\n", "", "a: it is to be deleted, and was changed meanwhile"],
        ["", "a=", "a=C\n", "a: both sides made such a file"],
        ["a=\x001", "a=\x002", "a=\x003", "a: both sides changed it, and it is binary"],
        ["a=->x", "a=->y", "a=->z", "a: both sides changed it, and one has a link"],
        ["", "d=->..", "d/x=C", "d/x: \"d\" is a file or a link now"],
        ["d/x=1", "d=->e|e/x=1", "d/x=C", "d/x: it was deleted or moved meanwhile"],
        ["d/x=1", "d/x=1|d/mine=U", "d=C", "d: a folder with \"d/mine\" is in its place"],
    ] {
        let fixture = Fixture::with(&files(user));
        let mut merge = Merge::onto(&fixture.root);
        let conflicts = merge.add(&changes(&files(base), &files(child))).unwrap_err();
        assert!(conflicts[0].to_string().starts_with(expected), "{conflicts:?}");
        assert!(merge.changes().is_empty());
    }
}

#[test]
fn an_edit_follows_the_file_that_an_earlier_child_renamed() {
    let base = files("a=1\n2\n3\n");
    let fixture = Fixture::with(&base);
    fixture.land(&base, &[files("b=1\n2\n3\n"), files("a=1\n2\nC\n")]);
    assert_eq!(fixture.files(), files("b=1\n2\nC\n"));
}

#[test]
fn a_replaced_file_keeps_its_rights() {
    let fixture = Fixture::with(&files("a=1|b=1"));
    let mode = |name| fs::metadata(fixture.root.join(name)).unwrap().permissions().mode() & 0o777;
    for name in ["a", "b"] {
        fs::set_permissions(fixture.root.join(name), fs::Permissions::from_mode(0o640)).unwrap();
    }
    fixture.land(&files("a=1|b=1"), &[files("a=2|b=#!2")]);
    assert_eq!([mode("a"), mode("b")], [0o640, 0o750]);
}

#[test]
fn a_resumed_child_gets_markers_where_it_conflicts() {
    let fixture = Fixture::with(&files("a=U\n"));
    let child = changes(&files("a=1\n"), &files("a=C\n|b=new"));
    let (merged, conflicts) = merge_with_markers(&fixture.root, &child);
    fixture.commit(&merged);
    let marked = "<<<<<<< the present files\nU\n=======\nC\n>>>>>>> your work\n";
    assert_eq!(
        fixture.files(),
        Files::from([("a".into(), marked.into()), ("b".into(), "new".into())])
    );
    assert_eq!((conflicts.len(), text::markers(marked.as_bytes())), (1, 2));
}

#[test]
fn a_conflict_without_markers_keeps_the_users_file_and_sets_the_childs_aside() {
    for [base, user, child, expected] in [
        ["a=1\n", "a=U\n", "", "a=U\n"],
        ["a=\x001", "a=\0U", "a=\0C", "a=\0U|coddy-conflicts/a=\0C"],
        ["a=1\n", "a=U\n", "a=->x", "a=U\n|coddy-conflicts/a=->x"],
        ["", "d=U", "d/x=C", "d=U|coddy-conflicts/d/x=C"],
        ["d/x=1", "d/x=U", "d=C", "d/x=U|coddy-conflicts/d=C"],
        ["a=1\n", "", "a=C\n", "a=C\n"],
    ] {
        let fixture = Fixture::with(&files(user));
        let (merged, conflicts) =
            merge_with_markers(&fixture.root, &changes(&files(base), &files(child)));
        fixture.commit(&merged);
        assert_eq!((fixture.files(), conflicts.is_empty()), (files(expected), false), "{child:?}");
    }
}

const PATHS: [&str; 6] = ["a", "b", "d/c", "d/e", "d", "a/x"];

/// What is done, to which path, where in the file, and for a rename to which other path.
type Edit = (u8, usize, usize, usize);

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    prop::collection::vec((0..12_u8, 0..PATHS.len(), 0..12_usize, 0..PATHS.len()), 0..4)
}

/// Each line that `author` writes is unique, and starts with that name.
fn edited(base: &Files, author: &str, edits: &[Edit]) -> Files {
    let mut files = base.clone();
    for (number, &(what, path, at, other)) in edits.iter().enumerate() {
        let (mut path, new) = (PATHS[path], format!("{author} {number}"));
        let old = files.remove(path).unwrap_or_default();
        let mut end = if old.contains('\r') { "\r\n" } else { "\n" };
        let mut lines = Vec::from_iter(old.lines().map(str::to_owned));
        let at = at.min(lines.len());
        match what {
            0 => continue,
            1 => path = PATHS[other],
            2 => end = "\r\n",
            3 | 4 if at < lines.len() => drop(lines.remove(at)),
            5..=7 if at < lines.len() => lines[at] = new,
            _ => lines.insert(at, new),
        }
        files.retain(|it, _| !Path::new(it).starts_with(path) && !Path::new(path).starts_with(it));
        files.insert(path.into(), lines.iter().map(|line| format!("{line}{end}")).collect());
    }
    files
}

fn lines_of(files: &Files) -> BTreeSet<&str> {
    files.values().flat_map(|text| text.lines()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(18),
        failure_persistence: None,
        cases: 400,
        ..ProptestConfig::default()
    })]

    #[test]
    fn landing_loses_no_line_of_the_users_and_leaves_no_marker(
        by_user in edits(),
        by_children in prop::collection::vec(edits(), 1..4),
    ) {
        let text = |path: &str| (0..10).map(|line| format!("base {path} {line}\n")).collect();
        let base = Files::from_iter(PATHS[..4].iter().map(|&path| (path.into(), text(path))));
        let user = edited(&base, "user", &by_user);
        let child = |(number, edits): (usize, &Vec<_>)| edited(&base, &format!("child{number}"), edits);
        let children = Vec::from_iter(by_children.iter().enumerate().map(child));
        let fixture = Fixture::with(&user);
        let steps = fixture.land(&base, &children);
        let result = fixture.files();
        let (base_lines, result_lines) = (lines_of(&base), lines_of(&result));

        prop_assert!(result.values().all(|text| text::markers(text.as_bytes()) == 0));
        let landed = children.iter().zip(&steps).filter(|(_, step)| step.is_some());
        let landed = Vec::from_iter(landed.map(|(child, _)| lines_of(child)));
        // An old line goes only if a child that landed has removed it.
        for line in lines_of(&user) {
            let may_go = base_lines.contains(line) && landed.iter().any(|it| !it.contains(line));
            prop_assert!(may_go || result_lines.contains(line), "{line} is lost: {result:?}");
        }
        for (child, step) in children.iter().zip(&steps) {
            for line in lines_of(child).difference(&base_lines) {
                prop_assert_eq!(result_lines.contains(line), step.is_some(), "{}", line);
            }
        }

        // A child that conflicts is resumed on the result, with every line that either wrote.
        for (child, _) in children.iter().zip(&steps).filter(|(_, step)| step.is_none()) {
            let copy = Fixture::with(&result);
            copy.commit(&merge_with_markers(&copy.root, &changes(&base, child)).0);
            let resumed = copy.files();
            for line in (&result_lines | &lines_of(child)).difference(&base_lines) {
                prop_assert!(lines_of(&resumed).contains(line), "{line} is lost: {resumed:?}");
            }
        }

        let mut undo = Merge::onto(&fixture.root);
        for step in steps.iter().rev().flatten() {
            undo.add(&step.reversed()).unwrap();
        }
        fixture.commit(&undo.changes());
        prop_assert_eq!(fixture.files(), user);
    }
}
