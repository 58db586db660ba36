import subprocess
import sys

PROGRAM = """
import sys
from chatcore.startup import hasten
hasten()
from chatcore.text import decode
assert decode("café".encode()).text == "café"
assert not {"soupsieve", "chardet.registry"} & set(sys.modules)
assert decode("Привет, как дела? Всё хорошо.".encode("cp1251")).text.startswith("Привет")
from bs4 import BeautifulSoup
assert BeautifulSoup("<p>hi</p>", "html.parser").text == "hi"
"""


def test_deferred_packages_load_only_when_they_are_used():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
