"""Named links, TLS and the report's delivery, on the real daemon."""

import json
import ssl
import subprocess
import time
from http.client import HTTPSConnection

import numpy as np
import pypdfium2
import pytest

from hushmote.actions.history import record
from hushmote.config.settings import Kind
from hushmote.daemon.session import session
from hushmote.series.recording import Points
from hushmote.store.store import Store
from hushmote_tools.settings_check import check_settings
from hushmote_tools.simulator.ports import free_port
from tests.end_to_end.rig import TOKEN, Rig, until, watched_node
from tests.rigs.mail_server import MailServer

SITE = watched_node("fridge")


def make_certificate(folder):
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    names = ["-subj", "/CN=gateway", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", "http.key", "-out", "http.pem"]
    subprocess.run([*request, *names, *files], cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("sharing")) as rig:
        make_certificate(rig.site.folder)
        rig.mail, rig.port = rig.enter_context(MailServer()), free_port()
        http = f'[http]\nport = {rig.port}\ntoken = "{TOKEN}"\ncert_file = "http.pem"\nkey_file = "http.key"'
        reports = f'[reports.old]\nevery = "week"\nnodes = "old*"\nnotify = "{rig.mail.url("manager")}"'
        rig.declare(f"{http}\n{reports}\n{SITE}")
        time_ms = time.time_ns() // 10**6 - np.arange(30_000, 0, -1) * 60_000
        with session(rig.site) as call:
            call(
                record,
                Points("old fridge", "temperature", Kind.ANALOGUE, "°C", time_ms, np.full(30_000, 9.5)),
            )
        rig.start_broker()
        rig.gateway = rig.start_gateway()
        rig.start_node("fridge", {"temperature": [12.0] * 3000})
        rig.logged("HTTP is at https://")
        yield rig
        assert "Traceback" not in rig.log.read_text()


def ask(clinic, target, key=TOKEN, form=None):
    context = ssl.create_default_context(cafile=clinic.site.folder / "http.pem")
    connection = HTTPSConnection("127.0.0.1", clinic.port, timeout=120, context=context)
    headers = {"Authorization": f"Bearer {key}", "Connection": "close"}
    headers |= {"Content-Type": "application/x-www-form-urlencoded"} if form else {}
    connection.request("POST" if form else "GET", target, form, headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_a_link_does_what_it_was_given_for_under_its_name_until_it_is_revoked(clinic, hushmote):
    def run(*words, **more):
        return hushmote(*words, "--site", clinic.site.folder, **more)

    nurse, inspector = (
        run("share", *words).split("#key=")[1].split()[0]
        for words in (["Nurse Ó", "--acknowledge"], ["Inspector"])
    )
    assert [ask(clinic, "/api/devices", key)[0] for key in (nurse, inspector, "guess")] == [200, 200, 401]
    assert [ask(clinic, "/access", key)[1] for key in (nurse, inspector)] == [b"responder", b"reader"]
    (alert,) = until(lambda: [it for it in json.loads(run("alerts", "--json")) if it["kind"] == "threshold"])
    form = f"ids={alert['id']}&by=Somebody+else&note=Shut+the+door"
    assert [ask(clinic, "/do/acknowledge", key, form)[0] for key in (inspector, TOKEN, nurse)] == [
        403,
        403,
        204,
    ]
    marking = "node=fridge&channel=temperature&start_ms=0&end_ms=1&quality=good"
    assert ask(clinic, "/do/mark", nurse, marking)[0] == 403

    run("share", "Nurse Ó", "--revoke")
    assert [ask(clinic, "/api/devices", key)[0] for key in (nurse, inspector)] == [401, 200]
    assert "Nurse" not in run("share")
    assert "has no link" in run("share", "Nurse Ó", "--revoke", fails=True)
    printed = run("report")
    assert "acknowledged by Nurse Ó: Shut the door" in printed
    assert "Somebody" not in printed
    assert "unshare" in printed
    assert not any(
        inspector.encode() in it.read_bytes() for it in clinic.site.folder.iterdir() if it.is_file()
    )


def test_tls_carries_long_answers_whole_and_follows_a_renewal(clinic):
    make_certificate(clinic.site.folder)  # `ask` trusts only the new one
    assert ask(clinic, "/api/devices/old%20fridge/history?format=csv")[1].count(b"\n") == 30_001
    assert len(json.loads(ask(clinic, "/api/devices/old%20fridge/history?limit=10000")[1])["data"]) == 10_000
    status, pdf = ask(clinic, "/api/report?node=old+fridge")
    assert (status, len(pypdfium2.PdfDocument(pdf))) == (200, 2)
    assert ask(clinic, "/api/report?node=nobody")[0] == 400


def test_half_a_renewal_leaves_the_old_certificate_in_use_and_doctor_says_so(clinic):
    key = (path := clinic.site.folder / "http.key").read_bytes()
    path.write_text("not a key")
    assert ask(clinic, "/api/devices")[0] == 200
    assert "cannot be used for TLS" in "".join(check_settings(clinic.site)[0])
    path.write_bytes(key)


def test_last_weeks_report_is_mailed_once_even_across_a_restart(clinic):
    (mail,) = until(lambda: clinic.mail.inbox("manager"))
    assert "report for the week from" in mail["Subject"]
    assert "old fridge temperature (warm)" in mail.get_body(["plain"]).get_content()
    (attached,) = mail.iter_attachments()
    assert attached.get_content_type() == "application/pdf"
    chart = pypdfium2.PdfDocument(attached.get_content())[1].get_textpage().get_text_range()
    assert chart.count("9.5 9.5 9.5 1,") == 7

    def noted():
        with Store.for_reading(clinic.site.store_file) as store:
            return store.last_run.reports_sent_ms.all()

    until(noted)
    clinic.gateway.kill(), clinic.gateway.wait()
    settings = clinic.site.config_file.read_text()
    notify = json.dumps(
        [f"json://127.0.0.1:{free_port()}", clinic.mail.url("owner")]
    )  # nobody is at the first
    clinic.site.config_file.write_text(
        f'{settings}[reports.new]\nevery = "week"\nnodes = "fridge"\nnotify = {notify}'
    )
    clinic.start_gateway()
    until(lambda: clinic.mail.inbox("owner"))
    clinic.logged('the report "new" could not be sent: its notifier 1 (json) failed')
    assert len(clinic.mail.inbox("manager")) == 1
