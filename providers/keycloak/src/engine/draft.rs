//! The body of a write, built up field by field along with its diff.

use fairlead_core::{Change, Mark, Notice, Wait, digest, spec::SecretValue};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{Table, acting::Payload, record::Record};
use crate::fields;

/// What Keycloak shows in place of a stored password.
pub const MASK: &str = "**********";

pub struct Draft<'a> {
    /// The object as it is, or null if it is to be created.
    pub current: &'a Value,
    /// The object as it will be sent.
    pub body: Value,
    pub changes: Vec<Change>,
    /// Changes that a later update will make.
    pub deferred: Vec<Change>,
    /// What else was read. Null in a creation and a survey.
    pub surroundings: &'a Value,
    pub now: Timestamp,
    /// False if the object was adopted, or is only observed.
    pub created_by_us: bool,
    /// What remains to wait for.
    pub wait: Option<Wait>,
    /// The Event to leave, if the change is routine.
    pub notice: Option<Notice>,
    pub(super) former: &'a Record,
    pub(super) record: Record,
    table: &'a Table,
    generate: Vec<String>,
}

impl<'a> Draft<'a> {
    /// A draft that starts from `body`. Keycloak resets much of what an update omits, so that is the whole object.
    pub(super) fn new(table: &'a Table, current: &'a Value, body: Value, former: &'a Record) -> Self {
        let (changes, deferred, now, created_by_us, wait, notice, record, generate) = Default::default();
        let (body, surroundings) = (table.sendable(body), &Value::Null);
        Self {
            current,
            body,
            changes,
            deferred,
            surroundings,
            now,
            created_by_us,
            wait,
            notice,
            former,
            record,
            table,
            generate,
        }
    }

    pub(super) fn seeing(self, surroundings: &'a Value, now: Timestamp) -> Self {
        Self { surroundings, now, ..self }
    }

    /// Whether a field is declared, or held as if it were.
    pub fn is_declared(&self, path: &str) -> bool {
        self.record.fields.contains(path)
    }

    /// Notes a value that cannot be compared with the object's, and tells whether the last one noted was another.
    pub fn has_changed(&mut self, path: &str, value: &Value) -> bool {
        let revision = digest(&value.to_string())[..8].to_owned();
        let has_changed = self.former.revisions.get(path) != Some(&revision);
        self.record.revisions.insert(path.into(), revision);
        has_changed
    }

    /// Keeps the note of such a value, and tells whether there is one.
    pub fn recall(&mut self, path: &str) -> bool {
        let noted = self.former.revisions.get(path);
        self.record.revisions.extend(noted.map(|revision| (path.into(), revision.clone())));
        noted.is_some()
    }

    /// Gives a field a value only when that is new to the spec. What becomes of it afterwards is no drift.
    pub fn set_once(&mut self, path: &str, value: &Value) {
        if self.has_changed(path, value) {
            self.set(path, value);
        }
    }

    /// Starts the record from the one that the object has, for a change that has nothing to do with the spec.
    pub fn keep_record(&mut self) {
        self.record = self.former.clone();
    }

    /// Whether a field was declared when the object was last written, and no longer is.
    pub fn was_removed(&self, path: &str) -> bool {
        self.former.fields.contains(path) && !self.record.fields.contains(path)
    }

    /// Has the next update return a field to its default, unless it is declared.
    pub fn reset_later(&mut self, path: &str) {
        self.record.fields.insert(path.into());
    }

    /// Gives a field a value. Null takes it away.
    pub fn set(&mut self, path: &str, value: &Value) {
        let (actual, ordered) = (fields::get(self.current, path), self.table.ordered.contains(&path));
        if !fields::same(actual, value, ordered) {
            self.changes.push(if self.table.secrets.contains(&path) {
                Change::secret(path)
            } else {
                Change::new(path, &fields::stable(actual, ordered), &fields::stable(value, ordered))
            });
        }
        if value.is_null() && (!self.table.merges_maps || actual.is_null()) {
            fields::remove(&mut self.body, path);
        } else {
            *fields::slot(&mut self.body, path) = value.clone();
        }
    }

    /// Has a new secret put at a JSON pointer, and shows that as a change of `field`.
    pub fn generate(&mut self, field: &str, pointer: String) {
        self.generate.push(pointer);
        self.changes.push(Change::secret(field));
    }

    /// A masked value cannot be compared, so the version of its Secret stands in for it.
    pub(super) fn set_secret(&mut self, path: &str, secret: &SecretValue) {
        let (text, stored) = (json!(secret.text.expose_secret()), fields::get(self.current, path));
        if secret.revision.is_empty() && (*stored == MASK || text == "" && !stored.is_null()) {
            self.recall(path);
            return;
        }
        if !self.table.not_sent_back.contains(&path) {
            self.record.revisions.insert(path.into(), secret.revision.clone());
        }
        if *stored == MASK && self.former.revisions.get(path) == Some(&secret.revision) {
            *fields::slot(&mut self.body, path) = text;
        } else {
            self.set(path, &text);
        }
    }

    pub(super) fn set_mark(&mut self, mark: &Mark) {
        for (key, value) in mark.entries() {
            self.set(&format!("attributes.{key}"), &value.into());
        }
    }

    /// Adds the record. That counts as a change only if nothing else does.
    pub fn set_record(&mut self) {
        *fields::slot(&mut self.body, Record::PATH) = json!(self.record).to_string().into();
        if self.changes.is_empty() && self.record != *self.former {
            self.changes.push(Change::new(Record::PATH, &json!(self.former), &json!(self.record)));
        }
    }

    pub(super) fn finish(self) -> (Vec<Change>, Payload) {
        (self.changes, Payload { body: self.body, generate: self.generate })
    }
}
