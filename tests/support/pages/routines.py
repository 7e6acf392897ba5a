"""The Routines page, as a user sees and works it."""

from PySide6.QtWidgets import QApplication, QDialog, QLabel, QLineEdit

from app.pages.routines.fields import TextBox
from tests.support.user import User, card_part, card_title


class PatientUser(User):
    """Aims once all is in place. Each turn of the event loop settles only one level of nested layouts."""

    def click(self, target, **how):
        for _ in range(50):
            QApplication.processEvents()
        super().click(target() if callable(target) else target, **how)


def words_in(widget):
    return " ".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


class RoutinesUser:
    def __init__(self, user, window):
        self._user = user = PatientUser(user.qtbot)
        user.until(lambda: window.page_id == "routines")
        self._page = window.page
        self._view, self._chat = self._page.routine_view, self._page.chat_view

    # What is seen

    @property
    def words(self):
        return words_in(self._page)

    @property
    def badges(self):
        return [item.badge for item in self._page.list.visible_items]

    @property
    def chats(self):
        return [item.title for item in self._page.chats.visible_items]

    @property
    def ticked(self):
        return self._chat.calls.ticked

    @property
    def is_naming(self):
        return self._chat.name.hasFocus()

    @property
    def routine(self):
        """The one on show, if any."""
        return self._view.current.routine if self._view.current.showing else None

    @property
    def commands(self):
        return [step.args["command"] for step in self.routine.steps]

    @property
    def status(self):
        return self._view.status.text

    @property
    def has_replayed(self):
        return self._view.replays.status()[0] == "done"

    @property
    def card_texts(self):
        return repr([item.card for item in self._view.canvas.board.cards.values()])

    @property
    def review_text(self):
        return self._user.find(TextBox, within=self._user.find(QDialog)).text()

    def banner(self, key):
        return self._page.banners.text(key) or self._chat.banners.text(key)

    def step_status(self, number):
        state = self._card(number).state
        return state and state.status

    def step_result(self, number):
        return [row.text for row in self._card(number).state.rows]

    def step_is_in_view(self, number):
        return self._view.canvas.visible_area().intersects(self._card(number).area)

    def painted_over(self, argument):
        return [secret for _, secret in self._view.inspector.form.boxes[argument].area.masked]

    # What is done

    def wait_for_a_routine(self):
        self._user.until(lambda: self.routine)
        return self

    def push(self, name):
        self._user.push(name, self._page)

    def answer(self, verb):
        dialog = self._user.find(QDialog)
        self._user.focus(dialog)
        self._user.push(verb, dialog)

    def open_first_chat(self):
        self._user.until(lambda: self.chats)
        view = self._page.chats.view
        self._user.click(lambda: view.viewport().mapToGlobal(view.visualRect(view.model().index(0, 0)).center()))

    def tick(self, number):
        calls = self._chat.calls
        self._user.click(lambda: calls.viewport().mapToGlobal(calls.box_of(number).center().toPoint()))

    def save_as(self, name):
        self._retype(self._chat.name, f"{name}\n")
        self.wait_for_a_routine()

    def open_result(self, number):
        canvas, step_id = self._view.canvas, self.routine.steps[number].id
        canvas.reveal(step_id)
        self._user.settle(canvas)
        self._user.click(lambda: card_part(canvas, step_id, "port:text"))

    def choose_step(self, number):
        self._user.click(lambda: card_title(self._view.canvas, self.routine.steps[number].id))
        self._user.until(lambda: self._view.current.step == self.routine.steps[number])

    def type_argument(self, name, text):
        self._retype(self._view.inspector.form.boxes[name].area, text)

    def choose_last_checkpoint(self):
        self._user.click(self._view.inspector.form.checkpoint.kind)
        self._user.press("End", "Return")

    def type_expected(self, text):
        self._retype(self._view.inspector.form.checkpoint.expect, text)

    def add_parameter(self, name, value):
        self._user.click(self._view.inspector.new_name)
        self._user.type(f"{name}\t{value}\n")

    def schedule(self, **values):
        self._user.focus(self._view)
        self._user.press("ctrl+alt+s")
        dialog = self._user.find(QDialog)
        self._user.focus(dialog)
        for name, value in values.items():
            self._retype(dialog.values[name], value)
        self.answer("Schedule")

    def rename(self, name):
        self._user.focus(self._view)
        self._user.press("F2")
        self._user.focus(self._user.find(QLineEdit, within=self._user.find(QDialog)))
        self._user.type(f"{name}\n")

    def delete(self):
        self._user.focus(self._view)
        self.push("More for this routine")
        self._user.press("Up", "Return")
        self.answer("Delete")

    def _card(self, number):
        return self._view.canvas.board.cards[self.routine.steps[number].id]

    def _retype(self, widget, text):
        self._user.click(widget)
        self._user.until(widget.hasFocus, 5)
        self._user.press("ctrl+a")
        self._user.type(text)
