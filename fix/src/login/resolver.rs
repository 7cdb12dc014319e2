//! The packages link the command statically, so that it runs on systems of any age.

/// To look up a host, glibc would load the system's own modules, such as systemd's. Those crash a static
/// program of another glibc, so only the two sources that are built in are used.
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
#[allow(unsafe_code)]
pub fn use_built_in_sources() {
    use std::ffi::{c_char, c_int};
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    // SAFETY: both strings last as long as the program, and no other thread is looking anything up yet.
    unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
}

#[cfg(not(all(target_env = "gnu", target_feature = "crt-static")))]
pub fn use_built_in_sources() {}
