//! The guards on mappers: a token from a tenant's client must say nothing false to anybody else.

use fairlead_core::{Lookup, Result};
use serde_json::Value;

use super::{Tenancy, guards::is_one_of, never, urls::Visitor};
use crate::fields::text;

/// Types that pass on what is true of a user or a client.
const TRUTHFUL: &str = "oidc-address-mapper oidc-audience-mapper oidc-audience-resolve-mapper oidc-full-name-mapper \
    oidc-group-membership-mapper oidc-sub-mapper oidc-usermodel-attribute-mapper oidc-usermodel-client-role-mapper \
    oidc-usermodel-property-mapper oidc-usermodel-realm-role-mapper saml-group-membership-mapper \
    saml-role-list-mapper saml-user-attribute-mapper saml-user-property-mapper";
/// Parts of the names of types that forge roles, or run code.
const FORGING: [&str; 4] = ["hardcoded-role", "hardcode-role", "role-name", "script"];

/// Claims that say whose a token is, whom it is for, or what it may do.
const STRUCTURAL: &str = "acr act amr aud auth_time authorization azp client_id cnf exp iat iss jti may_act nbf nonce \
    realm_access resource_access scope session_state sid sub typ";
/// Claims and SAML attributes by which applications know a user.
const IDENTIFYING: &str = "allowed-origins email email_verified emailaddress group groups mail member memberof \
    organization phone_number phone_number_verified preferred_username role uid upn username \
    urn:oid:0.9.2342.19200300.100.1.1 urn:oid:0.9.2342.19200300.100.1.3 urn:oid:1.2.840.113549.1.9.1";

impl Tenancy {
    pub(super) fn check_mapper(&self, client_id: &str, mapper: &Value, lookup: &dyn Lookup) -> Result<()> {
        let (kind, config) = (text(&mapper["protocolMapper"]), &mapper["config"]);
        let field = format!("protocolMappers[{}]", text(&mapper["name"]));
        let what = format!("spec.{field}.protocolMapper is {kind:?}");
        never(FORGING.iter().any(|part| kind.contains(part)), &what)?;
        self.require(
            is_one_of(TRUTHFUL, kind) || self.grant.mapper_types.iter().any(|it| it == kind),
            &what,
            "mapperTypes",
        )?;

        for (key, value) in config.as_object().into_iter().flatten() {
            let (path, value) = (format!("{field}.config.{key}"), text(value));
            let what = format!("spec.{path} is {value:?}");
            match key.as_str() {
                "claim.name" | "attribute.name" | "friendly.name" if !is_honest(kind, config, value) => {
                    let root = root_of(value, kind.starts_with("saml"));
                    never(
                        is_one_of(STRUCTURAL, &root) || root.contains("${"),
                        &format!("{what}, a part of the token itself"),
                    )?;
                    let is_granted = self.grant.claims.iter().any(|claim| claim == value);
                    self.require(
                        !is_one_of(IDENTIFYING, &root) || is_granted,
                        &format!("{what}, a protected claim"),
                        "claims",
                    )?;
                }
                "included.client.audience" | "included.custom.audience" => {
                    self.check_audience(client_id, value, &what, lookup)?;
                }
                "sectorIdentifierUri" => self.check_url(&path, value, "", Visitor::Server)?,
                _ => {}
            }
        }
        Ok(())
    }
}

/// Whether a mapper fills a protected claim from the very source that its name promises.
fn is_honest(kind: &str, config: &Value, claim: &str) -> bool {
    let is_plain = |key: &str| text(&config[key]).is_empty();
    let is_property = kind.ends_with("-property-mapper") || kind.ends_with("-attribute-mapper");
    match (claim, text(&config["user.attribute"])) {
        ("groups" | "member" | "memberOf", _) => kind.ends_with("group-membership-mapper"),
        ("Role" | "role", _) => kind == "saml-role-list-mapper",
        ("realm_access.roles", _) => {
            kind == "oidc-usermodel-realm-role-mapper" && is_plain("usermodel.realmRoleMapping.rolePrefix")
        }
        // With one client named, a tenant's own roles could be put under another's id.
        ("resource_access.${client_id}.roles", _) => {
            kind == "oidc-usermodel-client-role-mapper" && is_plain("usermodel.clientRoleMapping.rolePrefix")
        }
        ("email" | "mail" | "urn:oid:1.2.840.113549.1.9.1" | "urn:oid:0.9.2342.19200300.100.1.3", "email")
        | ("email_verified", "emailVerified")
        | ("preferred_username" | "username" | "upn" | "uid", "username") => is_property,
        _ => false,
    }
}

/// The top-level claim that a name writes into. Dots nest, unless they are escaped; a SAML name may be a URI.
fn root_of(name: &str, is_saml: bool) -> String {
    let name = name.trim().to_lowercase();
    if is_saml {
        return name.rsplit('/').next().unwrap_or_default().into();
    }
    let unescaped = name.replace("\\.", "\u{0}").replace('\\', "");
    unescaped.split('.').map(str::trim).find(|part| !part.is_empty()).unwrap_or_default().replace('\u{0}', ".")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claims_root_is_found_through_dots_escapes_case_and_uris() {
        for (name, root) in [
            ("realm_access.roles", "realm_access"),
            (" .Sub", "sub"),
            (r"s\ub.x", "sub"),
            (r"email\.example\.com/x.y", "email.example.com/x"),
        ] {
            assert_eq!(root_of(name, false), root);
        }
        assert_eq!(root_of("http://schemas.xmlsoap.org/ws/2005/05/identity/claims/emailaddress", true), "emailaddress");
    }

    proptest::proptest! {
        #![proptest_config(fairlead_fuzz::seeded(2000))]

        #[test]
        fn no_spelling_of_a_protected_claim_hides_its_root(
            root in proptest::sample::select([STRUCTURAL, IDENTIFYING].map(|it| it.split(' ').collect::<Vec<_>>()).concat()),
            disguises in proptest::collection::vec(0..6, 40),
            before in r"[ \t.]{0,3}",
            after in r"[ \t]{0,2}(\.(roles|[.\\/ é${}]){0,5})?",
        ) {
            let disguise = |(letter, how): (char, i32)| match how {
                _ if letter == '.' => r"\.".into(),
                0 => letter.to_uppercase().to_string(),
                1 => format!(r"\{letter}"),
                _ => letter.to_string(),
            };
            let name: String = root.chars().zip(disguises).map(disguise).collect();
            assert_eq!(root_of(&format!("{before}{name}{after}"), false), root);
            assert_eq!(root_of(&format!("{before}http://a/{after}/{} ", root.to_uppercase()), true), root);
        }
    }
}
