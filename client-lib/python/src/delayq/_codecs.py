"""How payloads, results and progress become bytes, and back."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Codec:
    encode: Callable[[Any], bytes]
    decode: Callable[[bytes], Any]


JSON = Codec(
    lambda value: json.dumps(value, separators=(",", ":"), allow_nan=False).encode(),
    lambda data: json.loads(data) if data else None,
)
TEXT = Codec(str.encode, bytes.decode)
BYTES = Codec(lambda value: memoryview(value).tobytes(), bytes)
