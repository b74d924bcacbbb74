import datetime
import email
import email.policy
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import features, read, write

import spamspark
from spamspark.ingest.entry import Request
from spamspark.ingest.mail import read_mail
from spamspark.ingest.mime import header_text, leaves, split_headers, with_plain_line_ends

PITCH = "Claim your free cash prize now, click to win"


def parsed(data):
    return read_mail(data.encode() if isinstance(data, str) else data, Request())


def html_mail(html):
    return parsed(f"From: a@example.org\nContent-Type: text/html; charset=utf-8\n\n{html}")


def all_features(message):
    return features(message["text"], message["mail_features"])


def test_the_fields_of_an_ordinary_mail():
    mail = EmailMessage()
    mail["Received"] = (
        "from a.example ([192.0.2.7]) by b.example ([IPv6:2001:db8::1]); 1 Jan 2026 10:20:30 +0000"
    )
    mail["From"], mail["Subject"] = '"boss@example.com" <Shop@Example.org>', "Grüße für 5 €"
    mail["Date"] = "Thu, 01 Jan 2026 12:00:00 +0200"
    mail.set_content(
        "Schöne Grüße, see https://a.example/x.", charset="iso-8859-1", cte="quoted-printable"
    )
    mail.add_alternative(
        '<p>你好<a href="http://b.example/">here</a></p>', subtype="html", cte="base64"
    )
    mail.add_attachment(
        b"MZ", maintype="application", subtype="zip", filename="Rechnung für März " * 4 + ".zip"
    )
    found = parsed(mail.as_bytes(policy=email.policy.SMTP))
    assert (
        found.pop("text").split()
        == "Grüße für 5 € Schöne Grüße, see https://a.example/x. 你好here".split()
    )
    lines = map(str.split, found.pop("mail_features").splitlines())
    named = {f"{namespace}:{word}" for namespace, *words in lines for word in words}
    assert {"link:b.example", "file:zip", "html:a", "from:example.org", "received:192.0"} <= named
    assert found.pop("route").startswith("from a.example ([192.0.2.7]) by b.example")
    assert found == {
        "subject": "Grüße für 5 €",
        "sender": "shop@example.org",
        "date": datetime.datetime(2026, 1, 1, 10, tzinfo=datetime.UTC),
        "relays": ["192.0.2.7", "2001:db8::1"],
        "links": ["https://a.example/x", "http://b.example/"],
        "attachment_names": ["Rechnung für März " * 4 + ".zip"],
        "attachment_types": ["application/zip"],
        "hidden_text": None,
        "authentication": [],
    }


@pytest.mark.parametrize(
    "header",
    [
        b'To: "',
        b"From: " + b"(" * 5000,
        b"Subject: caf\xe9 \xff\xfe",
        b"Subject: =?bogus?b?!!!?= =?utf-8?q?=?=",
        b"Date: 99 Foo 99999 99:99",
        b"Date: 1 Jan 0001 00:00 +9999",
        b"Content-Type: text/plain; charset=bogus",
        b"Content-Type: text/plain; charset=unknown-8bit",
        b"Content-Type: text/plain; charset=\"\xff\x00\"; name*=\xff''%ff",
        b"Content-Type: text",
        b"Content-Type: multipart/mixed; boundary=never-used",
        b"Content-Type: multipart/mixed",
    ],
)
def test_a_broken_header_does_not_lose_the_body(header):
    assert PITCH in parsed(header + b"\n\n" + PITCH.encode() + b" \xa3")["text"]


def test_damaged_base64_is_read_as_far_as_it_goes():
    found = parsed("Content-Transfer-Encoding: base64\n\nZnJl*ZQ==\nIGNh c2g\n")
    assert found["text"].strip() == "free cash"


def test_a_pitch_in_a_later_html_part_is_scored():
    mail = EmailMessage()
    mail.set_content("")
    mail.add_alternative(f"<p>{PITCH}</p>", subtype="html")
    assert parsed(mail.as_bytes())["text"].strip() == PITCH


@pytest.mark.parametrize(
    "hiding",
    [
        '<div style="display:none">{}</div>',
        '<div style="top:0; Display : /**/ NONE !important"><p style="display:block">{}</p></div>',
        '<span style="font-size:0">{}</span>',
        '<span style="font:1px arial"><b style="font-size:100%">{}</b></span>',
        '<span style="visibility:hidden">{}</span>',
        '<span style="opacity:0.0">{}</span>',
        '<div style="max-height:0;overflow:hidden">{}</div>',
        '<div hidden>{} <a href="http://bank.example">x</a></div>',
        '<style>.a, #b {{ display: none }}</style><div class="z a">{}</div>',
    ],
)
def test_hidden_filler_changes_nothing(model, hiding):
    filler = "thanks for the meeting notes see you at lunch tomorrow " * 20
    plain, padded = (
        html_mail(f"<p>{PITCH}</p>"),
        html_mail(f"<p>{PITCH}</p>" + hiding.format(filler)),
    )
    assert all_features(padded) == all_features(plain)
    assert filler.strip() in padded["hidden_text"]
    assert spamspark.load(model).predict(padded["text"])[0]["verdict"] == "spam"


