import ipaddress

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write

from spamspark.errors import UserError
from spamspark.scoring.blocklist import Blocklist

LIST = """# from a feed
192.0.2.7
198.51.100.0/24 ; SBL1
2001:db8:5::/48
"203.0.113.9",

*.Bad.Example.  # and all below it
bücher.example
"""


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("lists") / "list.txt"


def hits(file, content, **columns):
    batch = pa.table({name: [value] for name, value in columns.items()})
    return Blocklist.of([str(write(file, content))]).hits(batch).texts.to_pylist()


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("see 192.0.2.7.", ["192.0.2.7"]),
        ("http://192.0.2.7:8080/x and ip:198.51.100.200", ["192.0.2.7", "198.51.100.200 in a /24"]),
        ("[IPv6:2001:DB8:5:1::9]", ["2001:db8:5:1::9 in a /48"]),
        ("visit https://shop.BAD.example/path, or bad.example...", ["bad.example"]),
        ("访问bad.example吧", ["bad.example"]),
        ("xn--bcher-kva.example", ["xn--bcher-kva.example"]),
        ("(203.0.113.9)", ["203.0.113.9"]),
        ("192.0.2.70 1192.0.2.7 192.0.2.7.1 198.51.101.1 2001:db8:6::1 12:30:45", []),
        ("notbad.example bad.example.org example bad.example@mail.test", []),
        ("", []),
    ],
)
def test_whole_addresses_and_domains_match_and_near_ones_do_not(file, text, found):
    assert hits(file, LIST, text=text) == [f"blocklist text {name}" for name in found]


def test_a_name_is_found_at_any_distance_into_a_text(file):
    texts = [("so . " * 100)[:size] + " bad.example" for size in range(400)]
    found = Blocklist.of([str(write(file, LIST))]).hits(pa.table({"text": texts}))
    assert found.rows.tolist() == list(range(400))


def test_each_place_is_named(file):
    route, links = "from mx.bad.example ([192.0.2.7]) by ours", ["http://[2001:db8:5::1]/"]
    assert hits(file, LIST, route=route, sender="a@bad.example", links=links, text=None) == [
        "blocklist relay bad.example",
        "blocklist relay 192.0.2.7",
        "blocklist sender bad.example",
        "blocklist text 2001:db8:5::1 in a /48",
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_list_saved_on_another_system_is_the_same(file, encoding, end):
    saved = write(file.with_name("saved.txt"), LIST.replace("\n", end).encode(encoding))
    assert (Blocklist.of([str(saved)]).keys == Blocklist.of([str(write(file, LIST))]).keys).all()


@pytest.mark.parametrize(
    "line",
    [
        "192.0.2.256",
        "192.0.2.0/33",
        "192.0.2",
        "ip",
        "a.example b.example",
        "1::2::3",
        "http://a.example",
    ],
)
def test_a_bad_line_is_named(file, line):
    with pytest.raises(UserError, match=f"Line 2 of .*{line}"):
        hits(file, f"a.example\n{line}\n", text="")


@given(st.ip_addresses(), st.integers(0, 128), st.integers(0, 127), st.booleans())
def test_networks_match_as_the_standard_library_has_it(file, address, length, bit, in_full):
    bits = address.max_prefixlen
    network = ipaddress.ip_network((address, length % (bits + 1)), strict=False)
    other = type(address)(int(address) ^ 1 << bit % bits)
    text = f"from [{other.exploded if in_full else other}] here"
    assert bool(hits(file, f"{address}/{network.prefixlen}", text=text)) == (other in network)


@given(
    st.lists(st.sampled_from(["0", "1f", "abcd", "12345", ":", "::", "1.2.3.4", "g"]), max_size=15)
)
def test_the_same_lines_are_ipv6_addresses_as_for_the_standard_library(file, pieces):
    line = ":".join(pieces).replace(":::", ":") + ":1"
    try:
        expected = ipaddress.IPv6Address(line)
    except ValueError:
        with pytest.raises(UserError):
            hits(file, line, text="")
    else:
        assert hits(file, line, text=f" {expected.exploded} ")
