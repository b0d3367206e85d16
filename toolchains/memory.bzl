"""Tells Bazel how much memory an action takes, so that it starts only as many as fit."""

visibility("//...")

_MEGABYTES = {"GB": 1024, "MB": 1}

def parse_memory(text):
    """Returns the megabytes in a text like "6GB" or "1.5 GB", or None."""
    number, unit = text[:-2].strip(), text[-2:].upper()
    return float(number) * _MEGABYTES[unit] if unit in _MEGABYTES and number.replace(".", "", 1).isdigit() else None

def with_lean_headers(megabytes):
    """Returns what a compile takes with lean torch headers, from what it takes with the full ones."""
    return megabytes // 2

def resource_set(megabytes):
    """Returns a value for the `resource_set` of an action: the next step up, or the greatest."""
    return ([step for step in _STEPS if step()["memory"] >= megabytes] or _STEPS[-1:])[0]

# Bazel takes only a top-level function, and passes it nothing of ours. So each step is one.

def _256mb(*_):
    return {"memory": 256}

def _512mb(*_):
    return {"memory": 512}

def _1gb(*_):
    return {"memory": 1024}

def _2gb(*_):
    return {"memory": 2048}

def _3gb(*_):
    return {"memory": 3072}

def _4gb(*_):
    return {"memory": 4096}

def _6gb(*_):
    return {"memory": 6144}

def _8gb(*_):
    return {"memory": 8192}

def _12gb(*_):
    return {"memory": 12288}

def _16gb(*_):
    return {"memory": 16384}

def _24gb(*_):
    return {"memory": 24576}

def _32gb(*_):
    return {"memory": 32768}

def _64gb(*_):
    return {"memory": 65536}

_STEPS = [_256mb, _512mb, _1gb, _2gb, _3gb, _4gb, _6gb, _8gb, _12gb, _16gb, _24gb, _32gb, _64gb]
