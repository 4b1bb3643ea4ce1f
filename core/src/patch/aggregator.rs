//! Puts a model's outputs for a grid's patches together.

use alloc::{vec, vec::Vec};
use core::{f64::consts::PI, ops::Range};

use super::Grid;
use crate::{
    Result,
    definition::{choice, definition},
    ensure, error,
    format::Volume,
    tensor::widened,
    tensor::{Buffer, DType, Tensor, byte_count},
};

/// What becomes of voxels that several patches cover.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OverlapMode {
    /// Each inner face loses half the overlap. The type is kept.
    #[default]
    Crop,
    /// Their mean, as `float32`.
    Average,
    /// Their mean under a Hann window, as `float32`.
    Hann,
}

choice!(OverlapMode { Crop: "crop", Average: "average", Hann: "hann" });

/// What is kept of each voxel's channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// The number of the highest, as `int32`.
    Argmax,
}

choice!(Reduction { Argmax: "argmax" });

definition! {
    /// How a model's outputs for a grid's patches are put together.
    pub struct Aggregation as "GridAggregator" () {
        /// `"crop"` keeps the outputs' type. The others give a mean in `float32`, plain or under a Hann window.
        overlap_mode: OverlapMode = OverlapMode::Crop,
        /// Keeps only each voxel's highest channel, as `int32`.
        reduce: Option<Reduction> = None,
    }
}

/// Takes the patches in any order.
pub struct GridAggregator {
    grid: Grid,
    mode: OverlapMode,
    argmax: bool,
    added: Vec<bool>,
    /// The type and the channels of the first output.
    kind: Option<(DType, usize)>,
    volume: Option<Tensor>,
    /// What each voxel's mean rests on so far.
    weights: Option<Tensor>,
}

/// The first channel with the highest value, for each voxel. `planes` holds one channel after another.
fn argmax(planes: &Tensor, channels: usize, voxels: usize) -> Result<Tensor> {
    let (mut labels, mut best) = (Tensor::zeroed(DType::Int32, &[voxels])?, Tensor::zeroed(DType::Float64, &[1024])?);
    let (width, best) = (planes.dtype().size(), bytemuck::cast_slice_mut::<_, f64>(best.bytes_mut()));
    for (run, labels) in bytemuck::cast_slice_mut::<_, i32>(labels.bytes_mut()).chunks_mut(best.len()).enumerate() {
        best.fill(f64::NEG_INFINITY);
        for channel in 0..channels {
            let bytes = &planes.bytes()[(channel * voxels + run * best.len()) * width..][..labels.len() * width];
            let mut places = best.iter_mut().zip(labels.iter_mut());
            widened(bytes, planes.dtype(), |values| {
                for (&value, (best, label)) in
                    values.iter().zip(places.by_ref()).filter(|(value, (best, _))| **value > **best)
                {
                    (*best, *label) = (value, channel as i32);
                }
            });
        }
    }
    Ok(labels)
}

impl GridAggregator {
    /// An empty one.
    pub fn new(grid: &Grid, Aggregation { overlap_mode: mode, reduce }: Aggregation) -> Self {
        Self {
            added: vec![false; grid.len()],
            grid: grid.clone(),
            mode,
            argmax: reduce == Some(Reduction::Argmax),
            kind: None,
            volume: None,
            weights: None,
        }
    }

    /// The patch's number, and its place among each axis's starts.
    fn find(&self, location: &[i32]) -> Result<(usize, [usize; 3])> {
        let Grid { starts, patch, .. } = &self.grid;
        let place = |axis: usize| {
            let start = usize::try_from(location[axis])
                .ok()
                .filter(|start| Ok(start + patch[axis]) == location[3 + axis].try_into());
            starts[axis].binary_search(&start?).ok()
        };
        let [Some(x), Some(y), Some(z)] = [0, 1, 2].map(place) else {
            return Err(error!(InvalidData, "the grid has no patch at {location:?}"));
        };
        Ok(((x * starts[1].len() + y) * starts[2].len() + z, [x, y, z]))
    }

    /// Takes outputs of the shape [patches, channels, x, y, z], and six numbers for each. A refused batch changes nothing.
    pub fn add(&mut self, dtype: DType, shape: &[usize], values: &[u8], locations: &[i32]) -> Result<()> {
        let patch = self.grid.patch;
        let fits = shape.len() == 5 && shape[1] > 0 && shape[2..] == patch;
        ensure!(
            fits,
            InvalidData,
            "the output has the shape {shape:?}, but must be [patches, channels] and then {patch:?}"
        );
        ensure!(
            locations.len() == 6 * shape[0],
            InvalidData,
            "there are {} outputs, but {} locations",
            shape[0],
            locations.len() / 6
        );
        let places = locations.chunks(6).map(|location| self.find(location)).collect::<Result<Vec<_>>>()?;
        let (first, channels) = *self.kind.get_or_insert((dtype, shape[1]));
        ensure!(
            (first, channels) == (dtype, shape[1]),
            InvalidData,
            "the output has {} channels of {dtype}, but the first had {channels} of {first}",
            shape[1]
        );
        for ((number, place), values) in places.into_iter().zip(values.chunks_exact(byte_count(dtype, &shape[1..])?)) {
            let output = Tensor::new(dtype, &shape[1..], Buffer::copied(values)?)?;
            match (self.mode, self.argmax) {
                (OverlapMode::Crop, true) => {
                    self.crop(&argmax(&output, channels, patch.iter().product())?, 1, place)?
                }
                (OverlapMode::Crop, false) => self.crop(&output, channels, place)?,
                _ => self.blend(&output, place)?,
            }
            self.added[number] = true;
        }
        Ok(())
    }

