//! The work of a helper: a worker that shares no memory with its loader, and keeps nothing between parcels.

use alloc::{string::ToString, sync::Arc, vec::Vec};

use crate::{
    Result,
    dataset::{Cell, Errand, Kernel, Layout, Parcel, Plain, Prepared, pack, unpack},
    format::Decode,
    patch::Order,
    random::Key,
    transform::Recipe,
};

fn kernels(errand: &Errand<'_>) -> Result<Vec<(u32, Arc<dyn Kernel>)>> {
    let bind = |(place, recipe, input): (u32, Recipe, Layout)| match recipe {
        Recipe::Image => Ok((place, Arc::new(Decode) as _)),
        Recipe::Step(step, within) => Ok((place, step.bind(&input, within)?.0)),
    };
    unpack(errand.recipes)?.into_iter().map(bind).collect()
}

/// Runs a parcel's errands. One that fails has its error in the answer. `put` gets each row of a field that lies
/// [outside](crate::prefetch::Outside), after the field's place among those and the row's in its part.
pub fn answer(parcel: &[u8], put: &mut dyn FnMut(usize, usize, &[u8])) -> Result<Vec<u8>> {
    let (&kind, parcel) = parcel.split_first().unwrap_or((&0, &[]));
    if kind == Parcel::Subject as u8 {
        let mut answer = Vec::new();
        return unpack::<Order<'_>>(parcel)?.iter().try_for_each(|order| order.answer(&mut answer)).map(|()| answer);
    }
    let errands: Vec<Errand<'_>> = unpack(parcel)?;
    let chains = errands.iter().map(kernels).collect::<Result<Vec<_>>>()?;
    let (mut cell, mut answer) = (Cell::default(), Vec::new());
    for (errand, chain) in errands.iter().zip(&chains) {
        cell.begin_row();
        let key = Key::from_bits(errand.key);
        let made = cell.load(errand.input.bytes, errand.input.view()?);
        let made = made.and_then(|()| {
            chain.iter().try_for_each(|(place, kernel)| kernel.apply(&mut cell, key.with((*place).into())))
        });
        let (dtype, shape, seen) = (cell.dtype(), cell.shape().to_vec(), cell.seen());
        let output = made.and_then(|()| cell.dense()).map(|bytes| match errand.outside {
            Some(field) => {
                put(field, errand.cell.0, bytes);
                None
            }
            None => Some(Plain { dtype, shape, bytes }),
        });
        pack(
            &Prepared { cell: errand.cell, seen, output: output.map_err(|error| (error.kind(), error.to_string())) },
            &mut answer,
        )?;
    }
    Ok(answer)
}
