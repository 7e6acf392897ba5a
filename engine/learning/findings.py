"""A way in which a flow could get a piece of what the agent wrote."""

from msgspec import Struct


class ValueFinding(Struct, frozen=True):
    """An expression, and the text that it gives in the example where it was found."""

    text: str
    expression: str
    label: str = ""
    """The words that name the value where it comes from."""
    place: str = ""
    """Equal for findings that read the same value in different ways."""
    rank: int = 0
    """Lower is likelier. From BY_POSITION on, nothing but its position says which value is meant."""
    needs: tuple[str, ...] = ()
    """Conditions without which it might give a wrong value."""
    is_labelled: bool = False
    """It is all that follows a label on its line."""
    is_clock: bool = False
    is_block: bool = False
    """`expression` is a whole `for` block."""


BY_NAME, COMPUTED, BY_POSITION = 0, 10, 20
