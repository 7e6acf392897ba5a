"""What a page tells the canvas to draw."""

from msgspec import Struct
from PySide6.QtGui import QImage


class Pin(Struct, frozen=True):
    """A port of a card."""

    name: str
    type: str = "any"
    label: str | None = None
    """None shows the name."""
    multi: bool = False
    faulty: bool = False
    hidden: bool = False
    """It shows only while a wire that fits is dragged."""


class PortRef(Struct, frozen=True):
    card: str
    port: str
    is_output: bool


class Card(Struct, frozen=True):
    id: str
    title: str
    x: float = 0
    y: float = 0
    subtitle: str = ""
    icon: str = "circle"
    tone: str = "muted"
    inputs: tuple[Pin, ...] = ()
    outputs: tuple[Pin, ...] = ()
    body: str = ""
    body_lines: int = 3
    problem: str = ""
    problem_tone: str = "bad"
    buttons: tuple[tuple[str, str], ...] = ()
    """Each is (key, label). A click says `Canvas.clicked(card, key)`."""
    mark: str = ""
    """A word on a tag above the card, such as "changed"."""
    mark_tone: str = "accent"
    dimmed: bool = False
    title_input: Pin | None = None
    """An input beside the title, which takes no row."""
    height: float = 0
    """A card that may get a state has a height, into which all is fitted. With 0 it is as tall as its text needs."""
    idle: str = ""
    """Its status while it has no state."""
    hint: str = ""
    """Fills the card while it has nothing else to show."""
    stacked: bool = False
    """It stands for several cards."""


class Row(Struct, frozen=True):
    """A result on a card. A click says `Canvas.clicked(card, key)`."""

    key: str
    label: str
    text: str
    image: QImage | None = None
    clip: str = ""
    """Names audio or video, for `Canvas.play_requested`."""


class Playback(Struct, frozen=True):
    """How far a card has played a clip. Times are in milliseconds."""

    clip: str
    is_playing: bool
    position: int
    duration: int
    frame: QImage | None


class CardState(Struct, frozen=True):
    status: str
    label: str
    detail: str = ""
    since: float | None = None
    """A `time.time()`. The card shows a clock running from it."""
    caption: str = ""
    message: str = ""
    rows: tuple[Row, ...] = ()
    more: int = 0
    """Results beyond `rows`. A click on "+N" has the key `more`."""
    buttons: tuple[tuple[str, str], ...] = ()
    carried: dict[str, int] = {}
    """By output: how many items its wires carried."""


class GroupFrame(Struct, frozen=True):
    """A named outline around some cards."""

    id: str
    title: str
    cards: tuple[str, ...]
    tone: str = "accent"
    collapsed: bool = False
    is_loop: bool = False
    """It only marks cards that repeat, and can't be clicked."""


class Wire(Struct, frozen=True):
    id: str
    source: str
    source_port: str
    target: str
    target_port: str
    type: str = "any"
    dashed: bool = False
