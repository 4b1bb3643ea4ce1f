//! A table's file as text, a block at a time.

use alloc::{string::String, vec::Vec};

use super::foreign::refuse_binary;
use crate::{Result, ensure, error, error::out_of_memory, format::stream::Stream};

const BLOCK_BYTES: usize = 1 << 18;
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
                "encoding: expected utf-8, utf-16le, utf-16be or windows-1252, got \"{name}\" (convert other files to UTF-8)"
            )),
        }
    }
}

/// What windows-1252 has from 0x80 to 0x9f. Elsewhere a byte is its own code point.
const WINDOWS_EXTRAS: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";
const MARKS: [(&[u8], Encoding); 3] =
    [(b"\xef\xbb\xbf", Encoding::Utf8), (b"\xff\xfe", Encoding::Utf16Le), (b"\xfe\xff", Encoding::Utf16Be)];
const LONGEST_CHARACTER: usize = 4;

impl Encoding {
    /// Appends the whole characters that `bytes` starts with, and says how many bytes those took.
    ///
    /// The standard library does it: a general decoder's tables would be a sixth of the WebAssembly.
    fn decode(self, bytes: &[u8], text: &mut String) -> usize {
        match self {
            Self::Utf8 => {
                let valid = str::from_utf8(bytes)
                    .or_else(|error| str::from_utf8(&bytes[..error.valid_up_to()]))
                    .unwrap_or_default();
                text.push_str(valid);
                valid.len()
            }
            Self::Utf16Le | Self::Utf16Be => {
                let unit = if self == Self::Utf16Le { u16::from_le_bytes } else { u16::from_be_bytes };
                let characters =
                    char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit)).map_while(Result::ok);
                characters.inspect(|&character| text.push(character)).map(|character| 2 * character.len_utf16()).sum()
            }
            Self::Windows1252 => {
                let extra = |byte: u8| {
                    (0x80..0xa0).contains(&byte).then(|| WINDOWS_EXTRAS.chars().nth(usize::from(byte - 0x80)))?
                };
                text.extend(bytes.iter().map(|&byte| extra(byte).unwrap_or(byte.into())));
                bytes.len()
            }
        }
    }
}

pub(super) struct Text<'a> {
    stream: Stream<'a>,
    encoding: Encoding,
    /// Bytes that are not decoded yet.
    block: Vec<u8>,
    /// From the start of a row.
    pub buffer: String,
    pub ended: bool,
}

impl<'a> Text<'a> {
    pub fn new(mut stream: Stream<'a>, encoding: Encoding) -> Self {
        // Cells take several times the memory of their text.
        stream.ratio.sparse_bytes /= 8;
        Self { stream, encoding, block: Vec::new(), buffer: String::new(), ended: false }
    }

    /// Adds at least as much as it holds, so that a long row is split only a few times. `row` is the buffer's first.
    pub async fn grow(&mut self, row: u64) -> Result<()> {
        ensure!(
            self.buffer.len() <= MAX_ROW_BYTES,
            Format,
            "row {row} is over the limit of 64 MiB: is a quote left open?"
        );
        let goal = MAX_ROW_BYTES.min(2 * self.buffer.len());
        while !self.ended && self.buffer.len() <= goal {
            let (at_start, left, start) = (self.stream.position() == 0, self.block.len(), self.buffer.len());
            self.block.resize(left + BLOCK_BYTES, 0);
            let count = self.stream.fill(&mut self.block[left..]).await?;
            self.block.truncate(left + count);
            self.ended = count < BLOCK_BYTES;
            if at_start {
                refuse_binary(&self.block)?;
            }
            if let Some((mark, encoding)) = MARKS.into_iter().find(|(mark, _)| at_start && self.block.starts_with(mark))
            {
                self.block.drain(..mark.len());
                self.encoding = encoding;
            }
            self.buffer.try_reserve(3 * self.block.len()).map_err(|_| out_of_memory(goal as u128))?;
            let used = self.encoding.decode(&self.block, &mut self.buffer);
            self.block.drain(..used);
            let nul = self.buffer[start..].find('\0').map(|at| start + at);
            if nul.is_some() || self.block.len() >= if self.ended { 1 } else { LONGEST_CHARACTER } {
                let row = row + self.buffer[..nul.unwrap_or(self.buffer.len())].matches('\n').count() as u64;
                let name = ["UTF-8", "UTF-16LE", "UTF-16BE", "windows-1252"][self.encoding as usize];
                let example = if nul.is_some() { "utf-16le" } else { "windows-1252" };
                return Err(error!(
                    Format,
                    "row {row} is not {name} text: if the file is text, give its encoding, such as {example}"
                ));
            }
        }
        Ok(())
    }
}
