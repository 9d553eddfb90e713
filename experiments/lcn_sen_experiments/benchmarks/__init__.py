"""What `lcn-sen bench` measures."""
