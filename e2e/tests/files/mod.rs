//! The commands that need nothing but files.

mod input;
mod validate;

use crate::support::*;

const PLATFORM: &str = "\
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakConnection
metadata: {name: default}
spec:
  url: https://sso.example.com
  auth: {clientCredentials: {clientId: fairlead, clientSecretRef: {namespace: system, name: keycloak, key: secret}}}
  admins: {namespaces: [platform]}
---
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakRealm
metadata: {name: corp, namespace: platform}
spec:
  displayName: Société Générale
  tenants: [{namespaces: [shop], hosts: [shop.example.com]}]
";

/// A document to follow others, with a resource in the realm `corp` that has these further lines in its spec.
fn within(kind: &str, namespace: &str, name: &str, lines: &str) -> String {
    format!(
        "---\napiVersion: keycloak.fairlead.dev/v1alpha1\nkind: Keycloak{kind}\nmetadata: {{name: {name}, namespace: {namespace}}}\n\
         spec:\n  realmRef: {{name: corp, namespace: platform}}\n{lines}\n"
    )
}

fn validate(text: impl AsRef<[u8]>) -> Ran {
    fairlead("validate -f -", text)
}
