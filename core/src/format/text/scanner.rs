//! Cuts a text file into pieces, and counts its lines.

use alloc::vec::Vec;

use crate::{
    Result, ensure, error,
    error::out_of_memory,
    format::{
        rows::{Input, Place},
        stream::Stream,
    },
};

/// The most bytes of a line, a paragraph or a JSON record: 64 MiB.
pub(super) const MAX_PIECE_BYTES: usize = 64 << 20;
const LONG_PIECE_BYTES: usize = 4 << 20;
const READ_BYTES: usize = 128 << 10;
/// How much of a file that is to be held may inflate at a bomb's ratio. Each few bytes of it may become a row.
const SPARSE_BYTES: u64 = 8 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How files begin that are no text in UTF-8.
const FOREIGN: [(&[u8], &str); 4] = [
    (b"\xff\xfe", "UTF-16: save it as UTF-8"),
    (b"\xfe\xff", "UTF-16: save it as UTF-8"),
    (b"PAR1\x15", "Parquet, which has a reader of its own"),
    (b"PK\x03\x04", "a zip archive or an Office document, not text"),
];

pub(super) struct Scanner<'a> {
    /// `None` at its end.
    stream: Option<Stream<'a>>,
    buffer: Vec<u8>,
    /// Where in the buffer the next piece starts.
    start: usize,
    /// Where the buffer starts in the file's unpacked content.
    offset: u64,
    /// That of the next piece, unless reading began within the file.
    line: Option<u64>,
}

impl<'a> Scanner<'a> {
    /// It stands at the start of the file, after any byte order mark.
    pub async fn open(Input { mailbox, file, size, offset }: Input<'a>) -> Result<Self> {
        let mut stream = match size {
            Some(0) => None,
            Some(size) => Some(Stream::of_whole(mailbox, file, size).await?),
            None if mailbox.size(file, false).await? == 0 => None,
            None => Some(Stream::of_shard(mailbox, file, offset == 0).await?),
        };
        if let Some(stream) = &mut stream {
            stream.is_always_judged = true;
            stream.ratio.sparse_bytes = size.map_or(stream.ratio.sparse_bytes, |_| SPARSE_BYTES);
        }
        let mut scanner = Self { stream, buffer: Vec::new(), start: 0, offset: 0, line: Some(1) };
        scanner.read(if offset == 0 { READ_BYTES } else { 1024 }).await?;
        if let Some((_, what)) = FOREIGN.iter().find(|(magic, _)| scanner.buffer.starts_with(magic)) {
            return Err(error!(Format, "this is {what}"));
        }
        scanner.start = if scanner.buffer.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        Ok(scanner)
    }

    /// Goes on to the [place](Self::place) that has `offset`, unless it is there or beyond.
    pub async fn skip_to(&mut self, offset: u64) -> Result<()> {
        let end = self.offset + self.buffer.len() as u64;
        if offset > self.place().offset {
            (self.line, self.start) = (None, (offset.min(end) - self.offset) as usize);
        }
        if let (Some(stream), true) = (&mut self.stream, offset > end) {
            stream.skip(offset - end).await?;
            (self.offset, self.start) = (offset, 0);
            self.buffer.clear();
        }
        Ok(())
    }

    /// That of the next piece.
    pub fn place(&self) -> Place {
        let offset = self.offset + self.start as u64;
        Place { name: self.line.map_or(("the line at byte", offset), |line| ("line", line)), offset }
    }

    /// Adds up to `len` bytes to the buffer, and says whether there were any.
    async fn read(&mut self, len: usize) -> Result<bool> {
        let place = self.place();
        let Some(stream) = &mut self.stream else { return Ok(false) };
        self.buffer.drain(..self.start);
        (self.offset, self.start) = (place.offset, 0);
        let held = self.buffer.len();
        // WebAssembly gives no memory back, so a long piece gets its last size at once, and not by doubling.
        let room = if held > LONG_PIECE_BYTES { MAX_PIECE_BYTES + READ_BYTES - held } else { len };
        self.buffer.try_reserve(room).map_err(|_| out_of_memory((held + room) as u128))?;
        self.buffer.resize(held + len, 0);
        let count = stream.fill(&mut self.buffer[held..]).await.map_err(|error| stream.locate(error))?;
        self.buffer.truncate(held + count);
        self.stream.take_if(|_| count < len);
        Ok(count > 0)
    }

    /// The next byte, which it does not pass.
    pub async fn peek(&mut self) -> Result<Option<u8>> {
        if self.start == self.buffer.len() {
            self.read(READ_BYTES).await?;
        }
        Ok(self.buffer.get(self.start).copied())
    }

    /// Passes over the byte that it has peeked at.
    pub fn pass(&mut self) {
        self.take(1);
    }

    /// The length of the next piece, which may be all that is left. `find` gets the bytes part by part, and gives the place
    /// in its part at which the piece ends.
    pub async fn measure(&mut self, mut find: impl FnMut(&[u8]) -> Option<usize>) -> Result<usize> {
        let mut len = 0;
        loop {
            let (part, place) = (&self.buffer[self.start + len..], self.place());
            let end = find(part);
            len += end.unwrap_or(part.len());
            if len > MAX_PIECE_BYTES {
                return Err(place.blame(too_long()));
            }
            if end.is_some() || !self.read(READ_BYTES).await? {
                return Ok(len);
            }
        }
    }

    /// The next `len` bytes, which have been measured.
    pub fn take(&mut self, len: usize) -> &[u8] {
        let piece = &self.buffer[self.start..][..len];
        self.start += len;
        self.line = self.line.map(|line| line + memchr::memchr_iter(b'\n', piece).count() as u64);
        piece
    }

    /// The next line without its end, which is LF, CRLF or CR, and whether it has one. It is `None` at the end of the file.
    pub async fn line(&mut self) -> Result<Option<(Place, &[u8], bool)>> {
        let mut is_after_cr = false;
        let find = |part: &[u8]| {
            let after_cr = |at: usize| part.get(at).map(|&next| at + usize::from(next == b'\n'));
            if is_after_cr {
                return after_cr(0);
            }
            let at = memchr::memchr2(b'\n', b'\r', part)?;
            is_after_cr = part[at] == b'\r';
            if is_after_cr { after_cr(at + 1) } else { Some(at + 1) }
        };
        let (len, place) = (self.measure(find).await?, self.place());
        let whole = &self.buffer[self.start..][..len];
        (self.start, self.line) = (self.start + len, self.line.map(|line| line + 1));
        let line = whole.strip_suffix(b"\n").unwrap_or(whole);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        Ok((len > 0).then_some((place, line, line.len() < len)))
    }
}

pub(super) fn too_long() -> crate::Error {
    error!(Format, "the sample that starts here is longer than the limit of 64 MiB")
}

/// Refuses what is not UTF-8.
pub(super) fn check_text(line: &[u8]) -> Result<&str> {
    ensure!(
        !line.starts_with(&[0]) && line.get(1) != Some(&0),
        Format,
        "it has NUL bytes, as UTF-16 does: save it as UTF-8"
    );
    str::from_utf8(line).map_err(|cause| error!(Format, "it is not UTF-8 ({cause}): save it as that"))
}
