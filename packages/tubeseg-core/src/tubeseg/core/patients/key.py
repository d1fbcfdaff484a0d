"""The secret behind patients' pseudonyms. It is kept outside every output folder."""

import hmac
import json
import os
import secrets
import warnings
from dataclasses import dataclass, field
from pathlib import Path

from tubeseg.core.support.errors import TubesegWarning, UsageError

KEY_BYTES = 32
KEY_FILE_VARIABLE = "TUBESEG_KEY_FILE"


@dataclass(frozen=True)
class PseudonymKey:
    """Without it, a pseudonym cannot be traced to a patient even by trying every patient ID."""

    secret: bytes = field(default_factory=lambda: secrets.token_bytes(KEY_BYTES), repr=False)

    @classmethod
    def load(cls, path: Path) -> PseudonymKey:
        """Read a key file, first making one that only its owner can read if there is none."""
        from filelock import FileLock

        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_name(f".{path.name}.lock")):  # first runs at once must agree on one key
                if not path.exists():
                    _write_key(path, cls().secret)
        try:
            secret = bytes.fromhex(path.read_text(encoding="utf-8-sig"))
        except ValueError:
            secret = b""
        if len(secret) != KEY_BYTES:
            raise UsageError(f"{path} is not a key: it must hold {2 * KEY_BYTES} hexadecimal digits")
        return cls(secret)

    @classmethod
    def of_user(cls) -> PseudonymKey:
        """The key that the environment names, or this user's. With nowhere to keep one, it is for this run alone."""
        from platformdirs import user_config_path

        if os.environ.get(KEY_FILE_VARIABLE):
            return cls.load(Path(os.environ[KEY_FILE_VARIABLE]))
        path = user_config_path("tubeseg", appauthor=False) / "pseudonym.key"
        try:
            return cls.load(path)
        except OSError as error:
            warnings.warn(
                f"cannot keep a key in {path} ({error.strerror}), so pseudonyms hold for this run only: give --key",
                TubesegWarning,
                stacklevel=2,
            )
            return cls()

    @property
    def name(self) -> str:
        """Tells keys apart, and gives nothing of them away."""
        return self.sign("key").hex()[:8]

    def sign(self, *parts: str) -> bytes:
        """The HMAC-SHA-256 of `parts`."""
        return hmac.digest(self.secret, json.dumps(parts).encode(), "sha256")


def _write_key(path: Path, secret: bytes) -> None:
    scratch = path.with_name(f".{path.name}.part")
    with open(scratch, "w", encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(secret.hex() + "\n")
        file.flush()
        os.fsync(file.fileno())
    scratch.replace(path)
