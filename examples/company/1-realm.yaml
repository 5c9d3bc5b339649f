# The platform team's realm. It needs a KeycloakConnection `default` that has `platform` among its admins, and a
# Secret `logins` in that namespace with the keys `ldap` and `github`.
apiVersion: v1
kind: Namespace
metadata: {name: platform}
---
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakRealm
metadata: {name: corp, namespace: platform}
spec:
  displayName: Corp
  bruteForceProtected: true
  passwordPolicy: length(12) and notUsername
  adminEventsEnabled: true            # outside changes are put back within seconds
  attributes: {adminEventsExpiration: "604800"}
  browserFlow: corp browser
  defaultGroups: [/staff]
  requiredActions: [{alias: CONFIGURE_TOTP}]
  localizationTexts:
    en: {loginAccountTitle: Sign in to Corp}
  tenants:
    - namespaceSelector: {matchLabels: {sso: "yes"}}
      hosts: ["*.$(ns).example.com"]
      allowLoopbackRedirects: true
      clientScopes: [groups]
      realmRoles: [reader]
      maxClients: 20
---
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakAuthenticationFlow
metadata: {name: browser, namespace: platform}
spec:
  realmRef: {name: corp}
  alias: corp browser
  authenticationExecutions:
    - {authenticator: auth-cookie, requirement: ALTERNATIVE}
    - {authenticator: identity-provider-redirector, requirement: ALTERNATIVE}
    - alias: corp forms
      requirement: ALTERNATIVE
      authenticationExecutions:
        - {authenticator: auth-username-password-form, requirement: REQUIRED}
        - alias: corp second factor for operators
          requirement: CONDITIONAL
          authenticationExecutions:
            - {authenticator: conditional-user-role, requirement: REQUIRED, config: {condUserRole: operator}}
            - {authenticator: auth-otp-form, requirement: REQUIRED}
---
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakClientScope
metadata: {name: groups, namespace: platform}
spec:
  realmRef: {name: corp}
  protocolMappers:
    - name: groups
      protocolMapper: oidc-group-membership-mapper
      config: {claim.name: groups, full.path: "true", id.token.claim: "true", access.token.claim: "true"}
