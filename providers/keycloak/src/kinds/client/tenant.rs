//! A tenant's client: which guards its spec has to pass, and what becomes of it when it no longer would.

use fairlead_core::{Class, Inputs, Lookup, Result};
use secrecy::ExposeSecret;
use serde_json::Value;

use super::{Context, DEFAULT_SCOPES, OPTIONAL_SCOPES, ROLE_LINKS, SECRET};
use crate::{
    api::Admin,
    engine::{Desired, Observed, Record, Restraint, links::Member},
    fields::{self, Fields},
    tenancy::{OFFLINE_ACCESS, Tenancy},
};

/// The finding that the tenant may have all the scopes that it names.
const GRANTED_SCOPES: &str = "granted scopes";

fn wished<'a>(desired: &'a Desired<Context>, links: [&'static str; 2]) -> Vec<(&'static str, &'a Member)> {
    let members =
        |field| desired.links.get(field).into_iter().flat_map(|wish| wish.members.keys()).map(move |it| (field, it));
    links.into_iter().flat_map(members).collect()
}

/// Holds a tenant's client to what the guards ask of every one, and checks all that needs no call.
pub fn confine(tenancy: &Tenancy, desired: &mut Desired<Context>, inputs: Inputs<'_>) -> Result<()> {
    // They are held on an adopted client too.
    for (path, value) in std::mem::take(&mut desired.safe_defaults).into_iter().filter(|it| it.0 != "protocol") {
        desired.fields.entry(path).or_insert(value);
    }
    for field in [DEFAULT_SCOPES, OPTIONAL_SCOPES] {
        desired.links.entry(field).and_modify(|wish| wish.is_swept = true);
        if !tenancy.allows_offline_access() {
            desired.links.entry(field).or_default().banned.push(Member::named(OFFLINE_ACCESS));
        }
    }

    let (client_id, mut fields) = (desired.place.name(), desired.fields.clone());
    if desired.secrets.get(SECRET).is_some_and(|secret| secret.text.expose_secret().contains("${vault.")) {
        fields.insert("secretRef".into(), "${vault.".into());
    }
    tenancy.check_client(client_id, &fields, inputs.lookup)?;
    tenancy.check_adoption(inputs.resource, client_id)?;
    wished(desired, ROLE_LINKS)
        .into_iter()
        .try_for_each(|(field, role)| tenancy.check_role(client_id, field, role, inputs.lookup))
}

/// Checks what only Keycloak knows.
pub async fn vet(api: &Admin, tenancy: &Tenancy, desired: &Desired<Context>, client: Option<&Value>) -> Result<()> {
    if api.is_own_client(desired.place.require("realm")?, desired.place.name()) {
        return Err(fairlead_core::Error::forbidden("spec.clientId is that of the operator itself. Choose another."));
    }
    let findings = &desired.findings;
    for (field, role) in wished(desired, ROLE_LINKS) {
        // One that is missing may turn up before the next round, and must be checked then.
        let subject = format!("harmless {role:?}");
        if findings.get(&subject).is_none() && tenancy.check_composites(api, field, role).await? {
            findings.note(&subject, true.into());
        }
    }
    let scopes = wished(desired, [DEFAULT_SCOPES, OPTIONAL_SCOPES]);
    if !scopes.is_empty() && findings.get(GRANTED_SCOPES).is_none() {
        let allowed = tenancy.scopes(api).await?;
        scopes.into_iter().try_for_each(|(field, scope)| tenancy.check_scope(field, &scope.1, &allowed))?;
        findings.note(GRANTED_SCOPES, true.into());
    }
    if client.is_none() { tenancy.check_quota(api).await } else { Ok(()) }
}

/// Checks as much of that as a preview can tell of a new client without a call.
pub fn vet_unseen(tenancy: &Tenancy, desired: &Desired<Context>, lookup: &dyn Lookup) -> Result<()> {
    if let Some(allowed) = tenancy.scopes_as_declared(lookup) {
        let scopes = wished(desired, [DEFAULT_SCOPES, OPTIONAL_SCOPES]);
        scopes.into_iter().try_for_each(|(field, scope)| tenancy.check_scope(field, &scope.1, &allowed))?;
    }
    tenancy.check_room(0)
}

/// What earlier specs gave a client, and the grant no longer allows.
pub async fn restrain(
    api: &Admin,
    tenancy: &Tenancy,
    client_id: &str,
    client: &Observed,
    lookup: &dyn Lookup,
) -> Result<Restraint> {
    let record = Record::of(&client.body);
    let stored = record.fields.iter().map(|path| (path.clone(), fields::get(&client.body, path).clone()));
    let stored: Fields = stored.filter(|(_, value)| !value.is_null()).collect();
    let mut restraint =
        Restraint { disable: tenancy.check_client(client_id, &stored, lookup).is_err(), cut: Vec::new() };

    let scopes = tenancy.scopes(api).await?;
    for (field, state) in &client.links {
        let given = state
            .current
            .keys()
            .filter(|it| record.had(field, it) || it.1 == OFFLINE_ACCESS && !ROLE_LINKS.contains(field));
        for member in given.filter(|member| !state.exempt.contains(member)) {
            let verdict = match *field {
                DEFAULT_SCOPES | OPTIONAL_SCOPES => tenancy.check_scope(field, &member.1, &scopes),
                _ if !ROLE_LINKS.contains(field) => Ok(()),
                _ => match tenancy.check_role(client_id, field, member, lookup) {
                    Ok(()) => tenancy.check_composites(api, field, member).await.map(drop),
                    refusal => refusal,
                },
            };
            match verdict {
                Err(error) if matches!(error.class, Class::Refused(_) | Class::Waiting(..)) => {
                    restraint.cut.push((field, member.clone()));
                }
                verdict => verdict?,
            }
        }
    }
    Ok(restraint)
}
