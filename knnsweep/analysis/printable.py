"""Users' text, made safe for a terminal."""


def printable(text: str) -> str:
    """``text`` with the characters that a terminal would act on written as escapes."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
