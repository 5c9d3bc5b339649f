//! An import as YAML, and the account of what that leaves out.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use fairlead_core::{
    ObjectType,
    import::{Import, Imported},
};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::terminal::{count, inert};

pub fn manifest(resource: &Imported, namespace: Option<&str>) -> Value {
    let mut manifest = envelope(resource.object_type, &resource.name, namespace);
    manifest["spec"] = resource.spec.clone();
    manifest
}

fn secret(resource: &Imported, namespace: Option<&str>) -> Value {
    let mut manifest = envelope(ObjectType::SECRET, &resource.secret_name(), namespace);
    manifest["stringData"] = resource.secrets.iter().map(|(key, value)| (key, value.expose_secret())).collect();
    manifest
}

fn envelope(object_type: ObjectType, name: &str, namespace: Option<&str>) -> Value {
    let mut metadata = json!({"name": name});
    namespace.inspect(|namespace| metadata["namespace"] = json!(namespace));
    json!({"apiVersion": object_type.api_version(), "kind": object_type.kind, "metadata": metadata})
}

pub fn manifests(import: &Import, namespace: Option<&str>, show_secrets: bool) -> Result<String> {
    let secrets = import.resources.iter().filter(|it| show_secrets && !it.secrets.is_empty());
    let all = import.resources.iter().map(|it| manifest(it, namespace)).chain(secrets.map(|it| secret(it, namespace)));
    crate::yaml::documents(all)
}

pub fn account(import: &Import, show_secrets: bool) -> String {
    let mut lines = vec![format!("Imported {}.", count(import.resources.len(), "resource"))];
    let mut alike: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (what, sentence) in &import.omissions {
        alike.entry(sentence).or_default().insert(what);
    }
    lines.extend((!alike.is_empty()).then(|| "\nNot carried over:".into()));
    // In the order of the resources, and each sentence once.
    for (_, sentence) in &import.omissions {
        let things = alike.remove(sentence.as_str()).map(|things| Vec::from_iter(things).join(", "));
        lines.extend(things.map(|things| format!("  {}:\n    {}", inert(&things), inert(sentence))));
    }

    let unshown: Vec<&Imported> =
        import.resources.iter().filter(|it| !show_secrets && !it.secrets.is_empty()).collect();
    lines.extend(
        (!unshown.is_empty()).then(|| "\nThe resources wait for these Secrets, which --show-secrets prints:".into()),
    );
    let keys = |it: &Imported| it.secrets.keys().cloned().collect::<Vec<_>>().join(", ");
    lines.extend(unshown.into_iter().map(|it| format!("  {}, with {}", it.secret_name(), keys(it))));
    lines.join("\n")
}
