//! Where patches start.

use alloc::{string::String, vec, vec::Vec};

use crate::{
    Result,
    definition::{Definition, Json, Kind, OptionValue, Path, definition},
    ensure, error,
    error::try_vec,
    random::Random,
    tensor::widened,
    tensor::{Buffer, View},
};

/// How a patch's centre is drawn, among those whose patch fits. The centre is the start plus half the size, rounded down.
#[derive(Clone, Debug, Default)]
pub enum PatchSampler {
    /// All alike.
    #[default]
    Uniform,
    /// In proportion to the values of this field.
    Weighted(String),
    /// By this field's labels, each with its share. With no shares, all voxels above 0 alike.
    Label(String, Vec<(f64, f64)>),
}

definition! {
    /// Draws centres by their labels.
    struct ByLabel as "label" (
        /// The field that holds them.
        label: String,
    ) {
        /// A share for each label's value.
        probabilities: Option<Vec<(String, f64)>> = None,
    }
}

definition! {
    /// Draws centres by their weights.
    struct ByWeights as "weights" (
        /// The field that holds them.
        weights: String,
    ) {}
}

impl OptionValue for PatchSampler {
    const KIND: Kind = Kind::Named("PatchSampler");

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        match json {
            Json::String(name) if name == "uniform" => Ok(Self::Uniform),
            _ if json.get("label").is_some() => {
                let ByLabel { label, probabilities } = ByLabel::read(json, path)?;
                let Some(given) = probabilities else { return Ok(Self::Label(label, Vec::new())) };
                let shares =
                    given.iter().map(|(value, share)| Some((value.parse().ok()?, *share))).collect::<Option<Vec<_>>>();
                let refusal =
                    || Path::Key(&path, "probabilities").refusal(&given.write(), "a share for each label's value");
                shares.filter(|shares| !shares.is_empty()).map(|shares| Self::Label(label, shares)).ok_or_else(refusal)
            }
            _ if json.get("weights").is_some() => Ok(Self::Weighted(ByWeights::read(json, path)?.weights)),
            _ => Err(path.refusal(json, "\"uniform\", { label, probabilities } or { weights }")),
        }
    }

    fn write(&self) -> Json {
        match self {
            Self::Uniform => Json::String("uniform".into()),
            Self::Weighted(name) => Json::named("weights", name.write()),
            Self::Label(name, shares) if shares.is_empty() => Json::named("label", name.write()),
            Self::Label(name, shares) => {
                let shares = shares.iter().map(|(label, share)| (alloc::format!("{label}"), *share)).collect();
                ByLabel { label: name.clone(), probabilities: Some(shares) }.write()
            }
        }
    }
}

/// Reads a map of one channel along x, which is the order of a file.
struct Lines<'a> {
    source: &'a [u8],
    line: Buffer,
    values: Vec<f64>,
}

