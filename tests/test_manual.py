"""The manual lists the whole interface as it is, and its links lead somewhere."""

import inspect
import re
from pathlib import Path

import pytest

import optmodels as om

ROOT = Path(__file__).resolve().parents[1]


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


@pytest.mark.parametrize("module", [om, om.kernels, om.plots, om.estimators])
def test_the_reference_has_every_public_name(module):
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    for name in set(module.__all__) - {"kernels"}:
        brief = module is om.estimators or name.endswith("Error")
        assert f"`{name}{'' if brief else signature(getattr(module, name))}`" in page


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    assert page.name == "README.md" or f"docs/{page.name}" in (ROOT / "README.md").read_text(
        "utf-8"
    )
    for file, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
