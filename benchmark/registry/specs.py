"""The text form of a configured object: `name[key=value,...]`."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

_SPEC = re.compile(r"\s*([^\[\]]*[^\[\]\s])\s*(?:\[(.*)\])?\s*", re.DOTALL)
_SETTING = re.compile(r"""\s*(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^,"'\s][^,]*?))\s*(?:,|$)""")


@dataclass(frozen=True)
class Spec:
    """A name and its settings, still as text. Quotes protect a value that holds commas."""

    name: str
    settings: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Split a spec.

        >>> Spec.parse("paper[d=2, priors=same]")
        Spec(name='paper', settings={'d': '2', 'priors': 'same'})
        """
        whole = _SPEC.fullmatch(text) if isinstance(text, str) else None
        if whole is None:
            raise ValueError(f"cannot read the spec {text!r}: write name or name[key=value,...]")
        rest = (whole[2] or "").strip()
        settings: dict[str, str] = {}
        while rest:
            setting = _SETTING.match(rest)
            if setting is None:
                raise ValueError(f"cannot read {rest!r} in the spec {text!r}: write key=value")
            key, *forms = setting.groups()
            if key in settings:
                raise ValueError(f"the spec {text!r} sets {key!r} twice")
            settings[key] = next(form for form in forms if form is not None)
            rest = rest[setting.end() :]
        return cls(whole[1], settings)


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of an error message: the close matches of `word`, or else every choice."""
    choices = sorted(known)
    if close := difflib.get_close_matches(word.lower(), choices, n=4):
        return f"did you mean {' or '.join(close)}?"
    return f"the choices are {', '.join(choices)}" if choices else "there are none"
