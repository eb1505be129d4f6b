"""The manual's code runs, its links lead somewhere, and it names all that is public."""

import re

import pytest
from matplotlib import pyplot

import nbtrain
from tests.processes import ROOT

PAGES = {
    path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
CODE = {
    path.name: re.findall(r"```python\n(.*?)```", text, re.DOTALL) for path, text in PAGES.items()
}


@pytest.mark.parametrize("page", [page for page in CODE if CODE[page]])
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("".join(CODE[page]), {})
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / (name or page.name)).resolve()
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", PAGES[target.parent / target.name], re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((.*?)\)", PAGES[ROOT / "README.md"], re.MULTILINE)
    assert {ROOT / "README.md", *(ROOT / name for name in listed)} == set(PAGES)


@pytest.mark.parametrize(
    ("module", "page"), [(nbtrain, "api"), (nbtrain.kernels, "kernels"), (nbtrain.plots, "models")]
)
def test_every_public_name_is_described(module, page):
    assert set(module.__all__) - set(re.findall(r"\w+", PAGES[ROOT / f"docs/{page}.md"])) == set()


def test_every_example_is_run():
    tests = (ROOT / "tests/test_scripts.py").read_text("utf-8")
    assert [path for path in ROOT.glob("examples/*.py") if path.stem not in tests] == []


def parse_equation_numbers(text):
    """Expand "1, 2", "1 and 2" or "8 to 16"."""
    numbers = list(map(int, re.findall(r"\d+", text)))
    return set(range(numbers[0], numbers[1] + 1) if " to " in text else numbers)


@pytest.mark.parametrize(("paper", "equation_count"), [("Stanevski", 18), ("Wilamowski", 19)])
def test_each_equation_maps_to_kernels_that_cite_it(paper, equation_count):
    rows = re.findall(
        rf"^\| {paper} \| (.*?) \|.*\| (.*) \|$", PAGES[ROOT / "docs/kernels.md"], re.M
    )
    listed = [number for numbers, _ in rows for number in sorted(parse_equation_numbers(numbers))]
    assert listed == list(range(1, equation_count + 1))
    for numbers, functions in rows:
        for name in re.findall(r"`(\w+)`", functions):
            docstring = getattr(nbtrain.kernels, name).__doc__
            citation = re.search(rf"{paper}(?:,|'s) eq\. (\d+(?: (?:and|to) \d+)?)", docstring)
            assert parse_equation_numbers(numbers) <= parse_equation_numbers(citation[1]), name


def test_architecture_matches_the_directory_tree():
    [tree] = re.findall(r"```text\n(.*?)```", PAGES[ROOT / "docs/architecture.md"], re.DOTALL)
    parents, documented = [], set()
    for indent, name in re.findall(r"^( *)(\S+)", tree, re.MULTILINE):
        parents[len(indent) // 2 :] = [name]
        documented.add(ROOT.joinpath(*parents))
    package = ROOT / "nbtrain"
    packages = {path.parent for path in package.rglob("__init__.py")}
    assert documented == packages | {package / "_export/c", *package.glob("[a-z]*.py")}
    assert {path.name for path in package.glob("_*.py")} == {"__init__.py", "__main__.py"}
