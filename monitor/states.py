"""The texts that historians store in place of a reading. Files and messages read them alike."""

import re

from monitor.core.batches import MISSING

# "none" is not here, as it is a common category and a label for normal.
BLANKS = frozenset(["", "nan", "na", "n/a", "#n/a", "<na>", "null", "\\n", "-", "--", "–", "—", "?", "."])
WORDS = {"true": 1.0, "false": 0.0, **dict.fromkeys(BLANKS, MISSING)}
_STATES = re.compile(
    r"bad ?(input|data|value|output|quality|total|narg)|i/o timeout|no (data|sample|result|lab data)"
    r"|pt created|shutdown|intf shut|scan off|comm fail(ure)?|configure|arc off-?line|(over|under) ?range"
    r"|calc (failed|off)|not connect(ed)?|out of serv(ice)?|unit down|invalid data"
    r"|#(value!|div/0!|ref!|num!)",
    re.IGNORECASE,
)


def is_state(text: str) -> bool:
    """Among numbers any text is a bad reading. Among categories only these are."""
    return _STATES.fullmatch(text.strip()) is not None
