//! Holds imported resources against the checks of `validate`, so that all that is printed can be applied.

use std::collections::BTreeMap;

use fairlead_core::{
    import::{Import, Imported},
    pass::Registry,
};

use super::writing::manifest;
use crate::{
    manifests::Manifests,
    review::{outermost, review},
};

/// Leaves out each field that would be refused, or the resource if it cannot do without that, and accounts for it.
pub async fn vet(registry: &Registry, import: &mut Import) {
    loop {
        let manifests = Manifests::of(registry, import.resources.iter().map(|it| manifest(it, None)), "default");
        let errors = review(registry, &manifests).await.into_iter().filter(|finding| finding.is_error);
        // One at a time for each resource, since the others may follow from it.
        let mut errors: BTreeMap<_, _> = errors.rev().filter_map(|it| Some((it.resource.clone()?, it))).collect();
        let (Import { resources, omissions }, before) = (&mut *import, errors.len());
        resources.retain_mut(|resource| {
            let key = fairlead_core::Key::new(resource.object_type.kind, "default", &resource.name);
            let Some(error) = errors.remove(&key) else { return true };
            let field = outermost(&error.field);
            let is_kept = !is_identity(registry, resource, field) && remove(resource, field);
            let loss = if is_kept { format!("spec.{field} is left out") } else { "It is left out".into() };
            omissions.push((resource.what.clone(), format!("{loss}, since it would be refused: {}", error.message)));
            is_kept
        });
        if errors.len() == before {
            return;
        }
    }
}

/// Whether the resource would stand for another thing without this field.
fn is_identity(registry: &Registry, resource: &Imported, field: &str) -> bool {
    let pins = registry.find_managed(resource.object_type.kind).map(|kind| kind.info().pins).unwrap_or_default();
    field == "adopt" || resource.essential == Some(field) || pins.iter().any(|pin| pin.1 == field)
}

fn remove(resource: &mut Imported, field: &str) -> bool {
    let removed = resource.spec.as_object_mut().and_then(|spec| spec.remove(field));
    let rest = resource.spec.to_string();
    resource.secrets.retain(|key, _| rest.contains(&format!(r#""key":"{key}""#)));
    removed.is_some()
}
