"""How layers list their settings in `repr`."""


def describe(**settings: object) -> str:
    """Such as ``p=0.5, axis=None``. A name is left out unless one was given."""
    return ", ".join(f"{key}={value}" for key, value in settings.items() if key != "name" or value)


def unusual(**settings: tuple[object, object]) -> dict[str, object]:
    """Of settings given as (value, default), the values that are not the default."""
    return {key: value for key, (value, default) in settings.items() if value != default}
