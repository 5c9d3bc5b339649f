# An application team: a realm, and a client in it. The Secret shop-oidc comes back.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakRealm
metadata:
  name: customers
  namespace: shop
spec:
  displayName: Customers
  bruteForceProtected: true
---
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakClient
metadata:
  name: shop
  namespace: shop
spec:
  realmRef: {name: customers}
  redirectUris: [https://shop.example.com/callback]
  serviceAccountsEnabled: true
  output:
    template:
      OIDC_DISCOVERY: $(issuer)/.well-known/openid-configuration
