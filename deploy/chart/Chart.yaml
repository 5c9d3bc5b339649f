apiVersion: v2
name: fairlead
description: Keeps things behind imperative APIs (Keycloak, Amazon FSx, any service with a hook) equal to custom resources
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"
