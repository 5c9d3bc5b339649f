# One team offers an API, and says who may ask for its role.
apiVersion: v1
kind: Namespace
metadata: {name: warehouse, labels: {sso: "yes"}}
---
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakClient
metadata: {name: stock, namespace: warehouse}
spec:
  realmRef: {name: corp, namespace: platform}
  standardFlowEnabled: false
  roles:
    - {name: read, grantTo: {namespaces: [storefront]}}
    - {name: write}
