import pytest
from hypothesis import given
from hypothesis import strategies as st

from breakout import InputError
from breakout.storage.csv_files import read_log
from tests.helpers import DATA

REAL_LOG = DATA / "format_2/seeds/seed-0/monitor.csv"


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff#{"t_start": 1, "env_id": "x"}\r\nr,l,t\r\n2.5,8,1\r\n3,9,2',
        '"#{""t_start"": 1"," ""env_id"": ""x""}",\n"r","l","t"\n2.5,8,1\n,,\n\n3,9,2\n',
        '#{"t_start": 1, "env_id": "x"}\nr,l,t\n2.5,8,1\n3,9,2\n4,',
    ],
)
def test_a_monitor_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    rows = [{"r": 2.5, "l": 8, "t": 1}, {"r": 3, "l": 9, "t": 2}]
    assert read_log(tmp_path / "a.csv") == ({"t_start": 1, "env_id": "x"}, rows)


@pytest.mark.parametrize("text", ["r;l;t\n2,5;8;1\n", "r\tl\tt\n2.5\t8\t1\n"])
def test_other_delimiters_are_refused(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match="separated by commas"):
        read_log(tmp_path / "a.csv")


@given(start=st.integers(0, 300), junk=st.binary(max_size=20))
def test_a_damaged_table_is_read_or_refused_cleanly(tmp_path, start, junk):
    content = REAL_LOG.read_bytes()
    (tmp_path / "monitor.csv").write_bytes(content[:start] + junk + content[start + 5 :])
    try:
        rows = read_log(tmp_path / "monitor.csv")[1]
    except InputError:
        return
    assert rows[-1]["r"] == read_log(REAL_LOG)[1][-1]["r"]
