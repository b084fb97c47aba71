import numpy as np
import pandas as pd
import pytest

from monitor.core.batches import BAD, MISSING, UNSEEN
from monitor.payloads.values import Values
from monitor.states import BLANKS
from offline.history.reader import Reader
from tests.history.forms import read


@pytest.mark.parametrize(
    ("text", "as_category", "as_number"),
    [
        *((blank, MISSING, MISSING) for blank in [*sorted(BLANKS), " N/A "]),
        ("None", UNSEEN, BAD),
        ("TRUE", UNSEEN, 1),
        ("I/O Timeout", BAD, BAD),
    ],
)
def test_a_word_means_the_same_in_a_file_and_in_a_message(text, as_category, as_number):
    table = pd.DataFrame({"crew": ["a", "b", "a"], "heat": [1.5, 2.5, 2.0], "load": [3.5, 4.5, 4.0]})
    trained = read(table)
    later = table.assign(crew=["a", text, "b"], heat=["1.5", text, "2.5"])
    reader = Reader([later], trained.layout.read, (trained.schema, trained.layout))
    (block,) = reader.blocks(reader.groups[0])
    in_message = Values(trained.schema).read(np.array([text, text], object), np.arange(2))
    np.testing.assert_array_equal(block.values(trained.schema)[1, :2], [as_category, as_number])
    np.testing.assert_array_equal(in_message, [as_category, as_number])
