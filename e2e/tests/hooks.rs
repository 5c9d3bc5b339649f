//! HookProvider: a service in memory for the promises, and the example against PostgreSQL.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    sync::Arc,
};

use fairlead_lab::{Postgres, Script, chart, checkout, examples, free_port};
use parking_lot::Mutex;

use crate::{
    faults::{self, GIVEN, Provider},
    support::{
        promise::{Subject, hold_plans_against_steps},
        *,
    },
};

const TOKEN: &str = "a-token-from-the-service";

/// Records by their host, each with its id, mark and state.
type Records = Arc<Mutex<BTreeMap<String, Value>>>;

/// A scene with a kind of DNS records, for which the test's namespace is an administrator.
pub struct Dns {
    scene: Scene,
    service: Service,
    records: Records,
    provider: Handle,
    kind: String,
}

wraps_scene!(Dns);

fn serve(records: Records) -> impl FnMut(&str, &Value) -> (u16, String) + Send {
    let mut made = BTreeSet::new();
    move |path, request| {
        let (mut records, host) = (records.lock(), request["spec"]["host"].as_str().unwrap_or("").to_owned());
        let state = merged(&json!({"ttl": 300}), &request["spec"]);
        match (path, records.get_mut(&host)) {
            (_, _) if state["ttl"] == 13 && path != "/observe" => {
                return (422, json!({"message": "spec.ttl is unlucky."}).to_string());
            }
            ("/observe", None) => return reply(json!({"exists": false})),
            ("/observe", Some(record)) => {
                return reply(merged(
                    record,
                    &json!({"exists": true, "outputs": {"fqdn": host}, "secretOutputs": {"token": TOKEN}}),
                ));
            }
            ("/create", existing) => {
                // A key that has been used before makes nothing, as with real services.
                let count = made.len();
                if made.insert(request["idempotencyKey"].to_string()) {
                    assert!(existing.is_none(), "{host} was created twice");
                    records.insert(host, json!({"id": format!("r{count}"), "mark": request["mark"], "state": state}));
                }
            }
            ("/update", Some(record)) => (record["mark"], record["state"]) = (request["mark"].clone(), state),
            ("/delete", _) => drop(records.remove(&host)),
            _ => {}
        }
        (200, String::new())
    }
}

impl Dns {
    fn new(patch: Value) -> Self {
        let (scene, records) = (Scene::new(), Records::default());
        let (service, kind) = (Service::start(serve(records.clone())).unwrap(), format!("Record{}", scene.ns));
        let fields = json!({"host": {"type": "string"}, "ttl": {"type": "integer"}, "values": {"type": "array", "items": {"type": "string"}}});
        let spec = json!({
            "defines": {"group": "example.com", "version": "v1", "kind": kind, "schema": {"type": "object", "properties": fields}},
            "url": service.relay.url, "immutable": ["host"], "admins": {"namespaces": [scene.ns]}, "driftInterval": "1h",
        });
        chart::aggregate(&scene.kube, &plural(&kind), &[]).unwrap();
        let provider = scene.apply(&Handle::new("HookProvider", "", "records"), merged(&spec, &patch));
        scene.ready(&provider);
        scene.guard(TOKEN);
        Self { scene, service, records, provider, kind }
    }

    fn record(&self, name: &str, spec: Value) -> Handle {
        self.apply(&Handle::new(&self.kind, &self.ns, name), spec)
    }

    fn stored(&self, host: &str) -> Value {
        self.records.lock().get(host).cloned().unwrap_or_default()
    }

    fn writes(&self) -> usize {
        ["/create", "/update", "/delete"].map(|path| self.service.requests(path).len()).iter().sum()
    }

    pub fn a_record(&self) -> faults::Subject {
        faults::Subject {
            resource: Handle::new(&self.kind, &self.ns, "subject"),
            spec: json!({"host": "subject"}),
            choices: json!({"ttl": [5, null, 60], "values": [["a"], ["b", "c"]]}),
            mistakes: vec![json!({"ttl": 13}), json!({"output": {"template": {"A": "$("}}})],
        }
    }
}

