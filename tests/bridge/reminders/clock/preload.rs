//! Preloaded into a process, puts its wall clock ahead by the seconds in the file `$TEST_CLOCK`.

use std::ffi::{c_char, c_int, c_long, c_void};
use std::sync::LazyLock;

const CLOCK_REALTIME: c_int = 0;
const RTLD_NEXT: *mut c_void = usize::MAX as *mut c_void;

/// A `timespec` begins with its seconds.
type GetTime = unsafe extern "C" fn(clock: c_int, seconds: *mut c_long) -> c_int;

unsafe extern "C" {
    fn dlsym(library: *mut c_void, name: *const c_char) -> GetTime;
}

/// # Safety
///
/// As for the C library's: `seconds` must point to a `timespec`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clock_gettime(clock: c_int, seconds: *mut c_long) -> c_int {
    static REAL: LazyLock<GetTime> = LazyLock::new(|| unsafe { dlsym(RTLD_NEXT, c"clock_gettime".as_ptr()) });
    let ahead = || std::fs::read_to_string(std::env::var_os("TEST_CLOCK")?).ok()?.parse::<c_long>().ok();
    let result = unsafe { REAL(clock, seconds) };
    if result == 0 && clock == CLOCK_REALTIME {
        unsafe { *seconds += ahead().unwrap_or(0) };
    }
    result
}
