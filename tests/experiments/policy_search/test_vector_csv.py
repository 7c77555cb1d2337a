import tracemalloc

import numpy as np
import pytest

from jaxrts import InputError
from jaxrts.experiments.policy_search.vector_csv import read_vectors

HEADER = "none,move,harvest,return,produce,attack\n"
BODY = "0,0.5,1,2,3,40\n1,0,2,1,0,5\n"
SHUFFLED = "40 0.5 0 1 2 3\n5 0 1 2 1 0\n"
NAMES = "attack move none harvest return produce\n"
VECTORS = [[0, 0.5, 1, 2, 3, 40], [1, 0, 2, 1, 0, 5]]


@pytest.fixture
def read(tmp_path):
    def read(data):
        path = tmp_path / "vectors.csv"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return np.concatenate(list(read_vectors(path))).tolist()

    return read


@pytest.mark.parametrize(
    "data",
    [
        BODY,
        BODY.rstrip(),
        BODY.encode("utf-8-sig"),
        BODY.replace(",", " "),
        BODY.replace(",", ", "),
        (HEADER + BODY).replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        (HEADER + BODY).replace("\n", "\r"),
        (HEADER.upper() + BODY).replace(",", ";").replace(".", ","),
        "sep=;\n" + BODY.replace(",", ";"),
        "My vectors,,,,,\n\n" + HEADER + ",,,,,\n" + BODY + "\n\n",
        "# a comment\n" + BODY + "# 1,1,1,1,1,1\n",
        HEADER + BODY.replace("\n", ",\n" + HEADER),
        ',0,"0,5",1,2,3,4e1\n,1.0,0,2,1,0,+5\n',
        (
            "name,Attack,w_none,move,harvest,return,produce,note\n"
            '#1,40,0,.5,1,2,3,"é,\nb"\nb,5,1,0,2,1,0\n'
        ).encode("latin-1"),
        "# " + NAMES + SHUFFLED,
        "# " + NAMES + "# seed 3\n" + SHUFFLED.replace(" ", ","),
        "# " + NAMES.replace(" ", ",") + SHUFFLED,
        "# Order: attack, move, none, harvest, return and produce\n" + SHUFFLED,
        "# " + NAMES.replace(" ", "\xa0", 2) + SHUFFLED,
        "# note," + HEADER + '"try #2,\nagain",0,0.5,1,2,3,40\n,1,0,2,1,0,5\n',
        "id," + HEADER.replace("\n", ",note\n") + "#1,0,0.5,1,2,3,40\n#b,1,0,2,1,0,5,c\n",
        BODY.replace("0.5", "０．５\u200b"),
        "a,b,c," + HEADER + "move,attack,none,0,0.5,1,2,3,40\n,,,1,0,2,1,0,5\n",
        "# id " + NAMES + "7 40 0.5 0 1 2 3\n8 5 0 1 2 1 0\n",
        "# " + NAMES + "40 0.5 0 1 2 3\n# " + HEADER + "1 0 2 1 0 5\n",
        "# "
        + NAMES
        + SHUFFLED.replace("\n", "\n# none is less than " + NAMES.replace("none", "x or"), 1),
        "# attack is far above none, move, harvest, return, produce\n" + BODY,
        "# weights for move and attack or produce\n" + BODY,
        HEADER + "# " + NAMES + BODY,
        '# he said, "more\n' + HEADER + '# and, "less\n' + BODY,
        "Title\n#," + HEADER + "#1,0,0.5,1,2,3,40\n#2,1,0,2,1,0,5\n",
        "a,b," + HEADER + ',# one,0,0.5,1,2,3,40\n5" screen,"x" ,1,0,2,1,0,5\n# c,d,1,1,1,1,1,1',
        "note," + HEADER + f"x {NAMES.strip()} y,0,0.5,1,2,3,40\n,1,0,2,1,0,5\n",
        "|" + HEADER.replace(",", "|") + "|---|---|\n|0|0.5|1|2|3|40\n|1|0|2|1|0|5\n",
    ],
)
def test_files_as_they_are_saved(read, data):
    assert read(data) == VECTORS


