"""Small PDFs, notebooks and pictures."""

import base64
import io
import json
import random

from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject


def _dictionary(**entries):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})


def pdf(*pages, password=None):
    writer = PdfWriter()
    font = _dictionary(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = _dictionary(Font=_dictionary(F1=font))
        stream = ContentStream(None, writer)
        stream.set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    writer.write(file := io.BytesIO())
    return file.getvalue()


def picture(size=(40, 30), format="PNG", mode="RGB", colour="red", **options):
    Image.new(mode, size, colour).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def noise(size):
    return base64.b64encode(random.Random(1).randbytes(size)).decode()


def code_cell(source, *outputs):
    lines = source.splitlines(keepends=True)
    cell = {"cell_type": "code", "execution_count": 1, "metadata": {}}
    return cell | {"outputs": list(outputs), "source": lines}


def plot(size=3000):
    data = {"image/png": noise(size), "text/plain": ["<Figure>"]}
    return {"data": data, "metadata": {}, "output_type": "display_data"}


def notebook(*cells, minor=4, indent=1):
    whole = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": minor}
    return (json.dumps(whole, indent=indent, ensure_ascii=False) + "\n").encode()