impl Provider for Dns {
    fn start() -> Self {
        let dns = Self::new(json!({"identity": ["host"]}));
        dns.put_secret(GIVEN, "it", "a-given-Secret-1");
        dns.put_secret("hook", "it", "the-token-for-the-hook");
        dns.edit(&dns.provider, json!({"bearerTokenRef": {"namespace": dns.ns, "name": "hook", "key": "it"}}));
        dns.ready(&dns.provider);
        dns
    }

    fn relay(&self) -> &Relay {
        &self.service.relay
    }

    fn connection(&self) -> &Handle {
        &self.provider
    }

    fn thing(&self, resource: &Handle) -> Value {
        self.stored(&resource.name)["state"].take()
    }

    fn identity(&self, resource: &Handle) -> Value {
        self.stored(&resource.name)["id"].take()
    }

    fn census(&self) -> Vec<String> {
        self.records.lock().keys().cloned().collect()
    }

    fn hurry(&self, resource: &Handle) {
        if self.says(resource, "does not show it yet") {
            self.backdate_attempt(resource, || ());
        }
    }

    fn meddle(&self, resource: &Handle, remove: bool) {
        let mut records = self.records.lock();
        let record = merged(&records.remove(&resource.name).unwrap(), &json!({"state": {"values": ["theirs"]}}));
        records.extend((!remove).then(|| (resource.name.clone(), record)));
    }
}

