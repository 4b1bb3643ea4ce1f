//! MPEG audio of layer III. Its frames have no checksum, so only damage to their headers and lengths shows.

use alloc::{boxed::Box, format, vec};

use nanomp3::{DecodeError, Decoder, MAX_SAMPLES_PER_FRAME, VbrTag};

use super::{Clip, Samples, cut_short};
use crate::{Result, ensure, error};

/// The kilobits a second, for MPEG-1 and for the later versions.
const BITRATES: [[u16; 14]; 2] = [
    [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
    [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
];
/// A decoder's output lags by so many samples, beside the delay that the encoder states.
const DECODER_DELAY: usize = 529;

#[derive(Clone, Copy)]
struct Header {
    rate: usize,
    channels: usize,
    samples: usize,
    bytes: usize,
}

impl Header {
    fn at_start_of(bytes: &[u8]) -> Option<Self> {
        let &[0xff, kind @ 0xe0..=0xff, rates, mode, ..] = bytes else { return None };
        let halvings = [Some(2), None, Some(1), Some(0)][usize::from(kind >> 3 & 3)].filter(|_| kind >> 1 & 3 == 1)?;
        let rate = [44_100, 48_000, 32_000].get(usize::from(rates >> 2 & 3))? >> halvings;
        let bitrate = *BITRATES[usize::from(halvings > 0)].get(usize::from(rates >> 4).checked_sub(1)?)?;
        let samples = if halvings > 0 { 576 } else { 1152 };
        let bytes = samples * 125 * usize::from(bitrate) / rate + usize::from(rates >> 1 & 1);
        Some(Self { rate, channels: if mode >> 6 == 3 { 1 } else { 2 }, samples, bytes })
    }
}

pub(super) struct Mp3<'a> {
    first: Header,
    frames: &'a [u8],
}

impl<'a> Mp3<'a> {
    pub fn open(content: &'a [u8]) -> Option<Self> {
        let frames = nanomp3::strip_trailing_tags(content);
        Some(Self { first: Header::at_start_of(frames)?, frames })
    }

    /// How many frames there are, if they follow each other up to the end or to something that has no more of them.
    fn count(&self) -> Result<usize> {
        let (mut rest, mut count) = (self.frames, 0);
        while let Some(Header { rate, channels, bytes, .. }) = Header::at_start_of(rest) {
            ensure!((rate, channels) == self.format(), Format, "its rate or its channels change after {count} frames");
            rest = rest.get(bytes..).ok_or_else(|| cut_short(&format!("within its frame number {count}")))?;
            count += 1;
        }
        let has_more = nanomp3::frames(rest).next().is_some() || matches!(rest, [0xff] | [0xff, 0xe0..=0xff, ..]);
        ensure!(!has_more, Format, "the file is damaged or cut short after {count} frames");
        Ok(count)
    }
}

impl Clip for Mp3<'_> {
    fn format(&self) -> (usize, usize) {
        (self.first.rate, self.first.channels)
    }

    fn decode(&self, samples: &mut Samples) -> Result<()> {
        let (mut count, mut rest, Header { channels, samples: each, bytes, .. }) =
            (self.count()?, self.frames, self.first);
        // Most encoders make their first frame a note of the others' number, and of the silence that they have added.
        if let Some(VbrTag { frames, encoder_delay_padding }) = VbrTag::parse(&rest[..bytes]) {
            (count, rest) = (count - 1, &rest[bytes..]);
            let stated = frames.map_or(count, |frames| frames as usize);
            // Some count that first frame too.
            if stated > count + 1 || (stated > count && encoder_delay_padding.is_some()) {
                return Err(cut_short(&format!("after {count} of its {stated} frames")));
            }
            if let Some((delay, padding)) = encoder_delay_padding {
                let kept = count.saturating_mul(each).saturating_sub(usize::from(delay + padding));
                samples.trim(usize::from(delay) + DECODER_DELAY, kept);
            }
        }
        samples.expect(count as u64 * each as u64)?;
        let (mut decoder, mut block, mut has_begun) =
            (Box::new(Decoder::new()), vec![0f32; MAX_SAMPLES_PER_FRAME], false);
        for number in 0..count {
            let frame;
            (frame, rest) = rest.split_at(Header::at_start_of(rest).map_or(0, |header| header.bytes));
            match decoder.decode(frame, &mut block).1 {
                Ok(_) => has_begun = true,
                // A file that was cut out of a longer one begins with frames whose bits lay in earlier ones.
                Err(DecodeError::ReservoirUnavailable(_)) if !has_begun => {}
                Err(_) => return Err(error!(Format, "its frame number {number} is damaged")),
            }
            samples.push(each, &mut |channel, target| {
                target
                    .iter_mut()
                    .zip(block[channel..].iter().step_by(channels))
                    .for_each(|(target, sample)| *target = *sample);
            })?;
        }
        Ok(())
    }
}
