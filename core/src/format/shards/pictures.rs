//! Members that are pictures.

use alloc::{collections::BTreeMap, string::String, sync::Arc, vec::Vec};

use super::{Fields, IMAGES, Member, RASTERS, Shards, last_ending};
use crate::{
    Result,
    definition::PerField,
    format::{
        Channels,
        image::forms::{self, Form},
    },
    schema::FieldSchema,
    step::Step,
};

impl Shards<'_> {
    /// The forms of all `members` whose headers are at hand, and of a few of the others.
    async fn forms(&self, members: &[Member<'_>]) -> Result<Vec<Form>> {
        let (known, others): (Vec<Member<'_>>, Vec<_>) =
            members.iter().partition(|member| !member.stored.start.is_empty());
        let mut found: Vec<_> = known.iter().filter_map(|member| Form::of(&member.stored.start)).collect();
        self.probe(&others, &mut |_, file| found.extend(Form::of(file))).await?;
        Ok(found)
    }

    /// How each field that holds pictures is stored and decoded. It may first join some of `fields` to `image`.
    pub(super) async fn pictures(
        &self,
        fields: &mut Fields<'_>,
        channels: &PerField<Channels>,
    ) -> Result<BTreeMap<String, (FieldSchema, Step)>> {
        for extension in RASTERS {
            let (Some(own), images) = (fields.get(extension), fields.get("image").map_or(&[][..], Vec::as_slice))
            else {
                continue;
            };
            let is_alone =
                own.iter().all(|member| images.binary_search_by_key(&member.row, |image| image.row).is_err());
            if is_alone && (!images.is_empty() || self.forms(own).await?.iter().all(Form::fits_rgb)) {
                let mut by_row = BTreeMap::new();
                by_row.extend(images.iter().chain(own).map(|member| (member.row, *member)));
                fields.insert("image".into(), by_row.into_values().collect());
                fields.remove(extension);
            }
        }
        let is_picture =
            |name: &&String| *name == "image" || IMAGES.iter().chain(&RASTERS).any(|known| *known == last_ending(name));
        let (names, mut decodings): (Vec<Arc<str>>, _) =
            (fields.keys().filter(is_picture).map(|name| (**name).into()).collect(), BTreeMap::new());
        channels.check_names("channels", &names)?;
        for name in &names {
            let asked = channels.asked_for(name, &names);
            let found =
                if forms::depends_on_files(name, asked) { self.forms(&fields[&**name]).await? } else { Vec::new() };
            let (stored, decode) = forms::choose(name, asked, &found);
            decodings.insert((**name).into(), (stored, decode.into()));
        }
        Ok(decodings)
    }
}
