"""Results that read well, in a terminal and in a notebook."""

import html
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping


class Report(ABC):
    """A headline, some named values and a note. Dataclasses that use it set `repr=False`."""

    @abstractmethod
    def _summary(self) -> tuple[str, Mapping[str, object], str]: ...

    def __repr__(self) -> str:
        headline, values, note = self._summary()
        width = max(map(len, values), default=0)
        lines = [f"  {name:<{width}}  {_show(value)}" for name, value in values.items()]
        wrapped = textwrap.wrap(note, 88, initial_indent="  ", subsequent_indent="  ")
        return "\n".join([headline, *lines, *wrapped])

    def _repr_html_(self) -> str:
        headline, values, note = self._summary()
        cell = '<td style="text-align:left">{}</td>'.format
        rows = "".join(
            f"<tr>{cell(html.escape(name))}{cell(html.escape(_show(value)))}</tr>"
            for name, value in values.items()
        )
        return (
            f"<div><strong>{html.escape(headline)}</strong>"
            f"<table>{rows}</table><p>{html.escape(note)}</p></div>"
        )


def _show(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
