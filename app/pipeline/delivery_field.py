"""The field in which delivery targets are picked or typed."""

from functools import partial

from PySide6.QtWidgets import QLineEdit

from app.common.background import Background
from app.pipeline.inspector import InspectorSection
from engine.api import Api, crons
from engine.api.pipelines import Target
from widgets.parts import button, label, named, row


class DeliveryField(InspectorSection):
    """Delivery targets to pick or type, with whom they reach."""

    def __init__(
        self, api: Api, platforms: tuple[str, ...], nowhere: str, title: str = "Deliver the result to"
    ) -> None:
        self.field = named("Deliver to", QLineEdit(placeholderText="local"))
        self._api, self._nowhere, self._meaning = api, nowhere, label(nowhere, "muted", wrap=True)
        picks = [button(name.title(), partial(self._toggle, name), icon="paper-plane-tilt") for name in platforms[:5]]
        super().__init__(title, self.field, row(*picks, None), self._meaning)
        self._background = Background(self, self._meaning.setText, threads=1)
        self.field.textChanged.connect(self._changed)
        self.field.editingFinished.connect(self._judge)

    def _toggle(self, name: str) -> None:
        typed = [entry for piece in self.field.text().split(",") if (entry := piece.strip()) not in ("", "local")]
        self.field.setText(", ".join([other for other in typed if other != name] if name in typed else [*typed, name]))

    def _changed(self) -> None:
        """What is typed is judged once the field is left, so that typing makes no call."""
        if self.field.isModified():
            self._meaning.setText("Leave the field to see whom that reaches.")
        else:
            self._judge()

    def _judge(self) -> None:
        self._background.run(partial(crons.judge_delivery, self._api, [self.field.text()]), self._explain, key="judge")

    def _explain(self, targets: list[Target]) -> None:
        lines = (target.warning or target.words for target in targets if target.text != "local")
        self._meaning.setText("\n".join(lines) or self._nowhere)
