//! Splits by classes, by groups and in order.

use batchline_core::{
    ErrorKind::*,
    Result,
    dataset::SplitOptions,
    definition::{Definition, Path},
    random::{Key, Random},
};
use serde_json::{Value, json};

use crate::support::*;

/// Each part's indices. It sees that they are its samples, and that each sample is in one part.
fn parts(len: usize, fractions: &[f64], options: Value) -> Result<Vec<Vec<usize>>> {
    let mut all = Vec::new();
    for part in
        counting("i", len).split_with(fractions, &SplitOptions::read(&parsed(&options), Path::Owner("split"))?)?
    {
        let indices = part.indices()?.unwrap();
        assert_json!(fields(&part)["i"], indices);
        all.push(Vec::from_iter(indices.into_iter().map(|index| index as usize)));
    }
    assert_eq!(tally(all.concat().into_iter().map(|index| index as f64), len), vec![1; len]);
    Ok(all)
}

/// Numbers below `kinds`, of which the low ones are far commoner.
fn skewed(random: &mut Random, len: usize, kinds: u64) -> Vec<u64> {
    (0..len).map(|_| random.below(kinds).min(random.below(kinds))).collect()
}

#[test]
fn each_part_has_its_share_of_each_class_to_within_one_sample() {
    for seed in 0..200 {
        let random = &mut Random::new(Key::EMPTY.with(seed));
        let (len, fractions) =
            (30 + random.below(200) as usize, [&[0.8, 0.2][..], &[0.7, 0.15, 0.15], &[0.2; 5]][seed as usize % 3]);
        let classes = skewed(random, len, 1 + seed);
        let [plain, split] = [json!({}), json!({"seed": seed, "stratify": classes})]
            .map(|options| parts(len, fractions, options).unwrap());
        for (part, plain) in split.iter().zip(plain) {
            assert!(part.len().abs_diff(plain.len()) <= 1, "{seed}");
            for class in 0..=seed {
                let share = (classes.iter().filter(|&&own| own == class).count() * plain.len()) as f64 / len as f64;
                assert!((part.iter().filter(|&&at| classes[at] == class).count() as f64 - share).abs() < 1.0, "{seed}");
            }
        }
    }
}

#[test]
fn a_stratified_part_follows_the_seed_and_not_the_names_and_is_not_sorted_by_class() {
    let of = |seed: u64, names: [Value; 2]| {
        parts(40, &[0.5, 0.5], json!({"seed": seed, "stratify": Vec::from_iter((0..40).map(|at| &names[at / 20]))}))
            .unwrap()
    };
    let split = of(1, [json!("z"), json!("a")]);
    assert_eq!(split, of(1, [json!(0.5), json!(7)]));
    assert_ne!(split, of(2, [json!("z"), json!("a")]));
    assert!(!split[0].iter().map(|at| at / 20).is_sorted());
}

#[test]
fn a_group_stays_in_one_part_and_sizes_and_classes_are_near_their_shares() {
    for seed in 0..40 {
        let groups = skewed(&mut Random::new(Key::EMPTY.with(seed)), 1000, 200);
        let classes = Vec::from_iter(groups.iter().map(|group| u64::from(group % 5 == 0)));
        for options in [json!({}), json!({"stratify": classes})] {
            let split = parts(1000, &[0.6, 0.2, 0.2], merged(options.clone(), json!({"seed": seed, "groups": groups})))
                .unwrap();
            for (part, share) in split.iter().zip([0.6, 0.2, 0.2]) {
                let members = (0..1000).filter(|&at| part.iter().any(|&own| groups[own] == groups[at])).count();
                assert!(members == part.len() && (members as f64 - 1000.0 * share).abs() < 25.0, "{seed}");
                let rare =
                    part.iter().map(|&at| classes[at]).sum::<u64>() as f64 - share * classes.iter().sum::<u64>() as f64;
                assert!(options == json!({}) || rare.abs() < 12.0, "{seed}: {rare}");
            }
        }
    }
    for seed in 0..20 {
        parts(12, &[0.8, 0.1, 0.1], json!({"seed": seed, "groups": [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]})).unwrap();
    }
}

#[test]
fn without_a_shuffle_the_first_part_has_the_first_samples_groups_or_members_of_each_class() {
    let ordered = |more| parts(6, &[0.5, 0.5], merged(json!({"shuffle": false}), more));
    assert_json!(ordered(json!({})).unwrap(), [[0, 1, 2], [3, 4, 5]]);
    assert_json!(ordered(json!({"stratify": [1, 1, 1, 1, 2, 2]})).unwrap(), [[0, 1, 4], [2, 3, 5]]);
    assert_json!(ordered(json!({"groups": ["z", "z", "b", "b", "b", "a"]})).unwrap(), [[0, 1], [2, 3, 4, 5]]);
    assert_error(ordered(json!({"groups": vec![0; 6], "stratify": vec![0; 6]})), InvalidOption, "all at once");
}

#[test]
fn an_empty_part_and_a_wrong_count_of_values_are_errors() {
    assert_error(parts(5, &[0.9, 0.1], json!({})), InvalidData, "part 1 would be empty, as 0.1 of 5 samples");
    assert_error(
        parts(4, &[0.5, 0.5], json!({"groups": vec![7; 4]})),
        InvalidData,
        "would be empty, as 0.5 of 1 groups",
    );
    assert_error(
        parts(4, &[0.5, 0.5], json!({"stratify": [1]})),
        InvalidOption,
        "stratify has 1 values, but the dataset has 4",
    );
    assert_eq!(counting("i", 3).indices().unwrap(), None);
}
