# Any replica can start, check, show or kill a run.
apiVersion: v1
kind: Service
metadata:
  name: blastwall
  namespace: blastwall
spec:
  selector: {app.kubernetes.io/name: blastwall}
  # A run's pod and history are with the replica that ran its calls.
  sessionAffinity: ClientIP
  ports:
    - {name: http, port: 8470}
---
# Gives each replica a name, such as blastwall-0.replicas.blastwall, for a proxy that routes by the run's id.
apiVersion: v1
kind: Service
metadata:
  name: replicas
  namespace: blastwall
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: blastwall}
  ports:
    - {name: http, port: 8470}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: work
  namespace: blastwall
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: blastwall
  namespace: blastwall
spec:
  replicas: 2
  serviceName: replicas
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: blastwall}
  template:
    metadata:
      labels: {app.kubernetes.io/name: blastwall}
    spec:
      serviceAccountName: blastwall
      enableServiceLinks: false
      # The pod's first process then reaps the daemons that calls leave.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: blastwall
          image: blastwall
          imagePullPolicy: IfNotPresent
          args: [serve, --listen, "0.0.0.0:8470", --server-name, "*", --workspace, /srv/work]
          workingDir: /srv/work
          env:
            - {name: BLASTWALL_RUNTIME, value: kubernetes}
            - {name: BLASTWALL_IMAGE, value: "python:3.11-slim"}
            - {name: BLASTWALL_MAX_MEMORY, value: 2G}
            - {name: BLASTWALL_KUBERNETES_NAMESPACE, value: blastwall-runs}
            - {name: BLASTWALL_KUBERNETES_WARM_PODS, value: "4"}
            - {name: BLASTWALL_STATE_DIR, value: /srv/state/blastwall}
            - {name: BLASTWALL_DATABASE_URL, value: "postgresql://blastwall@database/blastwall"}
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: blastwall, key: database-password}
            - name: BLASTWALL_API_TOKEN
              valueFrom:
                secretKeyRef: {name: blastwall, key: api-token}
          ports:
            - {name: http, containerPort: 8470}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 4Gi}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: work, mountPath: /srv/work}
            - {name: state, mountPath: /srv/state}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: work
          persistentVolumeClaim: {claimName: work}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
