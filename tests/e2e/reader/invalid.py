"""How every check reports a fault."""


class InvalidTrace(Exception):
    pass


def require(condition, text, *details):
    if not condition:
        raise InvalidTrace(" ".join([text, *map(str, details)]))
