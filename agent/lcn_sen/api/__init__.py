"""Generated code for the gRPC contracts."""
