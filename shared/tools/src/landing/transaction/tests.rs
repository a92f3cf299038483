use super::super::tests::{Files, Fixture, changes, files};
use super::*;

const BEFORE: &str = "a=1\n2\n3\n|d/x=1|f=1|gone/y=1|l=->a|z=1\n2\n3\n";
const AFTER: &str = "a=1\n2\nC\n|d=2|f/g=#!2|l=->z|new/n=2|z=1\n2\nC\n";

/// Leaves what a process leaves that is killed after `steps` renames, and returns its record.
fn killed_after(steps: usize, fixture: &Fixture) -> PathBuf {
    let (root, record) = (&*fixture.root, fixture.sessions.join("record"));
    let changes = changes(&files(BEFORE), &files(AFTER));
    let transaction = Transaction::begin(&fixture.sessions).unwrap();
    let mut intent = Intent::new((root, root), &changes, vec![Record::new(record.clone(), &1)]);
    let changes = transaction.prepare(&mut intent, &changes).unwrap();
    for (change, staged) in intent.steps(&changes).iter().take(steps) {
        intent.make(change, staged).unwrap();
    }
    record
}

fn steps() -> usize {
    changes(&files(BEFORE), &files(AFTER)).len()
}

fn recovered(fixture: &Fixture) -> Files {
    assert!(recover(&fixture.sessions).is_some());
    assert!(!is_pending(&fixture.sessions));
    fixture.files()
}

fn set_phase(fixture: &Fixture, phase: &str) {
    let path = fixture.sessions.join(FOLDER).join(INTENT);
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("forward", phase)).unwrap();
}

#[test]
fn a_kill_after_any_rename_is_rolled_forward() {
    for steps in 0..=steps() {
        let fixture = Fixture::with(&files(BEFORE));
        let record = killed_after(steps, &fixture);
        assert_eq!((recovered(&fixture), record.exists()), (files(AFTER), true), "{steps}");
    }
}

#[test]
fn a_kill_while_staging_or_while_rolling_back_leaves_nothing() {
    for (phase, steps) in (0..=steps()).map(|steps| ("back", steps)).chain([("staging", 0)]) {
        let fixture = Fixture::with(&files(BEFORE));
        let record = killed_after(steps, &fixture);
        set_phase(&fixture, phase);
        assert_eq!((recovered(&fixture), record.exists()), (files(BEFORE), false), "{steps}");
    }
}

#[test]
fn an_edit_after_the_kill_stays_and_the_rest_is_whole_or_absent() {
    for steps in 0..=steps() {
        let fixture = Fixture::with(&files(BEFORE));
        let record = killed_after(steps, &fixture);
        let edit = |text: &str| text.replace("1\n", "U\n");
        for path in ["a", "z"].map(|name| fixture.root.join(name)) {
            fs::write(&path, edit(&fs::read_to_string(&path).unwrap())).unwrap();
        }
        // `z` is the last to be renamed.
        let has_landed = steps == self::steps();
        let expected = files(&edit(if has_landed { AFTER } else { BEFORE }));
        assert_eq!((recovered(&fixture), record.exists()), (expected, has_landed), "{steps}");
    }
}

#[test]
fn staged_files_that_the_user_has_cleaned_away_mean_a_roll_back() {
    let fixture = Fixture::with(&files(BEFORE));
    killed_after(5, &fixture);
    for path in fixture.files().keys().filter(|path| path.contains(".coddy-landing")) {
        fs::remove_file(fixture.root.join(path)).unwrap();
    }
    assert_eq!(recovered(&fixture), files(BEFORE));
}

#[test]
fn a_file_that_changed_since_the_merge_stops_everything() {
    let now = files(&BEFORE.replace("z=1", "z=U"));
    let fixture = Fixture::with(&now);
    let (root, changes) = (&*fixture.root, changes(&files(BEFORE), &files(AFTER)));
    let outcome =
        Transaction::begin(&fixture.sessions).unwrap().commit((root, root), &changes, vec![]);
    assert_eq!((outcome, fixture.files()), (Err(Failure::Outdated("z".into())), now));
    assert_eq!(recover(&fixture.sessions), None);
}

#[test]
fn it_waits_only_so_long_for_an_edit() {
    let fixture = Fixture::with(&Files::new());
    let _edit = Sessions::at(fixture.sessions.clone()).lock_for_edit().unwrap().unwrap();
    let refusal = Transaction::lock(&fixture.sessions, Duration::ZERO).err().unwrap();
    assert_eq!(refusal, "an agent is editing files; try again");
}
