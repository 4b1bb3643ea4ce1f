//! Where a volume's voxels lie: the arithmetic of affines.

use alloc::string::String;
use core::array::from_fn;

use crate::{Result, error};

/// Takes voxel places to millimetres, row by row.
pub type Affine = [f64; 16];

/// The affine of a volume that has none.
pub const IDENTITY: Affine = [1., 0., 0., 0., 0., 1., 0., 0., 0., 0., 1., 0., 0., 0., 0., 1.];

/// For each axis of the world, the letters of its two ends. Places rise towards the second.
pub(crate) const LETTERS: [[char; 2]; 3] = [['L', 'R'], ['P', 'A'], ['I', 'S']];

/// Which way one axis of a volume runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Direction {
    /// The nearest axis of the world.
    pub axis: usize,
    /// Whether it runs towards right, anterior or superior.
    pub rises: bool,
}

/// What does `second` and then `first`.
pub fn product(first: &Affine, second: &Affine) -> Affine {
    from_fn(|at| (0..4).map(|inner| first[at / 4 * 4 + inner] * second[4 * inner + at % 4]).sum())
}

/// Where `affine` takes `place`.
pub fn moved(affine: &Affine, place: [f64; 3]) -> [f64; 3] {
    from_fn(|row| (0..3).map(|axis| affine[4 * row + axis] * place[axis]).sum::<f64>() + affine[4 * row + 3])
}

/// What adds `offset` to each place.
pub fn translation(offset: [f64; 3]) -> Affine {
    from_fn(|at| if at % 4 == 3 && at < 12 { offset[at / 4] } else { IDENTITY[at] })
}

/// What undoes `affine`.
pub fn inverse(affine: &Affine) -> Result<Affine> {
    let entry = |row: usize, column: usize| affine[4 * (row % 3) + column % 3];
    let cofactor = |row: usize, column: usize| {
        entry(row + 1, column + 1) * entry(row + 2, column + 2)
            - entry(row + 1, column + 2) * entry(row + 2, column + 1)
    };
    let determinant: f64 = (0..3).map(|column| entry(0, column) * cofactor(0, column)).sum();
    let linear =
        from_fn(|at| if at % 4 < 3 && at < 12 { cofactor(at % 4, at / 4) / determinant } else { IDENTITY[at] });
    let whole = product(&linear, &translation([-affine[3], -affine[7], -affine[11]]));
    let is_sound = whole.iter().all(|number| number.is_finite());
    is_sound.then_some(whole).ok_or_else(|| error!(InvalidData, "its affine is flat or not finite: {affine:?}"))
}

/// The millimetres from each voxel to the next, along each axis.
pub fn spacing(affine: &Affine) -> [f64; 3] {
    from_fn(|axis| libm::sqrt((0..3).map(|row| affine[4 * row + axis] * affine[4 * row + axis]).sum()))
}

/// Which way each axis runs, as nibabel's `io_orientation` decides.
pub fn directions(affine: &Affine) -> Result<[Direction; 3]> {
    let lengths = spacing(affine);
    let mut turn: Affine =
        from_fn(|at| if at % 4 < 3 && at < 12 { affine[at] / lengths[at % 4] } else { IDENTITY[at] });
    // This converges on the nearest matrix that has no shear.
    for _ in 0..16 {
        let undone = inverse(&turn).or_else(|_| inverse(affine))?;
        turn = from_fn(|at| (turn[at] + undone[at % 4 * 4 + at / 4]) / 2.0);
    }
    let nearest = |axis: usize, is_taken: [bool; 3]| {
        let free = (0..3).filter(|&row| !is_taken[row]).map(|row| (row, turn[4 * row + axis]));
        free.fold((0, 0.0), |best: (usize, f64), own| if own.1.abs() > best.1.abs() { own } else { best })
    };
    // The axis that lies nearest to one of the world's chooses first.
    let (mut clarity, mut is_taken) = ([0, 1, 2].map(|axis| nearest(axis, [false; 3]).1.abs()), [false; 3]);
    let mut found = [Direction::default(); 3];
    for _ in 0..3 {
        let axis = (0..3).fold(0, |best, axis| if clarity[axis] > clarity[best] { axis } else { best });
        let (row, cosine) = nearest(axis, is_taken);
        (found[axis], is_taken[row], clarity[axis]) = (Direction { axis: row, rises: cosine > 0.0 }, true, -1.0);
    }
    Ok(found)
}

/// The letters of those directions, such as `RAS`.
pub fn orientation(affine: &Affine) -> Result<String> {
    Ok(directions(affine)?.iter().map(|own| LETTERS[own.axis][usize::from(own.rises)]).collect())
}

/// Whether two affines are the same but for rounding. Files keep them in 32 bits, and programs round them differently.
pub fn agree(first: &Affine, second: &Affine) -> bool {
    first.iter().zip(second).all(|(a, b)| (a - b).abs() <= 1e-3 + 1e-5 * a.abs())
}
