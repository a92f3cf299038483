//! What a script may look like, and what its globals do.

use std::pin::pin;
use std::task::{Context, Waker};

use super::*;
use crate::{Meta, Phase, check};

#[tokio::test]
async fn a_script_gives_what_it_returns() {
    let rows = [
        ("", json!(null)),
        ("return [await parallel([]), await pipeline([1])]", json!([[], [1]])),
        ("return [await agent('a'), await agent('die')] // no line break", json!(["A", null])),
        (
            "return pipeline(['a', 'b'], agent, (last, item, n) => last + item + n)",
            json!(["Aa0", "Bb1"]),
        ),
        ("return pipeline(['die', 'b'], x => agent(x), () => 1)", json!([null, 1])),
        ("return pipeline(new Set([1]), () => {}, () => 'on')", json!(["on"])),
        ("return pipeline([Promise.resolve(1)], x => typeof x)", json!(["number"])),
        (
            "return parallel([() => agent('a'), agent('b'), () => agent('refuse')])",
            json!(["A", "B", null]),
        ),
        ("return Promise.all(['a'].map(agent))", json!(["A"])),
        (
            "return [args === undefined, budget.total, budget.remaining() === Infinity]",
            json!([true, null, true]),
        ),
        (
            "const meta = 1, args = 2, diff = 3; function log() {} return meta + args + diff",
            json!(6),
        ),
        ("return [meta.name, typeof globalThis.agent]", json!(["test", "function"])),
        (
            "return [new Set([1]), new Map([['a', 2n]]), new Error('no')]",
            json!([[1], {"a": "2"}, "Error: no"]),
        ),
        (
            r"return [await agent('😀'.slice(0, 1) + 'a'), '\\ud83d']",
            json!(["\u{fffd}A", r"\ud83d"]),
        ),
        (
            "return [typeof performance, typeof WeakRef, typeof setTimeout]",
            json!(["undefined", "undefined", "undefined"]),
        ),
    ];
    for (body, expected) in rows {
        assert_eq!(run(body).await.end, Some(Ok(expected)), "{body}");
    }
}

#[tokio::test]
async fn dates_are_in_utc_wherever_the_script_runs() {
    let body = "return [
        new Date(2026, 0, 2, 3), new Date('2026-01-02T03:00'), new Date('2026-01-02 03:00'),
        new Date('Jan 2, 2026 03:00'), new Date('2026-01-02T05:00:00+02:00'), new Date(1767322800000),
        new Date(new Date('2026-01-02').setHours(3)),
    ].map(date => [date instanceof Date, date.getHours(), date.getTimezoneOffset(), `${date}`])";
    let each = json!([true, 3, 0, "Fri, 02 Jan 2026 03:00:00 GMT"]);
    assert_eq!(run(body).await.value(), json!(vec![each; 7]));
}

#[tokio::test]
async fn a_file_may_be_saved_in_any_way() {
    let literal = "export const meta = { // it's }\n name: \"a\", description: `b } (c)` + 'd\\'',\n \
                   whenToUse: 'e', phases: [{title: 'f', detail: 'g'}, 'h'], };";
    let phase = |title: &str, detail: Option<&str>| Phase {
        title: title.into(),
        detail: detail.map(Into::into),
        model: None,
    };
    let meta = Meta {
        name: "a".into(),
        description: "b } (c)d'".into(),
        when_to_use: Some("e".into()),
        phases: vec![phase("f", Some("g")), phase("h", None)],
    };
    for opening in ["\n\n", "\u{feff}\n\n", "#!/usr/bin/env node\n\n", "// a\n/* export\n */ "] {
        for line_end in ["\n", "\r\n", "\r"] {
            let source =
                format!("{opening}{literal}\nthrow new Error(`x\ny`)").replace('\n', line_end);
            assert_eq!(check("t.js", &source).as_ref(), Ok(&meta), "{source:?}");
            let played = play(Machine::start("t.js", &source, None, None)).await;
            assert_eq!(played.error(), "t.js:6: x\ny", "{source:?}");
        }
    }
}

