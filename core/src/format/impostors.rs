//! Files that people have in place of their data, and how a message shows them.

use alloc::{format, string::String};

use crate::{Result, error};

/// How files begin that people have in place of their data.
const IMPOSTORS: [(&[&[u8]], &str); 5] = [
    (
        &[
            b"<!doctype",
            b"<!--",
            b"<html",
            b"<head",
            b"<body",
            b"<title",
            b"<meta",
            b"<script",
            b"<h1",
            b"<div",
            b"<p>",
            b"<?xml",
        ],
        "a web page, not the data: a server may have sent it in the file's place",
    ),
    (&[b"version https://git-lfs"], "a Git LFS pointer, not the data: run git lfs pull"),
    (&[b"BZh91AY"], "compressed with bzip2: unpack it, or use gzip or zstd"),
    (&[b"\xfd7zXZ\0"], "compressed with xz: unpack it, or use gzip or zstd"),
    (&[b"\xd0\xcf\x11\xe0\xa1\xb1"], "an old Excel spreadsheet or Office document: save it as CSV"),
];

/// Refuses a file that starts as something that is never data.
pub(super) fn refuse_impostor(start: &[u8]) -> Result<()> {
    let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
    let begins = |magic: &&[u8]| text.get(..magic.len()).is_some_and(|text| text.eq_ignore_ascii_case(magic));
    match IMPOSTORS.iter().find(|(magics, _)| magics.iter().any(begins)) {
        // Raw tokens may start with a few such bytes by chance, but have zeros.
        Some(_) if text.starts_with(b"<") && text.iter().take(64).any(|&byte| byte == 0) => Ok(()),
        Some((_, what)) => Err(error!(Format, "this is {what}")),
        None => Ok(()),
    }
}

/// The start of a foreign file, fit for a message.
pub(super) fn glimpse(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes[..bytes.len().min(24)].escape_ascii())
}
