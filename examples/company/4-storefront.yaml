# Another logs people in through oauth2-proxy, and calls that API.
apiVersion: v1
kind: Namespace
metadata: {name: storefront, labels: {sso: "yes"}}
---
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakClient
metadata: {name: web, namespace: storefront}
spec:
  realmRef: {name: corp, namespace: platform}
  redirectUris: [https://www.storefront.example.com/oauth2/callback]
  defaultClientScopes: [profile, email, roles, groups]
  scopeMappings: {realm: [reader]}
  serviceAccountsEnabled: true
  serviceAccountRoles: {clients: {warehouse.stock: [read]}}
  secretRotation: {every: 720h, overlap: 24h}
  output:
    template:                         # for envFrom
      OAUTH2_PROXY_OIDC_ISSUER_URL: $(issuer)
      OAUTH2_PROXY_CLIENT_ID: $(clientId)
      OAUTH2_PROXY_CLIENT_SECRET: $(clientSecret)
    restart: [{kind: Deployment, name: web}]
