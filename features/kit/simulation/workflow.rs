//! `kill -9` at random moments of a workflow, which has to end as if nothing had happened.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use coddy_store::{Applied, Bundle, Event, PermissionRequest, Sessions, TaskStatus};
use serde_json::{Value, json};

use crate::kit::model::request::Request;
use crate::kit::model::script::{self, Reply};
use crate::kit::sandbox;
use crate::kit::world::{Exit, World};

const SCRIPT: &str = r#"export const meta = {name: 'chores', description: 'Spawn, verify and land'}
const files = await glob('src/*.txt')
const count = await sh('echo ran >> "$HOME/runs" && ls src | wc -l')
const plan = await agent('Plan the work', {schema: {type: 'object', required: ['word']}})
const change = (file, label) => agent(`Change ${file} to ${plan.word}-${label}`, {
  label, isolation: 'worktree', verify: `grep -q ${plan.word} ${file}`,
})
const reports = await pipeline(files, (file, _, n) => change(file, ['plain', 'careless', 'harmful'][n]))
const first = await land({check: '! grep -r harmful src'})
await parallel(['short', 'longer'].map(label => () => change('best.txt', label)))
const patch = await diff('short')
const second = await land({labels: ['short'], discard_others: true})
return {count, reports, first, patch, second}
"#;
const FILES: &str = "git status --short && git branch --list 'subagent/*' && grep -r '' src best.txt \
                     | sort && find \"$CODDY_HOME\" -name copy.json";
const RESET: &str = "git checkout -q . && git clean -qfd && rm \"$HOME/runs\"";

/// Of one workflow. On a busy machine it could otherwise be killed in one step for ever.
const MAX_KILLS: usize = 5;

/// All by which one run can differ from another.
#[derive(Debug, PartialEq)]
struct Ending {
    value: Option<Value>,
    files: String,
    /// The children whose landing can be undone.
    landings: usize,
    /// How many final messages each agent wrote.
    conclusions: BTreeMap<String, usize>,
}

pub struct Kills<'a> {
    world: &'a mut World,
    expected: Ending,
    /// How long the workflow takes if nobody kills it.
    span: Duration,
    rng: fastrand::Rng,
}

impl<'a> Kills<'a> {
    /// Runs the workflow once in peace.
    pub async fn begin(world: &'a mut World, seed: u64) -> Self {
        sandbox::write(&world.sandbox.home.join("workflows/chores.js"), SCRIPT);
        world.model.state.send_modify(|state| state.improviser = Some(reply_to));
        world.new_session().await;
        let began = Instant::now();
        start_or_resume(world).await;
        world.end_of_turn().await;
        let (span, expected) = (began.elapsed(), ending(world).await);
        let value = expected.value.as_ref().expect("a result");
        assert_eq!(value["first"]["landed"], json!(["plain", "careless"]), "{value}");
        assert_eq!(value["second"]["landed"], json!(["short"]), "{value}");
        assert_eq!(expected.conclusions.values().sum::<usize>(), 7, "{expected:?}");
        Self { world, expected, span, rng: fastrand::Rng::with_seed(seed) }
    }

    /// One workflow, which is killed and resumed until it ends or no `seeds` are left.
    pub async fn play(&mut self, seeds: &mut std::ops::Range<u64>) {
        let (world, first) = (&mut *self.world, seeds.start);
        let mode = ["bypass", "ask"][first as usize % 2];
        world.sandbox.configure(json!({"tools": {"permission_mode": mode}}));
        world.new_session().await;
        let mut kills = Vec::new();
        loop {
            start_or_resume(world).await;
            // A resumed run has less left to do. One that ends before its moment uses up no seed.
            let share = if kills.is_empty() { 0.9 } else { 0.4 };
            let moment = self.span.mul_f64(self.rng.f64() * share);
            let has_ended = match seeds.is_empty() || kills.len() == MAX_KILLS {
                true => world.end_of_turn().await.is_some(),
                false => tokio::time::timeout(moment, world.end_of_turn()).await.is_ok(),
            };
            if has_ended {
                break;
            }
            let mut editor = world.editors.pop().unwrap();
            editor.kill().await;
            let seed = seeds.next().unwrap();
            assert_eq!(editor.finish().await, Vec::<String>::new(), "seed {seed}");
            let stage = stage(&chat(world));
            *world.tally.entry(format!("kill {stage}")).or_default() += 1;
            kills.push((world.model.state.borrow().requests.len(), replies(world, |_| true)));
            let (id, cwd) = (chat(world).id().clone(), world.sandbox.workspace.clone());
            world
                .call("session/load", json!({"sessionId": id, "cwd": cwd, "mcpServers": []}))
                .await;
        }
        let seeds = format!("seeds {first}..{}", seeds.start);
        for (seen, stored) in kills {
            for request in world.model.state.borrow().requests[seen..].iter() {
                let Some(task) = task_of(request.user_texts()) else { continue };
                let has = request.messages().iter().filter(|it| it["role"] == "assistant").count();
                let stored = stored.get(&task).copied().unwrap_or(0);
                assert!(has >= stored, "{seeds}: {task} asked again for reply {has} of {stored}");
            }
        }
        *world.tally.entry("workflow".into()).or_default() += 1;
        assert_eq!(ending(world).await, self.expected, "{seeds}");
    }
}

