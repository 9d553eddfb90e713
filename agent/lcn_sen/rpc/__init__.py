"""What servers and clients share: wire formats, server plumbing, credentials and addresses."""
