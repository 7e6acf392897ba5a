"""Colours, spacing and type sizes, named once. Widgets ask for a colour by its name, called a tone."""

# Each tone is (light, dark).
TONES = {
    "surface": ("#ffffff", "#1a1c23"),
    "sunken": ("#f4f5f8", "#14151b"),
    "canvas": ("#eef0f5", "#0f1015"),
    "card_edge": ("#81889a", "#666d80"),
    "raised": ("#ffffff", "#23262f"),
    "field": ("#ffffff", "#14151b"),
    "hover": ("#eef0f4", "#2b2e39"),
    "border": ("#e4e6ec", "#2b2e39"),
    "border_strong": ("#d0d4de", "#3b3f4d"),
    "grid": ("#cfd3dd", "#2e313c"),
    "wire": ("#737a8d", "#858c9f"),
    "text": ("#1b1e28", "#e9ebf1"),
    "muted": ("#5d6477", "#9ea5b7"),
    "faint": ("#8d93a4", "#6b7285"),
    "accent": ("#5b50e6", "#a29bff"),
    "accent_soft": ("#eeedfd", "#2b2a4a"),
    "action": ("#5b50e6", "#665cf0"),
    "action_hover": ("#4c41d4", "#776ef6"),
    "on_action": ("#ffffff", "#ffffff"),
    "good": ("#13804b", "#4fcf8d"),
    "good_soft": ("#e5f6ed", "#173226"),
    "warn": ("#a35f00", "#f0b24f"),
    "warn_soft": ("#fdf3e0", "#372c17"),
    "bad": ("#cc2f3c", "#ff7f88"),
    "bad_soft": ("#fdecee", "#3d2026"),
    "blue": ("#1f6fdb", "#6cb0ff"),
    "teal": ("#0b8585", "#45cfc7"),
    "green": ("#3c8a22", "#8fd66b"),
    "orange": ("#c25714", "#ff9f61"),
    "pink": ("#c4348a", "#f585c6"),
    "purple": ("#8340d6", "#c59aff"),
}

PORT_TONES = {
    "text": "blue",
    "number": "green",
    "boolean": "bad",
    "json": "orange",
    "image": "pink",
    "audio": "teal",
    "video": "purple",
    "model3d": "warn",
    "file": "teal",
}

# A status always has a shape as well as a colour: (icon, tone).
STATUS_LOOKS = {
    "idle": ("circle-dashed", "faint"),
    "queued": ("circle-dashed", "muted"),
    "running": ("spinner-gap", "blue"),
    "waiting": ("hand-palm-fill", "warn"),
    "done": ("check-circle-fill", "good"),
    "ok": ("check-circle-fill", "good"),
    "cached": ("lightning-fill", "teal"),
    "error": ("x-circle-fill", "bad"),
    "interrupted": ("warning-octagon-fill", "bad"),
    "blocked": ("prohibit-bold", "bad"),
    "warning": ("warning-fill", "warn"),
    "suspect": ("question-fill", "warn"),
    "undelivered": ("warning-fill", "warn"),
    "cancelled": ("stop-circle", "muted"),
    "skipped": ("skip-forward-circle", "muted"),
    "offline": ("cloud-slash", "warn"),
    "paused": ("pause-circle", "muted"),
    "completed": ("checks", "muted"),
    "never": ("circle-dashed", "muted"),
    "procedure": ("list-numbers", "accent"),
    "reference": ("book-open", "teal"),
}

SANS = ["Inter", "SF Pro Text", "Segoe UI Variable Text", "Segoe UI", "Noto Sans", "DejaVu Sans"]
MONO = ["JetBrains Mono", "SF Mono", "Menlo", "Cascadia Mono", "Consolas", "DejaVu Sans Mono", "monospace"]


class Space:
    XS, S, M, L, XL = 4, 8, 12, 16, 24


class Size:
    """Type sizes, in pixels."""

    SMALL, BODY, TITLE, LARGE = 11, 13, 15, 20


def status_look(status: str) -> tuple[str, str]:
    return STATUS_LOOKS.get(status, ("question", "warn"))
