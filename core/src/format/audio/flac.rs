//! FLAC, as RFC 9639 has it. Every frame's checksum is compared.

use alloc::format;

use symphonia_bundle_flac::FlacDecoder;
use symphonia_core::{
    audio::{Audio, GenericAudioBufferRef},
    checksum::Crc16Ansi,
    codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions, well_known::CODEC_ID_FLAC},
    io::Monitor,
    packet::PacketRef,
    units::{Duration, Timestamp},
};

use super::{Clip, Samples, cut_short, not_read};
use crate::{Result, ensure, error, simd};

const STREAM_INFO_BYTES: usize = 34;
/// A header, a subframe's first byte, and the checksum.
const LEAST_FRAME_BYTES: usize = 9;
/// A frame's content may by chance look like its end, but hardly twice.
const MOST_TRIES: usize = 2;

pub(super) struct Flac<'a> {
    info: &'a [u8],
    rate: usize,
    channels: usize,
    bits: u64,
    /// The samples in each channel, or 0 if the encoder did not know them.
    len: u64,
    frames: &'a [u8],
}

impl<'a> Flac<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self> {
        let (mut rest, lack) = (&file[4..], || cut_short("within its metadata"));
        let info = rest.get(4..4 + STREAM_INFO_BYTES).ok_or_else(lack)?;
        ensure!(rest[0] & 0x7f == 0, Format, "it is damaged: its first block is not STREAMINFO");
        loop {
            let (&[kind, a, b, c], content) = rest.split_first_chunk().ok_or_else(lack)?;
            rest = content.get(u32::from_be_bytes([0, a, b, c]) as usize..).ok_or_else(lack)?;
            if kind >= 0x80 {
                break;
            }
        }
        let word = info[10..18].iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let (rate, channels) = ((word >> 44) as usize, (word >> 41 & 7) as usize + 1);
        Ok(Self { info, rate, channels, bits: (word >> 36 & 31) + 1, len: word & ((1 << 36) - 1), frames: rest })
    }
}

/// The lengths that the frame at the start of `frames` may have, since no header states that. Its checksum must fit, and
/// a like header or the end of the file must follow it.
fn frame_lengths(frames: &[u8]) -> impl Iterator<Item = usize> {
    let is_alike = |next: &[u8]| next.len() > 3 && next[1] == frames[1] && (next[2] ^ frames[2]) & 15 == 0;
    let headers = memchr::memchr_iter(0xff, frames).filter(move |&at| is_alike(&frames[at..]));
    let untagged = nanomp3::strip_trailing_tags(frames).len();
    let (mut checksum, mut summed) = (Crc16Ansi::new(0), 0);
    let ends = headers.filter(move |&at| at < untagged).chain([untagged, frames.len()]);
    ends.filter(|&end| end >= LEAST_FRAME_BYTES).filter(move |&end| {
        checksum.process_buf_bytes(&frames[core::mem::replace(&mut summed, end)..end]);
        checksum.crc() == 0
    })
}

impl Clip for Flac<'_> {
    fn format(&self) -> (usize, usize) {
        (self.rate, self.channels)
    }

    fn decode(&self, samples: &mut Samples) -> Result<()> {
        samples.expect(self.len)?;
        let mut parameters = AudioCodecParameters::new();
        parameters.for_codec(CODEC_ID_FLAC).with_extra_data(self.info.into());
        let decoder = FlacDecoder::try_new(&parameters, &AudioDecoderOptions::default());
        let (mut decoder, mut rest) = (decoder.map_err(|_| error!(Format, "its STREAMINFO is damaged"))?, self.frames);
        while !nanomp3::strip_trailing_tags(rest).is_empty() {
            let done = samples.len();
            let damaged = || error!(Format, "the file is damaged or cut short after {done} samples");
            let &[0xff, 0xf8 | 0xf9, _, layout, ..] = rest else { return Err(damaged()) };
            // From 8 on, one of two channels is their difference, which has one bit more than the decoder takes.
            let (channels, has_difference) =
                if layout >> 4 < 8 { (usize::from(layout >> 4) + 1, false) } else { (2, true) };
            if has_difference && (self.bits == 32 || layout >> 1 & 7 == 7) {
                return Err(not_read("FLAC of 32 bits in joint stereo"));
            }
            let decodes = |&len: &usize| {
                decoder.decode_ref(&PacketRef::new(0, Timestamp::ZERO, Duration::ZERO, &rest[..len])).is_ok()
            };
            let len = frame_lengths(rest).take(MOST_TRIES).find(decodes).filter(|_| channels == self.channels);
            let (Some(len), GenericAudioBufferRef::S32(block)) = (len, decoder.last_decoded()) else {
                return Err(damaged());
            };
            samples.push(block.frames(), &mut |channel, target| {
                let pairs = target.iter_mut().zip(block.plane(channel).unwrap_or_default());
                simd::widest(
                    #[inline(always)]
                    || pairs.for_each(|(target, &sample)| *target = sample as f32 / 2_147_483_648.0),
                );
            })?;
            rest = &rest[len..];
        }
        match samples.len() as u64 {
            found if self.len == 0 || found == self.len => Ok(()),
            found if found < self.len => Err(cut_short(&format!("after {found} of its {} samples", self.len))),
            found => Err(error!(Format, "it is damaged: it has {found} samples, but its header says {}", self.len)),
        }
    }
}
