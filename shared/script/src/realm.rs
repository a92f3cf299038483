//! One run of a script in QuickJS: binds the prelude to the host, and moves the script on.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use rquickjs::context::EvalOptions;
use rquickjs::promise::PromiseState;
use rquickjs::{Context, Ctx, Exception, Function, Object, Promise, Value};

use crate::error::{Place, Thrown};
use crate::guard::Guard;
use crate::host::Host;
use crate::limits::{MAX_LOG_LINES, check_size};
use crate::source::Source;
use crate::{Advance, Request, ScriptError, Settled, step};

const PRELUDE: &str = concat!(include_str!("repeatable.js"), include_str!("prelude.js"));

type Shared<T> = Rc<RefCell<T>>;
type Outcome = Result<serde_json::Value, ScriptError>;

pub(crate) struct Launch {
    pub source: Source,
    pub args: Option<serde_json::Value>,
    pub budget_total: Option<u64>,
}

/// Runs the script. `exchange` gets what it asked for, and gives the next settled step, or `None`
/// when nobody waits for the script any more. The last `Advance`, which has the end, is returned.
pub(crate) fn run(
    launch: Launch,
    guard: &Rc<Guard>,
    exchange: impl FnMut(Advance) -> Option<Settled>,
) -> Advance {
    let Launch { source, args, budget_total } = launch;
    let host = Shared::<Host>::default();
    host.borrow_mut().sources.push(source);
    let unhandled = Shared::<Unhandled>::default();
    let end = match guard.context() {
        Ok(context) => {
            track_rejections(&context, unhandled.clone());
            context.with(|ctx| Realm { ctx, host: &host, guard }.run(args, budget_total, exchange))
        }
        Err(error) => Err(host.borrow().locate(Thrown::plain(error.to_string()))),
    };
    let mut host = host.borrow_mut();
    host.requests.retain(|request| !matches!(request, Request::Step { .. }));
    if end.is_ok() {
        let mut lost: Vec<_> = unhandled.take().errors.into_values().collect();
        lost.sort_by_key(|(order, _)| *order);
        for (_, thrown) in lost {
            host.log_error(thrown, " (nothing awaited this)");
        }
        let pending = host.pending();
        if pending > 0 {
            host.log(&format!("The script returned without awaiting {pending} of its steps."));
        }
    }
    Advance { requests: std::mem::take(&mut host.requests), end: Some(end) }
}

struct Realm<'js, 'a> {
    ctx: Ctx<'js>,
    host: &'a Shared<Host>,
    guard: &'a Rc<Guard>,
}