async fn start_or_resume(world: &mut World) {
    let arguments = match chat(world).tasks().records().last() {
        Some(task) => json!({"resume": task.id}),
        None => json!({"name": "chores"}),
    };
    world.errands += 1;
    let prompt = format!("Errand {}.", world.errands);
    world.model.script(&prompt, &format!("call run_workflow {arguments}"));
    world.editor().await.desk.send_modify(|desk| desk.standing_answer = Some("allow".into()));
    world.say(&prompt).await;
}

/// Also checks that the command ran once, and once more at most for each yes to that, and
/// clears the way for the next workflow.
async fn ending(world: &mut World) -> Ending {
    let (chat, reruns) = (chat(world), cut_off_prompts(world));
    let task = chat.tasks().records().pop().expect("a task");
    let said = world.model.state.borrow().requests.last().map(Request::results);
    assert_eq!(task.status, TaskStatus::Succeeded, "{:?} {said:?}", task.error);
    let runs = sandbox::read(&world.sandbox.user.join("runs")).lines().count();
    assert!((1..=1 + reruns).contains(&runs), "the command ran {runs} times");
    let exit = Exit::of_shell(&world.sandbox, &format!("{FILES} && {RESET}")).await;
    assert_eq!(exit.status, Some(0), "{}", exit.stderr);
    let ending = Ending {
        value: chat.tasks().run(task.id).result().and_then(|result| result.value),
        files: exit.stdout,
        landings: Applied::all(&chat).len(),
        conclusions: replies(world, |calls| calls == 0),
    };
    world.call("session/close", json!({"sessionId": chat.id()})).await;
    world.editor().await.desk.send_modify(|desk| desk.view.forget_the_past());
    world.model.state.send_modify(|state| {
        assert!(state.faults.is_empty(), "{:?}", state.faults);
        state.forget_the_past();
    });
    ending
}

fn chat(world: &World) -> Bundle {
    let id = world.session.as_ref().unwrap().parse().unwrap();
    Sessions::at(world.sandbox.home.join("sessions")).chat(id)
}

fn events(session: &Bundle) -> Vec<Event> {
    let mut events = Vec::new();
    session.for_each_event(|event| events.push(event)).unwrap();
    events
}

fn cut_off_prompts(world: &World) -> usize {
    let is_one = |event: &&Event| matches!(event, Event::Asked(it) if it.reason.as_deref() == Some(PermissionRequest::CUT_OFF));
    events(&chat(world)).iter().filter(is_one).count()
}

/// The tool of the workflow's latest step.
fn stage(chat: &Bundle) -> String {
    let events = Vec::from_iter(chat.children().iter().flat_map(events));
    let tool = events.into_iter().rev().find_map(|event| match event {
        Event::CallStarted { card, .. } => Some(format!("in {}", card.tool)),
        _ => None,
    });
    tool.unwrap_or("before the first step".into())
}

/// For each agent's task, the stored replies whose number of calls `counts`, in whatever session.
fn replies(world: &World, counts: fn(usize) -> bool) -> BTreeMap<String, usize> {
    let mut replies = BTreeMap::new();
    for agent in chat(world).children().iter().flat_map(Bundle::children) {
        let (mut texts, mut count) = (Vec::new(), 0);
        for event in events(&agent) {
            match event {
                Event::Input(input) => texts.extend(input.texts().map(str::to_owned)),
                Event::Replied(reply) => count += usize::from(counts(reply.calls.len())),
                _ => {}
            }
        }
        if let Some(task) = task_of(texts) {
            *replies.entry(task).or_default() += count;
        }
    }
    replies
}

fn task_of(texts: Vec<String>) -> Option<String> {
    let mut lines = texts.iter().flat_map(|text| text.lines());
    lines.find(|line| line.starts_with("Change ") || line.starts_with("Plan the")).map(Into::into)
}

/// An agent goes by its request alone, since a kill may lose any reply.
fn reply_to(request: &Request) -> Option<Reply> {
    let (texts, results) = (request.user_texts(), request.results());
    let task = task_of(texts.clone())?;
    let line = match task.split(' ').collect::<Vec<_>>()[..] {
        ["Change", file, "to", wanted] => {
            let is_told = texts.iter().any(|text| text.contains("verify failed"));
            let word = if wanted.ends_with("careless") && !is_told { "wrong" } else { wanted };
            if results.is_empty() {
                format!(
                    "call write {}",
                    json!({"path": format!("{file}.{wanted}"), "content": "x"})
                )
            } else if results.iter().any(|result| result.contains(&format!("made {word}"))) {
                format!("say {file} is\nand say {word}.")
            } else {
                let command =
                    format!("echo x > {file}.{wanted} && echo {word} > {file} && echo made {word}");
                format!("call run_command {}", json!({"command": command}))
            }
        }
        _ => r#"say {"word": "good"}"#.into(),
    };
    script::parse(&line).pop()
}
