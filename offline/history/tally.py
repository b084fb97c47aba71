"""Counts what was read and what was left out."""

from collections import Counter
from dataclasses import dataclass, field

from offline.history.names import counted, listed


@dataclass
class Tally:
    rows: int = 0  # of data, whether or not they were then left out
    filler: Counter[str] = field(default_factory=Counter)  # rows that hold no data, by kind
    dropped: Counter[str] = field(default_factory=Counter)  # data rows, by cause
    first: dict[str, str] = field(default_factory=dict)  # where each cause first arose
    short: int = 0
    bad_texts: Counter[str] = field(default_factory=Counter)  # found among numbers
    columns: dict[str, str] = field(default_factory=dict)  # name: why it was left out
    sheets: list[str] = field(default_factory=list)

    def drop(self, cause: str, count: int, first: str = "") -> None:
        if count:
            self.dropped[cause] += count
            self.first.setdefault(cause, f" (first in {first})" if first else "")

    def row_lines(self) -> list[str]:
        """What a user should hear of even when only scoring."""
        skipped = [counted(count, kind) for kind, count in self.filler.items() if count]
        dropped = [counted(count, cause) + self.first[cause] for cause, count in self.dropped.items()]
        lines = [
            skipped and f"Skipped: {'; '.join(skipped)}.",
            dropped and f"Left out: {'; '.join(dropped)}.",
            self.sheets and f"Left out for having other columns: the sheets {listed(self.sheets)}.",
            self.short and f"In {counted(self.short, 'short row')} the last cells were taken as blank.",
        ]
        return [line for line in lines if isinstance(line, str)]

    def lines(self) -> list[str]:
        by_cause: dict[str, list[str]] = {}
        for name, cause in self.columns.items():
            by_cause.setdefault(cause, []).append(name)
        lines = []
        if unused := [f"{listed(names)} ({cause})" for cause, names in by_cause.items()]:
            lines.append(f"Not signals: {'; '.join(unused)}.")
        if total := self.bad_texts.total():
            texts = listed((repr(text) for text, _ in self.bad_texts.most_common()), 3)
            lines.append(f"Text among numbers was taken as {counted(total, 'bad reading')}: {texts}.")
        return lines + self.row_lines()
