import pytest

from batchyard.cli.logs.container import LogPosition, split_lines
from batchyard.client.job_kinds import Outcome
from batchyard.client.kinds import KINDS, kind_of, parse_reference
from batchyard.client.text import Styled, Table, plain
from shared.errors import Problem
from shared.logs import render_for_terminal


def test_controls_are_spelled_out_and_other_text_is_kept():
    assert plain("\x1b]0;x\x07\x9b\r\n\u202e\ud800") == r"\x1b]0;x\x07\x9b\r\n\u202e\ud800"
    assert plain("[bold]é\t😀 :smile: \\") == "[bold]é\t😀 :smile: \\"


def test_a_log_line_on_a_terminal_spells_controls_out_too():
    line = dict.fromkeys(("event", "exception", "error"), "\x1b[2J")
    assert render_for_terminal(None, "error", line).count(r"\x1b[2J") == 3


def test_columns_line_up_by_width_on_screen_and_a_pipe_gets_no_colour(capsys):
    Table("A", "B").show([["日本", "x"], [Styled("abc", "red"), "y"]])
    assert capsys.readouterr().out == "A      B\n日本   x\nabc    y\n"


def test_a_resumed_log_repeats_no_line_and_loses_none():
    # Two streams are written to one log, so its times can step back.
    moments = ("1.1", "1.5", "1.5", "1.4", "1.5", "2")
    log = [f"2026-01-01T00:00:0{at}Z line {number}" for number, at in enumerate(moments)]
    for cut in (0, 1, 2, 4, 5, 6):
        position = LogPosition()
        lines = [*position.unread(log[:cut]), *position.unread(log), *position.unread(log)]
        assert lines == [f"line {number}" for number in range(6)], cut


def test_log_lines_survive_any_chunking():
    assert list(split_lines([b"a\xc3", b"\xa9\n\n\xff"])) == ["aé", "", r"\xff"]


def test_a_reference_is_a_name_with_or_without_a_kind():
    assert parse_reference("train") == (list(KINDS), "train")
    assert parse_reference("VCJob/train") == ([KINDS[0]], "train")
    for bad in ("service/train", "vcjob/", ""):
        with pytest.raises(Problem, match="KIND is one of: vcjob"):
            parse_reference(bad)


def test_a_batch_job_counts_only_with_a_queue_and_fails_by_its_condition():
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {}, "spec": {"parallelism": 2}}
    assert kind_of(job) is None
    job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "main"}

    for status, outcome in (("False", None), ("True", Outcome.FAILED)):
        job["status"] = {"conditions": [{"type": "Failed", "status": status}]}
        assert kind_of(job).summary(job).outcome is outcome
