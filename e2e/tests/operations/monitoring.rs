//! Metrics, alerts, the dashboard and the log.

use std::{collections::BTreeSet, fs};

use fairlead_lab::{Process, checkout, free_port, install};

use crate::{keycloak::Sso, support::*};

struct Prometheus {
    url: String,
    _process: Process,
}

impl Prometheus {
    fn scraping(scene: &Scene) -> Self {
        let job = json!({"job_name": "fairlead", "static_configs": [{"targets": [scene.operator().url.replace("http://", "")]}]});
        let config = json!({"global": {"scrape_interval": "500ms"}, "scrape_configs": [job]});
        let (address, mut command) =
            (format!("127.0.0.1:{}", free_port().unwrap()), install::tool("prometheus").unwrap());
        command.args([
            "--web.listen-address",
            &address,
            "--config.file",
            &scene.file("prometheus.yaml", &config.to_string()),
        ]);
        let process =
            Process::spawn(command.current_dir(scene.folder()), scene.folder().join("prometheus.log")).unwrap();
        Self { url: format!("http://{address}/api/v1/query"), _process: process }
    }

    /// Waits until a query gives numbers, and gives those.
    #[track_caller]
    fn ask(&self, query: &str) -> Vec<f64> {
        eventually(|| {
            let reply: Value = fairlead_lab::http().post(&self.url).form(&[("query", query)]).send()?.json()?;
            let values = reply["data"]["result"].as_array().into_iter().flatten();
            let numbers =
                values.filter_map(|it| it["value"][1].as_str()?.parse().ok()).filter(|it: &f64| it.is_finite());
            let numbers: Vec<f64> = numbers.collect();
            ensure!(!numbers.is_empty(), "{query} gives {reply}");
            Ok(numbers)
        })
    }
}

fn read(path: &str) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(checkout(path)).unwrap()).unwrap()
}

#[test]
fn prometheus_sees_what_happens_and_every_query_of_the_dashboard_has_data() {
    let sso = Sso::vigilant();
    let prometheus = Prometheus::scraping(&sso);
    prometheus.ask("fairlead_leader == 1");
    sso.client("shop", json!({"name": "Shop"}));
    sso.expect(&sso.apply_client("twin", json!({"clientId": "shop"})), "Conflict", &[]);
    sso.tamper("shop", json!({"name": "By hand"}));
    prometheus.ask(r#"fairlead_drift_repairs_total{kind="KeycloakClient"} == 1"#);
    assert_eq!(prometheus.ask(r#"fairlead_resources{kind="KeycloakClient",reason=~"Synced|Conflict"}"#), [1.0, 1.0]);
    prometheus.ask(r#"fairlead_oldest_secret_age_seconds{kind="KeycloakClient"} > 0 < 600"#);

    for panel in read("deploy/chart/monitoring/dashboard.json")["panels"].as_array().unwrap() {
        for target in panel["targets"].as_array().unwrap() {
            prometheus.ask(&target["expr"].as_str().unwrap().replace("$__rate_interval", "1m"));
        }
    }

    sso.relay.intercept(|call| call.is_write().then_some(Fault::Hang));
    for index in 0..12 {
        sso.apply_client(&format!("queued{index}"), json!({}));
    }
    prometheus.ask(r#"fairlead_queue_depth{lane="KeycloakConnection/default"} >= 5"#);
    sso.relay.heal();
    sso.relay.intercept(|_| Some(Fault::Answer(503, "")));
    prometheus.ask(r#"fairlead_breaker_open{lane="KeycloakConnection/default"} == 1"#);
}

#[test]
fn nothing_that_a_team_writes_becomes_a_label_and_a_connections_series_go_with_it() {
    let sso = Sso::new();
    sso.client("invented", json!({}));
    let realm =
        sso.apply(&Handle::new("KeycloakRealm", &sso.ns, "lost"), json!({"connectionRef": {"name": "invented"}}));
    sso.expect(&realm, "WaitingForReference", &[]);
    let passing = sso.connect("passing", json!({}));
    sso.ready(&passing);
    let metrics = sso.operator().metrics();
    assert!(
        metrics.contains("/passing") && !metrics.contains("invented") && !metrics.contains(&format!("\"{}\"", sso.ns))
    );
    sso.remove(&passing);
    becomes(|| sso.operator().metrics().contains("/passing"), false);
}

#[test]
fn each_alert_fires() {
    let Some(mut promtool) = install::promtool().unwrap() else {
        return eprintln!("skipped: promtool comes from apt");
    };
    let cases = "e2e/tests/operations/alerts.yaml";
    Ran::of(promtool.args(["test", "rules"]).arg(checkout(cases)), "").ends(0, &["SUCCESS"]);

    let (rules, cases) = (read("deploy/chart/monitoring/alerts.yaml"), read(cases));
    let checks = cases["tests"].as_array().unwrap().iter().flat_map(|it| it["alert_rule_test"].as_array().unwrap());
    let fired = checks.filter(|it| it["exp_alerts"][0].is_object()).map(|it| it["alertname"].as_str());
    let all = rules["groups"][0]["rules"].as_array().unwrap().iter().map(|it| it["alert"].as_str());
    assert_eq!(fired.collect::<BTreeSet<_>>(), all.collect());
}

#[test]
fn each_line_of_the_log_is_json_and_those_of_a_pass_name_it_and_its_resource() {
    let sso = Sso::new();
    sso.poke(&sso.client("shop", json!({})));
    sso.kill();
    let lines: Vec<Value> = sso.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let ours: Vec<&Value> = lines.iter().filter(|line| line["name"] == "shop").collect();
    for line in &ours {
        assert!(line["kind"] == "KeycloakClient" && line["namespace"] == *sso.ns && !line["pass"].is_null(), "{line}");
    }
    let passes: BTreeSet<String> = ours.iter().map(|line| line["pass"].to_string()).collect();
    assert!((2..ours.len()).contains(&passes.len()), "{ours:#?}");
}
