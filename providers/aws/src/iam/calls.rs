//! Reads and writes a role.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_iam::types::Tag;
use fairlead_core::{Error, Mark, Result, Strings, Thing};
use serde_json::Value;

use super::policy;
use crate::{client::Client, tags};

/// The label of a role's place, and the name of an output.
pub const NAME: &str = "roleName";
/// The longest session of a role that states none, in seconds.
pub const SESSION_DURATION: i32 = 3600;

/// A role as IAM has it.
#[derive(Default)]
pub struct Observed {
    pub name: String,
    /// The name in lower case, which is what IAM keeps unique.
    pub key: String,
    pub arn: String,
    pub id: String,
    pub path: String,
    pub description: String,
    pub max_session_duration: i32,
    pub boundary: Option<String>,
    pub trust: Value,
    pub tags: Strings,
    pub inline: BTreeMap<String, Value>,
    pub attached: BTreeSet<String>,
    pub instance_profiles: Vec<String>,
}

impl Thing for Observed {
    fn mark(&self) -> Option<Mark> {
        tags::read_mark(&self.tags)
    }

    fn identity(&self) -> (&'static str, &str) {
        (NAME, &self.key)
    }
}

/// Every item of a listing about a role.
macro_rules! all {
    ($client:ident.$operation:ident($role:expr).$items:ident) => {{
        let (mut items, mut marker) = (Vec::new(), None);
        loop {
            let page = $client.call($client.iam.$operation().role_name($role).set_marker(marker).send()).await?;
            items.extend_from_slice(page.$items());
            marker = page.marker.filter(|_| page.is_truncated);
            if marker.is_none() {
                break items;
            }
        }
    }};
}

/// The role itself, without what is attached to it.
pub async fn read(client: &Client, name: &str) -> Result<Option<Observed>> {
    let role = match client.call(client.iam.get_role().role_name(name).send()).await {
        Err(fault) if fault.code == "NoSuchEntity" => return Ok(None),
        reply => reply?.role.ok_or_else(|| Error::unavailable("IAM's reply has no role. Check any proxy."))?,
    };
    Ok(Some(Observed {
        key: role.role_name.to_lowercase(),
        name: role.role_name,
        arn: role.arn,
        id: role.role_id,
        path: role.path,
        description: role.description.unwrap_or_default(),
        max_session_duration: role.max_session_duration.unwrap_or(SESSION_DURATION),
        boundary: role.permissions_boundary.and_then(|boundary| boundary.permissions_boundary_arn),
        trust: policy::decode(&role.assume_role_policy_document.unwrap_or_default()),
        tags: role.tags.into_iter().flatten().map(|tag| (tag.key, tag.value)).collect(),
        ..Observed::default()
    }))
}

/// Every role under this path that carries a mark.
pub async fn marked(client: &Client, path: &str) -> Result<Vec<(String, Mark)>> {
    let (mut found, mut marker) = (Vec::new(), None);
    loop {
        let page = client.call(client.iam.list_roles().path_prefix(path).set_marker(marker).send()).await?;
        // A listing shows no tags.
        for listed in page.roles() {
            let mark = read(client, &listed.role_name).await?.and_then(|role| role.mark());
            found.extend(mark.map(|mark| (format!("role {}", listed.role_name), mark)));
        }
        marker = page.marker.filter(|_| page.is_truncated);
        if marker.is_none() {
            return Ok(found);
        }
    }
}

impl Observed {
    pub async fn read_inline(&mut self, client: &Client) -> Result<()> {
        for name in all!(client.list_role_policies(&self.name).policy_names) {
            let reply =
                client.call(client.iam.get_role_policy().role_name(&self.name).policy_name(&name).send()).await?;
            self.inline.insert(name, policy::decode(&reply.policy_document));
        }
        Ok(())
    }

    pub async fn read_attached(&mut self, client: &Client) -> Result<()> {
        let policies = all!(client.list_attached_role_policies(&self.name).attached_policies);
        self.attached = policies.into_iter().filter_map(|policy| policy.policy_arn).collect();
        Ok(())
    }

    pub async fn read_instance_profiles(&mut self, client: &Client) -> Result<()> {
        let profiles = all!(client.list_instance_profiles_for_role(&self.name).instance_profiles);
        self.instance_profiles = profiles.into_iter().map(|profile| profile.instance_profile_name).collect();
        Ok(())
    }
}

/// One write to the role of this name.
pub struct Call(pub String, pub Write);

pub enum Write {
    Create { path: String, boundary: String, trust: Value, tags: Strings },
    Describe { description: String, max_session_duration: i32 },
    Bound(String),
    Trust(Value),
    Tag(Strings),
    Untag(Vec<String>),
    PutInline(String, Value),
    DeleteInline(String),
    Attach(String),
    Detach(String),
    LeaveInstanceProfile(String),
    Delete,
}

impl Call {
    pub async fn make(self, client: &Client) -> Result<()> {
        let Self(role, write) = self;
        macro_rules! send {
            ($operation:ident $($setting:tt)*) => {
                drop(client.call(client.iam.$operation().role_name(role) $($setting)* .send()).await?)
            };
        }
        let list = |tags: Strings| {
            Some(tags.into_iter().flat_map(|(key, value)| Tag::builder().key(key).value(value).build()).collect())
        };
        match write {
            Write::Create { path, boundary, trust, tags } => send!(
                create_role
                    .path(path)
                    .permissions_boundary(boundary)
                    .assume_role_policy_document(trust.to_string())
                    .set_tags(list(tags))
            ),
            Write::Describe { description, max_session_duration } => {
                send!(update_role.description(description).max_session_duration(max_session_duration));
            }
            Write::Bound(arn) => send!(put_role_permissions_boundary.permissions_boundary(arn)),
            Write::Trust(policy) => send!(update_assume_role_policy.policy_document(policy.to_string())),
            Write::Tag(tags) => send!(tag_role.set_tags(list(tags))),
            Write::Untag(keys) => send!(untag_role.set_tag_keys(Some(keys))),
            Write::PutInline(name, policy) => {
                send!(put_role_policy.policy_name(name).policy_document(policy.to_string()));
            }
            Write::DeleteInline(name) => send!(delete_role_policy.policy_name(name)),
            Write::Attach(arn) => send!(attach_role_policy.policy_arn(arn)),
            Write::Detach(arn) => send!(detach_role_policy.policy_arn(arn)),
            Write::LeaveInstanceProfile(name) => send!(remove_role_from_instance_profile.instance_profile_name(name)),
            Write::Delete => send!(delete_role),
        }
        Ok(())
    }
}
