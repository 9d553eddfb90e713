apiVersion: apps/v1
kind: Deployment
metadata:
  name: lcn
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: lcn}
  template:
    metadata:
      labels: {app.kubernetes.io/component: lcn}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "50151"}
    spec:
      containers:
        - name: service
          args: [serve, lcn]
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 50151}
          startupProbe:
            exec: {command: [python, -m, lcn_sen_services.probe, lcn, --liveness]}
          readinessProbe:
            exec: {command: [python, -m, lcn_sen_services.probe, lcn]}
          livenessProbe:
            exec: {command: [python, -m, lcn_sen_services.probe, lcn, --liveness]}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: lcn
spec:
  # Headless: a client then sees every replica. Behind one address its connection would reach just one.
  clusterIP: None
  selector: {app.kubernetes.io/component: lcn}
  ports:
    - {name: grpc, port: 50051}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: lcn
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: lcn}
  minReplicas: 1
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
