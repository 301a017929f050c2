"""The only module that touches the libraries: pyrage for age, and PyNaCl (libsodium) for Ed25519.

Keys and signatures are strings everywhere else.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from functools import cache
from types import ModuleType
from typing import NamedTuple

from ainbox._core.errors import MailboxError, Malformed
from ainbox._core.system import extras

_SCHEME = "ed25519:"


class _Libraries(NamedTuple):
    age: ModuleType
    signing: ModuleType


@cache
def libraries() -> _Libraries:
    with extras.needing("crypto", "Signing and encrypting"):
        try:
            import pyrage  # type: ignore[import-untyped]
            from nacl import signing
        except ImportError:
            raise
        except Exception as error:
            raise MailboxError(
                f"The extra `crypto` is broken ({type(error).__name__}: {error})",
                "Install pyrage and PyNaCl again.",
            ) from None
    return _Libraries(pyrage, signing)


def new_signing_key() -> str:
    return _encode(bytes(libraries().signing.SigningKey.generate()))


def public_signing_key(private: str) -> str:
    return _encode(bytes(libraries().signing.SigningKey(_decode(private, 32)).verify_key))


def sign(private: str, purpose: str, content: object) -> str:
    return _encode(
        libraries().signing.SigningKey(_decode(private, 32)).sign(_signed_bytes(purpose, content)).signature
    )


def verifies(public: str, signature: object, purpose: str, content: object) -> bool:
    signing = libraries().signing
    from nacl.exceptions import BadSignatureError

    try:
        signing.VerifyKey(_decode(public, 32)).verify(_signed_bytes(purpose, content), _decode(signature, 64))
    except (BadSignatureError, Malformed, RecursionError):
        return False
    return True


def _signed_bytes(purpose: str, content: object) -> bytes:
    """Signatures outlive releases, so this may never change."""
    return json.dumps([f"ainbox {purpose} 1", content], sort_keys=True, separators=(",", ":")).encode()


def _encode(data: bytes) -> str:
    return _SCHEME + base64.b64encode(data).decode()


def _decode(text: object, size: int) -> bytes:
    try:
        data = base64.b64decode(str(text).removeprefix(_SCHEME))
    except ValueError:
        data = b""
    if len(data) != size or _encode(data) != text:
        raise Malformed("it holds no Ed25519 key")
    return data


def new_identity() -> str:
    return str(libraries().age.x25519.Identity.generate())


def recipient_of(identity: str) -> str:
    age = libraries().age
    try:
        return str(age.x25519.Identity.from_str(identity).to_public())
    except age.IdentityError:
        raise Malformed("it holds a line that is no age identity") from None


def check_recipient(recipient: str) -> None:
    age = libraries().age
    try:
        age.x25519.Recipient.from_str(recipient)
    except (age.RecipientError, UnicodeError):
        raise Malformed("it holds no age recipient") from None


def encrypt(plain: bytes, recipients: Sequence[str]) -> str:
    age = libraries().age
    try:
        armored: bytes = age.encrypt(
            plain, [age.x25519.Recipient.from_str(key) for key in recipients], armored=True
        )
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A key of low order makes the library panic, which is no `Exception`.
        raise MailboxError(
            f"age cannot encrypt to that key: {error}", "Have its owner run `mailbox keys rotate`."
        ) from None
    return armored.decode()


def decrypt(armored: str, identities: Sequence[str]) -> bytes:
    age = libraries().age
    try:
        plain: bytes = age.decrypt(
            armored.strip().encode(), [age.x25519.Identity.from_str(key) for key in identities]
        )
    except (age.DecryptError, OSError):
        raise Malformed("it is encrypted to other keys than these, or was altered") from None
    return plain
