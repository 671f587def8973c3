apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: account-data, namespace: relayctl}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
