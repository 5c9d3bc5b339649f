//! The Keycloak kinds in the trials under faults.

use super::{Sso, snapshot, specs};
use crate::{
    faults::{GIVEN, Provider, Subject, given},
    support::*,
};

fn roles() -> Value {
    json!([{"realm": ["offline_access"]}, {"realm": ["uma_authorization"], "clients": {"account": ["view-groups"]}}, null, {}])
}

fn attributes() -> Value {
    json!([{"old": ["1"]}, {"new": ["2"]}, null])
}

fn mappers() -> Value {
    let mapper = |name, claim| json!({"name": name, "protocolMapper": "oidc-hardcoded-claim-mapper", "config": {"claim.name": claim}});
    json!([[mapper("a", "a"), mapper("b", "b")], [mapper("a", "c")], null])
}

fn no_such(field: &str) -> Value {
    json!({field: {"realm": ["nobody"]}})
}

impl Sso {
    fn subject(&self, kind: &str, spec: Value, choices: Value, mistake: Value) -> Subject {
        self.apply_realm(json!({"organizationsEnabled": true, "deletionPolicy": "Delete"}));
        Subject {
            resource: Handle::new(&format!("Keycloak{kind}"), &self.ns, "subject"),
            spec: merged(&json!({"realmRef": {"name": "corp"}, "deletionPolicy": "Delete"}), &spec),
            choices,
            mistakes: vec![mistake, json!({"realmRef": {"name": "nowhere"}})],
        }
    }

    pub fn realm(&self) -> Subject {
        let smtp = json!({"host": "mail.example.com", "from": "a@example.com", "user": "a", "passwordRef": given()});
        let name = format!("{}-subject", self.ns);
        Subject {
            resource: Handle::new("KeycloakRealm", &self.ns, "subject"),
            spec: json!({"realm": name, "displayName": "Ours", "smtpServer": smtp, "deletionPolicy": "Delete"}),
            choices: json!({
                "rememberMe": [true, null, false], "accessTokenLifespan": [null, 60, 120],
                "attributes": [{"old": "1"}, {"new": "2"}, null], "localizationTexts": [{"en": {"a": "b"}}, null],
            }),
            mistakes: vec![json!({"browserFlow": "nobody"}), json!({"connectionRef": {"name": "nowhere"}})],
        }
    }

    pub fn a_client(&self) -> Subject {
        let choices = json!({
            "rootUrl": ["https://shop.example.com", null], "serviceAccountRoles": roles(), "protocolMappers": mappers(),
            "roles": [[{"name": "read"}], [{"name": "write"}], null], "output": [null, {"template": {"NEW": "x"}}],
        });
        let spec = json!({"clientId": "subject", "name": "Ours", "serviceAccountsEnabled": true});
        self.subject("Client", spec, choices, no_such("scopeMappings"))
    }

    pub fn client_scope(&self) -> Subject {
        let choices = json!({"protocolMappers": mappers(), "scopeMappings": roles()});
        self.subject(
            "ClientScope",
            json!({"name": "subject", "description": "Ours"}),
            choices,
            no_such("scopeMappings"),
        )
    }

    pub fn role(&self) -> Subject {
        let choices = json!({"attributes": attributes(), "composites": roles()});
        self.subject("Role", json!({"name": "subject", "description": "Ours"}), choices, no_such("composites"))
    }

    pub fn group(&self) -> Subject {
        let choices = json!({"attributes": attributes(), "roles": roles()});
        self.subject("Group", json!({"path": "/subject", "description": "Ours"}), choices, no_such("roles"))
    }

    pub fn user(&self) -> Subject {
        let spec = json!({"username": "subject", "firstName": "Ours", "lastName": "King", "email": "subject@example.com", "generatePassword": true});
        self.subject("User", spec, json!({"emailVerified": [true, null], "roles": roles()}), no_such("roles"))
    }

