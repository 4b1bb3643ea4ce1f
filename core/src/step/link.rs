//! One built-in stage, as data.

use alloc::{sync::Arc, vec::Vec};

use super::Step;
use crate::{Result, schema::Role};

/// One built-in stage. Between workers, each step `S` is its JSON.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) enum Link<S = Step> {
    /// Steps that are applied in turn to some fields. The stage's index seeds their randomness.
    Transform { stage_index: u32, fields: Vec<Arc<str>>, steps: Vec<S> },
    /// Keeps only these fields, in this order.
    Select(Vec<Arc<str>>),
    /// Gives the first of each pair the second's name, all at once.
    Rename(Vec<(Arc<str>, Arc<str>)>),
    /// Sets roles. Those that are `carried` over the user's code count only where the field is still there and fits.
    Roles { roles: Vec<(Arc<str>, Role)>, are_carried: bool },
    /// Says where some fields have their channels, if they are there and have that axis.
    ChannelAxes(Vec<(Arc<str>, usize)>),
    /// Deals the fields out in their order: so many to each list of stages, which sees no others.
    Zip(Vec<(usize, Vec<Link<S>>)>),
}

impl<S> Link<S> {
    /// A copy of `links` in which each step has been converted, and each stage's index is `shift` higher.
    pub fn convert<T>(links: &[Self], shift: u32, convert: &dyn Fn(&S) -> Result<T>) -> Result<Vec<Link<T>>> {
        let mut converted = Vec::new();
        for link in links {
            converted.push(match link {
                Self::Transform { stage_index, fields, steps } => Link::Transform {
                    stage_index: stage_index + shift,
                    fields: fields.clone(),
                    steps: steps.iter().map(convert).collect::<Result<_>>()?,
                },
                Self::Select(fields) => Link::Select(fields.clone()),
                Self::Rename(pairs) => Link::Rename(pairs.clone()),
                Self::Roles { roles, are_carried } => Link::Roles { roles: roles.clone(), are_carried: *are_carried },
                Self::ChannelAxes(axes) => Link::ChannelAxes(axes.clone()),
                Self::Zip(members) => {
                    let mut all = Vec::new();
                    for (count, links) in members {
                        all.push((*count, Self::convert(links, shift, convert)?));
                    }
                    Link::Zip(all)
                }
            });
        }
        Ok(converted)
    }
}

impl Link {
    pub(super) fn has_step(&self, is_meant: fn(&Step) -> bool) -> bool {
        match self {
            Self::Transform { steps, .. } => steps.iter().any(is_meant),
            Self::Zip(members) => members.iter().flat_map(|(_, links)| links).any(|link| link.has_step(is_meant)),
            Self::Select(_) | Self::Rename(_) | Self::Roles { .. } | Self::ChannelAxes(_) => false,
        }
    }
}
