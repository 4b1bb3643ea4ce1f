//! Makes datasets from datasets.

use alloc::{collections::BTreeSet, string::String, sync::Arc, vec::Vec};

use super::{
    Branch, Closure, Context, Dataset, Fingerprint, Follower, Kind, Stage, Vocabulary,
    branch::{Code, UserCode, rename},
    cache::Cached,
    check_length,
    index_map::{IndexMap, Origin, Segment},
    line_up::{check_rates, share_roles},
};
use crate::{
    Result, ensure, error,
    sampler::check_indices,
    schema::Role,
    step::{Link, Step},
    tensor::Field,
};

const MOST_NESTING: usize = 256;

/// Refuses no names, and a name that comes twice, in the name of `method`.
pub(super) fn field_names(method: &str, names: &[&str]) -> Result<Vec<Arc<str>>> {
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
        self.refuse_batch_steps("transform")?;
        self.with_stage(&|branch, stage_index| {
            branch.push_link(Link::Transform { stage_index, fields: fields.clone(), steps: steps.clone() })
        })
    }

    /// Only the named fields. A built-in dataset then neither reads nor decodes the others.
    pub fn select(&self, fields: &[&str]) -> Result<Self> {
        let fields = field_names("select", fields)?;
        self.with_stage(&|branch, _| {
            branch.is_selected = true;
            branch.push_link(Link::Select(fields.clone()))
        })
    }

    /// Sets the roles of some fields, for the steps that follow. It changes no random draw.
    pub fn with_roles(&self, roles: &[(&str, Role)]) -> Result<Self> {
        let roles: Vec<_> = roles.iter().map(|&(name, role)| (name.into(), role)).collect();
        self.with_unnumbered_link(&Link::Roles { roles, are_carried: false })
    }

    /// Gives the first of each pair of fields the second's name. It changes no random draw.
    pub fn rename(&self, names: &[(&str, &str)]) -> Result<Self> {
        let old = field_names("rename", &names.iter().map(|&(from, _)| from).collect::<Vec<_>>())?;
        let pairs: Vec<_> = old.into_iter().zip(names.iter().map(|&(_, to)| to.into())).collect();
        let mut vocabulary = self.vocabulary().clone();
        vocabulary.label_field.iter_mut().for_each(|name| rename(name, &pairs));
        Ok(self.with_unnumbered_link(&Link::Rename(pairs))?.named_by(vocabulary))
    }

    /// Names the labels 0, 1, 2 and so on. It changes no sample.
    pub fn with_classes(&self, classes: Vec<String>) -> Self {
        self.clone().named_by(Vocabulary { classes, label_field: None, ..self.vocabulary().clone() })
    }

    /// Adds a stage of the user's that runs on the workers.
    pub fn then(&self, stage: Arc<dyn Stage>) -> Result<Self> {
        self.with_code(&Code::Stage(stage))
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
        self.with_code(&Code::Closure(closure))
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

    /// The samples of each dataset in turn. The columns of tables are lined up by name, in the first one's order.
    pub fn concat(datasets: &[Self]) -> Result<Self> {
        ensure!(!datasets.is_empty(), InvalidOption, "concat needs at least one dataset");
        let named =
            datasets.iter().find(|dataset| *dataset.vocabulary != Vocabulary::default()).unwrap_or(&datasets[0]);
        let (mut segments, mut branches, mut len) = (Vec::new(), Vec::new(), 0);
        for dataset in datasets {
            let (more, index_map) = dataset.index_map_for("concat")?;
            dataset.refuse_whole_batches("concat")?;
            dataset.refuse_batch_steps("concat")?;
            let shifted = |segment: &Segment| Segment {
                first_index: len + segment.first_index,
                first_branch: branches.len() + segment.first_branch,
                index_map: segment.index_map.clone(),
            };
            // An inner concatenation is taken apart, unless the user's code or a cache counts samples by it.
            let is_origin = |follower: &Follower| matches!(follower, Follower::User(UserCode { origin, .. }) | Follower::Cache(Cached { origin, .. }) if origin.is_at(&index_map));
            match &*index_map {
                IndexMap::Joined(inner) if !dataset.branches[0].followers.iter().any(is_origin) => {
                    segments.extend(inner.iter().map(shifted))
                }
                _ => segments.push(Segment { first_index: len, first_branch: branches.len(), index_map }),
            }
            branches.extend(dataset.lined_up_with(named, "concat")?);
            len += more;
            check_length(len)?;
        }
        check_rates(&branches, "concat")?;
        share_roles(&mut branches, "concat")?;
        let fingerprint = Fingerprint::joined(6, datasets.iter().map(|dataset| &dataset.fingerprint));
        named.with_index_map(len, IndexMap::Joined(segments), branches, fingerprint)
    }

    fn with_code(&self, code: &Code) -> Result<Self> {
        self.refuse_batch_steps("map")?;
        let origin = Origin::at(self.index_map().cloned());
        self.with_stage(&|branch, stage_index| {
            branch.followers.push(Follower::User(UserCode { code: code.clone(), stage_index, origin: origin.clone() }));
            Ok(())
        })
    }

    /// Adds a stage that takes no index, so that the later stages keep theirs.
    fn with_unnumbered_link(&self, link: &Link) -> Result<Self> {
        self.refuse_batch_steps("a change of names or roles")?;
        self.with_stage(&|branch, stage_index| {
            branch.next_stage_index = stage_index;
            branch.push_link(link.clone())
        })
    }

    pub(super) fn refuse_whole_batches(&self, operation: &str) -> Result<()> {
        let gives_samples = self.branches[0].whole_batches().is_none();
        ensure!(gives_samples, InvalidOption, "{operation} needs single samples, but this dataset makes whole batches");
        Ok(())
    }

    /// `add` gets each branch, and the index that the new stage has in it.
    fn with_stage(&self, add: &dyn Fn(&mut Branch, u32) -> Result<()>) -> Result<Self> {
        self.refuse_whole_batches("a stage")?;
        let mut dataset = self.clone();
        for branch in &mut dataset.branches {
            let stage_index = branch.next_stage_index;
            branch.next_stage_index += 1;
            add(branch, stage_index)?;
        }
        Ok(dataset)
    }

    pub(super) fn index_map_for(&self, operation: &str) -> Result<(u64, Arc<IndexMap>)> {
        match &self.kind {
            Kind::Indexed { len, index_map } => Ok((*len, index_map.clone())),
            Kind::Stream(_) => Err(error!(InvalidOption, "{operation} needs indexed data, not a stream")),
            _ => Err(error!(InvalidOption, "{operation} needs indexed data, not stateful or chunked data")),
        }
    }

    pub(super) fn with_index_map(
        &self,
        len: u64,
        index_map: IndexMap,
        branches: Vec<Branch>,
        fingerprint: Fingerprint,
    ) -> Result<Self> {
        ensure!(
            index_map.depth() <= MOST_NESTING,
            InvalidOption,
            "subsets, splits, concats and zips nest at most {MOST_NESTING} deep"
        );
        Ok(Self {
            kind: Kind::Indexed { len, index_map: Arc::new(index_map) },
            branches,
            batch_stages: self.batch_stages.clone(),
            fingerprint,
            vocabulary: self.vocabulary.clone(),
            about: self.about.clone(),
        })
    }
}
