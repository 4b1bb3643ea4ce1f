//! The mean of the patches that cover each voxel.

use alloc::{boxed::Box, vec, vec::Vec};
use core::{f64::consts::PI, ops::Range};

use super::Grid;
use crate::{
    Result,
    error::try_collect,
    tensor::{DType, Tensor, widened},
};

/// Some voxels of the volume: a range along each axis.
pub(super) type Area = [Range<usize>; 3];

/// For each line along z within `kept`: the number of its first voxel within `whole`, and its place in the patch that starts
/// at `start`.
pub(super) fn lines(
    grid: &Grid,
    start: [usize; 3],
    whole: &Area,
    kept: &Area,
) -> impl Iterator<Item = (usize, [usize; 3])> {
    let within = move |axis: usize, at: usize| at + grid.border[axis] - start[axis];
    let ([xs, ys, zs], [own_x, own_y, own_z]) = (kept.clone(), whole.clone());
    let pairs = xs.flat_map(move |x| ys.clone().map(move |y| (x, y))).take_while(|_| !kept[2].is_empty());
    pairs.map(move |(x, y)| {
        let voxel = ((x - own_x.start) * own_y.len() + y - own_y.start) * own_z.len() + zs.start - own_z.start;
        (voxel, [within(0, x), within(1, y), within(2, zs.start)])
    })
}

/// The first channel with the highest value, for each voxel. `planes` holds one channel after another.
pub(super) fn argmax(planes: &Tensor, channels: usize, voxels: usize) -> Result<Tensor> {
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

/// The running means of an area, so that patches that agree give exactly their value.
struct Means {
    values: Tensor,
    /// What each voxel's mean rests on so far.
    weights: Tensor,
    /// The patches that cover it, and have yet to come.
    missing: usize,
}

enum Cell {
    Untouched,
    Open(Box<Means>),
    Done,
}

/// Where only each voxel's highest channel is wanted, the volume is cut into cells at the faces of the patches. A cell holds
/// its channels only until all of its patches have come. Otherwise the whole volume is one cell.
pub(super) struct Blend {
    /// The weights along each axis of a patch.
    window: [Vec<f32>; 3],
    /// Along each axis, where the cells begin, and then the volume's end.
    faces: [Vec<usize>; 3],
    cells: Vec<Cell>,
    reduces: bool,
}

impl Blend {
    pub fn new(grid: &Grid, is_hann: bool, reduces: bool) -> Result<Self> {
        let window = grid.patch.map(|len| {
            let hann = |at: usize| 0.5 - 0.5 * libm::cos(2.0 * PI * (at + 1) as f64 / (len + 1) as f64);
            (0..len).map(|at| if is_hann { hann(at) as f32 } else { 1.0 }).collect()
        });
        let faces = [0, 1, 2].map(|axis| {
            let mut is_face = vec![false; grid.size[axis] + 1];
            let covered = grid.starts[axis].iter().filter(|_| reduces).map(|&start| grid.covered(axis, start));
            covered
                .chain(Some(0..grid.size[axis]))
                .for_each(|own| (is_face[own.start], is_face[own.end]) = (true, true));
            (0..is_face.len()).filter(|&place| is_face[place]).collect::<Vec<_>>()
        });
        let count = faces.iter().map(|faces| faces.len() - 1).fold(1, usize::saturating_mul);
        Ok(Self { window, faces, cells: try_collect((0..count).map(|_| Cell::Untouched))?, reduces })
    }

    /// Adds the `output` of the patch at `start`, which may have come before unless it `is_new`. `done` gets the highest channels
    /// of each cell that this completes.
    pub fn add(
        &mut self,
        grid: &Grid,
        (output, start, is_new): (&Tensor, [usize; 3], bool),
        done: &mut dyn FnMut(&Area, &Tensor) -> Result<()>,
    ) -> Result<()> {
        let (covered, channels) = ([0, 1, 2].map(|axis| grid.covered(axis, start[axis])), output.shape()[0]);
        let [xs, ys, zs] = [0, 1, 2].map(|axis| {
            let (faces, own) = (&self.faces[axis], &covered[axis]);
            if own.is_empty() {
                0..0
            } else {
                faces.partition_point(|&face| face <= own.start) - 1..faces.partition_point(|&face| face < own.end)
            }
        });
        for cell in
            xs.flat_map(|x| ys.clone().map(move |y| [x, y])).flat_map(|[x, y]| zs.clone().map(move |z| [x, y, z]))
        {
            let area: Area = [0, 1, 2].map(|axis| self.faces[axis][cell[axis]]..self.faces[axis][cell[axis] + 1]);
            let [x, y, z] = area.each_ref().map(Range::len);
            let own =
                &mut self.cells[(cell[0] * (self.faces[1].len() - 1) + cell[1]) * (self.faces[2].len() - 1) + cell[2]];
            if let Cell::Untouched = own {
                let overlaps =
                    |axis: usize, other: Range<usize>| other.start < area[axis].end && area[axis].start < other.end;
                let count = |axis: usize| {
                    grid.starts[axis].iter().filter(|&&start| overlaps(axis, grid.covered(axis, start))).count()
                };
                let (values, weights) = (
                    Tensor::zeroed(DType::Float32, &[channels, x, y, z])?,
                    Tensor::zeroed(DType::Float32, &[x, y, z])?,
                );
                *own = Cell::Open(Box::new(Means { values, weights, missing: (0..3).map(count).product() }));
            }
            let Cell::Open(means) = own else { continue };
            let kept =
                [0, 1, 2].map(|axis| area[axis].start.max(covered[axis].start)..area[axis].end.min(covered[axis].end));
            means.add(output, &self.window, kept[2].len(), lines(grid, start, &area, &kept));
            means.missing -= usize::from(is_new);
            if self.reduces && means.missing == 0 {
                done(&area, &argmax(&means.values, channels, x * y * z)?)?;
                *own = Cell::Done;
            }
        }
        Ok(())
    }

    /// The means of the whole volume, unless they have been reduced.
    pub fn into_means(mut self) -> Option<Tensor> {
        if let Cell::Open(means) = self.cells.pop()? { Some(means.values) } else { None }
    }
}

impl Means {
    /// Each of `lines` has `len` voxels.
    fn add(
        &mut self,
        output: &Tensor,
        window: &[Vec<f32>; 3],
        len: usize,
        lines: impl Iterator<Item = (usize, [usize; 3])>,
    ) {
        let (patch, width, mut shares) = (&output.shape()[1..], output.dtype().size(), vec![0.0; len]);
        let [means, weights] =
            [&mut self.values, &mut self.weights].map(|own| bytemuck::cast_slice_mut::<_, f32>(own.bytes_mut()));
        for (voxel, [x, y, z]) in lines {
            for ((share, total), along) in shares.iter_mut().zip(&mut weights[voxel..]).zip(&window[2][z..]) {
                let weight = window[0][x] * window[1][y] * along;
                *total += weight;
                *share = weight / *total;
            }
            for channel in 0..output.shape()[0] {
                let from = (((channel * patch[0] + x) * patch[1] + y) * patch[2] + z) * width;
                let mut places = means[channel * weights.len() + voxel..].iter_mut().zip(&shares);
                widened(&output.bytes()[from..][..len * width], output.dtype(), |values| {
                    for (&value, (mean, share)) in values.iter().zip(places.by_ref()) {
                        *mean += if mean.is_finite() { (value as f32 - *mean) * share } else { value as f32 };
                    }
                });
            }
        }
    }
}
