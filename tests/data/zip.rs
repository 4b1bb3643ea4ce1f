//! Datasets side by side, new names for fields, and the index that the user's code is told.

use batchline_core::{
    ErrorKind::*,
    Result,
    dataset::{Context, Dataset, IndexedDataset},
    random::{Key, Random},
    schema::Role,
    tensor::{Field, Sample, Tensor},
};
use batchline_tests::disk::loader;
use serde_json::json;

use crate::{files::grey, support::*};

fn scalar(name: &str, value: f64) -> Field {
    Field::new(name, Tensor::from_slice(&[value], &[]).unwrap())
}

/// The user's own data, whose one field is each sample's index.
struct Own(&'static str, u64);

impl IndexedDataset for Own {
    fn len(&self) -> u64 {
        self.1
    }

    fn get(&self, index: u64, context: &mut Context<'_>) -> Result<Sample> {
        assert_eq!(context.index, index);
        Ok(vec![scalar(self.0, index as f64)].into())
    }
}

fn own(name: &'static str, len: u64) -> Dataset {
    Dataset::indexed(Own(name, len)).unwrap()
}

/// Adds the field `name`, with the index that the function is told.
fn told(data: &Dataset, name: &'static str) -> Dataset {
    let add = move |fields: &mut Vec<Field>, context: &mut Context<'_>| {
        fields.push(scalar(name, context.index as f64));
        Ok(())
    };
    data.map(add).unwrap()
}

