//! Manifests, found and read as kubectl does.

mod document;
mod file;
pub mod findings;
#[cfg(test)]
mod fuzz;
mod outline;

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::Args;
use fairlead_core::{Key, Object, ObjectType, pass::Registry};
use serde_json::Value;
use walkdir::WalkDir;

pub use self::{document::Document, file::File, outline::Spot};
use self::{document::Origin, findings::Finding};
use crate::spelling;

pub const NONE_FOUND: &str = "the input holds no manifest. Check the path, or what was piped in; -R reads subfolders";

const GROUP: &str = "fairlead.dev";

#[derive(Args)]
pub struct Inputs {
    /// A file or a folder of manifests, or - for standard input; may be repeated
    #[arg(short, long = "filename", value_name = "PATH", required = true)]
    pub files: Vec<PathBuf>,
    /// Read the folders within folders too
    #[arg(short = 'R', long)]
    pub recursive: bool,
}

/// What some files hold.
#[derive(Default)]
pub struct Manifests {
    /// Fairlead's resources, namespaces and Secrets.
    pub documents: BTreeMap<Key, Document>,
    /// Secrets that are encrypted, or that another operator will make.
    pub veiled: BTreeSet<Key>,
    /// Manifests of other kinds, which a connection may yet define.
    others: Vec<(Origin, Value)>,
    /// How many objects there are, of any kind.
    total: usize,
    /// What kept anything from being read.
    pub findings: Vec<Finding>,
}

impl Manifests {
    /// Manifests that name no namespace are taken to be in `namespace`.
    pub fn read(registry: &Registry, paths: &[PathBuf], recursive: bool, namespace: &str) -> Self {
        let mut reader = Reader { registry, namespace, manifests: Self::default() };
        for path in paths {
            for found in files(path, recursive, &["yaml", "yml", "json"]) {
                let read = found.and_then(|found| reader.add_file(&File::read(&found)?, found == *path));
                reader.manifests.findings.extend(read.err());
            }
        }
        reader.manifests
    }

    /// Manifests that are in no file.
    pub fn of(registry: &Registry, values: impl IntoIterator<Item = Value>, namespace: &str) -> Self {
        let (mut reader, file) =
            (Reader { registry, namespace, manifests: Self::default() }, File::new("the command line", &[]));
        for value in values {
            reader.add(Origin::new(&file, 0), value, true);
        }
        reader.manifests
    }

    /// Takes in the manifests of the kinds that `registry` has gained.
    pub fn admit(&mut self, registry: &Registry, namespace: &str) {
        let others = std::mem::take(&mut self.others);
        self.add(registry, namespace, others);
    }

    /// Takes in what a resource expands into. What is wrong with that is told at the resource.
    pub fn add_children(&mut self, registry: &Registry, parent: &Key, children: Vec<Value>) {
        let Some(parent) = self.documents.get(parent) else { return };
        let children: Vec<_> = children.into_iter().map(|child| (parent.origin_of(&child), child)).collect();
        self.add(registry, "", children);
    }

    fn add(&mut self, registry: &Registry, namespace: &str, values: Vec<(Origin, Value)>) {
        let mut reader = Reader { registry, namespace, manifests: std::mem::take(self) };
        for (origin, value) in values {
            reader.add(origin, value, true);
        }
        *self = reader.manifests;
    }

    /// The manifests of kinds that are not Fairlead's.
    pub fn others(&self) -> impl Iterator<Item = &Value> {
        self.others.iter().map(|(_, value)| value)
    }

    /// Whether there was nothing at all to read, as when the command before a pipe has failed.
    pub fn is_empty(&self) -> bool {
        self.total == 0 && self.findings.is_empty()
    }

    pub fn count_resources(&self, registry: &Registry) -> usize {
        self.documents.keys().filter(|key| registry.has(key.kind())).count()
    }

    pub fn objects(&self) -> Vec<Arc<Object>> {
        self.documents.values().map(|document| document.object().into()).collect()
    }
}

/// The path itself, or the files with these extensions in the folder that it is.
pub fn files(path: &Path, recursive: bool, extensions: &[&str]) -> Vec<Result<PathBuf, Finding>> {
    if !path.is_dir() {
        return vec![Ok(path.into())];
    }
    let walk = WalkDir::new(path).max_depth(if recursive { usize::MAX } else { 1 }).sort_by_file_name();
    let shown =
        walk.into_iter().filter_entry(|it| it.depth() == 0 || !it.file_name().to_string_lossy().starts_with('.'));
    let is_wanted = |path: &PathBuf| {
        path.is_file()
            && path.extension().is_some_and(|it| extensions.iter().any(|known| it.eq_ignore_ascii_case(known)))
    };
    let unread = |error| Finding::error(&File::new(&path.display().to_string(), &[]), format!("{error}."));
    shown
        .map(|it| it.map(walkdir::DirEntry::into_path).map_err(unread))
        .filter(|it| it.as_ref().map_or(true, is_wanted))
        .collect()
}

struct Reader<'a> {
    registry: &'a Registry,
    namespace: &'a str,
    manifests: Manifests,
}

