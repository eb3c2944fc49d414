"""Text for people. Names and messages from fixtures and backends stay text."""


def printable(text: str, *, one_line: bool = False) -> str:
    """Spell out control characters, which could drive a terminal and which XML forbids."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or (c == "\n" and not one_line) else ascii(c)[1:-1] for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
