apiVersion: 1
providers:
  - name: lcn-sen
    type: file
    options: {path: /etc/grafana/provisioning/dashboards}
