"""What `Agent`, `VectorAgent` and `SentenceWrapper` share, in process and behind a stream."""
