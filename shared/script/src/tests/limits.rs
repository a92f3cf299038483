//! A script cannot take more than its limits, whatever it catches.

use std::sync::Arc;
use std::time::Duration;

use super::*;
use crate::limits::*;
use crate::realm::Launch;
use crate::source::Source;

fn hurried(body: &str) -> Machine {
    let source = Source::new("t.js", &format!("{META}{body}"));
    Machine::launch(Launch { source, args: None, budget_total: None }, Duration::from_millis(250))
}

#[tokio::test]
async fn endless_work_is_ended_and_cannot_be_caught() {
    let bodies = [
        "for (;;);",
        "await agent('a'); for (;;) try { for (;;); } catch {} finally { continue }",
        "for (;;) await null",
        "const again = () => { Promise.resolve().then(again).catch(again) }; again(); await agent('a')",
        "for (;;) try { new Promise(() => { for (;;); }) } catch {}",
        "await parallel([() => { for (;;); }]); return 1",
        "/(a+)+$/.test('a'.repeat(50) + 'b')",
    ];
    for body in bodies {
        let error = play(hurried(body)).await.error();
        assert!(error.contains("computed for 0.25 s without waiting"), "{body}: {error}");
    }
    let error =
        play(hurried("await agent('a')\n\nlog(1); for (let n = 0; n >= 0; n++);")).await.error();
    assert!(error.starts_with("t.js:4: "), "{error}");
}

#[tokio::test]
async fn the_time_limit_starts_anew_with_each_result() {
    let body = "for (let n = 0; n < 300; n++) { for (let i = 0; i < 1e5; i++); await agent('a') }";
    assert_eq!(play(hurried(body)).await.steps.len(), 300);
}

#[tokio::test]
async fn what_grows_too_far_ends_in_an_error_that_names_the_limit() {
    let rows = [
        (
            "const all = []; for (;;) try { all.push(new ArrayBuffer(1e5)) } catch {}",
            "t.js:2: ",
            "256 MiB",
        ),
        ("await parallel([() => new ArrayBuffer(1e9)]); return 1", "t.js", "256 MiB"),
        ("const deeper = n => deeper(n) + 1; deeper(0)", "t.js:2: ", "limited to 4 MiB"),
        ("return 'x'.repeat(9e6)", "t.js: the result", "8 MiB"),
        ("await agent('x'.repeat(9e6))", "t.js:2: the call of agent()", "8 MiB"),
        ("await agent('flood')", "t.js:2: the step's result", "8 MiB"),
        (&" ".repeat(MAX_SOURCE_BYTES), "t.js: ", "1 MiB"),
    ];
    for (body, opening, limit) in rows {
        let error = run(body).await.error();
        assert!(error.starts_with(opening) && error.contains(limit), "{error}");
    }
}

#[test]
fn steps_that_wait_are_bounded_by_number_and_by_size() {
    let large = json!({"pattern": "x".repeat(MAX_VALUE_BYTES - 20)}).to_string();
    let rows =
        [(r#"{"pattern":"x"}"#, MAX_PENDING_STEPS), (&large, MAX_PENDING_BYTES / MAX_VALUE_BYTES)];
    for (call, room) in rows {
        let mut host = crate::host::Host::default();
        assert!((0..room).all(|_| host.step("glob", call, None, None).is_ok()));
        assert!(host.step("glob", call, None, None).unwrap_err().contains("in parts"));
        host.settle(1);
        assert!(host.step("glob", call, None, None).is_ok());
    }
}

#[tokio::test]
async fn the_log_is_cut() {
    let log = run("log('x'.repeat(3000)); for (let n = 0; n < 10100; n++) log(n)").await.log;
    assert_eq!((log.len(), log[0].chars().count()), (MAX_LOG_LINES + 1, MAX_LINE_CHARS));
    assert!(log[MAX_LOG_LINES].contains("limit of 10000 lines"));
}

#[tokio::test]
async fn the_most_agents_of_a_run_can_wait_at_once_and_share_their_schema() {
    let played = run("const items = Array.from({length: 25000}, (_, n) => n), words = 'x'.repeat(500)
        const lengths = await pipeline(items, n => agent(words + n, {schema: {type: 'object'}}), x => x.length)
        return lengths.filter(Boolean).length")
    .await;
    assert_eq!(played.value(), json!(25_000));
    assert_eq!(Arc::strong_count(played.agents()[0].schema.as_ref().unwrap()), 25_000);
}
