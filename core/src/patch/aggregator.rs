//! Puts a model's outputs for a grid's patches together.

use alloc::{vec, vec::Vec};

use super::{
    Grid,
    blend::{Area, Blend, argmax, lines},
};
use crate::{
    Result,
    definition::{choice, definition},
    ensure, error,
    format::Volume,
    schema::space,
    tensor::{Buffer, DType, LazyTensor, Tensor, View, byte_count, widened},
    transform::{Outside, Sampling, onto_grid},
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

/// The grid that an aggregator's result lies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultSpace {
    /// That of the patches.
    Transformed,
    /// The one that the subject had before its steps.
    Original,
}

choice!(ResultSpace { Transformed: "transformed", Original: "original" });

definition! {
    /// What an aggregator gives.
    pub struct ResultOptions as "result" () {
        /// `"original"` undoes `reorient`, `resample`, `cropOrPad` and `cropForeground`. What was cropped away is 0. Whole
        /// numbers go by nearest neighbour, and others are blended.
        space: ResultSpace = ResultSpace::Transformed,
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
    /// Set once a patch has been added to a mean.
    blend: Option<Blend>,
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
            blend: None,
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
                _ => self.blend(&output, place, !self.added[number])?,
            }
            self.added[number] = true;
        }
        Ok(())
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
        let (volume, start) =
            (Self::room(&mut self.volume, output.dtype(), channels, grid.size)?, grid.start_at(place));
        let planes = volume
            .chunks_exact_mut(volume.len() / channels)
            .zip(output.bytes().chunks_exact(output.bytes().len() / channels));
        for (target, source) in planes {
            for (voxel, [x, y, z]) in lines(grid, start, &grid.size.map(|len| 0..len), &kept) {
                let (from, bytes) = (((x * grid.patch[1] + y) * grid.patch[2] + z) * width, kept[2].len() * width);
                target[voxel * width..][..bytes].copy_from_slice(&source[from..][..bytes]);
            }
        }
        Ok(())
    }

    fn blend(&mut self, output: &Tensor, place: [usize; 3], is_new: bool) -> Result<()> {
        let grid = &self.grid;
        let blend =
            self.blend.take().map_or_else(|| Blend::new(grid, self.mode == OverlapMode::Hann, self.argmax), Ok)?;
        self.blend.insert(blend).add(grid, (output, grid.start_at(place), is_new), &mut |area: &Area, labels| {
            let (volume, width) = (Self::room(&mut self.volume, DType::Int32, 1, grid.size)?, DType::Int32.size());
            let whole = grid.size.map(|len| 0..len);
            for ((voxel, _), line) in
                lines(grid, [0; 3], &whole, area).zip(labels.bytes().chunks_exact(area[2].len() * width))
            {
                volume[voxel * width..][..line.len()].copy_from_slice(line);
            }
            Ok(())
        })
    }

    /// The volume without its padding, with its affine. The aggregator is then empty, and may be used again.
    pub fn result(&mut self) -> Result<Volume> {
        self.result_with(&ResultOptions::new())
    }

    /// The same, on the grid that `options` name.
    pub fn result_with(&mut self, options: &ResultOptions) -> Result<Volume> {
        if let Some(first) = self.added.iter().position(|added| !added) {
            let (count, start) = (self.added.iter().filter(|added| !**added).count(), self.grid.start(first));
            return Err(error!(
                State,
                "{count} of the {} patches were never added, such as that at {start:?}",
                self.added.len()
            ));
        }
        let tensor = self.volume.take().or_else(|| self.blend.take()?.into_means());
        let tensor = tensor.ok_or_else(|| error!(State, "no patch was added"))?;
        *self = Self::new(
            &self.grid,
            Aggregation { overlap_mode: self.mode, reduce: self.argmax.then_some(Reduction::Argmax) },
        );
        let Grid { size, affine, original, .. } = self.grid;
        if options.space == ResultSpace::Transformed || original == (size, affine) {
            return Ok(Volume { tensor, affine });
        }
        let (mut lazy, mut are_whole) = (LazyTensor::default(), true);
        if tensor.dtype().is_float() {
            widened(tensor.bytes(), tensor.dtype(), |values| {
                are_whole &= values.iter().all(|&value| value == value as i64 as f64)
            });
        }
        lazy.load(tensor.bytes(), View::dense(tensor.dtype(), tensor.shape().iter().copied().collect()))?;
        let (to_source, sampling) = (
            space::product(&space::inverse(&affine)?, &original.1),
            if are_whole { Sampling::Nearest } else { Sampling::Bilinear },
        );
        onto_grid(&mut lazy, (original.0, to_source), (sampling, Outside::Fill(0.0)))?;
        Ok(Volume { tensor: lazy.to_tensor()?, affine: original.1 })
    }
}
