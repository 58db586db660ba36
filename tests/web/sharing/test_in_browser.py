"""The dialog and the guests' pages in Chromium, directly and through nginx."""

import json
import shutil
import socket
import subprocess
import threading

import pytest

from chatcore import read_conversations
from tests.support.browser import ask, composer, expect, last_reply, named, send, wait_until_ready
from tests.support.chats import wait_until
from tests.support.secrets import AWS_KEY

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {{}}
http {{
    access_log access.log;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} {ssl};
        ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        location /team/chat/ {{
            proxy_http_version 1.1;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection $http_connection;
            {forwarding}
        }}
    }}
}}
"""


def make_link(page, role):
    page.get_by_role("radio", name=role).check()
    page.get_by_role("radio", name="This machine").check()
    named(page, "Create link").click()
    return page.locator(".share-link", has_text=role).get_by_label("Link").input_value()


def test_watch_live_join_in_and_be_cut_off(shop, visit):
    owner = visit(shop.site.link, permissions=["clipboard-read", "clipboard-write"])
    ask(owner, f"Why is {AWS_KEY} refused?")
    named(owner, "Share").click()
    expect(owner.locator(".share-warning")).to_contain_text("AWS key in message 1")
    expect(named(owner, "Create link")).to_be_disabled()
    watcher = visit(link := make_link(owner, "Watch"))
    named(owner, "Copy link").click()
    assert owner.evaluate("navigator.clipboard.readText()") == link
    assert "token" not in watcher.url
    expect(watcher.get_by_role("log")).to_contain_text("Why is [REDACTED:aws-key] refused?")
    expect(composer(watcher)).to_be_hidden()

    joiner, gate = visit(make_link(owner, "Join in")), threading.Event()
    joiner.get_by_label("Your name").fill("Ada")
    named(joiner, "Set name").click()
    expect(named(joiner, "Change name")).to_be_visible()
    shop.model.reply(["The first half ", "and the second."], gate=gate, usage=(500, 7))
    send(joiner, "May I ask?")
    expect(watcher.locator("article.live")).to_contain_text("The first half")
    gate.set()
    for page in (watcher, joiner, owner):
        expect(last_reply(page)).to_contain_text("The first half and the second.")
        expect(page.locator(".author").last).to_contain_text("Ada (guest")
    guest = owner.get_by_role("listitem").filter(has_text="Ada")
    expect(guest).to_contain_text("connected · 1 question · 507 tokens")

    with watcher.expect_download() as download:
        named(watcher, "Download JSON").click()
    text = download.value.path().read_text(encoding="utf-8")
    assert len(json.loads(text)["messages"]) == 4 and AWS_KEY not in text

    named(owner.locator(".share-link", has_text="Watch"), "Revoke").click()
    expect(watcher.get_by_role("heading", name="The owner has revoked this link.")).to_be_visible()
    expect(watcher.locator(".guest-ended a")).to_have_count(0)
    assert "first half" not in watcher.content()
    expect(composer(joiner)).to_be_visible()
    owner.keyboard.press("Escape")
    send(owner, "/unshare")
    expect(joiner.get_by_role("heading", name="The owner has revoked this link.")).to_be_visible()
    joiner.reload()
    expect(joiner.get_by_role("heading", name="The owner has revoked this link.")).to_be_visible()
    expect(joiner.get_by_role("link", name="Download your conversations")).to_be_visible()
    watcher.reload()
    expect(watcher.locator("body")).to_have_text("The owner has revoked this link.")


def test_on_a_phone_the_warning_is_in_sight_and_the_export_is_one_masked_file(
    shop, visit, tmp_path
):
    owner = visit(shop.site.link, viewport={"width": 375, "height": 667})
    shop.model.reply(
        "See <script>alert(1)</script> ![x](http://127.0.0.1:1/x.png)\n```py\nx=1\n```"
    )
    ask(owner, f"Why is {AWS_KEY} refused in {shop.root}/shop/auth.py?")
    named(owner, "Share").dblclick()
    expect(owner.get_by_role("dialog", name="Share")).to_have_count(1)
    expect(owner.locator(".share-warning")).to_be_in_viewport(ratio=1)
    with owner.expect_download() as download:
        named(owner, "Export as HTML").click()
    download.value.save_as(file := tmp_path / download.value.suggested_filename)

    reader, requests = owner.context.new_page(), []
    reader.on("request", lambda request: requests.append(request.url))
    reader.goto(file.as_uri())
    expect(reader.locator("main")).to_contain_text("[REDACTED:aws-key] refused in ./shop/auth.py")
    expect(reader.locator("main")).to_contain_text("See <script>alert(1)</script>")
    assert requests == [file.as_uri()] and reader.evaluate("document.scripts.length") == 0
    for private in (AWS_KEY, str(shop.root), "compare_digest"):
        assert private not in file.name + file.read_text("utf-8")


def test_a_link_made_in_an_empty_conversation_stays_with_the_owner_after_a_reload(page, visit):
    named(page, "Share").click()
    watcher = visit(make_link(page, "Watch"))
    page.reload()
    wait_until_ready(page)
    ask(page, "Still together?")
    expect(watcher.get_by_role("log")).to_contain_text("Still together?")
    send(page, "/unshare")
    expect(watcher.locator(".guest-ended")).to_be_visible()


def test_a_guests_open_tab_comes_back_after_a_restart(host, visit):
    guest = visit(host.share("local demo"))
    ask(guest, "Before")
    host.core.close()
    expect(guest.get_by_role("heading", name="The owner has stopped Chatcore")).to_be_visible()
    host.restart()
    expect(guest.get_by_role("log")).to_contain_text("Before")
    expect(ask(guest, "After")).to_contain_text("Hello from the scripted model.")


def test_a_joiner_is_offered_stop_only_for_their_own_reply(host, server, visit):
    joiner = visit(host.share("local join"))
    server.reply(["One ", "two."], ["Three ", "four."], gate=threading.Event())
    host.session.send("The owner asks")
    expect(joiner.locator("article.live")).to_contain_text("One")
    expect(named(joiner, "Stop")).to_be_hidden()
    expect(named(joiner, "Send")).to_be_visible()
    host.session.stop_all()
    send(joiner, "The guest asks")
    expect(joiner.locator("article.live")).to_contain_text("Three")
    joiner.get_by_label("Your name").fill("Ada")
    named(joiner, "Set name").click()
    expect(named(joiner, "Change name")).to_be_visible()
    joiner.reload()
    expect(named(joiner, "Change name")).to_be_visible()
    named(joiner, "Stop").click()
    expect(last_reply(joiner)).to_contain_text("[stopped]")


def test_the_owners_browser_is_a_plain_guest_on_a_link_and_stays_the_owner_at_home(shop, page):
    send(page, "/share")
    page.get_by_role("button", name="This machine").click()
    expect(page.locator(".output").last).to_contain_text("token=")
    guest = page.context.new_page()
    guest.goto(page.locator(".output pre").last.inner_text().split()[0])
    expect(guest.locator(".guest-strip")).to_contain_text("Watching live")
    expect(named(guest, "Share")).to_have_count(0)
    page.reload()
    send(page, "/unshare")
    expect(guest.locator(".guest-ended")).to_be_visible()


@pytest.fixture
def nginx(tmp_path, free_port):
    if not (shutil.which("nginx") and shutil.which("openssl")):
        pytest.skip("nginx and openssl are not both on PATH")
    processes = []

    def start(scheme, forwarding):
        port = free_port()
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
        files = ["-keyout", "key.pem", "-out", "certificate.pem"]
        subprocess.run(["openssl", *request.split(), *files], cwd=tmp_path, check=True)
        config = NGINX.format(port=port, ssl="ssl" * (scheme == "https"), forwarding=forwarding)
        (tmp_path / "nginx.conf").write_text(config)
        command = ["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"]
        processes.append(subprocess.Popen(command))
        wait_until(lambda: (tmp_path / "nginx.pid").exists())
        socket.create_connection(("127.0.0.1", port)).close()
        return f"{scheme}://localhost:{port}/team/chat"

    yield start
    for process in processes:
        process.terminate()
        process.wait()


@pytest.mark.parametrize(
    ("scheme", "forwarding"),
    [
        ("https", "proxy_pass http://127.0.0.1:{}/;"),
        ("http", "proxy_pass http://127.0.0.1:{}; proxy_set_header Host $host;"),
    ],
    ids=["TLS, prefix taken off", "prefix left on, Host without its port"],
)
def test_a_demo_works_behind_nginx(host, nginx, visit, tmp_path, scheme, forwarding):
    public_url = nginx(scheme, forwarding.format(host.core.settings.share_port))
    host.configure(share_public_url=public_url)
    link = host.share("public demo")
    assert link.startswith(f"{public_url}/")
    guest = visit(link, ignore_https_errors=True)
    (cookie,) = guest.context.cookies()
    assert cookie["path"].startswith("/team/chat/") and cookie["secure"] == (scheme == "https")

    file = json.dumps([{"role": "user", "content": "From a file"}]).encode()
    with guest.expect_file_chooser() as chooser:
        named(guest, "Upload JSON").click()
    chooser.value.set_files({"name": "a.json", "mimeType": "application/json", "buffer": file})
    expect(guest.get_by_role("log")).to_contain_text("From a file")
    expect(ask(guest, "Hello")).to_contain_text("Hello from the scripted model.")
    guest.reload()
    expect(guest.get_by_role("log")).to_contain_text("From a file")
    expect(guest.locator("#panel")).to_contain_text("Tokens spent")

    host.run("/unshare")
    expect(guest.get_by_role("heading", name="The owner has revoked this link.")).to_be_visible()
    with guest.expect_download() as download:
        guest.get_by_role("link", name="Download your conversations").click()
    (kept,) = read_conversations(download.value.path())
    assert [message.content for message in kept.messages[:2]] == ["From a file", "Hello"]
    log = (tmp_path / "access.log").read_text()
    assert log.count(link.partition("token=")[2]) == 1 and '" 404 ' not in log
