"""Reads the text of a PDF."""

import io
import logging

import pypdf

from engine.errors import ClewError, InvalidInput
from engine.flow.values import MAX_CHARACTERS
from engine.nodes.file_data.options import FileOptions

MAX_PAGES = 2000
# It logs each flaw that it works round, which would land on the terminal.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def read_pdf(data: bytes, options: FileOptions) -> str:
    try:
        pages = _pages(data, options)
    except ClewError:
        raise
    except Exception as error:  # A damaged file can raise anything in the library.
        raise InvalidInput(f"{options.name} is damaged, or is no PDF: {error}.") from None
    if not any(pages):
        raise InvalidInput(f"{options.name} has no text. If it is scanned, it needs text recognition (OCR) first.")
    if empty := [str(number) for number, page in enumerate(pages, 1) if not page]:
        options.notes.append(f"These pages are blank or scanned, and gave no text: {', '.join(empty[:20])}.")
    return "\n\n".join(filter(None, pages)).encode(errors="replace").decode()


def _pages(data: bytes, options: FileOptions) -> list[str]:
    reader = pypdf.PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise InvalidInput(f"{options.name} is encrypted. Save a copy of it with no password.")
    if len(reader.pages) > MAX_PAGES:
        raise InvalidInput(f"{options.name} has {len(reader.pages):,} pages; the limit is {MAX_PAGES:,}.")
    pages, characters = [], 0
    for page in reader.pages:
        options.heed_stop()
        pages.append(page.extract_text().strip())
        if not pages[-1] and not options.skip_scanned_pages and len(page.images):
            raise InvalidInput(
                f"{options.name}, page {len(pages)}: it is a picture with no text. If it is scanned, it needs text "
                "recognition (OCR) first. To leave out such pages, turn on “Skip scanned pages”."
            )
        characters += len(pages[-1])
        if characters > MAX_CHARACTERS:
            raise InvalidInput(f"{options.name} has more than {MAX_CHARACTERS:,} characters of text, the limit.")
    return pages
