# A run with background processes holds a connection to PostgreSQL, so raise this together with its max_connections.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: runs
  namespace: blastwall-runs
spec:
  hard: {pods: "250"}
