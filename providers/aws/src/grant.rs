//! What a namespace may declare on a connection. AWS refuses the operator nothing, so all checks are here.

use fairlead_core::{
    ConnectionSettings, Error, Lookup, Namespaces, Object, Place, Result, Strings, expression::Template,
};

use crate::{
    places,
    spec::{Spec, Tenant},
};

/// Mount options that change nothing for anybody but the pod.
const HARMLESS_MOUNT_OPTIONS: &str = "actimeo cache dir_mode file_mode flock gid hard localflock mfsymlinks nconnect \
    nfsvers noatime nodev noexec noperm noresvport noserverino nosuid relatime retrans ro rsize rw soft timeo uid vers \
    wsize";

pub struct Grant {
    /// The limits, and the index of the grant that sets them. An administrator has none.
    tenant: Option<(usize, Tenant)>,
    namespace: String,
    connection: String,
}

impl Grant {
    /// The grant of a resource's namespace on a connection.
    pub fn on(connection: &Object, resource: &Object, lookup: &dyn Lookup) -> Result<Self> {
        let namespace = resource.key.namespace();
        let grant = |tenant| Self { tenant, namespace: namespace.into(), connection: connection.key.to_string() };
        if connection.shared_spec::<ConnectionSettings>()?.admins.include(namespace, lookup) {
            return Ok(grant(None));
        }
        let spec = connection.shared_spec::<Spec>()?;
        let grants = spec.tenants.iter().map(|tenant| &tenant.namespaces);
        if let Some(index) = grants.clone().position(|it| it.include(namespace, lookup)) {
            return Ok(grant(Some((index, spec.tenants[index].clone()))));
        }
        let message = format!(
            "The namespace {namespace} has no grant on {}. Add it to that connection's spec.tenants or spec.admins.",
            connection.key
        );
        Err(Error::forbidden(message).advising(&Namespaces::near_miss(grants, namespace, lookup)))
    }

    /// The same, on the connection of a place.
    pub fn at(place: &Place, resource: &Object, lookup: &dyn Lookup) -> Result<Self> {
        Self::on(&*places::connection_of(place, lookup)?, resource, lookup)
    }

    pub fn tenant(&self) -> Option<&Tenant> {
        self.tenant.as_ref().map(|(_, tenant)| tenant)
    }

    /// Refuses a tenant `what`, and says what to do `instead`.
    pub fn require_admin(&self, what: &str, instead: &str) -> Result<()> {
        match self.tenant {
            Some(_) => {
                Err(Error::forbidden(format!("{what} is for the spec.admins of {}. {instead}.", self.connection)))
            }
            None => Ok(()),
        }
    }

    /// Where a list of the grant is, for messages.
    pub fn line(&self, list: &str) -> String {
        let index = self.tenant.as_ref().map_or(0, |(index, _)| *index);
        format!("spec.tenants[{index}].{list} of {}", self.connection)
    }

    /// Refuses a value of the spec that reaches outside the thing itself, unless the grant lists it.
    pub fn check(&self, path: &str, value: &str) -> Result<()> {
        let Some(tenant) = self.tenant() else { return Ok(()) };
        let listed = |list: &[String]| list.iter().any(|entry| entry == value);
        let (list, allowed) = match path.rsplit('.').next().unwrap_or(path) {
            "subnetIds" | "preferredSubnetId" => ("subnetIds", listed(&tenant.subnet_ids)),
            "securityGroupIds" => ("securityGroupIds", listed(&tenant.security_group_ids)),
            "kmsKeyId" => ("kmsKeyIds", listed(&tenant.kms_key_ids)),
            "activeDirectoryId" | "domainName" | "dnsIps" => ("directories", listed(&tenant.directories)),
            "destination" | "auditLogDestination" | "domainJoinServiceAccountSecret" => ("arns", listed(&tenant.arns)),
            "routeTableIds" => ("routeTableIds", listed(&tenant.route_table_ids)),
            "endpointIpAddressRange" => ("endpointIpAddressRanges", listed(&tenant.endpoint_ip_address_ranges)),
            "importPath" | "exportPath" | "dataRepositoryPath" => ("s3Prefixes", self.covers(tenant, value)?),
            "mountOptions" => {
                let name = value.split('=').next().unwrap_or(value);
                let mut names =
                    HARMLESS_MOUNT_OPTIONS.split(' ').chain(tenant.mount_options.iter().map(String::as_str));
                ("mountOptions", names.any(|known| known == name))
            }
            _ => return Ok(()),
        };
        if allowed {
            return Ok(());
        }
        Err(Error::forbidden(format!(
            "spec.{path} has {value:?}, which is not granted. Use what {} allows, or have it added there.",
            self.line(list)
        )))
    }

    fn covers(&self, tenant: &Tenant, url: &str) -> Result<bool> {
        let variables = Strings::from([("ns".into(), self.namespace.clone())]);
        for prefix in &tenant.s3_prefixes {
            if is_within(url, &Template::parse(&self.line("s3Prefixes"), prefix, &["ns"])?.render(&variables)?) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether an S3 prefix reaches only what is in `folder`. Without its slash, `team` would reach `team-b` too.
fn is_within(url: &str, folder: &str) -> bool {
    let inside = url.strip_prefix(folder.trim_end_matches('/')).and_then(|rest| rest.strip_prefix('/'));
    inside.is_some_and(|rest| rest.split('/').all(|segment| segment != ".."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_covers_what_is_in_it_and_no_neighbour() {
        for folder in ["s3://data/team/", "s3://data/team"] {
            assert!(is_within("s3://data/team/", folder) && is_within("s3://data/team/a/b", folder));
            for url in ["s3://data/team", "s3://data/team-b/", "s3://data/team/../b/", "s3://data/", "s3://other/team/"]
            {
                assert!(!is_within(url, folder), "{url}");
            }
        }
    }
}