impl Reader<'_> {
    fn add_file(&mut self, file: &Arc<File>, is_named: bool) -> Result<(), Finding> {
        for (index, value) in file.documents()?.into_iter().enumerate() {
            self.add(Origin::new(file, index), value, is_named);
        }
        Ok(())
    }

    fn add(&mut self, origin: Origin, mut value: Value, is_named: bool) {
        let text = |field: &str| value[field].as_str().unwrap_or_default().to_owned();
        let (api_version, kind) = (text("apiVersion"), text("kind"));
        let is_list = kind.ends_with("List") && value["items"].is_array();
        let (field, listed) = if is_list { ("items", value["items"].take()) } else { ("", value) };
        let value = match listed {
            Value::Array(items) => {
                for (index, item) in items.into_iter().enumerate() {
                    self.add(origin.below(&format!("{field}[{index}]")), item, is_named);
                }
                return;
            }
            value => value,
        };
        match self.recognise(&api_version, &kind) {
            Ok(Some(object_type)) if value.get("sops").is_none() => self.keep(origin, object_type, value),
            Ok(_) if kind.is_empty() || api_version.is_empty() && kind != "Kustomization" => {
                self.manifests.findings.extend(no_manifest(&origin, &value, is_named));
            }
            Ok(_) => {
                self.pass_over(&kind, &value);
                self.manifests.others.push((origin, value));
            }
            Err((field, message)) => self.manifests.findings.push(origin.error(field, message)),
        }
    }

    /// The type of a manifest that matters to us, or the field that is wrong with one that is meant to.
    fn recognise(&self, api_version: &str, kind: &str) -> Result<Option<ObjectType>, (&'static str, String)> {
        let mut known = self.registry.types().chain([ObjectType::SECRET, ObjectType::NAMESPACE]);
        let group = api_version.split('/').next().unwrap_or_default();
        let is_ours = |it: ObjectType| {
            it.kind == kind
                && (spelling::closest(group, [it.group]).is_some() || [it.group, it.version].contains(&group))
        };
        let is_meant = group.contains(GROUP) || self.registry.types().any(is_ours);
        match known.find(|it| it.kind == kind) {
            Some(found) if found.api_version() == api_version => Ok(Some(found)),
            Some(found) if is_meant || api_version.is_empty() && !found.group.is_empty() => {
                Err(("apiVersion", format!("apiVersion is {api_version:?}. Did you mean {}?", found.api_version())))
            }
            None if group.contains(GROUP) => {
                let kinds: Vec<&str> = self.registry.types().map(|it| it.kind).collect();
                let advice =
                    spelling::suggest(kind, kinds.iter().copied(), &format!("Use one of {}.", kinds.join(", ")));
                Err(("kind", format!("kind is {kind:?}, which Fairlead does not have. {advice}")))
            }
            _ => Ok(None),
        }
    }

    fn keep(&mut self, origin: Origin, object_type: ObjectType, value: Value) {
        let is_global = object_type == ObjectType::NAMESPACE || self.registry.is_global(object_type.kind);
        let namespace = if is_global { "" } else { self.namespace_of(&value) };
        let key = Key::new(object_type.kind, namespace, value["metadata"]["name"].as_str().unwrap_or_default());
        let document = Document::new(key.clone(), origin, value);
        self.manifests.total += 1;
        match self.manifests.documents.entry(key) {
            Entry::Vacant(free) => drop(free.insert(document)),
            Entry::Occupied(taken) if taken.get().value == document.value => {}
            // Teams often each bring the namespace that they share.
            Entry::Occupied(_) if object_type == ObjectType::NAMESPACE => {}
            Entry::Occupied(taken) => {
                let first = taken.get().error("metadata.name", "");
                let message = format!("{} is declared at {} too. Rename or remove one.", taken.key(), first.address());
                self.manifests.findings.push(document.error("metadata.name", message));
            }
        }
    }

    fn pass_over(&mut self, kind: &str, value: &Value) {
        self.manifests.total += 1;
        // A SealedSecret, an ExternalSecret and their like make the Secret of their own name, or of their target's.
        if let Some(name) = value["spec"]["target"]["name"].as_str().or(value["metadata"]["name"].as_str())
            && kind.ends_with(ObjectType::SECRET.kind)
        {
            self.manifests.veiled.insert(Key::new(ObjectType::SECRET.kind, self.namespace_of(value), name));
        }
    }

    fn namespace_of<'v>(&'v self, value: &'v Value) -> &'v str {
        value["metadata"]["namespace"].as_str().filter(|it| !it.is_empty()).unwrap_or(self.namespace)
    }
}

/// Folders hold values and settings beside manifests, so only what looks like a mistake is told of there.
fn no_manifest(origin: &Origin, value: &Value, is_named: bool) -> Option<Finding> {
    let message = if value["realm"].is_string() && is_named {
        "This is a realm export, and no manifest. Turn it into manifests with `fairlead import keycloak -f`."
    } else if is_named || value.get("apiVersion").is_some() && value.get("metadata").is_some() {
        "This is no Kubernetes manifest, since it lacks apiVersion or kind. Add them, or pass another file."
    } else {
        return None;
    };
    Some(origin.error("", message).hidden())
}
