"""Choosing a template, with a picture of its graph."""

from collections.abc import Callable

from app.flow_cards import cards_of, wires_of
from app.page import Page
from app.words import count
from engine.flow.templates import Template
from widgets.canvas import Canvas
from widgets.dialogs import Dialog
from widgets.item_list import Item, ItemList
from widgets.parts import column, label, row


def open_gallery(page: Page, on_choice: Callable[[str], object]) -> None:
    page.background.run(page.workspace.templates.all, lambda templates: _show(page, templates, on_choice))


def _show(page: Page, templates: list[Template], on_choice: Callable[[str], object]) -> None:
    by_id = {template.id: template for template in templates}
    choices, canvas, about = ItemList("templates"), Canvas("Template"), label(wrap=True)
    choices.setFixedWidth(270)
    choices.set_items(
        [
            Item(
                t.id,
                t.flow.name,
                t.problem or count(len(t.flow.nodes), "node"),
                "flow-arrow",
                group="Starters" if t.builtin else "Yours",
            )
            for t in templates
        ]
    )
    dialog = Dialog(
        page, "New flow from a template", row(choices, column(about, canvas)), verb="Use this template", width=900
    )
    dialog.resize(1040, 600)

    def preview(template_id: str) -> None:
        template = by_id[template_id]
        graph = page.workspace.catalog.graph(template.flow)
        about.setText(template.problem or template.flow.description)
        canvas.show_graph(cards_of(graph), wires_of(graph))
        canvas.fit()

    choices.chosen.connect(preview)
    choices.activated.connect(dialog.accept)
    dialog.accepted.connect(lambda: on_choice(choices.current))
    choices.select(templates[0].id)
    preview(templates[0].id)
