"""Formatting text for the terminal and for reports."""


def printable(text: str, *, one_line: bool = False) -> str:
    """Replace control characters by their escape sequences, since they could drive a terminal and XML forbids them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or (c == "\n" and not one_line) else ascii(c)[1:-1] for c in text)


def counted(count: int, noun: str) -> str:
    """Return a count with its noun in the right number, such as "1 case" or "2 cases"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
