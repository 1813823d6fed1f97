import math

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
        '# {"t_start": 1, "env_id": "x"} \nr,l,t\n2.5,8,1\n3,9,2\n',
        '"#{""t_start"": 1";" ""env_id"": ""x""}";\nr;l;t\n2.5;8;1\n;;\n3;9;2\n',
        '#{"t_start": 1, "env_id": "x"};;\n"r";"l";"t"\n2.5;8;1\n3;9;2\n',
        '#{"t_start": 1\t "env_id": "x"}\t\nr\tl\tt\n2.5\t8\t1\n3\t9\t2\n',
    ],
)
def test_a_monitor_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    rows = [{"r": 2.5, "l": 8, "t": 1}, {"r": 3, "l": 9, "t": 2}]
    assert read_log(tmp_path / "a.csv") == ({"t_start": 1, "env_id": "x"}, rows)


@pytest.mark.parametrize("text", ["r;l;t\n2,5;8;1\n", "r\tl\tt\n2,5\t8\t1", 'r,l,t\n"2,5",8,1\n'])
def test_a_decimal_comma_is_named(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match="line 2: 2,5 has a decimal comma"):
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


@pytest.mark.parametrize(
    "content",
    [b"rollout/ep_rew_mean,time/fps\n20.0,1000\n", b"Wall time,Step,Value\n1,2,3\n", b"PK\3\xff\0"],
)
def test_another_kind_of_file_is_told_what_a_monitor_file_is(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=r"is not a monitor file, which .* each game .* r, l, t"):
        read_log(tmp_path / "a.csv")


@pytest.mark.parametrize("row", ["1,,3", "1,2", "1,2,3,4", "nan,2,3"])
def test_a_bad_row_is_refused_by_its_line(tmp_path, row):
    (tmp_path / "a.csv").write_text(f"r,l,t\n1,2,3\n{row}\n1,2,3\n")
    with pytest.raises(InputError, match="damaged at line 3"):
        read_log(tmp_path / "a.csv")


def test_a_mean_that_is_blank_or_may_be_cut_short_is_nan(tmp_path):
    rows = "5,9,1,9,0,\n6,9,2,18,0,323.1\n7,9,3,27,0,32"
    (tmp_path / "a.csv").write_text(f'#{{"format_version": 2}}\nr,l,t,step,truncated,mean\n{rows}')
    means = [row["mean"] for row in read_log(tmp_path / "a.csv")[1]]
    assert means == pytest.approx([math.nan, 323.1, math.nan], nan_ok=True)