#[tokio::test]
async fn args_that_are_an_object_or_a_list_as_text_arrive_parsed() {
    let rows = [
        (json!({"a": 1}), json!({"a": 1})),
        (json!(r#" {"a": 1}"#), json!({"a": 1})),
        (json!("[1]"), json!([1])),
        (json!("[draft] words"), json!("[draft] words")),
        (json!("12"), json!("12")),
    ];
    for (args, expected) in rows {
        let machine = Machine::start("t.js", &format!("{META}return args"), Some(args), None);
        assert_eq!(play(machine).await.value(), expected);
    }
}

#[tokio::test]
async fn each_call_becomes_a_step() {
    let played = run("phase('One')
        await agent('a', {label: 7, schema: {type: 'object'}, model: 'm', effort: 'low', isolation: 'worktree',
            agentType: 't', fork: true, files: 'f', verify: 'v', write_scope: ['w'], runner: 'r'})
        await agent('b', {phase: 'Two', model: undefined, schema: null, retries: 1})
        await agent('b', {retries: 2})
        await sh('c', {timeout_seconds: 5}); await glob('g'); await diff('7'); await ask('q', ['y'])
        await land({labels: ['7'], check: 'k', discard_others: true})
        console.log('said', {a: 1}, null)")
    .await;
    let some = |text: &str| Some(text.to_owned());
    let plain = |phase| AgentStep { prompt: "b".into(), phase: some(phase), ..Default::default() };
    let full = AgentStep {
        prompt: "a".into(),
        label: some("7"),
        phase: some("One"),
        schema: Some(json!({"type": "object"}).into()),
        model: some("m"),
        effort: some("low"),
        isolated: true,
        agent_type: some("t"),
        fork: true,
        files: vec!["f".into()],
        verify: some("v"),
        write_scope: vec!["w".into()],
        runner: some("r"),
    };
    let expected = [
        Step::Agent(full.into()),
        Step::Agent(plain("Two").into()),
        Step::Agent(plain("One").into()),
        Step::Sh { command: "c".into(), timeout_seconds: Some(5) },
        Step::Glob { pattern: "g".into() },
        Step::Diff { label: "7".into() },
        Step::Ask { question: "q".into(), options: vec!["y".into()] },
        Step::Land { labels: Some(vec!["7".into()]), check: some("k"), discard_others: true },
    ];
    assert_eq!(played.steps, expected);
    let ignored = "t.js:5: agent() has no option retries; it is ignored";
    assert_eq!(played.log, ["# One", ignored, r#"said {"a":1} null"#]);
}

#[tokio::test]
async fn an_item_of_a_pipeline_waits_for_no_other() {
    let mut machine = start("return pipeline(['a', 'b'], x => agent(x), x => agent(x))");
    assert_eq!(machine.advance(None).await.requests.len(), 2);
    let next = machine.advance(Some(Settled { id: 2, result: Ok(json!("c")), spent: 0 })).await;
    let step = Step::Agent(AgentStep { prompt: "c".into(), ..Default::default() }.into());
    assert_eq!(next.requests, [Request::Step { id: 3, line: Some(2), caller: 0, step }]);
}

#[tokio::test]
async fn a_cancelled_advance_loses_nothing() {
    let mut machine = start("log(await agent('a')); return 1");
    machine.advance(None).await;
    let settled = Settled { id: 1, result: Ok(json!("A")), spent: 0 };
    let polled = pin!(machine.advance(Some(settled))).poll(&mut Context::from_waker(Waker::noop()));
    let advance = match polled {
        std::task::Poll::Ready(advance) => advance,
        std::task::Poll::Pending => machine.advance(None).await,
    };
    assert_eq!(
        (advance.requests, advance.end),
        (vec![Request::Log("A".into())], Some(Ok(json!(1))))
    );
}

#[tokio::test]
async fn a_nested_workflow_has_its_own_args_and_phases() {
    let played = run(r#"phase('Outer')
        const inner = await workflow("await agent('a'); phase('P'); await agent('b'); return args", {n: 1})
        await agent('c')
        return [inner, args ?? 'none', await workflow({scriptPath: 'return typeof args'})]"#)
    .await;
    assert_eq!(played.value(), json!([{"n": 1}, "none", "undefined"]));
    let phases = Vec::from_iter(played.agents().iter().map(|agent| agent.phase.clone().unwrap()));
    assert_eq!(phases, ["inner", "inner: P", "Outer"]);
}

#[tokio::test]
async fn an_agent_past_the_budget_throws() {
    let source =
        format!("{META}for (;;) {{ await agent('a'); log(budget.spent(), budget.remaining()) }}");
    let played = play(Machine::start("t.js", &source, None, Some(15))).await;
    assert_eq!(played.log, ["10 5", "20 0"]);
    assert_eq!(played.error(), "t.js:2: the budget of 15 output tokens is spent");
}
