# Scales the Deployment of kubernetes.yaml from zero, with KEDA and its HTTP add-on. Send requests to
# the add-on's interceptor, which holds them until a pod is ready.
apiVersion: http.keda.sh/v1alpha1
kind: HTTPScaledObject
metadata:
  name: llama
spec:
  hosts: [llama.example.com]
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: llama, service: llama, port: 8000}
  replicas: {min: 0, max: 4}
  scaledownPeriod: 300
  scalingMetric:
    concurrency: {targetValue: 32}
