//! Public realm exports, through `fairlead import` and back into Keycloak.
//!
//! These tests skip unless `$FAIRLEAD_DATA` has a folder `realms` of exports.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use super::{Sso, admin};
use crate::support::*;

/// A realm as one value for each path, where the members of lists go by their names.
type Facts = BTreeMap<String, Value>;

#[test]
fn each_public_export_makes_both_round_trips() {
    let Ok(files) = fs::read_dir(fairlead_lab::data("realms")) else {
        return eprintln!("skipped: there are no realm exports");
    };
    let mut exports: Vec<String> = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    // The largest take minutes, and wait for a full run.
    exports.retain(|export| sample::is_full() || export.len() < 100_000);
    exports.sort();
    let exports = sample::sample(exports, 2, &mut sample::dice());
    let faults = exports.iter().flat_map(|export| round_trips(export));
    assert_none(faults.collect());
}

/// What either round trip has changed or lost without a word.
pub fn round_trips(export: &str) -> Vec<String> {
    let (sso, parsed) = (Sso::without_realm(), serde_json::from_str::<Value>(export).unwrap());
    let realm = parsed["realm"].as_str().unwrap();
    admin().send("POST", "", &parsed).unwrap();
    let original = read(realm);

    let live = sso.fairlead(&format!("import keycloak --realm {realm}"), "").ends(0, &[]);
    assert_eq!(live.out, sso.fairlead(&format!("import keycloak --realm {realm}"), "").out);
    let plan = sso.fairlead("plan -f - -o json", &live.out);
    let mut faults = beyond_marks(&plan.json());
    assert!(plan.code == 2, "{faults:#?}");
    let resources = sso.apply_all(&live.out);
    faults.extend(
        unlisted(&facts(&original, true), &facts(&read(realm), true), &live.err).map(|it| format!("live: {it}")),
    );
    sso.fairlead("plan -f -", &live.out).ends(0, &["No changes"]);

    sso.kill();
    for resource in &resources {
        sso.rip_out(resource);
    }
    admin().send("DELETE", &format!("/{realm}"), &Value::Null).unwrap();
    sso.start();
    let imported = fairlead("import keycloak -f - --show-secrets", export).ends(0, &[]);
    fairlead("validate -f -", &imported.out).ends(0, &[]);
    sso.fairlead("plan -f -", &imported.out).ends(2, &["to create"]);
    sso.apply_all(&imported.out);
    let mut both = [facts(&original, false), facts(&read(realm), false)];
    for realm in &mut both {
        // One that the file does not state is drawn.
        realm.retain(|path, _| {
            !path.ends_with("/secret") || path.split('/').nth(2).is_some_and(|id| states_secret(&parsed, id))
        });
    }
    if super::is_oldest() {
        // Imports are made to equal the newest version's. This one has another default, and makes a resource of its own.
        for realm in &mut both {
            realm.retain(|path, _| !path.contains("ResidentKey") && !path.contains("Default Resource"));
        }
    }
    faults.extend(unlisted(&both[0], &both[1], &imported.err));
    admin().send("DELETE", &format!("/{realm}"), &Value::Null).unwrap();
    faults.into_iter().map(|fault| format!("{realm}: {fault}")).collect()
}

fn states_secret(export: &Value, id: &str) -> bool {
    export["clients"].as_array().unwrap().iter().any(|it| it["clientId"] == id && !it["secret"].is_null())
}

fn beyond_marks(plan: &Value) -> Vec<String> {
    let is_mark = |step: &Value| {
        let changes = step["changes"].as_array().map_or(&[][..], Vec::as_slice);
        !changes.is_empty() && changes.iter().all(|it| it.to_string().contains("fairlead.dev"))
    };
    let is_quiet = |it: &&Value| it["message"].is_null() && it["steps"].as_array().unwrap().iter().all(is_mark);
    plan["resources"].as_array().unwrap().iter().filter(|it| !is_quiet(it)).map(|it| format!("planned: {it}")).collect()
}

/// All that is in a realm, with its users and its clients' secrets.
fn read(realm: &str) -> Value {
    let get = |path: &str| admin().get(&format!("/{realm}{path}")).unwrap();
    let path = format!("/{realm}/partial-export?exportClients=true&exportGroupsAndRoles=true");
    let mut export = admin().send("POST", &path, &Value::Null).unwrap();
    let secrets = get("/clients");
    for client in export["clients"].as_array_mut().unwrap() {
        client["secret"] =
            secrets.as_array().unwrap().iter().find(|it| it["id"] == client["id"]).unwrap()["secret"].clone();
    }
    export["people"] = get("/users?max=1000&briefRepresentation=false");
    for user in export["people"].as_array_mut().unwrap() {
        for part in ["groups", "role-mappings"] {
            user[part] = get(&format!("/users/{}/{part}", user["id"].as_str().unwrap()));
        }
    }
    export["components"]["org.keycloak.userprofile.UserProfileProvider"].take();
    export["userProfile"] = get("/users/profile");
    export
}