impl Lines<'_> {
    fn count(view: &View) -> usize {
        view.shape()[2] * view.shape()[3]
    }

    fn get(&mut self, view: &View, number: usize) -> Result<&[f64]> {
        let mut line = view.clone();
        line.narrow(2, number % view.shape()[2], 1);
        line.narrow(3, number / view.shape()[2], 1);
        self.line.resize(line.bytes())?;
        line.copy(self.source, &mut self.line);
        self.values.clear();
        widened(&self.line, view.dtype(), |values| self.values.extend_from_slice(values));
        Ok(&self.values)
    }

    /// The first value that has a fraction, and is none of the `labels`.
    fn stray_fraction(&mut self, view: &View, labels: &[(f64, f64)]) -> Result<Option<f64>> {
        let is_stray = |value: &f64| {
            *value != *value as i64 as f64 && value.is_finite() && labels.iter().all(|(label, _)| label != value)
        };
        for number in 0..Self::count(view) {
            if let Some(value) = self.get(view, number)?.iter().copied().find(is_stray) {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    fn census(&mut self, view: &View, labels: &[(f64, f64)]) -> Result<Vec<usize>> {
        let mut counts = vec![0; labels.len()];
        for number in 0..Self::count(view) {
            let values = self.get(view, number)?;
            for (count, (label, _)) in counts.iter_mut().zip(labels) {
                *count += values.iter().filter(|value| *value == label).count();
            }
        }
        Ok(counts)
    }
}

impl PatchSampler {
    pub(super) fn field(&self) -> Option<&str> {
        match self {
            Self::Uniform => None,
            Self::Weighted(name) | Self::Label(name, _) => Some(name),
        }
    }

    /// The field whose labels it goes by.
    pub(super) fn labels(&self) -> Option<&str> {
        if let Self::Label(name, _) = self { Some(name) } else { None }
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self::Label(_, shares) = self else { return Ok(()) };
        let is_valid = shares.iter().all(|(_, share)| (0.0..f64::INFINITY).contains(share))
            && shares.iter().any(|(_, share)| *share > 0.0);
        ensure!(
            shares.is_empty() || is_valid,
            InvalidOption,
            "the sampler's probabilities must not be negative, or all 0"
        );
        Ok(())
    }

    pub(super) fn check_channels(&self, name: &str, channels: usize) -> Result<()> {
        let is_fit = channels == 1 || self.field() != Some(name);
        ensure!(is_fit, InvalidData, "the sampler needs one channel, but \"{name}\" has {channels}");
        Ok(())
    }

    /// The starts of `count` patches in a volume of `size`.
    pub(super) fn uniform(size: [usize; 3], patch: [usize; 3], count: u64, random: &mut Random) -> Vec<[usize; 3]> {
        (0..count).map(|_| [0, 1, 2].map(|axis| random.below((size[axis] - patch[axis] + 1) as u64) as usize)).collect()
    }

    /// The same, by the values of the sampler's field.
    pub(super) fn by_map(
        &self,
        (source, map): (&[u8], &View),
        patch: [usize; 3],
        count: u64,
        random: &mut Random,
    ) -> Result<Vec<[usize; 3]>> {
        let (name, mut centres) = (self.field().unwrap_or_default(), map.clone());
        self.check_channels(name, map.shape()[0])?;
        (0..3).for_each(|axis| centres.narrow(1 + axis, patch[axis] / 2, map.shape()[1 + axis] - patch[axis] + 1));
        let mut lines = Lines { source, line: Buffer::default(), values: Vec::new() };
        let edge = "so near the edge that no patch can be centred there: pad the volume, or use smaller patches";
        let mut shares = if let Self::Label(_, shares) = self { shares.clone() } else { Vec::new() };
        // A label that reads as 0.99998 would match no share, and every patch would land on the background.
        if !shares.is_empty()
            && map.dtype().is_float()
            && let Some(value) = lines.stray_fraction(&centres, &shares)?
        {
            return Err(error!(
                InvalidData,
                "\"{name}\" has the value {value}, but the sampler's labels must be whole numbers: the file may have \
                 been scaled or interpolated, so round it and save it as integers"
            ));
        }
        shares.retain(|(_, share)| *share > 0.0);
        for (inside, (label, share)) in lines.census(&centres, &shares.clone())?.into_iter().zip(&mut shares) {
            let is_reachable = inside > 0 || lines.census(map, &[(*label, 0.0)])? == [0];
            ensure!(is_reachable, InvalidData, "\"{name}\" has the label {label} only {edge}");
            *share /= inside.max(1) as f64;
        }
        let weigh = |&value: &f64| match self {
            Self::Label(..) if shares.is_empty() => f64::from(value > 0.0),
            Self::Label(..) => shares.iter().find(|(label, _)| *label == value).map_or(0.0, |(_, share)| *share),
            _ => value,
        };
        let (mut totals, mut total) = (try_vec(Lines::count(&centres))?, 0.0);
        for number in 0..Lines::count(&centres) {
            for weight in lines.get(&centres, number)?.iter().map(weigh) {
                ensure!((0.0..f64::INFINITY).contains(&weight), InvalidData, "\"{name}\" has the weight {weight}");
                total += weight;
            }
            totals.push(total);
        }
        ensure!(total > 0.0, InvalidData, "\"{name}\" has nothing to draw, or has it only {edge}");
        let draw = |_| {
            // The sums are made again in the same order, so the voxel that passes the target has a positive weight.
            let target = (random.fraction() * total).min(total.next_down());
            let number = totals.partition_point(|&sum| sum <= target);
            let mut sum = number.checked_sub(1).map_or(0.0, |before| totals[before]);
            let x = lines.get(&centres, number)?.iter().map(weigh).position(|weight| {
                sum += weight;
                sum > target
            });
            Ok([x.unwrap_or(0), number % centres.shape()[2], number / centres.shape()[2]])
        };
        (0..count).map(draw).collect()
    }
}
