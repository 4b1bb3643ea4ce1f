//! Sound files, known by their content.
//!
//! The codecs are other people's, but the containers are read here. The crates' own readers pass over what is damaged or
//! missing, as a player should, and that would shorten a clip without a word.

mod flac;
mod mp3;
mod ogg;
mod reader;
mod samples;
mod vorbis_setup;
mod wav;

use alloc::{format, string::String, sync::Arc};

pub use reader::FromAudio;
use samples::Samples;

use super::{
    AudioChannels,
    impostors::{glimpse, refuse_impostor},
};
use crate::{
    Error, Result,
    definition::definition,
    error,
    random::Key,
    schema::{FieldSchema, Role, VARIES},
    step::{Binding, Kernel, Listed, Step, StepDefinition},
    tensor::{DType, LazyTensor},
    transform::{Lowpass, RateChange, check_rate},
};

definition! {
    /// Turns a file's bytes into a waveform of `float32`.
    pub(crate) struct DecodeAudio as "decodeAudio" (
        /// The samples a second that it gives.
        sample_rate: usize,
        /// The channels that it gives.
        channels: AudioChannels,
    ) {
        /// The clip that has shown the rate, if the user has set none. A clip of another rate is then refused, and not resampled.
        model: Option<String> = None,
    }
}

/// A file whose header has been read.
trait Clip {
    /// Its samples a second, and its channels.
    fn format(&self) -> (usize, usize);

    /// Gives all its samples to `samples`, or fails.
    fn decode(&self, samples: &mut Samples) -> Result<()>;
}

/// Calls `read` with the clip in `file`.
fn open<T>(file: &[u8], read: impl FnOnce(&dyn Clip) -> Result<T>) -> Result<T> {
    let read = |clip: &dyn Clip| {
        let checked = check_rate("its sample rate", Some(clip.format().0));
        checked.map_err(|error| error.with_kind(crate::ErrorKind::Format)).and_then(|()| read(clip))
    };
    // Taggers put ID3 before FLAC as well as before MP3, and some leave several tags, or zeros after one.
    let mut content = file;
    while let tag @ 1.. = nanomp3::id3v2_len(content) {
        content = content.get(tag..).ok_or_else(|| cut_short("within its ID3 tag"))?;
    }
    let content = &content[content.iter().take_while(|&&byte| byte == 0).count()..];
    match content {
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'A', b'V', b'E', ..]
        | [b'R', b'F', b'6', b'4', _, _, _, _, b'W', b'A', b'V', b'E', ..] => read(&wav::Wav::open(content)?),
        [b'f', b'L', b'a', b'C', ..] => read(&flac::Flac::open(content)?),
        [b'O', b'g', b'g', b'S', ..] => read(&ogg::Ogg::open(content)?),
        _ if let Some(clip) = mp3::Mp3::open(content) => read(&clip),
        _ => refuse_impostor(file).and_then(|()| Err(foreign(file, content))),
    }
}

fn cut_short(place: &str) -> Error {
    error!(Format, "the file is cut short {place}")
}

fn not_read(format: &str) -> Error {
    error!(Format, "this sound is {format}, which is not read: convert it to WAV, FLAC, MP3 or Ogg Vorbis")
}

/// `content` is what follows any tags.
fn foreign(file: &[u8], content: &[u8]) -> Error {
    not_read(match (file, content) {
        ([], _) => return error!(Format, "the file is empty"),
        ([_, _, _, _, b'f', b't', b'y', b'p', ..], _) => "MP4 or M4A",
        ([0x1a, 0x45, 0xdf, 0xa3, ..], _) => "WebM or Matroska",
        ([b'F', b'O', b'R', b'M', ..], _) => "AIFF",
        ([b'N', b'I', b'S', b'T', ..], _) => "NIST SPHERE",
        ([b'R', b'I', b'F', b'X', ..], _) => "big-endian WAV",
        (_, [0xff, 0xf0 | 0xf1 | 0xf8 | 0xf9, ..]) => "AAC",
        _ => return error!(Format, "this is no WAV, FLAC, MP3 or Ogg Vorbis file: it starts with {}", glimpse(file)),
    })
}

