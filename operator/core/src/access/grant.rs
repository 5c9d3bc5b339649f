//! Which namespaces a grant is for.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{ConnectionSettings, Error, Key, Lookup, Object, ObjectType, Result, Strings, spec::Name};

/// Kubernetes puts this on every namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Namespaces, by name, by label or both. With neither, there are none.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Namespaces {
    /// Namespaces by name.
    namespaces: Vec<Name>,
    /// Further namespaces, by label. An empty selector matches all.
    namespace_selector: Option<Selector>,
}

impl Namespaces {
    /// Whether `namespace` is one of them.
    pub fn include(&self, namespace: &str, lookup: &dyn Lookup) -> bool {
        let selects = |selector: &Selector| lookup.labels_of(namespace).is_some_and(|it| selector.matches(&it));
        self.namespaces.iter().any(|name| &**name == namespace) || self.namespace_selector.as_ref().is_some_and(selects)
    }

    /// For a namespace that none of these `grants` includes: a sentence on its labels, if any of them goes by labels.
    /// The selectors are not shown, since they tell of other tenants.
    pub fn near_miss<'a>(mut grants: impl Iterator<Item = &'a Self>, namespace: &str, lookup: &dyn Lookup) -> String {
        // A preview may only have made the namespace up.
        let is_known = lookup.get(&Key::global(ObjectType::NAMESPACE.kind, namespace)).is_some();
        if grants.all(|grant| grant.namespace_selector.is_none()) || !is_known {
            return String::new();
        }
        let labels = lookup.labels_of(namespace).unwrap_or_default().into_iter();
        let own: Vec<String> =
            labels.filter(|(key, _)| key != NAME_LABEL).map(|(key, value)| format!("{key}={value}")).collect();
        format!(
            "No namespaceSelector there matches its labels ({}).",
            if own.is_empty() { "it has none".into() } else { own.join(", ") }
        )
    }

    /// For a connection that defines a kind, and whose `tenants` are nothing but namespaces: whether `namespace` is one
    /// of its admins. One that is no tenant either is refused.
    pub fn standing(connection: &Object, namespace: &str, lookup: &dyn Lookup) -> Result<bool> {
        #[derive(Deserialize)]
        struct Grants {
            #[serde(default)]
            tenants: Vec<Namespaces>,
        }
        let (settings, grants) = (connection.shared_spec::<ConnectionSettings>()?, connection.shared_spec::<Grants>()?);
        let all = || [&settings.admins].into_iter().chain(&grants.tenants);
        if let Some(index) = all().position(|grant| grant.include(namespace, lookup)) {
            return Ok(index == 0);
        }
        let message = format!(
            "The namespace {namespace} may not declare this kind. Have it added to spec.tenants or spec.admins of {}.",
            connection.key
        );
        Err(Error::forbidden(message).advising(&Self::near_miss(all(), namespace, lookup)))
    }
}

/// Selects objects by their labels.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector {
    /// Labels that must all be there, with these values.
    match_labels: Strings,
    /// Requirements that must all hold.
    match_expressions: Vec<Requirement>,
}

#[derive(Clone, Deserialize, JsonSchema)]
struct Requirement {
    /// The label.
    key: String,
    /// How it is tested.
    operator: Operator,
    /// The values for In and NotIn.
    #[serde(default)]
    values: Vec<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    /// The same in the form that a listing takes. It is empty if all are selected.
    pub fn query(&self) -> String {
        let requirement = |Requirement { key, operator, values }: &Requirement| match operator {
            Operator::In => format!("{key} in ({})", values.join(",")),
            Operator::NotIn => format!("{key} notin ({})", values.join(",")),
            Operator::Exists => key.clone(),
            Operator::DoesNotExist => format!("!{key}"),
        };
        let labels = self.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        labels.chain(self.match_expressions.iter().map(requirement)).collect::<Vec<_>>().join(",")
    }

    /// Whether an object with these labels is selected.
    pub fn matches(&self, labels: &Strings) -> bool {
        let holds = |requirement: &Requirement| {
            let value = labels.get(&requirement.key);
            let listed = value.is_some_and(|value| requirement.values.contains(value));
            match requirement.operator {
                Operator::In => listed,
                // Kubernetes refuses NotIn without values; here it must not grant to everybody.
                Operator::NotIn => !listed && !requirement.values.is_empty(),
                Operator::Exists => value.is_some(),
                Operator::DoesNotExist => value.is_none(),
            }
        };
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(holds)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn selectors_mean_what_they_mean_to_kubernetes() {
        let labels = Strings::from([("tier".into(), "gold".into())]);
        let requiring =
            |key, operator, values| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
        for (selector, expected) in [
            (json!({}), true),
            (json!({"matchLabels": {"tier": "gold"}}), true),
            (json!({"matchLabels": {"tier": "gold", "sso": "yes"}}), false),
            (requiring("tier", "In", vec!["gold", "tin"]), true),
            (requiring("tier", "NotIn", vec!["gold"]), false),
            (requiring("tier", "NotIn", vec![]), false),
            (requiring("sso", "NotIn", vec!["no"]), true),
            (requiring("sso", "Exists", vec![]), false),
            (requiring("sso", "DoesNotExist", vec![]), true),
        ] {
            assert_eq!(Selector::deserialize(&selector).unwrap().matches(&labels), expected, "{selector}");
        }
    }
}