    pub fn organization(&self) -> Subject {
        let choices =
            json!({"attributes": attributes(), "domains": [[{"name": "a.example.org"}], [{"name": "b.example.org"}]]});
        let spec = json!({"name": "subject", "description": "Ours"});
        self.subject("Organization", spec, choices, json!({"identityProviders": ["nobody"]}))
    }

    pub fn identity_provider(&self) -> Subject {
        let mapper = |name| json!([{"name": name, "identityProviderMapper": "oidc-user-attribute-idp-mapper"}]);
        let choices = json!({"trustEmail": [true, null], "mappers": [mapper("a"), mapper("b"), null]});
        let spec =
            merged(&specs::oidc(), &json!({"alias": "subject", "displayName": "Ours", "clientSecretRef": given()}));
        self.subject("IdentityProvider", spec, choices, json!({"postBrokerLoginFlowAlias": "nobody"}))
    }

    pub fn flow(&self) -> Subject {
        let otp = json!([{"authenticator": "conditional-user-role", "requirement": "REQUIRED", "configRefs": {"condUserRole": given()}}]);
        let nested = json!([{"alias": "more", "requirement": "CONDITIONAL", "authenticationExecutions": otp}]);
        let choices = json!({"authenticationExecutions": [specs::password_only(), nested, specs::with_otp("b")]});
        let mistake = json!({"authenticationExecutions": [{"authenticator": "nobody", "requirement": "REQUIRED"}]});
        self.subject("AuthenticationFlow", json!({"alias": "subject", "description": "Ours"}), choices, mistake)
    }

    pub fn component(&self) -> Subject {
        let mapper = |name| json!([{"name": name, "providerId": "hardcoded-ldap-role-mapper", "config": {"role": "offline_access"}}]);
        let choices = json!({"config": [{"priority": 3}, {"searchScope": 2}, {}], "mappers": [mapper("our-a"), mapper("our-b"), null]});
        let spec = json!({"name": "subject", "config": {"bindDn": "cn=Ours"}, "bindCredentialRef": given()});
        self.subject("Component", merged(&specs::ldap(), &spec), choices, json!({"config": {"editMode": ""}}))
    }

    /// A subject's thing as Keycloak has it, and its path.
    fn locate(&self, resource: &Handle) -> Option<(Value, String)> {
        if resource.kind == "KeycloakRealm" {
            let path = format!("/{}-{}", self.ns, resource.name);
            return Some((self.admin.call("GET", &path, &Value::Null).unwrap()?, path));
        }
        let (thing, path) = snapshot::find(self, &resource.kind["Keycloak".len()..], &resource.name)?;
        Some((thing, format!("/{}{path}", self.ns)))
    }
}

impl Provider for Sso {
    fn start() -> Self {
        let sso = Self::without_realm();
        sso.put_secret(GIVEN, "it", "a-given-Secret-1");
        sso
    }

    fn relay(&self) -> &Relay {
        &self.relay
    }

    fn connection(&self) -> &Handle {
        &self.connection
    }

    fn thing(&self, resource: &Handle) -> Value {
        let (Some((_, path)), name) = (self.locate(resource), &*resource.name) else { return Value::Null };
        let held = |suffix| self.kube.secret(&self.ns, &format!("{name}-{suffix}")).unwrap_or_default();
        match &resource.kind["Keycloak".len()..] {
            "Realm" => json!([
                snapshot::realm_on(self.admin, &path[1..]),
                self.admin.get(&format!("{path}/localization/en")).unwrap()
            ]),
            "Client" => {
                let is_held = held("oidc").get("clientSecret").is_some_and(|it| self.stored(name)["secret"] == **it);
                json!([snapshot::client(self, name), is_held])
            }
            "User" => {
                let works = held("user").get("password").is_none_or(|it| self.log_in_as(name, it).is_ok());
                json!([snapshot::thing(self, "User", name), works])
            }
            kind => {
                let given = self.kube.secret(&self.ns, GIVEN).unwrap().remove("it").unwrap();
                snapshot::thing(self, kind, name).to_string().replace(&given, GIVEN).into()
            }
        }
    }

