//! How C spells plain values: numbers that may be unset, choices, strings, and pointers that have an owner.

use std::ffi::{CString, c_void};

use batchline_core::{Result, error};

/// In place of a number: use the default.
pub const BL_UNSET: i64 = i64::MIN;
/// In place of `workers` or `max_jobs`: let the loader choose.
pub const BL_AUTO: i64 = i64::MIN + 1;
/// In place of the `size` of a file that has a `read`. When the size is first needed, `read` is called with no buffer and 0
/// bytes, and gives it to bl_call_put_size(). A stream so asks a server about no shard before it comes to that shard.
pub const BL_UNKNOWN_SIZE: u64 = u64::MAX;

/// Frees something of yours. Any thread may call it.
pub type bl_free_fn = Option<unsafe extern "C" fn(value: *mut c_void)>;

pub(crate) fn number(name: &str, value: i64) -> Result<Option<u64>> {
    match value {
        BL_UNSET => Ok(None),
        BL_AUTO => Err(error!(InvalidOption, "{name} is BL_AUTO, which only workers and max_jobs take")),
        _ => u64::try_from(value)
            .map(Some)
            .map_err(|_| error!(InvalidOption, "{name} is {value}, but cannot be negative")),
    }
}

/// The constants of a choice count from 1, and 0 leaves it unset.
pub(crate) fn choice<T: Copy>(name: &str, number: i32, choices: &[T]) -> Result<Option<T>> {
    let chosen = usize::try_from(number).ok().filter(|&number| number <= choices.len());
    let chosen =
        chosen.ok_or_else(|| error!(InvalidOption, "{name}: expected 0 to {}, got {number}", choices.len()))?;
    Ok(chosen.checked_sub(1).map(|at| choices[at]))
}

/// C cannot show a NUL within a string, so it is spelt out.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text).or_else(|_| CString::new(text.replace('\0', "\\0"))).unwrap_or_default()
}

/// A pointer of the user's that is freed with this.
pub(crate) struct Owned {
    pub pointer: *mut c_void,
    pub free: bl_free_fn,
}

// SAFETY: the header says that any thread may use and free what it is given.
unsafe impl Send for Owned {}
// SAFETY: as above.
unsafe impl Sync for Owned {}

impl Drop for Owned {
    fn drop(&mut self) {
        if let Some(free) = self.free {
            // SAFETY: the user gave this function for this pointer, and this is its only owner.
            unsafe { free(self.pointer) };
        }
    }
}
