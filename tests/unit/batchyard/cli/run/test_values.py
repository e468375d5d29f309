import pytest

from batchyard.cli.run import values
from batchyard.cli.run.start import match_level
from shared.api.volcano.array import parse_array
from shared.errors import Problem


@pytest.mark.parametrize(
    ("text", "seconds"),
    {
        "90": 5400,
        "5:30": 330,
        "1:30:05": 5405,
        "48:00:00": 172800,
        "2-12": 216000,
        "1-0:30": 88200,
        "0-1:02:03": 3723,
        "1h30m": 5400,
        "1.5s": 2,
    }.items(),
)
def test_a_time_is_slurms_or_gos(text, seconds):
    assert values.read_time(text) == seconds


@pytest.mark.parametrize(
    ("text", "indexes", "cap"),
    [
        ("7", (7,), None),
        ("0-3%2", (0, 1, 2, 3), 2),
        ("1,3,10-15:2", (1, 3, 10, 12, 14), None),
        ("9, 2,1-2%1", (1, 2, 9), 1),
        ("0-900000000:450000000", (0, 450000000, 900000000), None),
    ],
)
def test_an_array_has_lists_steps_and_a_cap(text, indexes, cap):
    array = values.read_array(text)
    assert (parse_array(array.indexes), array.max_running) == (indexes, cap)


@pytest.mark.parametrize(
    ("read", "texts"),
    [
        (values.read_time, ["", "0", "-5", "1:2:3:4", "1d", "999999999-0", "٣"]),
        (values.read_array, ["", "3-1", "1,", "0-9:0", "0-9%", "0-9%0", "-1", "0-999999999"]),
        (values.read_memory, ["4096", "4m", "4GB", "0Gi", "1.2.3G"]),
        (values.read_cpu, ["0", "-1", "two"]),
        (values.read_name, ["", "Train", "1st", "a.b", "a-", "a" * 54]),
        (values.read_text, ["caf\udce9"]),
    ],
)
def test_a_value_that_could_be_misread_is_refused(read, texts):
    for text in texts:
        with pytest.raises(Problem):
            read(text)


def test_a_variable_is_split_at_its_first_equals_sign_or_taken_from_the_shell():
    assert values.read_env(["A=b=c", "E=", "OWN"], {"OWN": "x"}) == {
        "A": "b=c",
        "E": "",
        "OWN": "x",
    }
    with pytest.raises(Problem, match="UNSET is not set here"):
        values.read_env(["UNSET"], {})


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["torchrun", "--standalone", "src/Train_LM.py"], "train-lm-x"),
        (["/bin/sh", "-c", "python a.py"], "sh-x"),
        (["./01_prepare.sh"], "prepare-x"),
        (["训练"], "run-x"),
    ],
)
def test_a_job_is_named_after_its_script(command, name):
    assert values.name_after(command, "x") == name


def test_a_levels_short_name_finds_its_one_label():
    labels = {"example.com/topology-rack", "a.io/block", "b.io/block", "kubernetes.io/hostname"}

    assert match_level("rack", labels) == "example.com/topology-rack"
    assert match_level("host", labels) == "kubernetes.io/hostname"
    with pytest.raises(Problem, match=r"say a\.io/block or b\.io/block"):
        match_level("block", labels)
    with pytest.raises(Problem, match="names no level: the levels are"):
        match_level("ack", labels)
