//! Vorbis in Ogg pages, as RFC 3533 and the Vorbis I specification have them. Every page's checksum is compared.

use alloc::{format, vec::Vec};

use symphonia_codec_vorbis::VorbisDecoder;
use symphonia_core::{
    audio::{Audio, GenericAudioBufferRef},
    checksum::Crc32,
    codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions, well_known::CODEC_ID_VORBIS},
    io::Monitor,
    packet::PacketRef,
    units::{Duration, Timestamp},
};

use super::{Clip, Samples, cut_short, not_read, vorbis_setup::interleaves_channels};
use crate::{Result, ensure, error};

const HEADER_BYTES: usize = 27;
const IS_LAST: u8 = 4;
/// The packets before the sound: identification, comments, and the codebooks.
const HEADER_PACKETS: usize = 3;

struct Page<'a> {
    is_last: bool,
    /// The samples up to the end of the last packet that ends on it, if any does.
    position: Option<u64>,
    /// The stream's serial number, and the page's number in it.
    place: (u32, u32),
    /// A segment of under 255 bytes ends its packet.
    segments: &'a [u8],
    body: &'a [u8],
}

impl<'a> Page<'a> {
    /// Takes one from the start of `rest`.
    fn take(rest: &mut &'a [u8]) -> Result<Self> {
        let mut take = |len: usize| rest.split_off(..len).ok_or_else(|| cut_short("before the end of its last page"));
        let header = take(HEADER_BYTES)?;
        ensure!(header.starts_with(b"OggS"), Format, "it is damaged: something else lies where a page should");
        let segments = take(header[26].into())?;
        let body = take(segments.iter().map(|&len| usize::from(len)).sum())?;
        let word = |at: usize| u32::from_le_bytes([header[at], header[at + 1], header[at + 2], header[at + 3]]);
        let mut checksum = Crc32::new(0);
        [&header[..22], &[0; 4], &header[26..], segments, body]
            .into_iter()
            .for_each(|part| checksum.process_buf_bytes(part));
        ensure!(checksum.crc() == word(22), Format, "its page number {} is damaged", word(18));
        let position = Some(u64::from(word(10)) << 32 | u64::from(word(6))).filter(|&position| position != u64::MAX);
        Ok(Self { is_last: header[5] & IS_LAST != 0, position, place: (word(14), word(18)), segments, body })
    }
}

pub(super) struct Ogg<'a> {
    file: &'a [u8],
    rate: usize,
    channels: usize,
}

impl<'a> Ogg<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self> {
        match *Page::take(&mut &*file)?.body {
            // With more than two channels, the decoder's samples differ from those of libvorbis.
            [1, b'v', b'o', b'r', b'b', b'i', b's', _, _, _, _, 3..=255, ..] => {
                Err(error!(Format, "Ogg Vorbis with more than two channels is not read: convert it to WAV or FLAC"))
            }
            [1, b'v', b'o', b'r', b'b', b'i', b's', _, _, _, _, channels, a, b, c, d, ..] => {
                Ok(Self { file, rate: u32::from_le_bytes([a, b, c, d]) as usize, channels: channels.into() })
            }
            [b'O', b'p', b'u', b's', ..] => Err(not_read("Opus")),
            _ => Err(not_read("Ogg with another codec than Vorbis")),
        }
    }

    fn pages(&self) -> Result<Vec<Page<'a>>> {
        let (mut rest, mut pages) = (self.file, Vec::<Page<'a>>::new());
        let several = || error!(Format, "it holds several streams, of which only one would be read: save them apart");
        while pages.last().is_none_or(|page| !page.is_last) {
            let page = Page::take(&mut rest)?;
            match pages.last().map(|last| last.place) {
                Some((stream, _)) if stream != page.place.0 => return Err(several()),
                Some((_, number)) if page.place.1 != number.wrapping_add(1) => {
                    return Err(error!(Format, "the page after its number {number} is missing"));
                }
                _ => pages.push(page),
            }
        }
        if rest.starts_with(b"OggS") { Err(several()) } else { Ok(pages) }
    }
}

impl Clip for Ogg<'_> {
    fn format(&self) -> (usize, usize) {
        (self.rate, self.channels)
    }

    fn decode(&self, samples: &mut Samples) -> Result<()> {
        let pages = self.pages()?;
        let mut positions = pages.iter().filter_map(|page| page.position.filter(|&position| position > 0));
        let (first, last) = (positions.next().unwrap_or(0), positions.next_back());
        // A recording of a broadcast begins at a late position.
        samples.expect(last.map_or(first, |last| last.saturating_sub(first)))?;
        let (mut packet, mut headers, mut count, mut decoder) = (Vec::new(), Vec::new(), 0, None);
        // The position of the first sample that is decoded. It is below 0 where some are to be dropped.
        let mut origin = None;
        for Page { is_last, position, mut segments, mut body, .. } in pages {
            while let Some(&len) = segments.split_off_first() {
                packet.extend_from_slice(body.split_off(..usize::from(len)).unwrap_or_default());
                if len == u8::MAX {
                    continue;
                }
                count += 1;
                let damaged = |_| error!(Format, "its packet number {count} is damaged");
                match &mut decoder {
                    None if count == 2 => {}
                    None => headers.extend_from_slice(&packet),
                    Some(_) if packet.is_empty() => {}
                    Some(decoder) => {
                        let own = PacketRef::new(0, Timestamp::ZERO, Duration::ZERO, &packet);
                        if let GenericAudioBufferRef::F32(block) =
                            VorbisDecoder::decode_ref(decoder, &own).map_err(damaged)?
                        {
                            let plane = |channel| block.plane(channel).unwrap_or_default();
                            samples
                                .push(block.frames(), &mut |channel, target| target.copy_from_slice(plane(channel)))?;
                        }
                    }
                }
                if count == HEADER_PACKETS {
                    let mut parameters = AudioCodecParameters::new();
                    parameters.for_codec(CODEC_ID_VORBIS).with_extra_data(headers[..].into());
                    decoder =
                        Some(VorbisDecoder::try_new(&parameters, &AudioDecoderOptions::default()).map_err(damaged)?);
                    // Where channels are coded apart, the decoder lets one channel's data overwrite the next one's.
                    ensure!(
                        self.channels == 1 || interleaves_channels(&packet) == Some(true),
                        Format,
                        "Ogg Vorbis whose stereo channels are coded apart is not read: convert it to WAV or FLAC"
                    );
                }
                packet.clear();
            }
            let Some(position) = position.filter(|_| count > HEADER_PACKETS).map(i128::from) else { continue };
            let decoded = samples.len() as i128;
            // If the first page of sound is also the last, a lesser position cuts the end and not the start.
            let origin = *origin.get_or_insert(if is_last { 0 } else { position - decoded });
            ensure!(
                position - origin <= decoded,
                Format,
                "it is damaged: a page claims more than its {decoded} samples"
            );
            samples.trim((-origin).max(0) as usize, (position - origin.max(0)).max(0) as usize);
        }
        decoder.map(drop).ok_or_else(|| cut_short(&format!("after {count} of its {HEADER_PACKETS} headers")))
    }
}
