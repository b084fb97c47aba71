"""One reader for history as plants export it.

formats, delimited, header   files to tables of cells
shape, time_columns, mixing  what each column is for
numbers, spellings, zones    cells to numbers and times; clock and parser apply them to a table
reader, blocks, arrange      all the sources as one stream of rows in time order
schema, learn, joining       a new model's signals, and the records that it is trained on
labels, events, summary      the faults, and how it was all read; assemble puts these together
"""

from offline.history.assemble import read_history
from offline.history.types import DEFAULT_ASSET, FAULT, NORMAL, UNKNOWN, History, Layout, Source

__all__ = ["DEFAULT_ASSET", "FAULT", "NORMAL", "UNKNOWN", "History", "Layout", "Source", "read_history"]