    /// A flow is built anew beside the old one.
    fn identity(&self, resource: &Handle) -> Value {
        let thing = self.locate(resource).unwrap_or_default().0;
        json!((!resource.kind.ends_with("Flow")).then(|| [&thing["id"], &thing["internalId"]]))
    }

    fn census(&self) -> Vec<String> {
        let texts = |list: &Value, field: &str| -> Vec<String> {
            list.as_array().into_iter().flatten().filter_map(|it| it[field].as_str()).map(String::from).collect()
        };
        let mut names = texts(&self.admin.get("?briefRepresentation=true").unwrap(), "realm");
        names.retain(|name| name.split('-').next() == Some(&self.ns));
        if names.contains(&self.ns) {
            let export = self.by_hand("POST", "/partial-export?exportGroupsAndRoles=true", Value::Null);
            let lists = [
                ("/clientScopes", "name"),
                ("/roles/realm", "name"),
                ("/groups", "name"),
                ("/identityProviders", "alias"),
            ];
            for (list, field) in
                lists.into_iter().chain([("/authenticationFlows", "description"), ("/authenticatorConfig", "id")])
            {
                let items = export.pointer(list).unwrap_or(&Value::Null);
                names.push(format!("{} in {list}", texts(items, field).len()));
            }
            for path in ["/clients", "/users", "/components", "/organizations"] {
                // The user profile becomes a component once it has to allow marks, and stays one.
                let counts = |it: &&Value| it["providerId"] != "declarative-user-profile";
                names.push(format!("{} in {path}", self.read(path).as_array().unwrap().iter().filter(counts).count()));
            }
            names.extend(
                export["attributes"].as_object().unwrap().keys().filter(|key| key.contains("subject")).cloned(),
            );
        }
        names.sort();
        names
    }

    fn meddle(&self, resource: &Handle, remove: bool) {
        let (thing, path) = self.locate(resource).unwrap();
        let changed = serde_json::from_str(&thing.to_string().replace("Ours", "Theirs")).unwrap();
        let (method, body) = if remove { ("DELETE", Value::Null) } else { ("PUT", changed) };
        self.admin.send(method, &path, &body).unwrap();
    }

    fn plant_secrets(&self) -> Vec<Handle> {
        let smtp = json!({
            "host": "mail.example.com", "from": "a@example.com", "user": "a", "authTokenUrl": "https://id.example.com/token",
            "authTokenScope": "mail", "authTokenClientId": "mailer", "authTokenClientSecretRef": given(),
        });
        let captcha = json!({"authenticator": "registration-recaptcha-action", "requirement": "REQUIRED", "configRefs": {"secret.key": given()}});
        let form = json!({"alias": "form", "authenticator": "registration-page-form", "requirement": "REQUIRED", "authenticationExecutions": [captcha]});
        let password = json!({"username": "nobody", "passwordRef": merged(&given(), &json!({"namespace": self.ns}))});
        let realm = json!({"realm": format!("{}-planted", self.ns), "smtpServer": smtp});
        let keystore = json!({"providerId": "java-keystore", "config": {"keystore": "none.jks", "keyAlias": "a"}, "keystorePasswordRef": given(), "keyPasswordRef": given()});
        vec![
            self.connect("planted", json!({"auth": {"clientCredentials": null, "password": password}})),
            self.apply(&Handle::new("KeycloakRealm", &self.ns, "planted"), realm),
            self.declare("Client", "planted", json!({"secretRef": given()})),
            self.declare("User", "planted", json!({"passwordRef": given()})),
            self.declare("AuthenticationFlow", "planted", json!({"authenticationExecutions": [form]})),
            self.declare("Component", "key", json!({"providerId": "rsa", "privateKeyRef": given()})),
            self.declare("Component", "keystore", keystore),
        ]
    }
}
