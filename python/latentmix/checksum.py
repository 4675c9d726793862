"""JSON documents that carry a checksum of all their other content."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

KEY = "checksum"


def _of(text: str | bytes) -> str:
    """Decimals count digit for digit, as written. Spacing, line ends and the order of keys do not count."""
    content = json.loads(text, parse_float=str)
    content.pop(KEY, None)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def encode(document: Mapping[str, Any]) -> bytes:
    """The document as JSON, with its checksum."""
    return json.dumps({**document, KEY: _of(json.dumps(document))}, indent=1).encode()


def verify(content: bytes) -> None:
    """Raise a `ValueError` unless this JSON object has a checksum that fits the rest of it."""
    if json.loads(content).get(KEY) != _of(content):
        raise ValueError("the checksum does not fit the content")
