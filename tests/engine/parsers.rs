//! A quick and seeded stand-in for `make fuzz`.

use batchline_core::random::{Key, Random};
use batchline_tests::parsers::PARSERS;

#[test]
fn every_seed_is_sound_and_no_cut_or_mutation_of_it_is_a_fault() {
    for parser in &PARSERS {
        let (mut random, mut refused) = (Random::new(Key::EMPTY), 0);
        for (number, seed) in (parser.seeds)().into_iter().enumerate() {
            parser.run(&seed).unwrap_or_else(|error| panic!("{}, seed {number}: {error}", parser.name));
            for round in 0..300 {
                let (mut bytes, at) = (seed.clone(), random.below(seed.len().min(700) as u64) as usize);
                match round % 3 {
                    0 => bytes.truncate(at),
                    1 => bytes[at] ^= 1 << random.below(8),
                    _ => bytes[at..seed.len().min(at + 4)].fill([0, 0xff, 0x7f, b'9'][random.below(4) as usize]),
                }
                refused += usize::from(parser.run(&bytes).is_err());
            }
        }
        assert!(refused > 20, "{} refused only {refused}", parser.name);
    }
}

/// The `parquet` crate panics on some lengths within a page, and this file has neither compression nor checksums to hide them.
#[test]
fn no_byte_of_a_parquet_file_s_pages_can_cause_a_panic() {
    let (parser, file) =
        (PARSERS.iter().find(|own| own.name == "parquet").unwrap(), include_bytes!("../files/plain.parquet"));
    let footer_len = u32::from_le_bytes(file[file.len() - 8..][..4].try_into().unwrap()) as usize;
    let mut messages = String::new();
    for at in 4..file.len() - 8 - footer_len {
        for value in [0, 1, 0x7f, 0xff] {
            let mut bytes = file.to_vec();
            bytes[at] = value;
            messages.extend(parser.run(&bytes).err().map(|error| error.to_string()));
        }
    }
    assert!(messages.contains("the lengths within a page do not fit"));
}
