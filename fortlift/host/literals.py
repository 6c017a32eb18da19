"""Character literals for generated Fortran."""

from fortlift.encoding import encode

_LITERAL_LENGTH = 48


def string(text: object) -> str:
    """A literal as the runtime reads it: it ends with $, and spells as %XX whatever some compiler flag would alter."""
    data = encode(str(text))
    plain = "".join(
        chr(byte) if 32 <= byte < 127 and chr(byte) not in "%$'\"\\&!;" else f"%{byte:02x}" for byte in data
    )
    return literal(f"{plain}$")


def literal(plain: str) -> str:
    """A literal of text without quotes, in pieces so that none has to be continued on another line."""
    return "//".join(f"'{plain[at : at + _LITERAL_LENGTH]}'" for at in range(0, len(plain), _LITERAL_LENGTH))
