"""Ways to tell the user something without a dialog. None takes room, so none moves a control."""

import itertools
from collections.abc import Callable, Mapping
from functools import partial
from weakref import WeakSet

import shiboken6
from msgspec import Struct
from PySide6.QtCore import QEvent, QObject, QPoint, QRect, Qt, QTimer
from PySide6.QtGui import QHideEvent, QRegion, QShowEvent
from PySide6.QtWidgets import QDialog, QFrame, QLabel, QWidget

from widgets.parts import Glyph, button, column, frame, icon_button, label, prose, row, tooltip
from widgets.prose import with_quotes
from widgets.theme import Space

BannerActions = Mapping[str, Callable[[], object]]
_ICONS = {"accent": "info-fill", "good": "check-circle-fill", "warn": "warning-fill", "bad": "x-circle-fill"}
_MOST_AT_ONCE = 3
_WIDEST = 680
_NARROWEST_TEXT = 220
_LOWEST_GROUND = 160
_LONGEST = 600
_MOVES = (QEvent.Type.Resize, QEvent.Type.Move, QEvent.Type.LayoutRequest)
_turns = itertools.count()
_in_sight: "WeakSet[Banners]" = WeakSet()


class Staying(Struct, frozen=True):
    """A choice that leaves its notice in place, since the other choices are still wanted after it."""

    act: Callable[[], object]

    def __call__(self) -> object:
        return self.act()


class BannerMessage(Struct, eq=False):
    """One message of a `Banners`."""

    text: str
    tone: str
    choices: BannerActions
    closable: bool
    turn: int
    """The latest are shown."""
    is_folded: bool = False


class Banners(QWidget):
    """Notices that float over the foot of the thing that they are about. A new one replaces the one with its key.

    Put it in the layout of that thing, where it takes no room. The notices of all that are in sight in a window
    share one stack, over the innermost. It shows a text once, and a few at a time; the rest are behind a button.
    """

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(0)
        self.shown: dict[str, BannerMessage] = {}
        self._stack: _NoticeStack | None = None
        self.kept_clear: Callable[[], QRect] = QRect
        """A part of the thing below. Notices that would cover it at the foot go to the head."""

    def give_way(self) -> None:
        """What is to be kept clear has moved."""
        if self._stack:
            self._stack.arrange_soon()

    def post(
        self, key: str, text: str, tone: str = "bad", choices: BannerActions | None = None, closable: bool = True
    ) -> None:
        """Show a notice. Tones: accent, good, warn, bad. Taking a choice removes it.

        One that is not closable can be folded away.
        """
        self.shown[key] = BannerMessage(text, tone, choices or {}, closable, next(_turns))
        self._restack()

    def keep(self, key: str, text: str, tone: str = "bad", choices: BannerActions | None = None) -> None:
        """Show a notice for a state, while it has a text.

        One with the same text stays, so no click or focus is lost.
        """
        if not text:
            self.dismiss(key)
        elif text != self.text(key):
            self.post(key, text, tone, choices, closable=False)

    def text(self, key: str) -> str:
        return self.shown[key].text if key in self.shown else ""

    def dismiss(self, *keys: str) -> None:
        if [self.shown.pop(key) for key in keys if key in self.shown]:
            self._restack()

    def fold_away(self) -> None:
        """Put all the window's notices behind their button, for something that needs the room."""
        for each in self._fellows():
            for notice in each.shown.values():
                notice.is_folded = True
        self._restack()

    def showEvent(self, event: QShowEvent) -> None:
        _in_sight.add(self)
        self._restack()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            _in_sight.discard(self)
            if self._stack or self.shown:
                # Not now: this also comes while its window is being destroyed.
                QTimer.singleShot(0, _restack_all)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.EnabledChange:
            self._restack()

    def _fellows(self) -> list["Banners"]:
        """Those in sight in its window."""
        window = self.window()
        return [each for each in _in_sight if shiboken6.isValid(each) and window.isAncestorOf(each)]

    def _restack(self) -> None:
        fellows = self._fellows()
        posted = [_Posted(each, key, notice) for each in fellows for key, notice in each.shown.items()]
        # Of two with the same text, the one that offers more stays.
        posted.sort(key=lambda each: (len(each.notice.choices), each.notice.turn))
        distinct = list({each.notice.text: each for each in posted}.values())
        speaker = max((each.owner for each in posted), key=_depth, default=None)
        about = speaker.parentWidget() if speaker else None
        host = max((each for each in fellows if about and about.isAncestorOf(each)), key=_depth, default=None)
        for each in fellows:
            if each is host and distinct and each._stack is None:
                each._stack = _NoticeStack(each)
            if each._stack:
                each._stack.show_notices(distinct if each is host else [])


