"""Counts and long texts, as messages word them."""


def count(number: int, noun: str) -> str:
    """Such as "1 item" and "2,500 items"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def one_line(text: str, most: int) -> str:
    """With single spaces, and cut to `most` characters, of which the last is then an ellipsis."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1].rstrip()}…"