@pytest.mark.parametrize("text", ["1.250,1,1,1,1,1", "1,250;1;1;1;1;0,5", "1.250;1;1;1;1;0.125"])
def test_a_decimal_mark_that_the_file_settles(read, text):
    assert read(text)[0][0] == 1.25


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("\n\n", "no vectors"),
        (HEADER, "no vectors"),
        (b"PK\3\4\0\0", "binary"),
        ("1,2,3,4,5\n" + BODY, "line 1: .* is neither"),
        ("1,2,x,4,5,6\n" + HEADER + BODY, "line 1: .* is neither"),
        ("a,b,c,d,e,f\n" + BODY, "line 1: .* is neither"),
        (HEADER.replace("move", "mvoe") + BODY, "line 1: .* no column 'move'"),
        ("# " + NAMES.replace("move", "mvoe") + SHUFFLED, "line 1: .* no column 'move'"),
        (SHUFFLED + NAMES + SHUFFLED, "line 3: the header must come before"),
        ("1,1,1,1,1,1,\n1,1,1,1,1,0,5\n", "line 2 has more than six cells"),
        ("Title\n" + BODY, "line 1: 'Title' is neither"),
        ("a," + HEADER + '"b,1,1,1,1,1,1\n5" c,1,1,1,1,1,1\n', "line 2: a quote .* line 3"),
        ("a," + HEADER + '"b,1,1,1,1,1,1\nc 5",1,1,1,1,1,1\n', "line 2: a quote .* line 3"),
        (HEADER.replace("\n", ",a\n") + '1,1,1,1,1,1,"b\n\n' + BODY, "line 2: a quote .* line 4"),
        (HEADER.replace("\n", ',"a\n') + BODY, "line 1: a quote .* line 2"),
        (BODY + "#N/A," * 5 + "#N/A", "line 3: the weight of none is '#N/A'"),
        ("move," + HEADER, "more than one column 'move'"),
        (BODY + "\n1,2,3,4,5\n", "line 4 has 5 cells, not 6"),
        (BODY + "1,2,3,4,5,0,5\n", "line 3 has 7 cells, not 6 .*decimal commas"),
        (HEADER.replace("\n", ",note\n") + "1,2,3,4,0,5,6,\n", "line 2 has 8 cells, not 7"),
        (BODY + "#DIV/0!,2,3,4,5,6\n", "line 3: the weight of none is '#DIV/0!'"),
        ("#N/A,2,3,4,5,6\n" + BODY, "line 1: .* is neither"),
        ("name," + HEADER + "a,1,1,1,1,1,1\nTotal,1,1,1,1,1,1\n", "line 3 .* totals"),
        (BODY + "1,,3,4,5,6\n", "line 3: the weight of move is empty"),
        (BODY + "1,2,3,4,5,nan\n", "line 3: the weight of attack is 'nan'"),
        (BODY + "1,2,3,4,5,1_0\n", "line 3: .* not a number"),
        (BODY * 3000 + "1,2,-3,4,5,6\n", "line 6001: a weight is -3"),
        (BODY + "1,2,3,4,5,1e999\n", "line 3: a weight is inf"),
        ("1;1;1;1;1;1,250\n", "line 1: '1,250' could be .* write 1,2500 or 1250"),
        ("1\t1\t1\t1\t0,5\t1.250\n", "line 1: '1.250' could be"),
        (BODY + '1,1,1,1,1,"1,250"\n', "line 3: '1,250' could be"),
        (BODY + "1" * 200_000, "line 3 is longer"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_errors_name_the_file_the_line_and_the_cause(read, data, cause):
    with pytest.raises(InputError, match=rf"vectors\.csv: .*({cause})"):
        read(data)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_file(tmp_path):
    def peak(rows):
        path = tmp_path / "vectors.csv"
        path.write_text(BODY * (rows // 2))
        tracemalloc.start()
        try:
            assert sum(map(len, read_vectors(path))) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(40_000) < 1.3 * peak(12_000)
