apiVersion: apps/v1
kind: Deployment
metadata: {name: relayctl, namespace: relayctl}
spec:
  template:
    spec:
      containers:
        - name: account
          image: relayctl
          command: [python, -m, providers.account]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          resources: {requests: {cpu: 25m, memory: 64Mi}}
          volumeMounts:
            - {name: account-tmp, mountPath: /tmp}
            - {name: account-data, mountPath: /data/account}
            - {name: account-sockets, mountPath: /data/run/account}
            - {name: mtproto-sockets, mountPath: /data/run/mtproto, readOnly: true}
          readinessProbe:
            exec: {command: [python, -m, sidecar.health, account]}
            periodSeconds: 15
            timeoutSeconds: 15
      volumes:
        - {name: account-data, persistentVolumeClaim: {claimName: account-data}}
        - {name: account-tmp, emptyDir: {medium: Memory}}
