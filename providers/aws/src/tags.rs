//! Tags: the user's, the mark, and the record of what was declared.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use fairlead_core::{Change, Error, Mark, Result, Strings, digest};
use serde_json::json;

/// AWS allows 50, and five are ours.
const MOST_TAGS: usize = 45;
const DECLARED: &str = "fairlead.dev/declared";
const VALUES: &str = "fairlead.dev/values";
/// Begins both values, which are thus never empty.
const FORMAT: &str = "1:";
const CODE_LENGTH: usize = 4;

/// What a thing remembers of its spec. A tag holds 256 characters and no punctuation, so all of it is hashed.
#[derive(Clone, Default)]
pub struct Record {
    /// The tags and fields that go back to their default when they are removed from the spec.
    declared: BTreeSet<String>,
    /// Stands in for each value that AWS never shows. Nothing if that is not known.
    values: Option<Strings>,
}

impl Record {
    /// The record of a thing that the resource with this mark owns. An adopter inherits none.
    pub fn of(tags: &Strings, mark: Option<&Mark>) -> Self {
        if mark.is_some_and(|mark| mark.continues(read_mark(tags).as_ref())) {
            Self::read(tags)
        } else {
            Self::default()
        }
    }

    /// The record in these tags, whoever wrote it.
    pub fn read(tags: &Strings) -> Self {
        let tag = |key| tags.get(key).and_then(|value: &String| value.strip_prefix(FORMAT));
        let codes = tag(DECLARED).unwrap_or_default().as_bytes().chunks(CODE_LENGTH);
        let pair = |pair: &str| pair.split_once('=').map(|(name, value)| (name.into(), value.into()));
        Self {
            declared: codes.map(|code| String::from_utf8_lossy(code).into()).collect(),
            values: tag(VALUES).map(|pairs| pairs.split(' ').filter_map(pair).collect()),
        }
    }

    /// The start of the next record: nothing declared, and the same values.
    pub fn successor(&self) -> Self {
        Self { declared: BTreeSet::new(), values: self.values.clone() }
    }

    pub fn had(&self, path: &str) -> bool {
        self.declared.contains(&code(path))
    }

    pub fn declare(&mut self, path: &str) {
        self.declared.insert(code(path));
    }

    /// Whether it has been kept since the thing was first managed, so that a value that it lacks was never set.
    pub fn is_whole(&self) -> bool {
        self.values.is_some()
    }

    /// Whether this is the value that was set, if any was.
    pub fn holds(&self, path: &str, value: &str) -> Option<bool> {
        Some(*self.values.as_ref()?.get(&code(path))? == digest(value)[..12])
    }

    pub fn set(&mut self, path: &str, value: &str) {
        self.values.get_or_insert_default().insert(code(path), digest(value)[..12].into());
    }

    fn entries(&self) -> Strings {
        let pairs: Vec<String> = self.values.iter().flatten().map(|(name, value)| format!("{name}={value}")).collect();
        let declared: String = self.declared.iter().map(String::as_str).collect();
        [(DECLARED, declared), (VALUES, pairs.join(" "))]
            .map(|(key, text)| (key.into(), format!("{FORMAT}{text}")))
            .into()
    }
}

fn code(path: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(hex::decode(&digest(path)[..6]).unwrap_or_default())
}

fn path_of(key: &str) -> String {
    format!("tags.{key}")
}

pub fn read_mark(tags: &Strings) -> Option<Mark> {
    Mark::read(|key| tags.get(key).map(String::as_str))
}

/// Refuses what AWS would, and what would pass for a mark.
pub fn check(tags: &Strings) -> Result<()> {
    if tags.len() > MOST_TAGS {
        return Err(Error::invalid(format!("spec.tags has {} entries. Use at most {MOST_TAGS}.", tags.len())));
    }
    let fits = |text: &str, longest| {
        text.chars().count() <= longest && text.chars().all(|it| it.is_alphanumeric() || " _.:/=+-@".contains(it))
    };
    for (key, value) in tags {
        Mark::reserve("spec.tags", key)?;
        if key.is_empty() || key.to_lowercase().starts_with("aws:") || !fits(key, 128) || !fits(value, 256) {
            return Err(Error::invalid(format!(
                "spec.tags has {key:?}: {value:?}, which AWS does not allow. Use letters, digits, spaces and _.:/=+-@, \
                 at most 128 in a key and 256 in a value, and no key that begins with aws:."
            )));
        }
    }
    Ok(())
}

/// What makes a thing's tags as they should be. Removals go first, while the record still lists them.
#[derive(Default)]
pub struct Edit {
    pub remove: Vec<String>,
    pub set: Strings,
    pub changes: Vec<Change>,
}

impl Edit {
    /// From `actual` to the `wanted` tags, with the mark and `record` if the thing is to be ours.
    pub fn new(actual: &Strings, wanted: &Strings, mark: Option<&Mark>, mut record: Record) -> Self {
        let former = Record::of(actual, mark);
        let mut edit = Self::default();
        for (key, value) in actual.iter().filter(|(key, _)| !wanted.contains_key(*key) && former.had(&path_of(key))) {
            edit.changes.push(Change::new(path_of(key), &json!(value), &json!(null)));
            edit.remove.push(key.clone());
        }
        for key in wanted.keys() {
            record.declare(&path_of(key));
        }
        edit.put(actual, wanted.clone());
        if let Some(mark) = mark {
            edit.put(actual, mark.entries());
            // The record counts as a change only if nothing else does.
            let shown = edit.changes.len();
            edit.put(actual, record.entries());
            edit.changes.truncate(if shown > 0 { shown } else { usize::MAX });
        }
        edit
    }

    /// Changes nothing but the mark.
    pub fn handover(actual: &Strings, heir: &Mark) -> Self {
        let mut edit = Self::default();
        edit.put(actual, heir.entries());
        edit
    }

    fn put(&mut self, actual: &Strings, entries: Strings) {
        for (key, value) in entries.into_iter().filter(|(key, value)| actual.get(key) != Some(value)) {
            self.changes.push(Change::new(path_of(&key), &json!(actual.get(&key)), &json!(value)));
            self.set.insert(key, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use fairlead_core::Key;
    use proptest::{collection::btree_map, prelude::*};

    use super::*;

    fn after(mut actual: Strings, specs: &[&Strings]) -> Strings {
        let mark = Mark::new(&Key::new("Kind", "team", "name"), "c", "n");
        for wanted in specs {
            let edit = Edit::new(&actual, wanted, Some(&mark), Record::default());
            actual.retain(|key, _| !edit.remove.contains(key));
            actual.extend(edit.set);
            assert!(Edit::new(&actual, wanted, Some(&mark), Record::default()).changes.is_empty());
        }
        actual
    }

    proptest! {
        #![proptest_config(fairlead_fuzz::seeded(256))]

        #[test]
        fn tags_end_the_same_whatever_was_declared_before_and_fit_into_aws(
            first in btree_map("[a-h]{1,2}", "[xy]", 0..=MOST_TAGS),
            second in btree_map("[a-h]{1,2}", "[xy]", 0..=MOST_TAGS),
        ) {
            let theirs = Strings::from([("Billing".into(), "theirs".into())]);
            let tags = after(theirs.clone(), &[&first, &second]);
            prop_assert_eq!(&tags, &after(theirs, &[&second]));
            prop_assert!(tags.contains_key("Billing") && tags.len() <= 50);
            let ours = [DECLARED, VALUES].map(|key| (key.replace('/', "-"), tags[key].clone()));
            prop_assert!(check(&ours.into()).is_ok());
        }
    }
}
