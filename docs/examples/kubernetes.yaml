# Two workers, worker-0 and worker-1, that end after a quarter of an hour without work.
# Fill in the secret, the bucket, its keys and the image, then: kubectl apply --filename kubernetes.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: dispat
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: Secret
metadata: { name: dispat-workers, namespace: dispat }
stringData:
  POOL_SECRET: replace-with-a-long-random-text
  # Tasks can read these, so they should open the mailbox and nothing else.
  AWS_ACCESS_KEY_ID: replace-with-the-id-of-a-key
  AWS_SECRET_ACCESS_KEY: replace-with-that-key
---
# Tasks run the project's scripts, which get no access to the cluster.
apiVersion: v1
kind: ServiceAccount
metadata: { name: dispat-workers, namespace: dispat }
automountServiceAccountToken: false
---
# Nothing connects to a worker. It needs DNS, and HTTPS to the mailbox and to package registries.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: dispat-workers, namespace: dispat }
spec:
  podSelector:
    matchLabels: { app: dispat-workers }
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: kube-system }
      ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
    - to:
        # If your S3 server is in a private range, allow its address in a rule of its own.
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
      ports:
        - { port: 443, protocol: TCP }
---
apiVersion: batch/v1
kind: Job
metadata: { name: dispat-workers, namespace: dispat }
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 4
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels: { app: dispat-workers }
    spec:
      serviceAccountName: dispat-workers
      restartPolicy: Never
      # A worker that is told to stop finishes the tasks that it has claimed.
      terminationGracePeriodSeconds: 3600
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: registry.example.com/acme/dispat:0.1.0
          args:
            - sh
            - -ec
            - |
              cat >worker.yaml <<END
              execution: { role: worker, name: "worker-$JOB_COMPLETION_INDEX", endpoint: "$MAILBOX", secretEnv: POOL_SECRET }
              END
              exec dispat worker --config worker.yaml --idle-timeout 900
          env:
            - { name: MAILBOX, value: "s3://acme-releases/shop/mailbox" }
            # For another store than AWS's, add AWS_ENDPOINT_URL.
            - { name: AWS_REGION, value: eu-west-1 }
          envFrom:
            - secretRef: { name: dispat-workers }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: home, mountPath: /home/dispat }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
