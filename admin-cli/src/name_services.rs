//! Looking up hosts and users in a program that has the C library linked in.

use std::ffi::{c_char, c_int};

/// The system may list modules for this, which such a program would load although they were built
/// for another glibc. Files and DNS are built in. Call it before any thread starts.
#[expect(unsafe_code, reason = "no library wraps this function of glibc")]
pub fn use_built_in_name_services() {
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: both strings end in a NUL, and live for ever.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
