# Joins what the pods of shards.yaml left on the volume. Apply it once they have
# all ended. Its log is the summary, and it completes only if the run passed.
apiVersion: batch/v1
kind: Job
metadata:
  name: brokerlab-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: merge
          image: brokerlab:local
          args:
            - merge
            - /results/$(RUN_ID)
            - --out=/results/$(RUN_ID).merged
          envFrom:
            - configMapRef:
                name: brokerlab-run
          resources:
            requests:
              cpu: "1"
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
