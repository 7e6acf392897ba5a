"""Choosing and opening the routine of a Run routine node."""

from msgspec.structs import replace

from app.pages.flows.feature import EditorFeature
from app.pages.flows.features.granting import Granting
from app.text.words import count
from widgets.canvas import Card
from widgets.item_list import ListItem
from widgets.picker import Picker

_RUN_ROUTINE = "routine.run"


class RoutinePicker(EditorFeature):
    def dress_cards(self, cards: list[Card]) -> list[Card]:
        return [
            self._dressed(card) if self.session.flow.nodes[card.id].type == _RUN_ROUTINE else card for card in cards
        ]

    def clicked(self, node_id: str, key: str) -> bool:
        if key == "routine.open":
            self.page.shell.go("routines", str(self.session.flow.nodes[node_id].params["routine"]))
        elif key == "routine.choose" and self.can_edit:
            self._choose(node_id)
        return key.startswith("routine.")

    def _dressed(self, card: Card) -> Card:
        chosen = self.session.flow.nodes[card.id].params.get("routine")
        own = ("routine.open", "Open") if chosen else ("routine.choose", "Choose a routine…")
        return replace(card, buttons=(own, *card.buttons))

    def _choose(self, node_id: str) -> None:
        from engine.api import routines

        def offer(listed: routines.RoutineList) -> None:
            names = {routine.id: routine.name for routine in listed.routines}

            def pick(routine_id: str) -> None:
                change = {"node": node_id, "title": names[routine_id], "params": {"routine": routine_id}}
                self.editor.edit("Choose routine", [{"op": "update_node", **change}])
                self.editor.feature(Granting).check()

            items = [ListItem(each.id, each.name, count(each.steps, "step"), "repeat") for each in listed.routines]
            Picker(self.canvas, "routines", items, pick)

        self.page.background.run(lambda: routines.list_all(self.api), offer)
