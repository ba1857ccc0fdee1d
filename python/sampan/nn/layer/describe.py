"""How layers show themselves in `repr`."""

from collections.abc import Mapping


def describe(**settings: object) -> str:
    """Such as ``p=0.5, axis=None``. A name is left out unless one was given."""
    return ", ".join(f"{key}={value}" for key, value in settings.items() if key != "name" or value)


def unusual(**settings: tuple[object, object]) -> dict[str, object]:
    """Of settings given as (value, default), the values that are not the default."""
    return {key: value for key, (value, default) in settings.items() if value != default}


def describe_tree(kind: str, settings: str, children: Mapping[str, object]) -> str:
    """One line, unless there are children or the settings take several."""
    lines = [f"({name}): {child!r}" for name, child in children.items()]
    if not lines and "\n" not in settings:
        return f"{kind}({settings})"
    body = "\n".join([settings, *lines] if settings else lines).replace("\n", "\n  ")
    return f"{kind}(\n  {body}\n)"
