//! Checks that a JPEG's scans hold the whole picture, which the general decoder does not do for progressive files.
//!
//! A program that mends a broken download adds the end marker, and decoders then make up what is missing. Such a file
//! lacks its later scans, and its last scan is short. Only following that scan's codes shows the latter, so this goes
//! through them without making any pixel. The sections cited are those of ITU-T T.81.

use alloc::{vec, vec::Vec};
use core::ops::Range;

use crate::{Result, error::try_vec};

const END_OF_IMAGE: u8 = 0xd9;
const START_OF_SCAN: u8 = 0xda;

/// What [`inspect`] has found.
pub(super) enum Extent {
    /// Scans or codes are missing.
    Short,
    /// Nothing is known to be missing. The last scan ends at this byte.
    EndsAt(usize),
    /// Its scans cannot be checked, so the decoder must judge the file as it is.
    Unknown,
}

struct Component {
    id: u8,
    /// Its blocks in each unit of an interleaved scan: across, and down.
    sampling: [usize; 2],
    /// A bit for each coefficient of which the last bit has been sent.
    finished: u64,
}

struct Scan<'a> {
    /// Their places in the frame.
    components: Vec<usize>,
    /// The coefficients that it codes, in zigzag order.
    band: Range<u32>,
    /// It adds one bit to coefficients that an earlier scan began.
    refines: bool,
    /// How many AC codes have each length, and then their symbols.
    table: &'a [u8],
    restart_interval: usize,
    data: &'a [u8],
}

/// A bit for each coefficient of `band`.
fn bits_of(band: Range<u32>) -> u64 {
    if band.is_empty() { 0 } else { u64::MAX >> (64 - band.len()) << band.start }
}

/// Where the next marker starts that is not within a scan's data.
fn next_marker(file: &[u8], from: usize) -> Option<usize> {
    let rest = file.get(from..)?;
    let is_marker = |&at: &usize| !matches!(rest.get(at + 1), Some(0 | 0xd0..=0xd7 | 0xff));
    memchr::memchr_iter(0xff, rest).find(is_marker).map(|at| from + at)
}

#[derive(Default)]
struct Picture<'a> {
    /// The marker that began the frame, which says how it is coded.
    coding: u8,
    /// The width and the height.
    size: [usize; 2],
    components: Vec<Component>,
    ac_tables: [&'a [u8]; 4],
    restart_interval: usize,
    scans: Vec<Scan<'a>>,
    end: usize,
}

impl<'a> Picture<'a> {
    fn is_progressive(&self) -> bool {
        matches!(self.coding, 0xc2 | 0xca)
    }

    fn is_finished(&self) -> bool {
        !self.components.is_empty() && self.components.iter().all(|component| component.finished == u64::MAX)
    }

    /// Takes in the segment at `at`, and gives the place after it. `None` at the end, and where the file is damaged.
    fn read_segment(&mut self, file: &'a [u8], at: usize) -> Option<usize> {
        let &[_, marker, high, low, ..] = file.get(at..).filter(|rest| rest.get(1) != Some(&END_OF_IMAGE))? else {
            return None;
        };
        let number = |high: u8, low: u8| usize::from(u16::from_be_bytes([high, low]));
        let after = at + 2 + number(high, low);
        match (marker, file.get(at + 4..after)?) {
            (0xc4, mut tables) => {
                while let [name, table @ ..] = tables {
                    let len = 16 + table.get(..16)?.iter().map(|&count| usize::from(count)).sum::<usize>();
                    if let 0x10..=0x13 = name {
                        self.ac_tables[usize::from(name & 3)] = table.get(..len)?;
                    }
                    tables = table.get(len..)?;
                }
            }
            (0xc0..=0xcb, &[_, h1, h0, w1, w0, _, ref components @ ..]) if self.coding == 0 => {
                let component = |&[id, factors, _]: &[u8; 3]| Component {
                    id,
                    sampling: [factors >> 4, factors & 15].map(|factor| usize::from(factor).max(1)),
                    finished: 0,
                };
                (self.coding, self.size) = (marker, [number(w1, w0), number(h1, h0)]);
                self.components = components.as_chunks().0.iter().map(component).collect();
            }
            (0xdd, &[high, low]) => self.restart_interval = number(high, low),
            (START_OF_SCAN, &[_, ref named @ .., first, last, precision]) => {
                let place = |&[id, _]: &[u8; 2]| self.components.iter().position(|component| component.id == id);
                let components: Vec<_> = named.as_chunks().0.iter().map(place).collect::<Option<_>>()?;
                let (band, is_last_bit) = match self.is_progressive() {
                    true => (u32::from(first)..u32::from(last.min(63)) + 1, precision & 15 == 0),
                    false => (0..64, true),
                };
                for &place in components.iter().filter(|_| is_last_bit) {
                    self.components[place].finished |= bits_of(band.clone());
                }
                self.end = next_marker(file, after).unwrap_or(file.len());
                self.scans.push(Scan {
                    components,
                    band,
                    refines: precision >> 4 != 0,
                    table: self.ac_tables[usize::from(named.get(1)? & 3)],
                    restart_interval: self.restart_interval,
                    data: &file[after..self.end],
                });
                return Some(self.end);
            }
            _ => {}
        }
        Some(after)
    }

