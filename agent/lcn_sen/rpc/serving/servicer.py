"""What a service's own code looks like."""


class Servicer:
    """Has one method for each of its contract's, named in snake case, which takes the request.

    - A plain method runs in a thread; an `async` one must not block.
    - For a stream of answers it is a generator of lists. An empty list means "nothing yet": the host
      waits a moment before it asks again, so an open stream holds no thread.
    - For a stream of requests it takes an iterator.
    - For a stream both ways it takes nothing, and returns the function that answers each request in turn.
    - A stream both ways with the messages of a plain call repeats that call, and needs no method.

    `InputError` and `ServiceError` become status codes.
    """

    threads = 8
    """How many threads run its plain methods."""

    def tend(self) -> None:
        """Do housekeeping, about once a second. Raise `ServiceError` while the service cannot work."""

    def stop(self) -> None:
        """Called once, after the last call has ended."""
