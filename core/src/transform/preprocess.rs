//! The steps that a Hugging Face `preprocessor_config.json` asks for.

use alloc::{string::String, vec::Vec};

use super::{
    CenterCrop, ChannelsFirst, CropOrPad, Interpolation, Log, MelNorm, MelScale, MelSpectrogram, Normalize, Resize,
    Rounding,
};
use crate::{
    Error, Result,
    definition::{Json, OneOrMore, OptionValue, Path, Sides},
    error,
    step::Step,
};

/// What one of transformers' processors does where its file is silent.
struct Processor {
    /// Its class's name, up to `ImageProcessor` or `FeatureExtractor`.
    name: &'static str,
    /// Pillow's number for the filter.
    resample: u64,
    side: usize,
    /// Whether that side, or one that stands alone in the file, is the shorter one. Otherwise it is a square's.
    keeps_shape: bool,
    crops: bool,
    /// The means and the deviations.
    moments: [[f64; 3]; 2],
}

const HALVES: [[f64; 3]; 2] = [[0.5; 3]; 2];
const OPENAI: [[f64; 3]; 2] = [[0.481_454_66, 0.457_827_5, 0.408_210_73], [0.268_629_54, 0.261_302_58, 0.275_777_11]];
const CROP_SIDE: usize = 224;
/// From this side up, ConvNeXt's processor squeezes the whole picture into its square.
const LEAST_UNCROPPED_SIDE: usize = 384;

/// The first stands for a file that names none, as those of the first ViT models do.
const PROCESSORS: [Processor; 8] = [
    Processor { name: "ViT", resample: 2, side: 224, keeps_shape: false, crops: false, moments: HALVES },
    Processor { name: "Beit", resample: 3, side: 224, keeps_shape: false, crops: false, moments: HALVES },
    Processor { name: "Bit", resample: 3, side: 224, keeps_shape: true, crops: true, moments: OPENAI },
    Processor { name: "CLIP", resample: 3, side: 224, keeps_shape: true, crops: true, moments: OPENAI },
    Processor { name: "ConvNext", resample: 3, side: 384, keeps_shape: true, crops: false, moments: HALVES },
    Processor { name: "DeiT", resample: 3, side: 256, keeps_shape: false, crops: true, moments: HALVES },
    Processor { name: "MobileNetV1", resample: 2, side: 256, keeps_shape: true, crops: true, moments: HALVES },
    Processor { name: "MobileNetV2", resample: 2, side: 256, keeps_shape: true, crops: true, moments: HALVES },
];

/// The keys of a file that have not been honoured yet.
struct Config<'a>(Vec<(&'a str, &'a Json)>);

fn cannot_honour(key: &str, value: &Json) -> Error {
    error!(Format, "preprocess cannot honour {}, which is {}", Json::String(key.into()).shown(), shown(value))
}

fn shown(value: &Json) -> String {
    if let Json::Object(_) = value { alloc::format!("{value}").chars().take(100).collect() } else { value.shown() }
}

impl<'a> Config<'a> {
    fn take(&mut self, key: &str) -> Option<&'a Json> {
        Some(self.0.remove(self.0.iter().position(|(own, _)| *own == key)?).1)
    }

    fn value<T: OptionValue>(&mut self, key: &str, usual: T) -> Result<T> {
        self.take(key).map_or(Ok(usual), |json| T::read(json, Path::Root(key)).map_err(|_| cannot_honour(key, json)))
    }

    /// The shorter side alone, or the height and the width.
    fn size(&mut self, key: &str, usual: usize, keeps_shape: bool) -> Result<Vec<usize>> {
        let lone = |side: usize| Vec::from_iter([side; 2].into_iter().skip(usize::from(keeps_shape)));
        let Some(json) = self.take(key) else { return Ok(lone(usual)) };
        let sides = |keys: &[&str]| {
            let Json::Object(entries) = json else { return None };
            let is_all = entries.iter().filter(|(_, side)| *side != Json::Null).count() == keys.len();
            keys.iter().map(|own| usize::read(json.get(own).filter(|_| is_all)?, Path::Root(key)).ok()).collect()
        };
        let listed = || Vec::read(json, Path::Root(key)).ok().filter(|sides| sides.len() == 2);
        let found =
            usize::read(json, Path::Root(key)).ok().map(lone).or_else(listed).or_else(|| sides(&["height", "width"]));
        found.or_else(|| sides(&["shortest_edge"]).filter(|_| key == "size")).ok_or_else(|| cannot_honour(key, json))
    }

    /// Gives `steps`, unless a key is left that would change the result. `changes_nothing` knows the processor's own.
    fn finish(self, steps: Vec<Step>, changes_nothing: impl Fn(&str, &Json) -> bool) -> Result<Vec<Step>> {
        let is_idle = |&(key, value): &(&str, &Json)| {
            let is_off = *value == Json::Bool(false) && key != "default_to_square";
            is_off || matches!(key, "processor_class" | "_processor_class") || changes_nothing(key, value)
        };
        match self.0.into_iter().find(|entry| !is_idle(entry)) {
            Some((key, value)) => Err(cannot_honour(key, value)),
            None => steps.into_iter().map(Step::checked).collect(),
        }
    }

    /// It is `None` where the file names none.
    fn processor(&mut self) -> Result<Option<&'static Processor>> {
        let named =
            ["image_processor_type", "feature_extractor_type"].map(|key| self.take(key).map(|name| (key, name)));
        let Some((key, json)) = named.into_iter().flatten().next() else { return Ok(None) };
        let class = String::read(json, Path::Root(key)).unwrap_or_default();
        let family =
            ["ImageProcessor", "FeatureExtractor"].into_iter().find_map(|word| Some(class.split_once(word)?.0));
        let found = PROCESSORS.iter().find(|processor| Some(processor.name) == family);
        let known = PROCESSORS.iter().map(|processor| processor.name).collect::<Vec<_>>().join(", ");
        found.map(Some).ok_or_else(|| {
            cannot_honour(key, json).followed_by(format_args!("it knows the processors of {known} and Whisper"))
        })
    }
}

