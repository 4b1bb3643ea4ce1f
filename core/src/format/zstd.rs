//! Zstandard (RFC 8878), from input that arrives in parts of any size. `ruzstd` decodes, and takes only whole blocks.

use alloc::{format, vec::Vec};

use ruzstd::{
    decoding::{BlockDecodingStrategy, FrameDecoder},
    io::Read,
};

use super::compression::{Advance, Decompressor, damaged};
use crate::{Error, Result};

const MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// A skippable frame's magic number and the size of its content.
const SKIPPABLE_HEADER_BYTES: usize = 8;
const BLOCK_HEADER_BYTES: usize = 3;
const CHECKSUM_BYTES: usize = 4;
/// In the descriptor that follows a frame's magic number.
const HAS_CHECKSUM: u8 = 1 << 2;
const IS_SINGLE_SEGMENT: u8 = 1 << 5;

fn is_skippable(start: &[u8]) -> bool {
    matches!(start, [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

/// Whether a file that has this `start` is in this format. pzstd begins its files with a skippable frame of four bytes.
pub(super) fn begins(start: &[u8]) -> bool {
    start.starts_with(&MAGIC) || (is_skippable(start) && start.get(12..16) == Some(&MAGIC))
}

fn undecodable(cause: impl core::fmt::Display) -> Error {
    damaged(&format!("{cause}"))
}

/// Any number of frames, one after another.
#[derive(Default)]
pub(super) struct Zstd {
    decoder: FrameDecoder,
    /// The descriptor of the frame that is being decoded.
    frame: Option<u8>,
    /// What has come of the next header or block.
    unit: Vec<u8>,
    /// What is left of a skippable frame.
    to_skip: usize,
}

impl Zstd {
    /// The bytes of the next header or block, as far as its first ones tell.
    fn unit_bytes(&self) -> usize {
        match (self.frame, &self.unit[..]) {
            (None, start) if is_skippable(start) => SKIPPABLE_HEADER_BYTES,
            (None, &[_, _, _, _, descriptor, ..]) => {
                let is_single = usize::from(descriptor & IS_SINGLE_SEGMENT != 0);
                let dictionary_id = [0, 1, 2, 4][usize::from(descriptor & 3)];
                let content_size = [is_single, 2, 4, 8][usize::from(descriptor >> 6)];
                MAGIC.len() + 1 + (1 - is_single) + dictionary_id + content_size
            }
            (None, _) => MAGIC.len() + 1,
            (Some(descriptor), &[low, middle, high, ..]) => {
                let header = u32::from_le_bytes([low, middle, high, 0]) as usize;
                let (is_last, repeats_one_byte) = (header & 1 == 1, (header >> 1) & 3 == 1);
                let checksum = if is_last && descriptor & HAS_CHECKSUM != 0 { CHECKSUM_BYTES } else { 0 };
                BLOCK_HEADER_BYTES + if repeats_one_byte { 1 } else { header >> 3 } + checksum
            }
            (Some(_), _) => BLOCK_HEADER_BYTES,
        }
    }

    fn decode_unit(&mut self) -> Result<()> {
        match (self.frame, &self.unit[..]) {
            (None, start @ &[.., a, b, c, d]) if is_skippable(start) => {
                self.to_skip = u32::from_le_bytes([a, b, c, d]) as usize
            }
            (None, header) => {
                self.decoder.reset(header).map_err(undecodable)?;
                self.frame = Some(header[MAGIC.len()]);
            }
            (Some(_), block) => {
                _ = self.decoder.decode_blocks(block, BlockDecodingStrategy::UptoBlocks(1)).map_err(undecodable)?
            }
        }
        self.unit.clear();
        Ok(())
    }
}

impl Decompressor for Zstd {
    fn decompress(&mut self, input: &[u8], output: &mut [u8]) -> Result<Advance> {
        if self.decoder.can_collect() > 0 {
            return Ok(Advance { read: 0, written: self.decoder.read(output).map_err(undecodable)? });
        }
        if self.frame.take_if(|_| self.decoder.is_finished()).is_some() {
            let stated = self.decoder.get_checksum_from_data();
            if stated.is_some() && stated != self.decoder.get_calculated_checksum() {
                return Err(damaged("its checksum does not match"));
            }
        }
        if self.to_skip > 0 {
            let read = self.to_skip.min(input.len());
            self.to_skip -= read;
            return Ok(Advance { read, written: 0 });
        }
        let read = (self.unit_bytes() - self.unit.len()).min(input.len());
        self.unit.extend_from_slice(&input[..read]);
        if self.unit.len() == self.unit_bytes() {
            self.decode_unit()?;
        }
        Ok(Advance { read, written: 0 })
    }

    fn is_complete(&self) -> bool {
        self.frame.is_none() && self.unit.is_empty() && self.to_skip == 0
    }
}
