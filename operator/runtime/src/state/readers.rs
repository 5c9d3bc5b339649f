//! Who read what, so that a change wakes the resources that depend on it.

use std::collections::{HashMap, HashSet};

use fairlead_core::Key;

use super::store::Stamp;

/// The objects that one pass read, each as it was then.
pub type Reads = Vec<(Key, Stamp)>;

#[derive(Default)]
pub struct Readers {
    reads: HashMap<Key, Reads>,
    readers: HashMap<Key, HashSet<Key>>,
}

impl Readers {
    /// Replaces what `reader` depends on.
    pub fn set(&mut self, reader: &Key, mut reads: Reads) {
        for (key, _) in self.reads.remove(reader).unwrap_or_default() {
            if self.readers.get_mut(&key).is_some_and(|readers| readers.remove(reader) && readers.is_empty()) {
                self.readers.remove(&key);
            }
        }
        for (key, _) in &mut reads {
            let entry = self.readers.entry(key.clone());
            // Thousands of resources read the same few objects, and can share their keys.
            *key = entry.key().clone();
            entry.or_default().insert(reader.clone());
        }
        if !reads.is_empty() {
            reads.shrink_to_fit();
            self.reads.insert(reader.clone(), reads);
        }
    }

    /// The resources that read `key` as something other than what it is now.
    pub fn behind(&self, key: &Key, now: Stamp) -> Vec<Key> {
        let saw_it = |reader: &&Key| self.reads.get(*reader).is_some_and(|it| it.contains(&(key.clone(), now)));
        self.readers.get(key).into_iter().flatten().filter(|reader| !saw_it(reader)).cloned().collect()
    }
}
