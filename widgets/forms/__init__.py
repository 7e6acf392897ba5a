"""Forms made from a list of fields."""

from widgets.forms.field import Field, FieldEditor
from widgets.forms.form import Form

__all__ = ["Field", "FieldEditor", "Form"]
