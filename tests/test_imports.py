import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import grimp


def circles_in(imports):
    """Each as the modules on it, in order. One import of each is dropped to find the next."""
    while True:
        try:
            TopologicalSorter(imports).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
            imports[circle[0]].remove(circle[1])
            yield " -> ".join(circle)


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("chatcore", exclude_type_checking_imports=False, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    circles = list(circles_in(imports))
    assert not circles, "\n".join(circles)


def test_no_scripts_of_the_page_import_each_other_in_a_circle():
    scripts = (Path(__file__).parents[1] / "chatcore" / "web").rglob("*.js")
    imports = {
        path.name: set(re.findall(r'"\./(\w+\.js)"', path.read_text("utf-8"))) for path in scripts
    }
    assert imports["main.js"]
    assert list(circles_in(imports)) == []