@pytest.mark.parametrize(
    "showing",
    [
        '<div style="font-size:0"> <span style="font-size:14px">{}</span></div>',
        '<div style="font-size:0"><font size=2>{}</font></div>',
        '<div style="visibility:hidden"><p style="visibility:visible">{}</p></div>',
        '<div style="display:none;display:block">{}</div>',
        '<div style="opacity:0.9;line-height:0;height:0">{}</div>',
        "<style>.m{{display:none}} @media screen{{.m{{display:block}}}}</style><p class=m>{}",
        '<img style="display:none"><br hidden>{}',
        "<html><head><title>x</title></head><body></body></html>{}",
        "<b>" * 3000 + "{}",
    ],
    ids=lambda html: html[:50],
)
def test_text_that_a_reader_sees_is_kept(showing):
    assert html_mail(showing.format(PITCH))["text"].strip() == PITCH


def test_tags_and_comments_inside_a_word_do_not_split_it():
    found = html_mail("fr<b></b>e<!-- x -->e<td>caf&eacute;</td><script>alert(1)</script>")
    assert found["text"].split() == ["free", "café"]


@pytest.mark.parametrize(
    "tag",
    [
        "***SPAM*** ",
        "*****SPAM***** ",
        "[SPAM] ",
        "{Spam?} ",
        "[spam 12.3] ",
        "SPAM: ",
        "[Possible Spam]",
    ],
)
def test_what_other_filters_and_mailboxes_add_changes_no_feature(tag):
    mail = "Received: by a.example; {} 10:00 +0000\nDate: {} 10:00\nSubject: {}Hello\n{}\nbody"
    verdicts = "X-Spam-Flag: YES\nX-New-Filter: bad\nStatus: RO\nX-Gmail-Labels: Spam\n"
    tagged = parsed(mail.format("1 Jan 2026", "1 Jan 2026", tag, verdicts))
    assert all_features(tagged) == all_features(
        parsed(mail.format("9 May 2019", "9 May 2019", "", ""))
    )


def test_the_word_spam_in_an_honest_subject_stays():
    assert (
        parsed("Subject: spam filters (spam or ham)\n\n")["text"].strip()
        == "spam filters (spam or ham)"
    )


def test_a_filters_report_gives_way_to_the_mail_that_it_wraps():
    original = f"From: a@example.org\nSubject: Hi\n\n{PITCH}"
    wrapped = (
        "X-Spam-Flag: YES\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nPossible spam.\n"
        f"--b\nContent-Type: message/rfc822; x-spam-type=original\n\n{original}\n--b--\n"
    )
    assert read_mail(wrapped.encode(), Request(labels="required"), label=1) == parsed(original)
    assert "Possible spam." in parsed(wrapped)["text"]  # in scoring, it could be a forgery


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("part_bytes", [None, 1])
def test_an_mbox_is_split_only_between_messages(tmp_path, line_end, part_bytes):
    box = (
        "From a@example.org Thu Jan  1 10:00:00 2026\nSubject: one\n\n"
        "From the desk of\nDirector: me\n\n>From here\n>>From there\n\n"
        "From - Fri Jan 02 11:00:00 2026\nSubject: two\n\nbye\n"
    )
    found = read(write(tmp_path / "spam.mbox", box.replace("\n", line_end)), part_bytes=part_bytes)
    assert [(row["id"], row["label"], row["text"].strip()) for row in found] == [
        ("spam.mbox:1", 1, "one\nFrom the desk of\nDirector: me\n\nFrom here\n>From there"),
        ("spam.mbox:2", 1, "two\nbye"),
    ]


@given(
    st.text("aé€你 _?=", min_size=1, max_size=80).map(str.strip),
    st.sampled_from(["utf-8", "gb18030"]),
)
def test_subjects_that_the_standard_library_encodes_come_back(subject, charset):
    assert header_text(email.header.Header(subject, charset).encode().encode()) == subject


def parsers_agree(data):
    data = bytes(with_plain_line_ends(data))
    ours = leaves(*split_headers(memoryview(data)))
    ours = b" ".join(leaf.content() for leaf in ours if leaf.media_type.startswith("text/"))
    parts = [p for p in email.message_from_bytes(data).walk() if p.get_content_maintype() == "text"]
    theirs = b" ".join(part.get_payload(decode=True) for part in parts)
    if any(isinstance(d, email.errors.InvalidBase64LengthDefect) for p in parts for d in p.defects):
        return b"<html>" in ours  # the standard library gave up, and left the part encoded
    return ours.split() == theirs.split()


def test_real_mail_splits_as_the_standard_library_splits_it(raw):
    paths = sorted(raw("spamassassin").glob("*/*"))
    assert len(paths) == 6046
    assert [path.name for path in paths if not parsers_agree(path.read_bytes())] == []


@given(
    st.lists(
        st.sampled_from(
            [
                b"\n",
                b"\n",
                b"--b",
                b"--",
                b"=?utf-8?b?",
                b"?=",
                b"\xff",
                b"<a ",
                b"style=",
                b'"',
                b"Subject: ",
                b"Content-Type: ",
                b"message/rfc822",
                b"text/html",
                b"multipart/mixed; boundary=b",
                b"Content-Transfer-Encoding: base64",
                b"\0",
                b"\r",
            ]
        ),
        max_size=30,
    )
)
def test_any_bytes_are_some_message(pieces):
    found = parsed(b"".join(pieces))
    assert all_features(found)