fn facts(realm: &Value, with_ids: bool) -> Facts {
    fn collect(path: &str, value: &Value, all: &mut Facts) {
        let name = |item: &Value| {
            let names =
                ["clientId", "username", "alias", "name", "client", "clientScope", "flowAlias", "authenticator"];
            let name = names.iter().find_map(|field| item[field].as_str()).or(item.as_str());
            name.map_or_else(|| item.to_string(), |name| format!("{name}{}", item["subType"].as_str().unwrap_or("")))
        };
        match value {
            Value::Object(fields) => fields.iter().for_each(|(field, it)| collect(&format!("{path}/{field}"), it, all)),
            Value::Array(items) => items.iter().for_each(|it| collect(&format!("{path}/{}", name(it)), it, all)),
            // Lists within text are in no fixed order.
            Value::String(text) if let Ok(list @ Value::Array(_)) = serde_json::from_str(text) => {
                collect(path, &list, all);
            }
            _ if [Value::Null, json!(""), json!(false)].contains(value) => {}
            _ => drop(all.insert(path.into(), value.clone())),
        }
    }
    let drawn = "/id /_id /containerId /internalId /parentId /createdTimestamp /client.secret.creation.time /priority";
    let mut all = Facts::new();
    collect("", realm, &mut all);
    // Each of these means what its absence does.
    let idle = [
        ("Session", "0"),
        ("/scimApiEnabled", "false"),
        ("/realm_client", "false"),
        ("/authType", "basic"),
        ("/backchannel.logout.revoke.offline.tokens", "false"),
        ("/post.logout.redirect.uris", "+"),
        ("/saml.allow.ecp.flow", "false"),
        ("/saml.signature.algorithm", "RSA_SHA256"),
        ("/saml_force_name_id_format", "false"),
        ("/saml_name_id_format", "username"),
        ("/saml_signature_canonicalization_method", "http://www.w3.org/2001/10/xml-exc-c14n#"),
    ];
    all.retain(|path, value| !idle.iter().any(|(name, usual)| path.contains(name) && value == usual));
    let follows = |path: &String| all.get(&path.replace("/userinfo.", "/id.")) == all.get(path);
    let echoes: Vec<String> =
        all.keys().filter(|it| it.ends_with("/userinfo.token.claim") && follows(it)).cloned().collect();
    // No token is ever issued to these.
    let is_moot = |path: &str| {
        ["broker", "realm-management"].iter().any(|it| path.starts_with(&format!("/clients/{it}/")))
            && path.contains("ClientScopes/")
    };
    all.retain(|path, _| !echoes.contains(path) && !is_moot(path));
    all.retain(|path, _| {
        !path.contains("fairlead.dev") && (with_ids || !drawn.split(' ').any(|it| path.ends_with(it)))
    });
    all
}

/// The differences that an import's account does not explain.
fn unlisted<'a>(one: &'a Facts, other: &'a Facts, account: &'a str) -> impl Iterator<Item = String> {
    let paths = one.keys().chain(other.keys().filter(|path| !one.contains_key(*path)));
    let show = |value: Option<&Value>| value.map_or("nothing".into(), Value::to_string);
    let differing = paths.filter(|path| one.get(*path) != other.get(*path) && !is_listed(path, account, [one, other]));
    differing.map(move |path| format!("{path}: {} became {}", show(one.get(path)), show(other.get(path))))
}

fn is_listed(path: &str, account: &str, realms: [&Facts; 2]) -> bool {
    let lines: Vec<&str> = account.lines().collect();
    let says =
        |thing: &str, words: &str| lines.windows(2).any(|pair| pair[0].contains(thing) && pair[1].contains(words));
    let of = |name: &str, words: &str| says(&format!("{:?}", name.trim_start_matches("service-account-")), words);
    let is_built_in = |flow| realms.iter().any(|it| it.contains_key(&format!("/authenticationFlows/{flow}/builtIn")));
    match path.split('/').collect::<Vec<_>>()[1..] {
        ["authenticationFlows", flow, ..] if is_built_in(flow) => says("flow", "It is built in"),
        ["authenticationFlows", _, "description"] => says("flow", "descriptions of sub-flows"),
        ["authenticatorConfig", config, ..] if config.contains("-conditional-") => says("flow", "It is built in"),
        ["authenticationFlows", .., "authenticatorConfig"] | ["authenticatorConfig", _, "alias"] => {
            says("flow", "aliases of its steps")
        }
        // The same setting, under another alias.
        ["authenticatorConfig", _, "config", key] => {
            let values = realms.map(|realm| {
                let same = realm.iter().filter(|it| it.0.starts_with("/authenticatorConfig") && it.0.ends_with(key));
                same.map(|it| it.1.to_string()).collect::<BTreeSet<_>>()
            });
            values[0] == values[1]
        }
        ["requiredActions", alias, ..] => says("realm", alias),
        ["components", _, policy, ..] if policy.ends_with("anonymous") || policy.ends_with("authenticated") => {
            says("registration", policy.trim_end_matches("anonymous").trim_end_matches("authenticated"))
        }
        ["components", _, key, ..] => {
            of(key, "key was generated") || of(key, "usual mappers") && !realms[0].contains_key(path)
        }
        ["clientScopes", scope, "protocolMappers", mapper, ..] if of(scope, mapper) => true,
        ["clientScopes", scope, ..] | ["defaultDefaultClientScopes" | "defaultOptionalClientScopes", scope] => {
            says("client scopes", scope)
        }
        ["clients", id, "defaultClientScopes" | "optionalClientScopes", scope] => {
            of(id, scope) || says("client scopes", scope) && scope != "basic"
        }
        ["clients", id, "secret"] if of(id, "API takes no change of it") => true,
        ["clients" | "users", name, field, ..] if of(name, field) => true,
        ["people", name, ..] if of(name, "profile refuses") => true,
        ["people" | "users", name, ..] if path.contains("/default-roles-") => of(name, "default roles"),
        [.., "uma_authorization"] | [.., "uma_authorization", "description"] => of("uma_authorization", "only names"),
        [.., field] => says("realm", &format!("{field},")) || says("realm", &format!("{field}.")),
        [] => false,
    }
}
