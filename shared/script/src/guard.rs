//! Ends a script that takes too much time or memory, in a way that it cannot catch.

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rquickjs::allocator::{Allocator, RustAllocator};
use rquickjs::{Context, Runtime, context::intrinsic, qjs};

use crate::limits::{MAX_MEMORY_BYTES, MAX_STACK_BYTES, mebibytes};

/// Granted past the limit, so that the error and its stack trace can still be made.
const MEMORY_RESERVE: usize = 16 << 20;

/// No weak references and no `performance`: what they show differs from run to run.
type Repeatable = (
    intrinsic::Date,
    intrinsic::Eval,
    intrinsic::RegExpCompiler,
    intrinsic::RegExp,
    intrinsic::Json,
    intrinsic::Proxy,
    intrinsic::MapSet,
    intrinsic::TypedArrays,
    intrinsic::Promise,
);

#[derive(Clone, Copy)]
enum Breach {
    Time,
    Memory,
    Abandoned,
}

pub(crate) struct Guard {
    abandoned: Arc<AtomicBool>,
    allowance: Duration,
    deadline: Cell<Duration>,
    breach: Cell<Option<Breach>>,
}

impl Guard {
    pub fn new(allowance: Duration, abandoned: Arc<AtomicBool>) -> Rc<Self> {
        let deadline = Cell::new(cpu_time() + allowance);
        Rc::new(Self { abandoned, allowance, deadline, breach: Cell::new(None) })
    }

    /// A JavaScript context under this guard.
    pub fn context(self: &Rc<Self>) -> rquickjs::Result<Context> {
        let runtime = Runtime::new_with_alloc(Heap { used: 0, guard: self.clone() })?;
        runtime.set_max_stack_size(MAX_STACK_BYTES);
        let context = Context::custom::<Repeatable>(&runtime)?;
        let (guard, raw) = (self.clone(), context.get_runtime_ptr());
        let mut was_interrupted = false;
        runtime.set_interrupt_handler(Some(Box::new(move || {
            if !guard.must_stop() {
                return false;
            }
            if was_interrupted {
                forbid_calls(raw);
            }
            was_interrupted = true;
            true
        })));
        Ok(context)
    }

    pub fn restart_clock(&self) {
        self.deadline.set(cpu_time() + self.allowance);
    }

    /// Why the script must end, if it must.
    pub fn breach(&self) -> Option<String> {
        Some(match self.breach.get()? {
            // At a loop's jump back, QuickJS names the statement before the loop.
            Breach::Time => format!(
                "the script computed for {} s without waiting for a step, which is the limit. \
                 Look for a loop that never ends, here or just below",
                self.allowance.as_secs_f32()
            ),
            Breach::Memory => format!(
                "the script needs more than its limit of {} of memory. Keep less of each result",
                mebibytes(MAX_MEMORY_BYTES)
            ),
            Breach::Abandoned => "the script was stopped".to_owned(),
        })
    }

    pub fn must_stop(&self) -> bool {
        if self.abandoned.load(Ordering::Relaxed) {
            self.note(Breach::Abandoned);
        } else if cpu_time() > self.deadline.get() {
            self.note(Breach::Time);
        }
        self.breach.get().is_some()
    }

    fn note(&self, breach: Breach) {
        self.breach.set(self.breach.get().or(Some(breach)));
    }
}

/// `new Promise(executor)` turns even an interrupt into a rejection, so a loop around it would go
/// on for ever. Once no call fits on the stack, the next interrupt hits the loop itself.
#[expect(unsafe_code, reason = "the safe setter takes a lock that the running script holds")]
fn forbid_calls(runtime: *mut qjs::JSRuntime) {
    // SAFETY: this runs in that runtime's interrupt handler, so it is alive and on this thread.
    unsafe { qjs::JS_SetMaxStackSize(runtime, 1) }
}

/// The processor time of this thread. A busy or sleeping machine uses none of it up.
#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library has no such clock")]
fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[cfg(not(unix))]
fn cpu_time() -> Duration {
    thread_local!(static START: std::time::Instant = std::time::Instant::now());
    START.with(std::time::Instant::elapsed)
}

/// Counts the script's memory. QuickJS's own limit throws an error that the script may catch, or
/// that `parallel` would turn into a `null`.
struct Heap {
    used: usize,
    guard: Rc<Guard>,
}

#[expect(unsafe_code, reason = "an allocator deals in raw memory")]
impl Heap {
    /// Puts a block of `size` bytes from `allocate` in the place of one of `freed` bytes.
    fn grant(&mut self, freed: usize, size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let wanted = (self.used - freed).saturating_add(size);
        if wanted > MAX_MEMORY_BYTES {
            self.guard.note(Breach::Memory);
        }
        if wanted > MAX_MEMORY_BYTES + MEMORY_RESERVE {
            return ptr::null_mut();
        }
        let block = allocate();
        if !block.is_null() {
            // SAFETY: `RustAllocator` has just made this block.
            self.used = self.used - freed + unsafe { RustAllocator::usable_size(block) };
        }
        block
    }
}

// SAFETY: every block comes from `RustAllocator` and goes back to it unchanged.
#[expect(unsafe_code, reason = "an allocator deals in raw memory")]
unsafe impl Allocator for Heap {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.grant(0, size, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        self.grant(0, count.saturating_mul(size), || RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        unsafe {
            self.used -= Self::usable_size(block);
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        unsafe { self.grant(Self::usable_size(block), size, || RustAllocator.realloc(block, size)) }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        unsafe { RustAllocator::usable_size(block) }
    }
}
