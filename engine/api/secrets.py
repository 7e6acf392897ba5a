"""The secrets that `secret("NAME")` reads from the profile's .env. No use case gives a value by its name."""

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.home.env_edit import set_variable
from engine.home.env_file import read_env


@query()
def names(context: Context) -> list[str]:
    """The names that have a value, sorted."""
    return sorted(name for name, value in read_env(context.home.path).items() if value.strip())


@query(by="person")
def reveal(context: Context, text: str) -> str:
    """A text as the engine gets it, and so with the secrets for its stand-ins, to an actor who takes none."""
    return str(text)


@command(by="person")
def add(context: Context, name: str, value: str, replace: bool = False) -> None:
    """Put a secret into .env. Raises Conflict if the name has another value, unless `replace` is on."""
    set_variable(context.home, name.strip(), value.strip(), replace)
