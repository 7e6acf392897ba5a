"""Skills on disk, for tests."""

PROCEDURE = """# Ship it

## Workflow

### Step 1: Build

```bash
make all
```

### Step 2: Review

Read the diff.

### Step 3: Announce

Use the `release-notes` skill.

## Pitfalls

1. Never ship on a Friday.
2. Always tag.
"""


def skill_text(name, body=PROCEDURE, extra=""):
    return f"---\nname: {name}\ndescription: About {name}.\n{extra}---\n\n{body}"


def add_skill(root, relative, name=None, body=PROCEDURE, extra="", text=None):
    path = root / relative / "SKILL.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    text = skill_text(name or path.parent.name, body, extra) if text is None else text
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path
