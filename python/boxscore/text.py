"""Keeps users' text plain in a terminal and in a spreadsheet."""


def printable(text: str) -> str:
    """Spells out control characters, which could move the cursor or reverse the line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\u3000" else ascii(c)[1:-1] for c in text)


def width(text: str) -> int:
    """In a terminal's cells."""
    if text.isascii():
        return len(text)
    import unicodedata

    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))


def not_a_formula(text: str) -> str:
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else text
