# One workload from three pods. docs/shards.md has the steps; the ConfigMap
# brokerlab-run gives TARGET, RUN_ID and START_AT.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: brokerlab-results
spec:
  # Pods on different nodes write to it, so it needs a storage class such as NFS.
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: brokerlab-shards
spec:
  completionMode: Indexed
  # These two and the N of --shard must be equal: all shards run at once.
  completions: 3
  parallelism: 3
  # A second try would miss the start, and one shard's failure must not stop the others.
  backoffLimitPerIndex: 0
  activeDeadlineSeconds: 1800
  template:
    metadata:
      labels:
        app.kubernetes.io/name: brokerlab-shards
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # Time to read back, delete the topics and save a report.
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: brokerlab-shards
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: shard
          # Built from the Dockerfile. Name it as your cluster can pull it.
          image: brokerlab:local
          args:
            - run
            - steady
            - --rate=60000
            - --duration=1m
            - --set=workload.producers=3
            - --set=workload.consumers=3
            - --target=$(TARGET)
            - --shard=$(JOB_COMPLETION_INDEX)/3
            - --run-id=$(RUN_ID)
            - --start-at=$(START_AT)
            - --out=/results/$(RUN_ID)/$(JOB_COMPLETION_INDEX)
          envFrom:
            - configMapRef:
                name: brokerlab-run
          # No limit on CPU: throttling would show as the generator's lag.
          resources:
            requests:
              cpu: "2"
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: results
              mountPath: /results
      volumes:
        - name: results
          persistentVolumeClaim:
            claimName: brokerlab-results