class _Posted(Struct, frozen=True):
    owner: Banners
    key: str
    notice: BannerMessage


class _NoticeStack(QWidget):
    """Lies over the largest widget beside a `Banners`. It grows upwards, so that a new notice moves no other."""

    def __init__(self, anchor: Banners) -> None:
        ground = anchor.parentWidget()
        assert ground
        super().__init__(ground)
        self.setObjectName("notices")
        self._anchor, self._ground = anchor, ground
        self._posted: list[_Posted] = []
        self._cards: dict[BannerMessage, QFrame] = {}
        self._out_of_sight: list[BannerMessage] = []
        self._width = 0
        self._hangs = False
        self._more = button("", self._bring_forward, "notices", "bell")
        self._more.setParent(self)
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._arrange)
        ground.installEventFilter(self)
        anchor.destroyed.connect(self.deleteLater)

    def show_notices(self, posted: list[_Posted]) -> None:
        if posted or self._posted:
            self._posted = sorted(posted, key=lambda each: each.notice.turn)
            self._arrange()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _MOVES:
            self.arrange_soon()
        return False

    def arrange_soon(self) -> None:
        if self._posted:
            self._soon.start()

    def _arrange(self) -> None:
        area = self._area()
        width = max(1, min(_WIDEST, area.width() - 2 * Space.M))
        wanted = [each for each in self._posted if not each.notice.is_folded][-_MOST_AT_ONCE:]
        staying = {each.notice for each in wanted} if width == self._width else set()
        self._width = width
        for notice in self._cards.keys() - staying:
            self._drop(notice)
        heights: dict[BannerMessage, int] = {}
        for each in reversed(wanted):
            card = self._cards[each.notice] = self._cards.get(each.notice) or self._card(each)
            card.setEnabled(each.owner.isEnabled())
            height = card.heightForWidth(width)
            if heights and sum(heights.values()) + height > area.height() // 2:
                self._drop(each.notice)
            else:
                heights[each.notice] = height
        self._out_of_sight = [each.notice for each in self._posted if each.notice not in heights]
        area.setHeight(max(area.height(), sum(heights.values()) + Space.M + Space.XS))
        self.setGeometry(area)
        left, taken, covered = (area.width() - width) // 2, Space.M, QRegion()

        self._choose_edge(QRect(left, 0, width, sum(heights.values()) + Space.M), area.height())

        def top_of(height: int) -> int:
            return taken if self._hangs else area.height() - taken - height

        for notice, height in reversed(heights.items()):
            place = QRect(left, top_of(height), width, height)
            self._cards[notice].setGeometry(place)
            self._cards[notice].show()
            taken, covered = taken + height + Space.XS, covered.united(place)
        number = len(self._out_of_sight)
        self._more.setVisible(bool(number))
        if number:
            self._more.setText(f"{number} more" if heights else "1 notice" if number == 1 else f"{number} notices")
            size = self._more.sizeHint()
            self._more.setGeometry(QRect(QPoint((area.width() - size.width()) // 2, top_of(size.height())), size))
            covered = covered.united(self._more.geometry())
        # Clicks beside the notices reach what lies below.
        self.setMask(covered)
        self.setVisible(bool(self._posted))
        self.raise_()

    def _choose_edge(self, head: QRect, whole_height: int) -> None:
        """They never leave from under the pointer, and change sides only to cover less."""
        clear, foot = self._anchor.kept_clear(), head.translated(0, whole_height - head.height())
        at_head, at_foot = head.intersected(clear).height(), foot.intersected(clear).height()
        if not self.underMouse() and (at_head != at_foot or clear.isEmpty()):
            self._hangs = at_head < at_foot

    def _area(self) -> QRect:
        children = self._ground.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
        beside = [
            child
            for child in children
            if not (child.isHidden() or child.isWindow() or isinstance(child, Banners | _NoticeStack))
        ]
        largest = max(beside, key=lambda child: child.width() * child.height(), default=self._ground)
        largest.installEventFilter(self)
        area = QRect(largest.mapTo(self._ground, QPoint()), largest.size())
        # A notice would hide the whole of a small dialog's field. Its title is missed less.
        is_small_dialog = isinstance(self._ground, QDialog) and area.height() < _LOWEST_GROUND
        return QRect(0, 0, self._ground.width(), area.top() + Space.S) if is_small_dialog else area

    def _card(self, posted: _Posted) -> QFrame:
        notice = posted.notice
        words = prose(notice.text if len(notice.text) <= _LONGEST else notice.text[:_LONGEST] + "…")
        if len(notice.text) > _LONGEST:
            words.setToolTip(tooltip(notice.text))
        buttons = [button(title, partial(self._take, posted, chosen)) for title, chosen in notice.choices.items()]
        if notice.closable:
            away = icon_button("x", "Dismiss", partial(posted.owner.dismiss, posted.key))
        else:
            away = icon_button("caret-down", "Fold away", partial(self._fold, notice))
        line = row(Glyph(_ICONS[notice.tone], notice.tone))
        line.addWidget(words, 1)
        layout = column(line, spacing=Space.XS, margins=(Space.M, Space.S))
        card = frame(layout)
        card.setProperty("banner", notice.tone)
        card.setAccessibleName(with_quotes(notice.text))
        card.setParent(self)
        for each in buttons:
            each.setParent(card)
        if sum(each.sizeHint().width() + Space.S for each in buttons) + _NARROWEST_TEXT + 90 > self._width and buttons:
            layout.addLayout(row(None, *buttons))
        else:
            line.addLayout(row(*buttons))
        line.addWidget(away)
        card.ensurePolished()
        return card

    def _drop(self, notice: BannerMessage) -> None:
        card = self._cards.pop(notice)
        card.hide()
        card.deleteLater()

    def _take(self, posted: _Posted, chosen: Callable[[], object]) -> None:
        if not isinstance(chosen, Staying):
            posted.owner.dismiss(posted.key)
        chosen()

    def _fold(self, notice: BannerMessage) -> None:
        notice.is_folded = True
        self._arrange()

    def _bring_forward(self) -> None:
        for notice in reversed(self._out_of_sight[:_MOST_AT_ONCE]):
            notice.is_folded, notice.turn = False, next(_turns)
        self.show_notices(self._posted)


def _restack_all() -> None:
    for banners in filter(shiboken6.isValid, list(_in_sight)):
        banners._restack()


def _depth(widget: QWidget) -> tuple[int, int]:
    """How many parents it has, and a number that settles a tie the same way each time."""
    depth, parent = 0, widget.parentWidget()
    while parent is not None:
        depth, parent = depth + 1, parent.parentWidget()
    return depth, id(widget)


class Toast(QLabel):
    """A line that confirms an action, and goes by itself."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", "toast")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._timer = QTimer(self, singleShot=True, interval=3500)
        self._timer.timeout.connect(self.hide)
        self.hide()

    def say(self, text: str) -> None:
        room = self.window().rect()
        self.setText(self.fontMetrics().elidedText(with_quotes(text), Qt.TextElideMode.ElideRight, room.width() - 120))
        self.adjustSize()
        # The middle of the header is empty, and the foot of a page belongs to its notices.
        self.move((room.width() - self.width()) // 2, Space.S - 2)
        self.show()
        self.raise_()
        self._timer.start()


class EmptyState(QWidget):
    """Says what belongs in an empty place, and offers the first action."""

    def __init__(self, icon: str, title: str, text: str, choices: BannerActions | None = None) -> None:
        super().__init__()
        self.title, self.text = label(title, "title", wrap=True), label(text, "muted", wrap=True)
        self.setAccessibleName(title)
        for line in (self.title, self.text):
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        buttons = [
            button(name, act, "" if index else "primary") for index, (name, act) in enumerate((choices or {}).items())
        ]
        glyph = row(None, Glyph(icon, "faint", 40), None)
        self.setLayout(
            column(
                None, glyph, self.title, self.text, row(None, *buttons, None), None, spacing=Space.M, margins=Space.L
            )
        )
