"""The look: colours, type, icons and the stylesheet."""

from widgets.theme.icons import draw_icon, icon, set_icon
from widgets.theme.style import apply_theme, colour, current, follow_theme, font, themes
from widgets.theme.tokens import STATUS_LOOKS, Size, Space, status_look

__all__ = [
    "STATUS_LOOKS",
    "Size",
    "Space",
    "apply_theme",
    "colour",
    "current",
    "draw_icon",
    "follow_theme",
    "font",
    "icon",
    "set_icon",
    "status_look",
    "themes",
]
