//! From manifests to all that is wrong with them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Result, bail};
use fairlead_core::{Key, pass::Registry};
use fairlead_runtime::inspection::{self, Objection};

use crate::{
    manifests::{
        Document, Manifests,
        findings::{self, Finding},
    },
    schema::Schemas,
    spelling, terminal,
};

/// What the API server would refuse.
fn malformations(registry: &Registry, manifests: &Manifests) -> Vec<Finding> {
    let mut found = manifests.findings.clone();
    if manifests.documents.is_empty() {
        return found;
    }
    let schemas = Schemas::new(registry);
    for document in manifests.documents.values() {
        for fault in schemas.check(document.key.kind(), &document.value) {
            let finding = document.error(&fault.path, fault.message);
            found.push(if fault.is_sensitive { finding.hidden() } else { finding });
        }
    }
    found
}

/// Prints what the API server would refuse, and fails if there is anything.
pub fn require_well_formed(registry: &Registry, manifests: &Manifests) -> Result<()> {
    refuse(malformations(registry, manifests))
}

/// Prints these findings, and fails if there are any.
pub fn refuse(mut found: Vec<Finding>) -> Result<()> {
    findings::sort(&mut found);
    if found.is_empty() {
        return Ok(());
    }
    terminal::tell(findings::render(&found).trim_end());
    bail!("nothing was done, because of {} above", terminal::count(found.len(), "error"))
}

/// That, and what the operator would.
pub async fn review(registry: &Registry, manifests: &Manifests) -> Vec<Finding> {
    let mut found = malformations(registry, manifests);
    let faulty: BTreeSet<(Key, String)> =
        found.iter().filter_map(|it| Some((it.resource.clone()?, outermost(&it.field).into()))).collect();
    let malformed: BTreeSet<Key> = faulty.iter().map(|it| it.0.clone()).collect();
    let mut reviewer = Reviewer { manifests, suggestions: HashMap::new(), told: BTreeMap::new() };
    for (key, objection) in inspection::check(registry, &manifests.objects(), &malformed).await {
        let Some(finding) = manifests.documents.get(&key).and_then(|it| reviewer.explain(it, objection)) else {
            continue;
        };
        let is_echo = faulty.contains(&(key.clone(), outermost(&finding.field).into()))
            || malformed.contains(&key) && finding.message.contains("cannot be read");
        found.extend((!is_echo).then_some(finding));
    }
    // Nothing can be said of a value that a child of an instance takes from another.
    found.retain(|finding| {
        !finding.message.contains(fairlead_core::UNKNOWN) || !finding.message.contains("expands into")
    });
    findings::sort(&mut found);
    found
}

/// The field of the spec that a path lies in.
pub fn outermost(path: &str) -> &str {
    path.strip_prefix("spec.").and_then(|rest| rest.split(['.', '[']).next()).unwrap_or_default()
}

/// The first field of its own spec that one of the operator's messages names.
pub fn field_in(message: &str) -> &str {
    let field = message.split(' ').find(|word| word.starts_with("spec."));
    field.map_or("metadata.name", |field| field.trim_end_matches(['.', ',', ':', ';']))
}

struct Reviewer<'a> {
    manifests: &'a Manifests,
    /// What was probably meant by each name that has been looked at.
    suggestions: HashMap<String, Option<String>>,
    /// Whether each absent resource has been told of as an error.
    told: BTreeMap<Key, bool>,
}

impl Reviewer<'_> {
    fn explain(&mut self, document: &Document, objection: Objection) -> Option<Finding> {
        Some(match objection {
            Objection::Refused(error) => document.error(field_in(&error.message), &error.message),
            Objection::Unselected(error) => {
                let advice = "Its Namespace is not among the files, and may have labels that allow it.";
                document.error(field_in(&error.message), error.clone().advising(advice).message).error_if(false)
            }
            Objection::Doubt(doubt) => document.error(field_in(&doubt), &doubt).error_if(false),
            Objection::Unoffered { child, name, known } => {
                // Some outputs are known only once the thing exists, so only a likeness tells of a slip.
                let known = || known.iter().map(String::as_str);
                let meant = spelling::closest(&name, known()).or_else(|| known().find(|it| name.starts_with(it)))?;
                let message =
                    format!("Its Blueprint uses the output {name} of {child}, which has none. Did you mean {meant}?");
                document.error("kind", message).error_if(false)
            }
            Objection::Absent(key) => return self.absent(document, &key),
            Objection::Unmet { field, place, known, is_in_new_thing } => {
                let closest = || spelling::closest(place.name(), known.iter().map(String::as_str)).map(String::from);
                let meant = self.suggestions.entry(place.to_string()).or_insert_with(closest);
                let advice =
                    meant.as_ref().map_or("It must exist already.".into(), |it| format!("Did you mean {it:?}?"));
                let message =
                    format!("spec.{field} names {}, which none of the files declares. {advice}", place.describe());
                document
                    .error(&format!("spec.{field}"), message)
                    .error_if(is_in_new_thing && meant.is_some() && self.is_whole())
            }
        })
    }

    /// Where the files have resources of its kind, they are taken to have all that are referred to.
    fn absent(&mut self, document: &Document, key: &Key) -> Option<Finding> {
        if self.told.get(key) == Some(&false) || !self.is_whole() {
            return None;
        }
        let first = Key::new(key.kind(), "", "");
        let all =
            || self.manifests.documents.keys().skip_while(|it| **it < first).take_while(|it| it.kind() == key.kind());
        let meant = self.suggestions.entry(key.to_string()).or_insert_with(|| {
            let name = spelling::closest(key.name(), all().map(Key::name));
            let found = all().find(|it| it.name() == key.name()).or_else(|| all().find(|it| Some(it.name()) == name));
            found.map(ToString::to_string)
        });
        let is_error = *self.told.entry(key.clone()).or_insert_with(|| all().next().is_some());
        let advice = match meant {
            Some(other) => format!("Did you mean {other}?"),
            None if is_error => "Correct the name, or pass its file too.".into(),
            None => "It must exist already, and its grants were not checked.".into(),
        };
        let mut references = document.value["spec"].as_object().into_iter().flatten();
        let field =
            references.find(|(name, it)| name.ends_with("Ref") && it["name"] == key.name()).map(|it| it.0.as_str());
        let field = format!("spec.{}", field.unwrap_or("connectionRef"));
        Some(
            document
                .error(&field, format!("{field} leads to {key}, which is not among the files. {advice}"))
                .error_if(is_error),
        )
    }

    /// Whether every manifest could be read. If not, what seems to be missing may be in one of the others.
    fn is_whole(&self) -> bool {
        self.manifests.findings.is_empty()
    }
}