/// A random tree of datasets with `len` samples, and each field's name and values. Names count up from `next`.
fn tree(random: &mut Random, len: usize, depth: u32, next: &mut u32) -> (Dataset, Vec<(&'static str, Vec<f64>)>) {
    *next += 1;
    let (name, plain) = (&*format!("f{next}").leak(), Vec::from_iter((0..len).map(|at| at as f64)));
    let pick = |columns: Vec<(&'static str, Vec<f64>)>, indices: &[u64]| {
        let values = |values: Vec<f64>| indices.iter().map(|&index| values[index as usize]).collect();
        Vec::from_iter(columns.into_iter().map(|(name, own)| (name, values(own))))
    };
    match random.below(if depth == 0 { 2 } else { 8 }) {
        0 => (array(name, &plain, &[len]), vec![(name, plain)]),
        1 => (own(name, len as u64), vec![(name, plain)]),
        2 => {
            let ((data, columns), indices) =
                (tree(random, 7, depth - 1, next), Vec::from_iter((0..len).map(|_| random.below(7))));
            (data.subset(indices.clone()).unwrap(), pick(columns, &indices))
        }
        3 if len > 1 => {
            let ((data, columns), first) = (tree(random, len, depth - 1, next), 1 + random.below(len as u64 - 1));
            let parts = [first..len as u64, 0..first].map(|range| data.subset(range.collect()).unwrap());
            (Dataset::concat(&parts).unwrap(), pick(columns, &Vec::from_iter((first..len as u64).chain(0..first))))
        }
        4 => {
            let (data, mut columns) = tree(random, len, depth - 1, next);
            let old = std::mem::replace(&mut columns[0].0, name);
            (data.rename(&[(old, name)]).unwrap(), columns)
        }
        5 => {
            let (data, columns) = tree(random, len, depth - 1, next);
            (told(&data, name), [columns, vec![(name, plain)]].concat())
        }
        _ => {
            let (members, columns): (Vec<_>, Vec<_>) =
                (0..1 + random.below(3)).map(|_| tree(random, len, depth - 1, next)).unzip();
            (Dataset::zip(&members).unwrap(), columns.concat())
        }
    }
}

#[test]
fn any_tree_of_zips_subsets_concats_renames_and_functions_gives_each_row_its_own_values_and_indices() {
    for seed in 0..600 {
        let (data, columns) = tree(&mut Random::new(Key::EMPTY.with(seed)), 5, 5, &mut 0);
        let batch = whole(&data).unwrap();
        assert_eq!(
            Vec::from_iter(names(&batch).into_iter().map(|name| (name, values::<f64>(&batch, name)))),
            columns,
            "{seed}"
        );
    }
}

#[test]
fn a_function_on_a_concatenation_counts_by_that_one_within_a_larger_one() {
    let inner = told(&Dataset::concat(&[counting("a", 2), counting("a", 2)]).unwrap(), "told");
    assert_json!(fields(&Dataset::concat(&[inner.clone(), inner]).unwrap())["told"], [0, 1, 2, 3, 0, 1, 2, 3]);
}

#[test]
fn unequal_lengths_and_a_name_in_two_members_are_errors() {
    assert_error(
        Dataset::zip(&[counting("a", 2), counting("b", 3)]),
        InvalidData,
        "dataset 1 has 3 samples, but the first has 2",
    );
    assert_error(Dataset::zip(&[counting("a", 2), counting("a", 2)]), InvalidData, "have a field \"a\": rename one");
    assert_error(whole(&Dataset::zip(&[counting("a", 2), own("a", 2)]).unwrap()), InvalidData, "have a field \"a\"");
    assert_error(Dataset::zip(&[]), InvalidOption, "at least one");
}

#[test]
fn members_draw_apart_and_a_later_transform_moves_their_fields_together() {
    let line = |name| repeated(&arrays([(name, one(&[1, 200], |at| at as u8))]), 100);
    let crop = |data: &Dataset, listed: &[&str]| transform(data, listed, json!([{"randomCrop": 1}])).unwrap();
    let agreements = |data: Dataset| {
        let batch = whole(&data).unwrap();
        values::<u8>(&batch, "a").into_iter().zip(values::<u8>(&batch, "b")).filter(|(a, b)| a == b).count()
    };
    assert!(agreements(Dataset::zip(&[crop(&line("a"), &["a"]), crop(&line("b"), &["b"])]).unwrap()) < 5);
    assert_eq!(agreements(crop(&Dataset::zip(&[line("a"), line("b")]).unwrap(), &["a", "b"])), 100);
}

#[test]
fn a_zip_has_the_names_of_its_files_and_the_classes_of_the_labels_that_it_keeps() {
    let images =
        open("fromImages", folders(&[("", &[("a/1.png", grey(&[1])), ("b/2.png", vec![0])])]), json!({})).unwrap();
    let table = csv("x,kind\n1,dog\n2,cat\n", json!({"label": "kind"})).unwrap();
    let data = Dataset::zip(&[table.clone(), images.subset(vec![1, 0]).unwrap().select(&["image"]).unwrap()]).unwrap();
    assert_json!((data.name(0), &data.vocabulary().classes), ["b/2.png", ["cat", "dog"]]);
    assert_eq!(assert_error(whole(&data), Format, "sample 0").file(), Some("root/b/2.png"));
    assert_json!(fields(&data.select(&["y"]).unwrap()), {"y": [1, 0]});
    assert!(Dataset::zip(&[table, images]).unwrap().vocabulary().classes.is_empty());
}

#[test]
fn a_checkpoint_of_a_zip_is_refused_where_a_member_has_another_order() {
    let start = |order: Vec<u64>| {
        loader(&Dataset::zip(&[counting("a", 2), counting("b", 2).subset(order).unwrap()]).unwrap(), batches_of(1))
            .unwrap()
    };
    let saved = start(vec![0, 1]).save().unwrap();
    start(vec![0, 1]).restore(&saved).unwrap();
    assert_error(start(vec![1, 0]).restore(&saved), Checkpoint, "other data");
}

#[test]
fn rename_swaps_names_at_once_keeps_a_role_and_refuses_a_name_that_is_taken() {
    let data = arrays([("mask", one(&[1, 1], |_| 1u8)), ("b", one(&[1], |_| 2u8))]);
    for data in [mapped(&data), data.clone()] {
        assert_json!(fields(&call(&data, "rename", json!({"mask": "b", "b": "mask"})).unwrap()), {"b": [[[1]]], "mask": [[2]]});
    }
    assert_eq!(data.rename(&[("mask", "target")]).unwrap().schema().unwrap()[0].role(), Role::Mask);
    assert_error(data.rename(&[("mask", "b")]), InvalidOption, "the name \"b\", which another field has");
    assert_error(data.rename(&[("c", "d")]), InvalidOption, "there is no field \"c\"");
}

#[test]
fn one_sample_has_the_draws_that_it_has_in_a_loader_with_no_shuffle() {
    let data =
        transform(&repeated(&arrays([("a", one(&[1, 200], |at| at as u8))]), 9), &["a"], json!([{"randomCrop": 1}]))
            .unwrap();
    let one_by_one =
        (0..9).flat_map(|index| values::<u8>(&epoch(&data, data.options_for_one(index, 1).unwrap()).unwrap()[0], "a"));
    assert_eq!(Vec::from_iter(one_by_one), values::<u8>(&whole(&data).unwrap(), "a"));
    assert_error(data.options_for_one(9, 1), InvalidOption, "there is no sample 9");
}
