//! The generated Secret, and the workloads that are rolled when it changes.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde_json::{Map, Value, json};

use super::owned::{Edit, Owner};
use crate::{
    Error, Key, KindInfo, Mark, Object, ObjectType, Offers, Outputs, Result, Strings, digest, expression::Template,
    spec::Output,
};

/// Lists the labels and annotations that were declared, so that they go when they are removed from the spec.
const DECLARED: &str = "fairlead.dev/declared";
/// Written together with changed data, and removed once every workload has been rolled.
const RESTART_PENDING: &str = "fairlead.dev/restart-pending";
/// The annotation that tells since when a generated Secret has had its secret values.
pub const SECRET_SINCE: &str = "fairlead.dev/secret-since";
/// What Kubernetes lets a Secret hold.
const LARGEST_SECRET: usize = 1 << 20;
/// Each expression has a bounded cost, and this bounds their sum.
const MOST_EXPRESSIONS: usize = 100;

/// A checked `spec.output`.
pub(crate) struct GeneratedSecret {
    pub key: Key,
    output: Output,
    templates: Vec<(String, Template)>,
}

impl GeneratedSecret {
    /// The Secret that a resource asks for. Its templates may use the outputs in `offers`.
    pub fn new(resource: &Key, info: &KindInfo, output: Output, offers: &Offers) -> Result<Self> {
        let default = || format!("{}-{}", resource.name(), info.secret_suffix);
        let name = output.secret_name.clone().map_or_else(default, |name| name.0);
        if name.len() > 253 {
            return Err(Error::invalid("The default name of the Secret is too long. Set spec.output.secretName."));
        }
        check_metadata(&output)?;
        let expressions: usize = output.template.values().map(|text| Template::count_expressions(text)).sum();
        if expressions > MOST_EXPRESSIONS {
            return Err(Error::invalid(format!(
                "spec.output.template has {expressions} expressions. Use at most {MOST_EXPRESSIONS}."
            )));
        }
        let names: Vec<&str> = offers.keys().copied().collect();
        let trial: Option<Strings> =
            offers.iter().map(|(name, value)| Some(((*name).into(), value.clone()?))).collect();
        let parse = |(key, text): (&String, &String)| {
            if offers.contains_key(key.as_str()) || !is_word(key, 253) || key == "." || key.starts_with("..") {
                return Err(Error::invalid(format!(
                    "spec.output.template cannot have the key {key:?}. Use letters, digits, '-', '_' and '.', and \
                     none of the outputs' own names."
                )));
            }
            let template = Template::parse(&format!("spec.output.template.{key}"), text, &names)?;
            trial.as_ref().map(|variables| template.render(variables)).transpose()?;
            Ok((key.clone(), template))
        };
        let templates = output.template.iter().map(parse).collect::<Result<_>>()?;
        Ok(Self { key: Key::new(ObjectType::SECRET.kind, resource.namespace(), &name), output, templates })
    }

    /// The writes that bring the Secret up to date and roll its workloads. If `replaces` is given, pods may
    /// hold an earlier Secret, and that text tells this replacement from others.
    pub fn edits(
        &self,
        owner: &Owner,
        outputs: &Outputs,
        existing: Option<&Arc<Object>>,
        replaces: Option<String>,
        now: Timestamp,
    ) -> Result<Vec<Edit>> {
        let actual = existing.map_or(Value::Null, |secret| secret.to_value());
        let data = self.data(outputs)?;
        let pending = match existing {
            _ if self.output.restart.is_empty() => None,
            None => replaces,
            Some(secret) if actual["data"].as_object() != Some(&data) => Some(secret.version.to_string()),
            Some(_) => actual["metadata"]["annotations"][RESTART_PENDING].as_str().map(String::from),
        };

        let mut fields = json!({"metadata": self.metadata(&actual["metadata"]["annotations"][DECLARED]), "data": data});
        fields["metadata"]["annotations"][RESTART_PENDING] = json!(pending);
        if outputs.secrets.keys().any(|key| actual["data"][key] != fields["data"][key]) {
            fields["metadata"]["annotations"][SECRET_SINCE] = format!("{now:.0}").into();
        }
        for key in actual["data"].as_object().into_iter().flat_map(Map::keys) {
            fields["data"][key] = fields["data"][key].take();
        }
        let mut edits = Vec::from_iter(owner.edit(&self.key, fields, existing.map(AsRef::as_ref)));
        edits.extend(pending.iter().flat_map(|revision| self.restarts(revision)));
        Ok(edits)
    }

