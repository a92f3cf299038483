//! Every error says where it is, and none is silent.

use super::*;
use crate::check;

#[tokio::test]
async fn an_error_names_its_line_and_its_remedy() {
    let rows = [
        ("\nconst = 1", "t.js:3: SyntaxError", ""),
        ("if (true) {\nlog(1)", "t.js:3: SyntaxError", "brackets"),
        ("import fs from 'fs'", "t.js:2: SyntaxError", "use agent(), sh() or glob()"),
        ("export default 1", "t.js:2: SyntaxError", "Only meta is exported"),
        ("const a: string = ''", "t.js:2: SyntaxError", "without types"),
        ("await agent('a')\nthrow new Error('no')", "t.js:3: no", ""),
        ("await agent('a')\nthrow 'no'", "t.js:3: no", ""),
        ("if (args) throw 'yes'\nthrow `no ${1}`", "t.js:3: no 1", ""),
        ("const a = await agent('die')\nreturn a.findings", "t.js:3: TypeError", "findings"),
        ("const step = agent('refuse')\nawait step", "t.js:2: it was refused", ""),
        ("\nawait agent()", "t.js:3: agent() needs a prompt", ""),
        ("await agent(agent('a'))", "t.js:2: ", "await it first"),
        ("await agent('a', 'label')", "t.js:2: ", "options as an object"),
        ("await agent('a', {isolation: 'vm'})", "t.js:2: ", "must be 'worktree'"),
        ("await agent('a', {files: [1]})", "t.js:2: ", "files must be a list of texts, not [1]"),
        ("await agent('a', {schema: 'text'})", "t.js:2: ", "JSON Schema"),
        ("await land({chek: 'a'})", "t.js:2: ", "It takes labels, check"),
        ("await pipeline(glob('*'), x => x)", "t.js:2: ", "await it first"),
        ("await pipeline([1], [x => x])", "t.js:2: ", "and then functions"),
        ("Date.now()", "t.js:2: Date.now()", "args"),
        ("Date()", "t.js:2: Date()", "args"),
        ("new (new Date(0).constructor)()", "t.js:2: new Date()", "args"),
        ("Math.random()", "t.js:2: Math.random()", "index"),
        ("require('fs')", "t.js:2: ReferenceError", "no modules"),
        ("await import('fs')", "t.js", "no modules"),
        ("await new Promise(done => setTimeout(done))", "t.js:2: ReferenceError", "no timers"),
        ("await agent('a'); await new Promise(() => {})", "t.js:2: ", "can never settle"),
        ("const a = {}; a.a = a; return a", "t.js: TypeError", "circular"),
        (r"await workflow('\n\nnull.a')", "inner.js:4: TypeError", ""),
        ("await workflow('const = 1')", "t.js:2: inner.js:2: SyntaxError", ""),
        ("await workflow(`await workflow('')`)", "inner.js:2: ", "one level"),
    ];
    let mut wrong = Vec::new();
    for (body, opening, remedy) in rows {
        let error = run(body).await.error();
        if !error.starts_with(opening) || !error.contains(remedy) {
            wrong.push((body, error));
        }
    }
    assert_eq!(wrong, []);
}

#[test]
fn a_check_reads_meta_and_runs_nothing() {
    assert_eq!(check("t.js", &format!("{META}for (;;);")).unwrap().name, "test");
    let rows = [
        ("", "t.js:1: a workflow must open with export const meta"),
        ("\nconst a = 1\nexport const meta = {}", "t.js:2: a workflow must open with"),
        (&format!("import a from 'a'\n{META}"), "t.js:1: import is not supported"),
        ("export const meta = {name: 'a'}", "t.js:1: meta needs a description"),
        ("export const meta = {\nname: f()}", "t.js:2: meta must be a plain object"),
        ("export const meta = {name: 'a\n}", "t.js:1: meta must be a plain object"),
        ("export const meta = {\nname: NAME}", "t.js:2: ReferenceError: NAME is not defined. meta"),
        (&format!("{META}\nlet let"), "t.js:3: SyntaxError"),
    ];
    for (source, opening) in rows {
        let error = check("t.js", source).unwrap_err().to_string();
        assert!(error.starts_with(opening), "{source}: {error}");
    }
}

#[tokio::test]
async fn an_error_that_ends_nothing_is_logged() {
    let played = run("await pipeline([1], x => x,
            () => { throw new Error('stage') })
        await parallel([() => 1, () => { throw 'thunk' }])
        agent('refuse')
        const late = agent('refuse')
        await agent('a')
        await late.catch(() => {})
        agent('b')")
    .await;
    let expected = [
        "t.js:3: stage (item 0 of pipeline() is null)",
        "t.js:4: thunk (item 1 of parallel() is null)",
        "t.js:5: it was refused (nothing awaited this)",
        "The script returned without awaiting 1 of its steps.",
    ];
    assert_eq!((played.value(), played.log), (Value::Null, expected.map(String::from).to_vec()));
}