/// The steps that give Whisper's `input_features`, from a waveform of one channel.
fn whisper(mut config: Config<'_>) -> Result<Vec<Step>> {
    let (rate, seconds): (usize, usize) = (config.value("sampling_rate", 16_000)?, config.value("chunk_length", 30)?);
    let spectrogram = MelSpectrogram {
        fft_size: config.value("n_fft", 400)?,
        hop: Some(config.value("hop_length", 160)?),
        mels: config.value("feature_size", 80)?,
        log: Log::Whisper,
        max_frequency: Some(8000.0),
        mel_scale: MelScale::Slaney,
        norm: MelNorm::Slaney,
        sample_rate: Some(rate),
        ..MelSpectrogram::new()
    };
    let padding =
        CropOrPad { fill: config.value("padding_value", 0.0)?, ..CropOrPad::new(rate.saturating_mul(seconds)) };
    // transformers computes the first three anew from the others.
    config.finish([padding.into(), spectrogram.into()].into(), |key, value| match (key, value) {
        ("n_samples" | "nb_max_frames" | "mel_filters" | "feature_extractor_type" | "return_attention_mask", _) => true,
        ("padding_side", Json::String(side)) => side == "right",
        _ => key == "dither" && *value == Json::Number(0.0),
    })
}

/// The steps that give the `pixel_values` of the processor that `config` describes, from RGB of `uint8`; or Whisper's features.
pub fn preprocess(config: &Json) -> Result<Vec<Step>> {
    let Json::Object(entries) = config else {
        return Err(error!(Format, "this is no preprocessor_config.json, since it is no object"));
    };
    let mut config =
        Config(entries.iter().filter(|(_, value)| *value != Json::Null).map(|(key, value)| (&**key, value)).collect());
    if config.0.contains(&("feature_extractor_type", &Json::String("WhisperFeatureExtractor".into()))) {
        return whisper(config);
    }
    let (named, mut steps) = (config.processor()?, Vec::<Step>::new());
    if named.is_none() && config.0.iter().all(|(key, _)| *key != "size") {
        return Err(error!(
            Format,
            "this is no preprocessor_config.json of pictures: it has neither image_processor_type nor size"
        ));
    }
    let usual = named.unwrap_or(&PROCESSORS[0]);
    let centre = |sides: &[usize]| {
        CenterCrop { size: Sides([sides[0], sides[sides.len() - 1]]), rounding: Rounding::Down }.into()
    };
    let interpolation = match config.value("resample", usual.resample)? {
        0 => Interpolation::Nearest,
        2 => Interpolation::ByRole,
        3 => Interpolation::Bicubic,
        other => return Err(cannot_honour("resample", &other.write())),
    };
    let size = config.size("size", usual.side, usual.keeps_shape)?;
    let kept_share = (usual.name == "ConvNext").then(|| config.value("crop_pct", 0.875)).transpose()?;
    let resize = |size: Vec<usize>| Resize { interpolation, ..Resize::new(size) }.into();
    match (config.value("do_resize", true)?, kept_share, &size[..]) {
        (false, ..) => {}
        (_, None, _) => steps.push(resize(size)),
        (_, Some(_), &[side]) if side >= LEAST_UNCROPPED_SIDE => steps.push(resize([side; 2].into())),
        (_, Some(share), &[side]) => steps.extend([resize([(side as f64 / share) as usize].into()), centre(&size)]),
        _ => return Err(cannot_honour("size", &size.write())),
    }
    // A file that crops is not ViT's, so without a name it does not say what its size means.
    if named.is_some() {
        let size = config.size("crop_size", CROP_SIDE, false)?;
        steps.extend(config.value("do_center_crop", usual.crops)?.then(|| centre(&size)));
    }
    let mut normalize = Normalize::new();
    let scale = config.value("rescale_factor", 1.0 / 255.0)?;
    if config.value("do_rescale", true)? {
        normalize.scale = scale.into();
    }
    let [mean, std] = usual.moments.map(|values| OneOrMore(values.into()));
    let moments = (config.value("image_mean", mean)?, config.value("image_std", std)?);
    if config.value("do_normalize", true)? {
        (normalize.mean, normalize.std) = moments;
    }
    steps.extend([normalize.into(), ChannelsFirst::new().into()]);
    config.finish(steps, |key, value| match (key, value) {
        ("default_to_square", Json::Bool(is_square)) => *is_square != usual.keeps_shape,
        ("data_format", Json::String(format)) => format == "channels_first",
        _ => matches!(key, "_valid_processor_keys" | "do_convert_rgb" | "disable_grouping"),
    })
}
