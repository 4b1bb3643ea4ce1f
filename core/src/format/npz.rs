//! NumPy's NPZ: a zip archive of NPY files, stored or deflated.

use alloc::{boxed::Box, string::String, vec::Vec};
use core::ops::Range;

use super::{
    Io, Reader, Reading,
    dense::{Array, dataset_of},
    npy,
    stream::{Stream, glimpse, refuse_bomb, refuse_impostor},
};
use crate::{
    Error, Result, dataset::Dataset, definition::definition, ensure, error, file::FileArgument, tensor::Buffer,
};

const END: &[u8] = b"PK\x05\x06";
const END_64_LOCATOR: &[u8] = b"PK\x06\x07";
const DIRECTORY_ENTRY: &[u8] = b"PK\x01\x02";
const LOCAL_HEADER: &[u8] = b"PK\x03\x04";
/// The end record, its longest comment, and the zip64 locator before it.
const TAIL_BYTES: u64 = 22 + 0xffff + 20;
const MAX_DIRECTORY_BYTES: u64 = 64 << 20;
const STORED: u64 = 0;
const DEFLATED: u64 = 8;

struct Member {
    name: String,
    encrypted: bool,
    method: u64,
    checksum: u32,
    bytes: u64,
    stored_bytes: u64,
    header_offset: u64,
}

fn damaged() -> Error {
    error!(Format, "the zip archive's directory is damaged")
}

/// The little-endian number of `len` bytes at `at`.
fn number(bytes: &[u8], at: usize, len: usize) -> Result<u64> {
    Ok(bytes.get(at..at + len).ok_or_else(damaged)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
}

definition! {
    /// The arrays in NumPy's `.npz` archive.
    pub struct FromNpz as "fromNpz" () {
        /// The arrays to take. Unset, all of them.
        fields: Option<Vec<String>> = None,
        /// Whether to hold the files in memory, or else read them by range. Unset, they are held if they total at most
        /// 128 MiB.
        preload: Option<bool> = None,
    }
}

impl Reader for FromNpz {
    const FILES: FileArgument = FileArgument::One;

    fn open(self, io: Io) -> Reading<Dataset> {
        let Self { fields, preload } = self;
        Box::pin(async move {
            let (sizes, hold) = io.sizes(preload).await?;
            let arrays = Archive { io: &io, size: sizes[0] }.arrays(fields, hold).await.map_err(io.files.blame(0))?;
            dataset_of(io, arrays, ": the option fields picks arrays of one length")
        })
    }
}

struct Archive<'a> {
    io: &'a Io,
    size: u64,
}

