import base64
import io

import pytest
from PIL import Image

from chatcore.errors import FileError
from chatcore.history.exports import save_conversation
from chatcore.history.files import read_conversations
from chatcore.history.messages import Conversation, Message
from chatcore.workspace.attachments import attachment_at, attachment_from
from chatcore.workspace.pictures import picture_tokens
from tests.support.documents import pdf, picture


def opened(attachment):
    return Image.open(io.BytesIO(base64.b64decode(attachment.data)))


def test_a_pdf_is_read_by_page_whatever_its_name():
    text = attachment_from("stdin", pdf("Refunds take a week.", "", "Fees")).text
    assert text.split("\n")[:5] == [
        *("[Page 1]", "Refunds take a week.", "[Page 2]", "(This page has no text.)", "[Page 3]")
    ]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("scan.pdf", picture(format="PDF"), "has no text"),
        ("locked.pdf", pdf("a", password="b"), "password"),
        ("cut.pdf", pdf("a")[:90], "cannot be read as a PDF"),
        ("cut.png", picture()[:50], "damaged picture"),
        ("a.zip", b"PK\3\4\0\0", "binary file"),
        (".env", b"A=1", "file for secrets"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_used_says_why(name, data, cause):
    with pytest.raises(FileError, match=f"{name}.*{cause}"):
        attachment_from(name, data)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF"])
def test_every_kind_of_picture_becomes_one_that_all_servers_read(format):
    attachment = attachment_from("a", picture(format=format))
    assert (attachment.media_type, opened(attachment).format) == ("image/png", "PNG")
    assert (attachment.width, attachment.height) == (40, 30)


@pytest.mark.parametrize("size", [(3000, 2000), (9000, 2), (300, 5000)])
def test_a_large_picture_is_scaled_to_the_limits(size):
    attachment = attachment_from("a.png", picture(size))
    width, height = opened(attachment).size
    assert max(width, height) <= 1568 and width * height <= 1_150_000
    assert width * height / 784 <= picture_tokens(attachment) <= 1600


def test_a_photo_is_turned_upright_and_loses_its_metadata():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "the photographer"})
    shown = opened(attachment_from("a.jpg", picture(format="JPEG", exif=exif)))
    assert (shown.size, dict(shown.getexif())) == ((30, 40), {})


def test_transparency_turns_white():
    shown = opened(attachment_from("a.png", picture(mode="RGBA", colour=(0, 0, 0, 0))))
    assert shown.getpixel((0, 0)) == (255, 255, 255)


def test_a_picture_survives_save_and_load(tmp_path):
    question = Message("user", "Why?", attachments=(attachment_from("a.png", picture()),))
    save_conversation(Conversation(tree=[question], leaf=question.id), tmp_path / "a.json")
    [loaded] = read_conversations(tmp_path / "a.json")
    assert loaded.messages[0].attachments == question.attachments


def test_a_link_to_a_secret_file_is_not_attached(tmp_path):
    (tmp_path / ".env").write_text("A=1")
    (tmp_path / "notes.txt").symlink_to(".env")
    with pytest.raises(FileError, match="file for secrets"):
        attachment_at(tmp_path / "notes.txt")


def test_a_log_with_nul_bytes_in_it_is_still_text():
    assert attachment_from("app.log", b"before\n\0\0\0after\n").text == "before\nafter\n"
