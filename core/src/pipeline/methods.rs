//! The methods of a dataset, as data.

use alloc::{boxed::Box, string::String, vec::Vec};

use crate::{
    Result,
    dataset::Dataset,
    definition::{Definition, Entry, Json, OneOrMore, Path, definition},
    ensure,
    error::try_collect,
    schema::Role,
    step::Step,
};

/// Every method, by its name.
pub const METHODS: &[Entry<Method>] =
    &[entry::<Transform>(), entry::<Select>(), entry::<WithRoles>(), entry::<Subset>(), entry::<Split>()];

const fn entry<M: Definition + Apply + 'static>() -> Entry<Method> {
    Entry { spec: M::SPEC, read: |given| Ok(Method(Box::new(M::from_given(given)?))) }
}

trait Apply {
    fn apply(&self, dataset: &Dataset) -> Result<Dataset>;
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

    /// The dataset that it makes of `dataset`.
    pub fn apply(&self, dataset: &Dataset) -> Result<Dataset> {
        self.0.apply(dataset)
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
    fn apply(&self, dataset: &Dataset) -> Result<Dataset> {
        dataset.transform(&borrowed(&self.fields), self.steps.clone())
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
    fn apply(&self, dataset: &Dataset) -> Result<Dataset> {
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
    fn apply(&self, dataset: &Dataset) -> Result<Dataset> {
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
    fn apply(&self, dataset: &Dataset) -> Result<Dataset> {
        dataset.subset(try_collect(self.indices.iter().copied())?)
    }
}

definition! {
    /// One of the parts of [`Dataset::split`].
    struct Split as "split" (
        /// They add up to 1.
        fractions: Vec<f64>,
        /// Which part to keep, counted from 0.
        part: usize,
    ) {
        /// Decides which samples each part gets.
        seed: u64 = 0,
    }
}

impl Apply for Split {
    fn apply(&self, dataset: &Dataset) -> Result<Dataset> {
        let (mut parts, part) = (dataset.split(&self.fractions, self.seed)?, self.part);
        ensure!(
            part < parts.len(),
            InvalidOption,
            "split's part is {part}, but there are {} parts, counted from 0",
            parts.len()
        );
        Ok(parts.swap_remove(part))
    }
}
