//! Slots, and job files as people write them.

use coddy_config::PermissionMode;
use jiff::Timestamp;

use super::*;

/// On Friday, 18 September 2026.
fn at(time: &str) -> Timestamp {
    format!("2026-09-18T{time}Z").parse().unwrap()
}

#[test]
fn a_slot_is_due_once_and_only_within_its_minute() {
    for (schedule, now, last, expected) in [
        ("0 10 * * *", "10:00:00", None, Some("10:00:00")),
        ("0 10 * * *", "10:00:59.9", None, Some("10:00:00")),
        ("0 10 * * *", "09:59:59.9", None, None),
        ("0 10 * * *", "10:01:00", None, None),
        ("0 10 * * *", "10:00:30", Some("10:00:00"), None),
        ("*/5 * * * fri", "10:05:01", Some("10:00:00"), Some("10:05:00")),
        ("*/5 * * * 1-4", "10:05:01", None, None),
        // The clock was set back.
        ("* * * * *", "09:00:00", Some("10:00:00"), None),
        // It had been far ahead.
        ("* * * * *", "06:59:00", Some("10:00:00"), Some("06:59:00")),
    ] {
        let due = Schedule::parse(schedule).unwrap().due(at(now), last.map(at));
        assert_eq!(due, expected.map(at), "{schedule} at {now}");
    }
}

#[test]
fn the_next_slot_lies_after_now() {
    let next = |schedule, now| Schedule::parse(schedule).unwrap().next_after(at(now));
    assert_eq!(next("*/15 * * * *", "10:00:00.5"), Some(at("10:15:00")));
    assert_eq!(next("0 9 * * mon", "10:00:00"), "2026-09-21T09:00:00Z".parse().ok());
    assert_eq!(next("0 0 30 2 *", "10:00:00"), None);
}

#[test]
fn a_file_reads_however_it_was_saved_and_is_written_back() {
    let file =
        "\u{feff}---\r\nschedule: 0 9 * * *\r\nmode: ''\r\npermission_mode:\r\n---\r\nGo.\r\n";
    let (spec, _, prompt) = JobSpec::parse(file).unwrap();
    assert_eq!(
        (&spec, prompt),
        (&JobSpec { schedule: "0 9 * * *".into(), ..JobSpec::default() }, "Go.")
    );
    assert_eq!(spec.permission_mode, PermissionMode::Ask);
    let spec = JobSpec { description: Some("a: \"b\"\n---".into()), paused: true, ..spec };
    assert_eq!(JobSpec::parse(&spec.render("Go.").unwrap()).unwrap().0, spec);
}

#[test]
fn a_bad_file_gets_its_cause() {
    for (keys, prompt, cause) in [
        ("schedule: * * * * *", "Go.", "in quotes"),
        ("schedule: 0 0 9 * * *", "Go.", "five cron fields"),
        ("description: Daily", "Go.", "five cron fields"),
        ("schedule: 0 9 * * *\npasued: true", "Go.", "unknown field `pasued`"),
        (
            "schedule: 0 9 * * *\npermission_mode: all",
            "Go.",
            "one of ask, accept_edits, sandbox, bypass",
        ),
        ("schedule: 0 9 * * *", " ", "no prompt"),
        ("schedule: 0 9 * * *", &"x".repeat((64 << 10) + 1), "larger than 64 KiB"),
    ] {
        let error = JobSpec::parse(&format!("---\n{keys}\n---\n{prompt}")).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
#[cfg(unix)]
fn a_project_job_stays_in_its_workspace() {
    let dir = tempfile::tempdir().unwrap();
    let folder = dir.path().join("shop/.coddy/scheduler");
    std::fs::create_dir_all(&folder).unwrap();
    for (id, cwd) in [("inside", ".coddy"), ("outside", ".."), ("missing", "gone/../..")] {
        let file = format!("---\nschedule: 0 9 * * *\ncwd: {cwd}\n---\nGo.");
        std::fs::write(folder.join(format!("{id}.md")), file).unwrap();
    }
    std::os::unix::fs::symlink("inside.md", folder.join("linked.md")).unwrap();
    let home = Home { dir: dir.path().join("home"), user: None };
    let all = Jobs::load(&Config { home, ..Config::default() }, &dir.path().join("shop"));
    let jobs: Vec<_> = all.jobs.iter().map(|job| (&*job.id, job.trust)).collect();
    assert_eq!((jobs, all.skipped.len()), (vec![("inside", JobTrust::NeedsApproval)], 3));
}

#[test]
fn a_huge_file_is_not_read() {
    let dir = tempfile::tempdir().unwrap();
    let (home, path) = (Home { dir: dir.path().into(), user: None }, dir.path().join("a.md"));
    std::fs::write(&path, "\n".repeat((256 << 10) + 1)).unwrap();
    assert!(Job::read(&path, &home, dir.path()).unwrap_err().contains("larger than 256 KiB"));
}

#[test]
fn ids_and_the_jobs_of_a_folder_are_bounded() {
    let dir = tempfile::tempdir().unwrap();
    let home = Home { dir: dir.path().into(), user: None };
    assert!(Job::path_in(&home, &"a".repeat(81)).unwrap_err().contains("at most 80"));
    std::fs::create_dir(home.dir.join(FOLDER)).unwrap();
    for n in 0..501 {
        let path = Job::path_in(&home, &n.to_string()).unwrap();
        std::fs::write(path, "---\nschedule: 0 9 * * *\n---\nGo.").unwrap();
    }
    let all = Jobs::load(&Config { home, ..Config::default() }, dir.path());
    assert_eq!((all.jobs.len(), &*all.skipped[0].cause), (500, "only its first 500 jobs are read"));
}
