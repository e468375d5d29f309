"""The real kubectl reads the same text, and must come to the same values."""

import json

import pytest

from batchyard.client.manifests.reading import parse_manifests

SCALARS = """
2026-01-02 2026-01-02T03:04:05Z 12:30 1:2:3 0755 0o755 0O17 089 00 -0 -017 0x1F 0X_1f -0x10 0b101
-0b11 0b2 0x 1_000 _1 1_ 1__0 +1 1e3 1E+3 1e-3 1e 1e999 1.0 1.10 1. .5 -.5 +.5e1 . ._5 .5_0 1_0.5
1.2.3 1e18 1e19 1e21 9223372036854775807 -9223372036854775808 9223372036854775808 1234567e89
123456789012345678901234567890 y Y n N yes Yes YES yEs on Off true True tRue ~ null Null NULL nULL
inf NaN .Nan 500m 1Gi = << ١٢ "1" '0755' "yes"
""".split()  # noqa: SIM905
OTHERS = [
    "",
    "!!str 1",
    "!!int '1'",
    "!!float 1",
    "!!binary aGk=",
    "!Custom 1",
    "! 1",
    "{80: a, on: b, 0x10: c, 1.5: d, 2026-01-02: e, 1e3: f, 010: g, '<<': h}",
    "[&a {x: 1, z: 1}, &b {x: 2, w: 2}, {<<: [*a, *b], z: 3}, {z: 3, <<: *a}, {<<: *a, <<: *b}]",
    "[&c 1, *c, &c 2, *c]",
    "|\r\n    a\r\n\r\n    b\r",
    ">-\n    a\n    b",
    r'"\u00e9\x41\t\U0001F600"',
]
YAML = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\nspec:\n" + "".join(
    f"  - {value}\n" for value in SCALARS + OTHERS
)
JSON = r"""	{	"apiVersion": "example.com/v1", "kind": "Sample", "metadata": {"name": "a"},
	"spec": ["\ud83d\ude00 \ud83d", "a\/b \" {", 1e3, 1.5, -0, null, true, "yes", {"<<": {}}]}"""


@pytest.mark.parametrize("text", [YAML, JSON], ids=["yaml", "json"])
def test_values_mean_what_they_mean_to_kubectl(kubectl, text):
    printed = kubectl("label", "--local", "-f", "-", "-o", "json", "a=b", stdin=text)
    assert printed.returncode == 0, printed.stderr
    # Beyond 64 bits, kubectl holds a float and prints it without a point.
    theirs = json.loads(
        printed.stdout, parse_int=lambda n: int(n) if -(2**63) <= int(n) < 2**63 else float(n)
    )

    [ours] = parse_manifests(text.encode(), "sample")

    def spelled(values):
        return [json.dumps(value, sort_keys=True) for value in values]

    assert spelled(ours.obj["spec"]) == spelled(theirs["spec"])
