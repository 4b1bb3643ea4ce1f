//! WAV and RF64, with whole numbers, floats, or the telephone's A-law and µ-law.

use alloc::format;

use super::{Clip, Samples, cut_short, not_read};
use crate::{Result, ensure, error, simd};

/// The `wFormatTag`s. With the last, the real one begins the GUID at byte 24 of the chunk.
const PCM: u16 = 1;
const FLOAT: u16 = 3;
const A_LAW: u16 = 6;
const MU_LAW: u16 = 7;
const EXTENSIBLE: u16 = 0xfffe;
/// The scale of a sample that fills the top of 32 bits.
const UNIT: f32 = 1.0 / 2_147_483_648.0;
/// So many samples are converted at a time, which keeps them in the cache while their channels are mixed.
const BLOCK_SAMPLES: usize = 4096;

pub(super) struct Wav<'a> {
    tag: u16,
    rate: usize,
    channels: usize,
    sample_bytes: usize,
    data: &'a [u8],
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Whether a writer that could not go back, as to a pipe, has left this in place of a length: about 2³¹ as SoX, eSpeak
/// and arecord do, or about 2³² as FFmpeg does.
fn is_placeholder(len: u64) -> bool {
    matches!(len, 0x7ffe_0000..=0x8000_0040 | 0xffff_ff00..=0xffff_ffff)
}

/// Whether these bytes after the stated end of the samples are something else: a chunk, a tag, text, or padding.
fn is_trailer(rest: &[u8]) -> bool {
    let is_chunk = rest.len() >= 8
        && rest[..4].iter().all(|letter| (b' '..=b'~').contains(letter))
        && number(&rest[4..8]) <= rest.len() as u64;
    is_chunk
        || [&b"TAG"[..], b"ID3", b"APETAGEX"].iter().any(|tag| rest.starts_with(tag))
        || rest.starts_with(b"LIST")
        || rest.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
        || rest.iter().all(|&byte| byte == rest[0])
}

impl<'a> Wav<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self> {
        let (mut rest, mut format, mut long_len) = (&file[12..], None, None);
        loop {
            let (header, content) = rest.split_at_checked(8).ok_or_else(|| cut_short("before its samples"))?;
            let len = number(&header[4..]);
            match &header[..4] {
                b"fmt " => format = content.get(..len as usize).filter(|format| format.len() >= 16),
                b"ds64" => long_len = content.get(8..16).map(number),
                b"data" => {
                    let format = format.ok_or_else(|| error!(Format, "it has no format chunk before its samples"))?;
                    let ends_riff = number(&file[4..8]) + 8 <= (file.len() - content.len()) as u64 + len + 1;
                    return Self::new(format, content, long_len.unwrap_or(len), ends_riff);
                }
                _ => {}
            }
            rest = usize::try_from(len + len % 2).ok().and_then(|len| content.get(len..)).unwrap_or_default();
        }
    }

    /// `content` is all that follows the header of the chunk of samples. `ends_riff` says that the file claims nothing after those.
    fn new(format: &[u8], content: &'a [u8], stated: u64, ends_riff: bool) -> Result<Self> {
        let [tag, channels, frame_bytes] = [0, 2, 12].map(|at| number(&format[at..at + 2]) as usize);
        let tag = if tag as u16 == EXTENSIBLE { format.get(24..26).map_or(0, number) as u16 } else { tag as u16 };
        let (bits, sample_bytes) = (number(&format[14..16]) as usize, frame_bytes / channels.max(1));
        if !matches!((tag, sample_bytes), (PCM, 1..=4) | (FLOAT, 4 | 8) | (A_LAW | MU_LAW, 1)) {
            return Err(not_read(&format!("WAV with the format tag {tag} and {bits} bits")));
        }
        ensure!(
            frame_bytes == channels * bits.div_ceil(8),
            Format,
            "its header is damaged: {channels} channels of {bits} bits do not take {frame_bytes} bytes"
        );
        let len = match usize::try_from(stated).ok().and_then(|stated| content.get(stated..)) {
            // A writer that stops before it has gone back leaves a length of 0, or that of its first block.
            Some(rest) if (stated == 0 || ends_riff) && !is_trailer(&rest[rest.len().min(stated as usize % 2)..]) => {
                ensure!(
                    rest.len() as u64 >= stated,
                    Format,
                    "its header states {stated} bytes of samples, and {} more follow that may or may not be sound: save it again",
                    rest.len()
                );
                content.len()
            }
            Some(_) => stated as usize,
            None if is_placeholder(stated) => content.len(),
            None => return Err(cut_short(&format!("after {} of its {stated} bytes of samples", content.len()))),
        };
        let (rate, data) = (number(&format[4..8]) as usize, &content[..len - len % frame_bytes]);
        Ok(Self { tag, rate, channels, sample_bytes, data })
    }

    #[inline(always)]
    fn convert<const BYTES: usize>(&self, source: &[u8], target: &mut [f32], level: impl Fn([u8; BYTES]) -> f32) {
        let samples = source.as_chunks::<BYTES>().0.iter().step_by(self.channels);
        target.iter_mut().zip(samples).for_each(|(target, &sample)| *target = level(sample));
    }
}

