//! Cuts a file into the text of its records.

use crate::{
    Result, error,
    format::{
        rows::{Input, Place},
        text::scanner::Scanner,
    },
};

/// The text of each record of a file.
pub(super) struct Records<'a> {
    scanner: Scanner<'a>,
    is_array: bool,
    /// The last record of an array has been read, and what follows it has not.
    is_after_record: bool,
}

impl<'a> Records<'a> {
    pub async fn open(input: Input<'a>) -> Result<Self> {
        let mut records = Self { scanner: Scanner::open(input).await?, is_array: false, is_after_record: false };
        records.is_array = records.peek().await? == Some(b'[');
        if records.is_array {
            records.scanner.pass();
        }
        records.scanner.skip_to(input.offset).await.map(|()| records)
    }

    /// Passes over white space, and gives the byte after it.
    async fn peek(&mut self) -> Result<Option<u8>> {
        let len = self.scanner.measure(|part| part.iter().position(|byte| !byte.is_ascii_whitespace())).await?;
        self.scanner.take(len);
        self.scanner.peek().await
    }

    pub async fn next(&mut self) -> Result<Option<(Place, &[u8])>> {
        let mut next = self.peek().await?;
        if !self.is_array {
            // Files that were joined may each have had a byte order mark.
            let line = self.scanner.line().await?;
            return Ok(line.map(|(place, line, _)| (place, line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line))));
        }
        let has_comma = next == Some(b',') && self.is_after_record;
        if has_comma {
            self.scanner.pass();
            next = self.peek().await?;
        }
        let place = self.scanner.place();
        let refusal = |cause: &str| Err(place.blame(error!(Format, "{cause}")));
        match next {
            Some(b'{') if has_comma || !self.is_after_record => {
                let len = self.scanner.measure(end_of_object()).await?;
                self.is_after_record = true;
                Ok(Some((place, self.scanner.take(len))))
            }
            Some(b']') => {
                self.scanner.pass();
                if self.peek().await?.is_none() { Ok(None) } else { refusal("something follows the array of records") }
            }
            Some(b'{') => refusal("a comma is missing before this record"),
            Some(_) => refusal("the file is an array, but this item of it is no object"),
            None => refusal("the file is cut short: its array has no end"),
        }
    }
}

/// Finds where the object ends that it begins with, by its brackets outside strings.
fn end_of_object() -> impl FnMut(&[u8]) -> Option<usize> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0u64, false, false);
    move |part| {
        let is_last = |byte: &u8| {
            match (is_quoted, byte) {
                _ if is_escaped => is_escaped = false,
                (true, b'\\') => is_escaped = true,
                (_, b'"') => is_quoted = !is_quoted,
                (false, b'{' | b'[') => depth += 1,
                (false, b'}' | b']') => depth -= 1,
                _ => {}
            }
            depth == 0
        };
        part.iter().position(is_last).map(|at| at + 1)
    }
}
