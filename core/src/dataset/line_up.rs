//! Makes the parts of a concatenation or a mix agree on what each field and each place of a table's `x` stands for.

use alloc::{collections::BTreeMap, format, string::String, sync::Arc, vec::Vec};

use super::{Branch, Dataset, Source, Table, Vocabulary, vocabulary::folded};
use crate::{
    Error, Result,
    definition::definition,
    ensure, error,
    random::Key,
    step::{Binding, Kernel, Link, StepDefinition},
    tensor::LazyTensor,
};

definition! {
    /// Puts the values of a vector in another order.
    pub(crate) struct Reorder as "reorder" (
        /// For each value, where it comes from.
        sources: Vec<usize>,
    ) {}
}

impl StepDefinition for Reorder {
    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each(&mut |_| Ok(Some(Arc::new(self.clone()))))
    }
}

impl Kernel for Reorder {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        let (dtype, size) = (tensor.dtype(), tensor.dtype().size());
        tensor.remake(dtype, tensor.shape().clone(), |source, target| {
            for (&from, target) in self.sources.iter().zip(target.chunks_exact_mut(size)) {
                target.copy_from_slice(&source[from * size..][..size]);
            }
            Ok(())
        })
    }
}

fn mismatch(operation: &str, what: &str) -> Error {
    error!(InvalidData, "{operation}'s datasets have {what}: open the others with the first one as like")
}

fn places_of<'a>(names: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, usize> {
    let mut places = BTreeMap::new();
    places.extend(names.zip(0..));
    places
}

/// For each of the `wanted` features, its place among a table's `own`. `None` if no place needs to move.
fn feature_order(wanted: &Vocabulary, own: &Vocabulary, operation: &str) -> Result<Option<Vec<usize>>> {
    // The numbers of one table's columns say nothing about another's.
    let has_names = |table: &Vocabulary| !table.has_no_header && !table.features.is_empty();
    if wanted.features == own.features || !has_names(wanted) || !has_names(own) {
        return Ok(None);
    }
    let (wanted, own) = (&wanted.features[..], &own.features[..]);
    let loosely: Vec<_> = own.iter().map(|name| folded(name)).collect();
    let [exact, loose] = [own, &loosely].map(|names| places_of(names.iter().map(String::as_str)));
    let only_in_one = |name: &str| mismatch(operation, &format!("different features, since only one has \"{name}\""));
    let (mut order, mut is_used) = (Vec::new(), alloc::vec![false; own.len()]);
    for name in wanted {
        let at = exact.get(&**name).or_else(|| loose.get(&*folded(name))).filter(|&&at| !is_used[at]);
        let &at = at.ok_or_else(|| only_in_one(name))?;
        is_used[at] = true;
        order.push(at);
    }
    match is_used.iter().position(|is_used| !is_used) {
        Some(left) => Err(only_in_one(&own[left])),
        None => Ok((!order.is_sorted()).then_some(order)),
    }
}

/// The names of `model`'s fields, if `table` has the same fields in another order.
fn field_order(model: &Table, table: &Table) -> Option<Vec<Arc<str>>> {
    let names = |table: &Table| table.schema().iter().map(|field| field.name.clone()).collect::<Vec<_>>();
    let (wanted, own) = (names(model), names(table));
    if wanted == own || wanted.len() != own.len() {
        return None;
    }
    let places = places_of(own.iter().map(|name| &**name));
    wanted.iter().all(|name| places.contains_key(&**name)).then_some(wanted)
}

/// Refuses a field of sound whose rate differs between `branches`, since nothing in a batch would show that.
pub(super) fn check_rates(branches: &[Branch], operation: &str) -> Result<()> {
    let mut rates = BTreeMap::new();
    for branch in branches {
        for field in branch.schema()?.unwrap_or_default() {
            let Some(rate) = field.sample_rate else { continue };
            let first = *rates.entry(field.name.clone()).or_insert(rate);
            ensure!(
                first == rate,
                InvalidData,
                [sample_rate],
                "\"{}\" has {first} samples a second in one of {operation}'s datasets, and {rate} in another: give their \
                 readers the same {sample_rate}",
                field.name
            );
        }
    }
    Ok(())
}

/// Gives a field that has a role in one of `branches` that role in all, so that a step treats all of its rows alike.
pub(super) fn share_roles(branches: &mut [Branch], operation: &str) -> Result<()> {
    let (mut shared, mut known) = (BTreeMap::new(), Vec::new());
    for branch in &*branches {
        let mut own = BTreeMap::new();
        own.extend(branch.known_roles()?);
        for (name, &role) in &own {
            let first = *shared.entry(name.clone()).or_insert(role);
            ensure!(
                first == role,
                InvalidData,
                [with_roles],
                "\"{name}\" has the role \"{}\" in one of {operation}'s datasets, and \"{}\" in another: see {with_roles}",
                first.name(),
                role.name()
            );
        }
        known.push(own);
    }
    for (branch, own) in branches.iter_mut().zip(known).filter(|(_, own)| own.len() < shared.len()) {
        let lacking = shared.iter().filter(|(name, _)| !own.contains_key(*name));
        branch.join_roles(lacking.map(|(name, &role)| (name.clone(), role)).collect())?;
    }
    Ok(())
}

impl Dataset {
    /// This dataset's branches, with their fields and features in the order that `model` has.
    pub(super) fn lined_up_with(&self, model: &Self, operation: &str) -> Result<Vec<Branch>> {
        if let Some(part) = model.vocabulary.conflict(&self.vocabulary) {
            return Err(mismatch(operation, &format!("different {part}")));
        }
        let has_x =
            |branch: &Branch| branch.table().is_none_or(|table| table.schema().iter().any(|field| &*field.name == "x"));
        let order = match self.branches.iter().any(has_x) {
            true => feature_order(&model.vocabulary, &self.vocabulary, operation)?,
            false => None,
        };
        let mut branches = self.branches.clone();
        for branch in &mut branches {
            // A cache may serve other datasets too, so what comes before it must stay as it is.
            let is_cached = branch.last_cache().is_some();
            let Source::Table(table) = &mut branch.source else { continue };
            if let Some(order) = &order {
                // A step may have given each place a meaning already, as `normalize` does with a mean for each.
                if branch.next_stage_index > 1 {
                    return Err(mismatch(
                        operation,
                        &format!("their features in different orders, and steps that come before the {operation}"),
                    ));
                }
                let steps = Vec::from([Reorder::new(order.clone()).into()]);
                let link = Link::Transform { stage_index: 0, fields: Vec::from(["x".into()]), steps };
                if is_cached {
                    branch.push_link(link)?;
                    continue;
                }
                table.push(link)?;
            }
            if let Some(names) =
                model.branches[0].table().filter(|_| !is_cached).and_then(|model| field_order(model, table))
            {
                table.push(Link::Select(names))?;
            }
        }
        Ok(branches)
    }
}