fn mixed_rates((name, rate): (&str, usize), (other, other_rate): (&str, usize)) -> Error {
    error!(
        InvalidData,
        [sample_rate],
        "{name} has {rate} samples a second, but {other} has {other_rate}: set {sample_rate} to resample all clips to one rate"
    )
}

/// Learns a field's sample rate from a few of its clips, where the user has set none.
pub(super) struct RateProbe {
    asked: Option<usize>,
    /// The name and the rate of the first clip, and of one that differs from it.
    found: [Option<(String, usize)>; 2],
    /// Why the first clip that could not be read was refused.
    refusal: Option<Error>,
}

impl RateProbe {
    pub fn new(asked: Option<usize>) -> Result<Self> {
        check_rate(&format!("{}", crate::message::OptionName("sample_rate")), asked)?;
        Ok(Self { asked, found: [None, None], refusal: None })
    }

    pub fn needs_clips(&self) -> bool {
        self.asked.is_none()
    }

    /// A damaged clip has no say, and fails when its batch comes.
    pub fn look(&mut self, name: &str, file: &[u8]) {
        match (open(file, |clip| Ok(clip.format().0)), &mut self.found) {
            (Ok(rate), [first @ None, _]) => *first = Some((name.into(), rate)),
            (Ok(rate), [Some((_, usual)), other @ None]) if rate != *usual => *other = Some((name.into(), rate)),
            (Ok(_), _) => {}
            (Err(error), _) => _ = self.refusal.get_or_insert_with(|| error.within(format_args!("{name}"))),
        }
    }

    /// How the field called `name` is stored and decoded.
    pub fn finish(self, name: &str, channels: AudioChannels) -> Result<(FieldSchema, Step)> {
        let (rate, model) = match (self.asked, self.found) {
            (Some(asked), _) => (asked, None),
            (_, [Some((first, rate)), None]) => (rate, Some(first)),
            (_, [Some(first), Some(other)]) => return Err(mixed_rates((&first.0, first.1), (&other.0, other.1))),
            _ => {
                let refusal = self.refusal.unwrap_or_else(|| error!(Format, "\"{name}\" has no clip that can be read"));
                let option = crate::message::OptionName("sample_rate");
                return Err(
                    refusal.followed_by(format_args!("no other clip that was tried shows the rate, so set {option}"))
                );
            }
        };
        let stored = FieldSchema { read_role: Some(Role::Audio), ..FieldSchema::raw(name) };
        Ok((stored, DecodeAudio { model, ..DecodeAudio::new(rate, channels) }.into()))
    }
}

impl StepDefinition for DecodeAudio {
    const IS_HEAVY: bool = true;

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each(&mut |Listed { schema, .. }| {
            schema.shape = match self.channels {
                AudioChannels::Count(1) => [VARIES].into(),
                AudioChannels::Count(count) => [count, VARIES].into(),
                AudioChannels::Stored => [VARIES; 2].into(),
            };
            (schema.dtype, schema.sample_rate) = (DType::Float32, Some(self.sample_rate));
            Ok(Some(Arc::new(self.clone())))
        })
    }
}

impl Kernel for DecodeAudio {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        let mut rates = [self.sample_rate; 2];
        tensor.decode(|file, target| {
            open(file, |clip| {
                let (rate, channels) = clip.format();
                if let Some(model) = self.model.as_deref().filter(|_| rate != self.sample_rate) {
                    return Err(mixed_rates(("it", rate), (model, self.sample_rate)));
                }
                rates[0] = rate;
                let mut samples = Samples::new(channels, self.channels, core::mem::take(target))?;
                clip.decode(&mut samples)?;
                samples.finish(target).map(|view| (view, None))
            })
        })?;
        RateChange { rates, lowpass: Lowpass::SHARP }.resample(tensor)
    }
}
