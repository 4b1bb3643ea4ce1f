//! Structs that start with their own size, so that a program runs with a later library than it was compiled for.
//!
//! Members are only ever added at a struct's end.

use std::mem::MaybeUninit;

use batchline_core::{Result, ensure};

use crate::c::boundary::required;

/// # Safety
///
/// It starts with `struct_size: usize`, and zero bytes are a valid value of each member.
pub unsafe trait Growing: Sized {
    /// Where the members of the first release end. Later members may lie in what was then padding.
    const FIRST_END: usize = size_of::<Self>();

    /// Gives the later members those of their defaults that are not zero.
    fn set_later_defaults(&mut self) {}
}

/// How many bytes of the caller's struct are members that it knows.
unsafe fn known_bytes<T: Growing>(pointer: *const T, name: &str) -> Result<usize> {
    let (given, own) = (*required(pointer.cast::<usize>(), name)?, size_of::<T>());
    let first = T::FIRST_END.next_multiple_of(align_of::<T>());
    ensure!(
        given <= own,
        InvalidOption,
        "{name}.struct_size is {given}, but this library knows {own}: the program was built for a newer batchline"
    );
    ensure!(
        given >= first && given.is_multiple_of(align_of::<T>()),
        InvalidOption,
        "{name}.struct_size is {given}, which no release of batchline has had: start from its BL_..._INIT value"
    );
    Ok(if given == first { T::FIRST_END } else { given })
}

/// A copy of the caller's struct, with the defaults for the members that it lacks.
pub unsafe fn sized<T: Growing>(pointer: *const T, name: &str) -> Result<T> {
    let (bytes, mut whole) = (known_bytes(pointer, name)?, MaybeUninit::<T>::zeroed());
    whole.assume_init_mut().set_later_defaults();
    whole.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(pointer.cast(), bytes);
    Ok(whole.assume_init())
}

/// Writes those members of `value` that the caller's struct has, apart from its size.
pub unsafe fn write_sized<T: Growing>(out: *mut T, value: &T) -> Result<()> {
    let (bytes, skipped) = (known_bytes(out, "the output")?, size_of::<usize>());
    let source = (&raw const *value).cast::<u8>().add(skipped);
    out.cast::<u8>().add(skipped).copy_from_nonoverlapping(source, bytes - skipped);
    Ok(())
}
