"""Counts and long texts, as messages word them."""


def count(number: int, noun: str) -> str:
    """Such as "1 item" and "2,500 items"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def one_line(text: str, most: int) -> str:
    """With single spaces, and cut to `most` characters, of which the last is then an ellipsis."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1].rstrip()}…"


def fault_of(title: str, message: str, detail: str = "") -> str:
    """A node's title and its fault. A message that begins with a setting of the same title does not repeat it."""
    return f"{title}{detail}: {message.removeprefix(f'{title}: ')}"


def dollars_in_words(cost_usd: float) -> str:
    return "< $0.01" if 0 < cost_usd < 0.005 else f"${cost_usd:,.2f}"


def count_in_words(count: int) -> str:
    """To about three figures: 950, 35k, 1.2M."""
    for size, letter in ((10**9, "B"), (10**6, "M"), (1000, "k")):
        if count >= size * 0.9995:
            return f"{count / size:,.{1 if count < 10 * size else 0}f}".removesuffix(".0") + letter
    return str(count)
