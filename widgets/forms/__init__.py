"""Forms made from a list of fields."""

from widgets.forms.editors import Field
from widgets.forms.form import Form

__all__ = ["Field", "Form"]
