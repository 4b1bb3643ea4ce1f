//! The central directory, which lists an archive's members at its end.

use alloc::{string::String, vec::Vec};

use super::{Archive, LOCAL_HEADER, Member, number};
use crate::{
    Error, Result, ensure, error,
    format::{Io, impostors::refuse_impostor},
};

const END: &[u8] = b"PK\x05\x06";
const END_BYTES: usize = 22;
const END_64_LOCATOR: &[u8] = b"PK\x06\x07";
const ENTRY: &[u8] = b"PK\x01\x02";
/// The end record, its longest comment, and the zip64 locator before it.
const TAIL_BYTES: u64 = 22 + 0xffff + 20;
/// That is several million members.
const MAX_DIRECTORY_BYTES: u64 = 1 << 30;
/// The ids of extra fields.
const ZIP_64: u64 = 1;
const UNICODE_PATH: u64 = 0x7075;
/// The upper half of IBM's code page 437, which names are in unless they are UTF-8.
const CODE_PAGE: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";

pub(super) fn damaged() -> Error {
    error!(Format, "the zip archive's directory is damaged")
}

/// The directory's start and its length.
async fn locate(io: &Io, archive: &Archive, foreign: fn(&[u8]) -> Error) -> Result<[u64; 2]> {
    let size = archive.size;
    ensure!(size > 0, Format, "the file is empty");
    let tail = archive.bytes(io, size.saturating_sub(TAIL_BYTES), size.min(TAIL_BYTES)).await?;
    let Some(end) = tail.windows(END_BYTES).rposition(|window| window.starts_with(END)) else {
        let start = archive.bytes(io, 0, size.min(256)).await?;
        refuse_impostor(&start)?;
        ensure!(!start.starts_with(LOCAL_HEADER), Format, "the file is cut short: the zip archive has no directory");
        return Err(foreign(&start));
    };
    ensure!(
        matches!(number(&tail, end + 4, 2)?, 0 | 0xffff),
        Format,
        "this is one part of a split zip archive: join the parts"
    );
    match end.checked_sub(20).filter(|&at| tail[at..].starts_with(END_64_LOCATOR)) {
        Some(locator) => {
            let record = archive.bytes(io, number(&tail, locator + 8, 8)?, 56).await?;
            Ok([number(&record, 48, 8)?, number(&record, 40, 8)?])
        }
        None => Ok([number(&tail, end + 16, 4)?, number(&tail, end + 12, 4)?]),
    }
}

/// In the directory's order.
pub(super) async fn members(io: &Io, archive: &Archive, foreign: fn(&[u8]) -> Error) -> Result<Vec<Member>> {
    let [start, len] = locate(io, archive, foreign).await?;
    ensure!(len <= MAX_DIRECTORY_BYTES, Format, "the zip archive's directory is over the limit of 1 GiB");
    let (directory, mut members) = (archive.bytes(io, start, len).await?, Vec::new());
    let mut entry = &*directory;
    while !entry.is_empty() {
        let field = |at: usize, len: usize| number(entry, at, len);
        let name_end = 46 + field(28, 2)? as usize;
        let extra_end = name_end + field(30, 2)? as usize;
        let extra = entry.get(name_end..extra_end).filter(|_| entry.starts_with(ENTRY)).ok_or_else(damaged)?;
        let [bytes, stored_bytes, offset] = widen([field(24, 4)?, field(20, 4)?, field(42, 4)?], extra)?;
        members.push(Member {
            path: path_of(&entry[46..name_end], extra),
            is_encrypted: field(8, 2)? & 1 != 0,
            method: field(10, 2)? as u16,
            checksum: field(16, 4)? as u32,
            bytes,
            stored_bytes,
            room: offset..start,
        });
        entry = entry.get(extra_end + field(32, 2)? as usize..).ok_or_else(damaged)?;
    }
    let mut offsets: Vec<_> = members.iter().map(|member| member.room.start).collect();
    offsets.sort_unstable();
    for Member { room, .. } in &mut members {
        // Members that share a header have no room, and so are refused as overlapping.
        let next = offsets.get(offsets.partition_point(|&offset| offset < room.start) + 1);
        room.end = next.map_or(start, |&next| next.min(start));
    }
    Ok(members)
}

/// The data of the extra field `id`.
fn extra_field(mut extra: &[u8], id: u64) -> Option<&[u8]> {
    loop {
        let (data, rest) = extra.get(4..)?.split_at_checked(number(extra, 2, 2).ok()? as usize)?;
        if number(extra, 0, 2).ok()? == id {
            return Some(data);
        }
        extra = rest;
    }
}

/// A size, a stored size and an offset. Those that overflow 32 bits stand in that order in the zip64 extra field.
fn widen(mut numbers: [u64; 3], extra: &[u8]) -> Result<[u64; 3]> {
    for (at, overflowed) in numbers.iter_mut().filter(|number| **number == u64::from(u32::MAX)).enumerate() {
        *overflowed = number(extra_field(extra, ZIP_64).ok_or_else(damaged)?, 8 * at, 8)?;
    }
    Ok(numbers)
}

/// Archivers on macOS and Linux write UTF-8 without the flag that says so, and some on Windows write backslashes.
fn path_of(name: &[u8], extra: &[u8]) -> String {
    // After its version, that field has the checksum of the name that it translates.
    let is_current =
        |data: &&[u8]| number(data, 1, 4).is_ok_and(|checksum| checksum == u64::from(crc32fast::hash(name)));
    let name = extra_field(extra, UNICODE_PATH).filter(is_current).map_or(name, |data| &data[5..]);
    let letter =
        |&byte: &u8| byte.checked_sub(128).and_then(|at| CODE_PAGE.chars().nth(at.into())).unwrap_or(byte.into());
    let path = str::from_utf8(name).map_or_else(|_| name.iter().map(letter).collect(), String::from).replace('\\', "/");
    path.trim_start_matches("./").trim_start_matches('/').into()
}
