//! Makes datasets from datasets.

use alloc::{collections::BTreeSet, sync::Arc, vec::Vec};

use super::{
    Branch, Closure, Context, Dataset, Fingerprint, Follower, Kind, Stage, Vocabulary, check_length,
    index_map::{IndexMap, Segment},
    line_up::share_roles,
};
use crate::{
    Result, ensure, error,
    random::{Key, Purpose},
    sampler::{Permutation, check_indices},
    schema::Role,
    step::{Link, Step},
    tensor::Field,
};

const MOST_NESTING: usize = 256;

/// Refuses no names, and a name that comes twice, in the name of `method`.
fn field_names(method: &str, names: &[&str]) -> Result<Vec<Arc<str>>> {
    ensure!(!names.is_empty(), InvalidOption, "{method} needs the name of at least one field");
    let mut seen = BTreeSet::new();
    for &name in names {
        ensure!(seen.insert(name), InvalidOption, "{method} names \"{name}\" twice");
    }
    Ok(names.iter().map(|&name| name.into()).collect())
}

impl Dataset {
    /// Applies `steps` in turn to `fields`. Fields that are listed together share each random draw.
    pub fn transform(&self, fields: &[&str], steps: Vec<Step>) -> Result<Self> {
        let (fields, steps) =
            (field_names("transform", fields)?, steps.into_iter().map(Step::checked).collect::<Result<Vec<_>>>()?);
        self.with_stage(&|branch, stage_index| {
            branch.push_link(Link::Transform { stage_index, fields: fields.clone(), steps: steps.clone() })
        })
    }

    /// Only the named fields. A built-in dataset then neither reads nor decodes the others.
    pub fn select(&self, fields: &[&str]) -> Result<Self> {
        let fields = field_names("select", fields)?;
        self.with_stage(&|branch, _| branch.push_link(Link::Select(fields.clone())))
    }

    /// Sets the roles of some fields, for the steps that follow. It changes no random draw.
    pub fn with_roles(&self, roles: &[(&str, Role)]) -> Result<Self> {
        let roles: Vec<_> = roles.iter().map(|&(name, role)| (name.into(), role)).collect();
        self.with_stage(&|branch, stage_index| {
            // It takes no index, so that the later stages keep theirs.
            branch.next_stage_index = stage_index;
            branch.push_link(Link::Roles { roles: roles.clone(), are_carried: false })
        })
    }

    /// Adds a stage of the user's that runs on the workers.
    pub fn then(&self, stage: Arc<dyn Stage>) -> Result<Self> {
        self.with_follower(&|stage_index| Follower::User(stage_index, stage.clone()))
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
        self.with_follower(&|stage_index| Follower::Closure(stage_index, closure))
    }

    /// This dataset, with its sources never copied for a worker.
    pub fn shared(&self) -> Self {
        let mut dataset = self.clone();
        dataset.branches.iter_mut().for_each(|branch| branch.is_shared = true);
        dataset
    }

    /// The samples at `indices`, in that order.
    pub fn subset(&self, indices: Vec<u64>) -> Result<Self> {
        let (len, inner) = self.index_map_for("subset")?;
        check_indices("subset", &indices, len)?;
        let fingerprint = self.fingerprint.extended(|key| key.with(4).with_all(indices.iter().copied()));
        self.with_index_map(
            indices.len() as u64,
            IndexMap::Listed { indices, inner },
            self.branches.clone(),
            fingerprint,
        )
    }

    /// Random parts that share no sample. Sizes are rounded down, and what is left goes one each to the first parts.
    pub fn split(&self, fractions: &[f64], seed: u64) -> Result<Vec<Self>> {
        let (len, inner) = self.index_map_for("split")?;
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
            let index_map = IndexMap::Permuted { permutation: permutation.clone(), start, inner: inner.clone() };
            let fingerprint = self.fingerprint.extended(|key| key.with(5).with(seed).with(start).with(size));
            start += size;
            self.with_index_map(size, index_map, self.branches.clone(), fingerprint)
        };
        (0..).zip(sizes).map(part).collect()
    }

    /// The samples of each dataset in turn. The columns of tables are lined up by name, in the first one's order.
    pub fn concat(datasets: &[Self]) -> Result<Self> {
        ensure!(!datasets.is_empty(), InvalidOption, "concat needs at least one dataset");
        let named =
            datasets.iter().find(|dataset| *dataset.vocabulary != Vocabulary::default()).unwrap_or(&datasets[0]);
        let (mut segments, mut branches, mut len) = (Vec::new(), Vec::new(), 0);
        for dataset in datasets {
            let (more, index_map) = dataset.index_map_for("concat")?;
            let whole = dataset.traits().whole_batches.is_some();
            ensure!(!whole, InvalidOption, "concat needs single samples, but a dataset makes whole batches");
            let shifted = |segment: &Segment| Segment {
                first_index: len + segment.first_index,
                first_branch: branches.len() + segment.first_branch,
                index_map: segment.index_map.clone(),
            };
            match &*index_map {
                IndexMap::Joined(inner) => segments.extend(inner.iter().map(shifted)),
                _ => segments.push(Segment { first_index: len, first_branch: branches.len(), index_map }),
            }
            branches.extend(dataset.lined_up_with(named)?);
            len += more;
            check_length(len)?;
        }
        share_roles(&mut branches)?;
        let fingerprint = Fingerprint::joined(datasets.iter().map(|dataset| &dataset.fingerprint));
        named.with_index_map(len, IndexMap::Joined(segments), branches, fingerprint)
    }

    fn with_follower(&self, follower: &dyn Fn(u32) -> Follower) -> Result<Self> {
        self.with_stage(&|branch, stage_index| {
            branch.followers.push(follower(stage_index));
            Ok(())
        })
    }

    /// `add` gets each branch, and the index that the new stage has in it.
    fn with_stage(&self, add: &dyn Fn(&mut Branch, u32) -> Result<()>) -> Result<Self> {
        ensure!(
            self.traits().whole_batches.is_none(),
            InvalidOption,
            "a stage needs single samples, but this dataset makes whole batches"
        );
        let mut dataset = self.clone();
        for branch in &mut dataset.branches {
            let stage_index = branch.next_stage_index;
            branch.next_stage_index += 1;
            add(branch, stage_index)?;
        }
        Ok(dataset)
    }

    fn index_map_for(&self, operation: &str) -> Result<(u64, Arc<IndexMap>)> {
        match &self.kind {
            Kind::Indexed { len, index_map } => Ok((*len, index_map.clone())),
            _ => Err(error!(InvalidOption, "{operation} needs indexed data, not stateful or chunked data")),
        }
    }

    fn with_index_map(
        &self,
        len: u64,
        index_map: IndexMap,
        branches: Vec<Branch>,
        fingerprint: Fingerprint,
    ) -> Result<Self> {
        ensure!(
            index_map.depth() <= MOST_NESTING,
            InvalidOption,
            "subsets, splits and concats nest at most {MOST_NESTING} deep"
        );
        Ok(Self {
            kind: Kind::Indexed { len, index_map: Arc::new(index_map) },
            branches,
            fingerprint,
            vocabulary: self.vocabulary.clone(),
            about: self.about.clone(),
        })
    }
}