    /// For each line along z within `kept`: its first voxel's number in the volume, and its place in the patch.
    fn lines(grid: &Grid, place: [usize; 3], kept: &[Range<usize>; 3]) -> impl Iterator<Item = (usize, [usize; 3])> {
        let within = move |axis: usize, at: usize| at + grid.border[axis] - grid.starts[axis][place[axis]];
        let ([xs, ys, zs], [_, height, depth]) = (kept.clone(), grid.size);
        let pairs = xs.flat_map(move |x| ys.clone().map(move |y| (x, y))).take_while(|_| !kept[2].is_empty());
        pairs
            .map(move |(x, y)| ((x * height + y) * depth + zs.start, [within(0, x), within(1, y), within(2, zs.start)]))
    }

    fn room(slot: &mut Option<Tensor>, dtype: DType, channels: usize, [x, y, z]: [usize; 3]) -> Result<&mut [u8]> {
        let tensor = slot.take().map_or_else(|| Tensor::zeroed(dtype, &[channels, x, y, z]), Ok)?;
        Ok(slot.insert(tensor).bytes_mut())
    }

    fn crop(&mut self, output: &Tensor, channels: usize, place: [usize; 3]) -> Result<()> {
        let (grid, width) = (&self.grid, output.dtype().size());
        // A patch keeps what lies between its own trimmed face and that of the next, so the order does not matter.
        let kept = [0, 1, 2].map(|axis| {
            let face =
                |at: usize| grid.starts[axis].get(at).map_or(usize::MAX, |start| start + grid.half_overlap[axis]);
            grid.inside(axis, if place[axis] == 0 { 0 } else { face(place[axis]) }..face(place[axis] + 1))
        });
        let volume = Self::room(&mut self.volume, output.dtype(), channels, grid.size)?;
        let planes = volume
            .chunks_exact_mut(volume.len() / channels)
            .zip(output.bytes().chunks_exact(output.bytes().len() / channels));
        for (target, source) in planes {
            for (voxel, [x, y, z]) in Self::lines(grid, place, &kept) {
                let (from, bytes) = (((x * grid.patch[1] + y) * grid.patch[2] + z) * width, kept[2].len() * width);
                target[voxel * width..][..bytes].copy_from_slice(&source[from..][..bytes]);
            }
        }
        Ok(())
    }

    /// A running mean, so that patches that agree give exactly their value.
    fn blend(&mut self, output: &Tensor, place: [usize; 3]) -> Result<()> {
        let (grid, channels, width) = (&self.grid, output.shape()[0], output.dtype().size());
        let window = grid.patch.map(|len| {
            let hann = |at: usize| 0.5 - 0.5 * libm::cos(2.0 * PI * (at + 1) as f64 / (len + 1) as f64);
            (0..len).map(|at| if self.mode == OverlapMode::Hann { hann(at) as f32 } else { 1.0 }).collect::<Vec<_>>()
        });
        let kept = [0, 1, 2].map(|axis| {
            grid.inside(axis, grid.starts[axis][place[axis]]..grid.starts[axis][place[axis]] + grid.patch[axis])
        });
        let means =
            bytemuck::cast_slice_mut::<_, f32>(Self::room(&mut self.volume, DType::Float32, channels, grid.size)?);
        let weights = bytemuck::cast_slice_mut::<_, f32>(Self::room(&mut self.weights, DType::Float32, 1, grid.size)?);
        let mut shares = vec![0.0; kept[2].len()];
        for (voxel, [x, y, z]) in Self::lines(grid, place, &kept) {
            for ((share, total), along) in shares.iter_mut().zip(&mut weights[voxel..]).zip(&window[2][z..]) {
                let weight = window[0][x] * window[1][y] * along;
                *total += weight;
                *share = weight / *total;
            }
            for channel in 0..channels {
                let from = (((channel * grid.patch[0] + x) * grid.patch[1] + y) * grid.patch[2] + z) * width;
                let mut places = means[channel * weights.len() + voxel..].iter_mut().zip(&shares);
                widened(&output.bytes()[from..][..shares.len() * width], output.dtype(), |values| {
                    for (&value, (mean, share)) in values.iter().zip(places.by_ref()) {
                        *mean += if mean.is_finite() { (value as f32 - *mean) * share } else { value as f32 };
                    }
                });
            }
        }
        Ok(())
    }

    /// The volume without its padding, with the input's affine. The aggregator is then empty, and may be used again.
    pub fn result(&mut self) -> Result<Volume> {
        if let Some(first) = self.added.iter().position(|added| !added) {
            let (count, start) = (self.added.iter().filter(|added| !**added).count(), self.grid.start(first));
            return Err(error!(
                State,
                "{count} of the {} patches were never added, such as that at {start:?}",
                self.added.len()
            ));
        }
        let (mut tensor, [x, y, z]) =
            (self.volume.take().ok_or_else(|| error!(State, "no patch was added"))?, self.grid.size);
        *self = Self::new(
            &self.grid,
            Aggregation { overlap_mode: self.mode, reduce: self.argmax.then_some(Reduction::Argmax) },
        );
        if self.argmax && self.mode != OverlapMode::Crop {
            tensor =
                Tensor::new(DType::Int32, &[1, x, y, z], argmax(&tensor, tensor.shape()[0], x * y * z)?.into_buffer())?;
        }
        Ok(Volume { tensor, affine: self.grid.affine })
    }
}
