"""The learners that the paper compares itself with. All share one kind of network and one kind of input."""
