//! What an account may do in the API server, and the RBAC rules that say so.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::Add,
};

use serde_json::{Value, json};

use crate::ObjectType;

/// One verb on one resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right {
    /// The API group.
    pub group: String,
    /// The plural, perhaps with a subresource.
    pub resource: String,
    /// The verb.
    pub verb: String,
}

impl Right {
    /// The right whose lack the API server names in a refusal, if that is why it refuses.
    pub fn lacking_in(refusal: &str) -> Option<Self> {
        let (verb, rest) = refusal.rsplit_once("\" cannot ")?.1.split_once(" resource \"")?;
        let (resource, rest) = rest.split_once("\" in API group \"")?;
        Some(Self { group: rest.split_once('"')?.0.into(), resource: resource.into(), verb: verb.into() })
    }

    /// What gives an account this right.
    pub fn way_out(self) -> String {
        match &*self.verb {
            "impersonate" => "Add that ServiceAccount to serviceAccounts in the chart's values.".into(),
            _ => format!("Give that account the rule {}.", Rights::from_iter([self])),
        }
    }
}

/// A set of rights. They add up with `+`, and are shown as rules to paste into a role.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rights(BTreeSet<Right>);

impl Rights {
    /// The label of the ClusterRoles whose rules the operator gets.
    pub const AGGREGATE: &str = "fairlead.dev/aggregate-to-operator";

    /// These verbs on one type.
    pub fn to(verbs: &[&str], object_type: ObjectType) -> Self {
        Self::on(object_type.group, object_type.plural, verbs)
    }

    /// What it takes to watch a type.
    pub fn to_watch(object_type: ObjectType) -> Self {
        Self::to(&["list", "watch"], object_type)
    }

    /// What it takes to be the operator of a kind.
    pub fn to_operate(object_type: ObjectType) -> Self {
        Self::to(&["get", "list", "watch", "patch"], object_type)
            + Self::on(object_type.group, &format!("{}/status", object_type.plural), &["patch"])
    }

    /// What it takes to own objects of a type.
    pub fn to_own(object_type: ObjectType) -> Self {
        Self::to(&["get", "list", "watch", "create", "patch", "delete"], object_type)
    }

    /// What `spec.output` takes.
    pub fn to_publish() -> Self {
        let rolling = ObjectType::WORKLOADS.into_iter().map(|workload| Self::to(&["patch"], workload));
        rolling.fold(Self::to_own(ObjectType::SECRET), Add::add)
    }

    /// What it takes to install the kinds that a connection defines.
    pub fn to_define() -> Self {
        Self::to(&["get", "create", "patch"], ObjectType::DEFINITION)
    }

    fn on(group: &str, resource: &str, verbs: &[&str]) -> Self {
        verbs
            .iter()
            .map(|verb| Right { group: group.into(), resource: resource.into(), verb: (*verb).into() })
            .collect()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// RBAC rules that give these and no others.
    pub fn rules(&self) -> Vec<Value> {
        let rule = |((group, verbs), resources)| json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
        self.grouped().into_iter().map(rule).collect()
    }

    /// The resources of each group that have the same verbs.
    fn grouped(&self) -> BTreeMap<(&str, Vec<&str>), Vec<&str>> {
        let mut verbs: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
        for right in &self.0 {
            verbs.entry((&right.group, &right.resource)).or_default().push(&right.verb);
        }
        let mut grouped: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for ((group, resource), verbs) in verbs {
            grouped.entry((group, verbs)).or_default().push(resource);
        }
        grouped
    }
}

impl Add for Rights {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.into_iter().chain(other).collect()
    }
}

impl FromIterator<Right> for Rights {
    fn from_iter<I: IntoIterator<Item = Right>>(rights: I) -> Self {
        Self(rights.into_iter().collect())
    }
}

impl IntoIterator for Rights {
    type Item = Right;
    type IntoIter = std::collections::btree_set::IntoIter<Right>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for Rights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rule = |((group, verbs), resources): ((&str, Vec<&str>), Vec<&str>)| {
            format!("{{apiGroups: [{group:?}], resources: [{}], verbs: [{}]}}", resources.join(", "), verbs.join(", "))
        };
        f.write_str(&self.grouped().into_iter().map(rule).collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resources_share_a_rule_only_if_they_share_group_and_verbs() {
        assert_eq!(
            (Rights::to_publish() + Rights::to_watch(ObjectType::NAMESPACE)).to_string(),
            r#"{apiGroups: [""], resources: [secrets], verbs: [create, delete, get, list, patch, watch]}, "#.to_owned()
                + r#"{apiGroups: [""], resources: [namespaces], verbs: [list, watch]}, "#
                + r#"{apiGroups: ["apps"], resources: [daemonsets, deployments, statefulsets], verbs: [patch]}"#
        );
    }

    #[test]
    fn a_refusal_names_a_right_only_if_one_is_lacking() {
        let by_rbac = r#"pods "a" is forbidden: User "ada" cannot patch resource "pods/status" in API group "" in the namespace "b""#;
        assert_eq!(
            Right::lacking_in(by_rbac).unwrap().way_out(),
            r#"Give that account the rule {apiGroups: [""], resources: [pods/status], verbs: [patch]}."#
        );
        assert_eq!(Right::lacking_in(r#"pods "a" is forbidden: exceeded quota: small"#), None);
    }
}
