# A server with ckscope beside it. Replace both images, and the server's labels.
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
      # So that `watch` sees whether the writer of a file still lives. The server is then not pid 1.
      shareProcessNamespace: true
      volumes:
        - {name: ckscope, emptyDir: {}}
        # Without a sizeLimit, which would evict the server.
        - {name: spool, emptyDir: {}}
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
          env:
            - {name: LD_PRELOAD, value: /ckscope/lib/libckscope.so}
            - {name: CKSCOPE_SPOOL, value: /var/spool/ckscope}
            - {name: CKSCOPE_DETAIL, value: summary}
            - {name: CKSCOPE_LABELS, value: model=llama}
          volumeMounts:
            - {name: ckscope, mountPath: /ckscope, readOnly: true}
            - {name: spool, mountPath: /var/spool/ckscope}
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
