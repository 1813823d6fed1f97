import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breakout import InputError, RunError, load_agent
from breakout.runtime import keras
from breakout.storage.keras_file import MAX_BYTES, MEMBER
from breakout.storage.loading import open_model


@pytest.fixture
def good(finished_run):
    return finished_run / "model.keras"


def description_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(MEMBER))


def with_description(source, target, description):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in set(old.namelist()) - {MEMBER}:
            new.writestr(name, old.read(name))
        new.writestr(MEMBER, json.dumps(description))
    return target


@given(fraction=st.floats(0, 0.9999))
def test_a_file_cut_anywhere_is_refused(good, tmp_path, fraction):
    content = good.read_bytes()
    (tmp_path / "cut.keras").write_bytes(content[: int(fraction * len(content))])
    with pytest.raises(InputError, match=r"cut short|empty|neither"):
        open_model(tmp_path / "cut.keras")


@given(fraction=st.floats(0.05, 0.95))
def test_a_changed_byte_is_noticed(good, tmp_path, fraction):
    content = bytearray(good.read_bytes())
    content[int(fraction * len(content))] ^= 0xFF
    (tmp_path / "changed.keras").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        open_model(tmp_path / "changed.keras")


@given(
    key=st.sampled_from(["format_version", "game", "normalised", "recurrent", "has_critic"]),
    value=st.one_of(
        st.none(), st.text(), st.floats(), st.dictionaries(st.text(), st.none(), min_size=1)
    ),
)
def test_a_wrong_description_is_refused(good, tmp_path, key, value):
    path = with_description(good, tmp_path / "odd.keras", description_of(good) | {key: value})
    with pytest.raises(InputError):
        open_model(path)


def test_a_newer_format_says_to_upgrade(good, tmp_path):
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        open_model(with_description(good, tmp_path / "new.keras", {"format_version": 99}))


def test_a_small_file_that_unpacks_to_too_much_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.keras", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as big:
        big.writestr(MEMBER, bytes(MAX_BYTES + 1))
    with pytest.raises(
        InputError, match=r"unpacks to over 100,000,000 bytes, so it is no agent\.$"
    ):
        open_model(tmp_path / "big.keras")


def test_names_that_mislead(tmp_path):
    (tmp_path / "pointer.keras").write_text("version https://git-lfs.github.com/spec/v1")
    (tmp_path / "page.keras").write_text("<html>Not found</html>")
    with (tmp_path / "huge.keras").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    for name, message in {
        "pointer.keras": "LFS pointer.*Download",
        "page.keras": "web page.*Download",
        "huge.keras": "over 100,000,000 bytes",
        "absent.keras": "no model at",
        ".": "holds no model.keras",
    }.items():
        with pytest.raises(InputError, match=message):
            open_model(tmp_path / name)
    with pytest.raises(InputError, match="Only local files"):
        open_model("hf://someone/agent.keras")


def test_another_network_is_refused(good, tmp_path):
    other = tmp_path / "other.keras"
    keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)]).save(other)
    with pytest.raises(InputError, match="not a breakout-a3c agent"):
        load_agent(other)
    with pytest.raises(InputError, match="another network"):
        load_agent(with_description(other, tmp_path / "disguised.keras", description_of(good)))


def test_code_in_a_file_is_not_run(good, tmp_path):
    path = tmp_path / "code.keras"
    keras.Sequential([keras.Input((3,)), keras.layers.Lambda(lambda x: x + 1)]).save(path)
    with pytest.raises(InputError, match="safe mode"):
        load_agent(with_description(path, tmp_path / "disguised.keras", description_of(good)))


def test_nan_never_replaces_a_good_file(run_copy):
    before = (run_copy / "model.keras").read_bytes()
    agent = load_agent(run_copy)
    agent.set_weights({"value_bias": np.float32([np.nan])})
    with pytest.raises(RunError, match="NaN"):
        agent.save(run_copy / "model.keras")
    assert (run_copy / "model.keras").read_bytes() == before
