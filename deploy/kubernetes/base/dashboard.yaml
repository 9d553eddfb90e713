apiVersion: apps/v1
kind: Deployment
metadata:
  name: dashboard
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: dashboard}
  template:
    metadata:
      labels: {app.kubernetes.io/component: dashboard}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8180"}
    spec:
      containers:
        - name: service
          args: [serve, dashboard]
          env:
            - name: LCN_SEN_ALLOWED_HOSTS
              value: dashboard,dashboard.lcn-sen,dashboard.lcn-sen.svc,dashboard.lcn-sen.svc.cluster.local
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 8180}
          startupProbe:
            exec: {command: [python, -m, lcn_sen_services.probe, dashboard, --liveness]}
          readinessProbe:
            exec: {command: [python, -m, lcn_sen_services.probe, dashboard]}
          livenessProbe:
            exec: {command: [python, -m, lcn_sen_services.probe, dashboard, --liveness]}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: dashboard
spec:
  selector: {app.kubernetes.io/component: dashboard}
  ports:
    - {name: http, port: 8080}
