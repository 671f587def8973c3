apiVersion: apps/v1
kind: Deployment
metadata: {name: relayctl, namespace: relayctl}
spec:
  template:
    spec:
      containers:
        - name: google
          image: relayctl
          command: [python, -m, providers.google]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          resources: {requests: {cpu: 25m, memory: 64Mi}}
          volumeMounts:
            - {name: google-tmp, mountPath: /tmp}
            - {name: google-sockets, mountPath: /data/run/google}
          readinessProbe:
            exec: {command: [python, -m, sidecar.health, google]}
            periodSeconds: 15
            timeoutSeconds: 15
      volumes:
        - {name: google-tmp, emptyDir: {medium: Memory}}