#[test]
fn a_provider_whose_rights_are_withdrawn_shows_the_rules_and_outlasts_its_resources_even_after_a_restart() {
    let dns = Dns::new(json!({}));
    let record = dns.record("www", json!({"host": "www"}));
    dns.ready(&record);
    let plural = plural(&dns.kind);
    dns.delete(&Handle::new("ClusterRole", "", &format!("{plural}-operator")));
    becomes(|| dns.get(&Handle::new("ClusterRole", "", "fairlead-aggregated")).to_string().contains(&plural), false);
    dns.edit(&dns.provider, json!({"driftInterval": "1s"}));
    let rule = format!(r#"{{apiGroups: ["example.com"], resources: [{plural}/status], verbs: [patch]}}"#);
    dns.expect(&dns.provider, "Forbidden", &["fairlead.dev/aggregate-to-operator", &rule]);

    dns.kill();
    dns.delete(&dns.provider);
    dns.delete(&record);
    dns.start();
    dns.expect(&dns.provider, "Forbidden", &[&rule]);
    chart::aggregate(&dns.kube, &plural, &[]).unwrap();
    dns.gone(&dns.provider);
    assert_eq!((dns.kube.find(&record).unwrap(), dns.stored("www")), (None, Value::Null));
}

#[test]
fn a_thing_is_made_changed_repaired_pinned_and_deleted_and_is_quiet_between() {
    let dns = Dns::new(json!({}));
    let record = dns.record(
        "www",
        json!({"host": "www", "ttl": 60, "output": {"template": {"URL": "https://$(fqdn)/?t=$(token)"}}}),
    );
    assert_eq!(dns.ready(&record)["outputs"], json!({"id": "r0", "fqdn": "www"}));
    assert_eq!(dns.secret(&format!("www-{}", dns.kind.to_lowercase()))["URL"], format!("https://www/?t={TOKEN}"));
    dns.assert_at_rest(&record);
    assert_eq!(dns.writes(), 1);

    dns.edit(&record, json!({"ttl": null}));
    dns.ready(&record);
    assert_eq!(dns.stored("www")["state"], json!({"host": "www", "ttl": 300}));
    dns.edit(&record, json!({"ttl": 13}));
    dns.expect(&record, "InvalidSpec", &["spec.ttl is unlucky"]);
    dns.edit(&record, json!({"ttl": 5, "host": "web"}));
    dns.expect(&record, "Immutable", &["spec.host", "\"web\""]);
    dns.edit(&record, json!({"host": "www"}));
    dns.ready(&record);

    dns.records.lock().get_mut("www").unwrap()["state"]["ttl"] = 1.into();
    dns.fairlead(&format!("reconcile {}/www", dns.kind), "").ends(0, &[]);
    assert_eq!(dns.stored("www")["state"]["ttl"], 5);
    dns.records.lock().clear();
    dns.poke(&record);
    assert_eq!(dns.stored("www")["id"], "r1");
    dns.fairlead("status", "").ends(0, &["HookProvider records  Synced\n└─ Record"]);

    dns.edit(&record, json!({"host": "web"}));
    dns.delete(&dns.provider);
    dns.expect(&dns.provider, "WaitingForDependents", &["www"]);
    dns.remove(&record);
    dns.gone(&dns.provider);
    assert!(dns.records.lock().is_empty());
    dns.get(&definition_of(&dns.kind));
}

#[test]
fn only_what_is_marked_is_touched_and_a_tenant_can_neither_adopt_nor_see_it() {
    let dns = Dns::new(json!({"identity": ["host"]}));
    let team = dns.new_namespace();
    dns.records.lock().insert("old".into(), json!({"state": {"host": "old", "ttl": 1}}));
    let theirs = dns.apply(&Handle::new(&dns.kind, &team, "old"), json!({"host": "old"}));
    dns.expect(&theirs, "Forbidden", &["spec.tenants"]);
    dns.edit(&dns.provider, json!({"tenants": [{"namespaces": [team]}]}));
    dns.expect(&theirs, "Conflict", &["has no owner"]);
    dns.edit(&theirs, json!({"adopt": true}));
    dns.expect(&theirs, "Forbidden", &["spec.adopt"]);
    dns.remove(&theirs);
    assert_eq!(dns.writes(), 0);

    let adopted = dns.record("old", json!({"host": "old", "adopt": true}));
    dns.ready(&adopted);
    dns.remove(&adopted);
    assert_eq!(dns.stored("old")["mark"]["fairlead.dev/adopted"], "true");

    let first = dns.record("first", json!({"host": "www"}));
    let id = dns.ready(&first)["outputs"]["id"].take();
    let second = dns.record("second", json!({"host": "www"}));
    dns.expect(&second, "Conflict", &["first"]);
    dns.remove(&first);
    assert_eq!(dns.ready(&second)["outputs"]["id"], id);
    dns.edit(&second, json!({"host": "web"}));
    dns.expect(&second, "Immutable", &["spec.host"]);
}

#[test]
fn a_service_that_answers_rubbish_is_never_taken_to_say_that_a_thing_is_gone() {
    let dns = Dns::new(json!({}));
    let record = dns.record("www", json!({"host": "www"}));
    dns.ready(&record);
    let large = format!("\"{}\"", "x".repeat(9 << 20));
    let answers = [
        (200, "{}", "missing field `exists`"),
        (200, "<html>", "not JSON"),
        (200, "", "is empty"),
        (404, "", "404"),
        (302, "", "302"),
        (200, &large, "8 MiB"),
    ];
    for (ttl, (status, text, words)) in answers.into_iter().enumerate() {
        let text = text.to_owned();
        dns.service.change(move |_, _| (status, text.clone()));
        dns.edit(&record, json!({"ttl": ttl}));
        dns.expect(&record, "ProviderError", &[words]);
    }
    dns.edit(&dns.provider, json!({"timeout": "2s"}));
    dns.ready(&dns.provider);
    dns.service.relay.intercept(|call| (call.method == "POST").then_some(Fault::Hang));
    dns.delete(&record);
    dns.expect(&record, "ProviderUnavailable", &["does not answer", "Retain"]);
    assert_eq!(dns.writes(), 1);
    dns.service.change(serve(dns.records.clone()));
    dns.service.relay.heal();
    dns.gone(&record);
    assert!(dns.records.lock().is_empty());
}

#[test]
fn a_thing_that_shows_late_is_made_once_and_a_deletion_waits_for_it() {
    let dns = Dns::new(json!({}));
    let mut honest = serve(dns.records.clone());
    dns.service.change(move |path, request| match (path, honest(path, request)) {
        ("/observe", _) => reply(json!({"exists": false})),
        _ => reply(json!({"id": "late"})),
    });
    let record = dns.record("www", json!({"host": "www"}));
    dns.expect(&record, "Creating", &[]);
    dns.poke(&record);
    dns.delete(&record);
    dns.expect(&record, "Deleting", &["does not show it yet"]);
    assert_eq!((dns.writes(), &dns.service.requests("/observe").pop().unwrap()["id"]), (1, &json!("late")));
    dns.service.change(serve(dns.records.clone()));
    dns.gone(&record);
    assert!(dns.records.lock().is_empty());
}

#[test]
fn a_creation_that_ends_in_a_500_may_have_happened_and_a_deletion_waits_for_it() {
    let dns = Dns::new(json!({}));
    let mut honest = serve(dns.records.clone());
    dns.service.change(move |path, request| match (path, honest(path, request)) {
        ("/create", _) => (500, String::new()),
        _ => reply(json!({"exists": false})),
    });
    let record = dns.record("www", json!({"host": "www"}));
    dns.expect(&record, "ProviderUnavailable", &["500"]);
    dns.delete(&record);
    dns.expect(&record, "Deleting", &["does not show it yet"]);
    dns.service.change(serve(dns.records.clone()));
    dns.gone(&record);
    assert!(dns.records.lock().is_empty());
}

#[test]
fn over_random_edits_the_operator_takes_the_steps_that_were_planned() {
    let dns = Dns::new(json!({}));
    let choices = json!({"ttl": [null, 5, 6], "values": [null, ["a"], ["b", "a"], ["a", "a"]]});
    let subject = |name: &'static str, is_leaf| Subject {
        kind: String::leak(dns.kind.clone()),
        name,
        spec: json!({"host": name}),
        choices: choices.clone(),
        is_leaf,
    };
    hold_plans_against_steps(&dns, &[subject("one", false), subject("two", true)], 1, 10);
}

