# The services share one pod, since they talk over Unix sockets. Each mounts only what it does in compose.yaml.
apiVersion: v1
kind: Namespace
metadata:
  name: relayctl
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: launcher, namespace: relayctl}
automountServiceAccountToken: false
---
# Nothing in the cluster may call in. `kubectl port-forward` still works.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-ingress, namespace: relayctl}
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: relayctl, namespace: relayctl}
spec:
  replicas: 1 # a bot has one relay, and a database one writer
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: relayctl}
  template:
    metadata:
      labels: {app: relayctl}
      annotations: {kubectl.kubernetes.io/default-container: relay}
    spec:
      serviceAccountName: launcher
      automountServiceAccountToken: false # only the launcher's container mounts the token
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: relay
          image: relayctl
          command: [python, -m, relay]
          env: [{name: RELAY_SANDBOX, value: kubernetes}]
          envFrom: [{secretRef: {name: relay, optional: true}}]
          securityContext: &confined
            {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          resources: {requests: {cpu: 25m, memory: 192Mi}}
          volumeMounts:
            - {name: relay-tmp, mountPath: /tmp}
            - {name: relay-data, mountPath: /data}
            - {name: relay-run, mountPath: /data/run}
            - {name: vault-sockets, mountPath: /data/run/vault, readOnly: true}
            - {name: totp-sockets, mountPath: /data/run/totp, readOnly: true}
            - {name: launcher-sockets, mountPath: /data/run/launcher, readOnly: true}
            - {name: google-sockets, mountPath: /data/run/google, readOnly: true}
            - {name: social-sockets, mountPath: /data/run/social, readOnly: true}
            - {name: account-sockets, mountPath: /data/run/account, readOnly: true}
            - {name: ton-sockets, mountPath: /data/run/ton, readOnly: true}
          readinessProbe:
            exec: {command: [python, -m, sidecar.health, relay]}
            periodSeconds: 15
            timeoutSeconds: 15

        - name: vault
          image: relayctl
          command: [python, -m, vault]
          envFrom: [{secretRef: {name: vault, optional: true}}]
          securityContext: *confined
          resources: {requests: {cpu: 25m, memory: 64Mi}}
          volumeMounts:
            - {name: vault-tmp, mountPath: /tmp}
            - {name: vault-data, mountPath: /data/vault}
            - {name: vault-key, mountPath: /data/keys/vault}
            - {name: vault-sockets, mountPath: /data/run/vault}
            - {name: google-sockets, mountPath: /data/run/google}
            - {name: social-sockets, mountPath: /data/run/social}
            - {name: account-sockets, mountPath: /data/run/account}
            - {name: mtproto-sockets, mountPath: /data/run/mtproto}
            - {name: ton-sockets, mountPath: /data/run/ton}
            - {name: wallet-sockets, mountPath: /data/run/wallet}
          readinessProbe:
            exec: {command: [python, -m, sidecar.health, vault]}
            periodSeconds: 15
            timeoutSeconds: 15

        - name: totp
          image: relayctl
          command: [python, -m, totp]
          envFrom: [{secretRef: {name: totp, optional: true}}]
          securityContext: *confined
          resources: {requests: {cpu: 25m, memory: 64Mi}}
          volumeMounts:
            - {name: totp-tmp, mountPath: /tmp}
            - {name: totp-data, mountPath: /data/totp}
            - {name: totp-key, mountPath: /data/keys/totp}
            - {name: totp-sockets, mountPath: /data/run/totp}
          readinessProbe:
            exec: {command: [python, -m, sidecar.health, totp]}
            periodSeconds: 15
            timeoutSeconds: 15

        - name: launcher
          image: relayctl
          command: [python, -m, launcher]
          env: [{name: RELAY_SANDBOX, value: kubernetes}]
          envFrom: [{configMapRef: {name: launcher}}]
          securityContext: *confined
          resources: {requests: {cpu: 25m, memory: 64Mi}}
          volumeMounts:
            - {name: launcher-tmp, mountPath: /tmp}
            - {name: launcher-sockets, mountPath: /data/run/launcher}
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
          readinessProbe:
            exec: {command: [python, -m, sidecar.health, launcher]}
            periodSeconds: 15
            timeoutSeconds: 15

      volumes:
        - {name: relay-data, persistentVolumeClaim: {claimName: relay-data}}
        - {name: vault-data, persistentVolumeClaim: {claimName: vault-data}}
        - {name: vault-key, persistentVolumeClaim: {claimName: vault-key}}
        - {name: totp-data, persistentVolumeClaim: {claimName: totp-data}}
        - {name: totp-key, persistentVolumeClaim: {claimName: totp-key}}
        - {name: relay-run, emptyDir: {medium: Memory}}
        - {name: relay-tmp, emptyDir: {medium: Memory}}
        - {name: vault-tmp, emptyDir: {medium: Memory}}
        - {name: totp-tmp, emptyDir: {medium: Memory}}
        - {name: launcher-tmp, emptyDir: {medium: Memory}}
        - {name: vault-sockets, emptyDir: {medium: Memory}}
        - {name: totp-sockets, emptyDir: {medium: Memory}}
        - {name: launcher-sockets, emptyDir: {medium: Memory}}
        - {name: google-sockets, emptyDir: {medium: Memory}}
        - {name: social-sockets, emptyDir: {medium: Memory}}
        - {name: account-sockets, emptyDir: {medium: Memory}}
        - {name: ton-sockets, emptyDir: {medium: Memory}}
        - {name: mtproto-sockets, emptyDir: {medium: Memory}}
        - {name: wallet-sockets, emptyDir: {medium: Memory}}
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: relay-data, namespace: relayctl}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: vault-data, namespace: relayctl}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: vault-key, namespace: relayctl}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: totp-data, namespace: relayctl}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: totp-key, namespace: relayctl}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
