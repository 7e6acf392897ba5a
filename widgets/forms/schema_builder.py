"""The two views in which a JSON Schema is built without writing it: fields, and labels."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QSizePolicy

from widgets.forms import schema_shapes as shapes
from widgets.forms.editors import ChoiceBox, GrowingText
from widgets.forms.rows import MAX_ROWS, NamedRow, RowList
from widgets.forms.schema_shapes import SchemaField, SchemaObject
from widgets.parts import column, frame, named, row
from widgets.theme import Space


class SchemaFieldRow(NamedRow):
    def __init__(self, field: SchemaField) -> None:
        super().__init__(field.name, "Field name")
        self.setProperty("role", "well")
        self._stored = field.stored
        self.type = named("Field type", ChoiceBox())
        self.type.addItems([*shapes.FIELD_TYPES, *([shapes.OTHER] if field.type == shapes.OTHER else [])])
        self.type.setCurrentText(field.type)
        self.description = named("Field description", GrowingText(1, 4))
        self.description.setPlaceholderText("What goes in it")
        self.description.setPlainText(field.description)
        self.labels = named("Field labels", GrowingText(2, 8))
        self.labels.setPlaceholderText("One label on each line")
        self.labels.setPlainText("\n".join(field.labels))
        self.required = QCheckBox("Required")
        self.required.setChecked(field.required)
        self.name.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
        self.type.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        top = row(spacing=Space.XS)
        top.addWidget(self.name, 1)
        top.addWidget(self.type, 1)
        top.addWidget(self.remove)
        self._rest = frame(column(self.labels, row(self.description, self.required), spacing=Space.XS))
        self.setLayout(column(top, self._rest, spacing=Space.XS, margins=6))
        for changed in (self.type.currentIndexChanged, self.required.toggled):
            changed.connect(lambda _: self.edited.emit())
        for text in (self.description, self.labels):
            text.textChanged.connect(self.edited)
        self.edited.connect(self._unfold)
        self._unfold()

    @property
    def is_blank(self) -> bool:
        return not (self.name.text() or self.description.exact_text() or self.labels.exact_text())

    def read(self) -> SchemaField:
        description, labels = self.description.exact_text(), shapes.typed_labels(self.labels.exact_text())
        name, type_name, required = self.name.text(), self.type.currentText(), self.required.isChecked()
        return SchemaField(name, type_name, description, labels, required, self._stored)

    def _unfold(self) -> None:
        self._rest.setHidden(self.is_blank)
        self.labels.setHidden(self.type.currentText() != shapes.LABELS)


class SchemaFields(RowList[SchemaFieldRow]):
    def __init__(self) -> None:
        super().__init__(spacing=6)
        self._schema: SchemaObject = {}

    def blank_row(self) -> SchemaFieldRow:
        return SchemaFieldRow(SchemaField())

    def can_show(self, data: Any) -> bool:
        return shapes.has_fields(data) and len((data or {}).get("properties", ())) <= MAX_ROWS

    def show_data(self, data: Any) -> None:
        self._schema = data or {}
        self.show_rows(map(SchemaFieldRow, shapes.fields_in(self._schema)))

    def read(self) -> SchemaObject | None:
        return shapes.with_fields(self._schema, [line.read() for line in self.named_rows])


class SchemaLabels(GrowingText):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__(3, 12)
        self._schema: SchemaObject = {}
        self.setAccessibleName("Labels")
        self.setPlaceholderText("One label on each line. The answer is one of them.")
        self.textChanged.connect(self.edited)

    def can_show(self, data: Any) -> bool:
        return shapes.has_labels(data)

    def show_data(self, data: Any) -> None:
        self._schema = data or {}
        self.setPlainText("\n".join(shapes.labels_in(self._schema)))

    def read(self) -> SchemaObject | None:
        return shapes.with_labels(self._schema, shapes.typed_labels(self.exact_text()))