    fn data(&self, outputs: &Outputs) -> Result<Map<String, Value>> {
        let mut variables = outputs.values.clone();
        variables.extend(outputs.secrets.iter().map(|(name, value)| (name.clone(), value.expose_secret().into())));
        let (mut rendered, mut size) = (Strings::new(), 0);
        for (key, template) in &self.templates {
            let text = template.render(&variables)?;
            size += text.len();
            if size > LARGEST_SECRET {
                return Err(Error::invalid("spec.output.template gives more than a Secret holds. Shorten it."));
            }
            rendered.insert(key.clone(), text);
        }
        Ok(rendered
            .into_iter()
            .chain(variables)
            .map(|(key, text)| (key, BASE64_STANDARD.encode(text).into()))
            .collect())
    }

    /// The declared labels and annotations, and a null for each that was declared before.
    fn metadata(&self, record: &Value) -> Value {
        let formerly: [Vec<String>; 2] = serde_json::from_str(record.as_str().unwrap_or("")).unwrap_or_default();
        let sections = [("labels", &self.output.labels), ("annotations", &self.output.annotations)];
        let mut metadata = json!({});
        for ((section, declared), former) in sections.into_iter().zip(formerly) {
            for key in former.iter().chain(declared.keys()) {
                metadata[section][key] = json!(declared.get(key));
            }
        }
        let keys = sections.map(|(_, declared)| declared.keys().collect::<Vec<_>>());
        metadata["annotations"][DECLARED] =
            json!(keys.iter().any(|keys| !keys.is_empty()).then(|| json!(keys).to_string()));
        metadata
    }

    /// Each of these can be repeated without rolling anything twice.
    fn restarts(&self, revision: &str) -> impl Iterator<Item = Edit> {
        let annotation = format!("fairlead.dev/secret-{}", &digest(self.key.name())[..10]);
        let patch = json!({"spec": {"template": {"metadata": {"annotations": {annotation: revision}}}}});
        let done = Edit::Patch(self.key.clone(), json!({"metadata": {"annotations": {RESTART_PENDING: null}}}));
        let workloads = self.output.restart.iter().map(|it| Key::new(&it.kind, self.key.namespace(), &it.name));
        workloads.map(move |workload| Edit::Restart(workload, patch.clone())).chain([done])
    }
}

/// Refuses what Kubernetes would, but before anything has been created.
fn check_metadata(output: &Output) -> Result<()> {
    let alphanumeric = |character: char| character.is_ascii_alphanumeric();
    let is_name = |text: &str| is_word(text, 63) && text.starts_with(alphanumeric) && text.ends_with(alphanumeric);
    let is_domain = |text: &str| text.split('.').all(is_name) && !text.contains(|c: char| c == '_' || c.is_uppercase());
    for (field, entries) in [("spec.output.labels", &output.labels), ("spec.output.annotations", &output.annotations)] {
        for (key, value) in entries {
            Mark::reserve(field, key)?;
            let key_is_good =
                key.split_once('/').map_or(is_name(key), |(domain, name)| is_domain(domain) && is_name(name));
            if !key_is_good || !(field.ends_with("annotations") || value.is_empty() || is_name(value)) {
                return Err(Error::invalid(format!(
                    "{field} has {key:?}: {value:?}, which Kubernetes does not allow. Use at most 63 letters, digits, \
                     '-', '_' and '.'; a key may begin with a domain and '/'."
                )));
            }
        }
    }
    Ok(())
}

fn is_word(text: &str, longest: usize) -> bool {
    (1..=longest).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
