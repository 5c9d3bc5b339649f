//! Leaks. The scene searches the log, Events, status, metrics and the commands' output; this gives it more to search.

use super::{Cast, GIVEN, Provider};
use crate::support::*;

pub fn no_secret_shows_anywhere_else<P: Provider>(cast: &Cast<P>) {
    let run_commands = || {
        let manifests = cast.file("all.yaml", &yaml(&cast.kube.repository()));
        for command in ["validate", "render", "plan", "plan -o json", "plan -o markdown"] {
            let ran = cast.fairlead(&format!("{command} -f {manifests}"), "");
            assert!(ran.said("subject") || ran.said("unchanged") || !command.starts_with("plan"), "{ran:#?}");
        }
        assert!(["status", "status -o json"].iter().all(|command| cast.fairlead(command, "").said("subject")));
        cast.fairlead("status --orphans", "");
    };
    cast.provide_all(0);
    for resource in cast.plant_secrets() {
        becomes(|| cast.get(&resource)["status"]["observedGeneration"].take(), 1);
    }
    assert_none(unplanted(cast));
    for secret in cast.objects().iter().filter(|object| object["kind"] == "Secret") {
        cast.secret(&Handle::of(secret).name);
    }
    for resource in cast.resources() {
        cast.fairlead(&format!("reconcile {}/{}", resource.kind, resource.name), "").ends(0, &[]);
    }
    for provider in [("Keycloak", format!("keycloak --realm {}", cast.ns)), ("AWS", "fsx".into())] {
        if cast.connection().kind.starts_with(provider.0) {
            cast.fairlead(&format!("import {}", provider.1), "").ends(0, &["Imported"]);
        }
    }

    // Each write is refused with a quotation of it, and so stays to be planned.
    cast.relay().intercept(|call| call.is_write().then_some(Fault::Quote));
    let value = r#"a-Secret-that-is-"refused""#;
    cast.guard("a-Secret-that-is-");
    cast.put_secret(GIVEN, "it", value);
    if cast.subjects.iter().any(|subject| subject.spec.to_string().contains(GIVEN)) {
        becomes(|| cast.relay().calls().iter().any(|call| call.body.contains("a-Secret-that-is-")), true);
    }
    cast.declare_all(1);
    for resource in cast.resources() {
        becomes(|| cast.get(&resource)["status"]["observedGeneration"].take(), 2);
    }
    run_commands();
    cast.relay().heal();
    cast.look_again();
}

/// The references to Secrets that these kinds have, and that no manifest has used.
fn unplanted<P: Provider>(cast: &Cast<P>) -> Vec<String> {
    let (repository, mut fields) = (cast.kube.repository(), Vec::new());
    for resource in cast.resources().iter().chain([cast.connection()]) {
        let schema = cast.get(&definition_of(&resource.kind)).to_string();
        let used: String = repository.iter().filter(|it| it["kind"] == *resource.kind).map(Value::to_string).collect();
        let references = regex_lite::Regex::new(r#""\w*([sS]ecret|[pP]assword|Credential|Key|Token|config)Refs?":"#);
        let references = references.unwrap().find_iter(&schema).map(|it| it.as_str().to_owned()).collect::<Vec<_>>();
        fields.extend(references.iter().filter(|it| !used.contains(*it)).map(|it| format!("{} {it}", resource.kind)));
    }
    fields
}
