use std::collections::BTreeMap;
use std::fs::{self, File};

use proptest::prelude::*;

use super::*;
use crate::testing::{Fixture, seeded};

fn taken(fixture: &Fixture, names: &[PathBuf]) -> Snapshot {
    let dir = fixture.user.join("snapshot");
    let mut snapshot = Snapshot::open(&dir).unwrap();
    snapshot.refresh(&fixture.path(""), names, &CancellationToken::new()).unwrap();
    Snapshot::open(&dir).unwrap()
}

fn stored_bytes(fixture: &Fixture) -> u64 {
    let files = fs::read_dir(fixture.user.join("snapshot")).unwrap();
    files.map(|file| file.unwrap().metadata().unwrap().len()).sum()
}

proptest! {
    #![proptest_config(seeded())]

    /// The edits come faster than the clock ticks, and keep the size.
    #[test]
    fn the_changes_are_exactly_what_differs(
        rounds in prop::collection::vec(
            prop::collection::vec((0..4usize, prop::option::of(0..3u8)), 0..5),
            1..5,
        ),
    ) {
        let (fixture, names) = (Fixture::new(), ["a", "b", "d/a", "d/e/a"]);
        let (paths, mut now) = (names.map(PathBuf::from), BTreeMap::new());
        for edits in rounds {
            let (snapshot, before) = (taken(&fixture, &paths), now.clone());
            for (index, content) in edits {
                match content {
                    Some(byte) => drop((fixture.file(names[index], [byte]), now.insert(index, vec![byte]))),
                    None => drop((fs::remove_file(fixture.path(names[index])), now.remove(&index))),
                }
            }
            let changes = snapshot.changes(&fixture.path(""), &paths).unwrap();
            let bytes = |side: &Option<Version>| side.as_ref().map(|it| it.content.read().unwrap());
            for (index, path) in paths.iter().enumerate() {
                let sides = (before.get(&index).cloned(), now.get(&index).cloned());
                let found = changes.get(path).map(|it| (bytes(&it.before), bytes(&it.after)));
                prop_assert_eq!(found, Some(sides).filter(|(before, after)| before != after));
            }
        }
    }
}

#[test]
fn nothing_behind_a_link_is_read() {
    let fixture = Fixture::new();
    fixture.file("../elsewhere/a", "not the project's");
    fixture.link("folder", "../elsewhere");
    let snapshot = taken(&fixture, &["folder".into(), "folder/a".into()]);
    assert_eq!(Vec::from_iter(snapshot.entries.keys()), ["folder"]);
    assert!(Tree::at(&fixture.path("")).unwrap().stat("folder".as_ref()).unwrap().mode.is_link());
}

#[test]
fn of_a_large_file_only_a_digest_is_kept() {
    let (fixture, names) = (Fixture::new(), ["large".into()]);
    let file = File::create(fixture.path("large")).unwrap();
    file.set_len(MAX_KEPT_BYTES + 1).unwrap();
    let snapshot = taken(&fixture, &names);
    assert!(stored_bytes(&fixture) < 1_000);
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert!(snapshot.changes(&fixture.path(""), &names).unwrap().is_empty());
    file.set_len(1).unwrap();
    let changes = snapshot.changes(&fixture.path(""), &names).unwrap();
    assert!(!changes.get(&names[0]).unwrap().before.as_ref().unwrap().content.is_kept());
}

#[test]
fn old_contents_do_not_pile_up() {
    let (fixture, names) = (Fixture::new(), ["steady".into(), "busy".into()]);
    fixture.file("steady", "kept all along");
    for round in 0..12 {
        fixture.file("busy", vec![round; 1 << 20]);
        taken(&fixture, &names);
        assert!(stored_bytes(&fixture) < MIN_GARBAGE_BYTES + (2 << 20));
    }
    let snapshot = taken(&fixture, &names);
    fs::remove_file(fixture.path("steady")).unwrap();
    assert!(snapshot.changes(&fixture.path(""), &[]).unwrap().patch().contains("-kept all along"));
}

#[test]
fn damage_is_an_error_and_never_an_empty_snapshot() {
    for name in [MANIFEST, "contents-0"] {
        let fixture = Fixture::new();
        fixture.file("a", "content");
        taken(&fixture, &["a".into()]);
        let dir = fixture.user.join("snapshot");
        let file = File::options().write(true).open(dir.join(name)).unwrap();
        file.set_len(file.metadata().unwrap().len() - 1).unwrap();
        assert_eq!(Snapshot::open(&dir).err().unwrap().kind(), ErrorKind::InvalidData);
        assert!(Snapshot::open_or_reset(&dir).unwrap().entries.is_empty());
    }
}
