global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: lcn-sen
    # Most series name their service already. The labels below give it to the rest, `up` among them.
    honor_labels: true
    static_configs:
      - {targets: ["orchestrator:50150"], labels: {service: orchestrator}}
      - {targets: ["lcn:50151"], labels: {service: lcn}}
      - {targets: ["sen:50152"], labels: {service: sen}}
      - {targets: ["environment:50153"], labels: {service: environment}}
      - {targets: ["store:50154"], labels: {service: store}}
      - {targets: ["dashboard:8180"], labels: {service: dashboard}}