impl<'js> Realm<'js, '_> {
    fn run(
        &self,
        args: Option<serde_json::Value>,
        budget_total: Option<u64>,
        mut exchange: impl FnMut(Advance) -> Option<Settled>,
    ) -> Outcome {
        let args = args.map(json_of_args);
        check_size("args", args.as_deref().unwrap_or_default()).map_err(|why| self.plain(why))?;
        let prelude = self.attempt(self.prelude())?;
        let function = |name| self.attempt(prelude.get::<_, Function>(name));
        let (start, settle) = (function("start")?, function("settle")?);
        let (_, script) = self.host.borrow().sources[0].compile(&self.ctx, 0)?;
        let total = budget_total.map(|total| total as f64);
        let result: Promise = self.attempt(start.call((script, args, total)))?;
        loop {
            self.drain()?;
            if result.state() != PromiseState::Pending {
                let json = self.attempt(result.finish::<String>())?;
                return step::parse("the result", &json).map_err(|why| self.plain(why));
            }
            if self.host.borrow().pending() == 0 {
                let why = "the script awaits a promise that can never settle, since no step is \
                           pending. Look for a `new Promise` that is not resolved";
                let line = self.host.borrow().sources[0].only_line_with("new Promise");
                return Err(ScriptError { line, ..self.plain(why) });
            }
            let requests = std::mem::take(&mut self.host.borrow_mut().requests);
            let Some(Settled { id, result, spent }) = exchange(Advance { requests, end: None })
            else {
                return Err(self.plain("the script was stopped"));
            };
            self.guard.restart_clock();
            if self.host.borrow_mut().settle(id) {
                let json = result.map(|value| value.to_string());
                let json =
                    json.and_then(|json| check_size("the step's result", &json).map(|()| json));
                let (is_ok, text) = (json.is_ok(), json.unwrap_or_else(|error| error));
                self.attempt(settle.call::<_, ()>((id as f64, is_ok, text, spent as f64)))?;
            }
        }
    }

    /// Runs the promise jobs until none is left.
    fn drain(&self) -> Result<(), ScriptError> {
        if let Err(job) = self.ctx.drain_jobs() {
            let thrown = job.into_value(&self.ctx).map(|value| Thrown::of(&value));
            return Err(self.fail(self.attempt(thrown)?));
        }
        self.guard.breach().map_or(Ok(()), |why| Err(self.plain(why)))
    }

    fn attempt<T>(&self, result: rquickjs::Result<T>) -> Result<T, ScriptError> {
        result.map_err(|error| self.fail(Thrown::caught(&self.ctx, error)))
    }

    fn plain(&self, message: impl Into<String>) -> ScriptError {
        self.fail(Thrown::plain(message))
    }

    /// A limit that was hit is the cause of whatever was thrown after it.
    fn fail(&self, thrown: Thrown) -> ScriptError {
        let thrown = match self.guard.breach() {
            Some(why) => Thrown { place: thrown.place, ..Thrown::plain(why) },
            None => thrown,
        };
        self.host.borrow().locate(thrown)
    }

    /// Sets up the globals, and gives `start` and `settle`.
    fn prelude(&self) -> rquickjs::Result<Object<'js>> {
        let calls = Object::new(self.ctx.clone())?;
        let host = self.host.clone();
        let step = move |ctx: Ctx<'js>, function: String, json: String, schema, place: String| {
            let id = host.borrow_mut().step(&function, &json, schema, Place::within(&place));
            id.map(|id| id as f64).map_err(|why| Exception::throw_message(&ctx, &why))
        };
        calls.set("step", Function::new(self.ctx.clone(), step)?)?;

        let host = self.host.clone();
        let log = move |text: String| host.borrow_mut().log(&text);
        calls.set("log", Function::new(self.ctx.clone(), log)?)?;

        let host = self.host.clone();
        let phase = move |title: String| host.borrow_mut().phase(&title);
        calls.set("phase", Function::new(self.ctx.clone(), phase)?)?;

        let host = self.host.clone();
        let dropped = move |error: Value<'js>, place: String, outcome: String| {
            let mut thrown = Thrown::of(&error);
            thrown.place = thrown.place.or(Place::within(&place));
            host.borrow_mut().log_error(thrown, &outcome);
        };
        calls.set("dropped", Function::new(self.ctx.clone(), dropped)?)?;

        let host = self.host.clone();
        let compile = move |ctx: Ctx<'js>, name: String, text: String| {
            let source = Source::new(&name, &text);
            let known = host.borrow().sources.iter().position(|known| *known == source);
            let number = known.unwrap_or(host.borrow().sources.len());
            let compiled = source.compile(&ctx, number);
            let (meta, script) =
                compiled.map_err(|why| Exception::throw_message(&ctx, &why.to_string()))?;
            if known.is_none() {
                host.borrow_mut().sources.push(source);
            }
            rquickjs::Result::Ok(rquickjs::convert::List((meta.name, script)))
        };
        calls.set("compile", Function::new(self.ctx.clone(), compile)?)?;

        let mut options = EvalOptions::default();
        options.filename = Some("prelude".to_owned());
        self.ctx.eval_with_options::<Function, _>(PRELUDE, options)?.call((calls,))
    }
}

/// Models and shells often pass an object or a list as text. Claude Code parses that too.
fn json_of_args(args: serde_json::Value) -> String {
    let text = args.as_str().filter(|text| text.trim_start().starts_with(['{', '[']));
    let parsed = text.and_then(|text| serde_json::from_str(text).ok());
    parsed.unwrap_or(args).to_string()
}

/// The rejections that nothing has handled so far, by their promise.
#[derive(Default)]
struct Unhandled {
    errors: HashMap<u64, (u64, Thrown)>,
    count: u64,
}

fn track_rejections(context: &Context, unhandled: Shared<Unhandled>) {
    context.runtime().set_host_promise_rejection_tracker(Some(Box::new(
        move |_, promise, reason, is_handled| {
            let mut hasher = DefaultHasher::new();
            promise.hash(&mut hasher);
            if is_handled {
                unhandled.borrow_mut().errors.remove(&hasher.finish());
            } else if unhandled.borrow().errors.len() < MAX_LOG_LINES {
                let thrown = Thrown::of(&reason);
                let Unhandled { errors, count } = &mut *unhandled.borrow_mut();
                *count += 1;
                errors.insert(hasher.finish(), (*count, thrown));
            }
        },
    )));
}
