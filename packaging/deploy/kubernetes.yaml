# A server that starts from its snapshot. Replace both images, its command and its labels.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: llama
spec:
  selector:
    matchLabels: {app: llama}
  template:
    metadata:
      labels: {app: llama}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9477"
    spec:
      volumes:
        - {name: ckscope, emptyDir: {}}
        # Without a sizeLimit, which would evict the server.
        - {name: spool, emptyDir: {}}
        - {name: snapshots, persistentVolumeClaim: {claimName: llama-snapshots}}
      initContainers:
        - name: bring-ckscope
          image: ckscope:local
          command: [cp, -R, /opt/ckscope/., /ckscope]
          volumeMounts:
            - {name: ckscope, mountPath: /ckscope}
          securityContext: &confined
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          resources: &small
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
      containers:
        - name: server
          image: your-server:1.0
          command:
            - /ckscope/bin/ckscope
            - run
            - --snapshots=/var/lib/ckscope
            - --ready=http://127.0.0.1:8000/health
            - --ready-file=/run/ready
            - --
          args: [vllm, serve, MODEL]
          env:
            - {name: CKSCOPE_SPOOL, value: /var/spool/ckscope}
            - {name: CKSCOPE_LABELS, value: model=llama}
          # Not /health, which also answers before the snapshot is made.
          readinessProbe:
            exec: {command: [test, -e, /run/ready]}
            periodSeconds: 1
          securityContext:
            runAsUser: 0
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN, SYS_PTRACE, SYS_TIME, SYS_CHROOT, NET_ADMIN, SETPCAP]
            # CRIU cannot work under the runtime's filter, and its AppArmor profile forbids mounts.
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: ckscope, mountPath: /ckscope, readOnly: true}
            - {name: spool, mountPath: /var/spool/ckscope}
            - {name: snapshots, mountPath: /var/lib/ckscope}
          resources:
            limits: {nvidia.com/gpu: 1}
        # It has no readiness probe, whose failure would take the server out of its Service.
        - name: watch
          image: ckscope:local
          args: [watch, /var/spool/ckscope, --listen, "0.0.0.0:9477", --keep, 512M]
          ports:
            - {name: metrics, containerPort: 9477}
          volumeMounts:
            - {name: spool, mountPath: /var/spool/ckscope}
          securityContext: *confined
          resources: *small
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: llama-snapshots
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 200Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: llama
spec:
  selector: {app: llama}
  ports:
    - {name: http, port: 8000}
