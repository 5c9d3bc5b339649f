//! IAMRole. Whoever can make roles can become anybody, so this is for admins only, under a path and a boundary.

mod calls;
mod planning;
mod policy;
mod spec;

use std::time::Duration;

use async_trait::async_trait;
use fairlead_core::{
    Error, IfVanished, Inputs, Kind, KindInfo, Lookup, Mark, Object, ObjectType, Offers, Outputs, Place, Plan, Query,
    Reason, Result, Site, Situation, spec::DeletionPolicy,
};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

pub use self::calls::marked;
use self::{
    calls::{Call, NAME, Observed},
    planning::{Desired, INLINE, MANAGED},
    spec::Spec,
};
use crate::{
    GROUP,
    api::Aws,
    grant::Grant,
    places::{self, ACCOUNT, CONNECTION},
    spec::IamLimits,
    tags::{self, Record},
};

const OUTPUTS: [&str; 3] = ["roleArn", NAME, "roleId"];
/// How long IAM may take to show a new role.
const PROPAGATION: Duration = Duration::from_secs(15);

/// What the memo says from before a creation until the role has been seen.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attempt {
    attempted_at: Timestamp,
}

pub struct Role;

#[async_trait]
impl Kind for Role {
    type Spec = Spec;
    type Api = Aws;
    type Desired = Desired;
    type Observed = Observed;
    type Op = Call;

    fn info(&self) -> KindInfo {
        let description =
            "An IAM role with its policies, under the path and the permissions boundary of its connection.";
        KindInfo {
            columns: &[("ARN", ".status.outputs.roleArn")],
            pins: &[(CONNECTION.kind, "connectionRef"), (ACCOUNT, "connectionRef")],
            deletion_policy: DeletionPolicy::Delete,
            if_vanished: IfVanished::RecreateUnlessAdopted,
            ..KindInfo::new(ObjectType::custom(GROUP, "IAMRole", "iamroles"), "role", description)
        }
    }

    fn locate(&self, resource: &Object, spec: &Spec, lookup: &dyn Lookup) -> Result<Site> {
        let connection = places::follow(resource, spec.connection_ref.as_ref(), lookup)?;
        limits(&connection, resource, lookup)?;
        let account = places::account(&connection.key, &connection)?;
        Ok(Site::named(account.then(NAME, &name(resource, spec).to_lowercase())))
    }

    fn stated_name(&self, resource: &Object, spec: &Spec) -> Option<String> {
        Some(name(resource, spec).to_lowercase())
    }

    fn check_grant(&self, resource: &Object, place: &Place, lookup: &dyn Lookup) -> Result<()> {
        limits(&*places::connection_of(place, lookup)?, resource, lookup).map(drop)
    }

    async fn resolve(&self, spec: &Spec, inputs: Inputs<'_>) -> Result<Desired> {
        let Inputs { resource, place, lookup, .. } = inputs;
        let (limits, name) = (limits(&*places::connection_of(place, lookup)?, resource, lookup)?, name(resource, spec));
        if name.len() > 64 {
            return Err(Error::invalid(format!(
                "The name {name:?} is too long. Set spec.roleName to at most 64 characters."
            )));
        }
        tags::check(&spec.tags)?;
        let parse = |(name, policy): (&String, &policy::Document)| {
            Ok((name.clone(), policy.parse(&format!("{INLINE}.{name}"))?))
        };
        Ok(Desired {
            name: name.into(),
            path: limits.path,
            boundary: limits.permissions_boundary.0,
            trust: spec.trust(resource.key.namespace())?,
            description: spec.description.clone(),
            max_session_duration: spec.max_session_duration,
            inline: spec
                .inline_policies
                .as_ref()
                .map(|all| all.iter().map(parse).collect::<Result<_>>())
                .transpose()?,
            attached: spec.managed_policy_arns.as_ref().map(|arns| arns.iter().map(|arn| arn.0.clone()).collect()),
            tags: spec.tags.clone(),
        })
    }

