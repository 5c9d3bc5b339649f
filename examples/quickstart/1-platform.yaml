# The platform team, once: where Keycloak is, and who may use it.
# The Secret holds the secret of a Keycloak client whose service account is an administrator.
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakConnection
metadata:
  name: default
spec:
  url: https://sso.example.com
  auth:
    clientCredentials:
      clientId: fairlead
      clientSecretRef: {namespace: fairlead-system, name: keycloak, key: clientSecret}
  admins:
    namespaces: [shop, platform]
  driftInterval: 5s # for the demo's sake; the default is 1m
