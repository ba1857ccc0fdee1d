"""How layers list their settings in `repr`."""


def describe(**settings: object) -> str:
    """Such as ``p=0.5, axis=None``. A name is left out unless one was given."""
    return ", ".join(f"{key}={value}" for key, value in settings.items() if key != "name" or value)