    async fn observe(&self, api: &Aws, query: Query<'_, Desired>) -> Result<Option<Observed>> {
        let client = &api.client;
        client.check_reach(query.place).await?;
        // The place has the name in lower case, and the role is asked for as it is spelled.
        let noted = query.notes[NAME].as_str().filter(|name| name.to_lowercase() == query.place.name());
        let name = noted.or(query.desired.map(|desired| &*desired.name)).unwrap_or(query.place.require(NAME)?);
        let Some(mut role) = calls::read(client, name).await? else {
            let is_recent =
                |it: Attempt| query.now.duration_since(it.attempted_at).as_secs_f64() < PROPAGATION.as_secs_f64();
            // Creating it again does no harm, but taking it for deleted would leave it behind.
            if query.desired.is_none() && Attempt::deserialize(query.notes).is_ok_and(is_recent) {
                return Err(Error::settling(Reason::Creating, PROPAGATION / 3, "IAM does not show the new role yet."));
            }
            return Ok(None);
        };
        let record = Record::read(&role.tags);
        if query.desired.is_none_or(|desired| desired.inline.is_some()) || record.had(INLINE) {
            role.read_inline(client).await?;
        }
        if query.desired.is_none_or(|desired| desired.attached.is_some()) || record.had(MANAGED) {
            role.read_attached(client).await?;
        }
        if query.desired.is_none() {
            role.read_instance_profiles(client).await?;
        }
        Ok(Some(role))
    }

    fn plan(&self, desired: &Desired, observed: Option<&Observed>, situation: Situation<'_>) -> Result<Plan<Call>> {
        let Some(role) = observed else {
            let notes = json!({"attemptedAt": situation.now, NAME: desired.name});
            return Ok(noting_first(planning::creation(desired, situation.mark)?, notes));
        };
        Ok(Plan { notes: Some(spelling(role)), ..planning::update(desired, role, situation.mark)? })
    }

    fn plan_deletion(&self, _: Option<&Spec>, role: &Observed) -> Result<Plan<Call>> {
        Ok(noting_first(planning::deletion(role), spelling(role)))
    }

    fn plan_handover(&self, role: &Observed, heir: &Mark) -> Plan<Call> {
        planning::handover(role, heir)
    }

    async fn act(&self, api: &Aws, _: &Place, call: Call) -> Result<Option<Observed>> {
        Box::pin(call.make(&api.client)).await.map(|()| None)
    }

    fn offers(&self, _: &Desired) -> Offers {
        OUTPUTS.map(|name| (name, None)).into()
    }

    fn outputs(&self, _: &Desired, role: &Observed, _: &dyn Lookup) -> Result<Outputs> {
        let values = OUTPUTS.into_iter().zip([&role.arn, &role.name, &role.id]);
        Ok(Outputs { values: values.map(|(name, value)| (name.into(), value.clone())).collect(), ..Outputs::default() })
    }
}

fn name<'a>(resource: &'a Object, spec: &'a Spec) -> &'a str {
    spec.role_name.as_deref().unwrap_or(resource.key.name())
}

/// Has these notes saved before any step of a plan acts.
fn noting_first(mut plan: Plan<Call>, notes: Value) -> Plan<Call> {
    if let Some(first) = plan.steps.first_mut() {
        first.notes = Some(notes);
    }
    plan
}

/// The notes of a role that has been seen.
fn spelling(role: &Observed) -> Value {
    json!({NAME: role.name})
}

/// The connection's limits on roles, if the resource's namespace may have any.
fn limits(connection: &Object, resource: &Object, lookup: &dyn Lookup) -> Result<IamLimits> {
    Grant::on(connection, resource, lookup)?.require_admin("An IAMRole", "Ask them to declare it")?;
    connection.spec::<crate::spec::Spec>()?.iam.ok_or_else(|| {
        Error::forbidden(format!(
            "{} allows no roles. Give it spec.iam, with a path and a permissionsBoundary.",
            connection.key
        ))
    })
}