impl Archive<'_> {
    fn part(&self, start: u64, len: u64) -> Result<Range<u64>> {
        start.checked_add(len).filter(|&end| end <= self.size).map(|end| start..end).ok_or_else(damaged)
    }

    async fn bytes(&self, start: u64, len: u64) -> Result<Buffer> {
        Stream::part(self.io, 0, self.size, self.part(start, len)?, false).take(len).await
    }

    async fn arrays(&self, fields: Option<Vec<String>>, hold: bool) -> Result<Vec<(String, usize, Array)>> {
        let members = self.members().await?;
        ensure!(!members.is_empty(), Format, "the zip archive holds no .npy file");
        let find = |name: &String| {
            members.iter().find(|member| member.name == *name).ok_or_else(|| {
                let known: Vec<_> = members.iter().take(50).map(|member| &member.name).collect();
                error!(InvalidOption, "fields names \"{name}\", but the arrays are {known:?}")
            })
        };
        let chosen = fields
            .map_or_else(|| Ok(members.iter().collect()), |names| names.iter().map(find).collect::<Result<Vec<_>>>())?;
        let total = |of: fn(&Member) -> u64| chosen.iter().map(|member| of(member)).fold(0, u64::saturating_add);
        refuse_bomb(self.size, total(|member| if member.method == STORED { 0 } else { member.bytes }))?;
        ensure!(
            total(|member| member.stored_bytes) <= self.size,
            Format,
            "the zip archive's members overlap, or it is damaged"
        );
        let mut arrays = Vec::new();
        for member in chosen {
            let named = |error: Error| error.within(format_args!("array \"{}\"", member.name));
            arrays.push((member.name.clone(), 0, self.array(member, hold).await.map_err(named)?));
        }
        Ok(arrays)
    }

    async fn array(&self, member: &Member, hold: bool) -> Result<Array> {
        let Member { encrypted, method, header_offset, .. } = *member;
        ensure!(!encrypted, Format, "it is encrypted");
        ensure!(
            [STORED, DEFLATED].contains(&method),
            Format,
            "it has zip method {method}, but only stored and deflated are read"
        );
        let header = self.bytes(header_offset, 30).await?;
        ensure!(header.starts_with(LOCAL_HEADER), Format, "it is not where the zip archive's directory says");
        let start = header_offset + 30 + number(&header, 26, 2)? + number(&header, 28, 2)?;
        let mut stream =
            Stream::part(self.io, 0, self.size, self.part(start, member.stored_bytes)?, method == DEFLATED);
        stream.checksum = Some(crc32fast::Hasher::new());
        let array = npy::array(&mut stream, 0, hold).await?;
        let unread = matches!(array, Array::InFile { .. });
        ensure!(
            unread || stream.position() == member.bytes,
            Format,
            "it has another size than the zip archive's directory says"
        );
        let sound = unread || stream.checksum.map(crc32fast::Hasher::finalize) == Some(member.checksum);
        ensure!(sound, Format, "it is damaged: its checksum does not match");
        Ok(array)
    }

    async fn directory(&self) -> Result<Buffer> {
        ensure!(self.size > 0, Format, "the file is empty");
        let tail = self.bytes(self.size.saturating_sub(TAIL_BYTES), self.size.min(TAIL_BYTES)).await?;
        let Some(end) = tail.windows(22).rposition(|window| window.starts_with(END)) else {
            let start = self.bytes(0, self.size.min(256)).await?;
            refuse_impostor(&start)?;
            ensure!(!start.starts_with(npy::MAGIC), Format, "this is one NPY array, not an NPZ archive");
            ensure!(
                !start.starts_with(LOCAL_HEADER),
                Format,
                "the file is cut short: the zip archive has no directory"
            );
            return Err(error!(Format, "this is not an NPZ file: it starts with {}", glimpse(&start)));
        };
        let (len, start) = match end.checked_sub(20).filter(|&at| tail[at..].starts_with(END_64_LOCATOR)) {
            Some(locator) => {
                let record = self.bytes(number(&tail, locator + 8, 8)?, 56).await?;
                (number(&record, 40, 8)?, number(&record, 48, 8)?)
            }
            None => (number(&tail, end + 12, 4)?, number(&tail, end + 16, 4)?),
        };
        ensure!(len <= MAX_DIRECTORY_BYTES, Format, "the zip archive's directory is over the limit of 64 MiB");
        self.bytes(start, len).await
    }

    async fn members(&self) -> Result<Vec<Member>> {
        let (directory, mut members) = (self.directory().await?, Vec::new());
        let mut entry = &*directory;
        while !entry.is_empty() {
            let field = |at: usize, len: usize| number(entry, at, len);
            let name_end = 46 + field(28, 2)? as usize;
            let extra_end = name_end + field(30, 2)? as usize;
            let extra =
                entry.get(name_end..extra_end).filter(|_| entry.starts_with(DIRECTORY_ENTRY)).ok_or_else(damaged)?;
            let [bytes, stored_bytes, header_offset] = widen([field(24, 4)?, field(20, 4)?, field(42, 4)?], extra)?;
            let path = String::from_utf8_lossy(&entry[46..name_end]);
            if let Some(name) = path.strip_suffix(".npy").filter(|name| !name.starts_with("__MACOSX/")) {
                let (encrypted, method, checksum) = (field(8, 2)? & 1 != 0, field(10, 2)?, field(16, 4)? as u32);
                members.push(Member {
                    name: name.into(),
                    encrypted,
                    method,
                    checksum,
                    bytes,
                    stored_bytes,
                    header_offset,
                });
            }
            entry = entry.get(extra_end + field(32, 2)? as usize..).ok_or_else(damaged)?;
        }
        Ok(members)
    }
}

/// A size, a stored size and an offset. Those that overflow 32 bits stand in that order in the zip64 extra field.
fn widen(mut numbers: [u64; 3], mut extra: &[u8]) -> Result<[u64; 3]> {
    for (at, overflowed) in numbers.iter_mut().filter(|number| **number == u64::from(u32::MAX)).enumerate() {
        while number(extra, 0, 2)? != 1 {
            extra = extra.get(4 + number(extra, 2, 2)? as usize..).ok_or_else(damaged)?;
        }
        *overflowed = number(extra, 4 + 8 * at, 8)?;
    }
    Ok(numbers)
}
