//! Makes datasets from datasets.

use alloc::{sync::Arc, vec::Vec};

use super::{
    Closure, Context, Dataset, Fingerprint, Kind, Source, Stage, Vocabulary, check_length,
    route::{Leg, Route},
};
use crate::{
    Result, ensure, error,
    random::{Key, Purpose},
    sampler::{Permutation, check_indices},
    tensor::Field,
};

const MOST_NESTING: usize = 256;

impl Dataset {
    /// Adds a stage that runs on the workers. Where it can, it becomes part of the gather.
    pub fn then(&self, stage: Arc<dyn Stage>) -> Result<Self> {
        let mut dataset = self.with_room_for_stage()?;
        for branch in &mut dataset.branches {
            ensure!(!branch.needs_caller(), InvalidOption, "a stage that follows a closure must be a closure too");
            match branch.only_table().map(|table| stage.fuse(table, branch.places)).transpose()?.flatten() {
                Some(fused) => branch.source = Source::Table(fused),
                None => branch.stages.push((branch.places, stage.clone())),
            }
            branch.random |= stage.is_random();
            branch.has_user_code |= !stage.is_built_in();
            branch.places += 1;
        }
        Ok(dataset)
    }

    /// Adds a function that changes each sample on the workers.
    pub fn map(
        &self,
        function: impl Fn(&mut Vec<Field>, &mut Context<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Self> {
        self.then(Arc::new(function))
    }

    /// Adds a stage that runs on the caller's thread.
    pub fn then_closure(&self, closure: Closure) -> Result<Self> {
        let mut dataset = self.with_room_for_stage()?;
        for branch in &mut dataset.branches {
            branch.closures.push((branch.places, closure));
            branch.has_user_code = true;
            branch.places += 1;
        }
        Ok(dataset)
    }

    /// This dataset, with its sources never copied for a worker.
    pub fn shared(&self) -> Self {
        let mut dataset = self.clone();
        dataset.branches.iter_mut().for_each(|branch| branch.shared = true);
        dataset
    }

    /// The samples at `indices`, in that order.
    pub fn subset(&self, indices: Vec<u64>) -> Result<Self> {
        let (len, inner) = self.routed("subset")?;
        check_indices("subset", &indices, len)?;
        let fingerprint = self.fingerprint.extended(|key| key.with(4).with_all(indices.iter().copied()));
        self.rerouted(indices.len() as u64, Route::Listed { indices, inner }, self.branches.clone(), fingerprint)
    }

    /// Random parts that share no sample. Sizes are rounded down, and what is left goes one each to the first parts.
    pub fn split(&self, fractions: &[f64], seed: u64) -> Result<Vec<Self>> {
        let (len, inner) = self.routed("split")?;
        ensure!(
            fractions.iter().all(|&fraction| fraction > 0.0) && (fractions.iter().sum::<f64>() - 1.0).abs() < 1e-9,
            InvalidOption,
            "split takes positive fractions that add up to 1, not {fractions:?}"
        );
        let mut left = len;
        let mut sizes = Vec::new();
        for fraction in fractions {
            let size = ((fraction * len as f64) as u64).min(left);
            sizes.push(size);
            left -= size;
        }
        let permutation = Permutation::new(len, Key::new(Purpose::Split, seed, 0));
        let (count, mut start) = (sizes.len() as u64, 0);
        let part = |(number, size): (u64, u64)| {
            let size = size + left / count + u64::from(number < left % count);
            let route = Route::Permuted { permutation: permutation.clone(), start, inner: inner.clone() };
            let fingerprint = self.fingerprint.extended(|key| key.with(5).with(seed).with(start).with(size));
            start += size;
            self.rerouted(size, route, self.branches.clone(), fingerprint)
        };
        (0..).zip(sizes).map(part).collect()
    }

    /// The samples of each dataset in turn. The columns of tables are lined up by name, in the first one's order.
    pub fn concat(datasets: &[Self]) -> Result<Self> {
        ensure!(!datasets.is_empty(), InvalidOption, "concat needs at least one dataset");
        let named =
            datasets.iter().find(|dataset| *dataset.vocabulary != Vocabulary::default()).unwrap_or(&datasets[0]);
        let (mut legs, mut branches, mut len) = (Vec::new(), Vec::new(), 0);
        for dataset in datasets {
            let (more, route) = dataset.routed("concat")?;
            let whole = dataset.traits().whole_batches.is_some();
            ensure!(!whole, InvalidOption, "concat needs single samples, but a dataset makes whole batches");
            let shifted = |leg: &Leg| Leg {
                first_index: len + leg.first_index,
                first_branch: branches.len() + leg.first_branch,
                route: leg.route.clone(),
            };
            match &*route {
                Route::Joined(inner) => legs.extend(inner.iter().map(shifted)),
                _ => legs.push(Leg { first_index: len, first_branch: branches.len(), route }),
            }
            branches.extend(dataset.lined_up_with(named)?);
            len += more;
            check_length(len)?;
        }
        let fingerprint = Fingerprint::joined(datasets.iter().map(|dataset| &dataset.fingerprint));
        named.rerouted(len, Route::Joined(legs), branches, fingerprint)
    }

    fn with_room_for_stage(&self) -> Result<Self> {
        ensure!(
            self.traits().whole_batches.is_none(),
            InvalidOption,
            "a stage needs single samples, but this dataset makes whole batches"
        );
        Ok(self.clone())
    }

    fn routed(&self, operation: &str) -> Result<(u64, Arc<Route>)> {
        match &self.kind {
            Kind::Indexed { len, route } => Ok((*len, route.clone())),
            _ => Err(error!(InvalidOption, "{operation} needs indexed data, not stateful or chunked data")),
        }
    }

    fn rerouted(&self, len: u64, route: Route, branches: Vec<super::Branch>, fingerprint: Fingerprint) -> Result<Self> {
        ensure!(
            route.depth() <= MOST_NESTING,
            InvalidOption,
            "subsets, splits and concats nest at most {MOST_NESTING} deep"
        );
        Ok(Self {
            kind: Kind::Indexed { len, route: Arc::new(route) },
            branches,
            fingerprint,
            vocabulary: self.vocabulary.clone(),
            about: self.about.clone(),
        })
    }
}
