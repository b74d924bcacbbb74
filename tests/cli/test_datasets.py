import functools
import http.server
import io
import json
import tarfile
import threading
import zipfile

import pytest
from support import SPAMSPARK, contents, pairs, run, write


@pytest.fixture
def download(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        mirror = "--mirror", f"http://127.0.0.1:{server.server_port}/"
        yield functools.partial(run, SPAMSPARK, "datasets", *mirror, "--output", tmp_path / "got")
        server.shutdown()


def tar_of(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


def test_corpora_arrive_ready_to_train_on_and_with_their_credits(download, tmp_path):
    with zipfile.ZipFile(write(tmp_path / "site/sms/sms+spam+collection.zip", ""), "w") as zipped:
        zipped.writestr(
            "SMSSpamCollection", "ham\tsee you soon\nspam\twin a prize\nham\tall right then\n"
        )
        zipped.writestr("readme", "about")
    mails = {
        f"lingspam_public/{kind}/part1/spmsga1.txt": "Subject: cash" for kind in ("bare", "lemm")
    }
    write(tmp_path / "site/lingspam/lingspam_public.tar.gz", tar_of(mails))
    done = download("sms", "lingspam")
    assert done.returncode == 0, done.stderr
    assert [label for _, label in pairs(tmp_path / "got/sms")] == [0, 1, 0]
    assert pairs(tmp_path / "got/lingspam") == [("Subject: cash\n", 1)]
    assert "Almeida" in done.stdout
    assert "Almeida" in (tmp_path / "got/sms/_CREDIT.txt").read_text()


def test_a_failed_download_names_its_address_and_leaves_the_earlier_one(download, tmp_path):
    whole = tar_of({"x/bare/spmsga1.txt": "Subject: cash" * 999})
    archive = write(tmp_path / "site/lingspam/lingspam_public.tar.gz", whole)
    assert download("lingspam").returncode == 0
    before = contents(tmp_path / "got")
    for damage in (lambda: archive.write_bytes(whole[:-60]), archive.unlink):
        damage()
        done = download("lingspam")
        assert done.returncode == 2
        assert "lingspam_public.tar.gz" in done.stderr.splitlines()[-1]
        assert contents(tmp_path / "got") == before


def test_with_no_name_it_lists_and_an_unknown_name_is_an_error(download, tmp_path):
    assert all(own["credit"] for own in json.loads(download("--json").stdout)["datasets"].values())
    assert "Did you mean 'enron'" in download("enrom").stderr
    assert not (tmp_path / "got").exists()