    /// The units that a scan of these `components` codes, and the blocks in each (A.2).
    fn units(&self, components: &[usize]) -> (usize, usize) {
        let most = [0, 1].map(|axis| self.components.iter().map(|each| each.sampling[axis]).max().unwrap_or(1));
        let count =
            |blocks: [usize; 2]| (0..2).map(|axis| (self.size[axis] * blocks[axis]).div_ceil(8 * most[axis])).product();
        match components {
            &[only] => (count(self.components[only].sampling), 1),
            _ => (
                count([1, 1]),
                components.iter().map(|&at| self.components[at].sampling.iter().product::<usize>()).sum(),
            ),
        }
    }

    /// Whether a progressive picture's last scan has the codes for all its blocks.
    fn has_whole_last_scan(&self) -> Result<bool> {
        let Some(last) = self.scans.last() else { return Ok(false) };
        let (units, blocks_in_unit) = self.units(&last.components);
        if last.band.start == 0 {
            // Only a scan that refines the DC coefficients can come last, and that has one bit for each block.
            let skip = |bits: &mut Bits, units: Range<usize>| bits.skip(units.len() * blocks_in_unit);
            return Ok(last.each_interval(units, skip).is_some());
        }
        // How many bits a scan spends on a block depends on which coefficients the scans before it have made non-zero.
        let mut non_zero = try_vec(units)?;
        non_zero.resize(units, 0);
        let mut scans = self.scans.iter().filter(|scan| scan.band.start > 0 && scan.components == last.components);
        Ok(scans.all(|scan| {
            let codes = Codes::new(scan.table);
            scan.each_interval(units, |bits, units| scan.follow_ac(&codes, bits, &mut non_zero[units])).is_some()
        }))
    }
}

/// A Huffman table: for each value of the next `width` bits, the length of the code there and its symbol.
struct Codes {
    width: u32,
    entries: Vec<[u8; 2]>,
}

impl Codes {
    fn new(definition: &[u8]) -> Self {
        let (counts, symbols) = definition.split_at(definition.len().min(16));
        let width = counts.iter().rposition(|&count| count > 0).unwrap_or(0) as u32 + 1;
        let (mut entries, mut filled, mut symbols) = (vec![[0; 2]; 1 << width], 0, symbols.iter());
        for (len, &count) in (1..=width).zip(counts) {
            for &symbol in symbols.by_ref().take(count.into()) {
                let end = entries.len().min(filled + (1 << (width - len)));
                entries[filled..end].fill([len as u8, symbol]);
                filled = end;
            }
        }
        Self { width, entries }
    }
}

/// The data of one restart interval, without its stuffed bytes. Each method gives `None` past its end.
#[derive(Default)]
struct Bits {
    bytes: Vec<u8>,
    /// The bits of data. Zeros follow them, so that four bytes can be read from any place within.
    len: usize,
    used: usize,
}

impl Bits {
    fn peek(&self, count: u32) -> Option<u32> {
        let next = u32::from_be_bytes(*self.bytes.get(self.used / 8..)?.first_chunk()?) << (self.used % 8);
        Some(next.unbounded_shr(32 - count))
    }

