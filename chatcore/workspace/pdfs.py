"""The text of a PDF, page by page."""

import io
import logging

from chatcore.errors import FileError
from chatcore.text import well_formed

MAX_PAGES = 1_000

# It reports every flaw that it works around, on the user's terminal.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def is_pdf(data: bytes) -> bool:
    return data[:1024].lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"%PDF-")


def pages_of(name: str, data: bytes) -> str:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    try:
        pages = PdfReader(io.BytesIO(data)).pages
        count = len(pages)
        texts = [page.extract_text().strip() for page in pages] if count <= MAX_PAGES else []
    except FileNotDecryptedError:
        raise FileError(f"{name} is locked with a password. Save a copy without one.") from None
    except Exception as error:  # A damaged file can fail anywhere in the parser, with any error.
        raise FileError(f"{name} cannot be read as a PDF: {error}.") from error
    if count > MAX_PAGES:
        raise FileError(f"{name} has {count:,} pages, and the limit is {MAX_PAGES:,}.")
    if not any(texts):
        raise FileError(f"{name} has no text. If it is a scan, attach its pages as pictures.")
    whole = "".join(
        f"[Page {number}]\n{text or '(This page has no text.)'}\n"
        for number, text in enumerate(texts, 1)
    )
    return well_formed(whole).replace("\0", "")
