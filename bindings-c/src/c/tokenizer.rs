//! Hugging Face's tokenizers.

use std::ffi::c_char;

use batchline_core::{
    Result, error, format,
    transform::{Tokenize, Tokenizer},
};

use crate::c::{
    boundary::{construct, free, json, list, produce, required, text},
    files::{adopt, bl_file, open},
    status::bl_status,
    steps::{append, bl_steps},
};

/// A tokenizer. It is immutable, so any number of threads may use it.
pub struct bl_tokenizer(Tokenizer);

/// Reads a Hugging Face tokenizer.json.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_tokenizer_load(file: *const bl_file, out: *mut *mut bl_tokenizer) -> bl_status {
    let adopted = adopt(file, 1);
    construct(out, || open(adopted?, std::ptr::null(), format::tokenizer).map(bl_tokenizer))
}

unsafe fn step_of(tokenizer: *const bl_tokenizer, options_json: *const c_char) -> Result<Tokenize> {
    Tokenize::with_options(&required(tokenizer, "the tokenizer")?.0, &json(options_json, "options_json")?)
}

/// Writes as many of `items` as there is room for, and gives the count of all.
unsafe fn fill<T: Copy>(items: &[T], room: *mut T, capacity: usize) -> Result<usize> {
    let count = items.len().min(list(room, capacity, "the buffer")?.len());
    if count > 0 {
        room.copy_from_nonoverlapping(items.as_ptr(), count);
    }
    Ok(items.len())
}

/// Turns text into BL_INT32 ids. `options_json` is NULL, or such as {"maxLength": 512, "end": "<|endoftext|>"}.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_tokenize(
    steps: *mut bl_steps,
    tokenizer: *const bl_tokenizer,
    options_json: *const c_char,
) -> bl_status {
    append(steps, || step_of(tokenizer, options_json))
}

/// Writes up to `capacity` of the ids of `length` bytes of UTF-8, and gives the `count` of all. `options_json` is as for
/// bl_steps_tokenize().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_tokenizer_encode(
    tokenizer: *const bl_tokenizer,
    text: *const c_char,
    length: usize,
    options_json: *const c_char,
    ids: *mut i32,
    capacity: usize,
    count: *mut usize,
) -> bl_status {
    produce(count, || {
        let text = str::from_utf8(list(text.cast(), length, "the text")?);
        let text = text.map_err(|cause| error!(InvalidData, "the text is not UTF-8: {cause}"))?;
        fill(&step_of(tokenizer, options_json)?.encoder()?.encode(text)?, ids, capacity)
    })
}

/// Writes up to `capacity` bytes of the text of `ids`, with no NUL after them, and gives the `length` of all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_tokenizer_decode(
    tokenizer: *const bl_tokenizer,
    ids: *const i32,
    count: usize,
    special_tokens: bool,
    text: *mut c_char,
    capacity: usize,
    length: *mut usize,
) -> bl_status {
    produce(length, || {
        let ids = list(ids, count, "ids")?.iter().map(|&id| id.into());
        fill(required(tokenizer, "the tokenizer")?.0.decode(ids, special_tokens)?.as_bytes(), text.cast(), capacity)
    })
}

/// The id of one token, or -1 if it has no such token.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_tokenizer_id(tokenizer: *const bl_tokenizer, token: *const c_char) -> i64 {
    tokenizer.as_ref().zip(text(token, "the token").ok()).and_then(|(own, token)| own.0.id(token)).map_or(-1, i64::from)
}

/// The text of its file, as a pipeline holds it. It has `length` bytes and no NUL, and lasts as long as the tokenizer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_tokenizer_text(tokenizer: *const bl_tokenizer, length: *mut usize) -> *const c_char {
    let text = tokenizer.as_ref().map_or("", |own| own.0.text());
    length.as_mut().into_iter().for_each(|length| *length = text.len());
    text.as_ptr().cast()
}

/// Steps and datasets that use it are not affected.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_tokenizer_free(tokenizer: *mut bl_tokenizer) {
    free(tokenizer)
}
