"""The LCN and SEN servers."""
