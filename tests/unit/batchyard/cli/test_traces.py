"""Reading traces, in the Standard Workload Format and as CSV."""

import gzip

import pytest

from batchyard.cli.replay.trace import parse_trace
from shared.errors import Problem

CLEAN = "submit,runtime,limit,processors\n0,1200,3600,16\n90,30,,1\n"
JOBS = [(0, 1200, 3600, {"processors": 16}), (90, 30, 30, {"processors": 1})]
SWF = (
    "; MaxNodes: 256\n"
    "1  0 -1 1200  8 -1 -1 16 3600 -1 1 -1 -1 -1 0 -1 -1 -1\n"
    "2 90 -1   30  1 -1 -1 -1   -1 -1 1 -1 -1 -1 0 -1 -1 -1\n"
)


def jobs_in(data, name="jobs.csv"):
    trace = parse_trace(data if isinstance(data, bytes) else data.encode(), name)
    return [(job.submit, job.run_time, job.time_limit, job.requests) for job in trace.jobs]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("30", "30,0"),
        "Jobs of März,,,\n,,,\n".encode("cp1252") + CLEAN.replace("\n", ",\n,,,,\n").encode(),
        'Submit Time (s), Run Time, Requested Time, Procs\n"0","1,200",1:00:00,16\n90,30s,-1,1.0',
        'name,submit,runtime,limit,size\n"b\nc",90,30,,1\n# A remark.\na,0,20m,1h,16\n',
    ],
)
def test_a_csv_reads_alike_however_it_was_saved(data):
    assert jobs_in(data) == JOBS


@pytest.mark.parametrize(
    "times",
    [
        ("2026-03-02 08:05", "2026-03-14T01:00:00+01:00"),
        ("3/2/2026 8:05", "3/14/2026 12:00 AM"),
        ("02/03/26 08:05:00", "14/03/26"),
        ("02.03.2026 08:05", "14.03.2026 00:00"),
        ("2 Mar 2026 08:05", "14 Mar 2026 00:00"),
        ("2026/3/2 8:05", "2026/3/14 0:00"),
    ],
)
def test_dates_are_read_in_the_one_form_that_suits_the_whole_column(times):
    jobs = jobs_in("submit,runtime,gpus\n" + "".join(f"{time},1,1\n" for time in times))

    assert [job[0] for job in jobs] == [1772438700, 1773446400]


@pytest.mark.parametrize(
    ("data", "name"),
    [(SWF, "a.swf"), (SWF.replace("\n", "\r\n"), "stdin"), (gzip.compress(SWF.encode()), "a.gz")],
    ids=["plain", "CRLF on stdin", "gzip"],
)
def test_the_standard_workload_format(data, name):
    assert jobs_in(data, name) == JOBS


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (CLEAN + "\n5,soon,,1\n", "j", "j:5: runtime is 'soon': write seconds"),
        (CLEAN + "5,-3,,1\n", "j", "j:4: runtime is '-3': it must be from 0"),
        (CLEAN + "5,1e99,,1\n", "j", "j:4: runtime is '1e99': it must be from 0"),
        (CLEAN + "Total,1230,,17\n", "j", "j:4: submit is 'Total'"),
        (CLEAN + "5,1,,\n", "j", "j:4: this job asks for no resource"),
        (CLEAN + "5,1,1,1,1\n", "j", "j:4: this row has 5 cells and the header has 4"),
        (CLEAN + '5,"1,1,1\n6,1,1,1\n', "j", "j:4: this row cannot be read, so check its quotes"),
        ("submit;runtime;gpus\n0;1.200;1", "j", "j:2: .* thousands or a fraction"),
        ("submit,runtime,gpus\n3/2/2026,1,1", "j", "j:2: .* the day may be the month"),
        ("submit,runtime,gpus\n46083.35,1,1", "j", "j:2: .* may be days or seconds"),
        ("Title\nsubmit,gpus\n0,1", "j", "j:2: expected a header with the columns submit, runtime"),
        ("submit,runtime,gpu,gpus\n", "j", "j:1: the columns gpu and gpus mean the same"),
        ("submit,runtime,gpus\n", "j", "there is no job in j"),
        (b"PK\x03\x04", "j.xlsx", "save the jobs as CSV"),
        (SWF + "3 95 -1 30\n", "a.swf", "a.swf:4: a job has 18 fields"),
        (SWF.replace("1200", "nan"), "a.swf", "a.swf:2: field 4 is 'nan'"),
    ],
)
def test_what_cannot_be_read_is_named_by_its_line(data, name, message):
    with pytest.raises(Problem, match=message):
        jobs_in(data, name)


def test_what_is_left_out_is_said():
    cancelled = parse_trace(SWF.replace("1200", "-1").encode(), "a.swf")
    extra = parse_trace(b"submit,runtime,gpus,owner\n0,1,1,me", "j")

    assert "left out 1 of the jobs" in cancelled.notes[0]
    assert extra.notes == ["ignored the columns owner"]
