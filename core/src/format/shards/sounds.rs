//! Members that are sound.

use alloc::{collections::BTreeMap, format, string::String, vec::Vec};

use super::{Fields, FromTar, Member, SOUNDS, Shards, last_ending};
use crate::{Result, format::audio::RateProbe, schema::FieldSchema, step::Step};

/// How each field that holds sound is stored and decoded. It first joins some of `fields` into `audio`.
pub(super) async fn decodings(
    shards: &Shards<'_>,
    fields: &mut Fields<'_>,
    options: &FromTar,
) -> Result<Vec<(String, (FieldSchema, Step))>> {
    let (mut by_row, is_free) = (BTreeMap::<u64, Member<'_>>::new(), !fields.contains_key("audio"));
    for extension in SOUNDS.into_iter().filter(|_| is_free) {
        // A second sound of the same samples keeps its extension for a name.
        if fields.get(extension).is_some_and(|own| own.iter().all(|member| !by_row.contains_key(&member.row))) {
            by_row.extend(fields.remove(extension).into_iter().flatten().map(|member| (member.row, member)));
        }
    }
    let has_audio = !by_row.is_empty();
    fields.extend(has_audio.then(|| ("audio".into(), by_row.into_values().collect())));
    let mut decodings = Vec::new();
    for (name, members) in
        fields.iter().filter(|(name, _)| SOUNDS.contains(&last_ending(name)) || (has_audio && *name == "audio"))
    {
        let mut probe = RateProbe::new(options.sample_rate)?;
        let shown = |row: u64| match shards.listed {
            Some((_, samples)) => format!("\"{}\"", samples.keys.get(row as usize)),
            None => format!("sample {row} of the first shard"),
        };
        if probe.needs_clips() {
            shards.probe(members, &mut |row, file| probe.look(&shown(row), file)).await?;
        }
        decodings.push((name.clone(), probe.finish(name, options.audio_channels)?));
    }
    Ok(decodings)
}
