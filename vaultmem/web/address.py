"""Where the server listens."""

import re
from typing import NamedTuple

from vaultmem.errors import InvalidInputError

DEFAULT = "127.0.0.1:7878"


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        found = re.fullmatch(r"(?:(?:\[([0-9A-Fa-f:.]+)\]|([A-Za-z0-9.-]{0,253})):)?([0-9]{1,5})", text.strip())
        if not found or int(found[3]) > 65535:
            raise InvalidInputError(f"{text[:60]!r} is not a valid address. Give HOST:PORT, as in {DEFAULT}.")
        return cls(found[1] or found[2] or "127.0.0.1", int(found[3]))

    @property
    def is_any(self) -> bool:
        return self.host in ("0.0.0.0", "::")

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        return f"http://{(self._replace(host='127.0.0.1') if self.is_any else self).authority}"
