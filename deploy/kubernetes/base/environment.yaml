apiVersion: apps/v1
kind: Deployment
metadata:
  name: environment
spec:
  # A session lives in one server, so this one does not scale out.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: environment}
  template:
    metadata:
      labels: {app.kubernetes.io/component: environment}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "50153"}
    spec:
      containers:
        - name: service
          args: [serve, environment]
          ports:
            - {name: grpc, containerPort: 50053}
            - {name: metrics, containerPort: 50153}
          startupProbe:
            exec: {command: [python, -m, lcn_sen_services.probe, environment, --liveness]}
          readinessProbe:
            exec: {command: [python, -m, lcn_sen_services.probe, environment]}
          livenessProbe:
            exec: {command: [python, -m, lcn_sen_services.probe, environment, --liveness]}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: environment
spec:
  selector: {app.kubernetes.io/component: environment}
  ports:
    - {name: grpc, port: 50053}
