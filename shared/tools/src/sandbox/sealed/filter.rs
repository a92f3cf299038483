//! Refuses the system calls that reach past namespaces: the kernel's keyrings, sockets such as a
//! virtual machine's to its host, and io_uring, which could open those unseen.

use std::io;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};

use super::entry::check;

/// The kernel's `AUDIT_ARCH_…` of this build. Each is little-endian, and has no `socketcall`.
const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") {
    0xc000_003e
} else if cfg!(target_arch = "aarch64") {
    0xc000_00b7
} else if cfg!(target_arch = "riscv64") {
    0xc000_00f3
} else {
    0
};

/// Where the calls of the x32 interface begin.
const FOREIGN_CALLS: u32 = 0x4000_0000;

// Offsets in the kernel's `seccomp_data`.
const CALL: u32 = 0;
const CALL_ARCHITECTURE: u32 = 4;
const FIRST_ARGUMENT: u32 = 16;

const ALLOW: sock_filter = answer(libc::SECCOMP_RET_ALLOW);
const NO_SUCH_CALL: sock_filter = answer(libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32);
const NO_SUCH_FAMILY: sock_filter = answer(libc::SECCOMP_RET_ERRNO | libc::EAFNOSUPPORT as u32);

#[rustfmt::skip]
static PROGRAM: [sock_filter; 26] = [
    load(CALL_ARCHITECTURE),
    unless(ARCHITECTURE), NO_SUCH_CALL,
    load(CALL),
    jump(BPF_JGE, FOREIGN_CALLS, 0, 1), NO_SUCH_CALL,
    when(libc::SYS_keyctl as u32), NO_SUCH_CALL,
    when(libc::SYS_add_key as u32), NO_SUCH_CALL,
    when(libc::SYS_request_key as u32), NO_SUCH_CALL,
    when(libc::SYS_io_uring_setup as u32), NO_SUCH_CALL,
    unless(libc::SYS_socket as u32), ALLOW,
    load(FIRST_ARGUMENT),
    when(libc::AF_UNIX as u32), ALLOW,
    when(libc::AF_INET as u32), ALLOW,
    when(libc::AF_INET6 as u32), ALLOW,
    when(libc::AF_NETLINK as u32), ALLOW,
    NO_SUCH_FAMILY,
];

pub fn knows_this_processor() -> bool {
    ARCHITECTURE != 0
}

#[expect(unsafe_code, reason = "no library that we use wraps seccomp")]
pub fn install() -> io::Result<()> {
    let program =
        libc::sock_fprog { len: PROGRAM.len() as u16, filter: PROGRAM.as_ptr().cast_mut() };
    // Older kernels would otherwise slow the command down with a defence against speculation.
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the kernel only reads the program, whose length is given.
    check(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
    })
}

const fn load(offset: u32) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset }
}

/// The next instruction runs only if `value` was loaded.
const fn when(value: u32) -> sock_filter {
    jump(BPF_JEQ, value, 0, 1)
}

const fn unless(value: u32) -> sock_filter {
    jump(BPF_JEQ, value, 1, 0)
}

const fn jump(test: u32, value: u32, skip_if_so: u8, skip_if_not: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test) as u16, jt: skip_if_so, jf: skip_if_not, k: value }
}

const fn answer(action: u32) -> sock_filter {
    sock_filter { code: BPF_RET as u16, jt: 0, jf: 0, k: action }
}
