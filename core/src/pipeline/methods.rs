//! The methods of a dataset, as data.

use alloc::{boxed::Box, string::String, vec::Vec};

use crate::{
    Result,
    dataset::{CacheOptions, Condition, Dataset, PackOptions, Scan, SplitOptions},
    definition::{Definition, Entry, Json, OneOrMore, Path, definition},
    ensure,
    error::try_collect,
    schema::Role,
    step::Step,
};

/// Every method, by its name.
pub const METHODS: &[Entry<Method>] = &[
    entry::<Transform>(),
    entry::<TransformBatch>(),
    entry::<Select>(),
    entry::<Rename>(),
    entry::<WithRoles>(),
    entry::<WithClasses>(),
    entry::<Subset>(),
    entry::<Split>(),
    entry::<Filter>(),
    entry::<PackOptions>(),
    entry::<CacheOptions>(),
];

const fn entry<M: Definition + Apply + 'static>() -> Entry<Method> {
    Entry { spec: M::SPEC, read: |given| Ok(Method(Box::new(M::from_given(given)?))) }
}

trait Apply {
    fn apply(&self, dataset: &Dataset, scan: Scan<'_>) -> Result<Dataset>;
}

trait AnyMethod: Apply {
    fn to_json(&self) -> Json;
}

impl<M: Definition + Apply> AnyMethod for M {
    fn to_json(&self) -> Json {
        Json::named(M::SPEC.name, self.write())
    }
}

/// Any method with its options.
pub struct Method(Box<dyn AnyMethod>);

impl Method {
    /// The method that JavaScript calls `name`.
    pub fn named(name: &str, options: &Json) -> Result<Self> {
        Entry::find(METHODS, name, "method", Path::Root("a dataset"))?.make(options, Path::Owner(name))
    }

    /// The dataset that it makes of `dataset`. Only a filter calls `scan`.
    pub fn apply(&self, dataset: &Dataset, scan: Scan<'_>) -> Result<Dataset> {
        self.0.apply(dataset, scan)
    }

    pub(super) fn to_json(&self) -> Json {
        self.0.to_json()
    }
}

fn borrowed(names: &OneOrMore<String>) -> Vec<&str> {
    names.0.iter().map(String::as_str).collect()
}

definition! {
    /// See [`Dataset::transform`].
    struct Transform as "transform" (
        /// One name, or several.
        fields: OneOrMore<String>,
        /// They are applied in turn.
        steps: Vec<Step>,
    ) {}
}

impl Apply for Transform {
    fn apply(&self, dataset: &Dataset, _: Scan<'_>) -> Result<Dataset> {
        dataset.transform(&borrowed(&self.fields), self.steps.clone())
    }
}

definition! {
    /// See [`Dataset::transform_batch`].
    struct TransformBatch as "transformBatch" (
        /// One name, or several.
        fields: OneOrMore<String>,
        /// They are applied in turn.
        steps: Vec<Step>,
    ) {}
}

impl Apply for TransformBatch {
    fn apply(&self, dataset: &Dataset, _: Scan<'_>) -> Result<Dataset> {
        dataset.transform_batch(&borrowed(&self.fields), self.steps.clone())
    }
}

definition! {
    /// See [`Dataset::select`].
    struct Select as "select" (
        /// One name, or several.
        fields: OneOrMore<String>,
    ) {}
}

impl Apply for Select {
    fn apply(&self, dataset: &Dataset, _: Scan<'_>) -> Result<Dataset> {
        dataset.select(&borrowed(&self.fields))
    }
}

definition! {
    /// See [`Dataset::with_roles`].
    struct WithRoles as "withRoles" (
        /// One for each of some fields.
        roles: Vec<(String, Role)>,
    ) {}
}

impl Apply for WithRoles {
    fn apply(&self, dataset: &Dataset, _: Scan<'_>) -> Result<Dataset> {
        dataset.with_roles(&self.roles.iter().map(|(name, role)| (&**name, *role)).collect::<Vec<_>>())
    }
}

definition! {
    /// See [`Dataset::subset`].
    struct Subset as "subset" (
        /// The samples to keep, in their new order.
        indices: Vec<u64>,
    ) {}
}

impl Apply for Subset {
    fn apply(&self, dataset: &Dataset, _: Scan<'_>) -> Result<Dataset> {
        dataset.subset(try_collect(self.indices.iter().copied())?)
    }
}

definition! {
    /// See [`Dataset::rename`].
    struct Rename as "rename" (
        /// For each of some fields, its new name.
        names: Vec<(String, String)>,
    ) {}
}

impl Apply for Rename {
    fn apply(&self, dataset: &Dataset, _: Scan<'_>) -> Result<Dataset> {
        dataset.rename(&self.names.iter().map(|(from, to)| (&**from, &**to)).collect::<Vec<_>>())
    }
}

definition! {
    /// See [`Dataset::with_classes`].
    struct WithClasses as "withClasses" (
        /// The name of each label.
        classes: Vec<String>,
    ) {}
}

impl Apply for WithClasses {
    fn apply(&self, dataset: &Dataset, _: Scan<'_>) -> Result<Dataset> {
        Ok(dataset.with_classes(self.classes.clone()))
    }
}

definition! {
    /// One of the parts of [`Dataset::split_with`].
    struct Split as "split" (
        /// They add up to 1.
        fractions: Vec<f64>,
        /// Which part to keep, counted from 0.
        part: usize,
    ) {} and options: SplitOptions
}

impl Apply for Split {
    fn apply(&self, dataset: &Dataset, _: Scan<'_>) -> Result<Dataset> {
        let (mut parts, part) = (dataset.split_with(&self.fractions, &self.options)?, self.part);
        ensure!(
            part < parts.len(),
            InvalidOption,
            "split's part is {part}, but there are {} parts, counted from 0",
            parts.len()
        );
        Ok(parts.swap_remove(part))
    }
}

definition! {
    /// See [`Dataset::filter`].
    struct Filter as "filter" (
        /// The field that is tested.
        field: String,
    ) {} and condition: Condition
}

impl Apply for Filter {
    fn apply(&self, dataset: &Dataset, scan: Scan<'_>) -> Result<Dataset> {
        dataset.filter(&self.field, self.condition.clone(), scan)
    }
}

impl Apply for PackOptions {
    fn apply(&self, dataset: &Dataset, _: Scan<'_>) -> Result<Dataset> {
        dataset.pack(self)
    }
}

impl Apply for CacheOptions {
    fn apply(&self, dataset: &Dataset, _: Scan<'_>) -> Result<Dataset> {
        dataset.cache(self)
    }
}
