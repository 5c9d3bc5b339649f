# Who there is, and where else people come from.
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakRole
metadata: {name: reader, namespace: platform}
spec:
  realmRef: {name: corp}
  description: May see what is not confidential
---
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakRole
metadata: {name: operator, namespace: platform}
spec:
  realmRef: {name: corp}
  composites: {realm: [reader]}
---
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakGroup
metadata: {name: staff, namespace: platform}
spec:
  realmRef: {name: corp}
  roles: {realm: [reader]}
---
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakGroup
metadata: {name: sales, namespace: platform}
spec:
  realmRef: {name: corp}
  path: /staff/sales
  roles: {clients: {warehouse.stock: [read]}}
---
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakUser
metadata: {name: ada, namespace: platform}
spec:
  realmRef: {name: corp}
  email: ada@example.com
  emailVerified: true
  firstName: Ada
  lastName: Lovelace
  groups: [/staff/sales]
  generatePassword: true              # into the Secret ada-user
---
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakComponent
metadata: {name: directory, namespace: platform}
spec:
  realmRef: {name: corp}
  providerId: ldap
  bindCredentialRef: {name: logins, key: ldap}
  config:
    connectionUrl: ldaps://ldap.example.com
    bindDn: cn=admin,dc=example,dc=com
    usersDn: ou=people,dc=example,dc=com
    vendor: other
    editMode: READ_ONLY
    usernameLDAPAttribute: uid
    rdnLDAPAttribute: uid
    uuidLDAPAttribute: entryUUID
    userObjectClasses: inetOrgPerson
    trustEmail: true
  mappers:
    - name: everybody reads
      providerId: hardcoded-ldap-role-mapper
      config: {role: reader}
---
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakIdentityProvider
metadata: {name: github, namespace: platform}
spec:
  realmRef: {name: corp}
  providerId: github
  linkOnly: true
  config: {clientId: corp-sso}
  clientSecretRef: {name: logins, key: github}
