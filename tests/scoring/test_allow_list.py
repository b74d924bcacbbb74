import pyarrow as pa
import pytest
from support import write

from spamspark.config import combine
from spamspark.errors import UserError
from spamspark.ingest.entry import Request
from spamspark.ingest.mail import read_mail
from spamspark.scoring.allow_list import AllowList

OURS = "mx.ours.example"
PROOF = f"{OURS}; dkim=pass header.d=bank.example"
ANN = "ann@bank.example"


@pytest.mark.parametrize(
    ("sender", "results", "entry"),
    [
        (ANN, [PROOF], ANN),
        (ANN, [f"{OURS} 1;\n spf=pass (a; comment) smtp.mailfrom=b@Bank.example"], ANN),
        (ANN, [f'{OURS}; dkim=fail; dmarc=pass (p=reject) header.from="bank.example"'], ANN),
        (ANN, ["filter.example; none", f"{OURS}; dkim=pass header.i=@bank.example"], ANN),
        ("x@news.shop.example", [f"{OURS}; dkim=pass header.d=shop.example"], "shop.example"),
        ("bob@bank.example", [PROOF], None),
        (ANN, [], None),
        (ANN, [PROOF.replace("pass", "fail")], None),
        (ANN, [PROOF.replace(OURS, "mx.forger.example")], None),
        (ANN, [f"{OURS}; dkim=none", PROOF], None),
        (ANN, [PROOF.replace("bank", "forger")], None),
        (ANN, [PROOF.replace("bank", "sub.bank")], None),
        (ANN, [f"{OURS}; spf=pass smtp.helo=bank.example"], None),
        (ANN, [f"{OURS}; spf=fail (x (y); dkim=pass header.d=bank.example )"], None),
        (
            ANN,
            [f'{OURS}; spf=pass smtp.mailfrom="; dkim=pass header.d=bank.example "@f.example'],
            None,
        ),
        (f'"{ANN}" <x@forger.example>', [PROOF.replace("bank", "forger")], None),
    ],
)
def test_only_a_sender_that_our_own_server_proved_is_allowed(tmp_path, sender, results, entry):
    listed = write(tmp_path / "allowed.txt", f"# partners\r\n{ANN.upper()}\r\n@shop.example\r\n")
    headers = "".join(f"Authentication-Results: {result}\n" for result in results)
    mail = read_mail(f"{headers}From: {sender}\n\nhello".encode(), Request())
    found = AllowList.of([str(listed)], [OURS]).hits(pa.Table.from_pylist([mail]))
    assert found.texts.to_pylist() == ([f"allowed sender {entry}"] if entry else [])


def test_an_allow_list_that_could_prove_nothing_is_refused():
    with pytest.raises(UserError, match="needs --trusted-server"):
        combine({"rules.allow_lists": "allowed.txt"})
