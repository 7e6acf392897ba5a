"""A job's conversion on the Crons page, and the dialog that reviews it."""

from PySide6.QtWidgets import QLabel, QPlainTextEdit

from app.converting.review import ConversionDialog
from app.runs.grant_dialog import GrantDialog
from tests.support.pages.crons import CronsPageObject


class ConvertingPageObject(CronsPageObject):
    def open_review(self, button):
        self._user.push(button)
        self._dialog = self._user.find(ConversionDialog)

    def push_in_review(self, button):
        self._user.push(button, self._dialog)

    def allow_and_adopt(self):
        """Gives what the review of grants said."""
        self.push_in_review("Adopt")
        grants = self._user.find(GrantDialog)
        said = _words_in(grants)
        self._user.click(grants.verb)
        return said

    def wait_for(self, words):
        self._user.until(lambda: words in self.review_words, 90)

    @property
    def review_words(self):
        return _words_in(self._dialog)

    @property
    def reviewed_cards(self):
        return list(self._dialog.canvas.board.cards)


def _words_in(dialog):
    texts = [label.text() for label in dialog.findChildren(QLabel) if label.isVisible()]
    return "\n".join(texts + [box.toPlainText() for box in dialog.findChildren(QPlainTextEdit) if box.isVisible()])
