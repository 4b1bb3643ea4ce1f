//! A table's file as text, a piece at a time.

use alloc::{string::String, vec, vec::Vec};

use encoding_rs::{Decoder, DecoderResult, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::{Result, ensure, error, error::out_of_memory, format::stream::Stream};

const PIECE_BYTES: usize = 1 << 18;
/// The longest row.
pub const MAX_ROW_BYTES: usize = 64 << 20;

/// How a file with no byte order mark spells its characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf16Le,
    Utf16Be,
    Windows1252,
}

impl Encoding {
    /// The one that `name` stands for, in any letter case.
    pub fn named(name: &str) -> Result<Self> {
        match &*name.to_ascii_lowercase().replace(['-', '_'], "") {
            "utf8" | "ascii" => Ok(Self::Utf8),
            "utf16le" | "utf16" => Ok(Self::Utf16Le),
            "utf16be" => Ok(Self::Utf16Be),
            "windows1252" | "cp1252" | "latin1" | "iso88591" => Ok(Self::Windows1252),
            _ => Err(error!(
                InvalidOption,
                "encoding is \"{name}\", but takes utf-8, utf-16le, utf-16be or windows-1252: convert other files to UTF-8"
            )),
        }
    }
}

pub(super) struct Text<'a> {
    stream: Stream<'a>,
    decoder: Decoder,
    piece: Vec<u8>,
    /// From the start of a row.
    pub buffer: String,
    pub ended: bool,
}

impl<'a> Text<'a> {
    pub fn new(stream: Stream<'a>, encoding: Encoding) -> Self {
        let decoder = [UTF_8, UTF_16LE, UTF_16BE, WINDOWS_1252][encoding as usize].new_decoder();
        Self { stream, decoder, piece: vec![0; PIECE_BYTES], buffer: String::new(), ended: false }
    }

    /// Adds at least as much as it holds, so that a long row is split only a few times. `row` is the buffer's first.
    pub async fn grow(&mut self, row: u64) -> Result<()> {
        ensure!(
            self.buffer.len() <= MAX_ROW_BYTES,
            Format,
            "row {row} is over the limit of 64 MiB: is a quote left open?"
        );
        let goal = 2 * self.buffer.len();
        while !self.ended && self.buffer.len() <= goal {
            let (at_start, count) = (self.stream.position() == 0, self.stream.fill(&mut self.piece).await?);
            let (piece, start) = (&self.piece[..count], self.buffer.len());
            ensure!(
                !(at_start && piece.starts_with(b"PK\x03\x04")),
                Format,
                "this is a zip archive or an Excel workbook: unpack it, or save it as CSV"
            );
            self.ended = count < PIECE_BYTES;
            let room = self.decoder.max_utf8_buffer_length_without_replacement(count).unwrap_or(usize::MAX);
            self.buffer.try_reserve(room).map_err(|_| out_of_memory(room as u128))?;
            let (result, _) = self.decoder.decode_to_string_without_replacement(piece, &mut self.buffer, self.ended);
            let nul = self.buffer[start..].find('\0').map(|at| start + at);
            if result != DecoderResult::InputEmpty || nul.is_some() {
                let row = row + self.buffer[..nul.unwrap_or(self.buffer.len())].matches('\n').count() as u64;
                let (name, example) =
                    (self.decoder.encoding().name(), if nul.is_some() { "utf-16le" } else { "windows-1252" });
                return Err(error!(
                    Format,
                    "row {row} is not {name} text: if the file is text, give its encoding, such as {example}"
                ));
            }
        }
        Ok(())
    }
}