    fn skip(&mut self, count: usize) -> Option<()> {
        self.used += count;
        (self.used <= self.len).then_some(())
    }

    /// The next symbol's halves: a run of zeros, and the bits of the value after them.
    fn symbol(&mut self, codes: &Codes) -> Option<(u32, usize)> {
        let [len @ 1..=16, symbol] = codes.entries[self.peek(codes.width)? as usize] else { return None };
        self.skip(len.into()).map(|()| ((symbol >> 4).into(), (symbol & 15).into()))
    }
}

impl Scan<'_> {
    /// Calls `follow` with the bits and the units of each restart interval.
    fn each_interval(&self, units: usize, mut follow: impl FnMut(&mut Bits, Range<usize>) -> Option<()>) -> Option<()> {
        let interval = if self.restart_interval == 0 { units.max(1) } else { self.restart_interval };
        let (mut rest, mut bits) = (self.data, Bits::default());
        for first in (0..units).step_by(interval) {
            bits.bytes.clear();
            bits.bytes.try_reserve(rest.len() + 4).ok()?;
            loop {
                let (plain, escape) = rest.split_at(memchr::memchr(0xff, rest).unwrap_or(rest.len()));
                bits.bytes.extend_from_slice(plain);
                rest = escape.get(2..).unwrap_or_default();
                match escape.get(1) {
                    Some(0) => bits.bytes.push(0xff),
                    Some(0xff) => rest = &escape[1..],
                    _ => break,
                }
            }
            (bits.len, bits.used) = (8 * bits.bytes.len(), 0);
            bits.bytes.extend([0; 4]);
            follow(&mut bits, first..units.min(first + interval))?;
        }
        Some(())
    }

    /// Goes through the AC codes of some blocks (G.1.2.2 and G.1.2.3), and marks the coefficients that become non-zero.
    fn follow_ac(&self, codes: &Codes, bits: &mut Bits, blocks: &mut [u64]) -> Option<()> {
        // A refining scan has a bit for each coefficient that is non-zero already, which its runs do not count.
        let corrections = |passed: u64| if self.refines { passed.count_ones() as usize } else { 0 };
        let mut ended_blocks = 0;
        for non_zero in blocks {
            let mut left = bits_of(self.band.clone());
            while ended_blocks == 0 && left != 0 {
                let (run, value_bits) = bits.symbol(codes)?;
                if value_bits == 0 && run < 15 {
                    ended_blocks = (1 << run) + bits.peek(run)?;
                    bits.skip(run as usize)?;
                    break;
                }
                let zeros = if self.refines { left & !*non_zero } else { left };
                let zeros = (0..run).fold(zeros, |zeros, _| zeros & zeros.wrapping_sub(1));
                let reached = zeros & zeros.wrapping_neg();
                let passed = left & (reached | reached.wrapping_sub(1));
                bits.skip(value_bits + corrections(passed & *non_zero))?;
                *non_zero |= if value_bits > 0 { reached } else { 0 };
                left &= !passed;
            }
            if ended_blocks > 0 {
                bits.skip(corrections(left & *non_zero))?;
                ended_blocks -= 1;
            }
        }
        Some(())
    }
}

/// Reads `file` up to the scan that completes its picture. What follows that holds no pixels.
pub(super) fn inspect(file: &[u8], most_scans: usize) -> Result<Extent> {
    let (mut picture, mut at) = (Picture::default(), 2);
    while !picture.is_finished() && picture.scans.len() <= most_scans {
        match next_marker(file, at).and_then(|marker| picture.read_segment(file, marker)) {
            Some(after) => at = after,
            None => break,
        }
    }
    Ok(match picture.coding {
        // A height of 0 is given after the scan.
        _ if picture.size[1] == 0 || picture.scans.len() > most_scans => Extent::Unknown,
        0xc0..=0xc2 | 0xc9 | 0xca if !picture.is_finished() => Extent::Short,
        0xc2 if !picture.has_whole_last_scan()? => Extent::Short,
        0xc0..=0xc2 => Extent::EndsAt(picture.end),
        // Arithmetic coding leaves out zeros at the end of its data, so only the end marker shows that all is there.
        _ => Extent::Unknown,
    })
}
