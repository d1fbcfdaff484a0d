"""The two ends of a DICOM connection, as the user names them."""

import re
import ssl
from dataclasses import dataclass
from pathlib import Path

from tubeseg.core.support.errors import UsageError, one_line

HIGHEST_PORT = 65535
TITLE = re.compile(r"[ -\[\]-~]{1,16}")  # printable ASCII with no backslash
DESTINATION = re.compile(r"(?P<title>.+)@(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[^:@\s]+)):(?P<port>[0-9]+)")


def checked_title(text: str) -> str:
    """An application entity's title, without its padding."""
    if not TITLE.fullmatch(text.strip()):
        raise UsageError(f"{text!r} is not a title: 1 to 16 ASCII characters, with no backslash")
    return text.strip()


@dataclass(frozen=True)
class Address:
    """An application entity on the network."""

    title: str
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Address:
        """Read ``TITLE@HOST:PORT``. An IPv6 host is in brackets."""
        match = DESTINATION.fullmatch(text)
        if not match or not 0 < int(match["port"]) <= HIGHEST_PORT:
            raise UsageError(f"{text!r} is not AE@HOST:PORT, such as ORTHANC@127.0.0.1:4242")
        return cls(checked_title(match["title"]), match["ipv6"] or match["host"], int(match["port"]))

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.title}@{host}:{self.port}"


@dataclass(frozen=True)
class Tls:
    """Our certificate and its key, and the authority that peers' certificates must come from. All are PEM files."""

    certificate: Path | None = None
    key: Path | None = None
    authority: Path | None = None

    def for_receiving(self) -> ssl.SSLContext | None:
        """None with no certificate. With an authority, senders must show a certificate too."""
        if self.certificate is None:
            return None
        context = self._context(ssl.PROTOCOL_TLS_SERVER)
        context.verify_mode = ssl.CERT_REQUIRED if self.authority else ssl.CERT_NONE
        return context

    def for_sending(self) -> ssl.SSLContext:
        """Checks the destination's certificate and name, against the authority or else the system's."""
        context = self._context(ssl.PROTOCOL_TLS_CLIENT)
        if self.authority is None:
            context.load_default_certs()
        return context

    def _context(self, protocol: int) -> ssl.SSLContext:
        context = ssl.SSLContext(protocol)
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        try:
            if self.certificate:
                context.load_cert_chain(self.certificate, self.key)
            if self.authority:
                context.load_verify_locations(self.authority)
        except ssl.SSLError as error:
            raise UsageError(f"the TLS files must be PEM, and the key the certificate's: {one_line(error)}") from None
        return context


@dataclass(frozen=True, kw_only=True)
class Network:
    """Where we listen and for whom, where the answers go, and how much patience each peer gets."""

    address: Address
    allowed_titles: tuple[str, ...]
    receiving_tls: ssl.SSLContext | None
    destination: Address | None
    sending_tls: ssl.SSLContext | None
    max_bytes: int
    timeout_seconds: float
