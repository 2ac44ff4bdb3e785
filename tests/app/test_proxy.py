"""The app behind a real nginx on loopback, set up as docs/hosting.md says."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from recsys_core.paths import APP_ROOT
from tests.app.serving import PATIENCE, free_port, serving, wait_for

pytestmark = pytest.mark.browser
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
[DOCUMENTED] = re.findall(r"```nginx\n(.*?)```", (APP_ROOT / "docs/hosting.md").read_text("utf-8"), re.DOTALL)
# What nginx does unless told otherwise: nothing but the browser's Origin shows that there is a proxy.
SILENT = re.sub(r".*proxy_set_header (Host|X-Forwarded-For) .*\n", "", DOCUMENTED)


@pytest.fixture(autouse=True, scope="module")
def _needs_nginx():
    if NGINX is None:
        assert not os.environ.get("CI"), "CI must have nginx"
        pytest.skip("nginx is not installed")


@contextmanager
def proxying(server, site, folder):
    """Yields the proxy's port."""
    port = free_port()
    site = site.replace("listen 80;", f"listen 127.0.0.1:{port};").replace("http://127.0.0.1:8501", server.url)
    assert f"listen 127.0.0.1:{port};" in site and f"proxy_pass {server.url};" in site
    scratch = " ".join(f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {scratch} {site} }}"
    )
    process = subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
    try:
        wait_for(process, port)
        yield port
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def visitor(browser):
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE * 1000)
        yield context.new_page()


def expect_read_only(page, address):
    page.goto(f"{address}/data")
    expect(page.get_by_text("so it is read-only")).to_be_visible()
    expect(page.locator("input[type=file]")).to_have_count(0)


def test_a_visitor_through_the_proxy_reads_while_the_owner_writes(server, page, visitor, tmp_path):
    with proxying(server, DOCUMENTED, tmp_path) as port:
        expect_read_only(visitor, f"http://127.0.0.1:{port}")
        visitor.goto(f"http://127.0.0.1:{port}/recommendations?run=sample-ease")
        expect(visitor.get_by_text("you took").first).to_be_visible()
    page.goto("/data")
    expect(page.locator("input[type=file]")).to_have_count(1)


def test_a_public_host_is_served_read_only_whether_or_not_the_proxy_passes_its_name_on(visitor, tmp_path):
    """Chromium takes any name under localhost for loopback. To Heed and to Streamlit it is a name like any other."""
    with serving(tmp_path, flags=["--public-host", "heed.localhost"]) as server:
        for site in (DOCUMENTED, SILENT):
            with proxying(server, site, tmp_path) as port:
                expect_read_only(visitor, f"http://heed.localhost:{port}")