#[test]
fn what_is_sent_is_what_the_openapi_file_describes() {
    let dns = Dns::new(json!({}));
    let record = dns.record("www", json!({"host": "www", "deletionPolicy": "Delete"}));
    dns.ready(&record);
    dns.edit(&record, json!({"ttl": 1}));
    dns.ready(&record);
    dns.remove(&record);
    let protocol: Value =
        serde_saphyr::from_str(&fs::read_to_string(checkout("providers/hook/openapi.yaml")).unwrap()).unwrap();
    let names = |object: &Value| object.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let calls = dns.service.relay.calls().into_iter().map(|call| call.path).collect::<BTreeSet<_>>();
    assert_eq!(Vec::from_iter(calls), names(&protocol["paths"]));
    let request = &dns.service.requests("/update")[0];
    assert_eq!(names(request), names(&protocol["components"]["schemas"]["Request"]["properties"]));
    assert_eq!(request["spec"], json!({"host": "www", "ttl": 1}));
}

#[test]
fn the_example_gives_a_secret_that_opens_a_database_in_postgresql() {
    let (scene, postgres) = (Scene::new(), Postgres::start().unwrap());
    let environment = [("DATABASE_URL", &*postgres.url), ("HOOK_TOKEN", TOKEN), ("PASSWORD_KEY", "a-key")];
    let source = fs::read_to_string(checkout("examples/postgres/service.py")).unwrap();
    let service = Script::start(&source, free_port().unwrap(), &environment).unwrap();
    scene.put_secret("postgres-hook", "token", TOKEN);
    let here = |text: &str| {
        text.replace("http://postgres-hook.platform", &service.url)
            .replace("platform", &scene.ns)
            .replace("team-a", &scene.ns)
    };
    for file in ["postgres/1-platform.yaml", "postgres/2-orders.yaml"] {
        examples::apply(&scene.kube, file, here).unwrap();
    }
    let [user, database] = ["DatabaseUser", "Database"]
        .map(|kind| Handle { api_version: "postgres.example.com/v1".into(), ..Handle::new(kind, &scene.ns, "orders") });
    scene.ready(&database);
    scene.ready(&user);
    let url = &scene.secret("orders-databaseuser")["DATABASE_URL"];
    assert_eq!(
        Postgres::query(url, "CREATE TABLE orders (id int); SELECT current_user").unwrap(),
        format!("CREATE TABLE\n{}_orders", scene.ns)
    );

    scene.edit(&database, json!({"encoding": "SQL_ASCII"}));
    scene.expect(&database, "Immutable", &["spec.encoding"]);
    scene.delete(&user);
    scene.expect(&user, "WaitingForReference", &["cannot be dropped"]);
    scene.edit(&database, json!({"deletionPolicy": "Delete"}));
    scene.remove(&database);
    scene.gone(&user);
    assert_eq!(
        Postgres::query(&postgres.url, "SELECT count(*) FROM pg_database WHERE datname LIKE '%\\_%'").unwrap(),
        "0"
    );
}
