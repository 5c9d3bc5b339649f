//! What the chart lets the operator, and the users of a namespace, do.

use crate::{keycloak::Sso, support::*};

const OPERATOR: &str = "system:serviceaccount:fairlead-system:fairlead";

fn may(scene: &Scene, user: &str, action: &str) -> bool {
    scene.kubectl(&format!("auth can-i --as {user} {action}"), "").code == 0
}

#[test]
fn the_operator_may_do_its_work_and_no_more() {
    let scene = Scene::new();
    assert!(may(&scene, OPERATOR, "patch keycloakclients --subresource=status -A"));
    let too_much = [
        "create keycloakclients -n default",
        "delete keycloakclients -n default",
        "delete customresourcedefinitions",
        "create pods -n default",
        "list configmaps -n default",
        "create clusterrolebindings",
        "update leases/kube-scheduler -n kube-system",
        "update leases/other -n fairlead-system",
        "impersonate users",
        "impersonate serviceaccounts/default -n kube-system",
    ];
    assert_none(too_much.into_iter().filter(|action| may(&scene, OPERATOR, action)).collect());
}

#[test]
fn the_operator_may_impersonate_only_the_accounts_that_the_values_list() {
    let scene = Scene::new();
    scene.upgrade(json!({"serviceAccounts": [{"namespace": scene.ns, "name": "apps"}]}));
    let accounts = [("apps", &*scene.ns), ("default", &scene.ns), ("apps", "default")];
    let allowed =
        accounts.map(|(name, ns)| may(&scene, OPERATOR, &format!("impersonate serviceaccounts/{name} -n {ns}")));
    assert_eq!(allowed, [true, false, false]);
}

#[test]
fn a_provider_that_is_turned_off_takes_its_rights_and_its_watches_with_it() {
    let sso = Sso::new();
    sso.kill();
    sso.upgrade(json!({"providers": ["keycloak"]}));
    let gone = ["list fsxfilesystems -A", "create persistentvolumes", "create customresourcedefinitions"];
    becomes(|| gone.map(|action| may(&sso, OPERATOR, action)), [false; 3]);

    let operator = sso.replica("fairlead", "fairlead-0");
    sso.client("shop", json!({}));
    assert_none(operator.relay.calls().into_iter().filter(|it| it.path.contains("aws.fairlead.dev")).collect());
    // The pod of before the upgrade still asks for them all.
    Ran::of(&mut sso.pod.command(0).unwrap(), "").ends(1, &["lacks rights", "fsxfilesystems", "fewer --providers"]);
}

#[test]
fn a_namespaces_editors_may_use_the_namespaced_kinds_and_its_viewers_may_read_them() {
    let scene = Scene::new();
    for role in ["edit", "view"] {
        let bind = format!("create rolebinding {role} --clusterrole={role} --user={role}-{0} -n {0}", scene.ns);
        scene.kubectl(&bind, "").ends(0, &[]);
    }
    let allowed = |role: &str| {
        let actions = [
            "list fsxvolumes",
            "create keycloakclients",
            "patch keycloakclients --subresource=status",
            "create keycloakconnections",
        ];
        actions.map(|action| may(&scene, &format!("{role}-{}", scene.ns), &format!("{action} -n {}", scene.ns)))
    };
    becomes(|| [allowed("edit"), allowed("view")], [[true, true, false, false], [true, false, false, false]]);
}
