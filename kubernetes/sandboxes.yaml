# Where sandboxes run. Put nothing else here: the launcher may mount and enter whatever this namespace holds.
apiVersion: v1
kind: Namespace
metadata:
  name: relayctl-sandboxes
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-all, namespace: relayctl-sandboxes}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: launcher, namespace: relayctl-sandboxes}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, delete, deletecollection]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: launcher, namespace: relayctl-sandboxes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: launcher}
subjects: [{kind: ServiceAccount, name: launcher, namespace: relayctl}]