/// The two laws of ITU-T G.711, on a scale of 16 bits.
fn from_a_law(byte: u8) -> i32 {
    let (code, step) = (byte ^ 0x55, i32::from((byte ^ 0x55) & 15) << 4);
    let size = if let segment @ 1.. = code >> 4 & 7 { (step + 0x108) << (segment - 1) } else { step + 8 };
    if code >= 0x80 { size } else { -size }
}

fn from_mu_law(byte: u8) -> i32 {
    let size = (((i32::from(!byte & 15) << 3) + 0x84) << (!byte >> 4 & 7)) - 0x84;
    if byte >= 0x80 { size } else { -size }
}

impl Clip for Wav<'_> {
    fn format(&self) -> (usize, usize) {
        (self.rate, self.channels)
    }

    fn decode(&self, samples: &mut Samples) -> Result<()> {
        let frame_bytes = self.channels * self.sample_bytes;
        samples.expect((self.data.len() / frame_bytes) as u64)?;
        self.data.chunks(BLOCK_SAMPLES * frame_bytes).try_for_each(|block| {
            samples.push(block.len() / frame_bytes, &mut |channel, target| {
                let (source, whole) =
                    (&block[channel * self.sample_bytes..], |bytes| i32::from_le_bytes(bytes) as f32 * UNIT);
                match (self.tag, self.sample_bytes) {
                    // This is what nearly all speech is stored as.
                    (PCM, 2) if self.channels == 1 => simd::widest(
                        #[inline(always)]
                        || {
                            let pairs = target.iter_mut().zip(source.as_chunks().0);
                            pairs
                                .for_each(|(target, &sample)| *target = f32::from(i16::from_le_bytes(sample)) / 32768.0)
                        },
                    ),
                    (PCM, 1) => self.convert(source, target, |[a]| whole([0, 0, 0, a ^ 0x80])),
                    (PCM, 2) => self.convert(source, target, |[a, b]| whole([0, 0, a, b])),
                    (PCM, 3) => self.convert(source, target, |[a, b, c]| whole([0, a, b, c])),
                    (PCM, _) => self.convert(source, target, whole),
                    (FLOAT, 4) => self.convert(source, target, f32::from_le_bytes),
                    (FLOAT, _) => self
                        .convert(source, target, |bytes| crate::tensor::Element::from_f64(f64::from_le_bytes(bytes))),
                    (A_LAW, _) => self.convert(source, target, |[a]| from_a_law(a) as f32 / 32768.0),
                    _ => self.convert(source, target, |[a]| from_mu_law(a) as f32 / 32768.0),
                }
            })
        })
    }
}
