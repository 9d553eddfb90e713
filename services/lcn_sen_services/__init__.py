"""The LCN and SEN servers, the orchestrator and the dashboard."""
