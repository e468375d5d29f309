"""What the API server can answer instead of success."""

from shared.api.resources import Json
from shared.errors import Problem

_TOO_LARGE_FOR_ETCD = ("request is too large", "trying to send message larger than max")


class ApiError(Problem):
    """The API server answered with an error. The message is its own."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class NotFound(ApiError):
    """The object, or its whole kind, does not exist."""


class AlreadyExists(ApiError):
    """Another object has that name."""


class Conflict(ApiError):
    """The object's uid or resourceVersion is not the one that the write named."""


class Expired(ApiError):
    """A watch or a paged list cannot go on from where it was. List again."""


class RelayError(Problem):
    """A server behind the API server's proxy answered with an error."""

    def __init__(self, code: int, body: str) -> None:
        super().__init__(f"the server answered {code}")
        self.code = code
        self.body = body


def error_from_status(status: Json) -> ApiError:
    code = given if isinstance(given := status.get("code"), int) else 500
    kind = {404: NotFound, 409: Conflict, 410: Expired}.get(code, ApiError)
    if status.get("reason") == "AlreadyExists":
        kind = AlreadyExists
    elif "ResourceVersionTooLarge" in str(status.get("details")):  # It was restored from a backup.
        kind = Expired
    message = str(status.get("message") or f"the API server answered {code}")
    if code == 500 and any(words in message for words in _TOO_LARGE_FOR_ETCD):
        message = f"the object is too large for etcd, which usually takes 1.5 MiB ({message})"
    return kind(code, message)
